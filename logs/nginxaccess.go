package logs

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/phrase"
	"mcpaudit/internal/wire"
)

// nginxAccess reads an nginx access log in JSON whose members have the names of
// nginx's variables. A line is written when its response ends.
type nginxAccess struct {
	*stream
	key string
	// paths holds the endpoints at which MCP has been seen.
	paths map[string]bool
	hides capture.Hidden
	// first is the time of the first line. What ended before that is not in the log.
	first capture.Time
}

func newNginxAccess(s *stream) reader { return &nginxAccess{stream: s} }

// nginxLine is one exchange.
type nginxLine struct {
	*line
	verb, target string
	status       int
	start, end   capture.Time
}

// field returns the first of the named variables that has a value.
func (l nginxLine) field(names ...string) string {
	for _, name := range names {
		if value := l.str(name); value != "" && value != "-" {
			return value
		}
	}
	return ""
}

func parseNginxLine(l *line) (x nginxLine, ok bool) {
	if !l.isJSON || l.raw("status") == nil || l.raw("body_bytes_sent") == nil && l.raw("request_time") == nil {
		return x, false
	}
	x = nginxLine{line: l}
	x.verb, x.target, _ = strings.Cut(l.str("request"), " ")
	x.target, _, _ = strings.Cut(x.target, " ")
	if x.target == "" {
		x.verb, x.target = x.field("request_method", "method"), x.field("request_uri", "uri")
	}
	x.verb = strings.ToUpper(x.verb)
	status, err := strconv.Atoi(l.str("status"))
	x.status = status
	return x, err == nil && x.verb != "" && x.target != ""
}

func (r *nginxAccess) read(l *line) bool {
	x, ok := parseNginxLine(l)
	if !ok {
		return false
	}
	r.found(nginxAccessName)
	r.readClock(&x)
	open := r.open(x)
	var messages []capture.Event
	if body := x.field("request_body"); body != "" && x.verb == http.MethodPost {
		messages = r.digester.Salvage([]byte(body), capture.Client)
	}
	if !r.isMCP(x, open, messages) {
		if l.raw("request_body") == nil && l.raw("http_mcp_session_id") == nil {
			r.note(nginxFormatNote)
		}
		return false
	}
	if r.key == "" {
		r.key = r.lane("nginx", capture.Lane{})
	}
	open.Lane, open.Leg = r.key, r.newLeg()
	r.send(open)
	r.sendMessages(x, open, messages)
	// A cancellation or DELETE may have come, and gone with the log's start, while this one was open.
	opening := len(messages) > 0 && messages[0].Method == "initialize"
	r.sendResponse(x, open, inferredIf(x.start.Nano < r.first.Nano && !opening))
	return true
}

// readClock sets when the exchange began and ended, as far as the line says.
func (r *nginxAccess) readClock(x *nginxLine) {
	// nginx cuts its times off at the ms.
	precision := time.Millisecond
	if at := x.field("msec"); at != "" {
		r.stamp(at)
	} else if at := x.field("time_iso8601", "time", "timestamp", "@timestamp", "time_local"); at != "" {
		r.stamp(at)
		precision = time.Second
	}
	x.start, x.end = r.now.Next(), r.now
	if !r.now.Recorded {
		return
	}
	r.first = cmp.Or(r.first, r.now)
	if took, err := time.ParseDuration(x.field("request_time") + "s"); err == nil && took >= 0 && took < longestExchange {
		x.start = r.now.Add(-took)
	}
	// Within one tick a request is taken to start before a response ends, since a
	// DELETE ends streams at once. The ranges overlap, so that this proves nothing.
	if x.end = r.now.Add(1).Within(precision - 2); x.verb == http.MethodDelete || precision == time.Second {
		x.start = x.start.Within(precision - 2)
	}
}

const longestExchange = 365 * 24 * time.Hour

func (r *nginxAccess) open(x nginxLine) capture.Event {
	e := capture.Event{
		Kind: capture.KindOpen, Time: x.start, Verb: x.verb, URL: wire.Endpoint(x.target),
		Session: capture.Secret(x.field("http_mcp_session_id")), Protocol: x.field("http_mcp_protocol_version"),
		EventID: capture.Secret(x.field("http_last_event_id")), SDK: phrase.ClientOf(x.field("http_user_agent")),
	}
	if host := x.field("http_host", "host"); host != "" && strings.HasPrefix(e.URL, "/") {
		e.URL = wire.Endpoint(cmp.Or(x.field("scheme"), "http") + "://" + host + e.URL)
	}
	if id := x.field("http_x_request_id", "request_id"); id != "" {
		e.Trace = "x-request-id: " + id + "\n"
	}
	if session := wire.LegacySession(x.target); session != "" && e.Session == "" && x.verb == http.MethodPost {
		e.Session, e.Transport = session, capture.Legacy
	}
	return e
}

