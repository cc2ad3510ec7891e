package rules

import (
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/wire"
)

// Statements about what the caller did, and when.

// callerHadNoAnswer reports whether the caller is known to have been without an answer
// when it stopped. One that only closed its leg may have had it.
func (f *facts) callerHadNoAnswer() bool {
	if f.Failed != nil {
		return true
	}
	if f.GaveUp == nil {
		return false
	}
	if f.GaveUp.Kind == capture.KindEnd {
		// A client that has its answer does not close the leg on the dot of a long timer.
		return f.waited() >= DefaultStuckAfter-time.Second && clock.IsRound(f.waited())
	}
	return !f.signalMayFollowAnswer()
}

// signalMayFollowAnswer reports whether the cancellation is an AbortSignal's, and came
// after the call may have returned.
func (f *facts) signalMayFollowAnswer() bool {
	if !f.GaveUp.MayFollowReturn {
		return false
	}
	leg := f.leg
	switch {
	case f.Answer != nil:
		return f.signalAfterAnswer()
	case f.leftOutAsOpen():
		return false
	case leg.Over() && !f.legacy():
		// A blank body is far more often empty than dropped.
		bodyHidden := leg.Body == capture.BodyNotCaptured || leg.Body == capture.BodyPartial || f.hides(capture.HidesAnswers)
		return bodyHidden && leg.End.May(capture.EndEOF) && leg.Ended.Before(f.GaveUp.Stamp)
	}
	// The answer may have come before the source began, or where it has a gap.
	return (f.Unseen && !f.Flags.Has(capture.Implied)) || f.RestOfSession.SpansGap
}

// cancelMayBeAnothers reports whether the cancellation fits another client's call with the same id as well.
func (f *facts) cancelMayBeAnothers() bool {
	return f.GaveUp != nil && f.GaveUp.Kind == capture.KindCancel && f.GaveUp.Tie == capture.Shared
}

// hiddenReasonFollows reports whether a cancellation whose reason the source hides came right behind m.
func (f *facts) hiddenReasonFollows(m analyze.Stamp) bool {
	if f.GaveUp == nil || f.GaveUp.Kind != capture.KindCancel || f.GaveUp.Means != 0 || !f.hides(capture.HidesCancels) {
		return false
	}
	lead, timed := f.GaveUp.Time.Since(m.Time)
	return timed && lead <= analyze.DeleteLead
}

// timedOut is the fit of "the caller gave up because its time was up".
func (f *facts) timedOut() fit { return f.gaveUpBy(capture.MeansTimeout) }

// deliberate is the fit of "the caller gave up by choice".
func (f *facts) deliberate() fit { return f.gaveUpBy(capture.MeansAbort) }

func (f *facts) gaveUpBy(reason capture.Meaning) fit {
	switch {
	case f.GaveUp == nil:
		return ruledOut
	case f.GaveUp.Means != 0:
		return when(f.GaveUp.Means == reason, tied(f.GaveUp.Tie))
	}
	return min(f.byLength(f.GaveUp.Stamp, reason), tied(f.GaveUp.Tie))
}

// byLength guesses the reason for a stop from how long the caller had waited.
func (f *facts) byLength(stop analyze.Stamp, reason capture.Meaning) fit {
	wait, timed := stop.Time.Since(f.Sent.Time)
	if !timed {
		return possible
	}
	atLimit := f.Limit > 0 && (wait-f.Limit).Abs() <= f.Limit/20
	onTheSecond := slack(f.Sent) < 10*time.Millisecond && clock.IsOnTheSecond(wait)
	looksTimed := atLimit || clock.IsRound(wait) || onTheSecond || f.roundSinceProgress(stop)
	if !looksTimed && slack(f.Sent) > time.Second/2 {
		// The wait may have been round all the same. A gateway's only time may even be the request's end.
		return possible
	}
	if looksTimed == (reason == capture.MeansTimeout) {
		return likely
	}
	return unlikely
}

// roundSinceProgress reports whether a stop came on the dot of a timer that the last progress had started anew.
func (f *facts) roundSinceProgress(stop analyze.Stamp) bool {
	if f.Progress.Latest == nil {
		return false
	}
	silence, timed := stop.Time.Since(f.Progress.Latest.Time)
	// A user may stop a call just as its next progress is due.
	return timed && clock.IsRound(silence) && silence > 2*f.Progress.LongestGap
}

