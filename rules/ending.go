package rules

import (
	"net/http"
	"time"

	"mcpaudit/capture"
)

// The causes in which something ended under the request. What came first decides.

// serverGone are the triggers that end a server, and streamCut those that end a stream.
var (
	serverGone = []capture.TriggerKind{
		capture.TriggerOutOfMemory, capture.TriggerServerExit, capture.TriggerServerRestart, capture.TriggerUpstreamReset,
	}
	streamCut = append([]capture.TriggerKind{capture.TriggerProxyTimer}, serverGone...)
)

var legLost = Rule{
	Cause: "leg-lost", Class: Class2739, Severity: SeverityError,
	Summary: "The response stream ended without an answer.",
	Explanation: "The POST got 200 text/event-stream, and that stream ended, cleanly or not, before any answer, " +
		"DELETE, cancellation or timeout. Many clients do not tie the dead stream to its request, so the caller waits " +
		"out its timeout, and a longer timeout only lengthens that wait. With the TypeScript SDK, the guard in " +
		"examples/mcp-leg-guard.ts makes the call fail at once. So does a server that answers with application/json " +
		"where nothing needs streaming. Neither keeps the stream from being cut. `mcpaudit replay sse-eof` shows " +
		"whether a client hangs.",
	NextStep:   "Look in the server's and the proxy's logs for what ended the stream at that moment.",
	MayHaveRun: true, TimerLike: true, BurstLike: true,
	prior: commonestFault, usualFor: capture.FailedStream, triggers: streamCut, legIsLost: true,
	check: func(f *facts) fit {
		if (len(f.Legs) > 1 && f.leg != f.post) || f.serverGaveUpAsking() {
			return ruledOut
		}
		return min(
			f.undelivered(),
			f.streamed(),
			f.lost(),
			f.atMost(possible, f.resumable(), "the leg could be resumed"),
		)
	},
	advise: func(f *facts, v *Verdict) {
		if f.answerLost() {
			v.describeLostAnswer(f)
		}
		if f.leg.Means == capture.MeansProxyTimeout && v.Trigger == nil {
			v.note("A proxy's read timeout cut the stream. Keep-alives from the server defeat that timer.")
		}
	},
}

var resumeFailed = Rule{
	Cause: "resume-failed", Class: Class2739, Severity: SeverityError,
	Summary: "The response stream ended without an answer, and resuming it failed.",
	Explanation: "The stream had an event id, so the server was free to close it. The client's GETs with " +
		"Last-Event-ID were then refused, blocked or given up, and the caller was not told. A poll that comes back " +
		"empty is legal, and so is the pause that the server asks for with `retry:`. With the TypeScript SDK, the guard " +
		"in examples/mcp-leg-guard.ts makes the call fail once resuming has.",
	NextStep: "Check that a GET with Last-Event-ID reaches a worker that has the session, and that the server's " +
		"event store holds the id.",
	MayHaveRun: true, BurstLike: true,
	usualFor: capture.FailedResume, triggers: streamCut, legIsLost: true,
	check: func(f *facts) fit {
		if f.legacy() || f.stdio {
			return ruledOut
		}
		if f.resumable() {
			return min(f.unanswered(), f.resumingFailed())
		}
		getMayBeMissing := f.answerMayBeHidden() && f.hides(capture.HidesOpenLegs) && !f.Unseen
		hidden := f.hides(capture.HidesResumption) || getMayBeMissing
		// No client fails a call at once for a leg that it can resume.
		ended := f.lost() >= possible || (f.wouldHaveNoticedLoss() && f.lost() > ruledOut)
		mayBeLost := f.callerHadNoAnswer() && !f.Stateless() && f.streamed() >= possible && ended
		seenToEnd := f.hides(capture.HidesResumption) && f.leg.Over() && f.Failed == nil
		return when(hidden && mayBeLost, min(f.unanswered(), max(ifHidden, when(seenToEnd, unlikely))))
	},
}

