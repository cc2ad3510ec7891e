package rules

import (
	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// Statements about an answer that came in a form which its client may not take.

// misshapen is the fit of "the client rejected the answer for its form".
func (f *facts) misshapen() fit {
	a := f.Answer
	if a == nil || f.post.Refused() || f.RestOfSession.Acknowledged {
		return ruledOut
	}
	if !f.hasWrongForm() {
		return max(f.stoppedAtStray(), f.brokeSchema())
	}
	timedOut := f.timedOut() >= likely && !f.signalAfterAnswer()
	isIrregular := a.Flags.Has(capture.Irregular)
	isOddlySent := a.Flags.Has(capture.OddlySent)
	if isIrregular && timedOut && !a.Flags.Has(capture.BothOutcomes) {
		// Other clients take such an answer, so it is this one that has ignored it.
		return ruledOut
	}
	sawItFail := f.Failed != nil || timedOut
	// A client's own log has what the client has parsed, and a person may have blanked the result out.
	isLenient := f.habits().SkipsSchema && !f.isNeedlessList() && !a.Flags.Has(capture.Mistyped)
	mayBeTaken := (isLenient || f.Lane.Vantage == capture.AtClient) && !isIrregular && !isOddlySent
	return min(
		f.inTime(a.Stamp),
		tied(a.Tie),
		f.atMost(likely, !sawItFail, "the caller is not seen to have gone without it"),
		f.atMost(unlikely, !sawItFail && mayBeTaken, "this client may have taken it"),
	)
}

// brokeSchema is the fit of "the client read the result, and failed the call over what was in it". It needs an answer.
func (f *facts) brokeSchema() fit {
	a := f.Answer
	habits := f.client().Habits()
	if f.stdio && f.client() == 0 && f.RestOfSession.CountsFromZero {
		// The other libraries that count so give themselves a name by default.
		habits = capture.TypeScript.Habits()
	}
	defects := a.Flags & capture.ResultDefects &^ habits.TakesResults
	if defects == 0 {
		return ruledOut
	}
	// All clients that were measured but Go's reject a result that lacks something.
	isRejected := defects.Has(habits.RejectsResults|capture.UnfitResult) || (defects.Has(capture.LackingResult) && !f.mayBeGoOnPipe())
	// A person who pastes a log may cut members out, and hardly changes their kind.
	mayBeTrimmed := f.Lane.Vantage == capture.AtClient && !defects.Has(capture.UnfitResult)
	mayBeTaken := !isRejected || mayBeTrimmed || f.RestOfSession.UsedList
	return min(
		f.inTime(a.Stamp),
		tied(a.Tie),
		f.atMost(likely, f.Failed == nil, "the caller is not seen to have gone without it"),
		f.atMost(unlikely, f.Failed == nil && mayBeTaken, "this client may have taken it"),
	)
}

// stoppedAtStray is the fit of "the client failed over what came before the answer". It needs an answer.
func (f *facts) stoppedAtStray() fit {
	if !f.Answer.Flags.Has(capture.AfterStray) || f.RestOfSession.MovedOn || f.GaveUp != nil {
		return ruledOut
	}
	return max(when(f.habits().FailsOnStray, likely), when(f.mayBeGoOnPipe(), unlikely))
}

// mayBeGoOnPipe reports whether nothing on a pipe shows that its client is another than the Go SDK's.
func (f *facts) mayBeGoOnPipe() bool {
	return f.stdio && wire.ClientOnPipe(f.Client) == 0 && !f.RestOfSession.CountsFromZero
}

// hasWrongForm needs an answer.
func (f *facts) hasWrongForm() bool {
	flags := f.Answer.Flags
	// Any other client that drops an irregular answer shows that by its timeout, unless it cancels by closing a leg that is over.
	// In a JSON body, such an answer fails the call at once.
	dropsUnseen := f.mayDropAnswer() && (f.habits().HasNoTimeout || f.Stateless() || wire.IsJSON(f.leg.ContentType))
	// The TypeScript clients take a list as a JSON body, and nowhere else.
	takesList := f.habits().DropsIrregular && wire.IsJSON(f.leg.ContentType)
	return flags.Has(capture.Misshapen|capture.OddlySent) || dropsUnseen || f.hasRejectedValue() || f.overflowedPipe() ||
		(f.isNeedlessList() && !takesList)
}

// hasRejectedValue reports whether a member of the answer has a value that only some clients reject, and this is one.
func (f *facts) hasRejectedValue() bool {
	flags := f.Answer.Flags
	wentWithout := f.Failed != nil || (f.timedOut() >= likely && !f.signalAfterAnswer())
	rejectsMeta := wentWithout || (f.client().Habits().DropsIrregular && f.Lane.Vantage == capture.AtWire)
	return (flags.Has(capture.OddMeta) && rejectsMeta) || (flags.Has(capture.BothOutcomes) && wentWithout) ||
		(flags.Has(capture.Mistyped) && f.habits().SkipsSchema)
}

// overflowedPipe reports whether a client that may be TypeScript's went no further after an answer too long for that.
func (f *facts) overflowedPipe() bool {
	return f.Answer.Flags.Has(capture.Oversized) && !f.RestOfSession.MovedOn && wire.ClientNamed(f.Client) != capture.Python
}

// isNeedlessList reports whether a single request was answered with a batch.
func (f *facts) isNeedlessList() bool {
	return f.Answer.Flags.Has(capture.InList) && !f.Flags.Has(capture.InList) && f.ID.Known() && !f.Unseen
}

// handshakeDeclined reports whether a client stopped after a result of initialize that its kind does not take.
func (f *facts) handshakeDeclined() bool {
	rest := f.RestOfSession
	if rest.Declined && !rest.Acknowledged && !rest.MovedOn {
		return true
	}
	isKnownClient := f.Lane.SDK != 0 || f.stdio
	isMisshapen := f.Answer != nil && f.Answer.Flags.Has(capture.BadHandshake)
	stopped := !rest.Acknowledged && !rest.MovedOn && !rest.SpansGap && !f.damaged() && f.leg.Body == capture.BodyComplete
	return (rest.UnknownRevision || isMisshapen) && isKnownClient && stopped && f.Lane.Vantage == capture.AtWire
}
