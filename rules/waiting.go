package rules

import (
	"cmp"
	"time"

	"mcpaudit/capture"
)

// The causes in which the leg was still there when the caller gave up.

var awaitingClient = Rule{
	Cause: "awaiting-client", Class: ClassOther, Severity: SeverityError,
	Summary: "The server was waiting for the client when the caller gave up.",
	Explanation: "The server had sent a request of its own, for elicitation, sampling or roots, and the client had " +
		"not replied, so each side was waiting for the other. A server should send such a request on the call's own " +
		"stream (relatedRequestId), with progress while a person decides. It is only likely where the request may " +
		"have nothing to do with the call, as on the standalone stream. It is also this cause, as likely, where " +
		"nobody took up a task or an input_required result within --stuck-after, or the client failed the call at such a result, " +
		"or the server answered with the timeout of its own request.",
	NextStep: "Give the client a handler for the server's request, or stop declaring that capability.",
	prior:    fairlyCommon, serverSide: true,
	check: func(f *facts) fit {
		if f.unfinished() {
			return max(when(f.leftUnfinished(), likely), unlikely)
		}
		if f.serverGaveUpAsking() {
			return likely
		}
		expired := max(f.expired(), f.expiredUnseen())
		if f.Asked == nil {
			mayAskElsewhere := (f.RestOfSession.MissedStream || f.RestOfSession.HiddenStream) && f.stillArriving() < shown
			hidesRequests := f.hides(capture.HidesServerRequests) || mayAskElsewhere
			hiddenRequest := hidesRequests && (expired >= likely || f.stdio)
			hidden := max(when(f.answerMayBeHidden(), unlikely), when(hiddenRequest, ifHidden))
			// An answer that is late may have waited for a person.
			isLate := f.Answer != nil && f.GaveUp != nil && f.answeredLate() >= likely
			isUnanswered := f.Answer == nil || (isLate && f.hides(capture.HidesServerRequests))
			return when(isUnanswered && !f.Stateless() && expired >= possible && readable(f.leg), hidden)
		}
		if f.Answer != nil && f.GaveUp != nil && f.Answer.Before(f.GaveUp.Stamp) {
			return ruledOut
		}
		if f.GaveUp != nil && !f.leg.Ended.Happened() && expired == possible {
			// The server's request shows that it was at work, wherever the leg's end is hidden.
			expired = f.timedOut()
		}
		if f.deliberate() == shown && !f.choseToStop() {
			// A person may have stopped a call whose question was never shown.
			expired = possible
		}
		return min(expired, tied(f.Asked.Tie))
	},
	advise: func(f *facts, v *Verdict) {
		if f.failedOverInput() {
			v.Summary = "The server asked for input, and the client failed the call instead of sending it."
			v.NextStep = "Give the client a handler for what the server asks. If it ran out of rounds, see why the server keeps asking."
			return
		}
		if f.serverGaveUpAsking() {
			v.Summary = "The server's own request to the client timed out, and the server failed the call."
			v.NextStep = "See whether the client showed the question, and raise the timeout that the server gives its request."
			return
		}
		if !f.unfinished() {
			return
		}
		v.Summary = "The server asked for input, and the client never sent it."
		v.NextStep = "Have the client handle input_required, and send the input that the server asks for."
		v.ToSettle = "Look in the client's log for whether the question was shown, and whether somebody declined it."
		if f.Interim.Flags.Has(capture.InputRequired) && f.Interim.Flags.Has(capture.TaskRunning) {
			v.Summary = "The call's task was waiting for input, and the client never sent it."
			v.NextStep = "Have the client act on a task whose status is input_required, and not only poll it."
			if !f.Stateless() {
				v.NextStep = "Have the client call tasks/result once the task's status is input_required, and not only poll."
			}
		}
		if !f.Interim.Flags.Has(capture.InputRequired) {
			v.Summary = "The server started a task, and the client never came back for its result."
			v.NextStep = "Have the client poll the task until it is finished."
			v.ToSettle = "Look in the client's log for whether it meant to collect the result later."
		}
	},
}

// burst is how close events arrive when a buffer lets go of them.
const burst = 20 * time.Millisecond

