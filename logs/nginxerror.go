package logs

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// nginxError reads nginx's error log. It shows which POSTs failed and how, and nothing of what they held.
type nginxError struct{ log *stream }

func newNginxError(s *stream) reader { return nginxError{s} }

var (
	nginxPrefix  = regexp.MustCompile(`^([^\[]+) \[(?:debug|info|notice|warn|error|crit|alert|emerg)\] \d+#\d+: `)
	nginxRequest = regexp.MustCompile(`^\*\d+ (.+?), client: .*?, request: "POST (\S+) [^"]*"(?:.*?, host: "([^"]*)")?`)
)

const nginxErrorName = "nginx (error log)"

// nginxHead is more than the time, level and process at the start of a line.
const nginxHead = 64

func (r nginxError) read(l *line) bool {
	head := l.text[:min(len(l.text), nginxHead)]
	if l.isJSON || bytes.IndexByte(head, '#') < 0 {
		return false
	}
	prefix := nginxPrefix.FindSubmatch(head)
	if prefix == nil {
		return false
	}
	r.log.found(nginxErrorName)
	r.log.stamp(string(prefix[1]))
	r.log.note("nginx's error log shows no sign of MCP, and times in whole seconds. It lists failed POSTs; join it with the client's log to name them.")
	if rest := l.text[len(prefix[0]):]; bytes.Contains(rest, []byte(`request: "POST `)) {
		if m := nginxRequest.FindSubmatch(rest); m != nil {
			return r.failed(string(m[1]), string(m[2]), string(m[3]))
		}
	}
	return false
}

// failed emits a POST, and reports whether the message is about its failure.
func (r nginxError) failed(message, target, host string) bool {
	status, end, ok := nginxFault(message)
	if !ok {
		return false
	}
	url := wire.Endpoint(target)
	if host != "" && strings.HasPrefix(url, "/") {
		// The scheme is not logged.
		url = wire.Endpoint("http://" + host + url)
	}
	lane := r.log.lane("nginx errors", capture.Lane{
		Hides:  capture.HidesProtocol | capture.HidesSessions | capture.HidesDeletes | capture.HidesResumption | capture.HidesGiveUps | capture.HidesOpenLegs,
		Advice: "Add the client's log or nginx's JSON access log with --join.",
	})
	at := r.log.now.Within(time.Second - 1)
	e := capture.Event{Lane: lane, Leg: r.log.newLeg(), Time: r.log.now.Next()}
	open, request, headers := e, e, e
	open.Kind, open.Verb, open.URL = capture.KindOpen, http.MethodPost, url
	request.Kind, request.From = capture.KindRequest, capture.Client
	r.log.send(open)
	r.log.send(request)
	if headers.Kind, headers.Status, headers.ContentType = capture.KindHeaders, status, capture.TypeUnknown; status != 0 {
		if status != http.StatusOK {
			headers.Time, headers.Text = at, message
		}
		r.log.send(headers)
	}
	e.Kind, e.Time, e.End, e.Body, e.Text = capture.KindEnd, at, end, capture.BodyNotCaptured, message
	if status == http.StatusOK {
		e.Flags = capture.CallStream
	}
	r.log.send(e)
	return true
}

// nginxFault returns what the client got: the status, if any, and how the response ended.
func nginxFault(message string) (status int, end capture.End, ok bool) {
	has := func(text string) bool { return strings.Contains(message, text) }
	streaming := strings.HasSuffix(message, "while reading upstream") || strings.HasSuffix(message, "while sending to client")
	switch {
	case has("client prematurely closed"):
		// Many clients close a stream as soon as they have its answer.
		return 0, capture.EndClientAbort, !streaming && has("upstream connection is closed too")
	case has("temporarily disabled") || has("buffered to a temporary file"):
		return 0, 0, false
	case streaming:
		return http.StatusOK, capture.EndError, has("upstream timed out") || has("failed (") || has("upstream prematurely closed")
	case has("upstream timed out"):
		return http.StatusGatewayTimeout, capture.EndEOF, true
	case strings.HasSuffix(message, " upstream"):
		return http.StatusBadGateway, capture.EndEOF, true
	case has("client intended to send too large"):
		return http.StatusRequestEntityTooLarge, capture.EndEOF, true
	case strings.HasPrefix(message, "limiting ") && !has("dry run"):
		return capture.StatusFailed, capture.EndEOF, true
	}
	return 0, 0, false
}
