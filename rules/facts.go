package rules

import (
	"net/http"
	"slices"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/wire"
)

// facts is a request with the statements about it that several rules share.
type facts struct {
	*analyze.Request
	// post is the POST's response and leg the one on which the answer was last
	// due. On stdio both are open streams of which nothing else is known.
	post, leg *analyze.Leg
	stdio     bool
}

var pipe = analyze.Leg{End: capture.EndOpen}

func factsOf(r *analyze.Request) facts {
	if leg := r.Leg(); leg != nil {
		return facts{Request: r, post: r.Legs[0], leg: leg}
	}
	return facts{Request: r, post: &pipe, leg: &pipe, stdio: true}
}

func (f *facts) hides(things capture.Hidden) bool { return f.Lane.Hides.Any(things) }

func (f *facts) legacy() bool { return f.Channel != nil }

// omitted reports whether the request is missing from a source that leaves out
// open legs, and so was most likely still open.
func (f *facts) omitted() bool { return f.Unseen && f.hides(capture.HidesOpenLegs) }

// told reports whether the caller is known to have been without an answer when
// it stopped. One that only closed its leg may have had it.
func (f *facts) told() bool {
	return f.GaveUp != nil && f.GaveUp.Kind != capture.KindEnd || f.Failed != nil
}

// hidden reports whether an answer could have come without a trace.
func (f *facts) hidden() bool {
	if f.post.Refused() || f.Unreached() {
		return false
	}
	lost := func(l *analyze.Leg) bool { return l.Body != capture.BodyComplete && !l.Refused() && !accepted(l) }
	return f.hides(capture.HidesAnswers) || f.Opaque.Count > 0 || lost(f.leg) || !f.legacy() && slices.ContainsFunc(f.Legs, lost)
}

// unanswered is the fit of "no usable answer came".
func (f *facts) unanswered() fit {
	switch {
	case f.Answer != nil:
		return when(f.Answer.Tie != analyze.Certain, unlikely)
	case f.Notification:
		return ruledOut
	case !f.hidden():
		return shown
	case f.told():
		return likely
	case f.Sequel.Acknowledged:
		return unseen
	}
	return possible
}

// timedOut is the fit of "the caller gave up because its time was up".
func (f *facts) timedOut() fit { return f.gaveUpBy(capture.MeansTimeout) }

// deliberate is the fit of "the caller gave up by choice".
func (f *facts) deliberate() fit { return f.gaveUpBy(capture.MeansAbort) }

// patience is how long a person waits before cancelling a call because it hangs.
const patience = 10 * time.Second

// choseToStop reports whether a deliberate stop explains the request by itself.
// After a long silence it may only have ended the wait for a leg that was lost unseen.
func (f *facts) choseToStop() bool {
	return f.deliberate() == shown && (f.waited() < patience || f.leg.Ended.Happened() || f.arriving() == shown)
}

func (f *facts) gaveUpBy(reason capture.Meaning) fit {
	switch {
	case f.GaveUp == nil:
		return ruledOut
	case f.GaveUp.Means != 0:
		return when(f.GaveUp.Means == reason, tied(f.GaveUp.Tie))
	}
	return f.byLength(f.GaveUp.Mark, reason)
}

// byLength guesses the reason for a stop from how long the caller had waited.
func (f *facts) byLength(stop analyze.Mark, reason capture.Meaning) fit {
	wait, ok := stop.Time.Since(f.Sent.Time)
	switch {
	case !ok:
		return possible
	case clock.IsRound(wait) == (reason == capture.MeansTimeout):
		return likely
	}
	return unlikely
}

// closedBy is gaveUpBy for a stateless leg that the client may have closed, which
// would be its only way to give up.
func (f *facts) closedBy(reason capture.Meaning) fit {
	if f.GaveUp != nil || !f.Stateless() || !f.leg.Ended.Happened() || !f.leg.End.May(capture.EndClientAbort) {
		return ruledOut
	}
	return min(f.byLength(f.leg.Ended, reason), atMost(reason == capture.MeansAbort, possible), f.unanswered())
}

