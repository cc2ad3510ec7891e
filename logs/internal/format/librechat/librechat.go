// Package librechat reads LibreChat's debug log, which has each MCP message's method and id.
// Its console has only the errors, and those are package errortext's.
package librechat

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// Dialect is LibreChat's debug log.
var Dialect = dialect.Dialect{
	Name: "LibreChat",
	Docs: "`logs/debug-DATE.log`, written with `DEBUG_LOGGING=true`. Releases of 2025 log what is sent and no answers, " +
		"so a broken stream alone is no finding there: it may be the standalone GET's, and a call that was waiting " +
		"logs its own error when it times out. " +
		"The console has only the errors, which are read as [error texts](error-texts.md).",
	Markers: []string{"[MCP]["},
	Samples: []string{
		"2026-06-02T08:10:04.325Z debug: [MCP][User: 64f0c2aa][billing] Transport sending: method=tools/call id=5\n" +
			"2026-06-02T08:10:04.412Z debug: [MCP][User: 64f0c2aa][billing] Transport received: method=response id=5",
	},
	Writer:  dialect.Client,
	Shows:   dialect.Protocol | dialect.OpenLegs | dialect.Cancels,
	MayShow: dialect.Answers | dialect.Progress | dialect.ServerRequests | dialect.Strays,
	New:     func(s *dialect.Stream) dialect.Reader { return &reader{stream: s} },
}

var (
	// [MCP][User: 64f0c2aa][billing] Transport sending: method=tools/call id=5
	// [MCP][billing][list_invoices][User: 64f0c2aa] Error calling MCP tool: MCP error -32001: Request timed out
	prefixed = regexp.MustCompile(`\[MCP\](?:\[User: ([^\]]*)\])?\[([^\]]+)\](?:\[[^\]:]+\])?(?:\[User: ([^\]]*)\])? (.*)`)
	// method=response id=5
	summary = regexp.MustCompile(`^method=(\S+) id=(\S+)`)
	// Creating streamable-http transport: http://localhost:4100/mcp
	creating = regexp.MustCompile(`^Creating (streamable-http|SSE) transport: (\S+)`)
)

type reader struct {
	stream      *dialect.Stream
	connections dialect.Roster[connection]
}

// connection is one user's, or the application's, to one server. Each has its own ids.
type connection struct {
	lane *dialect.Lane
	url  string
	// waiting holds the requests that have no answer in the log, which in the releases of 2025 are all.
	waiting inflight.List[call]
	// lastID is that of the latest request. The SDK counts them up.
	lastID capture.ID
}

type call struct {
	id           capture.ID
	method, tool string
	sent         capture.Time
}

func (r *reader) Read(line *lines.Line) bool {
	text := line.String()
	if line.IsJSON {
		text = line.Str("message")
	}
	m := prefixed.FindStringSubmatch(text)
	if m == nil {
		return false
	}
	r.stream.StampFound(line)
	c := r.connection(cmp.Or(m[1], m[3]), m[2])
	message := m[4]
	if sent, ok := strings.CutPrefix(message, "Transport sending: "); ok {
		c.sent(r.message(capture.Client, sent, c), r.stream.Here())
		return true
	}
	if received, ok := strings.CutPrefix(message, "Transport received: "); ok {
		c.received(r.message(capture.Server, received, c))
		return true
	}
	if transport := creating.FindStringSubmatch(message); transport != nil {
		c.connecting(transport[1], transport[2])
		return false
	}
	if c.waiting.Len() == 0 {
		// A user's call may go through the application's connection.
		c = r.connection("", m[2])
	}
	return c.failed(m[0], r.stream.Here())
}

func (r *reader) connection(user, server string) *connection {
	name := user + "\x00" + server
	return r.connections.Get(name, func() *connection {
		info := dialect.LaneInfo{Server: server, SDK: capture.TypeScript, TimeoutSetting: "the server's timeout in librechat.yaml"}
		// A lane's name is stored, and a user's id is personal.
		return &connection{lane: r.stream.NewLane(info)}
	})
}

