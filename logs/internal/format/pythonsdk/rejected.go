package pythonsdk

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/pylog"
)

// A result of the wrong shape makes its call raise pydantic's error, which names the class of the result and no request.

// rejections is what is known of such errors.
type rejections struct {
	// held waits for the end of its record, whose traceback may show that no call has raised it.
	held   mark
	method string
	// hasFrames says that the record has a traceback, and hasCallFrame that it passes through a call.
	hasFrames, hasCallFrame bool
	// isRaised says that the traceback ends in pydantic's error.
	isRaised bool
}

var (
	// pydantic_core._pydantic_core.ValidationError: 1 validation error for CallToolResult
	raisedByPydantic = regexp.MustCompile(`^[ |]*pydantic[\w.]*\.ValidationError: `)
	//   File "/app/agent.py", line 51, in call
	anyFrame = []byte(`.py", line `)
	// 13 validation errors for CallToolResult
	validationError = []byte(" validation error")
	// Error executing tool lookup: 1 validation error for CallToolResult
	toolsOwnError = []byte("Error executing tool")
)

// readRejection reports whether the texts of a line hold such an error, and the log has a call for it.
func (r *reader) readRejection(line *lines.Line, texts [][]byte) bool {
	if line.IsJSON || hasHeading(texts[0]) {
		r.placeRejection()
	}
	hasCall := false
	for _, text := range texts {
		if bytes.Contains(text, anyFrame) {
			r.rejections.hasFrames = true
			r.rejections.hasCallFrame = r.rejections.hasCallFrame || callFrame.Match(text)
		} else if bytes.Contains(text, validationError) && !bytes.Contains(text, toolsOwnError) {
			hasCall = r.holdRejection(line, text) || hasCall
		}
	}
	return hasCall
}

func (r *reader) holdRejection(line *lines.Line, text []byte) bool {
	reading, found := catalog.Read(string(text))
	if !found || reading.Fact != catalog.AnswerUnreadable || reading.Method == "" {
		return false
	}
	if written := cmp.Or(pylog.Time(line, text[:reading.Start]), pylog.TimeIn(r.errors.heading)); written != "" {
		r.stream.Stamp(written)
	}
	hasCall := len(r.rejectableCalls(reading.Method)) > 0
	if !hasCall && r.errors.isRepeatOf(reading.Fact, r.here()) {
		// Version 1 warns of a handshake's result before it raises.
		return true
	}
	r.rejections.held = r.here()
	r.rejections.method = reading.Method
	r.rejections.isRaised = r.rejections.isRaised || raisedByPydantic.Match(text)
	return hasCall
}

// rejectableCalls returns the calls of a method that have just had a result, or may have, with the latest at the end.
func (r *reader) rejectableCalls(method string) []*post {
	calls := r.callsThat(func(p *post) bool {
		isShown := p.stage != readSilently && r.heard.events
		mayHaveResult := !hasEnded(p) || p.session.isLegacy
		return !isShown && mayHaveResult && p.lastHeard().step >= r.libraryStep-rejectionLines
	})
	for _, fact := range r.backlog {
		isRecent := fact.at.step >= r.libraryStep-rejectionLines
		if fact.resultOf != nil && isRecent && !slices.Contains(calls, fact.resultOf) {
			calls = append(calls, fact.resultOf)
		}
	}
	slices.SortStableFunc(calls, func(a, b *post) int { return a.lastHeard().step - b.lastHeard().step })
	return slices.DeleteFunc(calls, func(p *post) bool { return p.isSettled || p.message.Method != method })
}

func (p *post) lastHeard() mark { return cmp.Or(p.answerCame, p.sent) }

// placeRejection takes the end of a record.
func (r *reader) placeRejection() {
	record := r.rejections
	r.rejections = rejections{}
	if !record.held.isSet() {
		return
	}
	isRaisedByCall := record.hasCallFrame && record.isRaised
	mayBeQuote := record.hasFrames || slices.ContainsFunc(r.recentlyAnswered, quotesValidationError)
	if mayBeQuote && !isRaisedByCall {
		return
	}
	r.stateRejected(record.held, r.rejectableCalls(record.method))
}

func quotesValidationError(p *post) bool { return p.quotesValidationError }

// stateRejected gives the error to the last of the calls. It may be logged late, and so be any of the others'.
func (r *reader) stateRejected(at mark, calls []*post) {
	if len(calls) == 0 {
		r.claim(at, capture.Event{Kind: capture.KindInvalid})
		return
	}
	call := calls[len(calls)-1]
	call.isSettled = true
	r.errors.latest = raisedError{catalog.AnswerUnreadable, at}
	isResultShown := false
	for n := range r.backlog {
		fact := &r.backlog[n]
		if slices.Contains(calls, fact.resultOf) {
			fact.event.Tie = capture.BestFit
		}
		if fact.resultOf == call {
			fact.event.Flags |= capture.Misshapen
			isResultShown = true
		}
	}
	if !isResultShown {
		r.stateOf(call, at, capture.Event{
			Kind: capture.KindResult, ID: call.message.ID, Flags: capture.Misshapen, Tie: capture.BestFit,
		})
	}
	failure := capture.Event{
		Kind: capture.KindSettled, Means: capture.MeansFailure, Failure: capture.FailedMessage, Tie: capture.BestFit,
	}
	if !isResultShown && len(calls) > 1 && call.stage != readSilently {
		// A sound answer may yet come on its stream, and show that the error was another's.
		call.failure = &guessedFailure{inflight.FailedPost, at, failure, calls}
	} else {
		r.posts.Remove(call)
	}
	failure.ID = call.message.ID
	r.stateOf(call, at, failure)
}

// methodsWithInput are those whose result may ask for input.
var methodsWithInput = []string{"tools/call", "prompts/get", "resources/read"}

// inputNotGiven takes the error with which 2.x ends a call whose result has asked for input, and reports whether the
// log accounts for it.
func (r *reader) inputNotGiven(reading catalog.Reading) bool {
	if r.errors.isRepeatOf(reading.Fact, r.here()) {
		return true
	}
	r.placeUnplaced()
	var latest *post
	for _, method := range methodsWithInput {
		for _, p := range r.rejectableCalls(method) {
			if p.isStateless() && (latest == nil || p.answerCame.step >= latest.answerCame.step) {
				latest = p
			}
		}
	}
	if latest == nil {
		// In a session the same words are the server's answer, after the client has refused its request.
		return reading.Inferred && !r.heard.statelessCall && r.currentSession().url != ""
	}
	latest.isSettled = true
	r.posts.Remove(latest)
	failure := reading.Event()
	failure.ID = latest.message.ID
	failure.Tie = capture.BestFit
	r.stateOf(latest, r.here(), failure)
	return true
}
