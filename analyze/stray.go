package analyze

import (
	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// Responses for which no request waits.

// failsUnseen reports whether a response that names no request is the failure of one that the source lacks.
func (r *correlator) failsUnseen(e *capture.Event, at place) bool {
	isFault := e.Code == wire.CodeParse || e.Code == wire.CodeInvalid || e.Code == wire.CodeTimeout
	if !isFault && !isMadeUp(e) && !e.Flags.Has(dropped) {
		return false
	}
	x := at.exchange
	switch {
	case x != nil:
		// An event without a time is sorted before the request that it is for.
		return e.Time.Recorded && (x.shared || at.scope.session != "") && at.scope.predates(e.ID)
	case !e.ID.Known():
		// Once the source shows what is sent, this is for a call that waits, or for a notification.
		return at.lane.latest == nil && !at.lane.lastFailure.Happened()
	case at.scope.predates(e.ID):
		return true
	}
	mayHaveWrongID := !isMadeUp(e) && len(at.pool.waiting.trim(isWaiting)) > 0
	return !mayHaveWrongID && !at.lane.SDK.Habits().LogsAfterPost && !r.mayBeSpent(e, at)
}

// stray takes a response that came on no request's leg and names none that waits.
func (r *correlator) stray(e *capture.Event, at place) {
	s := at.scope
	if at.exchange != nil && !at.exchange.shared && s.session == "" {
		return
	}
	if e.Flags.Has(dropped) {
		r.park(e, at)
		return
	}
	s.earlyAnswers = append(lastFew(s.earlyAnswers), answerAt{e.ID, r.now})
	if s.predates(e.ID) {
		r.keepOrphan(e, at)
		if parked := r.park(e, at); !parked && at.exchange == nil && s.lastSent == 0 {
			// With no request in sight, nothing tells an earlier call's answer from one with a wrong id.
			r.unowned(e, at).Tie = capture.Shared
		}
		return
	}
	observed := r.unowned(e, at)
	n, numeric := numberOf(e.ID)
	if spent := numeric && n <= s.highestID; spent && !s.mayAnswerUnderSpentID() {
		// It is more often a second answer to an earlier request than a wrong id.
		observed.Tie = capture.Shared
	}
	if parked := r.park(e, at); parked {
		early := r.early[earlyKey(s, e.ID)]
		early[len(early)-1].observed = observed
	}
}

// mayAnswerUnderSpentID reports whether a response on a pipe that has an old id is
// more likely meant for the latest request. A mere repeat follows the answer at once.
func (s *scope) mayAnswerUnderSpentID() bool {
	return s.transport == capture.Stdio && s.lastInitialize > 0 && s.lastSent > s.lane.lastAnswer.seq
}
