package mcpremote

import (
	"bytes"
	"regexp"

	"mcpaudit/capture"
	"mcpaudit/internal/inflight"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/literal"
	"mcpaudit/logs/internal/mcpremoteline"
)

// bridge turns the records of one mcp-remote process into facts.
type bridge struct {
	stream    *dialect.Stream
	lane      *dialect.Lane
	url       string
	transport capture.Transport
	// held is the latest record, which later lines may add to.
	held record
	// isDebug says that the process ran with --debug, and isModern that its server speaks 2026-07-28.
	isDebug, isModern bool
	// hasStart says that the log has the bridge's start. Without it, calls from before the log may be waiting.
	hasStart bool
	// firstSeen is the time of its first record.
	firstSeen capture.Time

	// waiting holds the requests that have no answer, failure or cancellation.
	waiting inflight.List[call]
	counter idCounter
	posts   postFailures
}

// call is a request. Without --debug its id is a stand-in.
type call struct {
	id     capture.ID
	method string
}

func newBridge(stream *dialect.Stream, pid string) *bridge {
	lane := stream.Lane("mcp-remote "+pid, dialect.LaneInfo{
		SDK: capture.TypeScript,
		Advice: "Run mcp-remote with --debug for ids, times and the reason of a cancellation, " +
			"and read its log under ~/.mcp-auth/.",
	})
	return &bridge{stream: stream, lane: lane, firstSeen: stream.Here().Time}
}

// here returns the emitter for the record that is being read.
func (b *bridge) here() dialect.Emitter { return b.lane.At(b.held.place) }

// takeHeld reads the record that is held, if any.
func (b *bridge) takeHeld() {
	if b.held.place.Line == 0 {
		return
	}
	switch b.held.topic {
	case mcpremoteline.Sent:
		b.relayed(capture.Client)
	case mcpremoteline.Received:
		b.relayed(capture.Server)
	case mcpremoteline.Error:
		b.transportFailed()
	case mcpremoteline.PingFailed:
		b.posts.held = capture.Event{}
	case mcpremoteline.SessionExpired:
		b.sessionExpired()
	case mcpremoteline.SigningIn:
		b.sendsAgain()
	case mcpremoteline.StreamEnded:
		b.streamEnded()
	case mcpremoteline.ChannelReplaced:
		b.channelReplaced()
	case mcpremoteline.InitializeTimedOut:
		b.settleHandshake(capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout})
	case mcpremoteline.ModernServer:
		// The bridge answers from the server's reply to its own server/discover.
		b.isModern = true
		b.settleHandshake(capture.Event{Kind: capture.KindResult})
	case mcpremoteline.Incompatible:
		const internalError = -32603
		b.settleHandshake(capture.Event{Kind: capture.KindError, Code: internalError})
	case mcpremoteline.Connecting:
		b.hasStart = true
		b.url = wire.Endpoint(lines.FirstLine(b.held.text))
	case mcpremoteline.Connected:
		b.flush()
		b.waiting.Clear()
		b.hasStart = true
		b.transport = mcpremoteline.Transport(string(b.held.text))
		b.here().Connected(b.transport)
	case mcpremoteline.ConnectFailed:
		b.connectFailed()
	case mcpremoteline.Other:
		b.other(bytes.TrimSpace(b.held.text))
	}
	b.held.place = dialect.Place{}
}

// Dropping an answer from an exchange that no longer speaks for this request
var tellsOfTrouble = regexp.MustCompile(`(?i)^[^\n{]*\b(fail|ended|timed out|drop|refus|discard|giving up|lost)`)

func (b *bridge) other(text []byte) {
	switch {
	case len(text) == 0:
		return
	case lines.StartsWith(text, shuttingDown):
		b.flush()
		b.here().Disconnected(capture.EndClientAbort)
	case lines.StartsWith(text, "{"):
		// The initialize request is printed in full.
		message := b.stream.Messages(capture.Client, text)[0]
		if message.Method == "initialize" && !b.isDebug {
			b.counter.anchor(message.ID)
		}
	case b.held.isTimed && !tellsOfTrouble.Match(text):
		// With --debug, every step of every send has a line.
		return
	default:
		b.doubtUnknownLine()
	}
}

// doubtUnknownLine allows for a line of a later release, which may tell of a waiting call's failure.
func (b *bridge) doubtUnknownLine() {
	if b.waiting.Len() > 0 {
		b.lane.Hide(dialect.Failures | dialect.Invalid | dialect.Strays)
	}
}

// settleHandshake states what the bridge has made of the host's initialize.
func (b *bridge) settleHandshake(outcome capture.Event) {
	handshake, found := b.waiting.Take(func(c call) bool { return c.method == "initialize" })
	if !found {
		return
	}
	b.counter.close(handshake.id)
	outcome.ID = handshake.id
	b.here().Emit(capture.Server, outcome)
}

// streamEnded takes the bridge's word that a call's stream is over, with no answer and no way to resume it.
func (b *bridge) streamEnded() {
	b.placeFailure()
	method, printedID, isWhole := mcpremoteline.EndedRequest(b.held.text)
	if !isWhole {
		b.doubtUnknownLine()
		return
	}
	ended := capture.Event{Kind: capture.KindError, Means: capture.MeansNoResponse, Flags: capture.MadeUp}
	c, tie, found := b.named(printedID, method)
	if found {
		b.stopWaiting(c.id)
		ended.ID = c.id
	} else {
		// The call is from before the log's start.
		ended.ID = literal.BareID(printedID)
		implied := capture.Event{Kind: capture.KindRequest, ID: ended.ID, Method: method, Flags: capture.Implied}
		b.lane.At(b.held.place.Untimed()).URL(b.url).Emit(capture.Client, implied)
	}
	b.here().Tied(tie).Emit(capture.Server, ended)
}

// named returns the waiting call that a sentence names by its id and perhaps its method.
func (b *bridge) named(printedID, method string) (call, capture.Tie, bool) {
	counted, isCounted := b.counter.lookUp(printedID)
	exact, found := b.waiting.Find(func(c call) bool {
		return c.id.Text() == printedID || (isCounted && c.id == counted)
	})
	if found || b.isDebug {
		return exact, capture.Certain, found
	}
	clue := inflight.Clue{Kind: inflight.Timeout, At: b.held.place.Time}
	return b.waiting.Pick(clue, func(c call) bool { return method == "" || c.method == method })
}

// channelReplaced takes a new stream of HTTP+SSE, for which the bridge fails every call that waited on the old.
func (b *bridge) channelReplaced() {
	b.placeFailure()
	lost := capture.Event{Kind: capture.KindEnd, End: capture.EndEOF | capture.EndError, Transport: capture.Legacy}
	b.here().Emit(capture.Server, lost)
	for _, c := range b.waiting.All() {
		b.here().Failed(c.id)
		b.stopWaiting(c.id)
	}
	b.here().Connected(capture.Legacy)
}

// stopWaiting takes a call off the list, and reports whether it was there.
func (b *bridge) stopWaiting(id capture.ID) bool {
	_, found := b.waiting.Take(func(c call) bool { return c.id == id })
	return found
}

// flush states all that is held for later records to decide.
func (b *bridge) flush() {
	if !b.isFinal(&b.posts.held) {
		// A failure that stands is logged twice.
		b.posts.held.Flags |= capture.Inferred
	}
	b.placeFailure()
	b.stateGuesses()
	b.settleMisfit(true)
}
