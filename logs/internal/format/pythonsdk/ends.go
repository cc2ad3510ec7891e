package pythonsdk

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
)

// How an end, or an event that the SDK could not use, finds its call.

// placeEndsIfExplained places the held ends, unless lines about them may still come.
func (r *reader) placeEndsIfExplained() {
	if r.bodies.unclosed == 0 && !r.responses.deleteStart.isSet() {
		r.placeEnds()
	}
}

func (r *reader) placeEnds() {
	ends := r.bodies.held
	r.bodies.held = nil
	r.bodies.unclosed = 0
	r.placeInvalidEvent(ends)
	for _, end := range ends {
		r.placeEnd(end, capture.Certain)
	}
}

func (r *reader) placeInvalidEvent(ends []*bodyEnd) {
	at := r.bodies.invalidEvent
	r.bodies.invalidEvent = mark{}
	if !at.isSet() {
		return
	}
	// An invalid event on the standalone GET reads the same.
	invalid := capture.Event{Kind: capture.KindInvalid}
	streamThenEnded := slices.ContainsFunc(ends, func(end *bodyEnd) bool { return at.isBefore(end.at) && !end.noHeaders })
	if r.bodies.openGets == 0 || streamThenEnded {
		invalid.Flags = capture.CallStream
	}
	if slices.ContainsFunc(r.streamingCalls(), func(p *post) bool { return p.mayHaveEnded }) {
		// Which streams were still open is a guess.
		invalid.Tie = capture.BestFit
	}
	wasJustAnsweredLate := func(p *post) bool { return p.isSettled && at.step <= p.answerCame.step+explainingLines }
	if slices.ContainsFunc(r.recentlyAnswered, wasJustAnsweredLate) {
		// The SDK says the same of a late answer that it has parsed, and cannot hand to a session that has closed.
		invalid.Tie = capture.BestFit
	}
	r.state(at, invalid)
}

func (r *reader) placeEnd(end *bodyEnd, tie capture.Tie) {
	e := capture.Event{Kind: capture.KindEnd, End: end.ways, Text: end.text, Tie: tie}
	if strings.HasPrefix(end.text, "ReadTimeout") && r.awaitsStatelessCall() {
		// From that revision on, any other close is a cancellation.
		e.Means = capture.MeansClientTimer
	}
	calls := slices.DeleteFunc(r.streamingCalls(), func(p *post) bool { return end.at.isBefore(p.sent) })
	switch {
	case end.noHeaders:
		r.placeUnreached(end.at, e)
	case end.short != nil && !end.ofCall && !r.currentSession().isLegacy:
		r.placeShortBreak(end, tie)
	case r.bodies.otherStreams > 0 && !end.ofCall:
		r.bodies.otherStreams--
		if len(calls) > 0 {
			r.ambiguous |= dialect.CleanEnds
		}
	case len(calls) == 0:
		r.endChannel(end.at, e)
	case len(calls) == 1:
		if calls[0].mayHaveEnded || (!end.ofCall && len(r.openChannels()) > 0) {
			e.Tie = capture.BestFit
		}
		e.Flags = capture.CallStream
		r.doubtOddResponses()
		r.takeStream(calls[0])
		calls[0].stage = ended
		r.stateOf(calls[0], end.at, e)
	default:
		r.stateUnowned(end.at, e, calls)
	}
}

// placeShortBreak takes the break of a short body, which the SDK has not claimed for any stream.
// In 2.x that raises at once, so it may be the last line of the log.
func (r *reader) placeShortBreak(end *bodyEnd, tie capture.Tie) {
	if end.short.post == nil {
		r.placeUnplaced()
	}
	call := end.short.post
	if call == nil || call.stage != readSilently {
		return
	}
	call.weaken(tie)
	r.stateBodyEnd(call, end.short.end)
	r.stateCutBody(end.at, []*post{call})
}

