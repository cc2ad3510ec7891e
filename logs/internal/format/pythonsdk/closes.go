package pythonsdk

import (
	"slices"

	"mcpaudit/capture"
)

// An HTTP+SSE session has no DELETE. When its client closes, httpcore logs that a read was cancelled, and names no
// stream. The line is held, since later ones may show that a session lives on, or that its caller had timed out.

// streamClose is a cancelled read.
type streamClose struct {
	at mark
	// hasRivals says that some other response was being read too.
	hasRivals bool
}

func (r *reader) holdClose() {
	if len(r.openChannels()) == 0 {
		return
	}
	otherReads := len(r.bodies.short) + r.bodies.openGets + r.bodies.otherStreams + len(r.streamingCalls())
	oldestKept := max(0, len(r.bodies.closes)-maxHeld)
	r.bodies.closes = append(r.bodies.closes[oldestKept:], streamClose{at: r.here(), hasRivals: otherReads > 0})
}

// placeCloses gives each held close to a session.
func (r *reader) placeCloses() {
	for _, closing := range r.bodies.closes {
		s := r.whoseClose(closing)
		if s == nil {
			continue
		}
		s.isClosedUnderCall = r.isLeftWaiting(s, closing.at)
		if s.isClosedUnderCall {
			r.state(closing.at, capture.Event{
				Kind: capture.KindDisconnect, Session: s.id, URL: s.url, End: capture.EndClientAbort, Flags: capture.Inferred,
			})
		}
		s.isClosed = true
	}
	r.bodies.closes = nil
}

// whoseClose returns the session that was most likely closed, or nil.
func (r *reader) whoseClose(closing streamClose) *session {
	silent := r.sessionsThat(func(s *session) bool {
		isOpen := s.channel != 0 && !s.isClosed
		return isOpen && s.began.isBefore(closing.at) && s.lastResponse.isBefore(closing.at)
	})
	for _, s := range silent {
		if slices.ContainsFunc(r.awaitedCallsOf(s), closing.at.endsRoundWait) {
			return s
		}
	}
	if closing.hasRivals || len(silent) == 0 {
		return nil
	}
	// Most sessions are closed when they are done.
	for _, s := range silent {
		if len(r.awaitedCallsOf(s)) == 0 {
			return s
		}
	}
	return silent[0]
}

// isLeftWaiting reports whether a session has calls with no outcome. An error that leaves "async with" is logged after
// the close that it causes, so the close says nothing of a session that has one.
func (r *reader) isLeftWaiting(s *session, closed mark) bool {
	calls := r.callsThat(func(p *post) bool { return p.session == s })
	hasError := slices.ContainsFunc(calls, func(p *post) bool { return p.isSettled })
	isUnanswered := func(p *post) bool {
		// Its answer may have gone to a call with the same id in another session.
		mayBeAnswered := p.hadTwin && !closed.endsRoundWait(p)
		return r.mayBeWaiting(p) && !mayBeAnswered
	}
	return !hasError && !r.heard.lacksEvents && slices.ContainsFunc(calls, isUnanswered)
}
