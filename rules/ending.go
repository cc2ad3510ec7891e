package rules

import (
	"net/http"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
)

// The causes in which something ended the wait. What came first decides.

var legLost = Rule{
	Cause: "leg-lost", Class: Class2739, Severity: SeverityError,
	Summary: "The response stream ended without an answer.",
	Explanation: "The POST got 200 text/event-stream, and that stream ended, cleanly or not, before any answer, DELETE, " +
		"cancellation or timeout. Nothing ties the dead stream to the pending request, so the caller waits out its timeout.",
	NextStep: "Find what ended the stream in the server's and the proxy's logs. Three things contain the damage, and none is " +
		"a repair: answer with application/json where nothing needs streaming; keep a finite timeout (a longer one only " +
		"lengthens the wait); log both clocks, the transport error's and the caller's." + mayHaveRun,
	check: func(f *facts) fit {
		if len(f.Legs) > 1 && f.leg != f.post {
			return ruledOut
		}
		return min(f.pending(), f.streamed(), f.lost(), atMost(f.resumable(), possible), atMost(f.pollingAt(f.Horizon), unlikely))
	},
}

// pending is unanswered, or answered only on the server's side: what became of
// such an answer on its way is then an open question.
func (f *facts) pending() fit {
	if a := f.Answer; a != nil && a.Flags&capture.Inferred != 0 && f.GaveUp != nil && a.Before(f.GaveUp.Mark) {
		return possible
	}
	return f.unanswered()
}

// lastRetry is longer than the SDKs go on trying to resume a leg.
const lastRetry = 10 * time.Second

var resumeFailed = Rule{
	Cause: "resume-failed", Class: Class2739, Severity: SeverityError,
	Summary: "The response stream ended without an answer, and resuming it failed.",
	Explanation: "The stream had an event id, so the server was free to close it. The client's GETs with Last-Event-ID were " +
		"then refused, blocked or given up, and the caller was not told. A poll that comes back empty is legal.",
	NextStep: "Check that the event store holds the id, and that the GET reaches a worker that has the session. Make the " +
		"client fail the request when its retries run out. Until then, answer with application/json where nothing needs " +
		"streaming, keep a finite timeout and log both clocks: none is a repair, and a longer timeout only lengthens the " +
		"wait." + mayHaveRun,
	check: func(f *facts) fit {
		if f.legacy() || f.stdio {
			return ruledOut
		}
		if !f.resumable() {
			hidden := f.hides(capture.HidesResumption) || f.hidden() && f.hides(capture.HidesOpenLegs) && !f.Unseen
			return when(hidden && f.told() && !f.Stateless() && min(f.streamed(), f.lost()) >= possible, min(f.unanswered(), unseen))
		}
		return min(f.unanswered(), f.resumingFailed())
	},
}

func (f *facts) resumingFailed() fit {
	leg := f.leg
	rest, _ := f.sinceEnd(leg.Ended)
	over := f.told() || f.Delete != nil || f.Disconnect != nil || rest > lastRetry
	switch {
	case leg == f.post:
		// No attempt was recorded, and none may have been made.
		return min(f.streamed(), f.lost(), likely, atMost(!over, unlikely))
	case leg.Refused():
		return min(f.first(leg.Headers), tied(leg.Tie), atMost(!over && len(f.Legs) < 3 && leg.Status != http.StatusNotFound, likely))
	case leg.Status != http.StatusOK:
		// The GET got no response, or none that was kept.
		return min(f.first(leg.Opened), atMost(leg.End != capture.EndError || !over, likely), atMost(!over && leg.End.May(capture.EndOpen), unlikely))
	case !over && f.pollingAt(f.Horizon), f.GaveUp != nil && f.pollingAt(f.GaveUp.Time):
		return min(f.lost(), unlikely)
	}
	return min(f.lost(), atMost(!over || f.hides(capture.HidesOpenLegs), likely))
}

