package source

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"mcpaudit/internal/parallel"
)

// walker finds the entries, and hands each to the queue.
type walker struct {
	ctx     context.Context
	opts    Options
	prepare func(*Input) func()
	queue   *parallel.Queue
	// skipped belongs to the functions that the queue calls in order.
	skipped int
}

func (w *walker) stopped() bool { return w.ctx.Err() != nil }

// arguments walks the files that are named, which can be the parts of one log, and then the folders.
func (w *walker) arguments(paths []string) {
	var files []*entry
	var folders []string
	seen := map[string]bool{}
	for _, path := range paths {
		if seen[filepath.Clean(path)] {
			continue
		}
		seen[filepath.Clean(path)] = true
		if path == Stdin {
			files = append(files, w.stdinEntry())
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil:
			files = append(files, unreadable(path, path, err))
		case info.IsDir():
			folders = append(folders, path)
		default:
			files = append(files, w.diskEntry(path, path, info))
		}
	}
	w.siblings(files)
	for _, path := range folders {
		w.folder(path, path)
	}
}

// siblings visits entries that may be rotated parts of each other.
func (w *walker) siblings(entries []*entry) {
	for _, family := range families(entries) {
		if len(family) == 1 {
			w.visit(family[0])
		} else {
			w.rotated(family)
		}
	}
}

// passedOver reports whether e need not even be opened. An archive that was
// named is opened by every shard, since its members are shared out.
func (w *walker) passedOver(e *entry) bool {
	return w.stopped() || matches(w.opts.Exclude, e) || !e.named && !w.owns(e)
}

func (w *walker) owns(e *entry) bool { return e.owned || w.opts.Shard.owns(e.path) }

// wanted reports whether e, which is no archive, is read.
func (w *walker) wanted(e *entry) bool {
	return w.owns(e) && (len(w.opts.Include) == 0 || e.path == Stdin || matches(w.opts.Include, e))
}

// visit walks e if it is an archive, and otherwise has it read.
func (w *walker) visit(e *entry) {
	if w.passedOver(e) {
		w.done(e)
		return
	}
	s, err := openStream(w.ctx, e, w.opts.Digest)
	if err != nil {
		s.close()
		w.fail(e, err)
		return
	}
	switch f := detect(s); f {
	case formatZip:
		w.zip(s)
	case formatTar:
		w.tar(s)
	default:
		w.leaf(s, func() *Input { return w.read(s, f) })
	}
}

// leaf has s read as a source, and closes it.
func (w *walker) leaf(s *stream, read func() *Input) {
	e := s.entry
	if !w.wanted(e) {
		s.close()
		w.done(e)
		return
	}
	task := func() func() {
		defer w.done(e)
		defer s.close()
		return w.deliver(read(), 1)
	}
	if e.inline {
		w.queue.Then(task())
	} else {
		w.queue.Go(task)
	}
}

// deliver prepares what came of a number of files, and returns what finishes it.
// A nil Input says that they are unrelated.
func (w *walker) deliver(in *Input, files int) func() {
	if in == nil {
		return func() { w.skipped += files }
	}
	return w.prepare(in)
}

// fail reports an entry that cannot be read, or read further. Of a file that an
// interrupt came to before any of it was read, there is nothing to say.
func (w *walker) fail(e *entry, err error) {
	// Every shard meets an archive's damage, but not every one has to meet its limit.
	if (w.owns(e) || errors.Is(err, errExpands)) && !errors.Is(err, errInterrupted) {
		w.queue.Then(w.deliver(broken(e.path, err), 1))
	}
	w.done(e)
}

// done moves the progress to the end of e.
func (w *walker) done(e *entry) {
	w.opts.Progress.Files.Add(1)
	e.budget.reach(e.size)
}