// lastRetry is longer than the SDKs go on trying to resume a leg.
const lastRetry = 10 * time.Second

// resumingFailed is the fit of "the client could not resume the leg, and has stopped trying".
func (f *facts) resumingFailed() fit {
	leg := f.leg
	rest, timed := f.sourceAfter(leg.Ended)
	recent := !timed || rest <= leg.Retry+lastRetry
	mayTryAgain := recent && !f.callerHadNoAnswer() && f.Delete == nil && f.Disconnect == nil && f.Outage == nil
	stillPolling := (mayTryAgain && f.pollingAt(f.WatchedUntil)) || (f.GaveUp != nil && f.pollingAt(f.GaveUp.Time))
	switch {
	case leg == f.post:
		// No attempt was recorded, and none may have been made.
		return min(f.streamed(), f.lost(), likely, f.atMost(unlikely, mayTryAgain || stillPolling, "the client may yet try"))
	case !readable(leg):
		final := !mayTryAgain || len(f.Legs) >= 3 || leg.Status == http.StatusNotFound
		return min(f.first(leg.Headers), tied(leg.Tie), f.atMost(likely, !final, "the client may try again"))
	case leg.Status != http.StatusOK:
		// The GET got no response, or none that was kept.
		return min(
			f.first(leg.Opened),
			f.atMost(likely, leg.End != capture.EndError || mayTryAgain, "the GET has not surely failed for good"),
			f.atMost(unlikely, mayTryAgain && leg.End.May(capture.EndOpen), "the GET may still be waiting"),
		)
	case stillPolling:
		return min(f.lost(), unlikely)
	}
	return min(f.lost(), f.atMost(likely, mayTryAgain || f.hides(capture.HidesOpenLegs), "another poll may have followed"))
}

var sessionTeardown = Rule{
	Cause: "session-teardown", Class: Class2691, Severity: SeverityError,
	Summary: "The session was ended while the request waited.",
	Explanation: "An accepted DELETE of the session started before the stream ended and before any timeout. The " +
		"server then ends the stream without an answer, as it must, and the caller is not told. Where a source hides " +
		"DELETEs, a 404 to the session afterwards makes it likely. The usual senders are a shutdown hook, a pool, " +
		"and another user of the same client.",
	NextStep:   "Find the code that closes the client, and have it wait for pending calls or fail them first.",
	MayHaveRun: true,
	alsoFor:    capture.FailedStream, serverSide: true,
	check: func(f *facts) fit {
		hasNoSession := f.Session == "" && !f.hides(capture.HidesSessions)
		switch {
		case f.stdio || f.legacy() || f.Stateless() || hasNoSession:
			return ruledOut
		case f.Unreached() && f.post.End == capture.EndError:
			return when(f.deleted() == shown, f.unanswered())
		}
		mayBeCleanUp := f.Delete != nil && !f.leg.Over() && f.stopsBeforeCancel(f.Delete.Opened)
		return min(
			f.unanswered(),
			max(f.deleted(), f.deletedUnseen()),
			f.atMost(likely, mayBeCleanUp, "a cancellation may have come just after the capture"),
		)
	},
	advise: func(f *facts, v *Verdict) {
		if f.Delete == nil && f.seenWhole() {
			v.ToSettle = "Look in the server's log for the session's end, or capture at the server: a DELETE from " +
				"another client is not in this source."
		}
	},
}

