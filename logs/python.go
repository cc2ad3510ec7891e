package logs

import (
	"bytes"
	"slices"

	"mcpaudit/capture"
)

// pythonLog reads the lines of the Python SDK's client, with those of httpx and
// httpcore beneath it. Only the SDK's lines name a request, and only at DEBUG,
// so the rest is placed by what was in flight.
type pythonLog struct {
	*stream
	key string
	// step counts the lines that it has seen.
	step int
	// debug, httpx and httpcore say which loggers have been heard, and events that the server has sent SSE.
	debug, httpx, httpcore, events bool
	// blurred is what the log would show, had its lines not been ambiguous.
	blurred capture.Hidden
	// sessions holds the latest sessions, with the one last used at the end.
	sessions []*pySession
	// posts holds the latest messages of which more may be heard, in the order sent.
	posts []*pyPost
	// asked counts the server's requests that have no reply.
	asked int

	pyResponses
	pyBodies
	pyTimeouts
	literal []byte
}

func newPythonLog(s *stream) reader { return &pythonLog{stream: s} }

func (r *pythonLog) read(l *line) bool {
	r.step++
	text, stamp := pyRecord(l)
	m, at := findPyMessage(text)
	switch {
	case m == nil:
		return r.readApplication(text, stamp)
	case r.key == "" && !m.opens:
		if m.start == httpxRequest {
			// At INFO, the next line may show that this was an initialize.
			r.latest = parseResponse(text[at+len(m.start):])
		}
		return false
	case m.start == "Sending client message: " && messageLiteral(text[at+len(m.start):]) == nil && r.key == "":
		return false
	}
	r.begin(text[:at], stamp)
	m.take(r, bytes.TrimSpace(text[at+len(m.start):]))
	return true
}

// begin takes a line as the client's, with its time from stamp or else from its prefix.
func (r *pythonLog) begin(prefix []byte, stamp string) {
	if r.key == "" {
		r.key = r.lane("python-sdk", capture.Lane{Vantage: capture.AtClient, SDK: capture.Python})
	}
	if stamp == "" {
		stamp = string(findStamp(prefix))
	}
	if stamp != "" {
		r.stamp(stamp)
	}
}

// mark is the place of an earlier line. Its step gives the order, which its
// number does not in an export that had to be sorted.
type mark struct {
	line, step int
	time       capture.Time
}

func (r *pythonLog) here() mark { return mark{r.line, r.step, r.now} }

func (m mark) before(other mark) bool { return m.step < other.step }

// untimed returns the mark for an event that the line implies, and does not time.
func (m mark) untimed() mark { return mark{m.line, m.step, m.time.Next()} }

// put emits an event of the line at the mark.
func (r *pythonLog) put(at mark, e capture.Event) {
	e.Lane, e.Record, e.Time = r.key, at.line, at.time
	r.sendEarlier(e)
}

// messageLiteral returns the part of a message's repr that starts with its class, or nil.
func messageLiteral(text []byte) []byte {
	if bytes.HasPrefix(text, []byte("jsonrpc=")) {
		return slices.Concat([]byte("Message("), text, []byte(")"))
	}
	head := text[:min(len(text), len("SessionMessage(message=JSONRPCMessage(root=JSONRPC"))]
	if n := bytes.LastIndex(head, []byte("root=JSONRPC")); n >= 0 {
		return text[n+len("root="):]
	}
	if n := bytes.Index(head, []byte("JSONRPC")); n >= 0 {
		return text[n:]
	}
	return nil
}

// digest reads the repr of a JSON-RPC message.
func (r *pythonLog) digest(text []byte, from capture.Side) capture.Event {
	r.debug = true
	r.literal = appendLiteral(r.literal[:0], messageLiteral(text))
	return r.digester.Salvage(r.literal, from)[0]
}

