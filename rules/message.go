package rules

import (
	"net/http"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// The causes that the messages of a response show.

// JSON-RPC error codes.
const (
	codeParse    = -32700
	codeInvalid  = -32600
	codeNoMethod = -32601
	// codeTimeout is the TypeScript SDK's own, and also its server's "Session not found".
	codeTimeout = -32001
)

// unreadable reports whether an error says that the request could not be read.
// SDKs stretch -32600 to cover the session and the handshake.
func unreadable(code int, means capture.Meaning) bool {
	switch means {
	case capture.MeansSessionUnknown, capture.MeansSessionMissing, capture.MeansNoValidSession, capture.MeansHandshake:
		return false
	}
	return code == codeParse || code == codeInvalid
}

// fault is the fit of a defect in the response. One without a time of its own is
// a fact all the same, unless it surely came after the wait was over.
func (f *facts) fault(sign *analyze.Sign) fit {
	if sign == nil || f.Answer != nil || f.first(sign.Mark) == ruledOut {
		return ruledOut
	}
	return tied(sign.Tie)
}

// misframed is the fit of a defect in the SSE event of an answer that the caller
// did not take, for a recorder on the wire that keeps only the event's data.
func (f *facts) misframed(hidden capture.Hidden) fit {
	dropped := f.Answer != nil && f.timedOut() >= likely && f.Answer.Before(f.GaveUp.Mark)
	return when(dropped && !f.stdio && f.hides(hidden) && f.Lane.Vantage == capture.AtWire, unlikely)
}

var parseError = Rule{
	Cause: "parse-error", Class: ClassParse, Severity: SeverityError,
	Summary: "The server could not read the request.",
	Explanation: "The server replied to this POST with -32700 or -32600, under any id or none. A reply without the id " +
		"matches no pending call, so a client may go on waiting.",
	NextStep: "Compare the body that the client sent with the one that the server got. Some servers cannot read a chunked " +
		"request, or one that a framework has already consumed; try it with Content-Length.",
	check: func(f *facts) fit {
		post := f.post
		switch {
		case post.Refused() && post.Code != 0:
			// The Python server also says -32600 of a wrong Accept header.
			stretched := post.Code == codeInvalid && (post.Status == http.StatusNotAcceptable || post.Status == http.StatusMethodNotAllowed)
			return when(unreadable(post.Code, post.Means) && !stretched, f.refused())
		case f.Answer != nil:
			return when(unreadable(f.Answer.Code, f.Answer.Means), min(tied(f.Answer.Tie), f.inTime(f.Answer.Mark)))
		case f.Stray != nil && unreadable(f.Stray.Code, f.Stray.Means):
			return f.fault(f.Stray)
		}
		return when(f.unexplained(), min(f.refused(), possible))
	},
}

var initFailed = Rule{
	Cause: "init-failed", Class: ClassOther, Severity: SeverityError,
	Summary:     "The server answered initialize with an error.",
	Explanation: "The handshake failed, so no call can follow. A host may show that as a hang or as a server without tools.",
	NextStep: "Read the error's code and message, and compare the two protocol versions. If the server says that it is " +
		"already initialized, give each session its own transport, or make the server stateless.",
	check: func(f *facts) fit {
		switch {
		case f.Method != "initialize":
			return ruledOut
		case f.Answer != nil:
			return when(f.Answer.Kind == capture.KindError, min(tied(f.Answer.Tie), max(f.inTime(f.Answer.Mark), when(!f.Answer.Time.Recorded, unlikely))))
		case f.post.Means == capture.MeansHandshake || f.post.Code != 0 && f.post.Status == http.StatusBadRequest:
			return f.refused()
		}
		return when(f.hidden() && !f.Sequel.Acknowledged && f.GaveUp == nil, unseen)
	},
}

var upstreamTimeout = Rule{
	Cause: "upstream-timeout", Class: ClassOther, Severity: SeverityWarning,
	Summary:     "A gateway answered with its own client's timeout, so the hang is one hop further on.",
	Explanation: "The answer is an MCP timeout error (-32001), on its own or inside another error's message.",
	NextStep:    "Capture the next hop, between the gateway and its server, and scan that." + mayHaveRun,
	check:       (*facts).relayedTimeout,
}

func (f *facts) relayedTimeout() fit {
	a := f.Answer
	if a == nil || a.Kind != capture.KindError || f.inTime(a.Mark) == ruledOut {
		return ruledOut
	}
	saysTimeout := a.Means == capture.MeansTimeout || a.Means == capture.MeansProxyTimeout
	return min(tied(a.Tie), max(
		when(a.Means == capture.MeansRelayedTimeout || a.Code == codeTimeout && saysTimeout, shown),
		when(a.Code == codeTimeout && a.Means == 0 && !f.post.Refused(), likely)))
}

var malformedResponse = Rule{
	Cause: "malformed-response", Class: ClassParse, Severity: SeverityError,
	Summary: "The response held something that is not a JSON-RPC message.",
	Explanation: "A complete event or body was not valid JSON, or had neither a method nor a result nor an error. Clients " +
		"log it and go on waiting. An empty priming event, stray text on stdio, and a line that was cut by a broken leg " +
		"or by the recorder are not this.",
	NextStep: "Open the response at the place given, and fix what writes it: one JSON-RPC message in each event, with " +
		"`result` or `error`. On stdio, keep all other output off stdout.",
	check: func(f *facts) fit { return max(f.fault(f.Invalid), f.guess(capture.HidesInvalid)) },
}

var unterminatedEvent = Rule{
	Cause: "unterminated-event", Class: ClassParse, Severity: SeverityError,
	Summary: "The answer was sent, but its SSE event never got the blank line that ends it.",
	Explanation: "The answer's data line is whole. Without the blank line after it, the TypeScript and Python clients drop " +
		"the event. The Go client accepts it after a clean end.",
	NextStep: "End each event with a blank line, that is, with two line ends after its last field.",
	check: func(f *facts) fit {
		if f.Unfinished == nil {
			guess := when(!f.stdio && f.post.ContentType != "application/json", f.guess(capture.HidesUnfinished))
			return max(guess, when(guess > ruledOut && f.hidden(), f.lingering()), f.misframed(capture.HidesUnfinished))
		}
		// The blank line may have been next when the leg broke, or when the capture stopped.
		return min(f.fault(f.Unfinished), atMost(f.leg.End == capture.EndError, likely), atMost(f.leg.End.May(capture.EndOpen) && f.GaveUp == nil, unlikely))
	},
}

var wrongEventName = Rule{
	Cause: "wrong-event-name", Class: ClassParse, Severity: SeverityError,
	Summary:     "The answer came under an SSE event name other than message.",
	Explanation: "Clients read only events named message, or with no name, and skip the others in silence.",
	NextStep:    "Send the answer with `event: message`.",
	check: func(f *facts) fit {
		return max(f.fault(f.Misnamed), when(!f.stdio && f.post.ContentType != "application/json", max(f.guess(capture.HidesEventNames), f.misframed(capture.HidesEventNames))))
	},
}

var idMismatch = Rule{
	Cause: "id-mismatch", Class: ClassOther, Severity: SeverityError,
	Summary: "The response had another id than the request.",
	Explanation: "The request's own leg carried a response with another id, or with a null one, which matches no pending " +
		"call. \"3\" for 3 counts only if the caller then gave up, since some clients convert it.",
	NextStep: "Have the server echo the request's id with its JSON type, on errors too.",
	check: func(f *facts) fit {
		// A JSON body can hold other messages and not this answer, as when a batch is answered in part.
		leg := f.leg
		leftOut := wire.IsJSON(leg.ContentType) && readable(leg) && leg.End == capture.EndEOF && leg.Events > 0 && f.Invalid == nil && !f.hidden()
		return max(f.fault(f.Stray), f.guess(capture.HidesStrays), when(leftOut, min(f.unanswered(), likely)))
	},
}

var idCollision = Rule{
	Cause: "id-collision", Class: ClassOther, Severity: SeverityError,
	Summary: "Two requests were in flight with one session and id.",
	Explanation: "The server keeps one leg for each id, so one request is left hanging. Both are reported, as the one that " +
		"was answered may hold the other's result.",
	NextStep: "Give each request of a session its own id, above all where a session is pooled, and have the server reject " +
		"a duplicate. Check whether a result reached the wrong caller.",
	check: func(f *facts) fit {
		if f.Collision == nil {
			// A timeout that names an answered request may be that of a twin which has no entry.
			return when(f.hides(capture.HidesOpenLegs) && f.Session != "" && f.Answer != nil && f.timedOut() == shown && f.answerTime().Before(f.GaveUp.Mark), unseen)
		}
		return tied(f.Collision.Tie)
	},
}