// maxPaths bounds the endpoints that are remembered.
const maxPaths = 4096

func (r *nginxAccess) isMCP(x nginxLine, open capture.Event, messages []capture.Event) bool {
	marked := open.Protocol != "" || open.Session != "" && open.Transport != capture.Legacy ||
		slices.ContainsFunc(messages, func(m capture.Event) bool {
			return wire.IsMCPMethod(m.Method) || m.Method == "initialize" && m.Protocol != ""
		})
	switch {
	case x.verb != http.MethodPost && x.verb != http.MethodGet && x.verb != http.MethodDelete:
		return false
	case marked:
		if r.paths == nil {
			r.paths = map[string]bool{}
		}
		if len(r.paths) < maxPaths {
			r.paths[open.URL] = true
		}
		return true
	case x.verb == http.MethodGet:
		// The stream of a legacy session is logged last, and at another path than its POSTs.
		return r.key != "" && x.contentType() == capture.EventStream
	}
	return r.paths[open.URL] && len(messages) > 0 && messages[0].Kind != capture.KindOpaque
}

func (l nginxLine) contentType() string {
	for _, name := range [...]string{"sent_http_content_type", "upstream_http_content_type", "content_type"} {
		if l.raw(name) != nil {
			return wire.MediaType(l.field(name))
		}
	}
	return capture.TypeUnknown
}

func (r *nginxAccess) sendMessages(x nginxLine, open capture.Event, messages []capture.Event) {
	if x.raw("http_mcp_session_id") == nil {
		r.hides |= capture.HidesSessions
	}
	if x.verb == http.MethodPost && (len(messages) == 0 || messages[0].Kind == capture.KindOpaque) {
		// nginx leaves out a body that it had to buffer in a file.
		messages = []capture.Event{{Kind: capture.KindRequest, From: capture.Client, Method: x.field("http_mcp_method")}}
		if x.status == http.StatusAccepted {
			r.hides |= capture.HidesCancels | capture.HidesGiveUps
		}
	}
	for _, m := range messages {
		m.Lane, m.Leg, m.Time = r.key, open.Leg, open.Time
		r.send(m)
	}
}

// Sizes that nginx logs for a stream without a byte of content.
const (
	emptyCut = 0
	// emptyClean is the last chunk of HTTP/1.1.
	emptyClean = len("0\r\n\r\n")
)

// statusClientClosed is nginx's own status for a client that left before the headers.
const statusClientClosed = 499

func (r *nginxAccess) sendResponse(x nginxLine, open capture.Event, doubt capture.Flags) {
	headers := capture.Event{
		Kind: capture.KindHeaders, Lane: r.key, Leg: open.Leg, Time: capture.Between(x.start, x.end), Status: x.status,
		ContentType: x.contentType(), Session: capture.Secret(x.field("sent_http_mcp_session_id", "upstream_http_mcp_session_id")),
	}
	end := capture.Event{Kind: capture.KindEnd, Lane: r.key, Leg: open.Leg, Time: x.end, Flags: doubt}
	end.End, end.Body = x.ending()
	if x.status >= http.StatusMultipleChoices {
		headers.Time = x.end
	}
	if x.status == statusClientClosed {
		end.End, end.Body = capture.EndClientAbort, capture.BodyComplete
	} else {
		r.send(headers)
	}
	r.send(end)
}

// ending works out how a response ended. One that nginx or the upstream cut is
// logged as complete all the same, so only an empty stream shows which it was.
func (l nginxLine) ending() (capture.End, capture.Body) {
	end, body := capture.EndEOF|capture.EndError, capture.BodyNotCaptured
	size, err := strconv.Atoi(l.field("body_bytes_sent"))
	stream := l.contentType() == capture.EventStream
	chunked := stream && strings.HasSuffix(l.field("server_protocol", "request"), "HTTP/1.1")
	switch {
	case err != nil:
	case size == emptyCut && chunked:
		end, body = capture.EndError, capture.BodyComplete
	case size == emptyClean && chunked, size == 0 && l.status != http.StatusOK:
		end, body = capture.EndEOF, capture.BodyComplete
	case size <= emptyClean:
		body = capture.BodyComplete
	}
	switch {
	case l.raw("request_completion") == nil && stream && end != capture.EndEOF:
		end |= capture.EndClientAbort
	case l.raw("request_completion") != nil && l.field("request_completion") == "" && l.status == http.StatusOK:
		end = capture.EndClientAbort
	}
	return end, body
}

func (r *nginxAccess) finish() {
	if r.key == "" {
		return
	}
	r.amend(r.key, func(lane *capture.Lane) {
		lane.Hides = r.hides | capture.HidesOpenLegs
		lane.Advice = "nginx logs no response bodies. Add the client's log with --join."
	})
	if r.hides != 0 {
		r.note(nginxFormatNote)
	}
}
