package rules

import (
	"net/http"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/wire"
)

// Statements about the request's leg.

func accepted(l *analyze.Leg) bool {
	return l.Status == http.StatusAccepted || l.Status == http.StatusNoContent
}

// typeKnown reports whether the leg's content type is known, if only as missing.
func typeKnown(l *analyze.Leg) bool {
	return l.ContentType != capture.TypeUnknown && (l.ContentType != "" || l.Status != capture.StatusUnknown)
}

// readable reports whether the leg could carry an answer.
func readable(l *analyze.Leg) bool {
	rightType := !typeKnown(l) || l.ContentType == capture.EventStream || wire.IsJSON(l.ContentType)
	return !l.Refused() && !accepted(l) && rightType
}

// streamed is the fit of "the POST was answered with an SSE stream".
func (f *facts) streamed() fit {
	post := f.post
	switch {
	case f.stdio || f.legacy() || !readable(post) || f.Unreached():
		return ruledOut
	case typeKnown(post):
		return when(post.ContentType == capture.EventStream, shown)
	case post.Flags.Has(capture.CallStream) || (f.Progress.Count > 0 && post.Status == http.StatusOK):
		return shown
	case !post.Headers.Happened() && !f.hides(capture.HidesHeaders):
		return ruledOut
	case post.Ended.Happened() && (post.Status == http.StatusOK || !post.Headers.Happened()):
		return likely
	case f.outlastedServer():
		// The loss of any other response fails the call at once.
		return likely
	}
	return possible
}

// outlastedServer reports whether the caller timed out after the server had gone.
func (f *facts) outlastedServer() bool { return f.Outage != nil && f.timedOut() >= likely }

// lost is the fit of "the leg ended first, and not by the client's doing".
func (f *facts) lost() fit {
	leg := f.leg
	switch {
	case !leg.End.May(capture.EndEOF | capture.EndError):
		// From 2026-07-28 on, a proxy's timer and a cancellation that it passes on look the same.
		mayBeProxys := f.Flags.Has(capture.Forwarded) && f.GaveUp != nil && f.GaveUp.Kind == capture.KindEnd
		return max(when(f.closedByProxy(), min(likely, f.first(leg.Ended))), when(mayBeProxys, unlikely))
	case leg.WithCancel:
		return unlikely
	case !leg.Ended.Happened():
		return f.lostUnseen()
	}
	order := min(f.first(leg.Ended), tied(leg.Tie))
	if f.cancelMayBeAnothers() && f.beforeDelete(leg.Ended) == shown && !leg.End.May(capture.EndClientAbort) {
		order = max(order, possible)
	}
	switch {
	case leg.End.May(capture.EndOpen):
		return min(order, possible, f.atMost(unlikely, !leg.End.May(capture.EndError), "the leg did not break"))
	case leg.End == capture.EndError && order == possible && leg.Tie != capture.Shared && f.timedOut() == shown:
		// A server that is told of a timeout ends the stream cleanly, if at all.
		return likely
	case !leg.End.May(capture.EndClientAbort):
		return order
	}
	// A client that goes on waiting for its timeout has not closed the leg.
	return min(order, likely, f.atMost(possible, !f.callerHadNoAnswer(), "the client may have closed the leg"))
}

// closedByProxy reports whether the near side closed the leg, and its caller went on waiting until it cancelled.
// Behind a proxy, the near side is that proxy.
func (f *facts) closedByProxy() bool {
	leg := f.leg
	if f.Lane.Vantage != capture.AtWire || leg.End != capture.EndClientAbort || leg.WithCancel || leg.Means == capture.MeansClientTimer {
		return false
	}
	if f.GaveUp == nil || f.GaveUp.Kind != capture.KindCancel || !leg.Ended.Before(f.GaveUp.Stamp) {
		return false
	}
	lasted, _ := leg.Ended.Time.Since(f.Sent.Time)
	return lasted < clock.FetchTimeout-time.Second
}

// closedOnTheDot reports whether the wire shows the near side close the leg after a round wait, and nothing else.
// The HTTP libraries of Node and Go set no such timer by themselves, so it may be the caller's or a proxy's.
func (f *facts) closedOnTheDot() bool {
	if !f.habits().DropsIrregular && !f.habits().ClosesLegOnGiveUp {
		return false
	}
	if f.Lane.Vantage != capture.AtWire || f.leg.End != capture.EndClientAbort || f.GaveUp != nil || f.Failed != nil {
		return false
	}
	lasted, timed := f.leg.Ended.Time.Since(f.Sent.Time)
	return timed && clock.IsRound(lasted) && lasted.Round(time.Minute) != clock.FetchTimeout
}

