package logs

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/phrase"
	"mcpaudit/internal/wire"
)

// Parts of the Go SDK's error texts.
const (
	goSending  = `sending "`
	goRejected = "rejected by transport"
	goDeadline = "context deadline exceeded"
	goCanceled = "context canceled"
)

var (
	goPostFailed = regexp.MustCompile(`^Post "([^"]*)": (.+)`)
	goWrongType  = regexp.MustCompile(`^unsupported content type "([^"]*)"`)
	// goLegacyStatus is the HTTP+SSE transport's, which names no method.
	goLegacyStatus = regexp.MustCompile(`^failed to write: (\d{3})`)
	goUnreadable   = regexp.MustCompile(`^failed to decode (event|response)|malformed line|^unmarshaling jsonrpc|^invalid character `)
)

// goStatuses finds a status by its name, which is all that the SDK prints of it.
var goStatuses = func() map[string]int {
	statuses := map[string]int{}
	for status := http.StatusMultipleChoices; status <= http.StatusNetworkAuthenticationRequired; status++ {
		statuses[http.StatusText(status)] = status
	}
	statuses[""] = capture.StatusFailed
	return statuses
}()

// cutSending splits `sending "METHOD": REASON`, with "rejected by transport" at either end left out.
func cutSending(text string) (method, reason string, ok bool) {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(text, goRejected+": "), goSending)
	if !ok {
		return "", text, false
	}
	method, reason, ok = strings.Cut(rest, `":`)
	reason = strings.TrimPrefix(strings.TrimSpace(reason), goRejected+": ")
	return method, strings.TrimSuffix(reason, ": "+goRejected), ok
}

// writeFailed takes the line that stands in for a message that could not be sent.
func (r *goLog) writeFailed(text string) {
	r.refusal = text
	method, reason, named := cutSending(text)
	e := capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: standIn(r.line), Method: method, Record: r.line, Time: r.now}
	switch {
	case r.writer == capture.Server:
		return
	case named:
		e.Transport = capture.Streamable
	case goLegacyStatus.MatchString(text) || goPostFailed.MatchString(text):
		e.Transport = capture.Legacy
	default:
		return
	}
	switch {
	case method == "notifications/cancelled":
		e.Kind, e.ID, e.Method = capture.KindCancel, "", ""
	case strings.HasPrefix(method, "notifications/"):
		e.Kind, e.ID = capture.KindNotification, ""
	}
	switch failure := goFailure(reason); {
	case !strings.HasSuffix(reason, goDeadline) && !strings.HasSuffix(reason, goCanceled):
		r.put(e)
		failure.ID = e.ID
		if r.put(failure); e.Kind == capture.KindRequest {
			r.put(capture.Event{Kind: capture.KindSettled, ID: e.ID, Means: capture.MeansFailure})
		}
	case e.Kind == capture.KindRequest:
		e.Text = reason[strings.LastIndex(reason, "context "):]
		if r.aborted = append(r.aborted, e); len(r.aborted) > maxWaiting {
			r.finish()
		}
	}
}

