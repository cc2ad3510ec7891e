package report

import (
	"slices"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/pattern"
	"mcpaudit/internal/redact"
	"mcpaudit/report/internal/packed"
	"mcpaudit/rules"
)

// Builder collects verdicts into a [Report]. It is not safe for concurrent use:
// give each goroutine its own, and [Merge] their reports.
type Builder struct {
	opts     Options
	redactor *redactor
	packer   packed.Packer[Request]
	entries  []entry
	sources  []*sourceCounts
	bySource map[*capture.Source]*sourceCounts
}

// sourceCounts is what has been added for one source.
type sourceCounts struct {
	Source
	counter   *counter
	protocols map[string]bool
}

// NewBuilder returns an empty Builder.
func NewBuilder(opts Options) *Builder {
	policy := redact.Policy{Reveal: opts.Reveal, HideHosts: opts.RedactHosts, Anonymous: true}
	return &Builder{
		opts:     opts,
		redactor: newRedactor(policy, opts.By),
		bySource: map[*capture.Source]*sourceCounts{},
	}
}

// AddSource lists an input. It need only be called for one that may have no requests.
func (b *Builder) AddSource(s *capture.Source) { b.source(s) }

// SetOffset lists an input as joined, with the offset that [analyze.Join] gave it.
func (b *Builder) SetOffset(s *capture.Source, offset analyze.Offset) {
	b.source(s).Join = &Join{OffsetMs: millis(offset.By, offset.Timed > 0), Shared: offset.Shared}
}

// SetIdleBreaks notes the streams of an input that broke while no call was waiting.
func (b *Builder) SetIdleBreaks(s *capture.Source, breaks analyze.IdleBreaks) {
	if breaks.Count > 0 {
		first := placeOf(breaks.First)
		first.File = b.redactor.path(first.File)
		idle := millis(breaks.IdleFor, breaks.IdleFor > 0)
		b.source(s).IdleBreaks = &IdleBreaks{Count: breaks.Count, First: first, IdleMs: idle}
	}
}

func (b *Builder) source(s *capture.Source) *sourceCounts {
	if known := b.bySource[s]; known != nil {
		return known
	}
	counts := &sourceCounts{
		Source: Source{
			Path:       b.redactor.path(s.Path),
			Format:     redact.Printable(s.Format),
			Recorder:   optional(redact.Printable(s.Recorder)),
			Unit:       redact.Printable(s.Unit),
			Records:    s.Records,
			Understood: s.Understood,
			Zone:       optional(redact.Printable(s.Zone)),
			Complete:   !s.Damaged(),
			Warnings:   b.naming(s.Warnings),
			Notes:      b.naming(s.Notes),
		},
		counter:   newCounter(b.redactor, s.Format),
		protocols: map[string]bool{},
	}
	b.sources = append(b.sources, counts)
	b.bySource[s] = counts
	return counts
}

// naming redacts a reader's own sentences, which may name the parts of a log.
func (b *Builder) naming(sentences []string) []string {
	var shown []string
	for _, sentence := range sentences {
		shown = append(shown, b.redactor.policy.Path(sentence))
	}
	return shown
}

// Add counts a request with its verdict, and lists it if the options say so. It keeps no pointer into either.
func (b *Builder) Add(r *analyze.Request, v rules.Verdict) {
	source := b.source(r.Sent.Source)
	b.Pass(r)
	mark := source.counter.count(r, &v)
	if len(r.Views) == 0 {
		source.holds(r, v.Severity)
	}
	for _, view := range r.Views {
		b.source(view.Sent.Source).holds(view, v.Severity)
	}
	if b.opts.lists(v.Class, v.Cause) {
		f := describe(r, &v, b.redactor)
		f.Fingerprint = optional(mark.String())
		b.entries = append(b.entries, newEntry(f, &b.packer))
	}
}

// Pass takes a request that is neither counted nor listed. Its session and its host
// are still hidden in what is, such as the name of its file.
func (b *Builder) Pass(r *analyze.Request) {
	b.redactor.learn(r)
	for _, view := range r.Views {
		b.redactor.learn(view)
	}
}

// lists reports whether a request with that verdict is listed.
func (o *Options) lists(class rules.Class, cause string) bool {
	if len(o.Causes) > 0 {
		return slices.Contains(o.Causes, cause)
	}
	return o.All || class != rules.ClassOK
}

// maxProtocols is more than there are revisions of MCP.
const maxProtocols = 8

func (s *sourceCounts) holds(r *analyze.Request, severity rules.Severity) {
	s.Requests++
	if pattern.IsStuck(severity) {
		s.Stuck++
	}
	if r.Protocol != "" && len(s.protocols) < maxProtocols {
		s.protocols[r.Protocol] = true
	}
}

// Report returns what has been added. Call [Report.Finish] on it, or on the report that it is merged into.
func (b *Builder) Report() *Report {
	r := &Report{
		ToolVersion:    b.opts.Version,
		Revealed:       b.opts.Reveal,
		Hosts:          HostsShown,
		OnlyCauses:     sortedSet(b.opts.Causes),
		By:             redact.Printable(b.opts.By),
		entries:        slices.Clone(b.entries),
		showsSomeHosts: !b.opts.RedactHosts,
	}
	if b.opts.RedactHosts {
		r.Hosts = HostsHashed
		r.numbering.Hosts.LearnFrom(&b.redactor.hosts)
	}
	r.numbering.Sessions.LearnFrom(&b.redactor.inPaths)
	for _, counts := range b.sources {
		source := counts.Source
		for protocol := range counts.protocols {
			source.Protocols = append(source.Protocols, b.redactor.policy.Protocol(protocol))
		}
		slices.Sort(source.Protocols)
		r.Sources = append(r.Sources, source)
		if t := counts.counter.tally(&source); len(t.Rows) > 0 {
			r.ledger = append(r.ledger, t)
		}
	}
	r.settle()
	return r
}

func sortedSet(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

func printable(texts []string) []string {
	var safe []string
	for _, text := range texts {
		safe = append(safe, redact.Printable(text))
	}
	return safe
}

// optional returns nil for the empty string.
func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
