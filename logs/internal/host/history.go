package host

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// HistoryShows is what a stored conversation shows: each call, and the error with which one failed.
const HistoryShows = dialect.Calls | dialect.Failures | dialect.Aborts

// History follows the MCP calls in a coding agent's stored conversation, by the ids that the model gave them.
//
// A call is stated only with its outcome, since that may show that it was never sent. Of the conversation, only
// the names of the server and the tool, and the host's own errors, reach an event.
type History struct {
	stream  *dialect.Stream
	program *Program
	servers dialect.Roster[Connection]
	open    map[string]*StoredCall
	// ended has the last time of each call that is over, in Unix nanoseconds. Agents write a call again whenever
	// its record changes.
	ended map[string]int64
	// turn counts the times that the conversation has moved on.
	turn int
}

// StoredCall is a call of a [History] that has no outcome yet.
type StoredCall struct {
	Start        dialect.Place
	Server, Tool string
	// Method is set for a request other than a tool's call.
	Method string

	key  string
	turn int
	// sharesKey says that an earlier call had its key.
	sharesKey bool
}

// ReadResource is the method behind the tool with which an agent reads a server's resource.
const ReadResource = "resources/read"

// ResourceMethods has the methods behind the tools that Codex and opencode offer for resources.
var ResourceMethods = map[string]string{
	"read_mcp_resource": ReadResource, "list_mcp_resources": "resources/list",
	"list_mcp_resource_templates": "resources/templates/list",
}

// NewHistory starts to follow a conversation.
func NewHistory(stream *dialect.Stream, program *Program) *History {
	return &History{stream: stream, program: program, open: map[string]*StoredCall{}, ended: map[string]int64{}}
}

// Begin returns the call with this key, which it adds if it is new. It returns nil for a call that is over.
func (h *History) Begin(at dialect.Place, key, server, tool string) *StoredCall {
	endedAt, hasEnded := h.ended[key]
	// Some providers number the calls of each turn from the start.
	isUsedAgain := hasEnded && endedAt != 0 && at.Time.Recorded && at.Time.Nano > endedAt
	if h.open[key] == nil && (!hasEnded || isUsedAgain) {
		h.open[key] = &StoredCall{Start: at, Server: server, Tool: tool, key: key, turn: h.turn, sharesKey: hasEnded}
	}
	return h.open[key]
}

// StartOver notes that another conversation follows in the file. It may use the same keys, and be the older one.
func (h *History) StartOver() {
	const longAgo = 1
	for key := range h.ended {
		h.ended[key] = longAgo
	}
}

// Find returns the call with this key, or nil if it is unknown or over.
func (h *History) Find(key string) *StoredCall { return h.open[key] }

// IsOpen reports whether a call has had no outcome.
func (h *History) IsOpen(call *StoredCall) bool { return h.open[call.key] == call }

// Discard drops a call that was never sent, as when the user refused it.
func (h *History) Discard(call *StoredCall) {
	delete(h.open, call.key)
	h.ended[call.key] = call.Start.Time.Nano
}

// Settle states a call, and the facts of its outcome.
func (h *History) Settle(at dialect.Place, call *StoredCall, facts ...capture.Event) {
	h.Discard(call)
	h.ended[call.key] = max(call.Start.Time.Nano, at.Time.Nano)
	lane := h.connection(call).Lane
	id := capture.StandIn(capture.Secret(call.key).Hash())
	if call.sharesKey {
		// Under the same id, it would pass for another try of the earlier call.
		id = call.Start.StandIn()
	}
	request := capture.Event{
		Kind: capture.KindRequest, ID: id, Method: "tools/call", Name: call.Tool, CallKey: capture.Secret(call.key),
	}
	if call.Method != "" {
		request.Method = call.Method
		request.Name = ""
	}
	if at.Time.Nano < call.Start.Time.Nano {
		// The end has no time, or the clock was set back meanwhile.
		at.Time = call.Start.Time.Next()
	}
	lane.At(call.Start).Emit(capture.Client, request)
	for _, e := range facts {
		e.ID = id
		if e.Time.Nano < at.Time.Nano {
			e = at.Mark(e)
		}
		lane.At(at).Emit(e.From, e)
	}
}

