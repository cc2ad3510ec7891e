package pythonsdk

import (
	"slices"

	"mcpaudit/capture"
)

// Sessions count from the same id, and an answer names no session. Calls that wait with one id are twins. An answer
// is given to the likeliest and held in the backlog, since only a later line can show whose it was.

// twinAnswer is an answer that fitted several calls.
type twinAnswer struct {
	// call has been given it, and stage is the one that call had until then.
	call  *post
	stage stage
	// twins are the others, as long as they have no answer.
	twins []*post
	// tie is the one that the answer has if each of them gets its own in time.
	tie capture.Tie
}

// maxBacklog bounds the facts that wait behind such an answer.
const maxBacklog = 4096

// isOpen reports whether a later line can still show whose the answer was.
func (a *twinAnswer) isOpen() bool { return a != nil && slices.ContainsFunc(a.twins, isAwaited) }

// mayGetAnswer reports whether an answer with p's id may be p's. It may come after its caller has left.
func mayGetAnswer(p *post) bool {
	if p.session.isDeleted {
		return isAwaited(p) && !hasEnded(p)
	}
	return isAwaited(p) || !hasEnded(p)
}

// doubtAnswer takes the answer on the current line, before call is given it.
func (r *reader) doubtAnswer(call *post, calls []*post, answer *capture.Event) *twinAnswer {
	twins := slices.DeleteFunc(slices.Clone(calls), func(p *post) bool { return p == call || !mayGetAnswer(p) })
	if len(twins) == 0 {
		return nil
	}
	doubted := &twinAnswer{call: call, stage: call.stage, twins: twins, tie: answer.Tie}
	answer.Tie = max(answer.Tie, capture.BestFit)
	return doubted
}

// confirmTwinAnswers takes a call that has had an answer in time. Once all twins have, it does not matter which was whose.
func (r *reader) confirmTwinAnswers(answered *post) {
	if !answered.hadTwin || answered.isSettled {
		return
	}
	for n := range r.backlog {
		fact := &r.backlog[n]
		if !fact.twinAnswer.isOpen() {
			continue
		}
		fact.twinAnswer.twins = slices.DeleteFunc(fact.twinAnswer.twins, func(p *post) bool { return p == answered })
		if len(fact.twinAnswer.twins) == 0 && !fact.resultOf.isSettled {
			fact.event.Tie = fact.twinAnswer.tie
		}
	}
}

// doubtResults takes a cancellation. A busy client logs it late, so it may be that of a call that has just had its
// result. If that call's session is not known, only the reader can tell.
func (r *reader) doubtResults(hasID func(*post) bool) {
	for n, fact := range r.backlog {
		if call := fact.resultOf; call != nil && call.leftOut != nil && hasID(call) {
			r.backlog[n].event.Tie = max(fact.event.Tie, capture.BestFit)
		}
	}
}

// takeBackAnswer takes a timeout. If that fits no waiting call, and does fit one that was given a twin's answer, the
// answer was the twin's.
func (r *reader) takeBackAnswer(t timeout, mayBeIts func(*post) bool) {
	for _, pointsTo := range []func(*post) bool{t.isOnTimeFor, t.namesToolOf} {
		fits := func(p *post) bool { return mayBeIts(p) && pointsTo(p) }
		n := slices.IndexFunc(r.backlog, func(fact heldFact) bool { return fact.twinAnswer.isOpen() && fits(fact.resultOf) })
		if n >= 0 && !slices.ContainsFunc(r.callsThat(isAwaited), fits) {
			r.giveAnswerToTwin(n)
			return
		}
	}
}

// giveAnswerToTwin moves the answer at this place in the backlog, and lets the call that had it wait again.
func (r *reader) giveAnswerToTwin(n int) {
	answer := r.backlog[n].twinAnswer
	call := answer.call
	twin := prefer(answer.twins, isAwaited)[0]
	r.takeStream(twin)
	if twin.leg == 0 || twin.isResumed || call.isResumed || twin.wasAccepted || call.wasAccepted {
		// Only facts that name nothing but a leg can change places.
		return
	}
	for later := n; later < len(r.backlog); later++ {
		e := &r.backlog[later].event
		if later > n && e.Kind != capture.KindEnd {
			continue
		}
		switch e.Leg {
		case call.leg:
			e.Leg = twin.leg
		case twin.leg:
			e.Leg = call.leg
		}
	}
	r.backlog[n].resultOf = twin
	r.backlog[n].twinAnswer = nil

	call.stage = answer.stage
	if hasEnded(twin) {
		call.stage = ended
	}
	call.weaken(capture.BestFit)
	twin.stage = ended
	r.posts.Remove(twin)
	r.rememberAgain(call)
}

// rememberAgain puts a call back among the posts, in the order sent.
func (r *reader) rememberAgain(call *post) {
	all := append(r.postsThat(func(p *post) bool { return p != call }), call)
	slices.SortStableFunc(all, func(a, b *post) int { return a.sent.step - b.sent.step })
	r.posts.Clear()
	for _, p := range all {
		r.posts.Add(p, p.sent.Time)
	}
}
