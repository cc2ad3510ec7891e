package mcpaudit

import (
	"iter"
	"slices"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/report"
	"mcpaudit/rules"
)

// Evidence is what the readers found in some inputs. It is as captured, and not redacted.
type Evidence struct {
	Sources []analyze.Input
	// Joined says that the sources saw one incident.
	Joined bool
	// StuckAfter is the threshold that a bundle among the inputs was judged with, or 0.
	// It holds where the options set none.
	StuckAfter time.Duration
	// Files identifies the files that were read, with [Options.HashFiles].
	Files []File
	// SkippedFiles counts the files that were neither captures nor logs.
	SkippedFiles int
	// Partial says that reading was interrupted.
	Partial bool

	// setAside holds a proxy's log that shows no sign of MCP. It is not judged, but may be worth a join.
	setAside []analyze.Input
}

// File identifies a file by its bytes as they are stored.
type File struct {
	Path   string
	Size   int64
	SHA256 string
}

// Verdicts yields every request with its verdict. Use [Evidence.Keeps] to pick among them.
func (e *Evidence) Verdicts(opts rules.Options) iter.Seq2[*analyze.Request, rules.Verdict] {
	verdicts, _ := e.verdicts(opts)
	return verdicts
}

// Keeps is [Filter.Keeps] for a request of this evidence. Joined sources saw one incident, so there
// a request whose source names no server is taken to be for the endpoint that the filter asks for.
func (e *Evidence) Keeps(filter Filter, r *analyze.Request) bool {
	if e.Joined && r.Endpoint == "" && r.Lane.Server == "" {
		filter.Endpoints = nil
	}
	return filter.Keeps(r)
}

// Report judges the evidence.
func (e *Evidence) Report(opts Options) *report.Report {
	judged := e.judge(&opts)
	opts.warnOfUntimed(judged.untimed)
	opts.finishReport(judged.report, e.SkippedFiles, e.Partial)
	return judged.report
}

// verdicts is the only place where requests are joined or not, and judged.
// There is an offset for each source if they are joined, and otherwise none.
func (e *Evidence) verdicts(opts rules.Options) (iter.Seq2[*analyze.Request, rules.Verdict], []analyze.Offset) {
	if opts.StuckAfter == 0 {
		opts.StuckAfter = e.StuckAfter
	}
	var series []iter.Seq[*analyze.Request]
	var offsets []analyze.Offset
	if e.Joined {
		var joined []*analyze.Request
		joined, offsets = analyze.Join(e.Sources)
		series = append(series, slices.Values(joined))
	} else {
		for _, in := range e.Sources {
			series = append(series, in.Evidence.Requests(in.Source))
		}
	}
	return func(yield func(*analyze.Request, rules.Verdict) bool) {
		for _, requests := range series {
			for request := range requests {
				if !yield(request, rules.Judge(request, opts)) {
					return
				}
			}
		}
	}, offsets
}

// judgement is the result of judging some evidence.
type judgement struct {
	report *report.Report
	// untimed counts the requests that the filter left out only for having no time.
	untimed int
	// outline is what is kept of the evidence to tell whether another file would explain it.
	outline outline
}

func (e *Evidence) judge(opts *Options) judgement {
	builder := report.NewBuilder(opts.Report)
	for _, in := range e.Sources {
		builder.AddSource(in.Source)
	}
	verdicts, offsets := e.verdicts(opts.Rules)
	for n, offset := range offsets {
		builder.SetOffset(e.Sources[n].Source, offset)
	}
	var judged judgement
	for request, verdict := range verdicts {
		if e.Keeps(opts.Filter, request) {
			builder.Add(request, verdict)
			judged.outline.addRequest(request, &verdict)
			continue
		}
		builder.Pass(request)
		if opts.Filter.dropsAsUntimed(request) {
			judged.untimed++
		}
	}
	// In a join, another source may say whose stream it was.
	if !e.Joined {
		for _, in := range e.Sources {
			builder.SetIdleBreaks(in.Source, in.Evidence.IdleBreaks())
		}
	}
	judged.report = builder.Report()
	return judged
}