// first is the fit of "m came before the caller gave up, and before any DELETE".
func (f *facts) first(m analyze.Mark) fit { return min(f.inTime(m), f.beforeDelete(m)) }

func (f *facts) inTime(m analyze.Mark) fit {
	if f.GaveUp == nil {
		return shown
	}
	// A give-up that may be another request's rules nothing out.
	return max(before(m, f.GaveUp.Mark), when(f.GaveUp.Tie != analyze.Certain, unlikely))
}

func (f *facts) beforeDelete(m analyze.Mark) fit {
	if f.Delete == nil {
		return shown
	}
	return max(before(m, f.Delete.Opened), when(f.Delete.Status/100 != 2, unlikely))
}

func accepted(l *analyze.Leg) bool {
	return l.Status == http.StatusAccepted || l.Status == http.StatusNoContent
}

// typed reports whether the leg's content type is known, if only as missing.
func typed(l *analyze.Leg) bool {
	return l.ContentType != capture.TypeUnknown && (l.ContentType != "" || l.Status != capture.StatusUnknown)
}

// readable reports whether the leg could carry an answer.
func readable(l *analyze.Leg) bool {
	return !l.Refused() && !accepted(l) && (!typed(l) || l.ContentType == capture.EventStream || wire.IsJSON(l.ContentType))
}

// streamed is the fit of "the POST was answered with an SSE stream".
func (f *facts) streamed() fit {
	post := f.post
	switch {
	case f.stdio || f.legacy() || !readable(post) || f.Unreached():
		return ruledOut
	case typed(post):
		return when(post.ContentType == capture.EventStream, shown)
	case post.Flags&capture.CallStream != 0 || f.Progress.Count > 0 && post.Status == http.StatusOK:
		return shown
	case !post.Headers.Happened() && !f.hides(capture.HidesHeaders):
		return ruledOut
	case post.Ended.Happened() && (post.Status == http.StatusOK || !post.Headers.Happened()):
		return likely
	}
	return possible
}

// lost is the fit of "the leg ended first, and not by the client's doing".
func (f *facts) lost() fit {
	leg := f.leg
	switch {
	case !leg.End.May(capture.EndEOF | capture.EndError):
		return ruledOut
	case leg.WithCancel:
		return unlikely
	case !leg.Ended.Happened():
		return f.lostUnseen()
	}
	order := min(f.first(leg.Ended), tied(leg.Tie))
	switch {
	case leg.End.May(capture.EndOpen):
		return min(order, possible, atMost(!leg.End.May(capture.EndError), unlikely))
	case leg.End == capture.EndError && order == possible && leg.Tie != analyze.Shared && f.timedOut() == shown:
		// A server that is told of a timeout ends the stream cleanly, if at all.
		return likely
	case !leg.End.May(capture.EndClientAbort):
		return order
	}
	// A client that goes on waiting for its timeout has not closed the leg.
	return min(order, likely, atMost(!f.told(), possible))
}

// lostUnseen is lost for a source that would not show the leg's end.
func (f *facts) lostUnseen() fit {
	switch {
	case f.choseToStop() || f.Delete != nil && f.GaveUp == nil:
		return ruledOut
	case f.GaveUp == nil && f.Failed == nil, f.Disconnect != nil && f.inTime(f.Disconnect.Mark) == shown, f.arriving() == shown:
		return unlikely
	}
	return possible
}

