// Package local finds the logs that MCP hosts and coding agents keep in their
// usual folders.
//
// It lists folders and opens no file. Hosts keep their settings and credentials
// beside their logs, so a file counts only where a pattern of places.go names it.
package local

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"mcpaudit/internal/redact"
)

// System is the machine and the user whose logs are wanted.
type System struct {
	// OS is a value of runtime.GOOS. All but "darwin" and "windows" are like Linux.
	OS string
	// Home is the user's home folder. If it is empty, only variables lead to logs.
	Home string
	// Getenv reads the user's environment, like [os.Getenv].
	Getenv func(name string) string
}

// Log is one file of a host.
type Log struct {
	// Host is the program that wrote it, such as "Claude Code".
	Host string
	// Kind is what that program's users call it, such as "transcript".
	Kind string
	Location
	Modified time.Time
}

// Location is where a file or a folder is.
type Location struct {
	Path string
	// Glob is Path with * for a project's folder, whose name can be a person's or a customer's.
	Glob string
}

func (l Location) join(name, inGlob string) Location {
	return Location{Path: filepath.Join(l.Path, name), Glob: filepath.Join(l.Glob, inGlob)}
}

// Found is the result of a search.
type Found struct {
	// Logs has the newest first. Empty files are left out.
	Logs []Log
	// Older counts the logs that were left out for their age.
	Older int
	// Unreadable has each folder that exists and could not be listed.
	Unreadable []Location
}

// Hosts returns the programs whose logs [Find] looks for.
func Hosts() []string {
	var hosts []string
	for _, p := range places {
		hosts = append(hosts, p.host)
	}
	return slices.Compact(hosts)
}

// Find returns the logs that were last written at or after since. The zero time finds all.
func Find(system System, since time.Time) Found {
	s := search{since: since, seen: map[string]bool{}}
	for _, p := range places {
		for _, root := range p.roots(system) {
			// A relative root would depend on the folder in which the host was started.
			if !filepath.IsAbs(root) {
				continue
			}
			for _, pattern := range p.patterns {
				s.descend(p, Location{Path: root, Glob: root}, strings.Split(pattern, "/"))
			}
		}
	}
	slices.SortFunc(s.found.Logs, func(a, b Log) int {
		return cmp.Or(b.Modified.Compare(a.Modified), strings.Compare(a.Path, b.Path))
	})
	return s.found
}

type search struct {
	since time.Time
	found Found
	// seen holds the files and unreadable folders that were met, since two roots can be one folder.
	seen map[string]bool
}

// descend visits what matches the segments of a pattern below a path. Unlike
// [filepath.Glob], it takes that path literally and reports what it cannot list.
func (s *search) descend(p place, at Location, segments []string) {
	if len(segments) == 0 {
		s.add(p, at)
		return
	}
	segment, rest := segments[0], segments[1:]
	isProject := segment == "PROJECT"
	if !isProject && !strings.Contains(segment, "*") {
		s.descend(p, at.join(segment, segment), rest)
		return
	}
	entries, err := os.ReadDir(at.Path)
	if err != nil {
		s.fail(at, err)
	}
	for _, entry := range entries {
		matches, _ := path.Match(segment, entry.Name())
		switch {
		case isProject:
			s.descend(p, at.join(entry.Name(), "*"), rest)
		case matches:
			inGlob := redact.WithoutWorkspace(entry.Name(), func(string) string { return "*" })
			s.descend(p, at.join(entry.Name(), inGlob), rest)
		}
	}
}

func (s *search) add(p place, at Location) {
	file := at.Path
	// A link is not followed, since it could lead to any file.
	info, err := os.Lstat(file)
	if err != nil {
		s.fail(at, err)
		return
	}
	if !info.Mode().IsRegular() || info.Size() == 0 {
		return
	}
	if !s.firstVisit(file) {
		return
	}
	modified := lastWrite(file, info)
	if modified.Before(s.since) {
		s.found.Older++
		return
	}
	s.found.Logs = append(s.found.Logs, Log{Host: p.host, Kind: p.kind, Location: at, Modified: modified})
}

func (s *search) fail(at Location, err error) {
	isMissing := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	if isMissing {
		return
	}
	if s.firstVisit(at.Path) {
		s.found.Unreadable = append(s.found.Unreadable, at)
	}
}

// firstVisit notes a path, and reports whether no other has led to the same file.
func (s *search) firstVisit(at string) bool {
	target, err := filepath.EvalSymlinks(at)
	if err != nil {
		target = at
	}
	isFirst := !s.seen[target]
	s.seen[target] = true
	return isFirst
}

// lastWrite allows for a SQLite database, whose latest rows are in a file beside it.
func lastWrite(file string, info fs.FileInfo) time.Time {
	journal, err := os.Lstat(file + "-wal")
	if err == nil && journal.ModTime().After(info.ModTime()) {
		return journal.ModTime()
	}
	return info.ModTime()
}
