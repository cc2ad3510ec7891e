package cli

import (
	"archive/zip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpaudit/internal/atomicfile"
	"mcpaudit/internal/bundle"
	"mcpaudit/internal/source"
)

// writeFile replaces a file that has passed [inputFlags.checkOutput], whole or not at all.
// A private one is for its owner alone.
func writeFile(path string, private bool, write func(io.Writer) error) error {
	perm := os.FileMode(0o666)
	if private {
		perm = 0o600
	}
	if err := atomicfile.Write(path, perm, write); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, withoutPath(err))
	}
	return nil
}

// checkOutput refuses a path that cannot be a file, or that is or could be an input.
func (f *inputFlags) checkOutput(path string, inputs []string, s Streams) error {
	inputs = append([]string{f.mapFile}, inputs...)
	target, err := os.Stat(path)
	switch {
	case err != nil:
		if folder, err := os.Stat(filepath.Dir(path)); err != nil || !folder.IsDir() {
			return fmt.Errorf("cannot write %s: there is no folder %s", path, filepath.Dir(path))
		}
	case target.IsDir():
		return fmt.Errorf("cannot write %s: it is a folder", path)
	case target.Mode().IsRegular() && slices.ContainsFunc(inputs, func(input string) bool { return f.reads(input, path, target, s) }):
		return fmt.Errorf("%s is an input, and is not overwritten; give -o another file", path)
	case target.Mode().IsRegular() && target.Size() > 0 && !isBundle(path) && source.Holds(path, f.reading.Mapping):
		// As in -o *.har, which takes the first capture for the output.
		return fmt.Errorf("%s holds a capture or a log, and is not overwritten; give -o another file", path)
	}
	return nil
}

func isZip(path string) bool { return strings.EqualFold(filepath.Ext(path), ".zip") }

// isBundle reports whether path is a bundle under a name that only another bundle can be given.
func isBundle(path string) bool {
	if !isZip(path) {
		return false
	}
	archive, err := zip.OpenReader(path)
	if err != nil {
		return false
	}
	defer archive.Close()
	return bundle.Is(&archive.Reader)
}

// reads reports whether a scan of input reads the file at path. The report of an
// earlier scan may lie in an input folder, and is no input.
func (f *inputFlags) reads(input, path string, target os.FileInfo, s Streams) bool {
	info, err := os.Stat(input)
	if file, ok := s.In.(*os.File); ok && input == source.Stdin {
		info, err = file.Stat()
	}
	return err == nil && (os.SameFile(info, target) || info.IsDir() && isWithin(path, info) && source.Holds(path, f.reading.Mapping))
}

func isWithin(path string, folder os.FileInfo) bool {
	path, _ = filepath.EvalSymlinks(path)
	for path, _ = filepath.Abs(path); path != filepath.Dir(path); {
		path = filepath.Dir(path)
		if info, err := os.Stat(path); err == nil && os.SameFile(info, folder) {
			return true
		}
	}
	return false
}