// deleted is the fit of "a DELETE started while the request waited".
func (f *facts) deleted() fit {
	if f.Delete == nil {
		return ruledOut
	}
	start := f.Delete.Opened
	open := f.openAt(start)
	sent := before(f.Sent, start)
	switch {
	case f.post.Refused():
		open = when(!f.refusedAnyway(), before(start, f.post.Headers))
	case f.leftOutAsOpen():
		// Had it been sent after the DELETE, it would have been refused and have an entry.
		sent = likely
		open = likely
	case !f.leg.Ended.Happened() && !f.Unseen && open == possible:
		open = likely
	}
	mayBeGone := f.GaveUp == nil && f.hides(capture.HidesGiveUps)
	return min(
		open,
		sent,
		f.inTime(start),
		f.beforeFailure(start),
		f.atMost(likely, f.Delete.Status/100 != 2, "the DELETE is not known to have been accepted"),
		f.atMost(likely, f.hiddenReasonFollows(start), "a timeout's cancellation may have been overtaken"),
		f.atMost(likely, mayBeGone, "the caller may have timed out before, unseen"),
		f.atMost(possible, mayBeGone && f.RestOfSession.MovedOn, "the caller had gone on to other calls"),
	)
}

// deletedUnseen is for a teardown whose DELETE is hidden, or was another client's.
func (f *facts) deletedUnseen() fit {
	// A teardown ends a stream cleanly, so it does not explain one that broke.
	if f.RestOfSession.Lived || !f.leg.End.May(capture.EndEOF) || !readable(f.leg) || (f.Delete != nil && f.Gone == nil) {
		return ruledOut
	}
	mayBeLost := f.lost() >= possible
	hidesDeletes := f.hides(capture.HidesDeletes)
	goneFirst := f.Gone != nil && (f.Delete == nil || f.Gone.Before(f.Delete.Opened))
	d := f.Disconnect
	switch {
	case goneFirst && hidesDeletes && f.Outage == nil:
		return when(mayBeLost, likely)
	case hidesDeletes && d != nil && d.End == capture.EndClientAbort && d.Transport != capture.Stdio:
		// A client that closes its transport may well delete the session first.
		return min(f.disconnected(), unlikely)
	case hidesDeletes && !f.askedInCall(),
		goneFirst && f.RestOfSession.Siblings,
		f.Gone != nil && (!f.leg.Ended.Happened() || f.answerMayBeHidden()):
		return when(mayBeLost, unlikely)
	}
	return ruledOut
}

var cancelled = Rule{
	Cause: "cancelled", Class: Class2691, Severity: SeverityInfo,
	Summary: "The caller cancelled the request.",
	Explanation: "A cancellation with a reason other than a timeout came first. From 2026-07-28 the client cancels " +
		"by closing the stream. No answer is due after that. It is a warning past --stuck-after, since people cancel " +
		"what hangs.",
	NextStep:  "Nothing, if the cancellation was meant.",
	escalates: true, harmless: true,
	check: func(f *facts) fit {
		if f.GaveUp == nil {
			mayBeHidden := f.hides(capture.HidesCancels) && readable(f.leg) && f.Failed == nil
			return max(f.closedBy(capture.MeansAbort), when(mayBeHidden, min(f.unanswered(), unlikely)))
		}
		stop := f.GaveUp.Stamp
		open := f.openAt(stop)
		switch {
		case f.Answer != nil:
			at := f.answerTime()
			open = max(before(stop, at), when(!at.Time.Recorded && !at.Before(stop), likely))
		case f.post.Refused():
			open = before(stop, f.post.Headers)
		case !f.leg.Ended.Happened() && open == possible:
			// What the caller chose to do is the cause, unless something is seen to come first.
			open = f.atMost(likely, !f.choseToStop(), "the leg may have been lost before, unseen")
		}
		hidden := f.answerMayBeHidden()
		return min(
			f.deliberate(),
			open,
			f.beforeDelete(stop),
			f.atMost(likely, f.Asked != nil && !f.choseToStop(), "the server was waiting for the client"),
			f.atMost(likely, hidden, "the answer may be hidden"),
			f.atMost(possible, hidden && !f.callerHadNoAnswer(), "the caller may have had its answer"),
		)
	},
	advise: func(_ *facts, v *Verdict) {
		if v.Severity == SeverityWarning {
			v.Summary = "The caller cancelled the request after a long wait."
			v.NextStep = "Find out from the server's log what the request was doing all that time."
		}
	},
}

