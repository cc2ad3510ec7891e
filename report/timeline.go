package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/redact"
	"mcpaudit/report/internal/words"
	"mcpaudit/rules"
)

// step is a line of a timeline that is still to be placed.
type step struct {
	analyze.Stamp
	kind EvidenceKind
	what string
}

// timeline words the evidence on a request, from every source that saw it.
func timeline(r *analyze.Request, v *rules.Verdict, x *redactor) []Evidence {
	views := r.Views
	if len(views) == 0 {
		views = []*analyze.Request{r}
	}
	var steps []step
	for _, view := range views {
		n := narrator{Request: view, redactor: x, policy: x.policy.Knowing(r.Session)}
		earlier := steps
		for _, s := range n.narrate() {
			// That one of several sources saw the request at some time is no news.
			vague := len(views) > 1 && s.kind == KindRequest && !s.Time.Recorded && r.Sent.Time.Recorded
			if !vague && !slices.ContainsFunc(earlier, s.repeats) {
				steps = append(steps, s)
			}
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int {
		return cmp.Or(cmp.Compare(a.position(r), b.position(r)), a.Compare(b.Stamp))
	})
	if v.Trigger != nil && v.Trigger.Where.Happened() {
		steps = withTrigger(steps, step{Stamp: v.Trigger.Where, kind: KindTrigger, what: redact.Printable(v.Trigger.What)}, r)
	}
	evidence := make([]Evidence, len(steps))
	for i, s := range steps {
		evidence[i] = s.evidence(r.Sent.Time)
	}
	return evidence
}

// withTrigger adds the trigger to sorted steps, unless its record is among them. Without a time of
// its own, such as a crash's last words on stderr, it goes before the failure that it explains.
func withTrigger(steps []step, trigger step, r *analyze.Request) []step {
	if slices.ContainsFunc(steps, func(s step) bool { return placeOf(s.Stamp) == placeOf(trigger.Stamp) }) {
		return steps
	}
	failures := []EvidenceKind{KindEnd, KindDisconnect, KindFailed, KindGaveUp}
	at := slices.IndexFunc(steps, func(s step) bool {
		if trigger.Time.Recorded {
			return s.position(r) > trigger.position(r)
		}
		return slices.Contains(failures, s.kind)
	})
	if at < 0 {
		at = len(steps)
	}
	return slices.Insert(steps, at, trigger)
}

// position returns the instant by which a step is put in order. Where its time is
// a range, that is the place within it that the other steps make likeliest.
func (s step) position(r *analyze.Request) int64 {
	t := s.Time
	spans := func(m analyze.Stamp) bool { return t.Nano < m.Time.Nano && m.Time.Nano < t.Until }
	legEnd := words.Value(r.Leg()).Ended.Time
	spansLegEnd := legEnd.Recorded && t.Nano < legEnd.Nano && legEnd.Nano <= t.Until
	switch {
	case s.kind == KindOpen:
		// A leg that never ended is the last word, wherever its recorder put it.
		return capture.Forever
	case t.Nano == 0 && r.Sent.Time.Nano != 0:
		// A joined source has no clock.
		return capture.Forever - 1
	case s.kind == KindRequest:
		return t.Nano
	case s.kind == KindAnswer && spansLegEnd:
		// An answer is the last thing on its stream.
		return legEnd.Nano - 1
	case s.kind == KindEnd && len(r.Legs) > 0 && spans(r.Legs[0].Headers):
		return r.Legs[0].Headers.Time.Nano + 1
	case spans(r.Sent):
		return r.Sent.Time.Nano + 1
	}
	return t.Nano
}

// coarse is the slack from which a clock reading, such as one in whole seconds, is shown as a range.
const coarse = 100 * time.Millisecond

func (s step) evidence(start capture.Time) Evidence {
	e := Evidence{Kind: s.kind, What: s.what, Place: placeOf(s.Stamp)}
	if s.kind == KindOpen {
		return e
	}
	t := s.Time
	isPrecise := t == start || t.Until == capture.Forever || t.Latest()-t.Nano < int64(coarse)
	switch {
	case !start.Recorded:
		if t.Recorded {
			e.At = new(timeOf(t))
		}
	case t.Recorded && isPrecise:
		e.AtMs = millis(t.Since(start))
	case t.Latest() >= start.Nano:
		isBounded := t.Until != 0 && t.Until != capture.Forever
		e.EarliestMs = millis(time.Duration(max(t.Nano-start.Nano, 0)), true)
		e.LatestMs = millis(time.Duration(t.Until-start.Nano), isBounded)
	}
	return e
}

// repeats reports whether s adds nothing to what another source has told. What the
// client did is the same wherever it was seen, however each source words it.
func (s step) repeats(told step) bool {
	addsTime := s.Time.Recorded && !told.Time.Recorded
	if s.kind != told.kind || addsTime {
		return false
	}
	byClient := s.kind == KindRequest || s.kind == KindGaveUp || s.kind == KindDelete
	return byClient || strings.HasPrefix(told.what, s.what)
}
