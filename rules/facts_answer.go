package rules

import (
	"slices"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
)

// Statements about the answer, and about what else the server sent.

// answerMayBeHidden reports whether an answer could have come without a trace.
func (f *facts) answerMayBeHidden() bool {
	if f.post.Refused() || f.Unreached() || f.madeUpError() {
		return false
	}
	// A client sends notifications/initialized only once it has the answer.
	if f.Method == "initialize" && f.RestOfSession.Acknowledged && f.Answer == nil && f.GaveUp == nil && !f.leg.Over() {
		return true
	}
	bodyHidden := func(l *analyze.Leg) bool { return l.Body != capture.BodyComplete && !l.Refused() && !accepted(l) }
	if f.hides(capture.HidesAnswers) || f.Opaque.Count > 0 || bodyHidden(f.leg) {
		return true
	}
	return !f.legacy() && slices.ContainsFunc(f.Legs, bodyHidden)
}

// madeUpError reports whether the caller got an error in place of the answer.
func (f *facts) madeUpError() bool {
	return f.Failed != nil && f.Failed.Kind == capture.KindError && f.inTime(f.Failed.Stamp) == shown
}

// answerMayBeGateways reports whether the answer is an error that a gateway could have made up as well.
func (f *facts) answerMayBeGateways() bool {
	return f.Answer != nil && f.Answer.Means == capture.MeansUnreachable
}

// unanswered is the fit of "no usable answer came".
func (f *facts) unanswered() fit {
	switch {
	case f.Answer != nil:
		return when(f.Answer.Tie != capture.Certain, unlikely)
	case f.Notification:
		return ruledOut
	case !f.answerMayBeHidden():
		return shown
	case f.callerHadNoAnswer():
		return likely
	case f.RestOfSession.Acknowledged:
		return ifHidden
	}
	return possible
}

// undelivered is unanswered, or answered only on the server's side: what became of
// such an answer on its way is then an open question.
func (f *facts) undelivered() fit {
	if f.answerOnlySent() && f.callerHadNoAnswer() && f.GaveUp != nil && f.Answer.Before(f.GaveUp.Stamp) {
		return possible
	}
	return max(f.unanswered(), when(f.answerLost(), possible))
}

// answerLost reports whether the answer was sent and never arrived, while its caller was not seen to stop waiting.
func (f *facts) answerLost() bool {
	lost := f.Answer != nil && f.Answer.Flags.Has(capture.Undelivered)
	return lost && f.GaveUp == nil && !f.RestOfSession.Acknowledged
}

// answerOnlySent reports whether the answer is known to have been sent, and not to have arrived.
func (f *facts) answerOnlySent() bool {
	return f.Answer != nil && (f.Lane.Vantage == capture.AtServer || f.Answer.Flags.Has(capture.Inferred))
}

// answerArrived is the fit of "the answer is this request's, and reached the client".
func (f *facts) answerArrived() fit {
	return min(tied(f.Answer.Tie), f.atMost(likely, f.answerOnlySent(), "the answer was seen only at the server"))
}

// answerTime returns when the answer came. Without a time of its own, that is
// when its leg ended by itself.
func (f *facts) answerTime() analyze.Stamp {
	if a := f.Answer; a.Time.Recorded || a.Time.Until == 0 || !f.endedByItself() {
		return a.Stamp
	}
	return f.leg.Ended
}

// crossing is how late an answer can be on the wire and still miss a timer that
// fires before its cancellation is sent.
const crossing = 25 * time.Millisecond

// answerMargin returns by how much, at least, the answer came before the caller gave up.
func (f *facts) answerMargin() time.Duration {
	return time.Duration(f.GaveUp.Time.Nano - f.answerTime().Time.Latest())
}

// signalAfterAnswer reports whether the only sign of trouble is an AbortSignal that
// fired well after the answer. The SDKs send that as a cancellation all the same.
func (f *facts) signalAfterAnswer() bool {
	if f.Answer == nil || f.GaveUp == nil || !f.GaveUp.MayFollowReturn || f.mayDropAnswer() {
		return false
	}
	at := f.answerTime()
	crossed := at.Time.Recorded && f.answerMargin() < crossing
	return before(at, f.GaveUp.Stamp) >= likely && !crossed
}

