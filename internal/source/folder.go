package source

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// folder walks dir: its files, and then its folders. It follows links to files,
// which is what /var/log/containers holds, and no link to a folder.
func (w *walker) folder(dir, root string) {
	if w.stopped() || matches(w.opts.Exclude, &entry{path: dir, root: root}) {
		return
	}
	listing, err := os.ReadDir(dir)
	if err != nil {
		w.visit(unreadable(dir, root, err))
	}
	var files []*entry
	var folders []string
	for _, item := range listing {
		path := filepath.Join(dir, item.Name())
		if item.IsDir() {
			folders = append(folders, path)
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil:
			files = append(files, unreadable(path, root, err))
		case info.Mode().IsRegular():
			e := w.diskEntry(path, root, info)
			e.beside = attachments(dir)
			files = append(files, e)
		default:
			w.skip(&entry{path: path, root: root, budget: new(budget)})
		}
	}
	w.siblings(files)
	for _, path := range folders {
		w.folder(path, root)
	}
}

// skip counts an entry as unrelated, without opening it.
func (w *walker) skip(e *entry) {
	if !w.passedOver(e) && w.wanted(e) {
		w.queue.Then(w.deliver(nil, 1))
	}
}

// unreadable returns an entry that fails to open.
func unreadable(path, root string, err error) *entry {
	return &entry{path: path, root: root, named: path == root, budget: new(budget), open: func(*budget) (io.ReadCloser, error) { return nil, err }}
}

// Playwright names a body that it stores beside a HAR by its SHA-1.
var attachmentName = regexp.MustCompile(`^[0-9a-f]{40}(\.\w+)?$`)

// attachments is the bodies in a folder. It opens nothing else, and follows no link.
type attachments string

func (dir attachments) Open(name string) (fs.File, error) {
	path := filepath.Join(string(dir), name)
	if !attachmentName.MatchString(name) {
		return nil, fs.ErrNotExist
	}
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	return os.Open(path)
}
