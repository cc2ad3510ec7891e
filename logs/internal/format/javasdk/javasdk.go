// Package javasdk reads the debug log of the Java SDK's client, which Spring AI uses too.
// At higher levels the log has only errors, and those are package errortext's.
package javasdk

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/inflight"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// Dialect is the Java client's debug log.
var Dialect = dialect.Dialect{
	Name: "Java SDK",
	Docs: "The client's log with `logging.level.io.modelcontextprotocol=DEBUG`, under any layout. Without that level " +
		"only its errors show, which are read as [error texts](error-texts.md).",
	Markers: []string{
		"Sending message for method", "JSONRPCRequest[", "JSONRPCResponse[", "Did not observe any item", "Error sending message",
		"non-OK HTTP code", "SSE stream observed an error",
	},
	Samples: []string{
		"2026-05-12T14:20:07.481+02:00 DEBUG 8120 --- [shop] [main] i.m.spec.McpClientSession : " +
			"Sending message for method tools/list\n" +
			"2026-05-12T14:20:07.512+02:00 DEBUG 8120 --- [shop] [worker-1] i.m.spec.McpClientSession : " +
			"Received response: JSONRPCResponse[jsonrpc=2.0, id=b0420a8f-1, result={tools=[]}, error=null]",
	},
	Writer:      dialect.Client,
	Shows:       dialect.Protocol | dialect.OpenLegs | dialect.Answers,
	LinesBefore: 1,
	New: func(s *dialect.Stream) dialect.Reader {
		info := dialect.LaneInfo{SDK: capture.Java, TimeoutSetting: "requestTimeout"}
		return &reader{stream: s, lane: s.NewLane(info)}
	},
}

var (
	// Sending message for method tools/call
	announced = regexp.MustCompile(`Sending message for method ([\w/]+)`)
	// Sending message JSONRPCRequest[jsonrpc=2.0, method=tools/call, id=b0420a8f-2, params=CallToolRequest[name=lookup, ...
	posted = regexp.MustCompile(
		`Sending message JSONRPCRequest\[jsonrpc=2\.0, method=([\w/]+), id=([^,]+)(?:, params=CallToolRequest\[name=([\w.-]+))?`)
	// Received response: JSONRPCResponse[jsonrpc=2.0, id=b0420a8f-2, result=null, error=JSONRPCError[code=-32602, message=...
	received = regexp.MustCompile(
		`Received [Rr]esponse: JSONRPCResponse\[jsonrpc=2\.0, id=([^,]+)` +
			`(?:, result=null, error=JSONRPCError\[code=(-?\d+), message=(.*?), data=)?`)
)

type reader struct {
	stream  *dialect.Stream
	lane    *dialect.Lane
	waiting inflight.List[*call]
	// abandoned calls have timed out, and may still get their answer.
	abandoned inflight.List[*call]
}

// call is stated once its id is known, or once it is clear that no line will give it.
type call struct {
	place        dialect.Place
	id           capture.ID
	method, tool string
	stated       bool
}

func (r *reader) Read(line *lines.Line) bool {
	text := line.String()
	r.stamp(line)
	here := r.stream.Here()
	if m := announced.FindStringSubmatch(text); m != nil && wire.IsMCPMethod(m[1]) {
		r.waiting.Add(&call{place: here, method: m[1]}, here.Time)
		return true
	}
	if m := posted.FindStringSubmatch(text); m != nil {
		r.posted(m[1], capture.StringID(m[2]), m[3])
		return true
	}
	if m := received.FindStringSubmatch(text); m != nil {
		return r.received(capture.StringID(m[1]), m[2], m[3])
	}
	return r.failed(text)
}

// stamp takes the line's time or, for an exception, that of the logger's line above it.
func (r *reader) stamp(line *lines.Line) {
	if r.stream.StampFound(line) || line.WrapperTime.Recorded {
		return
	}
	for above := range r.stream.Preceding() {
		if r.stream.StampFound(lines.Parse(above)) {
			return
		}
		if latest := r.stream.Here().Time; latest.Nano != 0 {
			// Spring's lines begin with a time that is taken off as a platform's.
			r.stream.SetTime(capture.At(time.Unix(0, latest.Nano)))
		}
	}
}

// posted takes the line of the Streamable HTTP transport, which follows the session's.
func (r *reader) posted(method string, id capture.ID, tool string) {
	r.lane.SetTransport(capture.Streamable)
	c, found := r.waiting.Find(func(c *call) bool { return c.method == method && !c.stated })
	if !found {
		c = &call{place: r.stream.Here(), method: method}
		r.waiting.Add(c, c.place.Time)
	}
	c.tool = tool
	r.state(c, id)
}

func (r *reader) state(c *call, id capture.ID) {
	if c.stated {
		return
	}
	c.stated = true
	c.id = id
	r.lane.At(c.place).Request(id, c.method, c.tool)
}

func (r *reader) received(id capture.ID, code, message string) bool {
	hasID := func(c *call) bool { return c.id == id }
	lacksID := func(c *call) bool { return !c.id.Known() }
	clue := inflight.Clue{Kind: inflight.Answer, At: r.stream.Here().Time}
	for _, fits := range []func(*call) bool{hasID, lacksID} {
		for _, list := range []*inflight.List[*call]{&r.waiting, &r.abandoned} {
			c, tie, found := list.Pick(clue, fits)
			if !found {
				continue
			}
			list.Remove(c)
			r.state(c, id)
			if code == "" {
				r.lane.Tied(tie).Result(c.id)
			} else {
				number, _ := strconv.Atoi(code)
				r.lane.Tied(tie).Error(c.id, number, message)
			}
			return true
		}
	}
	// A server logs the replies to its own requests in the same words.
	return false
}

// failed takes an error that concerns a waiting call, and reports whether there was one.
func (r *reader) failed(text string) bool {
	reading, known := catalog.Read(text)
	if !known || strings.Contains(text, "Caused by:") {
		return false
	}
	e := r.stream.Here().Mark(reading.Event())
	fits := func(c *call) bool {
		// Reactor times everything out in these words, so the call must have waited that long.
		waited, timed := e.Time.Since(c.place.Time)
		return !timed || waited >= reading.Wait*9/10
	}
	c, tie, found := r.waiting.Pick(inflight.ClueOf(&e), fits)
	if !found {
		return false
	}
	r.state(c, c.place.StandIn())
	if reading.Fact != catalog.ChannelBroke {
		e.ID = c.id
		e.Tie = tie
	}
	if reading.Transport != 0 {
		r.lane.SetTransport(reading.Transport)
	}
	r.lane.Emit(capture.Server, e)
	if reading.Fact == catalog.TimedOut {
		r.waiting.Remove(c)
		r.abandoned.Add(c, c.place.Time)
	}
	return true
}

func (r *reader) Finish() {
	for _, c := range r.waiting.All() {
		r.state(c, c.place.StandIn())
	}
}