var clientClosed = Rule{
	Cause: "client-closed", Class: ClassOther, Severity: SeverityError,
	Summary: "The client closed the connection before the answer, without cancelling.",
	Explanation: "Before 2026-07-28 a disconnect is no cancellation. The usual reason is a timer of the HTTP " +
		"library, not of the MCP client: 5 s in httpx, 300 s in Node's and Bun's fetch. Keep-alives from the server " +
		"reset such a timer. A client that shuts down does the same.",
	NextStep:   "Set the HTTP library's read timeout above the longest call.",
	MayHaveRun: true, TimerLike: true,
	usualFor: capture.FailedByClient,
	check: func(f *facts) fit {
		return min(
			f.unanswered(),
			max(f.closedLeg(), f.closedTransport(), when(f.mayHaveClosedUnseen() && !f.Stateless(), unlikely)),
			f.atMost(likely, f.GaveUp == nil && f.hides(capture.HidesGiveUps), "the caller may have timed out, unseen"),
			f.atMost(likely, f.habits().ClosesLegOnGiveUp && f.stopsBeforeCancel(f.leg.Ended), "a cancellation may have come just after the capture"),
			f.atMost(likely, f.closedOnTheDot(), "the timer may be a proxy's, or that of a caller which then exited"),
			f.atMost(likely, f.Pieces.Count > 0, "the caller may have timed out while a message was arriving"),
			f.atMost(likely, f.droppedRedirect(), "the client may have refused the redirect"),
			f.atMost(likely, f.leg.Means == capture.MeansClientTimer, "a silent server is what set the timer off"),
		)
	},
	advise: func(f *facts, v *Verdict) {
		switch {
		case f.leg.Means == capture.MeansBlocked:
			v.describeBlock()
		case f.droppedRedirect():
			v.Summary = "The client did not follow a redirect."
			v.NextStep = "Give the client the URL that the redirect names."
		case f.leg.Means == capture.MeansClientTimer:
			v.Summary = "The client's HTTP library gave up waiting for the server."
			v.NextStep = "Have the server send keep-alives, or raise the HTTP library's own limit. In Node's fetch " +
				"that is headersTimeout and bodyTimeout, 300 s each."
		case f.Disconnect != nil && !f.leg.Over():
			v.Summary = "The client closed its connection to the server while the request waited."
			v.NextStep = "Look in the client's log for why it shut down or reconnected at that moment."
		case f.habits().ClosesLegOnGiveUp:
			v.note("This client also closes the stream when it gives up, and drops the cancellation if the session " +
				"is closed at once.")
		}
	},
}

// closedLeg is the fit of "the client closed the leg, other than to give up".
func (f *facts) closedLeg() fit {
	leg := f.leg
	mayHaveClosed := leg.End.May(capture.EndClientAbort) && leg.Ended.Happened() && !leg.WithCancel
	isCancellation := f.Stateless() && leg.Means != capture.MeansClientTimer
	if !mayHaveClosed || isCancellation || leg.Refused() || accepted(leg) {
		return ruledOut
	}
	eitherSide := leg.End != capture.EndClientAbort
	return min(
		f.first(leg.Ended),
		tied(leg.Tie),
		f.atMost(possible, eitherSide, "the other side may have ended the leg"),
		f.atMost(likely, f.Flags.Has(capture.Forwarded), "it may be the proxy's own timer that closed the leg"),
		f.atMost(possible, f.closedByProxy(), "a proxy in front may have closed the leg"),
		f.atMost(unlikely, eitherSide && (f.callerHadNoAnswer() || f.crashed()), "the caller was still waiting"),
	)
}

