package eventlog

import (
	"bytes"
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/lines"
)

// entry is what one event says, as far as that needs no other.
type entry struct {
	kind, time string
	// client, pid and hostname name its writer, and server the connection.
	client, pid, hostname, server string
	// sequence is its number among the lines of its logger, or 0.
	sequence int
	// isUnknown says that this version does not know its kind.
	isUnknown bool
	// callFailed marks a call that settled with an error.
	callFailed bool
	// isRejected marks a result that its client is known to reject.
	isRejected bool
	// deleteStatus is that of a session_delete, and declared are the kinds that a logger line lists.
	deleteStatus int
	declared     []string
	// post ties a notification to the lines on its status.
	post string
	// unreadType is the content type, as it was sent, of a response that the client may refuse.
	unreadType string
	fact       capture.Event
}

func (n *entry) read(kind string, f *fields) {
	*n = entry{}
	n.kind = strings.ToLower(kind)
	n.time = f.word(f.time)
	n.client = f.word(f.client)
	n.pid = f.word(f.pid)
	n.hostname = f.word(f.hostname)
	n.server = f.word(f.server)
	// An export from a table may write 12 as 12.0, or as "12".
	sequence, _ := strconv.ParseFloat(string(bytes.Trim(f.sequence, `"`)), 64)
	n.sequence = int(sequence)
	n.fact.ID = lines.ID(f.id)
	switch n.kind {
	case "logger":
		// A list that cannot be read declares nothing.
		_ = json.Unmarshal(f.events, &n.declared)
	case "session_delete":
		n.fact = capture.Event{Kind: capture.KindOpen, Verb: http.MethodDelete}
		n.deleteStatus = f.number(f.status)
	case "request":
		n.readRequest(f)
	case "headers":
		n.readHeaders(f)
		n.readUnread(f)
	case "body_read":
		// It is no fact of its own, and only settles an earlier one.
	case "waiting":
		// It only shows that the log goes on.
	case "exit":
		n.fact.Kind = capture.KindDisconnect
		n.fact.End = capture.EndClientAbort
	case "notification":
		n.post = lines.Scalar(f.post)
		n.fact = capture.Event{Kind: capture.KindNotification, Method: f.word(f.method)}
	case "notification_status":
		n.readNotificationStatus(f)
	case "progress", "acknowledged":
		n.fact.Kind = capture.KindProgress
	case "server_request":
		n.fact.Kind = capture.KindRequest
		n.fact.From = capture.Server
		n.fact.Method = f.word(f.method)
	case "server_request_end", "reply_got_page":
		n.fact.Kind = capture.KindResult
		n.fact.From = capture.Client
	case "response":
		n.readResponse(f)
	case "task_status":
		n.fact.Kind = capture.KindNotification
		n.readPending(f)
	case "dropped":
		n.readDropped(f)
	case "leg_end":
		n.readLegEnd(f)
	case "transport_error":
		n.readTransportError(f)
	case "cancel":
		n.fact.Kind = capture.KindCancel
		n.fact.From = capture.Client
		n.fact.Text = f.word(f.reason)
	case "settled":
		n.readSettled(f)
	default:
		n.isUnknown = true
		n.fact.Kind = capture.KindOpaque
	}
	n.locate(f)
}

// locate gives the fact its session and its server's URL.
func (n *entry) locate(f *fields) {
	url := f.word(f.url)
	n.fact.Session = capture.Secret(f.word(f.session))
	n.fact.URL = wire.Endpoint(url)
	if n.fact.Session == "" {
		n.fact.Route = wire.QueryRoute(url)
	}
}

func (n *entry) readRequest(f *fields) {
	e := &n.fact
	e.Kind = capture.KindRequest
	e.From = capture.Client
	e.Method = f.word(f.method)
	e.Protocol = f.word(f.protocol)
	if wire.HasName(e.Method) {
		e.Name = f.word(f.name)
	}
	if strings.HasPrefix(e.Method, "tasks/") {
		e.Task = capture.Secret(lines.Scalar(f.task))
	}
	switch string(f.followUp) {
	case "true":
		e.Flags |= capture.FollowUp
	case "false":
		e.Flags |= capture.Fresh
	}
}

func (n *entry) readHeaders(f *fields) {
	e := &n.fact
	e.Kind = capture.KindHeaders
	e.Status = f.number(f.status)
	e.ContentType = capture.TypeUnknown
	if f.contentType != nil {
		e.ContentType = wire.MediaType(f.word(f.contentType))
	}
	if e.Status == http.StatusOK && onlySomeClientsRead(f.word(f.contentType)) {
		e.Flags = capture.Inferred
	}
	if wire.IsFailing(e.Status) {
		// Why it failed is in the body, of which the log has at most the error's code and a known message.
		e.Code = f.number(f.code)
		e.Text = errorText(f.error)
		if e.Text == "" {
			e.Body = capture.BodyNotCaptured
		}
	}
}

// onlySomeClientsRead reports whether a list of types has a readable one behind one that is not:
//
//	text/html, application/json
//
// The AI SDK reads such a body, and the official SDK refuses it.
func onlySomeClientsRead(contentType string) bool {
	isRead := func(listed string) bool {
		return wire.MediaType(listed) == capture.EventStream || wire.IsJSON(wire.MediaType(listed))
	}
	first, others, isList := strings.Cut(contentType, ",")
	return isList && !isRead(first) && slices.ContainsFunc(strings.Split(others, ","), isRead)
}

// defectsByName has the values of a response's field "rejected".
var defectsByName = map[string]capture.Flags{
	"unfit": capture.UnfitResult, "loose": capture.LooseResult, "untyped": capture.UntypedResult,
}