// lostUnseen is lost for a source that would not show the leg's end.
func (f *facts) lostUnseen() fit {
	stillWaiting := f.GaveUp == nil && f.Failed == nil
	disconnected := f.Disconnect != nil && f.inTime(f.Disconnect.Stamp) == shown
	switch {
	case f.RestOfSession.HeldByServer || f.choseToStop() || (f.Delete != nil && f.GaveUp == nil):
		return ruledOut
	case disconnected || f.stillArriving() == shown:
		return unlikely
	case f.outlastedServer():
		return likely
	case f.diedAtWork():
		return max(possible, when(f.Lane.Transport != 0, likely))
	case stillWaiting:
		return unlikely
	case f.wouldHaveNoticedLoss():
		// It may be another release than the one that was measured.
		return ifHidden
	case f.Lane.Vantage == capture.AtServer && f.Answer == nil && !f.answerMayBeHidden():
		// The server had no answer to send.
		return unlikely
	}
	return possible
}

// wouldHaveNoticedLoss reports whether a caller waited out its timeout, although its
// client fails a call at once when its leg is lost.
func (f *facts) wouldHaveNoticedLoss() bool {
	return f.habits().FailsOnLostLeg && f.Failed == nil && f.GaveUp != nil && !f.leg.Ended.Happened()
}

// openAt is the fit of "the answer could still come at m".
func (f *facts) openAt(m analyze.Stamp) fit {
	connected := shown
	if f.Disconnect != nil {
		connected = before(m, f.Disconnect.Stamp)
	}
	return min(connected, f.legOpenAt(m))
}

func (f *facts) legOpenAt(m analyze.Stamp) fit {
	leg := f.leg
	switch {
	case leg.End == capture.EndOpen && !leg.Refused():
		return shown
	case leg.WithCancel:
		return f.atMost(likely, leg.End != capture.EndClientAbort, "the other side may have ended the leg")
	case !leg.Ended.Happened():
		return max(possible, when(f.RestOfSession.HeldByServer, likely))
	case leg.End.May(capture.EndOpen):
		return min(likely, f.atMost(possible, leg.End.May(capture.EndError), "the leg may have broken"))
	case f.pollingAt(m.Time):
		return likely
	case leg.Tie == capture.Shared:
		return possible
	}
	// The end may be another leg's, or a GET that resumed it may be missing because it was still open.
	resumedUnseen := leg == f.post && f.resumable() && f.hides(capture.HidesOpenLegs)
	doubt := !f.legacy() && (leg.Tie == capture.BestFit || resumedUnseen)
	return max(before(m, leg.Ended), when(doubt, unlikely))
}

func (f *facts) resumable() bool { return len(f.Legs) > 1 || (f.post.Resumable && !f.Stateless()) }

// firstPoll is how long a client may take to resume a leg for the first time. The
// SDKs wait about a second unless the server asks for another delay.
const firstPoll = 5 * time.Second

// pollingAt reports whether the client was between two polls at t, rather than done with them.
func (f *facts) pollingAt(t capture.Time) bool {
	leg := f.leg
	pause, timed := t.Since(leg.Ended.Time)
	if !timed || pause < 0 || f.legacy() || !f.resumable() || !readable(leg) || leg.End == capture.EndClientAbort {
		return false
	}
	if f.withinRetryPause(t) {
		return true
	}
	if leg == f.post {
		return f.GaveUp == nil && pause < leg.Retry+firstPoll
	}
	var longest time.Duration
	for i, next := range f.Legs[1:] {
		if gap, timed := next.Opened.Time.Since(f.Legs[i].Ended.Time); timed {
			longest = max(longest, gap)
		}
	}
	return leg.Status == http.StatusOK && pause <= 2*longest
}

// withinRetryPause reports whether at t the client had to wait before it could resume.
func (f *facts) withinRetryPause(t capture.Time) bool {
	pause, timed := t.Since(f.leg.Ended.Time)
	return timed && f.leg.Over() && f.resumable() && pause < f.leg.Retry
}

// prompt is how soon a server ends a stream when a cancellation or DELETE tells it to.
const prompt = 50 * time.Millisecond

// endedByItself reports whether the leg's end is when the server was done with it.
// The caller must have given up.
func (f *facts) endedByItself() bool {
	leg := f.leg
	if f.legacy() || !leg.End.May(capture.EndEOF) || leg.End.May(capture.EndOpen) || f.beforeDelete(leg.Ended) < likely {
		return false
	}
	after, timed := leg.Ended.Time.Since(f.GaveUp.Time)
	return timed && (after < 0 || after > prompt)
}

// disconnected is the fit of "the transport ended under the request". There must be a Disconnect.
func (f *facts) disconnected() fit {
	d := f.Disconnect
	if f.leg.Over() && f.leg.Ended.Before(d.Stamp) {
		return when(f.leg.Tie != capture.Certain, unlikely)
	}
	overHTTP := !f.stdio && d.Transport != capture.Stdio
	return min(
		f.first(d.Stamp),
		tied(d.Tie),
		f.atMost(likely, overHTTP && f.leg.End != capture.EndOpen, "the leg may have ended before"),
	)
}
