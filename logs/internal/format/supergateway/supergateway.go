// Package supergateway reads the output of supergateway, which serves a stdio server over HTTP, or a remote one
// over stdio. It was checked against supergateway 4.0.0.
package supergateway

import (
	"bytes"

	"mcpaudit/capture"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/literal"
)

const prefix = "[supergateway] "

// Dialect is supergateway's output.
var Dialect = dialect.Dialect{
	Name: "supergateway",
	Docs: "Keep both its stdout and its stderr. At the default `--logLevel info` it logs every message, with ids and " +
		"arguments, and no times.\n\n" +
		"- In front of a stdio server (`--stdio`) it shows a child that exits with calls waiting, where the child's " +
		"last stderr is, an answer that is no JSON-RPC message, and text on stdout that took an answer with it.\n" +
		"- Where no session is named, a child that ends with code 0 or by SIGTERM is `likely` a waiting call's, unless " +
		"the gateway has stopped one, or has one that owes no answer.\n" +
		"- It names a message's session on HTTP+SSE, and with `--stateful --sessionTimeout`. Elsewhere an answer " +
		"whose id several clients are waiting for is at most `likely`. So is every answer there if the log has no " +
		"line of stderr, which alone shows one that could not be sent.\n" +
		"- With `--stateful --sessionTimeout`, stdout alone shows a child that failed.\n" +
		"- In a log that lacks the gateway's start, a lost answer, a closed connection or a crash that fits no call " +
		"is `likely` that of a call from before the log. Where no session is named, only the first crash counts so, " +
		"and its child may have been idle.\n" +
		"- Where sessions are named, and in front of a remote server, a request with the text of one that is waiting " +
		"counts as a shipper's copy, unless a time or the session's access count tells them apart.\n" +
		"- In front of a remote server (`--sse`, `--streamableHttp`) it shows each call's outcome, and the errors of " +
		"its transport.",
	Markers: []string{prefix},
	Samples: []string{
		`[supergateway] StreamableHttp → Child: {"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"find"}}` +
			"\n[supergateway] Child exited: code=1, signal=null",
	},
	Writer:  dialect.Proxy,
	Shows:   dialect.Calls,
	MayShow: dialect.Everything,
	New:     func(s *dialect.Stream) dialect.Reader { return &reader{stream: s, posts: openPosts{}} },
}

type reader struct {
	stream *dialect.Stream
	// held is the latest record, which further lines may add to.
	held record

	// child is the lane of a gateway in front of a stdio server, and remote that of one in front of a remote server.
	child, remote *dialect.Lane
	transport     capture.Transport
	waiting       inflight.List[*call]
	// cutOff are the calls whose connection has closed before their answer.
	cutOff  inflight.List[*call]
	answers []heldAnswer
	// spoiled is the latest call whose answer no client can read. Its caller still waits.
	spoiled *call
	// lastAnswered has the ids of the child's latest answers.
	lastAnswered []capture.ID
	// hasStderr says that the log holds a line of the gateway's stderr.
	hasStderr bool
	// namesSessions says that the idle timer is on, whose lines name the session of each POST.
	namesSessions bool
	// postSession is the session of the POST whose messages come next.
	postSession string
	// accessCount is the idle timer's count for that POST.
	accessCount string
	posts       openPosts
	// hasStart says that the log has the gateway's start. Without it, calls from before the log may be waiting.
	hasStart bool
	exit     childExit
	crash    firstCrash
	// stoppedChildren counts those that the gateway has stopped, and that have yet to exit.
	stoppedChildren int
	// idleChildren counts those that owe no answer, and have yet to exit. A stateless gateway starts one for each POST.
	idleChildren int
	// followsUnaskedExit says that the record before this one was the exit of a child that the gateway had not stopped.
	followsUnaskedExit         bool
	isStateful, isShuttingDown bool
	// failedSession is the latest whose child has failed, and awaitsExit says that stderr has yet to tell of that.
	failedSession string
	awaitsExit    bool
	// sent counts the calls to a remote server, and failures are their errors that have yet to be placed.
	sent     int
	failures []heldFailure
}

