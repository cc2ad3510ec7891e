// Package source finds the inputs in files, folders, archives and standard
// input, and gives each to the reader of its format.
//
// One goroutine walks (walk.go, folder.go, zip.go, tar.go) and looks at the start
// of each file (stream.go, detect.go). Other goroutines read the files (read.go,
// rotated.go), and the results are handed over in the order of the walk.
package source

import (
	"cmp"
	"context"
	"io"
	"os"
	"time"

	"mcpaudit/internal/bundle"
	"mcpaudit/internal/parallel"
	"mcpaudit/logs"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Options say what is read, and how. The zero value has the defaults.
type Options struct {
	// Zone, Mapping and MaxRecord are passed on to the readers.
	Zone      *time.Location
	Mapping   *logs.Mapping
	MaxRecord int
	// MaxExpansion is how many times its own size a file may unpack to.
	MaxExpansion int

	// Include and Exclude are globs that pass [CheckGlob].
	Include, Exclude []string
	Shard            Shard
	// ProxyLogs keeps lanes that show no sign of MCP in files that were not named directly.
	ProxyLogs bool

	// Jobs is the number of files read at once.
	Jobs int
	// Stdin is what the path "-" reads.
	Stdin io.Reader
	// Digest asks for [Input.Files].
	Digest bool
	// Progress, if set, is kept up to date.
	Progress *Progress
}

// Input is what was read of a file, or of the parts of a rotated log. That is one
// source, unless it is stored evidence. A file that cannot be read is a source
// too: it is cut, with a warning that says why.
type Input struct {
	bundle.Evidence
	// Files identifies the files by their bytes as they are stored, with [Options.Digest].
	Files []bundle.Input
}

// Scan reads the sources under paths, and returns the number of unrelated files
// that it skipped. It calls prepare for several inputs at once, and then the
// functions that prepare returns, one at a time and always in the same order.
//
// Once ctx is done, the sources that are being read are handed over as cut off,
// and no more are begun.
func Scan(ctx context.Context, paths []string, opts Options, prepare func(*Input) (finish func())) (skipped int) {
	w := newWalker(ctx, opts, prepare)
	w.arguments(paths)
	w.queue.Wait()
	return w.skipped
}

// Holds reports whether a scan of the folder around the file at path would find a source in it.
func Holds(path string, mapping *logs.Mapping) (found bool) {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	w := newWalker(context.Background(), Options{Mapping: mapping, ProxyLogs: true}, func(*Input) func() { return func() { found = true } })
	w.visit(w.diskEntry(path, "", info))
	return found
}

func newWalker(ctx context.Context, opts Options, prepare func(*Input) func()) *walker {
	opts.MaxExpansion = cmp.Or(opts.MaxExpansion, DefaultExpansion)
	opts.Progress = cmp.Or(opts.Progress, new(Progress))
	return &walker{ctx: ctx, opts: opts, prepare: prepare, queue: parallel.NewQueue(opts.Jobs)}
}
