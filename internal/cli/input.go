package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"mcpaudit/analyze"
	"mcpaudit/internal/bundle"
	"mcpaudit/internal/source"
	"mcpaudit/logs"
	"mcpaudit/rules"
)

// inputFlags say what is read, and how it is judged.
type inputFlags struct {
	reading source.Options
	mapFile string
	join    bool
	// stuckAfter is 0 unless the flag was given.
	stuckAfter time.Duration
	filter     filter
}

func (f *inputFlags) declare(flags *pflag.FlagSet) {
	r := &f.reading
	flags.BoolVar(&f.join, "join", false, "the inputs saw one incident: list each request once")
	flags.Func("stuck-after", fmt.Sprintf("the `wait` past which an open request is a warning (default %v)", rules.DefaultStuckAfter), into(&f.stuckAfter, parseWait))
	flags.Func("tz", "the `zone` of times that name none (default UTC)", into(&r.Zone, parseZone))
	flags.StringVar(&f.mapFile, "map", "", "a mapping `file` that says how to read an unknown JSON log")
	f.filter.declare(flags)
	flags.Func("include", "read only the files that match this `glob`", appendGlob(&r.Include))
	flags.Func("exclude", "leave out the files and folders that match this `glob`", appendGlob(&r.Exclude))
	flags.FuncP("jobs", "j", "use `N` cores (default all)", into(&r.Jobs, parseCount))
	flags.Func("max-record", "the `size` of the largest entry, line or event (default 64M)", into(&r.MaxRecord, parseSize))
	flags.Func("max-expansion", fmt.Sprintf("let a file unpack to `N` times its size (default %d)", source.DefaultExpansion), into(&r.MaxExpansion, parseCount))
}

// resolve does what has to wait until every flag is parsed. Its errors are wrong usage.
func (f *inputFlags) resolve(paths []string, s Streams) error {
	if len(paths) == 0 {
		return errors.New("name a file, a folder or an archive to read, or - for standard input")
	}
	f.reading.Stdin = s.In
	f.reading.ProxyLogs = f.join || len(f.filter.endpoints) > 0
	if f.mapFile != "" {
		data, err := readSmall(f.mapFile)
		if err == nil {
			f.reading.Mapping, err = logs.ParseMapping(data)
		}
		if err != nil {
			return fmt.Errorf("--map %s: %w", f.mapFile, withoutPath(err))
		}
	}
	return f.filter.resolve(f.reading.Zone)
}

// maxMapping is far above any mapping file, and keeps a slip such as --map big.log quick.
const maxMapping = 1 << 20

func readSmall(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxMapping+1))
	if len(data) > maxMapping {
		return nil, errors.New("larger than the limit of 1 MiB for a mapping file")
	}
	return data, err
}

// withoutPath is for a message that names the file already.
func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*os.PathError](err); ok {
		return pathError.Err
	}
	return err
}

// coverage says what a scan left out.
type coverage struct {
	// skipped counts the unrelated files.
	skipped int
	// damaged says that some input could not be read in full.
	damaged, interrupted bool
}

// each reads the paths as [source.Scan] does, with a progress bar, until the
// end or an interrupt. It prints the sources' warnings.
func (f *inputFlags) each(paths []string, s Streams, prepare func(*source.Input) (finish func())) coverage {
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer release()
	// A second interrupt ends the process.
	defer context.AfterFunc(ctx, release)()

	opts := f.reading
	if opts.Jobs == 0 {
		opts.Jobs = runtime.GOMAXPROCS(0)
	} else if opts.Jobs < runtime.GOMAXPROCS(0) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(opts.Jobs))
	}
	opts.Jobs, opts.Progress = min(opts.Jobs, maxJobs), new(source.Progress)
	bar := startBar(s.Err, paths, opts.Progress)
	var c coverage
	found := false
	c.skipped = source.Scan(ctx, paths, opts, func(in *source.Input) func() {
		var warnings []string
		for _, one := range in.Sources {
			for _, warning := range one.Source.Warnings {
				warnings = append(warnings, one.Source.Path+": "+warning)
			}
		}
		damaged := slices.ContainsFunc(in.Sources, func(one analyze.Input) bool { return one.Source.Damaged() })
		finish := prepare(in)
		return func() {
			for _, warning := range warnings {
				bar.above(func() { s.warnf("%s", warning) })
			}
			found, c.damaged = true, c.damaged || damaged
			finish()
		}
	})
	bar.stop()
	if c.interrupted = ctx.Err() != nil; c.interrupted {
		s.warnf("interrupted: the result covers only what was read so far")
	} else if !found && c.skipped == 0 && len(opts.Include)+len(opts.Exclude) > 0 && opts.Shard.Count <= 1 {
		s.warnf("--include and --exclude leave no file to read")
	}
	return c
}

// maxJobs bounds the files that are open at once.
const maxJobs = 256

// gather reads the paths and keeps all of their evidence. With reading.Digest it
// identifies the files too. Join and StuckAfter are the flags', or else a bundle's.
func (f *inputFlags) gather(paths []string, s Streams) (all bundle.Evidence, files []bundle.Input, c coverage) {
	all.Join, all.StuckAfter = f.join, f.stuckAfter
	inputs, joined := 0, false
	c = f.each(paths, s, func(in *source.Input) func() {
		return func() {
			all.Sources, files = append(all.Sources, in.Sources...), append(files, in.Files...)
			all.StuckAfter = cmp.Or(all.StuckAfter, in.StuckAfter)
			inputs, joined = inputs+1, in.Join
		}
	})
	all.Join = all.Join || joined && inputs == 1
	return all, files, c
}