// stateUnowned states the end of one of several streams. The analysis gives it to the call that gets no answer.
func (r *reader) stateUnowned(at mark, end capture.Event, calls []*post) {
	end.Flags = capture.CallStream
	for _, p := range calls {
		r.stateStart(p)
		p.mayHaveEnded = true
		// The stream of a call that was given up may end at any time.
		if p.isSettled || p.tie != capture.Certain || end.Tie != capture.Certain {
			end.Flags |= capture.Inferred
		}
	}
	end.Tie = capture.Certain
	r.bodies.unowned++
	r.state(at, end)
}

// placeUnreached gives a failure before any response to a POST that was out.
func (r *reader) placeUnreached(at mark, end capture.Event) {
	out := r.postsThat(func(p *post) bool { return p.stage == awaitingHeaders && p.sent.isBefore(at) })
	kind := inflight.FailedPost
	if end.End == capture.EndClientAbort {
		kind = inflight.Timeout
	}
	if r.responses.hasOtherUses {
		end.Tie = max(end.Tie, capture.BestFit)
	}
	end.Flags = capture.NoHeaders
	r.stateFailure(guessedFailure{kind, at, end, prefer(out, isAwaited)})
}

// openChannels returns the legacy sessions whose stream is open.
func (r *reader) openChannels() []*session {
	return r.sessionsThat(func(s *session) bool { return s.channel != 0 })
}

// endChannel ends the stream of the legacy session that is in use, if there is one.
func (r *reader) endChannel(at mark, end capture.Event) {
	open := r.openChannels()
	if len(open) == 0 {
		return
	}
	if len(open) > 1 || end.Tie != capture.Certain {
		end.Flags |= capture.Inferred
	}
	s := open[len(open)-1]
	end.Leg = s.channel
	s.channel = 0
	r.state(at, end)
}

func (r *reader) channelBroke([]byte) {
	r.noteStreamError(capture.FailedStream)
	end := r.takeHeld((*bodyEnd).isUnexplainedBreak)
	if end == nil {
		end = &bodyEnd{at: r.here(), ways: capture.EndError | capture.EndClientAbort}
	}
	r.endChannel(end.at, capture.Event{Kind: capture.KindEnd, End: end.ways, Text: end.text})
}

func (r *reader) invalidEvent([]byte) {
	r.noteStreamError(capture.FailedMessage)
	r.holdDroppedEvent()
	if !r.bodies.invalidEvent.isSet() {
		r.bodies.invalidEvent = r.here()
	}
}

// invalidBody takes the SDK's word for a JSON body that is invalid, or was cut. The traceback below it tells which.
func (r *reader) invalidBody([]byte) {
	r.placeInvalidBody(false)
	r.bodies.invalidBody = r.here()
	r.claim(r.here(), capture.Event{Kind: capture.KindInvalid})
}

// httpx.RemoteProtocolError: peer closed connection without sending complete message body (received 11 bytes, expected 500)
var brokenRead = regexp.MustCompile(`^httpx2?\.(?:RemoteProtocolError|ReadError)\b`)

// explainInvalidBody takes a line that may be of that traceback, and reports whether it is the break.
func (r *reader) explainInvalidBody(texts [][]byte) bool {
	if !r.bodies.invalidBody.isSet() || !slices.ContainsFunc(texts, brokenRead.Match) {
		return false
	}
	r.placeInvalidBody(true)
	return true
}