func (h *History) connection(call *StoredCall) *Connection {
	return h.servers.Get(call.Server, func() *Connection { return NewConnection(h.stream, h.program, call.Server) })
}

// Return takes a call's result.
func (h *History) Return(at dialect.Place, call *StoredCall) {
	h.Settle(at, call, capture.Event{Kind: capture.KindResult})
}

// ReturnList takes the result of a tool that lists what servers offer, and that leaves out a server whose request fails.
// Only a wait as long as a timer's hints at that.
func (h *History) ReturnList(at dialect.Place, call *StoredCall) {
	if isTimersWait(WaitOf(call.Start.Time, at)) {
		h.Settle(at, call, presumedTimeout)
		return
	}
	h.Settle(at, call, capture.Event{Kind: capture.KindResult, Flags: capture.Inferred})
}

// IsList reports whether the call asks for a list of resources or of their templates.
func (c *StoredCall) IsList() bool { return c.Method != "" && c.Method != ReadResource }

// Stop takes a call that the user stopped.
func (h *History) Stop(at dialect.Place, call *StoredCall) { h.Settle(at, call, stopped(false)) }

// Fail takes the error that the caller was given, which is not the tool's own.
func (h *History) Fail(at dialect.Place, call *StoredCall, err Error) {
	err = err.ForMethod(call.Method)
	facts := h.connection(call).CallFacts(at, err, WaitOf(call.Start.Time, at))
	if err.Fact == catalog.Answered {
		// The server's own words are part of the conversation.
		facts[0].Text = ""
	}
	h.Settle(at, call, facts...)
}

// FailOrToolError takes an error of a host that stores its own and a tool's in the same way. A tool's own error is
// an answer, and can quote anything, so the host's are known by how they start.
func (h *History) FailOrToolError(at dialect.Place, call *StoredCall, text string) {
	err := ReadError(text)
	wait := WaitOf(call.Start.Time, at)
	switch {
	case err.Fact == catalog.TimedOut && err.Writer == catalog.MostlyMCP && rulesOutTimer(wait):
		h.Settle(at, call, capture.Event{Kind: capture.KindResult, Flags: capture.Inferred})
	case err.isHosts(), err.rejectsResultOf(call.Method):
		h.Fail(at, call, err)
	case strings.HasPrefix(text, bunsRefusal):
		// Few servers run on Bun, but one that does may pass this on of its own backend.
		err.MarkAsGuess()
		h.Fail(at, call, err)
	case err.Leads && catalog.IsPostFailure(&err.forCall):
		// The host's runtime has these words, and so has that of a tool that calls out.
		ways := capture.FailedByAnswer | capture.FailedConnection
		if err.Fact == catalog.Unauthorized {
			ways = capture.FailedByAnswer | capture.FailedAuth
		}
		h.Settle(at, call, capture.Event{Kind: capture.KindSettled, Means: capture.MeansFailure, Failure: ways})
	default:
		answer := ToolError(text)
		if answer.Kind == capture.KindResult && isTimersWait(wait) && err.givesUp() && !librarysTimeout.MatchString(text) {
			// The host's timeout in new words would look the same.
			h.Settle(at, call, presumedTimeout)
			return
		}
		answer.Flags |= capture.Inferred
		h.Settle(at, call, answer)
	}
}

// librarysTimeout matches what a tool passes on from a library of its own, such as Playwright or axios:
//
//	TimeoutError: locator.click: Timeout 30000ms exceeded.
//	timeout of 30000ms exceeded
var librarysTimeout = regexp.MustCompile(`\w(?:Error|Exception): |\d ?ms exceeded|\n`)