var proxyBuffering = Rule{
	Cause: "proxy-buffering", Class: ClassOther, Severity: SeverityError,
	Summary: "Something in between held the events back, and they arrived after the caller gave up.",
	Explanation: "Events that were sent over time arrived in one burst: a proxy buffers the stream, or compresses " +
		"it. One capture shows only the burst. A second one nearer the server, with --join, shows that the events " +
		"were sent in time. On HTTP+SSE such a proxy also holds back the endpoint event, so that the client sends nothing.",
	NextStep: "Turn buffering and compression off for text/event-stream. For nginx, have the server send " +
		"`X-Accel-Buffering: no`.",
	MayHaveRun: true,
	prior:      seldom,
	check: func(f *facts) fit {
		if f.GaveUp == nil || !f.mayBeSSE() {
			return ruledOut
		}
		if f.cameInLateBurst() {
			return min(f.timedOut(), likely)
		}
		// Events that are hidden or have no times may have come in a burst, or may still be held.
		stop := f.GaveUp.Stamp
		hidden := f.answerMayBeHidden() && f.Answer == nil
		endedLate := f.leg.Ended.Happened() && f.endedByItself() && stop.Before(f.leg.Ended)
		untimed := false
		if f.Progress.Count > 0 {
			first := f.Progress.Stamps[0]
			untimed = first.Time.Until != 0 && !first.Time.Recorded && !first.Before(stop)
		}
		stillHeld := hidden && readable(f.leg) && f.expired() >= possible && !f.hides(capture.HidesAnswers)
		return when(stillHeld || (endedLate && (untimed || hidden)), min(f.timedOut(), unlikely))
	},
	advise: func(_ *facts, v *Verdict) {
		v.ToSettle = "Capture on both sides of the proxy at once, and scan both files with --join: only the server's " +
			"side shows when the events were sent."
	},
}

// cameInLateBurst reports whether all progress came at one moment, after the caller gave up.
func (f *facts) cameInLateBurst() bool {
	progress := &f.Progress
	if progress.Count < 2 || progress.Late < progress.Count {
		return false
	}
	first := progress.Stamps[0]
	last := progress.Stamps[len(progress.Stamps)-1]
	spread := time.Duration(last.Time.Latest() - first.Time.Nano)
	return f.GaveUp.Before(first) && first.Time.Nano != 0 && spread <= burst+slack(f.leg.Ended)
}

var responseIgnored = Rule{
	Cause: "response-ignored", Class: ClassOther, Severity: SeverityError,
	Summary: "A valid answer arrived in good time, and the caller still gave up.",
	Explanation: "The fault is in the client, or between the capture point and the client. Some clients drop an " +
		"event that has no event line or has CRLF line ends, and the TypeScript clients drop a message with an extra " +
		"member. Only the SDK's own timeout shows that the caller was still waiting: an AbortSignal also sends a " +
		"cancellation long after its call has returned.",
	NextStep:   "Look in the client's log for a parser's error at the time of the answer.",
	MayHaveRun: true,
	prior:      occasional,
	check: func(f *facts) fit {
		switch {
		case f.GaveUp == nil:
			return when(f.mayDropAnswer(), possible)
		case f.Answer == nil:
			return when(f.answerMayBeHidden() && readable(f.leg) && f.timedOut() >= possible, f.hiddenOnOpenLeg())
		case f.signalAfterAnswer():
			return when(f.timedOut() >= likely, unlikely)
		}
		at := f.answerTime()
		order := before(at, f.GaveUp.Stamp)
		crossed := f.answerMargin() < crossing
		took, _ := at.Time.Since(f.Sent.Time)
		return min(
			f.timedOut(),
			order,
			f.atMost(possible, order < shown || f.answerArrived() < shown, "the answer is not known to have come first"),
			f.atMost(likely, crossed, "the answer may have crossed the timeout"),
			f.atMost(likely, f.Limit > 0 && took > f.Limit, "the answer took longer than the caller's limit"),
			f.atMost(likely, f.mayHaveHitTotalLimit(), "maxTotalTimeout may have ended the wait before the answer"),
			f.atMost(likely, f.RestOfSession.GiveUpByTime, "only its time ties the timeout to this call"),
			f.atMost(likely, f.Session == "" && f.hides(capture.HidesOpenLegs), "another client's call with this id may be missing"),
			f.atMost(unlikely, crossed && at.Time.Recorded, "the answer crossed the timeout"),
		)
	},
}