func (n *entry) readResponse(f *fields) {
	e := &n.fact
	e.Kind = capture.KindResult
	e.ID = cmp.Or(e.ID, capture.NullID)
	code := f.code
	if code == nil && bytes.HasPrefix(f.error, []byte("{")) {
		code = lines.Parse(f.error).Raw("code")
	}
	// Some loggers write "error": false.
	text := errorText(f.error)
	if f.word(code) != "" || (text != "" && text != "false") {
		e.Kind = capture.KindError
		e.Code = f.number(code)
		e.Text = text
	}
	if e.Kind == capture.KindError && text == "" && wire.IsGeneralError(e.Code) {
		// Only its message would tell the server's own error from one that a gateway has made up.
		e.Flags = capture.Inferred
	}
	if string(f.oddMeta) == "true" {
		e.Flags |= capture.OddMeta
	}
	if defect, isKnown := defectsByName[f.word(f.rejected)]; isKnown && e.Kind == capture.KindResult {
		n.isRejected = true
		e.Flags |= defect
		// The logger has gone by the result's form, and has not seen its caller fail.
		e.Tie = capture.BestFit
	}
	n.readPending(f)
}

// readPending reads whether the call goes on after a result or a task's status.
func (n *entry) readPending(f *fields) {
	e := &n.fact
	e.Task = capture.Secret(lines.Scalar(f.task))
	pending := strings.ToLower(f.word(f.pending))
	if pending == "input" {
		e.Flags |= capture.InputRequired
	}
	if e.Task != "" && (pending == "input" || pending == "work") {
		e.Flags |= capture.TaskRunning
	}
}

// readDropped reads what that came on a request's leg, and that clients ignore.
func (n *entry) readDropped(f *fields) {
	e := &n.fact
	switch strings.ToLower(f.word(f.why)) {
	case "unterminated":
		e.Kind = capture.KindResult
		e.Flags = capture.Unfinished
	case "event-name":
		e.Kind = capture.KindResult
		e.Flags = capture.Misnamed
	case "extra-member":
		e.Kind = capture.KindResult
		e.Flags = capture.Irregular | capture.Misshapen
	case "invalid":
		e.Kind = capture.KindInvalid
	default:
		e.Kind = capture.KindOpaque
	}
}

// refusedRedirect is the error of Node's fetch for a redirect that it was told not to follow. It hides the status.
const refusedRedirect = "unexpected redirect"

// Body Timeout Error
var fetchTimer = regexp.MustCompile(`(?:Headers|Body) Timeout Error|UND_ERR_(?:HEADERS|BODY)_TIMEOUT`)

func (n *entry) readLegEnd(f *fields) {
	e := &n.fact
	e.Kind = capture.KindEnd
	e.Text = errorText(f.error)
	if e.Text == refusedRedirect {
		e.Kind = capture.KindHeaders
		e.Status = capture.StatusFailed
		return
	}
	e.EventID = capture.Secret(f.word(f.lastEventID))
	if fetchTimer.MatchString(e.Text) {
		e.End = capture.EndClientAbort
		e.Means = capture.MeansClientTimer
		return
	}
	switch strings.ToLower(f.word(f.end)) {
	case "eof":
		e.End = capture.EndEOF
	case "error":
		e.End = capture.EndError
	case "client-abort":
		e.End = capture.EndClientAbort
	default:
		e.End = capture.EndEOF | capture.EndError | capture.EndClientAbort
	}
}

func (n *entry) readTransportError(f *fields) {
	e := &n.fact
	id := e.ID
	text := errorText(f.error)
	said, known := catalog.TransportError(text)
	if !known {
		said = otherError(text)
	}
	*e = said
	e.ID = cmp.Or(id, said.ID)
}

// otherError reads an error that no transport is known to report by itself.
func otherError(text string) capture.Event {
	reading, _ := catalog.Read(text)
	switch reading.Fact {
	case catalog.TimedOut, catalog.Closed, catalog.NotSent, catalog.UpstreamFailed, catalog.UpstreamTimedOut:
		// An application may log its calls' errors in the same way.
		return reading.Event()
	}
	// Another SDK's words. With an id it is the end of that request's leg.
	return capture.Event{Kind: capture.KindEnd, End: capture.EndError, Text: text}
}

// anyFailureButAnswer is what can lie behind the error of a call that had no answer.
const anyFailureButAnswer = capture.FailedConnection | capture.FailedAuth | capture.FailedSession | capture.FailedStatus |
	capture.FailedContentType | capture.FailedStream | capture.FailedResume | capture.FailedMessage | capture.FailedProcess |
	capture.FailedByClient

func (n *entry) readSettled(f *fields) {
	e := &n.fact
	switch strings.ToLower(f.word(f.outcome)) {
	case "result":
		e.Means = capture.MeansResult
	case "error":
		n.callFailed = true
		// A logger may call every rejection an error, and give its words.
		said := catalog.Settling(errorText(f.error))
		said.ID = e.ID
		if string(f.unanswered) == "true" && said.Means == capture.MeansFailure && said.Failure == 0 {
			said.Failure = anyFailureButAnswer
		}
		*e = said
		return
	case "timeout":
		e.Means = capture.MeansTimeout
	case "abort":
		e.Means = capture.MeansAbort
		// An AbortSignal's timer is an abort too, and its words say so.
		if said := catalog.CallError(errorText(f.error)); said.Means == capture.MeansTimeout {
			e.Means = capture.MeansTimeout
		}
	default:
		e.Kind = capture.KindOpaque
		return
	}
	e.Kind = capture.KindSettled
}

// errorText reads an error that is a text, or an object with a message.
func errorText(raw []byte) string {
	if bytes.HasPrefix(raw, []byte("{")) {
		return lines.Parse(raw).Str("message")
	}
	return lines.Scalar(raw)
}