func (r *reader) placeInvalidBody(broke bool) {
	at := r.bodies.invalidBody
	r.bodies.invalidBody = mark{}
	if !at.isSet() {
		return
	}
	r.placeUnplaced()
	// Without httpcore, a JSON body is not told from a stream.
	var calls []*post
	if !r.heard.httpcore {
		calls = r.streamingCalls()
	}
	x := cmp.Or(r.bodies.latestShort, r.responses.latest)
	isUnfinished := len(r.bodies.short) > 0 && x.end != nil && x.end.at.isBefore(r.bodies.short[len(r.bodies.short)-1].at)
	if isUnfinished {
		// A body that cannot be decoded is dropped before its end.
		x = r.bodies.short[len(r.bodies.short)-1]
	}
	if x != nil && x.post != nil && x.post.stage == readSilently {
		calls = []*post{x.post}
	}
	if broke {
		r.stateCutBody(at, calls)
		return
	}
	invalid := capture.Event{Kind: capture.KindInvalid}
	wasCut := x != nil && slices.Contains(calls, x.post) && x.end != nil && x.end.ways != capture.EndEOF
	isUntyped := slices.ContainsFunc(calls, func(p *post) bool { return p.isUntyped })
	if wasCut || isUnfinished || isUntyped || !r.heard.httpcore {
		// The SDK says the same of a body that was cut, which only httpcore shows.
		invalid.Tie = capture.BestFit
	}
	// Whichever it was, the call has had no answer.
	failure := capture.Event{Kind: capture.KindSettled, Means: capture.MeansFailure, Failure: capture.FailedMessage}
	if len(calls) > 1 {
		r.stateFailure(guessedFailure{inflight.Answer, at, failure, calls})
		return
	}
	r.stateFailure(guessedFailure{inflight.Answer, at, invalid, calls})
	if len(calls) == 1 && invalid.Tie != capture.Certain {
		r.stateOf(calls[0], at, failure)
	}
}

func (r *reader) stateCutBody(at mark, calls []*post) {
	if !r.heard.httpcore && len(calls) == 1 && calls[0].answerCame.isSet() {
		// httpx does not log the type, without which the body would pass for a stream that was lost.
		headers := capture.Event{Kind: capture.KindHeaders, Status: http.StatusOK, ContentType: "application/json"}
		r.stateOf(calls[0], calls[0].answerCame, headers)
	}
	failure := capture.Event{Kind: capture.KindSettled, Means: capture.MeansFailure, Failure: capture.FailedConnection}
	r.stateFailure(guessedFailure{inflight.Answer, at, failure, calls})
}

// harmlessEventNames are those of events that servers send to keep a stream alive.
var harmlessEventNames = []string{"ping", "keepalive", "keep-alive", "heartbeat", "endpoint"}

// misnamedEvent takes an event that the SDK dropped for its name. Whether it held an answer, and whose, is hidden.
func (r *reader) misnamedEvent(name []byte) {
	if slices.Contains(harmlessEventNames, strings.ToLower(string(name))) {
		return
	}
	for _, call := range r.callsThat((*post).isWaiting) {
		r.stateOf(call, r.here(), capture.Event{Kind: capture.KindResult, Flags: capture.Misnamed | capture.Inferred})
	}
}

// explainingLines is more than lies between an end and what the SDK says of it.
const explainingLines = 12

// finishBodies places what is still held. The log may stop before the line that would have explained an end.
func (r *reader) finishBodies() {
	for len(r.bodies.held) > 0 {
		last := len(r.bodies.held) - 1
		end := r.bodies.held[last]
		// The very last line may be that explanation, cut short.
		applicationWentOn := r.errors.headingStep > end.at.step && r.errors.headingStep < r.step
		logWentOn := applicationWentOn || r.step > end.at.step+explainingLines
		// No line follows the clean end of an HTTP+SSE stream.
		isOfChannel := end.ways == capture.EndEOF && r.bodies.openGets == 0 && len(r.openChannels()) > 0
		if end.ofCall || isOfChannel || logWentOn {
			break
		}
		r.bodies.held = r.bodies.held[:last]
		r.placeEnd(end, capture.BestFit)
	}
	r.placeEnds()
}

func (r *reader) awaitsStatelessCall() bool {
	_, found := r.posts.Find(func(p *post) bool { return isAwaitedCall(p) && p.isStateless() })
	return found
}
