package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/redact"
	"mcpaudit/rules"
)

// Options say what a report lists and shows.
type Options struct {
	// All lists the requests of class ok too.
	All bool
	// Reveal turns redaction off.
	Reveal bool
}

// Builder collects verdicts into a [Report].
type Builder struct {
	opts    Options
	policy  redact.Policy
	report  Report
	sources map[*capture.Source]int
	listed  []listed
}

// listed is a finding with what it is sorted by.
type listed struct {
	Request
	source int
	sent   analyze.Mark
}

// NewBuilder returns an empty Builder.
func NewBuilder(opts Options) *Builder {
	summary := Summary{ByClass: map[rules.Class]int{}, ByCause: map[string]int{}, BySeverity: map[rules.Severity]int{}}
	return &Builder{
		opts: opts, policy: redact.Policy{Reveal: opts.Reveal}, sources: map[*capture.Source]int{},
		report: Report{SchemaVersion: SchemaVersion, Summary: summary},
	}
}

// AddSource lists an input. It need only be called for one that may have no requests.
func (b *Builder) AddSource(s *capture.Source) { b.source(s) }

func (b *Builder) source(s *capture.Source) int {
	n, ok := b.sources[s]
	if !ok {
		n = len(b.report.Sources)
		b.sources[s] = n
		b.report.Sources = append(b.report.Sources, Source{
			Path: redact.Printable(s.Path), Format: s.Format, Recorder: optional(s.Recorder), Unit: s.Unit, Records: s.Records,
			Understood: s.Understood, Zone: optional(s.Zone), Complete: !s.Damaged(), Warnings: s.Warnings, Notes: s.Notes,
		})
	}
	return n
}

// Add counts a request with its verdict, and lists it if the options say so.
func (b *Builder) Add(r *analyze.Request, v rules.Verdict) {
	n := b.source(r.Sent.Source)
	source, summary := &b.report.Sources[n], &b.report.Summary
	source.Requests++
	if v.Severity == rules.SeverityError || v.Severity == rules.SeverityWarning {
		source.Stuck++
	}
	summary.Requests++
	summary.ByClass[v.Class]++
	summary.ByCause[v.Cause]++
	summary.BySeverity[v.Severity]++
	if b.opts.All || v.Class != rules.ClassOK {
		b.listed = append(b.listed, listed{b.finding(r, v), n, r.Sent})
	}
}

// Report returns what has been added, by source and then by time.
func (b *Builder) Report() *Report {
	slices.SortStableFunc(b.listed, func(x, y listed) int { return cmp.Or(x.source-y.source, x.sent.Compare(y.sent)) })
	report := b.report
	for _, l := range b.listed {
		report.Requests = append(report.Requests, l.Request)
	}
	return &report
}

func (b *Builder) finding(r *analyze.Request, v rules.Verdict) Request {
	p := b.policy
	f := Request{
		ID: b.id(r.ID), Method: optional(p.Name(r.Method)), Name: optional(p.Name(r.Name)),
		Session: optional(p.Session(r.Session)), RawSession: p.Raw(r.Session), Source: redact.Printable(r.Sent.Source.Path),
		Endpoint: optional(cmp.Or(p.Endpoint(r.Endpoint), p.Name(r.Lane.Server))),
		Client:   optional(cmp.Or(p.Name(r.Client), r.Lane.SDK.String())), Server: optional(p.Name(r.Server)),
		Protocol: optional(p.Name(r.Protocol)), Transport: optional(r.Lane.Transport.String()), Trace: map[string]string{},
		Class: v.Class, Cause: v.Cause, Severity: v.Severity, Confidence: v.Confidence, Candidates: v.Candidates,
		Evidence: b.timeline(r), RuledOut: v.RuledOut, Notes: v.Notes, NextStep: v.NextStep, ToSettle: optional(v.ToSettle),
	}
	if r.Sent.Time.Recorded {
		f.Started = optional(time.Unix(0, r.Sent.Time.Nano).UTC().Format("2006-01-02T15:04:05.000Z"))
	}
	if leg := r.Leg(); leg != nil {
		f.Leg = b.leg(r, leg)
		for line := range strings.Lines(r.Legs[0].Trace) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
			f.Trace[p.Name(name)] = p.Name(value)
		}
	}
	if r.GaveUp != nil {
		f.GaveUpMs = since(r, r.GaveUp.Mark)
	}
	f.WastedWaitMs = millis(r.WastedWait())
	return f
}

func (b *Builder) leg(r *analyze.Request, leg *analyze.Leg) *Leg {
	l := &Leg{End: leg.End.String()}
	if strings.Contains(l.End, ",") || leg.Tie == analyze.Shared {
		l.End = "unknown"
	}
	if leg.Status > 0 {
		l.Status = &leg.Status
	}
	if leg.ContentType != capture.TypeUnknown {
		l.ContentType = optional(b.policy.Name(leg.ContentType))
	}
	if !leg.End.May(capture.EndOpen) && leg.Tie != analyze.Shared {
		l.EndedMs = since(r, leg.Ended)
	}
	return l
}

func (b *Builder) id(id capture.ID) ID {
	if id.IsString() {
		quoted, _ := jsontext.AppendQuote(nil, b.policy.Name(id.Text()))
		return ID(quoted)
	}
	if number := jsontext.Value(id.Text()); number.Kind() == '0' && number.IsValid() {
		return ID(number)
	}
	return "null"
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func since(r *analyze.Request, m analyze.Mark) *float64 { return millis(m.Time.Since(r.Sent.Time)) }

// millis keeps a tenth of a millisecond, since a DELETE can lead the end of a leg by half of one.
func millis(d time.Duration, known bool) *float64 {
	if !known {
		return nil
	}
	ms := float64(d.Round(100*time.Microsecond)/(100*time.Microsecond)) / 10
	return &ms
}