// closedTransport is the fit of "the client closed its whole transport under the request".
func (f *facts) closedTransport() fit {
	d := f.Disconnect
	switch {
	case d == nil:
		return ruledOut
	case !d.End.May(capture.EndClientAbort):
		// That it was the server's doing may be only inferred.
		return when(d.Tie != capture.Certain, min(f.disconnected(), unlikely))
	}
	return min(
		f.disconnected(),
		f.atMost(possible, d.End != capture.EndClientAbort, "the server may have closed it"),
		f.atMost(unlikely, d.Kind == capture.KindConnect, "only a new connection is shown"),
		f.atMost(unlikely, f.crashed(), "the server had crashed"),
		f.atMost(possible, f.expiredUnseen() >= likely, "the caller had most likely timed out before"),
	)
}

var channelLost = Rule{
	Cause: "channel-lost", Class: ClassOther, Severity: SeverityError,
	Summary: "The one stream that carries every answer ended before this one came.",
	Explanation: "On the HTTP+SSE transport every answer comes on one GET stream. When that ends, the session ends " +
		"with it, and a reconnected stream is a new session. Some clients only log the error. Keep-alives on the " +
		"stream defeat an idle timer, and Streamable HTTP has no such single point of failure.",
	NextStep:   "Look in the server's and the proxy's logs for what ended the stream at that moment.",
	MayHaveRun: true, BurstLike: true,
	alsoFor: capture.FailedStream, triggers: streamCut, legIsLost: true,
	check: func(f *facts) fit {
		lost := when(f.legacy() && f.leg == f.Channel, f.lost())
		d := f.Disconnect
		mayHaveChannel := f.legacy() || f.Lane.Transport == 0
		if d != nil && d.End.May(capture.EndError) && d.Transport != capture.Stdio && mayHaveChannel {
			lost = max(lost, min(
				f.disconnected(),
				f.atMost(unlikely, !f.legacy(), "the transport is not known"),
				f.atMost(possible, d.End != capture.EndError, "the client may have closed it"),
			))
		}
		return min(f.unanswered(), lost)
	},
	advise: func(f *facts, v *Verdict) {
		if f.leg.Means == capture.MeansClientTimer {
			v.Summary = "The client's own HTTP library closed the one stream that carries every answer, after a silence."
			v.NextStep = "Have the server send keep-alives on that stream. Node's fetch waits 300 s, its bodyTimeout."
		}
	},
}

var processExited = Rule{
	Cause: "process-exited", Class: ClassOther, Severity: SeverityError,
	Summary: "The server's process ended before the answer.",
	Explanation: "On stdio the server is a child process. It crashed, was killed or exited while the request " +
		"waited. A kill for lack of memory leaves nothing on stderr.",
	NextStep:   "Read what the server wrote to stderr just before it ended.",
	MayHaveRun: true, BurstLike: true, Aftermath: true,
	usualFor: capture.FailedProcess, triggers: serverGone,
	check: func(f *facts) fit {
		d := f.Disconnect
		if f.diedAtWork() {
			return max(when(f.stdio, likely), when(f.Lane.Transport == 0, possible))
		}
		if d == nil {
			// A process that is gone is as silent as one that hangs.
			endIsHidden := f.stdio && f.hides(capture.HidesBreaks) && !f.RestOfSession.Lived
			return when(endIsHidden, min(f.unanswered(), max(unlikely, when(f.crashed(), likely))))
		}
		isProcess := f.stdio || d.Transport == capture.Stdio
		if !isProcess && f.Lane.Transport != 0 {
			return ruledOut
		}
		byServer := max(
			when(d.End == capture.EndError, shown),
			when(f.crashed(), likely),
			when(d.End.May(capture.EndError), possible),
		)
		// A client fails its calls at once when its server's process ends.
		waitedOn := f.Lane.Vantage == capture.AtWire && f.timedOut() == shown
		return min(
			f.unanswered(), f.disconnected(), byServer,
			f.atMost(likely, !isProcess, "the transport is not known"),
			f.atMost(likely, waitedOn, "the process may only have closed its output"),
		)
	},
	advise: func(f *facts, v *Verdict) {
		if f.isHandshake() {
			v.Summary = "The server's process ended while it was starting."
			v.NextStep = runByHand
		}
	},
}
