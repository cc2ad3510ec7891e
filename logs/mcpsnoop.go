package logs

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/jsonwalk"
	"mcpaudit/internal/wire"
)

// snoop reads the session files of mcpsnoop, a proxy that writes one frame for each message.
type snoop struct {
	*stream
	runs roster[snoopRun]
}

// snoopRun is one run of the proxy.
type snoopRun struct {
	connection
	// posts holds the POST that each client connection is serving.
	posts map[string]*snoopPost
	// frames counts those between the numbers first and last.
	frames, first, last int
	// served says that the server has taken a POST, so that a 405 is for another method.
	served bool
}

type snoopPost struct {
	leg, status int
	sent        capture.Time
	// waiting is the number of its requests without an answer.
	waiting int
	batch   bool
}

var snoopHost = host{
	name: "mcpsnoop", hides: capture.HidesBreaks, hidesHTTP: capture.HidesHTTP &^ (capture.HidesAccepted | capture.HidesFailures | capture.HidesBreaks),
	advice: "mcpsnoop has no setting that records how a stream or a process ended.",
}

func newSnoop(s *stream) reader { return &snoop{stream: s} }

func (r *snoop) read(l *line) bool {
	if !l.isJSON || l.raw("direction") == nil || l.raw("session_id") == nil || l.raw("seq") == nil && l.raw("server_label") == nil {
		return false
	}
	direction := l.str("direction")
	if direction != "c2s" && direction != "s2c" && direction != "stderr" && direction != "meta" {
		return false
	}
	r.hostTime([]byte(l.str("ts")))
	run := r.run(l)
	switch {
	case direction == "meta":
		run.command(string(l.raw("raw")))
	case direction == "stderr":
		run.stderr([]byte(l.str("text")))
	case l.str("transport") != "http":
		run.piped(l, direction == "c2s")
	case direction == "c2s":
		run.request(l)
	default:
		run.response(l)
	}
	return true
}

func (r *snoop) run(l *line) *snoopRun {
	seq := recordNumber(l.raw("seq"))
	run := r.runs.get(l.str("session_id"), func() *snoopRun {
		run := &snoopRun{connection: newConnection(r.stream, &snoopHost, l.str("server_label")), posts: map[string]*snoopPost{}, first: seq}
		r.amend(run.key, func(lane *capture.Lane) { lane.Vantage = capture.AtWire })
		if l.str("transport") != "http" {
			run.use(capture.Stdio)
		}
		return run
	})
	run.frames, run.first, run.last = run.frames+1, min(run.first, seq), max(run.last, seq)
	return run
}

// snoopBody returns what a frame carried.
func snoopBody(l *line) []byte {
	if raw := l.raw("raw"); raw != nil {
		return raw
	}
	return []byte(l.str("text"))
}

func snoopCut(l *line) bool { return l.str("truncated") == "true" }

func (r *snoopRun) piped(l *line, fromClient bool) {
	from := capture.Server
	if fromClient {
		from = capture.Client
	} else if l.raw("raw") == nil && !snoopCut(l) {
		r.unparsed(snoopBody(l))
		return
	}
	for _, e := range r.salvaged(snoopBody(l), from) {
		r.relayed(&e)
		r.tell(e)
	}
}

// request takes a POST's body, or one message of a batch.
func (r *snoopRun) request(l *line) {
	conn, batch := l.str("conn_id"), l.str("batch") == "true"
	post := r.posts[conn]
	if post == nil || !batch || !post.batch || post.status != 0 {
		post = &snoopPost{leg: r.newLeg(), sent: r.now, batch: batch}
		r.posts[conn] = post
		r.tell(capture.Event{Kind: capture.KindOpen, Leg: post.leg, Verb: http.MethodPost, Protocol: l.str("mcp_protocol_version")})
	}
	for _, e := range r.digester.Salvage(snoopBody(l), capture.Client) {
		if e.Kind == capture.KindInvalid || e.Kind == capture.KindOpaque {
			// A request that the server cannot read is still a request.
			if e.Kind = capture.KindRequest; e.Method == "" {
				e.Method = l.str("mcp_method")
			}
		}
		if e.Leg = post.leg; e.Kind == capture.KindRequest {
			post.waiting++
		}
		r.tell(e)
	}
}

