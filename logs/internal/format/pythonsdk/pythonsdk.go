// Package pythonsdk reads the lines of the Python SDK's client, with those of httpx and httpcore beneath it.
// It was checked against mcp 1.12.4, 1.28.1 and the 2.x branch of August 2026.
//
// Only the SDK's lines name a request, and only at DEBUG. httpx names a URL, and httpcore nothing at all, and the
// lines of concurrent calls interleave. So each file here narrows one kind of line down to the POSTs that it can be
// about, and leaves the choice among those to package inflight.
package pythonsdk

import (
	"bytes"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/pylog"
)

const docs = "Turn on these loggers. Version 2.x uses the last two, and 1.x those without the digit.\n\n```python" + `
import logging

logging.basicConfig(filename="mcp.log", format="%(asctime)s %(name)s %(levelname)s %(message)s")
for name in ("mcp", "httpx", "httpcore", "httpx2", "httpcore2"):
    logging.getLogger(name).setLevel(logging.DEBUG)
` + "```\n\n" +
	"Any format works that keeps a message on one line, JSON and `key=value` included, and so do FastMCP's wrapped lines. " +
	"Times have no zone, so pass `--tz`. Log the " +
	"`McpError` that a call raises: 1.x does not log a timeout, and neither version logs a stream that ends with no " +
	"answer. At DEBUG the log holds tool arguments, results and session ids." + `

| Loggers | What the log shows |
|---|---|
| all at DEBUG | every request, its status, how its stream ended, resumption, the DELETE and the wasted wait |
| without httpcore | no clean stream ends, so in 1.x a lost leg and a silent server stay candidates of each other |
| mcp alone | also no DELETE, and a failing status only from the application's error |
| INFO | only the POSTs that failed, with no id or method; the application's errors are read as in any log |

` + "- A broken stream proves `leg-lost`. A clean end makes it `likely`, since an event without its blank line logs " +
	"the same.\n" +
	"- In 1.x a late answer logs the same as one in time, so `answered` is only `likely` after more than a second, " +
	"or in a log without times. It is `server-slow` if the application logs the timeout, or the errors that its `message_handler` gets.\n" +
	"- A deadline over `poll_task` counts for the call whose task was polled. Where the server answers in JSON, the " +
	"log does not show that call, and the latest poll stands for it.\n" +
	"- An application's own deadline is read from its traceback. With none, a line counts if it comes when a call has waited " +
	"a round time, such as 30 s, and has `TimeoutError`, an empty error, or the tool's name and the word timeout. " +
	"In a log without times, the first two count if a call is shown to be waiting.\n" +
	"- `unhandled errors in a TaskGroup` gives no reason, and a bug of the application's gives the same words. It fails the " +
	"latest call that still waits, at most `likely`, or one whose answer is hidden and that was sent a round time ago. " +
	"Within 5 s after a hidden answer it is an `undetermined` request of its own, unless the session goes on. " +
	"Otherwise the report only notes it. Log the traceback.\n" +
	"- A log that ends at a declined `server/discover` is a finding if the application logs an exception group or the " +
	"SDK's exception. Without one it may have been cut before the `initialize`.\n" +
	"- An error that leaves `async with` is logged after the DELETE that it causes, so a log without times proves no " +
	"`session-teardown` for a call that then times out.\n" +
	"- The SDK logs a result before it checks its shape. If the application logs pydantic's `validation error for " +
	"CallToolResult`, or for another result, the call that was answered last is `malformed-response`, `likely`.\n" +
	"- An event that the SDK cannot parse names no call. Calls that are left with no answer are `malformed-response`, " +
	"`likely`, if each has such an event. If there are fewer events and the log shows no other fault, the latest calls are.\n" +
	"- On HTTP+SSE, httpcore shows the client closing the stream. A call that still waits then is `client-closed`, " +
	"`likely`, since its caller may have timed out with no line.\n" +
	"- A 404 proves `session-expired` only if no later success, even a DELETE's, may be of the same session. It proves " +
	"`session-misrouted` if a later call is known to be. At INFO that is at most `likely`, since a success may be that of a " +
	"call which was sent earlier.\n" +
	"- On HTTP+SSE a 404 proves neither: the client posts nothing more, and its open stream suggests another replica.\n" +
	"- Version 2.x raises the error in a refusal's body, such as `Session not found`, or just `Not Found`. Without httpx's " +
	"lines, these words fail a call that may be waiting, at most `likely`.\n" +
	"- An answer in plain JSON is not logged, so `answered` is only `likely`. Without httpcore, a 200 with no event is taken " +
	"for one if the log has no event at all, or under 2026-07-28 unless `server/discover` was streamed. So is one that " +
	"the client follows with its next request within 20 ms. Any other may be a silent stream, and is a finding. Error bodies are hidden: a 400 fits " +
	"`parse-error` and `http-error`.\n" +
	"- httpx and httpcore name no request. Where concurrent calls get different responses, or one of them gets none, " +
	"the verdict is at most `likely`, and it may be a sibling's.\n" +
	"- An answer that fits calls of several sessions is at most `likely`, until each has had one. A later timeout " +
	"tells them apart by its limit, or by the tool's name in the application's line.\n" +
	"- Several sessions in one process are told apart by their ids and URLs. Where that fails, `session` is `null`, " +
	"also for their later calls, unless a response names it. " +
	"Give each process its own file.\n" +
	"- A 401 or 403 proves `auth-rejected` once a later line shows that the client did not send the POST again, such " +
	"as the application's error. It is `likely` in a log that ends during a sign-in, or lacks the session's start.\n" +
	"- At INFO, a success after a 401 or 403 counts as its repeat if a token was fetched in between, or only one " +
	"session was open there. In 1.x it also does if each open session lives to send its DELETE. A 403 in 2.x needs " +
	"the token.\n" +
	"- A log with no line of the SDK's lists one refused POST to `/mcp`, if the application then logs its error. " +
	"A 400, 404 or 405 is left out, since a fallback may follow.\n" +
	"- An excerpt without the start of its session does not name the endpoint. A failing status there is at most " +
	"`likely` the waiting call's, unless its URL ends in `/mcp`, it has a session id, or a later call succeeds there. " +
	"A 504 there also needs a round wait, such as 60 s. If the call's own line is missing too, the failure is listed with no id.\n" +
	"- A line that is cut or wrapped loses its request's id. An answer with an unknown id then goes to such a call, " +
	"also after its timeout, and is at most `likely`.\n" +
	"- On stdio the SDK logs no request, so only the application's errors are read."

