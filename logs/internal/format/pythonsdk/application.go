package pythonsdk

import (
	"bytes"
	"regexp"
	"slices"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/inflight"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/pylog"
)

// applicationErrors is what is known of the SDK's errors as the application logs them. None names its request.
type applicationErrors struct {
	// latest is the last one that was placed since the latest request.
	latest raisedError
	// latestTimeout is the last timeout that was stated since then.
	latestTimeout mark
	// latestWrongType is the SDK's last line about a content type, which 2.x then raises.
	latestWrongType mark
	// heldTimeouts wait for the line in which 2.x names the call.
	heldTimeouts []timeout
	// givenUp holds the calls that 2.x has named, and whose error the application has yet to log.
	givenUp inflight.List[*post]
	// heading is the start of the application's latest line that has a time, which a traceback below it lacks.
	heading     []byte
	headingStep int
	// isInJSONBody says that the current traceback has the frame that reads a JSON body.
	isInJSONBody bool
}

type raisedError struct {
	fact catalog.Fact
	at   mark
}

// isRepeatOf reports whether an error may be the latest one again: its message, and then its traceback.
func (a *applicationErrors) isRepeatOf(fact catalog.Fact, at mark) bool {
	gap, isTimed := at.Time.Since(a.latest.at.Time)
	return a.latest.fact == fact && (!isTimed || gap < time.Second)
}

// claim notes an error that is then not read as an error in any log. It must not get lost if no call turns out to fit.
func (r *reader) claim(at mark, failure capture.Event) {
	if r.firstError.Kind == 0 {
		r.firstError = at.Mark(failure)
	}
}

// readApplication takes a line that is not a library's, and reports whether it is an error of a call in the log.
func (r *reader) readApplication(line *lines.Line, text []byte) bool {
	if isTraceStep(text) {
		return false
	}
	if pylog.IsLoggingCall(text) {
		// It is taken, so that no other dialect reads its words as an error.
		return true
	}
	texts := errorTexts(line, text)
	r.watchForCrash(line, texts)
	r.watchForRaisedProbe(texts)
	if r.readRejection(line, texts) || r.explainInvalidBody(texts) || r.readDeadline(line, texts) || r.readCutBody(texts) {
		return true
	}
	reading, found := readError(texts)
	if !found {
		reading, found = r.readBareRefusal(text)
	}
	if !found {
		if hasHeading(text) {
			r.placeInvalidBody(false)
			r.errors.heading = append(r.errors.heading[:0], headOf(text)...)
			r.errors.headingStep = r.step
			r.deadlines.traceback = noDeadline
			r.deadlines.isInPolling = false
			r.errors.isInJSONBody = false
		}
		r.watchForDeadline(line, text)
		return false
	}
	if reading.Fact == catalog.StreamBroke && r.explainBreak() {
		return true
	}
	written := pylog.Time(line, text[:min(len(text), reading.Start)])
	if written == "" && exceptionLine.Match(text) {
		written = pylog.TimeIn(r.errors.heading)
	}
	if written != "" {
		r.stream.Stamp(written)
	}

	if reading.Writer != catalog.Anyone {
		r.placeInvalidBody(false)
	}
	placed := r.placeError(reading, texts)
	if placed {
		r.errors.latest = raisedError{reading.Fact, r.here()}
		if reading.Writer == catalog.OnlyMCP {
			r.claim(r.here(), reading.Event())
		}
	}
	return placed || r.errors.isRepeatOf(reading.Fact, r.here())
}

var (
	//     | mcp.shared.exceptions.McpError: Session terminated
	exceptionLine = regexp.MustCompile(`^[ |]*(?:mcp|httpx2?|httpcore2?)\.[\w.]+(?::|$)`)
	// httpx.ConnectError: All connection attempts failed
	// Client error '400 Bad Request' for url 'https://tools.example.com/mcp'
	httpxError = regexp.MustCompile(`\bhttpx2?\.[A-Z]|' for url '`)
	//     raise MCPError(code=CONNECTION_CLOSED, message="Connection closed")
	sourceLine = regexp.MustCompile(`^[ |]{4,}(?:raise |f?"|error_data = )`)
)

