package host

import (
	"bytes"
	"regexp"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// Connection is a host's link to one server: a lane, and what is known of its transport.
//
// Its dialect declares in Shows what the log has on any transport, and [dialect.HTTP] in MayShow: on stdio there
// is no HTTP to hide.
type Connection struct {
	Lane *dialect.Lane

	stream    *dialect.Stream
	transport capture.Transport
	// stdioShows is what the lane hides unless its transport is stdio.
	stdioShows dialect.Shows
	// bridge is set where the server's process only relays to a remote one.
	bridge *bridge
	// death is what the stderr has said of the process's end, since its last answer.
	death *capture.Trigger
}

// NewConnection starts a lane for a server whose transport is not known yet.
func NewConnection(stream *dialect.Stream, program *Program, server string) *Connection {
	c := &Connection{Lane: program.NewLane(stream, server), stream: stream}
	for thing := dialect.Shows(1); thing <= dialect.HTTP; thing <<= 1 {
		if thing&dialect.HTTP != 0 && !c.Lane.Shows(thing) {
			c.stdioShows |= thing
		}
	}
	return c
}

// Emit states a fact, after those of the bridge that came before it. An event without a Kind is dropped.
func (c *Connection) Emit(e capture.Event) {
	if e.Kind == 0 {
		return
	}
	endsWait := e.Kind == capture.KindCancel || e.Kind == capture.KindDisconnect || e.Kind == capture.KindConnect ||
		e.Means == capture.MeansTimeout
	c.flushBridge(endsWait)
	c.flushSupergateway(e.Kind == capture.KindDisconnect || e.Kind == capture.KindConnect)
	if c.takeSupergatewayError(e) {
		return
	}
	if e.Kind == capture.KindResult || e.Kind == capture.KindConnect {
		c.death = nil
	}
	if e.Kind == capture.KindDisconnect && e.End.May(capture.EndError) && c.death != nil {
		e.Trigger = c.death
	}
	c.Lane.Emit(e.From, e)
}

// Finish states what is still held.
func (c *Connection) Finish() {
	c.flushBridge(true)
	c.flushSupergateway(true)
}

// Transport returns the transport, or 0 if it is unknown. Behind a bridge, it is the bridge's own.
func (c *Connection) Transport() capture.Transport { return c.transport }

// Use declares the transport, if one is given. That a bridge is reached over stdio says nothing of it.
func (c *Connection) Use(transport capture.Transport) {
	toBridge := c.bridge != nil && transport == capture.Stdio
	if transport != 0 && transport != c.transport && !toBridge {
		c.setTransport(transport)
	}
}

func (c *Connection) setTransport(transport capture.Transport) {
	c.transport = transport
	c.Lane.SetTransport(transport)
	if transport == capture.Stdio {
		c.Lane.Show(c.stdioShows)
	} else {
		c.Lane.Hide(c.stdioShows)
	}
}

func (c *Connection) hideOverHTTP(things dialect.Shows) {
	if c.transport != capture.Stdio {
		c.Lane.Hide(things)
	}
}

// IsProcess reports whether the host is known to have started the server itself.
func (c *Connection) IsProcess() bool { return c.transport == capture.Stdio || c.bridge != nil }

// IsHTTP reports whether the host is known to speak HTTP itself.
func (c *Connection) IsHTTP() bool { return c.transport != 0 && !c.IsProcess() }

// Disconnect returns the end of the transport, for [Connection.Emit].
func (c *Connection) Disconnect(at dialect.Place, ways capture.End) capture.Event {
	e := capture.Event{Kind: capture.KindDisconnect, End: ways}
	if c.IsProcess() {
		e.Transport = capture.Stdio
	}
	return at.Mark(e)
}

// Vanished returns a close of the transport that the host has not announced. Hosts do announce most of their own,
// so a process has probably ended.
func (c *Connection) Vanished(at dialect.Place) capture.Event {
	if !c.IsProcess() {
		return c.Disconnect(at, capture.EndError|capture.EndClientAbort)
	}
	e := c.Disconnect(at, capture.EndError)
	e.Flags = capture.Inferred
	return e
}

// Command takes the command line of the server's process, and keeps none of it.
func (c *Connection) Command(text string) {
	c.Use(capture.Stdio)
	if wire.MayBeBridge(text) {
		c.UseBridge()
	}
}

// Messages returns the messages of a line, which may have been cut short. They are valid until the next call.
func (c *Connection) Messages(sender capture.Side, data []byte) []capture.Event {
	messages := c.stream.Messages(sender, data)
	unreadable := messages[0].Kind == capture.KindInvalid && !messages[0].ID.Known()
	onStdout := sender == capture.Server && !c.IsHTTP()
	if unreadable && onStdout && !IsMeantAsMessage(data) {
		// It is a server's own JSON log.
		return nil
	}
	return messages
}

// IsMeantAsMessage tells a server's faulty message from a line of its own JSON log.
//
//	{"id":1,"result":{},"took":3}
func IsMeantAsMessage(data []byte) bool {
	if bytes.Contains(data, []byte(`"jsonrpc"`)) {
		return true
	}
	object := lines.Parse(data)
	return object.Has("id") && (object.Has("result") || object.Has("error"))
}

// StrayOutput is the trigger of an answer that the client could not read for the text before it.
var StrayOutput = &capture.Trigger{
	Kind: capture.TriggerStrayOutput,
	What: "the server wrote other text to stdout, on the answer's line",
}

// Unparsed takes output of the server that the client could not read as a message.
func (c *Connection) Unparsed(text []byte) {
	text = bytes.TrimSpace(text)
	if len(text) == 0 {
		return
	}
	e := capture.Event{Kind: capture.KindInvalid}
	start := bytes.IndexByte(text, '{')
	switch {
	case start >= 0 && bytes.Contains(text, []byte("jsonrpc")):
		message := c.stream.WholeMessages(capture.Server, text[start:])[0]
		if message.Method == "" && message.ID.Known() {
			e.ID = message.ID
		}
		if start > 0 && !c.IsHTTP() {
			e.Trigger = StrayOutput
		}
		c.Emit(e)
	case c.IsHTTP():
		c.Emit(e)
	case !c.IsProcess():
		// It is stray output on stdio, and a malformed event otherwise.
		c.Lane.Hide(dialect.Invalid)
	}
}

// Complain takes an error of the client's transport, which names no request.
func (c *Connection) Complain(at dialect.Place, err Error) {
	e := at.Mark(err.transportEvent())
	if e.Kind == capture.KindInvalid && !c.IsHTTP() && startsAsNoMessage.MatchString(err.text) {
		c.Stray(at, err.text)
		return
	}
	c.Emit(e)
}

// What V8 and Bun say of a line that does not even start as a message:
//
//	Unexpected token 'S', "Server sta"... is not valid JSON
//	JSON Parse error: Unexpected identifier "Fetching"
var startsAsNoMessage = regexp.MustCompile(`Unexpected token '.{1,2}', "[^{]|` +
	`Unexpected token \S+ in JSON at position [0-4]\b|Unexpected end of JSON input|` +
	`after (JSON|array element in JSON|minus sign in JSON) at position \d\b|Unexpected identifier|Unrecognized token`)

// V8 quotes ten characters of the line, which may reach a message:
//
//	Unexpected token 'd', "done{"json"... is not valid JSON
var quotesMessage = regexp.MustCompile(`Unexpected token '.{1,2}', "[^{]{1,8}\{"[jri]`)

// Stray takes a parser's complaint about a line on stdout. The client skips such a line, which does no harm unless
// the text had no line end, and took an answer with it.
func (c *Connection) Stray(at dialect.Place, complaint string) {
	if quotesMessage.MatchString(complaint) {
		c.Emit(at.Mark(capture.Event{Kind: capture.KindInvalid, Trigger: StrayOutput}))
		return
	}
	c.Emit(at.Mark(capture.Event{
		Kind: capture.KindInvalid, Tie: capture.Shared, Trigger: StrayOutput, Flags: capture.LikelyTrigger,
	}))
}

// Received states a message from the server's process or address. An error that a bridge made up is no answer.
func (c *Connection) Received(e capture.Event) {
	c.flushBridge(false)
	if e.Kind != capture.KindError {
		c.Emit(e)
		return
	}
	err := ReadError(e.Text)
	err.forCall = catalog.CodedError(e.Code, e.Text)
	if err.isBridges() {
		c.UseBridge()
	}
	switch {
	case c.bridge != nil && c.bridge.refused && err.Fact != catalog.LegEnded:
		// The bridge has logged why.
		c.Emit(dialect.PlaceOf(&e).Mark(capture.Event{Kind: capture.KindSettled, ID: e.ID, Means: capture.MeansFailure}))
	case err.isBridges():
		for _, fact := range c.CallFacts(dialect.PlaceOf(&e), err, Unknown) {
			if fact.Transport != capture.Legacy {
				fact.ID = e.ID
			}
			c.Emit(fact)
		}
	default:
		c.Emit(e)
	}
}
