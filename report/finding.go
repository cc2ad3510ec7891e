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

// describe returns the finding on a request. Every captured value passes through p here or in the timeline.
func describe(r *analyze.Request, v *rules.Verdict, p redact.Policy) *Request {
	p = p.Knowing(r.Session)
	f := &Request{
		ID: idOf(r.ID, p), Method: optional(p.Name(r.Method)), Name: optional(p.Name(r.Name)),
		Session: optional(r.Session.Hash()), RawSession: p.Raw(r.Session),
		Endpoint: optional(endpointOf(r, p)), Client: optional(cmp.Or(p.Peer(r.Client), r.Lane.SDK.String())), Server: optional(p.Peer(r.Server)),
		Protocol: optional(p.Protocol(r.Protocol)), Transport: optional(r.Lane.Transport.String()), Trace: traceOf(r, p),
		Class: v.Class, Cause: v.Cause, Severity: v.Severity, Confidence: v.Confidence, Candidates: v.Candidates,
		Evidence: timeline(r, p), RuledOut: v.RuledOut, Notes: v.Notes, NextStep: v.NextStep, ToSettle: optional(redact.Printable(v.ToSettle)),
	}
	f.setPlace(r)
	f.setClocks(r)
	last := r.Leg()
	for _, leg := range append(slices.Concat(r.Retried, r.Legs), r.Channel) {
		switch leg {
		case nil:
		case last:
			f.Leg = new(legOf(r, leg, p))
		default:
			if len(f.OtherLegs) < maxLegs {
				f.OtherLegs = append(f.OtherLegs, legOf(r, leg, p))
			}
		}
	}
	if v.LastSeen != nil && v.FirstMissed != nil {
		f.LostBetween = &Gap{pathOf(v.LastSeen), pathOf(v.FirstMissed)}
	}
	f.Headline = headline(f, r, v)
	return f
}

// maxLegs keeps a request that was polled for hours from filling the report.
const maxLegs = 12

func pathOf(r *analyze.Request) string { return redact.Printable(r.Sent.Source.Path) }

// setPlace sets where the request was recorded.
func (f *Request) setPlace(r *analyze.Request) {
	part, record := r.Sent.Record()
	f.Source, f.File = pathOf(r), redact.Printable(r.Sent.Source.Where(part, 0))
	if record > 0 {
		f.Record = &record
	}
	for _, view := range r.Views {
		if view.Sent.Source != r.Sent.Source {
			f.AlsoIn = append(f.AlsoIn, pathOf(view))
		}
	}
	slices.Sort(f.AlsoIn)
}

// setClocks sets the request's clocks.
func (f *Request) setClocks(r *analyze.Request) {
	if r.Sent.Time.Recorded {
		f.Started = new(Time(r.Sent.Time.Nano / int64(time.Millisecond)))
	}
	f.WastedWaitMs = millis(r.WastedWait())
	lost, isLost := r.LostAt()
	if isLost {
		f.LostMs = since(r, lost)
	}
	switch {
	case r.GaveUp != nil:
		f.GaveUpMs = since(r, r.GaveUp.Mark)
		f.WaitedMs = f.GaveUpMs
	case r.Answer != nil:
		f.WaitedMs = since(r, r.Answer.Mark)
	case r.Failed != nil:
		f.WaitedMs = since(r, r.Failed.Mark)
	case isLost:
		f.WaitedMs = f.LostMs
	case f.Cause == "still-open":
		f.WaitedMs = millis(r.Horizon.Since(r.Sent.Time))
	}
}

func endpointOf(r *analyze.Request, p redact.Policy) string {
	return cmp.Or(p.Endpoint(r.Endpoint), p.Label(r.Lane.Server))
}

// traceOf returns the trace ids of the POST, as any source saw them.
func traceOf(r *analyze.Request, p redact.Policy) map[string]string {
	var trace map[string]string
	for _, view := range append([]*analyze.Request{r}, r.Views...) {
		if len(view.Legs) == 0 {
			continue
		}
		for line := range strings.Lines(p.Trace(view.Legs[0].Trace)) {
			if name, id, _ := strings.Cut(strings.TrimSpace(line), ": "); trace[name] == "" {
				if trace == nil {
					trace = map[string]string{}
				}
				trace[name] = id
			}
		}
	}
	return trace
}

// unknown is the word for a leg's end or body that the source does not show.
const unknown = "unknown"

func legOf(r *analyze.Request, leg *analyze.Leg, p redact.Policy) Leg {
	l := Leg{End: leg.End.String(), Body: leg.Body.String(), OpenedMs: since(r, leg.Opened), HeadersMs: since(r, leg.Headers)}
	if l.End == "" || strings.Contains(l.End, ",") || leg.Tie == analyze.Shared {
		l.End = unknown
	}
	if leg.Body == capture.BodyBlank || r.Lane.Vantage != capture.AtWire || r.Lane.Hides.Any(capture.HidesAnswers) {
		l.Body = unknown
	}
	if leg.Status > 0 {
		l.Status = new(leg.Status)
	}
	if leg.ContentType != capture.TypeUnknown {
		l.ContentType = optional(p.ContentType(leg.ContentType))
	}
	if !leg.End.May(capture.EndOpen) && leg.Tie != analyze.Shared {
		l.EndedMs = since(r, leg.Ended)
		if l.Body == capture.BodyComplete.String() && len(r.Legs) == 1 && r.Channel == nil {
			l.IdleMs = idle(r, leg)
		}
	}
	return l
}

// idle returns the silence before a leg's end, where the time of its last byte is known.
func idle(r *analyze.Request, leg *analyze.Leg) *float64 {
	last := leg.Headers
	if n := len(r.Progress.Marks); n > 0 {
		last = r.Progress.Marks[n-1]
	}
	if leg.KeepAlives > 0 || leg.Events != r.Progress.Count || leg.Ended.Before(last) {
		return nil
	}
	return millis(leg.Ended.Time.Since(last.Time))
}

func idOf(id capture.ID, p redact.Policy) ID {
	if id = p.ID(id); id.IsString() {
		quoted, _ := jsontext.AppendQuote(nil, id.Text())
		return ID(quoted)
	}
	if number := jsontext.Value(id.Text()); number.Kind() == '0' && number.IsValid() {
		return ID(number)
	}
	return nullID
}

func since(r *analyze.Request, m analyze.Mark) *float64 { return millis(m.Time.Since(r.Sent.Time)) }

// millis keeps a tenth of a millisecond, since a DELETE can lead the end of a leg by half of one.
func millis(d time.Duration, known bool) *float64 {
	if !known {
		return nil
	}
	return new(float64(d.Round(100*time.Microsecond)/(100*time.Microsecond)) / 10)
}
