package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/redact"
)

// The kinds of [Evidence].
const (
	kindRequest    = "request"
	kindHeaders    = "headers"
	kindProgress   = "progress"
	kindAnswer     = "answer"
	kindDefect     = "defect"
	kindAsked      = "server-request"
	kindEnd        = "end"
	kindOpen       = "open"
	kindDelete     = "delete"
	kindGaveUp     = "gave-up"
	kindFailed     = "failed"
	kindDisconnect = "disconnect"
	kindOther      = "other"
)

// step is a line of a timeline that is still to be placed.
type step struct {
	analyze.Mark
	kind, what string
}

// timeline words the evidence on a request, from every source that saw it.
func timeline(r *analyze.Request, p redact.Policy) []Evidence {
	n := narrator{p: p}
	views := r.Views
	if len(views) == 0 {
		views = []*analyze.Request{r}
	}
	for _, n.Request = range views {
		n.told = len(n.steps)
		n.exchanges()
		n.messages()
		n.caller()
		n.surroundings()
	}
	slices.SortStableFunc(n.steps, func(x, y step) int {
		return cmp.Or(cmp.Compare(x.position(r), y.position(r)), x.Compare(y.Mark))
	})
	evidence := make([]Evidence, len(n.steps))
	for i, s := range n.steps {
		evidence[i] = s.evidence(r.Sent.Time)
	}
	return evidence
}

// position returns the instant by which a step is put in order. Where its time is
// a range, that is the place within it that the other steps make likeliest.
func (s step) position(r *analyze.Request) int64 {
	t, leg := s.Time, value(r.Leg())
	within := func(m analyze.Mark) bool { return t.Nano < m.Time.Nano && m.Time.Nano < t.Until }
	switch {
	case s.kind == kindOpen:
		// A leg that never ended is the last word, wherever its recorder put it.
		return capture.Forever
	case t.Nano == 0 && r.Sent.Time.Nano != 0:
		// A joined source has no clock.
		return capture.Forever - 1
	case s.kind == kindRequest:
	case s.kind == kindAnswer && leg.Ended.Time.Recorded && t.Nano < leg.Ended.Time.Nano && leg.Ended.Time.Nano <= t.Until:
		// An answer is the last thing on its stream.
		return leg.Ended.Time.Nano - 1
	case s.kind == kindEnd && len(r.Legs) > 0 && within(r.Legs[0].Headers):
		return r.Legs[0].Headers.Time.Nano + 1
	case within(r.Sent):
		return r.Sent.Time.Nano + 1
	}
	return t.Nano
}

// coarse is the slack from which a clock reading, such as one in whole seconds, is shown as a range.
const coarse = 100 * time.Millisecond

func (s step) evidence(start capture.Time) Evidence {
	e := Evidence{Kind: s.kind, What: s.what, Where: redact.Printable(s.Where())}
	switch t := s.Time; {
	case s.kind == kindOpen:
	case !start.Recorded:
		if t.Recorded {
			e.At = new(Time(t.Nano / int64(time.Millisecond)))
		}
	case t.Recorded && (t == start || t.Until == capture.Forever || t.Latest()-t.Nano < int64(coarse)):
		e.AtMs = millis(t.Since(start))
	case t.Latest() >= start.Nano:
		e.EarliestMs = millis(time.Duration(max(t.Nano-start.Nano, 0)), true)
		e.LatestMs = millis(time.Duration(t.Until-start.Nano), t.Until != 0 && t.Until != capture.Forever)
	}
	return e
}

// repeats reports whether s adds nothing to what another source has told. What the
// client did is the same wherever it was seen, however each source words it.
func (s step) repeats(told step) bool {
	byClient := s.kind == kindRequest || s.kind == kindGaveUp || s.kind == kindDelete
	return s.kind == told.kind && (told.Time.Recorded || !s.Time.Recorded) && (byClient || strings.HasPrefix(told.what, s.what))
}
