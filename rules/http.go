package rules

import (
	"net/http"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// The causes that the POST's own status line and headers show.

// refused is the fit of "the POST got a failing status before anything else happened".
func (f *facts) refused() fit {
	if !f.post.Refused() {
		return ruledOut
	}
	return min(f.inTime(f.post.Headers), max(f.beforeDelete(f.post.Headers), when(f.refusedAnyway(), shown)), tied(f.post.Tie))
}

// refusedAnyway reports whether the POST got a failing status that no DELETE
// brings about, and that is not known to have come after one.
func (f *facts) refusedAnyway() bool {
	post := f.post
	return post.Status > http.StatusBadRequest && post.Status != http.StatusNotFound && f.beforeDelete(post.Headers) > ruledOut
}

// unexplained reports whether the POST got a 400, or some failing status, whose body is hidden.
func (f *facts) unexplained() bool {
	post := f.post
	if post.Status != http.StatusBadRequest && post.Status != capture.StatusFailed || post.Code != 0 {
		return false
	}
	return post.Text == "" && post.Means == 0 && (post.Body != capture.BodyComplete || f.hides(capture.HidesInvalid|capture.HidesUnfinished|capture.HidesEventNames))
}

// numberless is the fit of a cause that only the status would show, where the
// source has dropped the status and the body says nothing known.
func (f *facts) numberless() fit {
	post := f.post
	mute := post.Status == capture.StatusFailed && post.Means <= capture.MeansOther && !unreadable(post.Code, post.Means)
	return when(mute, min(f.refused(), unseen))
}

// sessionSent is the fit of "the request carried a session id".
func (f *facts) sessionSent() fit {
	switch {
	case f.Method == "initialize" && (!f.legacy() || f.Session == "") || f.Stateless():
		return ruledOut
	case f.Session != "" || f.legacy():
		return shown
	}
	return when(f.hides(capture.HidesSessions), likely)
}

var authRejected = Rule{
	Cause: "auth-rejected", Class: ClassOther, Severity: SeverityError,
	Summary: "The server refused the client's credentials.",
	Explanation: "The POST got 401 or 403, and was not repeated with success. The refusal is quick, but bridges and older " +
		"Python clients swallow it, and their caller hangs.",
	NextStep: "Renew the token and check its scopes; for a 403, check the Origin header too. Make the client or bridge turn " +
		"the refusal into an error for its caller.",
	check: func(f *facts) fit {
		status := f.post.Status
		return max(f.numberless(), when(status == http.StatusUnauthorized || status == http.StatusForbidden ||
			status == capture.StatusFailed && f.post.Means == capture.MeansUnauthorized, f.refused()))
	},
}

var sessionHeaderMissing = Rule{
	Cause: "session-header-missing", Class: ClassOther, Severity: SeverityError,
	Summary: "The server issued a session id, and the client did not send it back.",
	Explanation: "The response to initialize had Mcp-Session-Id, and a later POST without that header was refused. In a " +
		"browser the id is on the wire, but CORS hides it from the page.",
	NextStep: "Have the server send `Access-Control-Expose-Headers: Mcp-Session-Id`. Outside a browser, look for a proxy " +
		"that drops the header.",
	check: func(f *facts) fit {
		post := f.post
		demanded := post.Means == capture.MeansSessionMissing || post.Means == capture.MeansNoValidSession
		switch {
		case f.Sequel.NoneIssued && demanded && f.Session == "" && !f.hides(capture.HidesSessions) && f.Method != "initialize" && f.Method != "server/discover":
			// The response that issued it is not in the source, or does not show it.
			return min(f.refused(), likely)
		case f.Issued == nil:
			return when(post.Means == capture.MeansSessionMissing && f.Session == "" && f.hides(capture.HidesSessions), min(f.refused(), possible))
		case demanded:
			return f.refused()
		case post.Status != http.StatusBadRequest || unreadable(post.Code, post.Means):
			return ruledOut
		}
		return min(f.refused(), tied(f.Issued.Tie), atMost(f.unexplained(), likely))
	},
}

var sessionExpired = Rule{
	Cause: "session-expired", Class: ClassOther, Severity: SeverityError,
	Summary: "The server no longer knew the session.",
	Explanation: "A request that carried a session id got 404, or a 400 that says that the id is unknown. The session timed " +
		"out, the server restarted, or the request reached a worker that does not hold it.",
	NextStep: "Have the client initialize again on 404, and turn a failed send into an error. With several workers, use a " +
		"stateless server, shared state or affinity. A server should answer an unknown id with 404, not 400.",
	check: func(f *facts) fit {
		post := f.post
		switch {
		case post.Means == capture.MeansSessionUnknown && post.Status < http.StatusInternalServerError:
			return when(f.sessionSent() > ruledOut, f.refused())
		case post.Status == http.StatusNotFound && post.Code != codeNoMethod, post.Means == capture.MeansNoValidSession:
			return min(f.refused(), f.sessionSent())
		case post.Means == capture.MeansHandshake:
			// A restarted TypeScript server says "Server not initialized".
			return min(f.refused(), f.sessionSent(), possible)
		}
		return min(f.sessionSent(), max(f.numberless(), when(f.unexplained(), min(f.refused(), unseen))))
	},
}

// statusCloudflareTimeout is Cloudflare's own 504.
const statusCloudflareTimeout = 524

var proxyTimeout = Rule{
	Cause: "proxy-timeout", Class: ClassOther, Severity: SeverityError,
	Summary: "A proxy gave up waiting for the server's headers.",
	Explanation: "The POST got 504 or 524, or the proxy's own log names its timer. A timer that cuts a stream after its 200 " +
		"is leg-lost instead.",
	NextStep: "Have the server send its headers at once: an SSE response with keep-alives for a long call, or the 202 on " +
		"HTTP+SSE. Otherwise raise the proxy's read timeout above the tool's running time." + mayHaveRun,
	check: func(f *facts) fit {
		post := f.post
		if post.Means == capture.MeansProxyTimeout && f.Unreached() {
			return f.first(post.Ended)
		}
		return max(f.numberless(), when(post.Status == http.StatusGatewayTimeout || post.Status == statusCloudflareTimeout ||
			post.Status == capture.StatusFailed && post.Means == capture.MeansProxyTimeout, f.refused()))
	},
}

var httpError = Rule{
	Cause: "http-error", Class: ClassOther, Severity: SeverityError,
	Summary: "The POST got a failing HTTP status.",
	Explanation: "The status was neither a success nor one of those with a cause of their own, and the body was not this " +
		"request's own JSON-RPC error. Some clients lose the failure in a background task, and their caller hangs.",
	NextStep: "Look the request up in the server's and the proxy's logs, by its time and request id. Make the client fail " +
		"its pending calls when a POST fails." + mayHaveRun,
	check: func(f *facts) fit {
		post := f.post
		switch {
		case f.Answer != nil && f.Answer.Kind == capture.KindError:
			return ruledOut
		case f.Unreached() && post.Tie != analyze.Certain && f.Lane.Vantage == capture.AtWire:
			// A recording proxy's own 502 looks like the server's.
			return unlikely
		case !post.Refused():
			return when(f.Failed != nil && f.Answer == nil && f.hides(capture.HidesFailures) && !post.Headers.Happened() && !post.Ended.Happened() && !f.stdio, unlikely)
		}
		// A redirect is only a fault if it was not followed, and the source may have missed that.
		// A hidden body may be the request's own error, though the call has failed either way.
		ownError := post.Body != capture.BodyComplete && post.Code == 0 && post.Status <= http.StatusInternalServerError &&
			(!typed(post) || wire.IsJSON(post.ContentType))
		return min(f.refused(), atMost(post.Status/100 == 3 || ownError, likely))
	},
}

var connectionFailed = Rule{
	Cause: "connection-failed", Class: ClassOther, Severity: SeverityError,
	Summary: "The connection failed before a response came.",
	Explanation: "The POST got no response headers: the connection was refused or reset, or DNS or TLS failed. A JSON " +
		"response that broke halfway is reported here too, as likely.",
	NextStep: "Check that the server was up and reachable from the client, and that the URL is the final one: a redirect " +
		"that adds a slash can point to an internal host." + mayHaveRun,
	check: func(f *facts) fit {
		post := f.post
		if f.Answer != nil || !post.Ended.Happened() || post.WithCancel {
			return ruledOut
		}
		if post.End.May(capture.EndOpen) {
			return when(post.End.May(capture.EndError) && post.Status == capture.StatusUnknown, unseen)
		}
		broke := min(when(post.End.May(capture.EndError), f.first(post.Ended)), atMost(post.End.May(capture.EndClientAbort), possible), tied(post.Tie))
		switch {
		case f.Unreached():
			return broke
		case wire.IsJSON(post.ContentType) && readable(post):
			return min(broke, likely, f.unanswered(), atMost(post.End.May(capture.EndEOF), unlikely))
		case post.Status == capture.StatusUnknown && post.ContentType == "" && post.Flags&capture.CallStream == 0:
			return min(broke, possible)
		}
		return ruledOut
	},
}

var contentType = Rule{
	Cause: "content-type", Class: ClassOther, Severity: SeverityError,
	Summary: "The response was neither JSON nor SSE.",
	Explanation: "The POST got a success status with another content type, as from a login page or a wrong URL. The Python " +
		"1.x client logs this and goes on waiting.",
	NextStep: "Check the URL, and whether a sign-in proxy answers in the server's place. The server must send " +
		"application/json or text/event-stream.",
	check: func(f *facts) fit {
		post := f.post
		if f.Answer != nil || f.legacy() || f.Notification || post.Refused() {
			return ruledOut
		}
		if accepted(post) {
			// A 202 that was inferred from a missing type may have been any other 2xx.
			return when(post.ContentType == "" && f.hides(capture.HidesHeaders) && tied(post.Tie) < shown, unlikely)
		}
		if !readable(post) {
			return min(f.first(post.Headers), tied(post.Tie))
		}
		return when(post.ContentType == capture.TypeUnknown && post.Events == 0 && f.timedOut() >= possible && f.hides(capture.HidesEventNames), unseen)
	},
}

var acceptedUnanswered = Rule{
	Cause: "accepted-unanswered", Class: ClassOther, Severity: SeverityError,
	Summary: "The server accepted the request with 202, and never answered it.",
	Explanation: "On Streamable HTTP, 202 and 204 are for notifications and responses only. A request must be answered on " +
		"its own POST, and no answer came there or on any other stream.",
	NextStep: "Have the server answer on the POST, as JSON or SSE. If it is an HTTP+SSE server, point the client at its " +
		"SSE URL with that transport.",
	check: func(f *facts) fit {
		post := f.post
		switch {
		case f.Answer != nil || f.legacy() || f.Notification || f.stdio:
			return ruledOut
		case !accepted(post):
			return when(!post.Headers.Happened() && !post.Ended.Happened() && f.Progress.Count == 0 && !f.hidden(), f.guess(capture.HidesAccepted))
		}
		unsure := f.Lane.Transport != capture.Streamable || f.hides(capture.HidesAnswers)
		return min(f.first(post.Headers), tied(post.Tie), atMost(unsure, likely), atMost(f.hiddenStream() && !f.told(), possible))
	},
}
