package report

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/echo"
	"mcpaudit/internal/redact"
	"mcpaudit/rules"
)

// describe returns the finding on a request. Every captured value is redacted here or in the timeline.
// A verdict's sentences can hold a reader's own words, which anyone can edit in a bundle.
func describe(r *analyze.Request, v *rules.Verdict, x *redactor) *Request {
	p := x.policy.Knowing(r.Session)
	shown := x.shown(x.capturedParties(r))
	f := &Request{
		ID:         idOf(x.sessions.MaskID(r.ID), p),
		Method:     optional(shown.method),
		Name:       optional(shown.name),
		Session:    optional(r.Session.Hash()),
		RawSession: p.Raw(r.Session),
		Endpoint:   optional(shown.endpoint),
		Client:     optional(cmp.Or(shown.client, r.Lane.SDK.String())),
		SDK:        optional(r.Lane.SDK.String()),
		UserAgent:  optional(shown.agent),
		Server:     optional(shown.server),
		Protocol:   optional(shown.protocol),
		Transport:  optional(r.Lane.Transport.String()),
		Group:      optional(shown.group),
		Trace:      traceOf(r, p, &x.sessions),

		Class:       v.Class,
		Cause:       v.Cause,
		Severity:    v.Severity,
		Confidence:  v.Confidence,
		Candidates:  v.Candidates,
		Trigger:     triggerOf(v),
		ErrorText:   errorTextOf(r, v),
		UnsentCalls: r.Unsent,
		Summary:     redact.Printable(v.Summary),
		Evidence:    timeline(r, v, x),
		Notes:       printable(v.Notes),
		NextStep:    redact.Printable(v.NextStep),
		MayHaveRun:  v.MayHaveRun,
		ToSettle:    optional(redact.Printable(v.ToSettle)),
	}
	if code, isError := errorCodeOf(r); isError && code != 0 {
		f.ErrorCode = &code
	}
	for _, excluded := range v.Excluded {
		f.Excluded = append(f.Excluded, Exclusion{Class: excluded.Class, Why: excluded.Why})
	}
	if v.LastSeen != nil && v.FirstMissed != nil {
		f.LostBetween = &Gap{LastSeen: pathOf(v.LastSeen), FirstMissed: pathOf(v.FirstMissed)}
	}
	f.setPlace(r)
	f.setClocks(r, v)
	f.setLegs(r, p)
	f.redactPaths(x.path)
	return f
}

func (f *Request) redactPaths(redacted func(string) string) {
	paths := []*string{&f.Source, &f.File}
	for i := range f.AlsoIn {
		paths = append(paths, &f.AlsoIn[i])
	}
	for i := range f.Evidence {
		paths = append(paths, &f.Evidence[i].File)
	}
	if f.Trigger != nil && f.Trigger.Where != nil {
		paths = append(paths, f.Trigger.Where)
	}
	if f.LostBetween != nil {
		paths = append(paths, &f.LostBetween.LastSeen, &f.LostBetween.FirstMissed)
	}
	for _, path := range paths {
		*path = redacted(*path)
	}
}

func triggerOf(v *rules.Verdict) *Trigger {
	if v.Trigger == nil {
		return nil
	}
	trigger := &Trigger{Kind: v.Trigger.Kind.String(), What: redact.Printable(v.Trigger.What), Confidence: v.Trigger.Confidence}
	if v.Trigger.Where.Happened() {
		trigger.Where = new(placeOf(v.Trigger.Where).String())
	}
	return trigger
}

// errorTextOf returns nil where the verdict says more than the one error does.
func errorTextOf(r *analyze.Request, v *rules.Verdict) *ErrorText {
	if !r.Unseen || v.Confidence != rules.Undetermined || v.Trigger != nil {
		return nil
	}
	texts := r.KnownTexts()
	if len(texts) != 1 {
		return nil
	}
	entry := catalog.Lookup(texts[0])
	if entry == nil {
		return nil
	}
	return &ErrorText{Shows: entry.Shows(), DoesNotShow: entry.DoesNotShow()}
}

// errorCodeOf returns the code of an answer that is a JSON-RPC error, or 0 if the source hides it.
func errorCodeOf(r *analyze.Request) (code int, isError bool) {
	if r.Answer == nil || r.Answer.Kind != capture.KindError {
		return 0, false
	}
	return r.Answer.Code, true
}

func pathOf(r *analyze.Request) string { return r.Sent.Source.Path }

// placeOf leaves the path as it is, for [Request.redactPaths].
func placeOf(m analyze.Stamp) Place {
	part, record := m.Record()
	place := Place{File: m.Source.Where(part, 0)}
	if record > 0 {
		place.Unit, place.Record = redact.Printable(m.Source.Unit), record
	}
	return place
}

// setPlace sets where the request was recorded.
func (f *Request) setPlace(r *analyze.Request) {
	start := placeOf(r.Sent)
	f.Source = pathOf(r)
	f.File = start.File
	if start.Record > 0 {
		f.Record = &start.Record
	}
	for _, view := range r.Views {
		if view.Sent.Source != r.Sent.Source {
			f.AlsoIn = append(f.AlsoIn, pathOf(view))
		}
	}
	slices.Sort(f.AlsoIn)
}