// goFailure returns the event for the reason that an HTTP request failed.
func goFailure(reason string) capture.Event {
	if m := goPostFailed.FindStringSubmatch(reason); m != nil {
		e := capture.Event{Kind: capture.KindEnd, End: capture.EndError, Flags: capture.NoHeaders, Text: m[2]}
		if strings.Contains(reason, "Client.Timeout exceeded") || strings.HasSuffix(reason, "timeout awaiting response headers") {
			e.End = capture.EndClientAbort
		}
		return e
	}
	e := capture.Event{Kind: capture.KindHeaders, ContentType: capture.TypeUnknown}
	if m := goWrongType.FindStringSubmatch(reason); m != nil {
		if e.ContentType = wire.MediaType(m[1]); m[1] == "" {
			// Any other 2xx without a type reads the same, and is much rarer.
			e.Status, e.Flags = http.StatusAccepted, capture.Inferred
		}
		return e
	}
	if m := goLegacyStatus.FindStringSubmatch(reason); m != nil {
		e.Status, _ = strconv.Atoi(m[1])
		return e
	}
	// The message of a JSON-RPC error in the body comes before the status, without its code or id.
	message, status, quoted := strings.Cut(reason, ": "+goRejected+": ")
	switch {
	case quoted:
		e.Status, e.Text = goStatuses[status], message
		if strings.HasPrefix(message, "Parse error") {
			e.Code = codeParseError
		} else if phrase.Meaning(&e) == capture.MeansOther {
			// It may be the request's own error, and so an answer.
			e.Flags = capture.Inferred
		}
	case strings.HasSuffix(reason, "): session not found"):
		e.Status, e.Means = http.StatusNotFound, capture.MeansSessionUnknown
	default:
		e.Status = goStatuses[reason]
	}
	if e.Status <= 0 {
		e.Status, e.Text, e.Flags = capture.StatusFailed, message, capture.Inferred
	}
	return e
}

const codeParseError = -32700

// readFailed takes the end of the connection, and what it says about one call.
func (r *goLog) readFailed(text string) {
	end := capture.Event{Kind: capture.KindDisconnect, End: capture.EndError | capture.EndClientAbort}
	method, reason, named := cutSending(text)
	switch {
	case r.writer == capture.Server:
		end.End = capture.EndClientAbort
	case text == r.refusal:
	case named:
		r.blame(method, reason)
	case goUnreadable.MatchString(text):
		r.put(capture.Event{Kind: capture.KindInvalid, Text: text})
	case r.deadline != 0 && len(r.waiting) > 0:
		// A client that is closing waits for its calls' deadlines, and cancels none.
		r.put(capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout, Flags: capture.Inferred, Record: r.deadline})
	}
	if text != "EOF" && r.writer == capture.Client && (named || strings.HasPrefix(text, "standalone SSE")) {
		// The client has torn down a connection on which other calls were doing well.
		end.End, end.Flags = capture.EndClientAbort, capture.Inferred
	}
	r.put(end)
	r.waiting, r.refusal, r.deadline = nil, "", 0
}

// blame gives the failure of a leg to the waiting calls that have its method.
func (r *goLog) blame(method, reason string) {
	var ids []capture.ID
	for _, c := range r.waiting {
		if c.method == method {
			ids = append(ids, c.id)
		}
	}
	for _, id := range ids {
		e := capture.Event{ID: id}
		if len(ids) > 1 {
			e.Flags = capture.Inferred
		}
		r.legFailed(e, reason)
	}
}

// legFailed emits what went wrong after a POST was accepted. About holds the call's id.
func (r *goLog) legFailed(about capture.Event, reason string) {
	put := func(e capture.Event) {
		e.ID, e.Flags = about.ID, e.Flags|about.Flags
		r.put(e)
	}
	switch {
	case goUnreadable.MatchString(reason):
		put(capture.Event{Kind: capture.KindInvalid, Text: reason})
	case strings.HasPrefix(reason, "failed to read body"):
		put(capture.Event{Kind: capture.KindHeaders, Status: http.StatusOK, ContentType: "application/json"})
		put(capture.Event{Kind: capture.KindEnd, End: capture.EndError, Text: reason})
	default:
		// Every other failure is that of a GET that was to resume the leg.
		put(capture.Event{Kind: capture.KindHeaders, Status: http.StatusOK, ContentType: capture.EventStream})
		put(capture.Event{Kind: capture.KindEnd, End: capture.EndEOF | capture.EndError})
		get := goFailure(reason)
		if strings.HasPrefix(reason, "failed to reconnect") || strings.HasPrefix(reason, "exceeded ") {
			get = capture.Event{Kind: capture.KindHeaders, ContentType: capture.TypeUnknown}
		}
		put(get)
		put(capture.Event{Kind: capture.KindEnd, End: capture.EndError})
	}
	put(capture.Event{Kind: capture.KindSettled, Means: capture.MeansFailure})
}
