package logs

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/clock"
)

// toolLog follows one server of a host that logs its calls by the tool's name,
// with no ids. Each call gets a stand-in id.
type toolLog struct {
	connection
	server string
	// waiting holds the calls of each tool in the order sent, and latest is the last of all.
	waiting map[string][]*toolCall
	latest  *toolCall
	// abandoned are the calls to which a late answer may belong.
	abandoned []*toolCall
	// handshake is the initialize that is under way.
	handshake *toolCall
	// closed is a close of the transport, held until its effect is known. During a
	// handshake it may still be the previous process's.
	closed capture.Event
	// used says that the connection has come up, and started that it has at least been tried.
	used, started bool
	calls         int
}

type toolCall struct {
	request capture.Event
	// told says that the request has been emitted, and done that it has settled.
	told, done bool
	// suspect is a POST that failed while this call was the latest.
	suspect capture.Event
}

// toolRivals is how many calls of one tool are told apart.
const toolRivals = 64

// toolHides is what a log of calls and their outcomes leaves out.
const toolHides = capture.HidesProgress | capture.HidesServerRequests

func newToolLog(s *stream, h *host, server string) *toolLog {
	return &toolLog{connection: newConnection(s, h, server), server: server, waiting: map[string][]*toolCall{}}
}

func (t *toolLog) newCall(method, tool string) *toolCall {
	t.calls++
	id := capture.StandIn(strconv.Itoa(t.calls))
	return &toolCall{request: t.here(capture.Event{Kind: capture.KindRequest, From: capture.Client, Lane: t.key, ID: id, Method: method, Name: tool})}
}

// about emits an event of a call, on the connection that carried it.
func (t *toolLog) about(c *toolCall, events ...capture.Event) {
	if !c.told {
		c.told = true
		t.pass(c.request)
	}
	for _, e := range events {
		shared := e.Kind == capture.KindDisconnect || e.Kind == capture.KindEnd && e.Transport == capture.Legacy
		if e.Lane = c.request.Lane; !shared {
			e.ID = c.request.ID
		}
		if e.Kind != 0 {
			t.pass(e)
		}
	}
}

// start begins a connection. The tries that lead up to one share its lane, so
// that a repeated initialize is seen as such.
func (t *toolLog) start() {
	t.flushClose()
	if c := t.handshake; c != nil && t.closed.Kind == 0 && c.suspect.Kind == 0 {
		if !c.told {
			c.request = t.here(c.request)
		}
		return
	}
	t.endHandshake()
	if t.used {
		t.tell(capture.Event{Kind: capture.KindConnect})
		t.connection, t.abandoned = newConnection(t.stream, t.host, t.server), nil
	}
	t.handshake, t.used, t.started = t.newCall("initialize", ""), false, true
	t.latest = t.handshake
}

// connected takes any sign that the handshake is over.
func (t *toolLog) connected() {
	t.flushClose()
	if c := t.handshake; c != nil {
		t.about(c, capture.Event{Kind: capture.KindSettled, Means: capture.MeansResult})
		c.done = true
	}
	t.handshake, t.closed, t.used, t.started = nil, capture.Event{}, true, true
}

// notConnected takes the error of a handshake, which hosts log several times.
func (t *toolLog) notConnected(text string) {
	if !t.started {
		t.start()
	}
	if c := t.handshake; c != nil {
		if e := callError(text); e.Kind != capture.KindSettled && t.closed.End == capture.EndClientAbort {
			t.about(c, t.closed)
		}
		t.fail(c, text)
		t.handshake, t.closed = nil, capture.Event{}
	}
}

// toolPatience is the least that a host waits for a handshake.
const toolPatience = 30 * time.Second

// endHandshake emits what is known of a handshake whose outcome was never logged.
func (t *toolLog) endHandshake() {
	c, closed := t.handshake, t.closed
	if t.handshake, t.closed = nil, (capture.Event{}); c == nil {
		return
	}
	c.done = true
	switch wait, _ := closed.Time.Since(c.request.Time); {
	case closed.Kind != 0 && wait >= toolPatience && clock.IsRound(wait):
		t.about(c, c.suspect, capture.Event{Kind: capture.KindCancel, From: capture.Client, Time: closed.Time, Record: closed.Record})
	case c.suspect.Kind != 0 || closed.Kind != 0 && (c.told || closed.End != capture.EndClientAbort):
		t.about(c, c.suspect, closed)
	}
}

// close takes the end of the transport.
func (t *toolLog) close(e capture.Event) {
	if t.closed.Kind == 0 {
		t.closed = e
	}
}

func (t *toolLog) flushClose() {
	if t.handshake == nil && t.closed.Kind != 0 {
		t.tell(t.closed)
		t.closed = capture.Event{}
	}
}