var serverSlow = Rule{
	Cause: "server-slow", Class: ClassOther, Severity: SeverityError,
	Summary: "The server needed longer than the caller would wait.",
	Explanation: "The answer came after the caller gave up, or progress or other notifications were still arriving " +
		"then: the last silence was at most twice the longest earlier gap. Progress can extend a timeout: in the " +
		"TypeScript client, pass both onprogress and resetTimeoutOnProgress. Very long work is better run as a task.",
	NextStep:   "Raise the caller's timeout above the time that this request needs.",
	MayHaveRun: true,
	prior:      common, serverSide: true,
	check: func(f *facts) fit {
		switch {
		case f.GaveUp == nil:
			mayBeAtWork := f.Progress.Count > 0 || f.answerMayBeHidden()
			return max(when(f.mayHaveLeft(), unlikely), min(f.expiredUnseen(), when(mayBeAtWork, possible), f.unanswered()))
		case f.Answer != nil:
			return f.answeredLate()
		}
		expired := f.expired()
		arriving := f.stillArriving()
		if arriving == shown && !f.leg.Ended.Happened() && expired == possible {
			expired = min(f.timedOut(), likely)
		}
		if f.answerMayBeHidden() && f.endedByItself() {
			arriving = max(arriving, likely)
		} else if f.RestOfSession.ServerLogged {
			arriving = max(arriving, possible)
		} else if f.lateAnswerMayBeHidden() || f.mayBeUploading() {
			arriving = max(arriving, unlikely)
		}
		return min(expired, arriving)
	},
	advise: func(f *facts, v *Verdict) {
		switch {
		case f.unfinished():
			v.Summary = "The call's task was still running when the caller gave up."
		case f.isHandshake():
			v.Summary = "The server needed longer to start than the caller would wait."
			v.NextStep = "Install the server ahead of time, or raise the host's limit for starting it."
		case f.Lane.TimeoutSetting != "":
			v.NextStep = "Raise " + f.Lane.TimeoutSetting + " above the time that this request needs."
		case f.Progress.Count > f.Progress.Late && f.habits().DropsIrregular && !f.habits().HasNoTimeout:
			v.NextStep = "Let progress extend the timeout: pass both onprogress and resetTimeoutOnProgress to the call."
		}
	},
}

// mayHaveHitTotalLimit reports whether the caller may have given up at some progress, well before its cancellation.
// The TypeScript SDK 1.x sends none when maxTotalTimeout ends a call, and leaves the call's timer to fire later.
func (f *facts) mayHaveHitTotalLimit() bool {
	sawOnlyCancel := f.GaveUp.Kind == capture.KindCancel && f.habits().DropsIrregular
	return sawOnlyCancel && f.Progress.Count > 0 && !f.Answer.Flags.Has(capture.Irregular)
}

// answeredLate is the fit of "the answer came after the caller had timed out".
func (f *facts) answeredLate() fit {
	if f.signalAfterAnswer() {
		return ruledOut
	}
	at := f.answerTime()
	late := max(before(f.GaveUp.Stamp, at), when(f.mayHaveHitTotalLimit(), possible))
	if f.answerMargin() < crossing {
		late = max(late, possible, when(at.Time.Recorded, likely))
	}
	timeIsGuessed := at != f.Answer.Stamp && f.leg.End != capture.EndEOF
	return min(
		f.timedOut(),
		late,
		tied(f.Answer.Tie),
		f.atMost(likely, timeIsGuessed, "the answer's time is not known"),
		f.atMost(max(possible, f.stillArriving()), f.answersCancellation(), "the answer may be a reaction to the cancellation"),
		f.atMost(likely, f.mayAnswerCancellation(), "nothing shows how long after the cancellation the answer came"),
	)
}

// reaction is how soon a server replies to a cancellation, on top of the way there and back.
const reaction = 50 * time.Millisecond

// usualRoundTrip stands in where the source shows none. It is that of a link between continents.
const usualRoundTrip = 150 * time.Millisecond

// answersCancellation reports whether the answer came right behind the cancellation of a long wait. A Go tool that
// hangs until its context ends then returns "context canceled", and no longer timeout would have helped.
func (f *facts) answersCancellation() bool {
	if f.Answer == nil || f.GaveUp == nil || f.habits().SilentGiveUp {
		return false
	}
	if f.Answer.Means == capture.MeansDefaultAbort && f.GaveUp.Before(f.Answer.Stamp) {
		return true
	}
	gap, timed := f.Answer.Time.Since(f.GaveUp.Time)
	return timed && gap > slack(f.GaveUp.Stamp) && gap <= reaction+cmp.Or(f.RoundTrip, usualRoundTrip) && f.waited() >= 10*reaction
}

// mayAnswerCancellation is answersCancellation for a log without a clock, which has the answer next after the cancellation.
func (f *facts) mayAnswerCancellation() bool {
	if f.Answer == nil || f.GaveUp == nil || f.habits().SilentGiveUp || f.GaveUp.Kind != capture.KindCancel {
		return false
	}
	_, cancelledAt := f.GaveUp.Record()
	_, answeredAt := f.Answer.Record()
	hasNoClock := !f.Answer.Time.Recorded && f.Answer.Time.Until == 0
	return hasNoClock && f.Answer.Source == f.GaveUp.Source && answeredAt == cancelledAt+1
}

