package rules

import (
	"net/http"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// The causes that the messages of a response show.

// defect is the fit of a defect in the response. One without a time of its own is
// a fact all the same, unless it surely came after the wait was over.
func (f *facts) defect(observed *analyze.Observation) fit {
	if observed == nil || f.Answer != nil || f.first(observed.Stamp) == ruledOut {
		return ruledOut
	}
	return tied(observed.Tie)
}

// misframed is the fit of a defect in the SSE event of an answer that the caller
// did not take, for a recorder on the wire that keeps only the event's data.
func (f *facts) misframed(trace capture.Hidden) fit {
	dropped := f.Answer != nil && f.timedOut() >= likely && f.Answer.Before(f.GaveUp.Stamp) && !f.signalAfterAnswer()
	return when(dropped && !f.stdio && f.hides(trace) && f.Lane.Vantage == capture.AtWire, unlikely)
}

// mayBeSSE reports whether the answer may have come as an SSE event.
func (f *facts) mayBeSSE() bool { return !f.stdio && f.post.ContentType != "application/json" }

var parseError = Rule{
	Cause: "parse-error", Class: ClassParse, Severity: SeverityError,
	Summary: "The server could not read the request.",
	Explanation: "The server replied to this POST with -32700 or -32600, under any id or none. A reply without the " +
		"id matches no pending call, so a client may go on waiting. Some servers cannot read a chunked request, or " +
		"one whose body a framework has already consumed.",
	NextStep: "Compare the body that the client sent with the one that reached the server's MCP handler.",
	alsoFor:  capture.FailedStatus, standsIfAnswered: true,
	check: func(f *facts) fit {
		post := f.post
		switch {
		case post.Refused() && post.Code != 0:
			// The Python server also says -32600 of a wrong header or verb.
			// With a 500 it says so of a failure of its own.
			isOwnFailure := post.Status >= http.StatusInternalServerError && post.Code == wire.CodeInvalid && f.Answer == nil
			aboutHTTP := wire.IsAboutHTTP(post.Status) || post.Means == capture.MeansBadHeaders || isOwnFailure
			return when(saysUnreadable(post.Code, post.Means) && !aboutHTTP, f.refused())
		case f.Answer != nil:
			return when(saysUnreadable(f.Answer.Code, f.Answer.Means), min(tied(f.Answer.Tie), f.inTime(f.Answer.Stamp)))
		case f.Stray != nil && saysUnreadable(f.Stray.Code, f.Stray.Means):
			return f.defect(f.Stray)
		}
		return max(when(f.reasonHidden(), min(f.refused(), possible)), f.postMayHaveFailed())
	},
}

var initFailed = Rule{
	Cause: "init-failed", Class: ClassOther, Severity: SeverityError,
	Summary: "The server answered initialize with an error.",
	Explanation: "The handshake failed, so no call can follow. A host may show that as a hang or as a server without tools. " +
		"It is likely where a client stops after a result that lacks a member, or has a protocol version that it cannot know, " +
		"and where it sends nothing more after an error in answer to server/discover.",
	NextStep: "Read the error in the server's log, and compare the protocol versions of the client and the server.",
	usualFor: capture.FailedByAnswer, standsIfAnswered: true,
	check: func(f *facts) fit {
		a := f.Answer
		switch {
		case f.Method != "initialize":
			return when(f.probeEndedConnect(), likely)
		case f.handshakeDeclined():
			return likely
		case a != nil:
			inTime := max(f.inTime(a.Stamp), when(!a.Time.Recorded, unlikely))
			return when(a.Kind == capture.KindError, min(tied(a.Tie), inTime))
		case f.post.Means == capture.MeansHandshake, f.post.Code != 0 && f.post.Status == http.StatusBadRequest:
			return f.refused()
		}
		return when(f.answerMayBeHidden() && !f.RestOfSession.Acknowledged && f.GaveUp == nil, ifHidden)
	},
	advise: func(f *facts, v *Verdict) {
		if f.post.Means == capture.MeansHandshake || (f.Answer != nil && f.Answer.Means == capture.MeansHandshake) {
			v.NextStep = "Have the server make a new transport for each session, or make it stateless."
		}
		if f.probeEndedConnect() {
			v.Summary = "The server answered server/discover with an error, and the client did not fall back to initialize."
		}
		if f.handshakeDeclined() {
			v.Summary = "The server answered initialize with a result that the client does not take."
			v.NextStep = "Have the server send its name and version, its capabilities as objects, and the protocol version " +
				"that the client asked for or an older one."
		}
	},
}

var upstreamTimeout = Rule{
	Cause: "upstream-timeout", Class: ClassOther, Severity: SeverityWarning,
	Summary:          "A gateway answered with its own client's timeout, so the hang is one hop further on.",
	Explanation:      "The answer is an MCP timeout error (-32001), on its own or inside another error's message.",
	NextStep:         "Capture the next hop, between the gateway and its server, and scan that.",
	MayHaveRun:       true,
	standsIfAnswered: true,
	check:            (*facts).relayedTimeout,
}

// relayedTimeout is the fit of "the error that came is another client's timeout".
func (f *facts) relayedTimeout() fit {
	if e := f.Failed; e != nil && e.Kind == capture.KindError && saysTimeout(e.Means) {
		return min(
			when(f.inTime(e.Stamp) > ruledOut, tied(e.Tie)),
			f.atMost(possible, f.serverGaveUpAsking(), "the timeout is most likely that of the server's own request"),
		)
	}
	// A log may keep only the code, which a TypeScript server also gives to an unknown session.
	a := f.Answer
	if a == nil || a.Code != wire.CodeTimeout || a.Means != 0 || f.post.Refused() {
		return ruledOut
	}
	return when(f.inTime(a.Stamp) > ruledOut, min(likely, tied(a.Tie)))
}

func saysTimeout(means capture.Meaning) bool {
	return means == capture.MeansRelayedTimeout || means == capture.MeansTimeout || means == capture.MeansProxyTimeout
}

var upstreamFailed = Rule{
	Cause: "upstream-failed", Class: ClassOther, Severity: SeverityWarning,
	Summary: "A gateway answered with an error of its own, as the server behind it was gone.",
	Explanation: "A bridge or a gateway wrote the error in the server's place, such as `Connection closed`, " +
		"`Not connected` or `MCP server process failed`. Its child process or its upstream had ended, or could not be reached.",
	NextStep:   "Read the gateway's log at that time for why the server behind it was gone.",
	MayHaveRun: true, BurstLike: true, Aftermath: true,
	triggers: serverGone, standsIfAnswered: true,
	check: func(f *facts) fit {
		if f.answerMayBeGateways() {
			return unlikely
		}
		e := f.Failed
		if e == nil || e.Kind != capture.KindError || f.Answer != nil {
			return ruledOut
		}
		// Where the error names what happened, that is the cause.
		if e.Means == capture.MeansNoResponse || saysTimeout(e.Means) || f.failure() != 0 {
			return ruledOut
		}
		// A bridge's log may show the failure itself, and then the error that it made of it.
		ownStatus := f.post.Refused() && f.post.Text != e.Text
		exited := f.Disconnect != nil && f.Disconnect.End == capture.EndError && f.Disconnect.Before(e.Stamp)
		if ownStatus || exited || f.Unreached() {
			return ruledOut
		}
		return min(f.inTime(e.Stamp), tied(e.Tie), f.atMost(likely, f.mayBeServersOwnClose(), "the server may have written it"))
	},
	advise: func(f *facts, v *Verdict) {
		if f.mayBeServersOwnClose() {
			v.Summary = "A gateway lost the server behind it, or a Python 2.x server stopped the call's handler."
			v.NextStep = "Read the gateway's log at that time. With no gateway, look in the server's for a shutdown or a CancelledError."
		}
	},
}

// mayBeServersOwnClose reports whether the error is the one with which a Python 2.x server answers for a handler that
// was stopped. A gateway passes on the same error of its own client.
func (f *facts) mayBeServersOwnClose() bool {
	return f.Failed != nil && f.Failed.Code == wire.CodeServerError && f.Failed.Text == "Connection closed"
}

var malformedResponse = Rule{
	Cause: "malformed-response", Class: ClassParse, Severity: SeverityError,
	Summary: "The server sent something that is not a JSON-RPC message.",
	Explanation: "A complete event or body was not valid JSON, or had neither a method nor a result nor an error. " +
		"So is a result that is no object, an error without its code or its message, and for a Python client a text " +
		"that was cut in the middle of an emoji. The TypeScript clients also reject a result whose _meta is null, a " +
		"JSON body with an extra member, and any result beside \"error\": null. Clients log it and go on waiting. " +
		"A tool's result or a list of tools that breaks MCP's schema is this cause too, and fails the call at once. Every SDK " +
		"rejects a value of the wrong kind, such as content that is no list, and all but Go's a missing text or inputSchema. " +
		"The TypeScript clients reject null for an optional member. They and Python's need resultType under 2026-07-28, and an " +
		"object for structuredContent before it. " +
		"An empty priming event, stray text on a line of its own on stdio, and a line " +
		"that was cut by a broken stream or by the recorder are not this.",
	NextStep:   "Open the response at the place given, and have the server write one valid JSON-RPC message there.",
	MayHaveRun: true,
	usualFor:   capture.FailedMessage, triggers: []capture.TriggerKind{capture.TriggerStrayOutput},
	check: func(f *facts) fit {
		return max(f.defect(f.Invalid), f.misshapen(), f.hiddenDefect(capture.HidesInvalid))
	},
	advise: func(f *facts, v *Verdict) {
		switch {
		case f.misshapen() > ruledOut && f.legacy() && f.Answer.Tie != capture.Certain:
			v.Summary = "The answer came in the POST's response, which a client of HTTP+SSE does not read."
			v.NextStep = "Have the server reply 202, and send the answer on the GET stream."
		case f.misshapen() > ruledOut && f.overflowedPipe(), f.Invalid != nil && f.Invalid.Flags.Has(capture.Oversized):
			v.Summary = "The answer was over 10 MB, at which a TypeScript client closes its pipe."
			v.NextStep = "Have the tool return less at a time, or a link to a resource."
		case f.misshapen() > ruledOut && f.Answer.Flags.Has(capture.OddlySent) && wire.IsBrowser(f.UserAgent):
			v.describeBlock()
		case f.misshapen() > ruledOut && f.Answer.Flags.Has(capture.OddlySent):
			v.Summary = "The answer came in a response that this kind of client refuses."
			v.NextStep = "Look at the raw response for a header that is doubled, broken or over 16 kB, an encoding or a " +
				"100 Continue that was not asked for, a type such as application/json-rpc, a byte order mark, lines that end in " +
				"CR alone, or an event over 16 MB."
		case f.misshapen() > ruledOut && !f.hasWrongForm() && f.brokeSchema() > ruledOut:
			v.Summary = "The result breaks MCP's schema, over which a client fails the call."
			v.NextStep = schemaStep(f.Answer.Flags)
		case f.misshapen() > ruledOut && !f.hasWrongForm():
			v.Summary = "Something that is no message came before the answer, and the Go SDK fails its connection over that."
			v.NextStep = "Have the server send only JSON-RPC messages as data, and its keep-alives as SSE comments."
		case f.misshapen() > ruledOut && f.Answer.Flags.Has(capture.OddMeta):
			v.Summary = "The answer's _meta is null, or has a key of the wrong type, which the TypeScript clients reject."
			v.NextStep = "Have the server leave out _meta and its keys where they are unset."
		case f.misshapen() > ruledOut:
			v.Summary = "The answer has a form that MCP does not allow."
			v.NextStep = "Have the server send one object in valid Unicode, with jsonrpc, id and nothing but a result " +
				"that is an object, or an error with its code and message. A tool's content must be a list."
		case f.stdio:
			v.NextStep = keepStdoutClean
		}
	},
}

// schemaStep says how to mend the gravest defect of a result.
func schemaStep(defects capture.Flags) string {
	switch {
	case defects.Has(capture.UnfitResult):
		return `Have the server send content and tools as lists of objects. A part of the content is {"type": "text", "text": "..."}, ` +
			"or of another type that MCP defines."
	case defects.Has(capture.LackingResult):
		return "Have the server give each text its string and each tool its inputSchema, and send no null for content, tools or isError."
	case defects.Has(capture.UntypedResult):
		return "Have the server put resultType into each result, as 2026-07-28 demands."
	}
	return `Have the server leave out what is unset instead of sending null, and give each inputSchema "type": "object". ` +
		"Its properties must be an object, and so must a result's structuredContent."
}

var unterminatedEvent = Rule{
	Cause: "unterminated-event", Class: ClassParse, Severity: SeverityError,
	Summary: "The answer was sent, but its event never got the blank line that ends it.",
	Explanation: "The answer's data line is whole. Without the blank line after it, the TypeScript and Python " +
		"clients drop the event. The Go client accepts it after a clean end.",
	NextStep:   "Have the server end each event with a blank line, that is, with two line ends after its last field.",
	MayHaveRun: true,
	alsoFor:    capture.FailedStream,
	check: func(f *facts) fit {
		if f.Unfinished == nil {
			hidden := when(f.mayBeSSE(), f.hiddenDefect(capture.HidesUnfinished))
			inHiddenBody := when(hidden > ruledOut && f.answerMayBeHidden(), f.hiddenOnOpenLeg())
			return max(hidden, inHiddenBody, f.misframed(capture.HidesUnfinished))
		}
		return min(
			f.defect(f.Unfinished),
			f.atMost(likely, f.leg.End == capture.EndError, "the blank line may have been next when the leg broke"),
			f.atMost(unlikely, f.leg.End.May(capture.EndOpen) && f.GaveUp == nil, "the capture may have stopped there"),
		)
	},
	advise: func(f *facts, v *Verdict) {
		if f.stdio {
			v.Summary = "The answer was sent, but never got the line end that completes it."
			v.NextStep = "Have the server end each message with a newline, and flush stdout."
		}
	},
}

var wrongEventName = Rule{
	Cause: "wrong-event-name", Class: ClassParse, Severity: SeverityError,
	Summary:     "The answer came under an event name other than message.",
	Explanation: "Clients read only SSE events named message, or with no name, and skip the others in silence.",
	NextStep:    "Have the server send the answer with `event: message`.",
	MayHaveRun:  true,
	alsoFor:     capture.FailedStream,
	check: func(f *facts) fit {
		hidden := max(f.hiddenDefect(capture.HidesEventNames), f.misframed(capture.HidesEventNames))
		return max(f.defect(f.Misnamed), when(f.mayBeSSE(), hidden))
	},
}

var idMismatch = Rule{
	Cause: "id-mismatch", Class: ClassOther, Severity: SeverityError,
	Summary: "The response had another id than the request.",
	Explanation: "The request's own stream carried a response with another id, or with a null one, which matches no " +
		"pending call. \"3\" for 3 counts only if the caller then gave up or is a Go client, since others convert it. " +
		"On HTTP+SSE it is also this cause, as likely, where another client's stream carried a response with the request's id.",
	NextStep:   "Have the server echo the request's id with its JSON type, on errors too.",
	MayHaveRun: true,
	alsoFor:    capture.FailedStream,
	check: func(f *facts) fit {
		// A JSON body can hold other messages and not this answer, as when a batch is answered in part.
		leg := f.leg
		wholeJSON := wire.IsJSON(leg.ContentType) && readable(leg) && leg.End == capture.EndEOF && !f.answerMayBeHidden()
		leftOut := wholeJSON && leg.Events > 0 && f.Invalid == nil && f.Failed == nil && !f.RestOfSession.HeldByServer
		mayYetCome := !f.stdio && !f.legacy() && !leg.Over() && !f.callerHadNoAnswer() && !f.waitedTooLong()
		stray := min(f.defect(f.Stray), f.atMost(likely, mayYetCome, "its own answer may yet come"))
		return max(stray, f.hiddenDefect(capture.HidesStrays), when(leftOut, min(f.unanswered(), likely)))
	},
	advise: func(f *facts, v *Verdict) {
		if f.legacy() && f.Stray != nil && f.Stray.ID == f.ID {
			v.Summary = "The answer went to another client's stream."
			v.NextStep = "Have the server keep one transport for each session, and not a single one for all."
		}
	},
}

var idCollision = Rule{
	Cause: "id-collision", Class: ClassOther, Severity: SeverityError,
	Summary: "Two requests were in flight with one session and id.",
	Explanation: "The server keeps one stream for each id, so one request is left hanging. Both are reported, as " +
		"the one that was answered may hold the other's result. It is common where a session is pooled.",
	NextStep:   "Give each request of a session its own id, and check whether a result reached the wrong caller.",
	MayHaveRun: true,
	check: func(f *facts) fit {
		if f.Collision != nil {
			return tied(f.Collision.Tie)
		}
		// A timeout that names an answered request may be that of a twin which has no entry.
		twinMayBeMissing := f.hides(capture.HidesOpenLegs) && f.Session != "" && f.Answer != nil
		timedOutAfter := twinMayBeMissing && f.timedOut() == shown && f.answerTime().Before(f.GaveUp.Stamp)
		return when(timedOutAfter && !f.signalAfterAnswer(), ifHidden)
	},
}