func (t *toolLog) call(tool string) *toolCall {
	t.connected()
	c := t.newCall("tools/call", tool)
	t.waiting[tool], t.latest = append(t.waiting[tool], c), c
	return c
}

// running takes a reminder, which stands in for a start that is not in the log.
func (t *toolLog) running(tool string, took time.Duration) {
	if len(t.waiting[tool]) == 0 {
		c := t.call(tool)
		c.request.Time = t.ago(took)
		t.about(c)
	}
}

// ago returns the start of a call that has taken so long, or -1 for an unknown time.
func (t *toolLog) ago(took time.Duration) capture.Time {
	if took < 0 || !t.now.Recorded {
		return t.now.Next()
	}
	return t.now.Add(-took)
}

// take removes the call of a tool that has just settled. Overlapping calls differ
// only by how long they took; without that, it is the newest that succeeds and
// the oldest that fails.
func (t *toolLog) take(tool string, took time.Duration, failed bool) *toolCall {
	t.running(tool, took)
	all := t.waiting[tool]
	pick, start := len(all)-1, t.ago(took)
	miss := func(i int) time.Duration { return time.Duration(all[i].request.Time.Nano - start.Nano).Abs() }
	for i := pick - 1; i >= max(0, len(all)-toolRivals); i-- {
		if start.Recorded && miss(i) < miss(pick) || !start.Recorded && failed && all[i].request.Lane == t.key {
			pick = i
		}
	}
	c := all[pick]
	if t.waiting[tool] = slices.Delete(all, pick, pick+1); len(all) == 1 {
		delete(t.waiting, tool)
	}
	c.done = true
	return c
}

func (t *toolLog) succeeded(tool string, took time.Duration) {
	t.about(t.take(tool, took, false), capture.Event{Kind: capture.KindResult})
}

// toolError takes a tool's own error, which is an answer. Its text is kept only
// where it relays another client's timeout.
func (t *toolLog) toolError(tool string, took time.Duration, text string) {
	e := capture.Event{Kind: capture.KindResult}
	if strings.Contains(text, "-32001: Request timed out") {
		e.Kind, e.Means = capture.KindError, capture.MeansRelayedTimeout
	}
	t.about(t.take(tool, took, false), e)
}

func (t *toolLog) failed(tool string, took time.Duration, text string) {
	// A POST is refused at once, so that is the newest call's fate.
	e := callError(text)
	t.fail(t.take(tool, took, e.Kind != capture.KindHeaders), text)
}

func (t *toolLog) fail(c *toolCall, text string) {
	t.flushClose()
	c.done = true
	e := callError(text)
	overHTTP := e.Kind == capture.KindHeaders || e.Kind == capture.KindEnd
	switch {
	case e.Kind == 0 || overHTTP && t.transport == capture.Stdio:
		t.about(c, c.suspect, capture.Event{Kind: capture.KindError, Flags: capture.Inferred})
	case callFailed(&e):
		if e.Kind == capture.KindDisconnect {
			t.about(c, c.suspect)
			e = t.vanished()
		} else if t.latest != nil {
			t.latest.suspect = capture.Event{}
		}
		t.about(c, e, capture.Event{Kind: capture.KindSettled, Means: capture.MeansFailure})
	case e.Kind == capture.KindSettled || e.Kind == capture.KindCancel:
		t.about(c, c.suspect, e)
		t.abandoned = append(t.abandoned[max(0, len(t.abandoned)-toolRivals):], c)
	default:
		t.about(c, e)
	}
}

// transportError takes what the SDK reports through onerror, which names no call.
func (t *toolLog) transportError(text string) {
	t.flushClose()
	var e capture.Event
	sdkError(&e, text)
	isResponse := e.Kind == capture.KindResult || e.Kind == capture.KindError
	switch n := len(t.abandoned); {
	case isResponse && n > 0:
		e.Flags |= capture.Inferred
		t.about(t.abandoned[n-1], e)
		t.abandoned = t.abandoned[:n-1]
	case isPostFailure(&e):
		// If the POST was a call's, a line that names the call follows. What cannot
		// connect while a call waits is the GET that tries to resume a stream.
		if c := t.latest; c != nil && !c.done && (c == t.handshake || e.Kind == capture.KindHeaders) {
			e.Flags |= capture.Inferred
			c.suspect = t.here(e)
		}
	default:
		t.complaint(e)
	}
}

func (t *toolLog) finish() {
	if t.source.Last.Nano-t.closed.Time.Nano < int64(time.Second) {
		// A call's answer can be logged just after the close.
		t.closed.Flags |= capture.Inferred
	}
	t.flushClose()
	t.endHandshake()
	t.flushBridge(true)
	if c := t.latest; c != nil && !c.done {
		t.about(c, c.suspect)
	}
}