// errorTexts returns a line's text, and the lines of the traceback that a JSON line has in a member.
func errorTexts(line *lines.Line, text []byte) [][]byte {
	texts := [][]byte{text}
	for _, name := range [...]string{"exc_info", "exception", "exc_text", "stack_trace"} {
		if traceback := line.Str(name); traceback != "" {
			texts = append(texts, bytes.Split([]byte(traceback), []byte("\n"))...)
		}
	}
	return texts
}

// readError returns the Python client's or httpx's error that the texts of a line hold.
func readError(texts [][]byte) (catalog.Reading, bool) {
	for _, text := range texts {
		if len(text) == 0 || sourceLine.Match(text) || pylog.IsLoggingCall(text) {
			continue
		}
		reading, found := catalog.Read(string(text))
		if !found {
			continue
		}
		isSDKs := reading.SDK == capture.Python || reading.SDK == capture.Python2
		if isSDKs || httpxError.Match(text) || httpxErrorInGroup.Match(text) {
			return reading, true
		}
	}
	return catalog.Reading{}, false
}

// ERROR lookup failed: Session not found
// ERROR lookup failed: Bad Request: No valid session ID provided
var bareRefusal = regexp.MustCompile(`(?i:error|fail).*?: ((?:Session|Not|Bad) [A-Za-z].*)$`)

// readBareRefusal returns the refusal that 2.x has raised, if the application logs it without its class. Any library
// has such words, so they count only for want of httpx's lines, and while a call may be waiting.
func (r *reader) readBareRefusal(text []byte) (catalog.Reading, bool) {
	if !r.isVersion2 || r.heard.httpx || !bytes.Contains(text, []byte(": ")) {
		return catalog.Reading{}, false
	}
	_, isAnyWaiting := r.posts.Find(r.mayBeWaiting)
	if !isAnyWaiting {
		return catalog.Reading{}, false
	}
	words := bareRefusal.FindSubmatchIndex(text)
	if words == nil {
		return catalog.Reading{}, false
	}
	reading, found := catalog.Read("MCPError: " + string(text[words[2]:]))
	reading.Start = words[2]
	reading.Writer = catalog.Anyone
	return reading, found && reading.Fact == catalog.Refused
}

// headingLength is how far into a line its time is looked for.
const headingLength = 64

func headOf(text []byte) []byte { return text[:min(len(text), headingLength)] }

// hasHeading reports whether a line starts a record, as far as its time shows that.
func hasHeading(text []byte) bool { return hasClock(headOf(text)) }

// hasClock reports whether text holds something like 12:34:56.
func hasClock(text []byte) bool {
	isDigit := func(b byte) bool { return b >= '0' && b <= '9' }
	for i := 1; i+4 < len(text); i++ {
		if text[i] == ':' && text[i+3] == ':' && isDigit(text[i-1]) && isDigit(text[i+4]) {
			return true
		}
	}
	return false
}

// isTraceStep reports whether a line is one of httpcore's that says nothing, such as "send_request_body.complete".
func isTraceStep(text []byte) bool {
	return bytes.Contains(text, []byte(".started")) || bytes.Contains(text, []byte(".complete"))
}

