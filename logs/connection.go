package logs

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"mcpaudit/capture"
)

// host is what one program's log shows of any server.
type host struct {
	name string
	// hides is hidden on every transport, and hidesHTTP on all but stdio.
	hides, hidesHTTP capture.Hidden
	advice           string
}

// hostHidesHTTP is what a client leaves out that logs only its transport's errors.
const hostHidesHTTP = capture.HidesHTTP &^ capture.HidesFailures

// connection is a host's link to one server: a lane, and what is known of its transport.
type connection struct {
	*stream
	host      *host
	key       string
	transport capture.Transport
	// bridge is set where the server's process only relays to a remote one.
	bridge *hostBridge
}

// newConnection starts a lane for a server whose transport is not known yet.
func newConnection(s *stream, h *host, server string) connection {
	lane := capture.Lane{Server: server, Vantage: capture.AtClient, Hides: h.hides | h.hidesHTTP, Advice: h.advice}
	return connection{stream: s, host: h, key: s.lane(h.name+" "+strconv.Itoa(len(s.lanes)), lane)}
}

// tell emits an event of this connection.
func (c *connection) tell(e capture.Event) {
	e.Lane = c.key
	c.pass(e)
}

// pass emits an event of any lane, after those of the bridge that came before it.
func (c *connection) pass(e capture.Event) {
	c.flushBridge(e.Kind == capture.KindCancel || e.Kind == capture.KindDisconnect || e.Kind == capture.KindConnect || e.Means == capture.MeansTimeout)
	c.send(e)
}

// here returns e with the current line's time and number, for telling it later.
func (c *connection) here(e capture.Event) capture.Event {
	e.Time, e.Record = c.now, c.line
	return e
}

// use declares the transport. Behind a bridge, that is the bridge's own.
func (c *connection) use(transport capture.Transport) {
	if c.bridge != nil && transport == capture.Stdio || transport == c.transport {
		return
	}
	c.transport = transport
	c.amend(c.key, func(lane *capture.Lane) {
		if lane.Transport, lane.Hides = transport, lane.Hides|c.host.hidesHTTP; transport == capture.Stdio {
			lane.Hides &^= c.host.hidesHTTP
		}
	})
}

func (c *connection) hide(things capture.Hidden) {
	c.amend(c.key, func(lane *capture.Lane) { lane.Hides |= things })
}

// isProcess reports whether the host is known to have started the server itself.
func (c *connection) isProcess() bool { return c.transport == capture.Stdio || c.bridge != nil }

func (c *connection) isHTTP() bool { return c.transport != 0 && !c.isProcess() }

// disconnect returns the end of the transport.
func (c *connection) disconnect(end capture.End) capture.Event {
	e := capture.Event{Kind: capture.KindDisconnect, End: end}
	if c.isProcess() {
		e.Transport = capture.Stdio
	}
	return c.here(e)
}

// vanished returns a close of the transport that the host has not announced.
// Hosts do announce most of their own, so a process has probably ended.
func (c *connection) vanished() capture.Event {
	if !c.isProcess() {
		return c.disconnect(capture.EndError | capture.EndClientAbort)
	}
	e := c.disconnect(capture.EndError)
	e.Flags = capture.Inferred
	return e
}

// unparsed takes output of the server that the client could not read as a message.
func (c *connection) unparsed(text []byte) {
	e := capture.Event{Kind: capture.KindInvalid}
	start := bytes.IndexByte(text, '{')
	switch {
	case len(bytes.TrimSpace(text)) == 0:
	case start >= 0 && bytes.Contains(text, []byte("jsonrpc")):
		m := c.digester.Digest(text[start:], capture.Server)[0]
		if m.Method == "" && m.ID.Known() {
			e.ID = m.ID
		}
		c.tell(e)
	case c.isHTTP():
		c.tell(e)
	case !c.isProcess():
		// It is stray output on stdio, and a malformed event otherwise.
		c.hide(capture.HidesInvalid)
	}
}

// hostStray matches what V8 and Bun say of a line that does not even start as a message.
var hostStray = regexp.MustCompile(`Unexpected token '.{1,2}', "[^{]|Unexpected token \S+ in JSON at position [0-4]\b|Unexpected end of JSON input|` +
	`after JSON at position \d\b|after (array element|minus sign) in JSON at position \d\b|Unexpected identifier|Unrecognized token`)

// complaint emits an error of the client's transport, as [sdkError] has read it.
func (c *connection) complaint(e capture.Event) {
	switch {
	case e.Kind == capture.KindInvalid && !c.isHTTP() && hostStray.MatchString(e.Text):
		// Stray output is skipped, unless it had no line end and took an answer with it.
		c.hide(capture.HidesInvalid)
	case e.Kind == capture.KindInvalid:
		// A parser quotes what it could not read.
		e.Text = ""
		c.tell(e)
	case e.Kind != 0:
		c.tell(e)
	}
}

// command takes the command line of the server's process, and keeps none of it.
func (c *connection) command(text string) {
	if c.use(capture.Stdio); strings.Contains(text, "mcp-remote") {
		c.useBridge()
	}
}

// salvaged returns the messages of a line, which may have been cut short.
func (c *connection) salvaged(data []byte, from capture.Side) []capture.Event {
	messages := c.digester.Salvage(data, from)
	if m := &messages[0]; m.Kind == capture.KindInvalid && from == capture.Server && !m.ID.Known() && !c.isHTTP() && !bytes.Contains(data, []byte(`"jsonrpc"`)) {
		// A server's own JSON log on stdout.
		return nil
	}
	return messages
}
