package cli

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/spf13/pflag"

	"mcpaudit/analyze"
	"mcpaudit/internal/bundle"
	"mcpaudit/internal/source"
	"mcpaudit/report"
	"mcpaudit/rules"
)

var scanCommand = command{
	name: "scan", args: "[flags] PATH...", summary: "Diagnose the MCP requests in captures and logs.",
	help: `A PATH is a HAR, a packet capture, a log, a bundle, a folder or an archive of
them, or - for standard input.

Exit status: 0 nothing at or above --fail-on, 1 findings, 2 wrong usage,
3 some input could not be read in full.

Examples:
  mcpaudit incident.har
  mcpaudit incident.har --all --tool lookup --id 3
  mcpaudit --join incident.har client.log
  mcpaudit logs/ december.tar.gz --since 2026-12-01 -o report.html
  kubectl logs my-agent | mcpaudit - --fail-on 2739 --format json
`,
	setup: func(flags *pflag.FlagSet) runner {
		var in inputFlags
		var out outputFlags
		out.declare(flags)
		in.declare(flags)
		flags.Func("shard", "read only share `I/N` of the sources, with I from 0", into(&in.reading.Shard, parseShard))
		showVersion := flags.Bool("version", false, "show the version and the commit")
		return func(paths []string, s Streams) (int, error) {
			switch {
			case *showVersion:
				return printVersion(nil, s)
			case in.join && in.reading.Shard.Count > 1:
				return exitUsage, errors.New("--join needs every input at once, so it cannot go with --shard")
			}
			if err := in.resolve(paths, s); err != nil {
				return exitUsage, err
			}
			if err := out.resolve(&in, paths, s); err != nil {
				return exitUsage, err
			}
			return out.finish(in.scan(paths, out.shown, s), s)
		}
	},
}

// scan reads and judges the paths. Without --join, a source's evidence is let go
// as soon as it is judged.
func (f *inputFlags) scan(paths []string, shown report.Options, s Streams) *report.Report {
	var reports pile
	reports.add(report.NewBuilder(shown).Report())
	var c coverage
	if f.join {
		var all bundle.Evidence
		all, _, c = f.gather(paths, s)
		reports.add(f.judge(all, shown, nil))
	} else {
		var hint joinHint
		c = f.each(paths, s, func(in *source.Input) func() {
			var sessions sessionSample
			one := f.judge(in.Evidence, shown, sessions.add)
			return func() {
				reports.add(one)
				hint.add(sessions)
			}
		})
		hint.print(s)
	}
	if n := f.filter.untimed.Load(); n > 0 {
		s.warnf("--since and --until leave out requests that have no time: %d", n)
	}
	r := reports.merge()
	r.Summary.SkippedFiles, r.Partial, r.Filtered = c.skipped, c.interrupted, f.filter.active()
	if shard := f.reading.Shard; shard.Count > 1 {
		r.Shards = []report.Shard{report.Shard(shard)}
	}
	return r
}

// pile collects reports. It merges them in lots, since each has a summary and a
// pattern of its own, which for a small file outweigh what it has to say.
type pile struct{ lots, loose []*report.Report }

const lotSize = 256

func (p *pile) add(r *report.Report) {
	if p.loose = append(p.loose, r); len(p.loose) == lotSize {
		p.lots, p.loose = append(p.lots, report.Merge(p.loose...)), nil
	}
}

func (p *pile) merge() *report.Report { return report.Merge(append(p.lots, p.loose...)...) }

// judge returns the report on some evidence. It calls seen, if that is set, for
// each request that passes the filter.
func (f *inputFlags) judge(evidence bundle.Evidence, shown report.Options, seen func(*analyze.Request)) *report.Report {
	b := report.NewBuilder(shown)
	opts := rules.Options{StuckAfter: cmp.Or(f.stuckAfter, evidence.StuckAfter)}
	add := func(requests iter.Seq[*analyze.Request]) {
		for r := range requests {
			if f.filter.keeps(r) {
				b.Add(r, rules.Judge(r, opts))
				if seen != nil {
					seen(r)
				}
			}
		}
	}
	for _, in := range evidence.Sources {
		b.AddSource(in.Source)
		if !evidence.Join {
			add(in.Evidence.Requests(in.Source))
		}
	}
	if evidence.Join {
		requests, offsets := analyze.Join(evidence.Sources)
		for i, in := range evidence.Sources {
			b.SetOffset(in.Source, offsets[i])
		}
		add(slices.Values(requests))
	}
	return b.Report()
}