// message reads a summary or, in the releases of 2025, the message itself, which may be cut.
func (r *reader) message(sender capture.Side, text string, c *connection) capture.Event {
	m := summary.FindStringSubmatch(text)
	if m == nil {
		return r.stream.Messages(sender, []byte(text))[0]
	}
	c.lane.Show(dialect.Answers | dialect.Progress | dialect.ServerRequests | dialect.Strays)
	method := m[1]
	id := cmp.Or(lines.ID([]byte(m[2])), capture.StringID(m[2]))
	switch {
	case method == "response":
		return capture.Event{Kind: capture.KindResult, ID: id}
	case m[2] != "none":
		return capture.Event{Kind: capture.KindRequest, ID: id, Method: method}
	case method == "notifications/cancelled":
		return capture.Event{Kind: capture.KindCancel}
	}
	return capture.Event{Kind: capture.KindNotification, Method: method}
}

func (c *connection) connecting(transport, url string) {
	c.url = url
	if transport == "SSE" {
		c.lane.SetTransport(capture.Legacy)
	} else {
		c.lane.SetTransport(capture.Streamable)
	}
}

func (c *connection) sent(e capture.Event, here dialect.Place) {
	switch {
	case e.Kind == capture.KindInvalid || e.Kind == capture.KindOpaque:
		// The line was cut before its method.
		return
	case e.Method == "notifications/initialized":
		// LibreChat starts to log what it receives only after the handshake.
		if handshake, ok := c.waiting.Take(func(w call) bool { return w.method == "initialize" }); ok {
			c.lane.Result(handshake.id)
		}
	case e.Kind == capture.KindRequest:
		if e.Method == "initialize" {
			c.lane.Connected(0)
			c.waiting.Clear()
			c.lastID = ""
		}
		// A long request is cut before its id.
		e.ID = cmp.Or(e.ID, c.nextID(), here.StandIn())
		c.lastID = e.ID
		c.waiting.Add(call{e.ID, e.Method, e.Name, here.Time}, here.Time)
	}
	c.lane.URL(c.url).Emit(capture.Client, e)
}

// nextID returns the id that follows the latest, or "".
func (c *connection) nextID() capture.ID {
	last, err := strconv.Atoi(string(c.lastID))
	if err != nil {
		return ""
	}
	return capture.ID(strconv.Itoa(last + 1))
}

func (c *connection) received(e capture.Event) {
	if e.Kind == capture.KindResult || e.Kind == capture.KindError {
		c.waiting.Take(func(w call) bool { return w.id == e.ID })
	}
	c.lane.Emit(capture.Server, e)
}

// failed takes an error that concerns a waiting request, and reports whether there was one.
func (c *connection) failed(text string, here dialect.Place) bool {
	reading, known := catalog.Read(text)
	if !known || c.waiting.Len() == 0 {
		return false
	}
	e := reading.Event()
	switch reading.Fact {
	case catalog.StreamBroke, catalog.ChannelBroke, catalog.Unreadable:
		c.lane.Emit(capture.Server, e)
		return true
	}
	if reading.Fact == catalog.Answered {
		if reading.Code != 0 || reading.Method == "" {
			return false
		}
		// The SDK puts its code before every error that a server has sent.
		e = capture.Event{
			Kind: capture.KindSettled, Means: capture.MeansFailure,
			Failure: capture.FailedConnection | capture.FailedAuth | capture.FailedStatus,
		}
	}
	e = here.Mark(e)
	failed, tie, found := c.waiting.Pick(inflight.ClueOf(&e), func(w call) bool { return w.fits(reading, here) })
	if !found {
		return false
	}
	if reading.Method == "" {
		// It is the transport's error. The caller's own may follow, and names the tool.
		tie = capture.BestFit
	} else {
		c.waiting.Remove(failed)
	}
	e.ID = failed.id
	c.lane.Tied(tie).Emit(capture.Server, e)
	if e.Kind != capture.KindSettled {
		c.lane.Tied(tie).Failed(failed.id)
	}
	return true
}

// atOnce is how soon after its line a POST finds that nothing listens. A later failure may be that of the GET.
const atOnce = 2 * time.Second

// fits reports whether an error may be this call's.
func (w call) fits(err catalog.Reading, here dialect.Place) bool {
	if err.Method != "" {
		return w.method == err.Method && (w.tool == "" || err.Tool == "" || w.tool == err.Tool)
	}
	wait, timed := here.Time.Since(w.sent)
	return err.Fact == catalog.Unreachable && timed && wait < atOnce
}
