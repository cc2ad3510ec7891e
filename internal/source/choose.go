package source

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// CheckGlob returns an error if pattern is no valid glob.
func CheckGlob(pattern string) error {
	if pattern == "" || !doublestar.ValidatePattern(pattern) {
		return errors.New("not a glob; write it like '*.har' or 'pod-*/**/app.log'")
	}
	return nil
}

// matches reports whether a glob matches the end of a path, in which an archive
// is like a folder, or a folder on the way to it below the path that was given.
func matches(globs []string, e *entry) bool {
	if len(globs) == 0 {
		return false
	}
	var names []string
	root := slashed(e.root)
	for name := slashed(e.path); len(name) >= len(root) && strings.Trim(name, "./") != ""; name = path.Dir(name) {
		names = append(names, name, familyOf(name).name)
	}
	for _, glob := range globs {
		glob = "**/" + strings.TrimPrefix(slashed(glob), "/")
		for _, name := range names {
			if doublestar.MatchUnvalidated(glob, strings.TrimPrefix(name, "/")) {
				return true
			}
		}
	}
	return false
}

func slashed(name string) string {
	return path.Clean(strings.ReplaceAll(filepath.ToSlash(name), MemberMark, "/"))
}

// Shard is one of Count shares of the sources. The zero value is all of them.
type Shard struct{ Index, Count int }

// owns decides by the path alone, so that machines agree without talking, and a
// new file moves no other. The parts of a rotated log stay together.
func (s Shard) owns(name string) bool {
	if s.Count <= 1 {
		return true
	}
	sum := sha256.Sum256([]byte(familyOf(slashed(name)).group()))
	return binary.BigEndian.Uint64(sum[:])%uint64(s.Count) == uint64(s.Index)
}
