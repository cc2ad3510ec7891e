package source

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
)

// memberMark stands between the path of an archive and that of its member.
const memberMark = "!"

// entry is a file on disk, a member of an archive, or standard input.
type entry struct {
	// path is the name that reports show, and root the argument that it was found under.
	path, root string
	// named says that it is an argument itself.
	named bool
	// owned says that it is inside an archive that belongs to this shard whole.
	owned bool
	// depth counts the archives and compressions around it.
	depth  int
	budget *budget
	// size is that of a file on disk.
	size int64
	// beside holds the files next to it, where its folder is an input too.
	beside fs.FS

	// open returns its bytes as they are stored, and tells the budget of those
	// that come from disk. The result is also a [seekable] where that costs nothing.
	open func(*budget) (io.ReadCloser, error)
	// once says that open works one time only, and inline that what it returns
	// must be read before the walk goes on.
	once, inline bool
}

// seekable is what a zip is read from.
type seekable interface {
	io.ReaderAt
	Size() int64
}

// member returns the entry for a member of e, an archive whose stream is s.
func (e *entry) member(name string, s *stream) *entry {
	return &entry{path: e.path + memberMark + name, root: e.root, owned: !e.named, depth: s.depth + 1, budget: e.budget}
}

// quietly returns e for a look ahead, which has a budget of its own and is no progress.
func (e *entry) quietly() *entry {
	ahead := *e
	ahead.budget = &budget{ratio: e.budget.ratio, progress: new(Progress)}
	ahead.budget.whole.Store(max(e.budget.read.Load(), e.budget.whole.Load()))
	return &ahead
}

// diskEntry returns the entry for a file that is known to be no folder.
func (w *walker) diskEntry(path, root string, info fs.FileInfo) *entry {
	e := &entry{path: path, root: root, named: path == root, budget: w.newBudget()}
	if e.once = !info.Mode().IsRegular(); !e.once {
		e.size = info.Size()
	}
	e.open = func(b *budget) (io.ReadCloser, error) {
		file, err := os.Open(path)
		switch {
		case err != nil:
			return nil, err
		case e.once:
			return w.pipe(file, b), nil
		}
		return &diskFile{metered{ReadCloser: file, budget: b}, file, e.size}, nil
	}
	return e
}

func (w *walker) stdinEntry() *entry {
	e := &entry{path: Stdin, root: Stdin, named: true, once: true, budget: w.newBudget()}
	e.open = func(b *budget) (io.ReadCloser, error) { return w.pipe(io.NopCloser(w.opts.Stdin), b), nil }
	return e
}

// pipe returns r, with reads that an interrupt ends even while r blocks.
func (w *walker) pipe(r io.ReadCloser, b *budget) io.ReadCloser {
	out, in := io.Pipe()
	stop := context.AfterFunc(w.ctx, func() { in.CloseWithError(errInterrupted) })
	go func() {
		_, err := io.Copy(in, r)
		stop()
		in.CloseWithError(err)
		_ = r.Close()
	}()
	return &metered{ReadCloser: out, budget: b}
}

var errInterrupted = errors.New("the scan was interrupted")

// metered counts the bytes read of an argument or a file on disk.
type metered struct {
	io.ReadCloser
	budget *budget
	offset int64
}

func (m *metered) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	m.offset += int64(n)
	m.budget.reach(m.offset)
	return n, err
}

// diskFile is a regular file.
type diskFile struct {
	metered
	at   io.ReaderAt
	size int64
}

func (f *diskFile) Size() int64 { return f.size }

func (f *diskFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.at.ReadAt(p, offset)
	f.budget.reach(min(f.budget.read.Load()+int64(n), f.size))
	return n, err
}