func (r *pythonLog) sending(text []byte) {
	r.placeEnds(false)
	e := r.digest(text, capture.Client)
	if e.Kind == capture.KindOpaque {
		r.blurred |= capture.HidesCancels
		return
	}
	p := &pyPost{mark: r.here(), message: e}
	switch e.Kind {
	case capture.KindRequest:
		r.chooseSession(p)
		r.timedOut = false
	case capture.KindResult, capture.KindError:
		r.asked = max(0, r.asked-1)
	case capture.KindCancel:
		if calls := r.filter(func(c *pyPost) bool { return c.isCall() && c.message.ID == e.ID && !c.abandoned }); len(calls) > 0 {
			r.announce(calls[0])
			calls[0].abandoned, p.session = true, calls[0].session
		}
	}
	if p.session == nil {
		p.session = r.current()
	}
	if r.remember(p); len(p.rivals) == 0 {
		r.announce(p)
	}
}

func (r *pythonLog) receiving(text []byte) {
	if messageLiteral(text) == nil {
		return
	}
	r.placeEnds(false)
	e := r.digest(text, capture.Server)
	r.events = true
	var calls []*pyPost
	switch e.Kind {
	case capture.KindResult, capture.KindError:
		calls = r.filter(func(p *pyPost) bool { return p.isCall() && p.message.ID == e.ID && p.state != pyRead })
	case capture.KindProgress:
		calls = r.filter(func(p *pyPost) bool { return p.isCall() && p.message.Token == e.Token && p.state != pyRead })
	}
	if len(calls) == 0 {
		if e.Kind == capture.KindRequest {
			r.asked++
		}
		s := r.current()
		e.Session, e.URL = s.id, s.url
		r.put(r.here(), e)
		return
	}
	p := likeliest(calls)
	if r.takeStream(p); e.Kind == capture.KindProgress {
		r.about(p, r.here(), e)
		return
	}
	if len(calls) > 1 {
		// Sessions count from the same id, and the line names none.
		for _, rival := range calls {
			rival.doubtful = rival != p
		}
	}
	r.answered(p, e)
}

// likeliest picks among calls that a line fits equally: the oldest whose stream is open and awaited.
func likeliest(calls []*pyPost) *pyPost {
	for _, state := range []pyState{pyStreaming, pySent} {
		if n := slices.IndexFunc(calls, func(p *pyPost) bool { return p.state == state && !p.abandoned }); n >= 0 {
			return calls[n]
		}
	}
	return calls[len(calls)-1]
}

func (r *pythonLog) answered(p *pyPost, answer capture.Event) {
	p.doubtful = false
	r.about(p, r.here(), answer)
	if !p.session.legacy {
		// The client drops a stream once it has the answer.
		r.about(p, r.here(), capture.Event{Kind: capture.KindEnd, End: capture.EndClientAbort})
	}
	switch p.challenge = nil; {
	case p.state == pySent && p.session.legacy && r.httpx:
		// Its 202 is still to come.
		p.message.Kind = capture.KindNotification
	case r.asked > 0:
		// The client reads no answer while it handles a request of the server's, so this call may yet time out.
		p.state = pyRead
	default:
		r.forget(p)
	}
}

const pyAdvice = "Set the Python loggers mcp, httpx and httpcore to DEBUG, with %(asctime)s in the format."

// finish declares what the loggers that were heard leave out.
func (r *pythonLog) finish() {
	if r.key == "" {
		return
	}
	r.finishResponses()
	r.finishBodies()
	for _, p := range r.posts {
		if r.debug {
			r.announce(p)
		}
	}
	hides := capture.HidesUnfinished | r.blurred
	if !r.httpx {
		hides |= capture.HidesHeaders | capture.HidesFailures | capture.HidesDeletes
	}
	complete := r.debug && r.httpx && r.httpcore
	if !complete {
		if hides |= capture.HidesCleanEnds | capture.HidesBreaks; !r.events && (!r.httpx || !r.debug) {
			hides |= capture.HidesAnswers
		}
	}
	if !r.debug {
		hides |= capture.HidesHTTP&^capture.HidesFailures | capture.HidesProgress | capture.HidesServerRequests | capture.HidesStrays
		r.note("The Python SDK names no request below DEBUG, so only the calls that failed or timed out are listed.")
	}
	r.amend(r.key, func(lane *capture.Lane) {
		if lane.Hides = hides; !complete {
			lane.Advice = pyAdvice
		}
	})
}
