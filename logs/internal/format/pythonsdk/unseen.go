package pythonsdk

import (
	"net/http"
	"slices"
	"time"

	"mcpaudit/capture"
)

// Only httpcore logs a content type, and only an event shows that a server streams. An excerpt, a search or a session
// under 2026-07-28 may have neither, nor the handshake that would show a server to answer in JSON.

// isLikelyJSON reports whether a success of unknown type is to be placed with no wait for an event.
func (r *reader) isLikelyJSON(candidates []*post) bool {
	if r.currentSession().answersInJSON {
		return true
	}
	// Calls that were out together at a challenge are better told apart by an event, should one come.
	challenge := r.latestChallenge()
	hasLaterCall := challenge != nil && slices.ContainsFunc(candidates, func(p *post) bool { return challenge.at.isBefore(p.sent) })
	return hasLaterCall && !r.heard.showsEveryAnswer()
}

// endUnseenAnswers takes calls of which no more will be heard. Those that seem to be streaming may have had their
// answer unseen.
func (r *reader) endUnseenAnswers(calls []*post) {
	for _, p := range calls {
		// The answer to an initialize shows in what the client does next.
		isOpenHandshake := p.message.Method == "initialize" && !p.isPassedOver()
		if p.stage == streaming && r.mayHaveUnseenAnswer(p) && !isOpenHandshake {
			r.readAsJSON(p)
		}
	}
}

// mayHaveUnseenAnswer reports whether p's response may have been JSON, or a stream whose events the log lacks.
func (r *reader) mayHaveUnseenAnswer(p *post) bool {
	if !r.heard.events {
		return p.isUntyped || r.heard.lacksEvents
	}
	if !p.isUntyped || p.hadProgress {
		return false
	}
	seemsToHaveReturned := p.response.wasFollowedAtOnce && !p.isResumed
	return seemsToHaveReturned || (r.heard.mayMixJSONAndStreams() && p.isStateless())
}

// followUpTime is how soon after a JSON response its caller sends a request that waited only for that answer.
const followUpTime = 20 * time.Millisecond

// noteFollowUp takes a request. A server may stream some answers and not others, and a client that goes on
// directly after a response has most likely had its answer in it.
func (r *reader) noteFollowUp(next *post) {
	x := r.responses.latest
	if x == nil || x.verb != http.MethodPost || !x.at.isSet() || x.at.isBefore(r.latestCall) || next.isHandshake() {
		return
	}
	followsEvent := slices.ContainsFunc(r.recentlyAnswered, func(p *post) bool { return r.latestCall.isBefore(p.answerCame) })
	pause, isTimed := next.sent.Time.Since(x.at.Time)
	// A clock that counts whole seconds shows no short pause.
	isPrecise := next.sent.Time.Nano%int64(time.Second) != 0
	x.wasFollowedAtOnce = isTimed && isPrecise && pause <= followUpTime && !followsEvent
}

// mayMixJSONAndStreams reports whether one call's event says nothing of how the next is answered. Under 2026-07-28 the
// SDK's own server streams only the calls that have something to report, which a server/discover never has.
func (h loggers) mayMixJSONAndStreams() bool { return h.statelessCall && !h.streamedProbe }

// showsEveryAnswer reports whether the server streams its answers, and the log has their events.
func (h loggers) showsEveryAnswer() bool { return h.events && !h.mayMixJSONAndStreams() }

// readAsJSON states that a response of unknown type has ended at some time after its headers.
func (r *reader) readAsJSON(p *post) {
	p.stage = readSilently
	r.stateBodyEnd(p, &bodyEnd{at: p.answerCame.untimed(), ways: capture.EndEOF | capture.EndError})
}

// checkHandshakeWasShown takes a message that a client sends only once its handshake has been answered. If that
// answer came on a stream and has no line, the events were taken out of the log, as is done to drop the results.
func (r *reader) checkHandshakeWasShown(s *session) {
	_, isUnanswered := r.posts.Find(func(p *post) bool {
		hasStream := s.isLegacy || (p.stage == streaming && !p.isUntyped)
		return p.session == s && p.isHandshake() && isAwaited(p) && hasStream
	})
	r.heard.lacksEvents = r.heard.lacksEvents || isUnanswered
}

// noteStreamLeft takes httpcore's word that a reader has left a stream, as the SDK does once it has an answer. In a log
// that has the session's start, that answer's event has a line unless it was taken out.
func (r *reader) noteStreamLeft() {
	if r.levels.hasConnected && !r.responses.hasOtherUses && !r.heard.events {
		r.heard.lacksEvents = true
	}
}