// mayDropAnswer reports whether the answer is one that this kind of client is known to drop.
func (f *facts) mayDropAnswer() bool {
	return f.Answer != nil && f.Answer.Flags.Has(capture.Irregular|capture.OddMeta) && f.habits().DropsIrregular &&
		f.Lane.Vantage == capture.AtWire
}

// stillArriving is the fit of "the server was still sending when the caller gave up".
func (f *facts) stillArriving() fit {
	if f.GaveUp == nil {
		return ruledOut
	}
	// Events with hidden data may be keep-alives.
	hidden := min(f.steady(&f.Opaque), likely, f.atMost(possible, f.Opaque.Count == 1, "one hidden event is no series"))
	return max(f.steady(&f.Progress), f.steady(&f.Notices), min(f.steady(&f.Pieces), likely), hidden)
}

// steady is the fit of "the last silence of a series is at most twice its longest earlier gap".
func (f *facts) steady(series *analyze.Activity) fit {
	wentOn := when(series.Late > 0, likely)
	if series.Latest == nil {
		return wentOn
	}
	silence, timed := f.GaveUp.Time.Since(series.Latest.Time)
	if !timed {
		return likely
	}
	return max(when(silence <= 2*series.LongestGap, shown), wentOn)
}

// askedInCall reports whether the server most likely asked the client something for this request.
func (f *facts) askedInCall() bool { return f.Asked != nil && tied(f.Asked.Tie) >= likely }

// serverGaveUpAsking reports whether the server answered with a timeout while it waited for the client.
func (f *facts) serverGaveUpAsking() bool {
	return f.askedInCall() && f.madeUpError() && f.Failed.Means == capture.MeansRelayedTimeout
}

// hiddenDefect is the fit of a defect in the response that only hidden evidence could
// show: a body that was not captured, or that of which the lane hides every trace.
func (f *facts) hiddenDefect(trace capture.Hidden) fit {
	explained := f.Stray != nil || f.Invalid != nil || f.Unfinished != nil || f.Misnamed != nil ||
		f.askedInCall() || f.RestOfSession.HeldByServer
	switch {
	case f.Answer != nil || explained || f.choseToStop() || !readable(f.leg) || f.Unreached():
		return ruledOut
	case f.answerMayBeHidden():
		endedCleanly := f.leg.End.May(capture.EndEOF) && !f.leg.End.May(capture.EndOpen)
		hasNoTimeout := f.Method == "tasks/result"
		return when(f.timedOut() >= possible || endedCleanly || hasNoTimeout, ifHidden)
	case !f.hides(trace):
		return ruledOut
	case f.stdio:
		return when(f.timedOut() >= possible && f.openAt(f.GaveUp.Stamp) >= possible, ifHidden)
	}
	if f.wouldHaveNoticedLoss() {
		// Only what leaves the leg's end no news can have made it wait: a 202, or a bad line on a pipe.
		mayBePipe := f.Lane.Transport == 0 && trace.Any(capture.HidesInvalid|capture.HidesStrays)
		return when(f.timedOut() >= possible && (trace == capture.HidesAccepted || mayBePipe), ifHidden)
	}
	// A caller without a timeout is still waiting.
	hanging := f.GaveUp == nil && f.Disconnect == nil && !f.leg.Ended.Happened() && f.waited() >= patience
	return when(f.leg.End.May(capture.EndEOF) && (f.lost() >= possible || hanging), ifHidden)
}

// hiddenOnOpenLeg is the fit of a hidden cause that goes with a leg left open. Where the
// leg may have been open, it ranks above those that go with one that the server ends.
func (f *facts) hiddenOnOpenLeg() fit { return max(ifHidden, when(f.expired() >= possible, unlikely)) }

// standaloneStreamHidden reports whether the session's standalone stream may have
// carried what is not recorded.
func (f *facts) standaloneStreamHidden() bool {
	leftOut := f.hides(capture.HidesOpenLegs) && f.Delete == nil && !f.Stateless()
	return f.RestOfSession.HiddenStream || f.RestOfSession.MissedStream || leftOut
}

// mayBeAnsweredElsewhere reports whether anything suggests that a request which got 202 was answered on
// another stream. The standalone stream of Streamable HTTP must carry no answers, so there it is not
// enough that the stream may be missing from the source.
func (f *facts) mayBeAnsweredElsewhere() bool {
	mayBeLegacy := f.Session == "" && !f.RestOfSession.SurelyStreamable
	return f.RestOfSession.HiddenStream || (mayBeLegacy && f.standaloneStreamHidden())
}