// record is a message of the gateway's without its prefix.
type record struct {
	place dialect.Place
	text  []byte
}

// mayQuoteBody reports whether the record is a failed POST's error whose stack has yet to come. The response's body
// stands between the two, and can look like anything.
func (r *record) mayQuoteBody() bool {
	const longestBody = 16 << 10
	isRefusal := lines.StartsWith(r.text, "Request error: ", "Streamable HTTP error: ", "SSE error: ")
	return isRefusal && len(r.text) < longestBody && !bytes.Contains(r.text, []byte("\n    at "))
}

// maxRecord bounds what is kept of a record that spans lines.
const maxRecord = 1 << 20

func (r *reader) Read(line *lines.Line) bool {
	before, message, found := bytes.Cut(line.Text, []byte(prefix))
	if !found || line.IsJSON {
		return r.continueRecord(line.Text)
	}
	r.takeHeld()
	// A process manager may put a time before each line.
	if len(before) > 0 {
		r.stream.StampFound(lines.Parse(before))
	}
	r.held = record{place: r.stream.Here(), text: append(r.held.text[:0], message...)}
	r.stream.Follow(1)
	return true
}

// continueRecord takes a line without the prefix, if it is more of an object or an error that Node has printed.
func (r *reader) continueRecord(text []byte) bool {
	isBlank := len(bytes.TrimSpace(text)) == 0
	continues := isBlank || lines.StartsWith(text, "  ", "}")
	if r.held.place.Line == 0 || (!continues && !r.held.mayQuoteBody()) {
		r.takeHeld()
		return false
	}
	r.stream.Follow(1)
	if len(r.held.text) < maxRecord && !isBlank {
		r.held.text = append(r.held.text, '\n')
		r.held.text = append(r.held.text, text...)
	}
	return continues && !isBlank
}

// topics says what to do with each message, by its start. The arrow is left out, since a Windows console garbles it.
var topics = []struct {
	start, afterArrow string
	take              func(r *reader, rest []byte)
}{
	// StreamableHttp → Child: {"jsonrpc":"2.0","id":1,"method":"tools/list"}
	{"StreamableHttp ", " Child: ", (*reader).posted},
	// SSE → Child (session 6f1c): {"jsonrpc":"2.0","id":1,"method":"tools/list"}
	{"SSE ", " Child (session ", (*reader).postedOnChannel},
	// Child → StreamableHttp: {"result":{},"jsonrpc":"2.0","id":1}
	{"Child ", " StreamableHttp: ", (*reader).childWrote},
	// Child → SSE: { result: {}, jsonrpc: '2.0', id: 1 }
	{"Child ", " SSE: ", (*reader).childWrote},
	// Failed to send to StreamableHttp Error: No connection established for request ID: 1
	{sendFailed, "", (*reader).answerNotSent},
	// Child non-JSON: [db] ok {"result":{},"jsonrpc":"2.0","id":1}
	{"Child non-JSON: ", "", (*reader).childWroteText},
	// Child stderr: Node.js v20.20.2
	{"Child stderr:", "", (*reader).childStderr},
	// Child exited: code=1, signal=null
	{"Child exited: ", "", (*reader).childExited},
	// SessionAccessCounter.inc() 6f1c, caused by POST request for existing session
	{"SessionAccessCounter.", "", (*reader).sessionCounted},
	// Session access count 1 -> 2 for 6f1c
	{"Session access count ", "", (*reader).accessCounted},
	// StreamableHttp connection closed (session 6f1c)
	{"StreamableHttp connection closed", "", (*reader).connectionClosed},
	// Client disconnected (session 6f1c)
	{"Client disconnected (session ", "", (*reader).channelClosed},
	// SSE connection closed (session 6f1c)
	{"SSE connection closed (session ", "", (*reader).channelClosed},
	// StreamableHttp error: Error: Not Acceptable: Client must accept both application/json and text/event-stream
	{"StreamableHttp error:", "", (*reader).postRefused},
	// Running stateful server
	{"Running stateful server", "", (*reader).runningStateful},
	// Caught SIGTERM. Exiting...
	{"Caught SIG", "", (*reader).shuttingDown},
	// stdin closed. Exiting...
	{"stdin closed", "", (*reader).shuttingDown},
	// Starting...
	{"Starting...", "", (*reader).starting},

	// Stdio → Streamable HTTP: { jsonrpc: '2.0', id: 1, method: 'tools/list' }
	{"Stdio ", " Streamable HTTP: ", (*reader).relayedOnStreamable},
	// Stdio → SSE: { jsonrpc: '2.0', id: 1, method: 'tools/list' }
	{"Stdio ", " SSE: ", (*reader).relayedOnLegacy},
	// Response: { jsonrpc: '2.0', id: 1, result: { tools: [] } }
	{"Response: ", "", (*reader).remoteAnswered},
	// Request error: McpError: MCP error -32001: Request timed out
	{"Request error: ", "", (*reader).requestFailed},
	// Streamable HTTP error: Error: SSE stream disconnected: TypeError: terminated
	{"Streamable HTTP error: ", "", (*reader).transportFailed},
	// SSE error: SseError: SSE error: TypeError: terminated
	{"SSE error: ", "", (*reader).transportFailed},
}

