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
	fault, ok := nginxFault(message)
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
	leg := r.log.newLeg()
	put := func(at capture.Time, e capture.Event) {
		e.Lane, e.Leg, e.Time = lane, leg, at
		r.log.send(e)
	}
	before := r.log.now.Next()
	put(before, capture.Event{Kind: capture.KindOpen, Verb: http.MethodPost, URL: url})
	put(before, capture.Event{Kind: capture.KindRequest, From: capture.Client})
	if fault.Status != 0 {
		put(at, capture.Event{Kind: capture.KindHeaders, Status: fault.Status, ContentType: capture.TypeUnknown, Text: message})
	}
	put(at, capture.Event{Kind: capture.KindEnd, End: fault.End, Flags: fault.Flags, Body: capture.BodyNotCaptured, Text: message})
	return true
}

// nginxFault returns what the client got: the Status, where nginx makes its own, and the End of the response.
func nginxFault(message string) (fault capture.Event, ok bool) {
	has := func(text string) bool { return strings.Contains(message, text) }
	streaming := strings.HasSuffix(message, "while reading upstream") || strings.HasSuffix(message, "while sending to client")
	switch fault.End = capture.EndEOF; {
	case has("client prematurely closed"):
		// Many clients close a stream as soon as they have its answer.
		return capture.Event{End: capture.EndClientAbort}, !streaming && has("upstream connection is closed too")
	case has("temporarily disabled") || has("buffered to a temporary file"):
	case streaming:
		return capture.Event{End: capture.EndError, Flags: capture.CallStream}, has("upstream timed out") || has("failed (") || has("upstream prematurely closed")
	case has("upstream timed out"):
		fault.Status = http.StatusGatewayTimeout
	case strings.HasSuffix(message, " upstream"):
		fault.Status = http.StatusBadGateway
	case has("client intended to send too large"):
		fault.Status = http.StatusRequestEntityTooLarge
	case strings.HasPrefix(message, "limiting ") && !has("dry run"):
		fault.Status = capture.StatusFailed
	}
	return fault, fault.Status != 0
}
