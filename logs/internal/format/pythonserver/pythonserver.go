// Package pythonserver reads the log of a server that is built on the Python SDK or on FastMCP.
// It was checked against the SDK's 1.x and 2.x branches of August 2026.
package pythonserver

import (
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/pylog"
)

const (
	joinAdvice   = "This is the server's log. Add the client's with --join."
	debugAdvice  = joinAdvice + " Set the logger mcp to DEBUG to see answers."
	replayAdvice = joinAdvice + " Set the logger sse_starlette to DEBUG to see which stored answers are replayed."
)

// showsOfUnanswered is what is known of a request whose handler started and wrote no answer: its POST was taken,
// and there was no answer for anything to be wrong with.
const showsOfUnanswered = dialect.Answers | dialect.Cancels | dialect.Failures | dialect.Accepted | dialect.Invalid |
	dialect.Strays | dialect.Unfinished | dialect.EventNames

// Dialect is a Python server's log.
var Dialect = dialect.Dialect{
	Name: "a Python server",
	Docs: "This is the stderr of a server on the Python SDK or FastMCP, in any logging format, FastMCP's wrapped " +
		"lines included. It shows what the server did, and not what reached the client.\n\n" +
		"- Version 1.x logs each request at INFO, with no id or tool. Its answer is logged only at DEBUG, so at INFO " +
		"a request is `undetermined`, and no finding.\n" +
		"- `Request 3 cancelled - duplicate response suppressed` is no lost answer: the handler was still running " +
		"when the client cancelled. After a round wait, such as 60 s, that was likely a timeout.\n" +
		"- A POST for an unknown session is `session-expired`. So is uvicorn's 404 for the MCP endpoint.\n" +
		"- Any other POST that uvicorn logs as refused is a finding, at most `likely`. A 401, 403 or 429 is none if a later " +
		"POST from the same address succeeds, nor is a 400 or 405 if a handshake follows, or a 400 without a session " +
		"just after its client's DELETE. On HTTP+SSE the success must be in the same session. After a 401 or 403 it must come " +
		"within 10 minutes, where uvicorn's lines have times.\n" +
		"- On Streamable HTTP no line names the session of a refusal. Behind a proxy that hides the clients' addresses, one's " +
		"success then looks just like another's second try. Give uvicorn `--forwarded-allow-ips`, so that it logs them.\n" +
		"- At DEBUG, a request with no answer is `client-closed`, `likely`, once every session has ended. That needs the " +
		"server's start in the log.\n" +
		"- At DEBUG, `Request stream 2 not found` for an answer is a finding: `leg-lost` if a proxy had closed the stream, or " +
		"`client-closed` if the client had. Join either one's log to tell which. " +
		"It is no finding if an event store replays the answer, which the logger `sse_starlette` shows at DEBUG. " +
		"Without that logger, any later GET may have been the replay.\n" +
		"- With `json_response`, an answer for which uvicorn logs no response is `client-closed`, `likely`. " +
		"That needs version 1.x at DEBUG, sessions, and the server's start in the log.\n" +
		"- `Error in SSE writer`, an error in a replay, and a crashed session are `leg-lost`. " +
		"`Exception in ASGI application` is `channel-lost` " +
		"if its traceback passes through the HTTP+SSE stream. They name no request, so they go to the latest, as `likely`.\n" +
		"- `Received exception from stream` with a validation error is `parse-error`, `likely`. The server sends no reply.\n" +
		"- A shutdown that cuts a call's stream is a finding. At INFO that shows only if the log has the server's start, " +
		"and more streams are cut than there were GETs.\n" +
		"- Version 2.x logs no request that goes well. At DEBUG it logs the id of one whose answer it dropped.",
	Markers: markers(),
	Samples: []string{
		"2026-04-06 15:02:25,400 - mcp.server.lowlevel.server - INFO - Processing request of type CallToolRequest\n" +
			"2026-04-06 15:03:25,405 - mcp.server.lowlevel.server - INFO - " +
			"Request 2 cancelled - duplicate response suppressed",
		"[04/06/26 15:02:25] INFO     Processing request of type            server.py:432\n" +
			"                             CallToolRequest",
	},
	Writer:  dialect.Server,
	Shows:   dialect.Protocol | dialect.OpenLegs,
	MayShow: showsOfUnanswered,
	New:     func(s *dialect.Stream) dialect.Reader { return &reader{stream: s} },
}

type reader struct {
	stream *dialect.Stream
	// lane is nil until a line has shown that this is an MCP server.
	lane *dialect.Lane
	// here is the place of the record that is being read. A wrapped one is read after its last line.
	here    dialect.Place
	wrapped pylog.Wrapped
	// records counts the known messages.
	records int

	// running holds the requests whose handler has not been seen to end. Each is stated when it leaves,
	// since a later line may give its id.
	running inflight.List[*request]
	// logsAnswers says that some run of the server was at DEBUG. The requests that are known to be of one are in debugLane.
	logsAnswers bool
	debugLane   *dialect.Lane
	// answer is the latest one. It is held, since the SDK logs it before it writes it, and that can fail.
	answer *answer
	// lastClosed is the latest request that was stated to have lost its transport. 2.x can say so twice.
	lastClosed closedRequest
	json       jsonResponses
	delivery   delivery
	sessions   sessions
	access     accessLog
	process    process
}

func (r *reader) Read(line *lines.Line) bool {
	taken := r.read(line)
	if r.lane != nil {
		// uvicorn's lines have no marker that is rare.
		r.stream.FollowAll()
	} else if r.wrapped.IsHeld() {
		r.stream.Follow(1)
	}
	return taken
}

func (r *reader) read(line *lines.Line) bool {
	if r.wrapped.ContinuedBy(line.Text) {
		return r.isWrappedKnown()
	}
	r.readWrapped()
	if r.wrapped.Start(r.stream, line.Text) {
		return r.isWrappedKnown()
	}

	text := pylog.Text(line)
	known, found := r.find(text)
	if !found {
		return r.lane != nil && (r.readAccess(line, text) || r.readProcess(line, text))
	}
	if written := pylog.Time(line, known.Prefix); written != "" {
		r.stream.Stamp(written)
	}
	r.take(known, r.stream.Here())
	return true
}

// isWrappedKnown reports whether what is held so far is a message that only an MCP server writes.
func (r *reader) isWrappedKnown() bool {
	known, found := r.find(r.wrapped.Text())
	return found && known.Value.isOwn
}

func (r *reader) readWrapped() {
	text, place := r.wrapped.Take()
	if known, found := r.find(text); found {
		r.take(known, place)
	}
}

// find returns the message in a text, if it is this server's.
func (r *reader) find(text []byte) (match, bool) {
	known, found := messages.Find(text)
	if !found || !known.Value.fits(known.Rest) {
		return known, false
	}
	return known, known.Value.isOwn || r.lane != nil
}

func (r *reader) take(known match, place dialect.Place) {
	if r.lane == nil {
		r.lane = r.stream.Lane("python server", dialect.LaneInfo{Advice: debugAdvice})
	}
	r.here = place
	r.records++
	r.flushRejection()
	r.process.exception = dialect.Place{}
	known.Value.take(r, known)
}

func (r *reader) Finish() {
	r.readWrapped()
	if r.lane == nil {
		return
	}
	r.flushRejection()
	r.stateHeldRefusals()
	r.stateDrops()
	r.stateUnwritten()
	r.stateRunning()
	if r.logsAnswers && r.debugLane == nil {
		r.lane.Show(dialect.Answers | dialect.Cancels)
		r.lane.SetAdvice(joinAdvice)
	}
}