// rulesOutTimer reports whether a wait is too short for a host's limit. A longer one need not be round, since it may
// include the user's approval.
func rulesOutTimer(wait time.Duration) bool { return wait >= 0 && wait < shortestLimit }

// shortestLimit is just under the least limit that anyone sets.
const shortestLimit = 900 * time.Millisecond

// bunsRefusal starts with the code that Node gives too, and goes on in Bun's own words:
//
//	ECONNREFUSED: Unable to connect. Is the computer able to access the url?
const bunsRefusal = "ECONNREFUSED: Unable to connect"

// isHosts reports whether an error starts in words that a tool would hardly use for its own.
func (err *Error) isHosts() bool {
	if err.isBridges() || err.NamesServer() {
		return true
	}
	if err.Fact == catalog.Unreadable && isAboutEnvelope(err.text) {
		return true
	}
	if !err.Leads {
		return false
	}
	// The hosts that store errors in this way run on Bun, and few servers do.
	isBuns := strings.HasPrefix(err.Entry.ID, "js-bun-")
	isSDKs := err.Fact == catalog.Closed || err.Fact == catalog.NotSent || err.Fact == catalog.WrongType
	return err.Writer != catalog.Anyone || isBuns || isSDKs
}

// noObjectInAnyForm matches the start of the complaint about a body that is no object, such as an empty one. Each of the
// four forms of a message says the same. White space is left out:
//
//	[{"code":"invalid_union","errors":[[{"expected":"object","code":"invalid_type","path":[],"message":"..."}],[...
var noObjectInAnyForm = regexp.MustCompile(
	`^\[\{"code":"invalid_union","errors":\[(?:\[\{"expected":"object","code":"invalid_type","path":\[\],[^}]*\}\],?){4}\],"path":\[\]`)

// isAboutEnvelope reports whether a list of a schema's complaints is the SDK's, about a JSON-RPC message. A tool
// may give such a list about its arguments.
func isAboutEnvelope(text string) bool {
	if !strings.HasPrefix(text, "[") {
		return false
	}
	compact := strings.Join(strings.Fields(text), "")
	has := func(part string) bool { return strings.Contains(compact, part) }
	// A faulty response is tried as a request too, which lacks its method.
	triedAsBoth := has(`"path":["method"]`) && (has(`"result"`) || has(`"error"`))
	return has(`"jsonrpc"`) || triedAsBoth || noObjectInAnyForm.MatchString(compact)
}

// MoveOn notes that the conversation has gone past the calls that are open. An agent waits for its calls, so one
// that never gets an outcome was stopped with the agent.
func (h *History) MoveOn() { h.turn++ }

// Abandon ends a call that the agent has left behind, unless it has had an outcome.
func (h *History) Abandon(call *StoredCall) {
	if h.IsOpen(call) {
		h.Settle(call.Start.Untimed(), call, stopped(true))
	}
}

// Open returns the calls that have no outcome, in the order of their lines.
func (h *History) Open() []*StoredCall {
	return slices.SortedFunc(maps.Values(h.open), func(a, b *StoredCall) int {
		return cmp.Or(cmp.Compare(a.Start.Line, b.Start.Line), cmp.Compare(a.key, b.key))
	})
}

// Finish states the calls that have no outcome.
func (h *History) Finish() {
	for _, call := range h.Open() {
		if call.turn < h.turn {
			h.Abandon(call)
		} else {
			h.Settle(call.Start, call)
		}
	}
}

// SplitToolName splits the name under which Claude Code and Codex offer an MCP tool to the model:
//
//	mcp__inventory__lookup
func SplitToolName(name string) (server, tool string, isMCP bool) {
	rest, hasPrefix := strings.CutPrefix(name, "mcp__")
	server, tool, hasTool := strings.Cut(rest, "__")
	return server, lines.FirstWord(tool), hasPrefix && hasTool
}