var sessionTeardown = Rule{
	Cause: "session-teardown", Class: Class2691, Severity: SeverityError,
	Summary: "The session was ended while the request waited.",
	Explanation: "An accepted DELETE of the session started before the leg ended and before any timeout. The server then " +
		"ends the leg without an answer, as it must, and the caller is not told. Without the DELETE, streams that end " +
		"together and a 404 after make it likely.",
	NextStep: "Find who ended the session: a shutdown hook, a pool, or another user of the same client. Let pending calls " +
		"finish or fail them before the DELETE, or have the server answer each open request with an error." + mayHaveRun,
	check: func(f *facts) fit {
		switch {
		case f.stdio || f.legacy() || f.Stateless() || f.Session == "" && !f.hides(capture.HidesSessions):
			return ruledOut
		case f.Unreached() && f.post.End == capture.EndError:
			return when(f.deleted() == shown, f.unanswered())
		}
		return min(f.unanswered(), max(f.deleted(), f.deletedUnseen()))
	},
}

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
	case f.omitted():
		// Had it been sent after the DELETE, it would have been refused and have an entry.
		sent, open = likely, likely
	case !f.leg.Ended.Happened() && !f.Unseen && open == possible:
		open = likely
	}
	// A caller whose timeout leaves no trace may have been long gone, the more so if it went on to other calls.
	gone := f.GaveUp == nil && f.hides(capture.HidesGiveUps)
	return min(open, sent, f.inTime(start), atMost(f.Delete.Status/100 != 2, likely),
		atMost(gone, likely), atMost(gone && f.Sequel.MovedOn, possible))
}

// deletedUnseen is for a teardown whose DELETE is hidden, or was the server's own doing.
func (f *facts) deletedUnseen() fit {
	// A teardown ends a stream cleanly, so it does not explain one that broke.
	if f.Sequel.Lived || !f.leg.End.May(capture.EndEOF) || !readable(f.leg) || f.Delete != nil && f.Gone == nil {
		return ruledOut
	}
	lost := f.lost()
	switch {
	case f.Gone != nil && (f.Sequel.Siblings || f.hides(capture.HidesDeletes)) && (f.Delete == nil || f.Gone.Before(f.Delete.Opened)):
		return when(lost >= possible, likely)
	case f.hides(capture.HidesDeletes) && f.Disconnect != nil && f.Disconnect.End == capture.EndClientAbort && f.Disconnect.Transport != capture.Stdio:
		// A client that closes its transport may well delete the session first.
		return min(f.disconnected(), unlikely)
	case f.hides(capture.HidesDeletes) && f.Asked == nil, f.Gone != nil && (!f.leg.Ended.Happened() || f.hidden()):
		return when(lost >= possible, unlikely)
	}
	return ruledOut
}

var cancelled = Rule{
	Cause: "cancelled", Class: Class2691, Severity: SeverityInfo,
	Summary: "The caller cancelled the request.",
	Explanation: "A cancellation with a reason other than a timeout came first. From 2026-07-28 the client cancels by closing " +
		"the leg. No answer is due after that. It is a warning past --stuck-after, since people cancel what hangs.",
	NextStep: "If the cancellation was meant, nothing. If it came after a long wait, find out what the tool was doing. A " +
		"server should close the request's stream when it is cancelled.",
	check: func(f *facts) fit {
		if f.GaveUp == nil {
			return max(f.closedBy(capture.MeansAbort), when(f.hides(capture.HidesCancels) && readable(f.leg), min(f.unanswered(), unlikely)))
		}
		stop := f.GaveUp.Mark
		open := f.openAt(stop)
		switch {
		case f.Answer != nil:
			at := f.answerTime()
			open = max(before(stop, at), when(!at.Time.Recorded && !at.Before(stop), likely))
		case f.post.Refused():
			open = before(stop, f.post.Headers)
		case !f.leg.Ended.Happened() && open == possible:
			// What the caller chose to do is the cause, unless something is seen to come first.
			open = atMost(!f.choseToStop(), likely)
		}
		return min(f.deliberate(), open, f.beforeDelete(stop), atMost(f.Asked != nil && !f.choseToStop(), likely),
			atMost(f.hidden(), likely), atMost(f.hidden() && !f.told(), possible))
	},
}

