package pythonsdk

import "mcpaudit/capture"

// The SDK logs a result before it checks its shape, and only the application says that the check has failed. So a
// result is stated a little later. All that follows it waits too, since facts with one time keep the order of stating.

// heldFact is an event in the backlog.
type heldFact struct {
	at    mark
	event capture.Event
	// resultOf is the call whose result it is, or nil.
	resultOf *post
	// twinAnswer is set for a result that may be another call's.
	twinAnswer *twinAnswer
	// deleteOf is the session whose DELETE it starts, in a log without times, or nil.
	deleteOf *session
}

// awaitsError reports whether a later error of the application can change the fact or its place.
func (f heldFact) awaitsError() bool { return f.resultOf != nil || f.deleteOf != nil }

// rejectionLines is more than the libraries write between a result and the application's error about it, even if
// that error closes the session first.
const rejectionLines = 64

// state states a fact of the line at the mark.
func (r *reader) state(at mark, e capture.Event) {
	if len(r.backlog) > 0 {
		r.backlog = append(r.backlog, heldFact{at: at, event: e})
		return
	}
	r.lane.At(at.Place).Emit(e.From, e)
}

// holdResult is [reader.stateOf] for the result on the current line.
func (r *reader) holdResult(call *post, result capture.Event, doubted *twinAnswer) {
	r.stateStart(call)
	r.backlog = append(r.backlog, heldFact{at: r.here(), event: r.factOf(call, result), resultOf: call, twinAnswer: doubted})
}

// releaseBacklog states the facts that come before any result or DELETE from this step on.
func (r *reader) releaseBacklog(step int) {
	released := 0
	for _, fact := range r.backlog {
		// Without times, other dialects' facts must not get far ahead, since only the order of stating counts.
		awaitsTwin := fact.twinAnswer.isOpen() && fact.at.Time.Recorded && step <= r.step && len(r.backlog)-released < maxBacklog
		if awaitsTwin || (fact.awaitsError() && fact.at.step >= step) {
			break
		}
		r.lane.At(fact.at.Place).Emit(fact.event.From, fact.event)
		released++
	}
	r.backlog = r.backlog[released:]
}

func (r *reader) releaseWholeBacklog() { r.releaseBacklog(r.step + 1) }
