package mcpaudit

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"runtime"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/echo"
	"mcpaudit/internal/source"
	"mcpaudit/logs"
)

// maxJobs bounds the files that are open at once.
const maxJobs = 256

// walk reads each file or rotated log of the inputs, and returns the number of unrelated files.
// It calls prepare for several at once, and then the functions that prepare returns, one at a
// time and always in the same order.
func walk(ctx context.Context, inputs []Input, opts *Options, prepare func(*Evidence) (finish func())) (skipped int, err error) {
	if err := opts.check(); err != nil {
		return 0, err
	}
	starts := make([]source.Input, len(inputs))
	for n, input := range inputs {
		starts[n] = input.source
	}
	reader := &fileReader{opts: opts, prepare: prepare}
	source.Walk(ctx, starts, source.Options{
		MaxExpansion: opts.MaxExpansion,
		Include:      opts.Include,
		Exclude:      opts.Exclude,
		Shard:        source.Shard(opts.Shard),
		Jobs:         min(cmp.Or(opts.Jobs, runtime.GOMAXPROCS(0)), maxJobs),
		Digest:       opts.HashFiles,
		Progress:     opts.Progress,
	}, reader)

	hasGlobs := len(opts.Include)+len(opts.Exclude) > 0
	if ctx.Err() != nil {
		opts.warn("interrupted: the result covers only what was read so far")
	} else if reader.read+reader.skipped == 0 && hasGlobs && opts.Shard.Count <= 1 {
		opts.warn("--include and --exclude leave no file to read")
	}
	return reader.skipped, nil
}

// fileReader is the [source.Reader] that knows the formats.
type fileReader struct {
	opts    *Options
	prepare func(*Evidence) (finish func())
	// read and skipped count files. Only the finish functions touch them.
	read, skipped int
}

func (r *fileReader) File(file *source.File) (finish func()) {
	return r.deliver(readFile(file, formatOf(headOf(file.Head())).read, r.opts), 1)
}

func (r *fileReader) Parts(parts []source.Part) (finish func()) {
	return r.deliver(readParts(parts, r.opts), len(parts))
}

func (r *fileReader) Zip(archive *source.Zip) (read func() (finish func())) {
	readZip := zipReaderFor(archive)
	if readZip == nil {
		return nil
	}
	files := digestOf(archive.Whole)
	return func() func() {
		evidence := readZip(archive, r.opts)
		evidence.Files = files
		return r.deliver(evidence, 1)
	}
}

func (r *fileReader) Unreadable(path string, why error) (finish func()) {
	return r.deliver(unreadable(path, why), 1)
}

func (r *fileReader) Unrelated() (finish func()) { return r.deliver(nil, 1) }

// [{"timestamp": ..., or a { on a line of its own: one JSON value over many lines, which nothing can continue.
var documentStart = regexp.MustCompile(`^\s*(\[\s*\{\s*"|\{\s*\n)`)

func (r *fileReader) IsLog(start []byte) bool {
	head := headOf(start)
	return formatOf(head).isLog && !documentStart.Match(head.text)
}

func (r *fileReader) EarlyTime(head []byte) time.Time {
	return logs.FirstTime(head, logOptions("", r.opts))
}

// deliver prepares what came of a number of files. Nil evidence says that they are unrelated.
func (r *fileReader) deliver(evidence *Evidence, files int) (finish func()) {
	if evidence == nil {
		return func() { r.skipped += files }
	}
	// The warnings are copied, so that the evidence need not wait for its turn.
	var warnings []string
	for _, in := range evidence.Sources {
		warnings = append(warnings, r.opts.warningsOf(in)...)
	}
	isSetAside := len(evidence.Sources) == 0
	finishPrepared := r.prepare(evidence)
	return func() {
		for _, warning := range warnings {
			r.opts.warn("%s", warning)
		}
		if isSetAside {
			r.skipped += files
		} else {
			r.read += files
		}
		finishPrepared()
	}
}

// readFile runs a format's reader, and adds what went wrong beneath it. It returns nil for an unrelated file.
func readFile(file *source.File, read func(*source.File, *Options) (*Evidence, error), opts *Options) *Evidence {
	evidence, err := read(file, opts)
	if evidence != nil && err == nil {
		file.Drain()
	}
	failure := file.Failure()
	// Judging what a bomb has given so far could take far more memory than reading it.
	isBomb := errors.Is(failure, source.ErrExpands)
	if err != nil || isBomb || (failure != nil && (evidence == nil || len(evidence.Sources) == 0)) {
		evidence = unreadable(file.Path(), cmp.Or(failure, err))
	} else if failure != nil {
		// Such an error can come after all that the reader needs, as a wrong checksum does.
		last := evidence.Sources[len(evidence.Sources)-1].Source
		if !last.Cut {
			last.Stop("%v", failure)
		}
	}
	if evidence != nil && len(evidence.Sources) > 0 {
		evidence.Files = digestOf(file)
	}
	return evidence
}

func digestOf(file *source.File) []File {
	digest, ok := file.Digest()
	if !ok {
		return nil
	}
	return []File{File(digest)}
}

// collect runs a reader, and returns its events as one source.
func collect(path string, read func(emit func(capture.Event)) (capture.Source, error)) (*Evidence, error) {
	events := new(analyze.Evidence)
	described, err := read(events.Add)
	described.Path = path
	if len(described.Echoes) > 0 {
		events = withoutEchoes(events, described.Echoes)
		described.Echoes = nil
	}
	return &Evidence{Sources: []analyze.Input{{Source: &described, Evidence: events}}}, err
}

// withoutEchoes returns the events with the values of [capture.Source.Echoes] masked.
func withoutEchoes(events *analyze.Evidence, echoes map[string]string) *analyze.Evidence {
	masked := new(analyze.Evidence)
	for e := range events.Events() {
		echo.Replace(&e, echoes)
		masked.Add(e)
	}
	return masked
}

// unreadable returns the evidence of a file of which nothing can be read: a source that says why.
func unreadable(path string, why error) *Evidence {
	described := &capture.Source{Path: path, Format: "unknown"}
	described.Stop("%v", why)
	return &Evidence{Sources: []analyze.Input{{Source: described, Evidence: new(analyze.Evidence)}}}
}
