// Package gosdk reads what the Go SDK's LoggingTransport writes, in a client or in a server.
// It was checked against github.com/modelcontextprotocol/go-sdk 1.9.1.
package gosdk

import (
	"bytes"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/inflight"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// The client fails a call whose leg ends, so one that is still waiting has its leg.
const clientShows = dialect.Everything &^ (dialect.Headers | dialect.Deletes | dialect.Sessions | dialect.EventNames)

// Dialect is the log of the Go SDK's LoggingTransport.
var Dialect = dialect.Dialect{
	Name: "the Go SDK",
	Docs: "Wrap the transport. The log goes to the writer that you give it, and holds whole messages.\n\n" +
		"```go\ntransport = &mcp.LoggingTransport{Transport: transport, Writer: os.Stderr}\n```\n\n" +
		"- It proves invalid events, failed connections and most failing statuses. A request whose POST failed has no id.\n" +
		"- `context canceled` makes `cancelled` only `likely`. A timer that calls `cancel`, or a failure " +
		"elsewhere in an `errgroup`, gives the same words.\n" +
		"- `request terminated without response` is the client's own error for a leg that ended, and makes `leg-lost` " +
		"`likely`. A teardown and an answer under another event name log the same.\n" +
		"- It has no clock, so there is no wasted wait unless a log platform stamps the lines. It hides the " +
		"transport, the URL and the session.\n" +
		"- The client closes its leg when it gives up, so `server-slow` stays a candidate of `server-silent`.\n" +
		"- A result that the client cannot decode, such as content of an unknown type, makes `malformed-response` " +
		"`likely`. The result's own form is checked, and a tool's `content` and `isError`.\n" +
		"- A refused `initialize` is `expected` if the next handshake works and either the status was 405 or that " +
		"server speaks 2024-11-05: the signs of a fallback to HTTP+SSE. Without them it is a `likely` fault, since the " +
		"next connection may be to another server.\n" +
		"- Sessions that share one writer use the same ids, so nothing is proven of two calls that wait under one id " +
		"when one is cancelled or a connection ends. Give each session its own file.\n" +
		"- A read error that fits no call in the log is listed as a request with no id.\n" +
		"- On stdio a stray line between two calls ends the connection, and logs the same as a server's last words at a " +
		"healthy close. Only the application's error for its next call makes it a finding.\n" +
		"- Scan the whole log: in one that `grep` has filtered, a call whose answer is left out looks unanswered.\n" +
		"- A server's log is read too. It shows what the server wrote, not what arrived.",
	Markers: []string{"write: {", "read: {", "write error: ", "read error: "},
	Samples: []string{
		`write: {"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"lookup"}}` + "\n" +
			`read: {"jsonrpc":"2.0","id":5,"error":{"code":0,"message":"request terminated without response"}}`,
		`write error: sending "tools/call": Unauthorized`,
	},
	Writer: dialect.Client,
	Shows:  clientShows,
	New:    func(s *dialect.Stream) dialect.Reader { return &reader{stream: s} },
}

type reader struct {
	stream *dialect.Stream
	// current is nil until a line has shown whose log this is. Use [reader.lane].
	current  *dialect.Lane
	isServer bool
	// waiting holds the requests that have no answer or cancellation.
	waiting inflight.List[call]
	// earlyAnswers holds the answers that named no request. A request is logged once its POST has returned,
	// which can be after its answer.
	earlyAnswers inflight.List[capture.ID]
	// unsent holds the requests whose caller gave up before any response. Only their cancellation has their id.
	unsent inflight.List[*unsentCall]
	// writeError is the latest one, which the connection repeats as a read error.
	writeError string
	// deadline is where the application last reported a deadline, with no message since.
	deadline dialect.Place
	// undecodable holds the early answers whose result the client cannot decode.
	undecodable inflight.List[capture.ID]
	// broken is the read error that is held, or nil.
	broken *connectionBreak
	// hasEnded says that some connection has ended.
	hasEnded bool
	// hasDroppedCall says that some call has left the list without an answer, so that a later error may be its own.
	hasDroppedCall bool
	// sharedIDs holds the ids under which several calls waited at a cancellation or at the end of some connection.
	// An answer may then be for any of them.
	sharedIDs inflight.List[capture.ID]
	probes    probes
	fallback  fallback
}

type call struct {
	id     capture.ID
	method string
}

func (r *reader) Read(line *lines.Line) bool {
	taken := r.read(line.Text)
	if r.waiting.Len() > 0 && r.broken == nil {
		// The application's own lines may tell of a deadline.
		r.stream.Follow(1)
	}
	return taken
}

func (r *reader) read(text []byte) bool {
	verb, rest, _ := bytes.Cut(text, []byte(": "))
	switch string(verb) {
	// write: {"jsonrpc":"2.0","id":5,"method":"tools/list"}
	// read: {"jsonrpc":"2.0","id":5,"result":{"tools":[]}}
	case "write", "read":
		if !lines.StartsWith(rest, `{"jsonrpc":`) {
			return false
		}
		r.readMessages(rest, string(verb) == "write")
		return true
	// write error: sending "tools/call": Unauthorized
	// read error: EOF
	case "write error", "read error":
		return r.readError(strings.TrimSpace(string(rest)), string(verb) == "write error")
	}
	// 2026/12/25 19:27:00 lookup failed: context deadline exceeded
	// 2026/12/25 19:27:00 ERROR call failed err="context deadline exceeded" tool=lookup
	if r.waiting.Len() > 0 && bytes.Contains(text, []byte("context deadline exceeded")) {
		r.deadline = r.stream.Here()
	}
	return false
}

func (r *reader) lane() *dialect.Lane {
	if r.current == nil {
		r.current = r.stream.Lane("go-sdk", dialect.LaneInfo{SDK: capture.Go})
	}
	return r.current
}

func (r *reader) readMessages(data []byte, wasWritten bool) {
	r.probes.hasGoneOn = true
	if r.probes.showFilter() && !bytes.Contains(data, []byte(`"notifications/cancelled"`)) {
		// The cancellation that would name the deadline's call has been filtered out too.
		r.stateDeadline()
	}
	r.deadline = dialect.Place{}
	for _, message := range r.stream.Messages(capture.Server, data) {
		isCallToServer := message.Kind == capture.KindRequest && isClientMethod(message.Method)
		if isCallToServer && !wasWritten && !r.isServer {
			r.becomeServer()
		}
		if wasWritten != r.isServer {
			r.clientSent(message)
		} else {
			r.serverSent(message, data)
		}
	}
}

func isClientMethod(method string) bool {
	return method == "initialize" || (wire.IsMCPMethod(method) && !wire.IsServerMethod(method))
}

// becomeServer moves on to a lane that sees nothing of what the client receives.
func (r *reader) becomeServer() {
	r.isServer = true
	r.current = r.stream.Lane("go-sdk server", dialect.LaneInfo{
		Advice: "This is the server's log. Add the client's with --join.",
	})
	r.current.SetWriter(dialect.Server)
	r.current.Hide(dialect.HTTP | dialect.Aborts)
}

func (r *reader) clientSent(message capture.Event) {
	r.hasDroppedCall = r.hasDroppedCall || message.Kind == capture.KindCancel
	if message.Kind == capture.KindOpaque || r.holdLate(message) {
		return
	}
	switch message.Kind {
	case capture.KindRequest:
		r.ruleOutFallback(message.Method)
		r.noteRequest(message.Method)
		r.stateRequest(r.stream.Here().Mark(message))
		return
	case capture.KindCancel:
		if catalog.Meaning(&message) == capture.MeansDefaultAbort {
			// A timer that calls cancel gives "context canceled" too, as does a failure elsewhere in an errgroup.
			message.Flags |= capture.Inferred
		}
		if r.countWaiting(message.ID) > 1 {
			r.sharedIDs.Add(message.ID, r.stream.Here().Time)
		}
		if !r.stopWaiting(message.ID) && message.ID.Known() {
			r.nameUnsent(message.ID)
		}
	}
	r.lane().Emit(capture.Client, message)
}

func (r *reader) stateRequest(request capture.Event) {
	r.lane().Emit(capture.Client, request)
	if !r.earlyAnswers.Remove(request.ID) {
		r.waiting.Add(call{request.ID, request.Method}, request.Time)
	} else if request.Method == "initialize" {
		r.stateFallback(request.ID, r.fallback.earlyProtocol)
	}
	if r.undecodable.Remove(request.ID) {
		r.lane().Inferred().Failed(request.ID)
	}
}

// serverSent takes a message of the server's, and the JSON that it was read from.
func (r *reader) serverSent(message capture.Event, data []byte) {
	isAnswer := message.Kind == capture.KindResult || message.Kind == capture.KindError
	switch {
	case !isAnswer:
		r.stateBreakBesideOthers()
		r.lane().Emit(capture.Server, message)
	case r.broken != nil && r.countWaiting(message.ID) > 0:
		// Nothing is read from a connection after its break, so this call is another's.
		r.broken.hasSparedCall = true
		if r.countWaiting(message.ID) > 1 || r.broken.hasLate(message.ID) {
			message.Tie = capture.BestFit
		}
		r.answered(message, data)
		r.stateBreakBesideOthers()
	default:
		r.stateBreakBesideOthers()
		r.answered(message, data)
	}
}

// answered takes a result or an error, and the JSON that it was read from.
func (r *reader) answered(message capture.Event, data []byte) {
	wasWaiting := r.stopWaiting(message.ID)
	if r.sharedIDs.Remove(message.ID) {
		message.Tie = capture.BestFit
	}
	if wasWaiting {
		r.stateFallback(message.ID, message.Protocol)
	} else {
		r.earlyAnswers.Add(message.ID, r.stream.Here().Time)
		r.fallback.earlyProtocol = message.Protocol
	}
	// The client hands its own failures to the caller as errors with code 0.
	mayBeOwnError := message.Kind == capture.KindError && message.Code == 0 && !r.isServer
	if mayBeOwnError && r.readOwnError(message) {
		return
	}
	if message.Kind == capture.KindResult && !r.isServer && isUndecodable(data) {
		r.stateUndecodable(message, wasWaiting)
		return
	}
	// A later release may have other words for them.
	r.lane().InferredIf(mayBeOwnError).Emit(capture.Server, message)
	if wasWaiting && !r.isServer {
		// The client is done with a response once it has the answer.
		r.lane().Ended(message.ID, capture.EndEOF|capture.EndClientAbort, "")
	}
}

// readOwnError reports whether an error is one that the client has made up.
func (r *reader) readOwnError(message capture.Event) bool {
	if message.Text == "" {
		// The line is cut before its message.
		r.lane().Unreadable()
		return true
	}
	reading, isKnown := catalog.Read(message.Text)
	switch {
	case !isKnown || !isSDKError(reading, message.Text):
		return false
	case reading.Fact == catalog.LegEnded:
		ended := reading.Event()
		ended.ID = message.ID
		r.lane().Emit(capture.Server, ended)
	default:
		legFailed(r.lane().Emitter, message.ID, reading)
	}
	return true
}

// isSDKError tells the SDK's own error from one that a Go server has passed on with no code.
func isSDKError(reading catalog.Reading, text string) bool {
	startsIt := reading.Start == 0 || strings.HasPrefix(text, "rejected by transport: ")
	return reading.SDK == capture.Go && startsIt && !strings.HasPrefix(text, "calling ")
}

// stopWaiting takes a request off the list, and reports whether it was there.
func (r *reader) stopWaiting(id capture.ID) bool {
	_, found := r.waiting.Take(func(c call) bool { return c.id == id })
	return found
}

// countWaiting returns the number of calls that wait under an id. Each connection counts its ids from 1.
func (r *reader) countWaiting(id capture.ID) int {
	count := 0
	for _, c := range r.waiting.All() {
		if c.id == id {
			count++
		}
	}
	return count
}

func (r *reader) Finish() {
	r.finishBreaks()
	r.finishProbes()
	r.stateUnsent()
	if !r.isServer {
		r.stateDeadline()
	}
}
