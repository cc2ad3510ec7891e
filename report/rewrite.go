package report

import (
	"maps"
	"slices"

	"mcpaudit/report/internal/packed"
	"mcpaudit/report/internal/words"
)

// rewriter changes the captured values of a report that is built already.
type rewriter struct {
	endpoint func(string) string
	// name changes the names of tools, clients and servers, ids and groups.
	name func(string) string
	// text changes methods, and the sentences of a timeline.
	text func(string) string
	// path changes the paths of inputs, and the sentences that name them.
	path func(string) string
	// group, if set, changes groups in the place of name. It also gets the field that they are the values of.
	group func(field, value string) string
}

func sameForAll(change func(string) string) rewriter {
	return rewriter{endpoint: change, name: change, text: change, path: change}
}

// remembering returns a rewriter that works out once what thousands of requests repeat.
func (w rewriter) remembering() rewriter {
	return rewriter{
		endpoint: remembering(w.endpoint), name: remembering(w.name), text: remembering(w.text), path: remembering(w.path),
		group: w.group,
	}
}

// rewritten returns a changed copy, which is only fit to be merged.
func (r *Report) rewritten(w rewriter) *Report {
	changed := *r
	changed.rewrite(w)
	return &changed
}

// rewrite leaves the memory that r shares with other reports as it is.
func (r *Report) rewrite(w rewriter) {
	w = w.remembering()
	group := w.name
	switch {
	case r.By == ByFile:
		group = w.path
	case w.group != nil:
		group = remembering(func(value string) string { return w.group(r.By, value) })
	}
	var packer packed.Packer[Request]
	entries := make([]entry, len(r.entries))
	for i := range r.entries {
		f := r.entries[i].request.Unpack()
		w.request(f)
		if f.Group != nil {
			*f.Group = group(*f.Group)
		}
		entries[i] = newEntry(f, &packer)
	}
	ledger := cloneLedger(r.ledger)
	for _, row := range rowsOf(ledger) {
		row.Endpoint = w.endpoint(row.Endpoint)
		row.Tool = w.name(row.Tool)
		row.Client = w.name(row.Client)
		row.Label = w.name(row.Label)
		row.Group = group(row.Group)
	}
	for i := range ledger {
		ledger[i].Source = w.path(ledger[i].Source)
		slices.SortFunc(ledger[i].Rows, compareRows)
	}
	r.entries, r.ledger = entries, ledger
	r.Sources = slices.Clone(r.Sources)
	for i := range r.Sources {
		w.source(&r.Sources[i])
	}
	r.settle()
}

func (w rewriter) source(s *Source) {
	s.Path = w.path(s.Path)
	for _, sentences := range []*[]string{&s.Warnings, &s.Notes} {
		*sentences = slices.Clone(*sentences)
		for i, sentence := range *sentences {
			(*sentences)[i] = w.path(sentence)
		}
	}
	if s.IdleBreaks != nil {
		breaks := *s.IdleBreaks
		breaks.First.File = w.path(breaks.First.File)
		s.IdleBreaks = &breaks
	}
}

func (w rewriter) request(f *Request) {
	f.redactPaths(w.path)
	w.timeline(f.Evidence, words.Value(f.Endpoint))
	if f.Endpoint != nil {
		*f.Endpoint = w.endpoint(*f.Endpoint)
	}
	if f.Method != nil {
		*f.Method = w.text(*f.Method)
	}
	for _, name := range []*string{f.Name, f.Client, f.Server, f.UserAgent, &f.RawSession, (*string)(&f.ID)} {
		if name != nil {
			*name = w.name(*name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Trace)) {
		f.Trace[name] = w.name(f.Trace[name])
	}
}

// timeline changes the path in a timeline's first line as the request's endpoint is changed.
func (w rewriter) timeline(evidence []Evidence, endpoint string) {
	before, after := "POST "+pathOfURL(endpoint), "POST "+pathOfURL(w.endpoint(endpoint))
	for i := range evidence {
		what := &evidence[i].What
		if *what == before {
			*what = after
		} else {
			*what = w.text(*what)
		}
	}
}

func cloneLedger(ledger []tally) []tally {
	ledger = slices.Clone(ledger)
	for i := range ledger {
		ledger[i].Rows = slices.Clone(ledger[i].Rows)
	}
	return ledger
}