// lateAnswerMayBeHidden reports whether a server that was only slow would have left no sign of it.
func (f *facts) lateAnswerMayBeHidden() bool {
	// A client that closes its leg never gets the late answer.
	closed := f.leg.WithCancel || (f.habits().ClosesLegOnGiveUp && !f.stdio)
	return closed || f.answerMayBeHidden() || f.post.Refused() || f.hides(capture.HidesProgress)
}

var serverSilent = Rule{
	Cause: "server-silent", Class: ClassOther, Severity: SeverityError,
	Summary: "The server was silent until the caller gave up.",
	Explanation: "The request was still open, with no headers yet or nothing but keep-alives of late. The tool may " +
		"hang, or be slow without reporting progress, or the request may be queued behind another. On stdio, a server " +
		"also stalls when nobody reads its stderr, or when a child process has inherited its stdin.",
	NextStep:   "Find out from the server's log, or from a stack dump, what the request was waiting for.",
	MayHaveRun: true,
	prior:      veryCommon, serverSide: true,
	check: func(f *facts) fit {
		expired := max(f.expired(), f.expiredUnseen())
		if f.leftOutAsOpen() && expired == possible {
			expired = min(f.timedOut(), likely)
		}
		return min(
			expired,
			max(f.unanswered(), when(f.answersCancellation(), likely), when(f.mayAnswerCancellation(), possible)),
			f.atMost(likely, f.Unseen, "the start of its wait is not in the source"),
			f.atMost(likely, f.mayBeUploading(), "the request may still have been on its way"),
			f.atMost(likely, f.RestOfSession.ServerLogged, "the server's log messages may be about this call"),
			f.atMost(likely, f.Pieces.Count > 0, "a message had begun to arrive"),
			f.atMost(possible, f.Pieces.Count > 0 && f.stillArriving() >= likely, "a message was still arriving"),
			f.atMost(likely, f.RestOfSession.MissedStream, "the capture may have missed the standalone stream"),
			f.atMost(unlikely, f.Asked != nil && f.Asked.Tie == capture.Certain, "the server had asked something"),
		)
	},
	advise: func(f *facts, v *Verdict) {
		if !f.isHandshake() {
			return
		}
		v.Summary = "The server did not answer the handshake before the caller gave up."
		v.NextStep = f.checkStart()
	},
}

// mayBeUploading reports whether a request is large, and nothing shows that the server had all of it.
func (f *facts) mayBeUploading() bool {
	return f.Flags.Has(capture.Large) && !f.post.Headers.Happened()
}

var stillOpen = Rule{
	Cause: "still-open", Class: ClassOther, Severity: SeverityInfo,
	Summary: "The request was still waiting when the capture ended.",
	Explanation: "Nobody had given up, and no end of its stream is recorded, or the client's next try was not due " +
		"yet. It is a warning past --stuck-after, or once the host itself complains of the wait.",
	NextStep: captureLonger,
	Waiting:  true, escalates: true,
	check: func(f *facts) fit {
		switch {
		case f.unfinished():
			return when(!f.leftUnfinished(), likely)
		case f.nextTryIsDue(), f.wasStuckAtGap() && f.answeredUnseen() > ruledOut:
			return likely
		case f.GaveUp != nil || f.Failed != nil || f.Disconnect != nil || f.post.Refused() || f.diedAtWork():
			return ruledOut
		case f.Notification:
			// It waits for its 202.
			return when(f.post.End.May(capture.EndOpen), likely)
		}
		leg := f.leg
		open := max(
			when(leg.End == capture.EndOpen, shown),
			when(f.pollingAt(f.WatchedUntil) && f.Outage == nil, likely),
			when(leg.End.May(capture.EndOpen) && !leg.Ended.Happened(), likely),
			when(leg.End.May(capture.EndOpen), possible),
			// The end may be another leg's.
			when(leg.Tie != capture.Certain && leg.Ended.Happened() && !f.legacy(), unlikely),
		)
		return min(open, f.unanswered(), f.atMost(unlikely, f.Delete != nil, "its session was deleted"))
	},
	advise: func(f *facts, v *Verdict) {
		switch {
		case f.unfinished():
			v.Summary = "The call had gone on as a task or a call for input, and was not finished when the capture ended."
		case f.nextTryIsDue():
			v.Summary = "The capture ended just before the client's next try was due."
		case f.isHandshake() && v.Severity == SeverityWarning:
			v.NextStep = f.checkStart()
		}
	},
}