var clientClosed = Rule{
	Cause: "client-closed", Class: ClassOther, Severity: SeverityError,
	Summary: "The client closed the connection before the answer, without cancelling.",
	Explanation: "Before 2026-07-28 a disconnect is no cancellation. The usual reason is a timer of the HTTP library, " +
		"not of the MCP client: 5 s in httpx, 300 s in Node's and Bun's fetch. A client that shuts down does the same.",
	NextStep: "Set the HTTP library's read timeout above the tool's running time, or have the server send keep-alives or " +
		"progress, which reset it." + mayHaveRun,
	check: func(f *facts) fit {
		leg, closed := f.leg, ruledOut
		if leg.End.May(capture.EndClientAbort) && leg.Ended.Happened() && !leg.WithCancel && !f.Stateless() && !leg.Refused() && !accepted(leg) {
			closed = min(f.first(leg.Ended), tied(leg.Tie), atMost(leg.End != capture.EndClientAbort, possible), atMost(leg.End != capture.EndClientAbort && f.told(), unlikely))
		}
		if d := f.Disconnect; d != nil && d.End.May(capture.EndClientAbort) {
			closed = max(closed, min(f.disconnected(), atMost(d.End != capture.EndClientAbort, possible), atMost(d.Kind == capture.KindConnect, unlikely)))
		} else if d != nil && d.Tie != analyze.Certain {
			// That it was the server's doing is only inferred.
			closed = max(closed, min(f.disconnected(), unlikely))
		}
		return min(f.unanswered(), closed, atMost(f.GaveUp == nil && f.hides(capture.HidesGiveUps), likely))
	},
}

// disconnected is the fit of "the transport ended under the request".
func (f *facts) disconnected() fit {
	d := f.Disconnect
	if f.leg.Ended.Happened() && !f.leg.End.May(capture.EndOpen) && f.leg.Ended.Before(d.Mark) {
		return when(f.leg.Tie != analyze.Certain, unlikely)
	}
	return min(f.first(d.Mark), tied(d.Tie), atMost(!f.stdio && d.Transport != capture.Stdio && f.leg.End != capture.EndOpen, likely))
}

var channelLost = Rule{
	Cause: "channel-lost", Class: ClassOther, Severity: SeverityError,
	Summary: "The shared stream of the HTTP+SSE transport ended before the answer.",
	Explanation: "On this transport every answer comes on one GET stream. When that ends, the session ends with it, and a " +
		"reconnected stream is a new session. Some clients only log the error.",
	NextStep: "Find what ended the stream, such as an idle timer or a restart, and send keep-alives on it. Make the client " +
		"fail its pending calls and initialize again, or move to Streamable HTTP." + mayHaveRun,
	check: func(f *facts) fit {
		lost := when(f.legacy() && f.leg == f.Channel, f.lost())
		if d := f.Disconnect; d != nil && d.End.May(capture.EndError) && d.Transport != capture.Stdio && (f.legacy() || f.Lane.Transport == 0) {
			lost = max(lost, min(f.disconnected(), atMost(!f.legacy(), unlikely), atMost(d.End != capture.EndError, possible)))
		}
		return min(f.unanswered(), lost)
	},
}

var processExited = Rule{
	Cause: "process-exited", Class: ClassOther, Severity: SeverityError,
	Summary:     "The server's process ended before the answer.",
	Explanation: "On stdio the server is a child process. It crashed, was killed or exited while the request waited.",
	NextStep: "Read the server's stderr just before the exit, and look for an out-of-memory kill. Make the client fail its " +
		"pending calls at once and restart the server." + mayHaveRun,
	check: func(f *facts) fit {
		d := f.Disconnect
		if f.stdio && f.hides(capture.HidesBreaks) && d == nil && !f.Sequel.Lived {
			// A process that is gone is as silent as one that hangs.
			return min(f.unanswered(), unlikely)
		}
		if d == nil || !d.End.May(capture.EndError) {
			return ruledOut
		}
		process := f.stdio || d.Transport == capture.Stdio
		return min(f.unanswered(), f.disconnected(), atMost(d.End != capture.EndError, possible),
			atMost(!process, likely), atMost(!process && f.Lane.Transport != 0, ruledOut))
	},
}