func (r *snoopRun) response(l *line) {
	conn, status, body := l.str("conn_id"), recordNumber(l.raw("status")), snoopBody(l)
	post := r.posts[conn]
	// A POST's second frame is a further event of its stream. Anything else is for a GET or a DELETE.
	if post != nil && post.status != 0 && (post.status != status || len(body) == 0) {
		delete(r.posts, conn)
		post = nil
	}
	switch {
	case post == nil || isEndpoint(body):
		r.unposted(l, status, body)
		return
	case status != http.StatusOK && status != 0 || len(body) == 0:
		r.whole(post, status, body)
		post.waiting = 0
	default:
		r.event(l, post, body)
	}
	if r.served = r.served || status/100 == 2; post.waiting <= 0 {
		delete(r.posts, conn)
	}
}

// isEndpoint reports whether an event's data is the address that starts a legacy session.
func isEndpoint(body []byte) bool {
	return startsWith(body, "/", "http://", "https://") && wire.LegacySession(string(body)) != ""
}

// unposted takes the response to a GET or a DELETE, whose request leaves no frame.
func (r *snoopRun) unposted(l *line, status int, body []byte) {
	switch {
	case status/100 != 2:
	case len(body) == 0:
		// A stream without events leaves no frame, so this was a DELETE.
		leg := r.newLeg()
		r.tell(capture.Event{Kind: capture.KindOpen, Leg: leg, Verb: http.MethodDelete})
		r.tell(capture.Event{Kind: capture.KindHeaders, Leg: leg, Status: status, Flags: capture.Inferred})
		r.tell(capture.Event{Kind: capture.KindEnd, Leg: leg, End: capture.EndEOF})
	case isEndpoint(body):
		r.use(capture.Legacy)
	default:
		for _, e := range r.messages(l, body) {
			if e.Kind != capture.KindInvalid || r.transport == capture.Legacy {
				r.tell(e)
			}
		}
	}
}

// whole takes a response that is no stream of messages.
func (r *snoopRun) whole(post *snoopPost, status int, body []byte) {
	end := capture.Event{Kind: capture.KindEnd, Leg: post.leg, End: capture.EndEOF}
	headers := capture.Event{Kind: capture.KindHeaders, Leg: post.leg, Status: status, ContentType: capture.TypeUnknown}
	switch {
	case status == http.StatusBadGateway && len(body) == 0:
		// The proxy makes this up for an upstream that it cannot reach.
		end.End, end.Flags = capture.EndError, capture.NoHeaders|capture.Inferred
		r.tell(end)
		return
	case len(body) == 0 && (status == http.StatusOK || status == http.StatusMethodNotAllowed && r.served) && post.waiting > 0:
		// After a stream that ended without an event, its connection may have served a GET or a DELETE.
		end.Time, end.Flags = capture.Between(post.sent, r.now), capture.Inferred
		r.tell(end)
		return
	}
	r.tell(headers)
	if m := r.digester.Digest(body, capture.Server)[0]; m.Kind == capture.KindError || m.Kind == capture.KindResult {
		m.Leg = post.leg
		r.tell(m)
	} else if status >= 300 {
		end.Text = string(body)
	}
	r.tell(end)
}

// event takes an SSE event or a JSON body, which look the same.
func (r *snoopRun) event(l *line, post *snoopPost, body []byte) {
	if post.status == 0 {
		post.status = http.StatusOK
		headers := capture.Event{Kind: capture.KindHeaders, Leg: post.leg, Status: post.status, ContentType: capture.TypeUnknown}
		if strings.HasPrefix(strings.TrimSpace(string(body[:min(len(body), 16)])), "<") {
			headers.ContentType, post.waiting = "text/html", 0
			r.tell(headers)
			return
		}
		r.tell(headers)
	}
	for _, e := range r.messages(l, body) {
		if e.Leg = post.leg; e.Kind == capture.KindResult || e.Kind == capture.KindError {
			post.waiting--
		}
		r.tell(e)
	}
}

func (r *snoopRun) messages(l *line, body []byte) []capture.Event {
	if snoopCut(l) {
		return r.digester.Salvage(body, capture.Server)
	}
	messages := r.digester.Digest(body, capture.Server)
	if e := &messages[0]; e.Kind == capture.KindInvalid && l.raw("raw") == nil {
		var w jsonwalk.Walker
		w.Reset(body)
		// What a broken stream leaves of an event is logged as if it were whole, and plain text may be a page.
		if w.Skip(); body[0] != '{' || errors.Is(w.Err(), io.ErrUnexpectedEOF) {
			e.Flags = capture.Inferred
		}
	}
	return messages
}

func (r *snoop) finish() {
	for _, run := range r.runs.all {
		if run.flushBridge(true); run.last-run.first >= run.frames {
			r.note("The frame numbers of mcpsnoop have gaps, so answers and cancellations may be missing.")
			run.hide(capture.HidesAnswers | capture.HidesCancels)
		}
	}
}