func (f *Request) setClocks(r *analyze.Request, v *rules.Verdict) {
	if r.Sent.Time.Recorded {
		f.Started = new(timeOf(r.Sent.Time))
	}
	f.WastedWaitMs = millis(r.WastedWait())
	f.WaitAfterLossMs = millis(r.WaitAfterLoss())
	lost, isLost := r.LostAt()
	if isLost {
		f.LostMs = since(r, lost)
	}
	if gaveUpOf(r) != nil {
		f.GaveUpMs = since(r, r.GaveUp.Stamp)
		f.GaveUpReason = new(reasonOf(r.GaveUp.Means))
		f.LimitMs = millis(r.Limit, r.Limit > 0)
	}
	end, ended := outcomeOf(r)
	switch {
	case ended:
		f.WaitedMs = since(r, end)
	case isLost:
		f.WaitedMs = f.LostMs
	case v.Waiting:
		f.WaitedMs = millis(r.WatchedUntil.Since(r.Sent.Time))
	}
}

// gaveUpOf returns the give-up, unless it is too doubtful for anything but the timeline: a line that may be no
// cancellation at all, or another call's.
func gaveUpOf(r *analyze.Request) *analyze.Observation {
	if r.GaveUp != nil && r.GaveUp.Tie == capture.Shared && r.GaveUp.Flags.Has(capture.Inferred) {
		return nil
	}
	return r.GaveUp
}

// outcomeOf returns the moment at which the wait was over for the caller, if that was recorded.
func outcomeOf(r *analyze.Request) (analyze.Stamp, bool) {
	observed := cmp.Or(gaveUpOf(r), r.Answer, r.Failed)
	// A call goes on after an answer that is only a task, or a request for input.
	if observed == nil || (observed == r.Answer && r.Interim != nil) {
		return analyze.Stamp{}, false
	}
	return observed.Stamp, true
}

func reasonOf(means capture.Meaning) Reason {
	switch means {
	case capture.MeansTimeout:
		return ReasonTimeout
	case capture.MeansAbort:
		return ReasonCancelled
	}
	return ReasonUnknown
}

// maxLegs keeps a request that was polled for hours from filling the report.
const maxLegs = 12

func (f *Request) setLegs(r *analyze.Request, p redact.Policy) {
	legs := slices.Concat(r.Retried, r.Legs)
	if r.Channel != nil {
		legs = append(legs, r.Channel)
	}
	last := r.Leg()
	for _, leg := range legs {
		switch {
		case leg == last:
			f.Leg = new(legOf(r, leg, p))
		case len(f.OtherLegs) < maxLegs:
			f.OtherLegs = append(f.OtherLegs, legOf(r, leg, p))
		}
	}
}

// traceOf returns the trace ids of the POST, as any source saw them.
func traceOf(r *analyze.Request, p redact.Policy, sessions *echo.Recent) map[string]string {
	var trace map[string]string
	for _, view := range append([]*analyze.Request{r}, r.Views...) {
		if len(view.Legs) == 0 {
			continue
		}
		for line := range strings.Lines(p.Trace(sessions.MaskSessions(view.Legs[0].Trace))) {
			name, id, _ := strings.Cut(strings.TrimSpace(line), ": ")
			if trace == nil {
				trace = map[string]string{}
			}
			trace[name] = cmp.Or(trace[name], id)
		}
	}
	return trace
}

// showsEveryEvent reports whether the source shows all that a body held, which only the wire does.
func showsEveryEvent(r *analyze.Request) bool {
	return r.Lane.Vantage == capture.AtWire && !r.Lane.Hides.Any(capture.HidesAnswers)
}

func legOf(r *analyze.Request, leg *analyze.Leg, p redact.Policy) Leg {
	shown := Leg{End: Unknown, Body: Unknown, OpenedMs: since(r, leg.Opened), HeadersMs: since(r, leg.Headers)}
	isOwnEnd := leg.Tie != capture.Shared
	if isOwnEnd && bits.OnesCount8(uint8(leg.End)) == 1 {
		shown.End = leg.End.String()
	}
	if leg.Body != capture.BodyBlank && showsEveryEvent(r) {
		shown.Body = leg.Body.String()
	}
	if leg.Status > 0 {
		shown.Status = new(leg.Status)
	}
	if leg.ContentType != capture.TypeUnknown {
		shown.ContentType = optional(p.ContentType(leg.ContentType))
	}
	if isOwnEnd && !leg.End.May(capture.EndOpen) {
		shown.EndedMs = since(r, leg.Ended)
		isOnlyLeg := len(r.Legs) == 1 && r.Channel == nil
		if isOnlyLeg && shown.Body == capture.BodyComplete.String() {
			shown.IdleMs = idleBeforeEnd(r, leg)
		}
	}
	return shown
}

// idleBeforeEnd returns the silence before a leg's end, where the time of its last byte is known.
func idleBeforeEnd(r *analyze.Request, leg *analyze.Leg) *float64 {
	last := leg.Headers
	if n := len(r.Progress.Stamps); n > 0 {
		last = r.Progress.Stamps[n-1]
	}
	if leg.KeepAlives > 0 || leg.Events != r.Progress.Count || leg.Ended.Before(last) {
		return nil
	}
	return millis(leg.Ended.Time.Since(last.Time))
}

func idOf(captured capture.ID, p redact.Policy) ID {
	id := p.ID(captured)
	if id.IsString() {
		quoted, _ := jsontext.AppendQuote(nil, id.Text())
		return ID(quoted)
	}
	if number := jsontext.Value(id.Text()); number.Kind() == '0' && number.IsValid() {
		return ID(number)
	}
	return NullID
}

func timeOf(t capture.Time) Time { return Time(t.Nano / int64(time.Millisecond)) }

func since(r *analyze.Request, m analyze.Stamp) *float64 { return millis(m.Time.Since(r.Sent.Time)) }

// millis keeps a tenth of a millisecond, since a DELETE can lead the end of a leg by half of one.
func millis(d time.Duration, known bool) *float64 {
	if !known {
		return nil
	}
	const tenth = 100 * time.Microsecond
	return new(float64(d.Round(tenth)/tenth) / 10)
}
