package rules

import (
	"net/http"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// account is one source's view of a request, with the causes that fit it.
type account struct {
	facts
	matches []match
}

// proves reports whether this account alone shows that cause, and no other.
func (a *account) proves(rule *Rule) bool {
	return len(a.matches) == 1 && a.matches[0] == match{rule, shown}
}

// faultsAnswer reports whether this point shows a fault that stands even if the caller got an answer.
func (a *account) faultsAnswer() bool {
	provesOne := len(a.matches) == 1 && a.proves(a.matches[0].rule)
	// A client's log has an answer as its transport read it, before the client checked the result.
	isRejected := a.Answer != nil && a.Answer.Flags.Has(capture.Misshapen|capture.ResultDefects) && a.misshapen() >= likely
	return a.Collision != nil || a.handshakeDeclined() || isRejected || (provesOne && a.matches[0].rule.standsIfAnswered)
}

// provesCallerFailed reports whether this is the caller's own account, and shows a fault.
func (a *account) provesCallerFailed() bool {
	if a.Lane.Vantage != capture.AtClient || len(a.matches) != 1 {
		return false
	}
	only := a.matches[0].rule
	return a.proves(only) && only.Severity == SeverityError
}

// sawWaitEnd reports whether this point saw the transport or the server end under the request.
func (a *account) sawWaitEnd() bool {
	return a.Answer == nil && (a.Disconnect != nil || a.diedAtWork()) && a.fitOf(&stillOpen) == ruledOut
}

// mayHaveStoppedAfter reports whether another point saw something go wrong, and not surely after this caller stopped.
func (a *account) mayHaveStoppedAfter(other *account) bool {
	if other == a {
		return false
	}
	end := other.leg.Ended
	if other.post.Refused() {
		end = other.post.Headers
	}
	return a.GaveUp == nil || !a.GaveUp.Before(end) || other.Invalid != nil || other.Stray != nil
}

// passedOnAnswer reports whether a usable answer left this point towards the caller before the caller gave up.
func (a *account) passedOnAnswer() bool {
	if a.Answer == nil || a.Answer.Flags.Has(capture.Irregular|capture.OddMeta) || a.hasWrongForm() || a.Lane.Vantage == capture.AtClient {
		return false
	}
	return a.GaveUp == nil || a.answerTime().Before(a.GaveUp.Stamp)
}

// missedAnswer reports whether this point would have shown an answer in good time, and shows none.
func (a *account) missedAnswer() bool {
	if a.Answer != nil {
		return a.GaveUp != nil && a.GaveUp.Before(a.Answer.Stamp)
	}
	stoppedEarly := a.proves(&cancelled) && !a.waitedTooLong()
	if a.answerMayBeHidden() || a.proves(&stillOpen) || a.proves(&expected) || stoppedEarly {
		return false
	}
	legEnded := a.leg.End != capture.EndOpen && a.leg.Ended.Happened()
	return a.callerHadNoAnswer() || legEnded || a.showsRefusal()
}

// mayHaveMissedAnswer reports whether this point hides the body, and saw the stream break.
func (a *account) mayHaveMissedAnswer() bool {
	return a.Answer == nil && a.MayHaveBroken() && a.fitOf(&legLost) >= likely
}

// rulesOutAnswer reports whether this is the caller's own account, which would show an answer and has none.
func (a *account) rulesOutAnswer() bool {
	return a.Lane.Vantage == capture.AtClient && a.Answer == nil && !a.answerMayBeHidden()
}

// stillWaitsFor reports whether this point was still waiting long after another had passed on the answer.
func (a *account) stillWaitsFor(seen *account) bool {
	wouldShowAnswer := a.Lane.Vantage != capture.AtServer && !a.answerMayBeHidden()
	waits := wouldShowAnswer && a.fitOf(&stillOpen) >= likely && a.waitedTooLong()
	answered := seen.Answer.Time.Latest()
	return waits && answered != 0 && time.Duration(a.WatchedUntil.Nano-answered) > a.opts.stuckAfter()
}

// isOutdoneBy reports whether another point followed to its end a task or a call for input that this one leaves
// unfinished. A guessed follow-up counts only if this point has not watched in vain for too long.
func (a *account) isOutdoneBy(other *account) bool {
	if other.FollowUps.Count == 0 || other.Interim != nil {
		return false
	}
	isGuess := other.Answer != nil && other.Answer.Tie != capture.Certain
	return !isGuess || !a.leftUnfinished()
}

// heldBack reports whether this point saw a response start, hides what came in it, and the caller never saw it start.
func (a *account) heldBack(caller *account) bool {
	hasStarted := a.Lane.Vantage == capture.AtWire && a.post.Status == http.StatusOK && a.answerMayBeHidden()
	showsHeaders := caller.Lane.Vantage == capture.AtClient && !caller.hides(capture.HidesHeaders)
	return hasStarted && showsHeaders && !caller.post.Headers.Happened()
}

// assumesLegWasOpen reports whether this point saw the caller give up unanswered, and not whether the leg was open then.
func (a *account) assumesLegWasOpen() bool {
	return a.GaveUp != nil && a.Answer == nil && !a.leg.Ended.Happened() && a.legOpenAt(a.GaveUp.Stamp) == possible
}

// showsRefusal reports whether this point saw the POST get a failing status.
func (a *account) showsRefusal() bool { return a.post.Refused() }

// sawWhatCame reports whether this point saw all that came back. Where none did, a defective
// answer before a cut would leave the same records as no answer at all.
func (a *account) sawWhatCame() bool {
	sawResponse := a.stdio || a.post.Headers.Happened() || (a.Unreached() && a.post.Tie == capture.Certain)
	return sawResponse && !a.answerMayBeHidden()
}

func (a *account) sawJSON() bool {
	return a.Answer == nil && !a.post.Refused() && wire.IsJSON(a.post.ContentType)
}

// sawBreak reports whether this is a proxy's error log, which has a response break and not its type.
func (a *account) sawBreak() bool {
	return a.hides(capture.HidesProtocol) && a.post.End == capture.EndError && !a.post.Refused() && !typeKnown(a.post)
}

// sawPieces reports whether this point saw a message arrive in pieces. A log shows only whole ones.
func (a *account) sawPieces() bool { return a.Pieces.Count > 1 }

func (a *account) fitOf(rule *Rule) fit {
	for _, m := range a.matches {
		if m.rule == rule {
			return m.fit
		}
	}
	return ruledOut
}