// Dialect is the log of a Python client.
var Dialect = dialect.Dialect{
	Name:    "the Python SDK",
	Docs:    docs,
	Markers: slices.Concat(messages.Starts(), wrappedMarkers),
	Samples: []string{
		"2026-12-25 19:27:05,639 mcp.client.streamable_http DEBUG Sending client message: " +
			"root=JSONRPCRequest(method='tools/call', params={'name': 'lookup'}, jsonrpc='2.0', id=3)\n" +
			`2026-12-25 19:27:05,642 httpx INFO HTTP Request: POST https://tools.example.com/mcp "HTTP/1.1 200 OK"`,
		"2026-12-29 05:12:41,733 mcp.client.streamable_http DEBUG Sending client message: " +
			"jsonrpc='2.0' id=4 method='tools/call' params={'name': 'lookup'}\n" +
			"2026-12-29 05:12:42,735 mcp.client.streamable_http DEBUG aborting in-flight POST for cancelled request 4",
	},
	Writer:  dialect.Client,
	Shows:   dialect.Protocol,
	MayShow: dialect.Everything &^ dialect.Unfinished,
	New:     func(s *dialect.Stream) dialect.Reader { return &reader{stream: s} },
}

type reader struct {
	// tasks holds the tasks that are not known to be finished, oldest first.
	tasks []*task

	stream *dialect.Stream
	// lane is nil until a line has shown an MCP client.
	lane *dialect.Lane
	// step counts the lines that have been offered, and libraryStep is that of the latest that a library wrote.
	step, libraryStep int
	heard             loggers
	levels            levels
	// isVersion2 says that a line has the form of 2.x.
	isVersion2 bool
	// ambiguous is what the log would show, had its lines not been ambiguous.
	ambiguous dialect.Shows

	// sessions holds the latest sessions, with the one last used at the end.
	sessions []*session
	// posts holds the latest messages of which more may be heard.
	posts inflight.List[*post]
	// latestCall is the line of the latest request.
	latestCall mark
	// serverRequests counts those that have no reply.
	serverRequests int
	// recentlyAnswered holds the calls whose answers were the latest on a stream.
	recentlyAnswered []*post
	// probeRaised is the application's error after a declined server/discover, if no request has been sent since.
	probeRaised mark

	responses  responses
	bodies     bodies
	errors     applicationErrors
	deadlines  deadlines
	rejections rejections
	crash      crash
	// backlog holds the latest results, and the facts that followed them.
	backlog []heldFact
	// firstError is the earliest error that it has taken for one of its calls'.
	firstError capture.Event
	// wrappedPlace is set while the wrapped record is read, and is that of its first line.
	wrapped      pylog.Wrapped
	wrappedPlace dialect.Place
	// json is a buffer for a message.
	json []byte
}

// loggers says which kinds of line the log has.
type loggers struct {
	// sdk is the SDK's own at DEBUG, and events is a message on an SSE stream.
	sdk, events     bool
	httpx, httpcore bool
	// success is a line of httpx with a status below 400.
	success bool
	// lacksEvents says that some event has come, and has no line.
	lacksEvents bool
	// statelessCall is a call under 2026-07-28, and streamedProbe an event that answers a server/discover.
	statelessCall, streamedProbe bool
}