// closedBy is gaveUpBy for a stateless leg that the client may have closed, which
// would be its only way to give up.
func (f *facts) closedBy(reason capture.Meaning) fit {
	mayHaveClosed := f.leg.Ended.Happened() && f.leg.End.May(capture.EndClientAbort)
	if f.GaveUp != nil || !f.Stateless() || !mayHaveClosed {
		return ruledOut
	}
	return min(
		f.byLength(f.leg.Ended, reason),
		f.unanswered(),
		f.atMost(possible, reason == capture.MeansAbort, "the other side may have ended the leg"),
	)
}

// patience is how long a person waits before cancelling a call because it hangs.
const patience = 10 * time.Second

// quickStop is too short a wait for anyone to take a call for hung.
const quickStop = 3 * time.Second

// choseToStop reports whether a deliberate stop explains the request by itself.
// After a silence it may only have ended the wait for a leg that was lost unseen.
func (f *facts) choseToStop() bool {
	longest := patience
	if !f.stdio && f.hides(capture.HidesCleanEnds|capture.HidesBreaks) && !f.habits().FailsOnLostLeg {
		longest = quickStop
	}
	return f.deliberate() == shown && (f.waited() < longest || f.leg.Ended.Happened() || f.stillArriving() == shown)
}

// waited returns how long the caller waited, or 0 if that is not known.
func (f *facts) waited() time.Duration {
	end := f.WatchedUntil
	if f.leg.Over() && f.cancelMayBeAnothers() {
		end = f.leg.Ended.Time
	} else if f.GaveUp != nil && !f.cancelMayBeAnothers() {
		end = f.GaveUp.Time
	}
	if wait, timed := end.Since(f.Sent.Time); timed {
		return wait
	}
	return 0
}

// waitedTooLong reports whether a wait that nothing else faults is long enough to be stuck.
func (f *facts) waitedTooLong() bool {
	switch {
	case f.Interim != nil && !f.stoppedUnfinished():
		// That wait is the client's, and awaiting-client judges it.
		return false
	case f.Flags.Has(capture.Overdue):
		return true
	case f.RestOfSession.OutlivedLimit && !f.hides(capture.HidesGiveUps):
		// A host that was still waiting would have logged its timeout.
		return false
	}
	waited := f.waited()
	if sinceHeaders, timed := f.sourceAfter(f.post.Headers); timed && f.Unseen && f.GaveUp == nil {
		// Its start may not be known.
		waited = max(waited, sinceHeaders)
	}
	return waited > f.opts.stuckAfter() && !f.withinRetryPause(f.WatchedUntil)
}

// wasStuckAtGap reports whether the request had waited too long already where the source's records go missing.
func (f *facts) wasStuckAtGap() bool {
	staysOpen := wire.MayStayOpen(f.Method)
	if !f.RestOfSession.SpansGap || f.Answer != nil || len(f.Opaque.Stamps) == 0 || !f.Sent.Time.Recorded || staysOpen {
		return false
	}
	firstHidden := f.Opaque.Stamps[0]
	wouldShowAnswer := f.leg.Body == capture.BodyComplete && !f.leg.Ended.Before(firstHidden)
	return wouldShowAnswer && time.Duration(firstHidden.Time.Nano-f.Sent.Time.Latest()) > f.opts.stuckAfter()
}

// failedFast reports whether the caller stopped waiting for a lost leg as soon as the user asks.
func (f *facts) failedFast() bool {
	if f.opts.MaxWastedWait <= 0 {
		return false
	}
	wait, known := f.WaitAfterLoss()
	return known && wait <= f.opts.MaxWastedWait
}

// first is the fit of "m came before the caller gave up, and before any DELETE".
func (f *facts) first(m analyze.Stamp) fit { return min(f.inTime(m), f.beforeDelete(m)) }

// inTime is the fit of "m came before the caller gave up".
func (f *facts) inTime(m analyze.Stamp) fit {
	if f.GaveUp == nil {
		return f.atMost(likely, f.mayHaveTimedOutBy(m), "the caller may have timed out before, unseen")
	}
	// A give-up that may be another request's rules nothing out.
	return max(before(m, f.GaveUp.Stamp), when(f.GaveUp.Tie != capture.Certain, unlikely))
}

// mayHaveTimedOutBy reports whether m came so late that a caller whose timeout leaves no trace may have been gone.
func (f *facts) mayHaveTimedOutBy(m analyze.Stamp) bool {
	const shortestUsualTimeout = 2 * time.Second
	if !f.habits().SilentGiveUp || !f.hides(capture.HidesGiveUps) || f.Lane.Vantage == capture.AtClient || f.Failed != nil {
		return false
	}
	wait, timed := m.Time.Since(f.Sent.Time)
	return timed && wait > shortestUsualTimeout
}

// beforeFailure is the fit of "m came before the caller had its error".
func (f *facts) beforeFailure(m analyze.Stamp) fit {
	if f.Failed == nil {
		return shown
	}
	return max(before(m, f.Failed.Stamp), when(f.Failed.Tie != capture.Certain, possible))
}