// placeError gives an error to its call, and reports whether the log has one for it.
func (r *reader) placeError(reading catalog.Reading, texts [][]byte) bool {
	if reading.SDK == capture.Python2 && r.levels.hasVersion1 {
		// It is another client's.
		return false
	}
	switch reading.Fact {
	case catalog.TimedOut:
		t := timeout{at: r.here(), method: reading.Method, limit: reading.Wait, text: string(texts[0])}
		return r.timedOut(t) || r.stateQuietTimeout(t)
	case catalog.LegEnded, catalog.ResumeFailed:
		return r.streamFailed(reading)
	case catalog.LateAnswer:
		return r.answeredLate(texts[0])
	case catalog.Accepted:
		// The SDK's own line has shown it.
		return reading.SDK == capture.Python2
	case catalog.AnswerUnreadable:
		// So it has here, unless it is httpx that could not decode a body. But of several calls whose
		// answers may be hidden, only this line says that one has failed.
		calls := r.callsThat(isAwaited)
		mayAllSeemAnswered := len(calls) > 1 && !r.heard.httpcore && !slices.ContainsFunc(calls, hasEnded)
		if reading.SDK == capture.Python2 && mayAllSeemAnswered && !r.errors.isRepeatOf(reading.Fact, r.here()) {
			failure := capture.Event{Kind: capture.KindSettled, Means: capture.MeansFailure}
			r.stateFailure(guessedFailure{inflight.FailedPost, r.here(), failure, calls})
		}
		return reading.SDK == capture.Python2
	case catalog.InputNotGiven:
		return r.inputNotGiven(reading)
	case catalog.Refused:
		return r.refused(reading, refusedURLIn(texts))
	case catalog.Unreachable:
		if !r.heard.httpcore && !r.errors.isRepeatOf(reading.Fact, r.here()) {
			// The traceback may be of any use of httpx.
			r.placeEnd(&bodyEnd{at: r.here(), ways: capture.EndError, noHeaders: true}, capture.BestFit)
			return true
		}
	}
	return false
}

var (
	//     |   File "/app/.venv/lib/python3.12/site-packages/mcp/client/streamable_http.py", line 388, in _handle_json_response
	jsonBodyFrame = []byte(", in _handle_json_response")
	//     | httpx2.RemoteProtocolError: peer closed connection without sending complete message body (incomplete chunked read)
	raisedBreak = regexp.MustCompile(`^[ |]*httpx2\.(?:RemoteProtocolError|ReadError)\b`)
	// The SDK catches the break of a stream, so one that ends the session is a JSON body's.
	// ExceptionGroup('unhandled errors in a TaskGroup', [RemoteProtocolError('peer closed connection without sending
	breakInGroup = []byte("TaskGroup', [RemoteProtocolError('peer closed connection")
)

// readCutBody stands in for httpcore, where that is not logged. It reports whether the texts end the error with
// which 2.x fails on a JSON body that was cut, and the log has a call for it.
func (r *reader) readCutBody(texts [][]byte) bool {
	if r.heard.httpcore {
		return false
	}
	for _, text := range texts {
		r.errors.isInJSONBody = r.errors.isInJSONBody || bytes.Contains(text, jsonBodyFrame)
	}
	endsTraceback := r.errors.isInJSONBody && slices.ContainsFunc(texts, raisedBreak.Match)
	if !endsTraceback && !bytes.Contains(texts[0], breakInGroup) {
		return false
	}
	r.errors.isInJSONBody = false
	if written := pylog.TimeIn(r.errors.heading); written != "" && endsTraceback {
		r.stream.Stamp(written)
	}
	if r.errors.isRepeatOf(catalog.StreamBroke, r.here()) {
		return true
	}
	r.placeUnplaced()
	calls := r.callsThat(func(p *post) bool { return isAwaited(p) && !hasEnded(p) })
	if len(calls) == 0 {
		return false
	}
	r.errors.latest = raisedError{catalog.StreamBroke, r.here()}
	// The error has ended the session, so its call is among the last. The earlier ones need not be doubted.
	latest := calls[len(calls)-1]
	latest.weaken(capture.BestFit)
	r.stateCutBody(r.here(), []*post{latest})
	return true
}