// mark is the place of a line. Its step gives the order, which its number does not in an export that was sorted.
type mark struct {
	dialect.Place
	step int
}

func (r *reader) here() mark {
	if r.wrappedPlace.Line != 0 {
		return mark{r.wrappedPlace, r.step}
	}
	return mark{r.stream.Here(), r.step}
}

func (m mark) isSet() bool { return m.step != 0 }

func (m mark) isBefore(other mark) bool { return m.step < other.step }

func (m mark) untimed() mark { return mark{m.Untimed(), m.step} }

func (r *reader) Read(line *lines.Line) bool {
	if r.collectWrapped(line) {
		return r.isWrappedKnown()
	}
	return r.readRecord(line)
}

func (r *reader) readRecord(line *lines.Line) bool {
	r.step++
	text := pylog.Text(line)
	known, found := messages.Find(text)
	if !found || !known.Value.fits(known.Rest) {
		r.watchForRaisedRefusal(line, text)
		return r.heard.sdk && r.readApplication(line, text)
	}
	if r.lane == nil && !known.Value.isOwn {
		if known.Value.isResponse {
			r.respondedBeforeClient(line, known.Rest)
		}
		return false
	}
	if r.lane == nil {
		r.lane = r.stream.Lane("python-sdk", dialect.LaneInfo{SDK: capture.Python})
	}
	if written := pylog.Time(line, known.Prefix); written != "" {
		r.stream.Stamp(written)
	}
	if known.Value.isResponse && (bytes.Contains(known.Prefix, []byte("httpx2")) || line.Str("name") == "httpx2") {
		r.isVersion2 = true
	}
	if known.Value.needsDebug && !r.heard.sdk {
		// With no call to give it to, it is read like an error in any log.
		return false
	}
	r.placeRejection()
	r.libraryStep = r.step
	r.releaseBacklog(r.step - rejectionLines)
	r.placeInvalidBody(false)
	known.Value.take(r, known.Value.ownPart(known.Rest))
	r.explainInvalidBody(errorTexts(line, nil))
	if r.heard.sdk {
		r.stream.FollowAll()
	}
	return true
}

// Finish declares what the loggers that were heard show.
func (r *reader) Finish() {
	r.readWrapped()
	if r.lane == nil {
		r.spareRaisedRefusal()
		return
	}
	r.placeRejection()
	r.placeInvalidBody(false)
	r.placeDeadline()
	r.placeCrash(false)
	r.stateProbeWasLast()
	r.placeHeldTimeouts()
	r.finishResponses()
	r.finishBodies()
	r.endUnseenAnswers(r.callsThat(isAwaited))
	r.placeCloses()
	r.placeDroppedEvents()
	r.endSessionRefusals()
	for _, p := range r.posts.All() {
		r.stateStart(p)
	}
	r.releaseWholeBacklog()
	r.stream.Spare(dialect.PlaceOf(&r.firstError), r.firstError)
	r.spareRaisedRefusal()
	if r.isVersion2 {
		r.lane.SetSDK(capture.Python2)
	}
	if !r.levels.hasConnected && !r.heard.success && !r.heard.events {
		// A search for errors keeps the lines of httpx that have that word, and no others.
		r.ambiguous |= dialect.Headers | dialect.Answers
	}
	r.lane.Show(r.heard.shows() &^ r.ambiguous)
	if !r.heard.sdk || !r.heard.httpx || !r.heard.httpcore {
		r.lane.SetAdvice(r.advice())
	}
	if !r.heard.sdk {
		r.stream.Note("The Python SDK names no request below DEBUG, so only the calls that failed or timed out are listed.")
	}
}

func (r *reader) advice() string {
	names := "mcp, httpx and httpcore"
	if r.isVersion2 {
		names = "mcp, httpx2 and httpcore2"
	}
	return "Set the Python loggers " + names + " to DEBUG, with %(asctime)s in the format."
}

func (h loggers) shows() dialect.Shows {
	if !h.sdk {
		return dialect.Failures | dialect.OpenLegs | dialect.Cancels
	}
	shows := dialect.Everything
	if !h.httpx {
		shows &^= dialect.Headers | dialect.Failures | dialect.Deletes
	}
	if !h.httpx || !h.httpcore {
		shows &^= dialect.CleanEnds | dialect.Breaks
	}
	if !h.httpx && !h.showsEveryAnswer() {
		// The server may answer in JSON, which the SDK reads without a word.
		shows &^= dialect.Answers
	}
	if h.lacksEvents && !h.events {
		shows &^= dialect.Answers | dialect.Progress | dialect.ServerRequests | dialect.Strays | dialect.CleanEnds
	}
	return shows
}