// beforeDelete is the fit of "m came before the session was deleted".
func (f *facts) beforeDelete(m analyze.Stamp) fit {
	if f.Delete == nil {
		return shown
	}
	return max(before(m, f.Delete.Opened), when(f.Delete.Status/100 != 2, unlikely))
}

// expired is the fit of "the caller timed out while the answer could still come".
func (f *facts) expired() fit {
	if f.GaveUp == nil {
		return ruledOut
	}
	stop := f.GaveUp.Stamp
	open := f.openAt(stop)
	if f.post.Refused() {
		open = before(stop, f.post.Headers)
	}
	return min(f.timedOut(), open, f.beforeDelete(stop))
}

// expiredUnseen is expired for a caller whose timeout would leave no trace.
func (f *facts) expiredUnseen() fit {
	if f.leg.Means == capture.MeansClientTimer && f.GaveUp == nil {
		// The HTTP library's timer has done what the caller's would have.
		return possible
	}
	if f.GaveUp != nil || f.Failed != nil || !f.hides(capture.HidesGiveUps) {
		return max(f.closedBy(capture.MeansTimeout), when(f.closedOnTheDot(), unlikely))
	}
	end := f.leg.End
	closed := max(when(end.May(capture.EndClientAbort), unlikely), when(end == capture.EndClientAbort, possible))
	lasted, timed := f.leg.Ended.Time.Since(f.Sent.Time)
	if f.mayHaveClosedUnseen() && timed && lasted >= shortestTimeout {
		closed = max(closed, unlikely)
	}
	if f.mayHaveTimedOutBy(f.leg.Ended) {
		closed = max(closed, unlikely)
	}
	if f.Delete != nil {
		return max(closed, min(f.openAt(f.Delete.Opened), possible))
	}
	if f.stdio && f.Disconnect != nil && f.Disconnect.End == capture.EndClientAbort {
		// A Python caller that has gone on to other calls has most likely given this one up.
		hasGoneOn := f.RestOfSession.MovedOn && wire.ClientNamed(f.Client).Habits().SilentGiveUp
		return max(possible, when(hasGoneOn, likely))
	}
	return max(closed, when(end.May(capture.EndOpen), unlikely))
}

// mayHaveClosedUnseen reports whether the client may have left a leg before it
// ended. A proxy does not notice that until it has something to send.
func (f *facts) mayHaveClosedUnseen() bool {
	blind := f.hides(capture.HidesAborts) && f.Lane.Vantage == capture.AtWire
	return blind && f.GaveUp == nil && f.Failed == nil && f.leg.Over() && readable(f.leg) && !f.legacy()
}

// shortestTimeout is the least that a caller can be expected to wait.
const shortestTimeout = time.Second

// mayHaveLeft reports whether the answer took so long that the caller may have timed
// out before it, unseen: some clients send nothing, and a recorder may miss a closed leg.
func (f *facts) mayHaveLeft() bool {
	traceless := (f.habits().SilentGiveUp || f.hides(capture.HidesAborts)) && f.hides(capture.HidesGiveUps)
	// On a pipe only its name shows the Python SDK, and not its version.
	mayBeSilent := f.stdio && wire.ClientNamed(f.Client).Habits().SilentGiveUp
	if f.Answer == nil || (!traceless && !mayBeSilent) {
		return false
	}
	// Such a client's own log has the answer as its transport read it, whether or not the caller still waited.
	logsAnyAnswer := f.Lane.Vantage == capture.AtClient && f.habits().SilentGiveUp && f.Answer.Kind != capture.KindSettled
	if f.Lane.Vantage != capture.AtWire && !logsAnyAnswer {
		return false
	}
	at := f.Answer.Time
	if !at.Recorded && !f.legacy() {
		at = f.leg.Ended.Time
	}
	took, timed := at.Since(f.Sent.Time)
	if !timed {
		// Only a handshake is known to have been awaited, by what follows it.
		return logsAnyAnswer && !f.isHandshake()
	}
	return took > shortestTimeout
}

// stopsBeforeCancel reports whether m came on the dot of a timer, and the capture stops so soon after it that
// a cancellation sent with it would be missing.
func (f *facts) stopsBeforeCancel(m analyze.Stamp) bool {
	const cancelLag = 10 * time.Millisecond
	rest, timed := f.sourceAfter(m)
	waited, _ := m.Time.Since(f.Sent.Time)
	return timed && rest > 0 && rest < cancelLag && clock.IsRound(waited) && f.GaveUp == nil && f.Lane.Vantage == capture.AtWire
}