// takeHeld reads the record that is held, if any.
func (r *reader) takeHeld() {
	if r.held.place.Line == 0 {
		return
	}
	r.hasStderr = r.hasStderr || isOnStderr(r.held.text)
	if !mayPrecedeSendFailure(r.held.text) {
		r.deliverAnswers()
	}
	if !lines.StartsWith(r.held.text, "SessionAccessCounter.clear", "Child stderr:") {
		r.placeExit()
	}
	for _, topic := range topics {
		rest, found := bytes.CutPrefix(r.held.text, []byte(topic.start))
		if found && topic.afterArrow != "" {
			rest, found = cutArrow(rest, topic.afterArrow)
		}
		if found {
			topic.take(r, rest)
			break
		}
	}
	r.held.place = dialect.Place{}
}

// cutArrow returns what follows an arrow and the words after it.
func cutArrow(text []byte, words string) ([]byte, bool) {
	arrowLength := bytes.IndexByte(text, ' ')
	if arrowLength <= 0 {
		return nil, false
	}
	return bytes.CutPrefix(text[arrowLength:], []byte(words))
}

// messages reads a message that is printed as JSON, or as Node prints an object.
func (r *reader) messages(sender capture.Side, text []byte) []capture.Event {
	return r.stream.Messages(sender, asJSON(text))
}

func asJSON(printed []byte) []byte {
	if lines.StartsWith(printed, `{"`, `[{"`) {
		return printed
	}
	return literal.AppendJSON(nil, printed)
}

func (r *reader) starting([]byte) {
	r.placeFailures()
	r.hasStart = true
	r.isStateful = false
	r.isShuttingDown = false
	r.stoppedChildren = 0
	r.idleChildren = 0
	clear(r.posts)
	r.waiting.Clear()
	r.cutOff.Clear()
	for _, lane := range []*dialect.Lane{r.child, r.remote} {
		if lane != nil {
			lane.At(r.held.place).Connected(0)
		}
	}
}

func (r *reader) Finish() {
	r.takeHeld()
	r.deliverAnswers()
	r.placeFailures()
	r.declareDelivery()
	namesSessions := r.namesSessions
	// The log may stop before the line that names the child's session.
	r.namesSessions = false
	r.placeExit()
	if !namesSessions {
		r.stateCrash()
	}
}