// streamFailed takes the error that 2.x raises at once for a stream that has ended with no answer.
func (r *reader) streamFailed(reading catalog.Reading) bool {
	r.isVersion2 = true
	r.placeEnds()
	calls := r.callsThat(func(p *post) bool {
		// A call fails once, and one that was given another failure may yet pass that on.
		return (p.stage == ended || p.stage == betweenLegs) && !p.isSettled && p.failure == nil
	})
	if len(calls) == 0 {
		if r.errors.isRepeatOf(reading.Fact, r.here()) {
			return false
		}
		calls = prefer(r.streamingCalls(), isAwaited)
		if len(calls) > 1 && r.heard.events {
			// The others will have their answers, or not.
			if r.bodies.unowned == 0 {
				end := capture.Event{Kind: capture.KindEnd, End: capture.EndEOF | capture.EndError}
				r.stateUnowned(r.here(), end, calls)
			}
			r.bodies.unowned--
			// As an error in any log, it goes to a call that is left open.
			for _, p := range calls {
				p.mayHaveRaised = true
			}
			return false
		}
	}
	call, tie := guess(inflight.FailedPost, r.here(), calls)
	if call == nil {
		return false
	}
	call.stage = ended
	call.isSettled = true
	call.failure = &guessedFailure{inflight.FailedPost, r.here(), reading.Event(), calls}
	failure := reading.Event()
	failure.ID = call.message.ID
	failure.Tie = tie
	if r.heard.httpcore {
		// The stream's own end has shown which came first.
		r.stateOf(call, r.here(), failure)
	} else {
		r.stateRaised(call, r.here(), failure)
	}
	return true
}

// Client error '400 Bad Request' for url 'https://tools.example.com/mcp'
var refusedURL = regexp.MustCompile(`' for url '([^']+)'`)

// refusedURLIn returns the URL that httpx's error names, or "".
func refusedURLIn(texts [][]byte) string {
	for _, text := range texts {
		if named := refusedURL.FindSubmatch(text); named != nil {
			return string(named[1])
		}
	}
	return ""
}

// refused stands in for httpx, where that is not logged.
func (r *reader) refused(reading catalog.Reading, url string) bool {
	x := &response{at: r.here(), status: reading.Event().Status, contentType: capture.TypeUnknown, isRaised: true}
	x.url = r.currentSession().url
	if url != "" {
		x.url = wire.Endpoint(url)
		x.route = routeOf(url)
		r.checkRoute(x)
	}
	isOurs := r.latestSessionServing(x) != nil
	if r.heard.httpx && x.status != r.responses.latestRefusal && !r.bodies.getHasFailed {
		// It may be another client's. As an error in any log, it counts unless a refusal is stated beside it.
		return false
	}
	// An excerpt does not name the endpoint, so any URL may be that.
	mayBeOurs := isOurs || r.currentSession().url == ""
	if r.heard.httpx || !mayBeOurs || r.bodies.getHasFailed || r.errors.isRepeatOf(reading.Fact, r.here()) {
		return isOurs
	}
	if !isOurs && !x.looksLikeMCP() {
		r.holdUnclaimed(x)
		return false
	}
	calls := r.candidatesFor(x)
	// The other calls may go on, so an answer may yet show that it was another's.
	mayBeNarrowed := len(calls) > 1 && (r.heard.events || r.heard.statelessCall)
	if mayBeNarrowed && x.status == capture.StatusFailed {
		failure := capture.Event{Kind: capture.KindSettled, Means: capture.MeansFailure, Failure: capture.FailedStatus}
		r.stateFailure(guessedFailure{inflight.FailedPost, x.at, failure, calls})
		return true
	}
	if mayBeNarrowed {
		r.placeResponseLater(x, calls)
		return true
	}
	kind := x.clueKind()
	if !r.heard.events {
		// The longest waiter may have had its answer unseen, so not even a timer is taken for its.
		kind = inflight.FailedPost
	}
	call, _ := guess(kind, x.at, calls)
	if call == nil {
		return false
	}
	if url == "" {
		// Other programs have these words too.
		call.weaken(capture.BestFit)
	}
	r.assign(x, call)
	return true
}