// openAt is the fit of "the answer could still come at m".
func (f *facts) openAt(m analyze.Mark) fit {
	connected := shown
	if f.Disconnect != nil {
		connected = before(m, f.Disconnect.Mark)
	}
	leg := f.leg
	switch {
	case leg.End == capture.EndOpen && !leg.Refused():
		return connected
	case leg.WithCancel:
		return min(connected, atMost(leg.End != capture.EndClientAbort, likely))
	case !leg.Ended.Happened():
		return min(connected, possible)
	case leg.End.May(capture.EndOpen):
		return min(connected, likely, atMost(leg.End.May(capture.EndError), possible))
	case f.pollingAt(m.Time):
		return min(connected, likely)
	case leg.Tie == analyze.Shared:
		return min(connected, possible)
	}
	// The end may be another leg's, or a GET that resumed it may be missing because it was still open.
	doubt := !f.legacy() && (leg.Tie == analyze.Sole || leg == f.post && f.resumable() && f.hides(capture.HidesOpenLegs))
	return min(connected, max(before(m, leg.Ended), when(doubt, unlikely)))
}

// firstPoll is how long a client may take to resume a leg for the first time. The
// SDKs wait about a second unless the server asks for another delay.
const firstPoll = 5 * time.Second

// pollingAt reports whether the client was between two polls at t, rather than done with them.
func (f *facts) pollingAt(t capture.Time) bool {
	leg := f.leg
	pause, ok := t.Since(leg.Ended.Time)
	if !ok || pause < 0 || f.legacy() || !f.resumable() || !readable(leg) || leg.End == capture.EndClientAbort {
		return false
	}
	if leg == f.post {
		return f.GaveUp == nil && pause < firstPoll
	}
	var longest time.Duration
	for i, next := range f.Legs[1:] {
		if gap, ok := next.Opened.Time.Since(f.Legs[i].Ended.Time); ok {
			longest = max(longest, gap)
		}
	}
	return leg.Status == http.StatusOK && pause <= 2*longest
}

func (f *facts) resumable() bool { return len(f.Legs) > 1 || f.post.Resumable && !f.Stateless() }

// arriving is the fit of "progress was still arriving when the caller gave up":
// the last silence is at most twice the longest earlier gap.
func (f *facts) arriving() fit {
	if f.GaveUp == nil {
		return ruledOut
	}
	steady := func(a *analyze.Activity) fit {
		if a.Latest == nil {
			return when(a.Late > 0, likely)
		}
		silence, ok := f.GaveUp.Time.Since(a.Latest.Time)
		if !ok {
			return likely
		}
		return max(when(silence <= 2*a.LongestGap, shown), when(a.Late > 0, likely))
	}
	return max(steady(&f.Progress), min(steady(&f.Opaque), likely, atMost(f.Opaque.Count < 2, possible)))
}

// guess is the fit of a fault in the response that only hidden evidence could
// show: a body that was not captured, or what the lane hides.
func (f *facts) guess(hidden capture.Hidden) fit {
	explained := f.Stray != nil || f.Invalid != nil || f.Unfinished != nil || f.Misnamed != nil || f.Asked != nil
	switch {
	case f.Answer != nil || explained || f.choseToStop() || !readable(f.leg) || f.Unreached():
		return ruledOut
	case f.hidden():
		return when(f.timedOut() >= possible || f.leg.End.May(capture.EndEOF) && !f.leg.End.May(capture.EndOpen), unseen)
	case !f.hides(hidden):
		return ruledOut
	case f.stdio:
		return when(f.timedOut() >= possible && f.openAt(f.GaveUp.Mark) >= possible, unseen)
	}
	// A caller without a timeout is still waiting.
	hanging := f.GaveUp == nil && f.Disconnect == nil && !f.leg.Ended.Happened() && f.waited() >= patience
	return when(f.leg.End.May(capture.EndEOF) && (f.lost() >= possible || hanging), unseen)
}

// lingering ranks a hidden cause that goes with a leg left open above those
// that go with one that the server ends, where the leg may have been open.
func (f *facts) lingering() fit { return max(unseen, when(f.expired() >= possible, unlikely)) }

// sinceEnd returns how long the source went on after m.
func (f *facts) sinceEnd(m analyze.Mark) (time.Duration, bool) { return f.Horizon.Since(m.Time) }
