package pythonsdk

import (
	"slices"
	"time"

	"mcpaudit/capture"
)

// An error that leaves the client's "async with" deletes the session on its way, and is logged only after that. By the
// order of the lines alone, the DELETE would pass for its cause.

// cleanUpTime is how soon after its DELETE an application logs the error that has ended a session.
const cleanUpTime = 100 * time.Millisecond

// stateRaised states an error of a call, ahead of the DELETE that it may have caused.
func (r *reader) stateRaised(call *post, at mark, failure capture.Event) {
	since, isTimed := at.Time.Since(call.session.deleted.Time)
	if isTimed && since >= 0 && since < cleanUpTime {
		at.Place = at.Ago(since + time.Millisecond)
		failure.Tie = max(failure.Tie, capture.BestFit)
	}
	r.stateAheadOfUntimedDelete(call, at, failure)
}

// stateAheadOfUntimedDelete is [reader.stateOf] for an error that may have caused the DELETE in the backlog.
func (r *reader) stateAheadOfUntimedDelete(call *post, at mark, failure capture.Event) {
	n := slices.IndexFunc(r.backlog, func(fact heldFact) bool { return fact.deleteOf == call.session })
	if n < 0 || call.leg == 0 {
		r.stateOf(call, at, failure)
		return
	}
	failure.Tie = max(failure.Tie, capture.BestFit)
	r.backlog = slices.Insert(r.backlog, n, heldFact{at: at, event: r.factOf(call, failure)})
}

// stateDelete states the start of a session's DELETE. Without times only the order of stating counts, so all that
// came before it is placed first, and it waits in the backlog for an error to overtake it.
func (r *reader) stateDelete(s *session, at mark, open capture.Event) {
	if at.Time.Recorded {
		r.state(at, open)
		return
	}
	r.placeUnplaced()
	r.placeEndsBefore(at)
	r.backlog = append(r.backlog, heldFact{at: at, event: open, deleteOf: s})
}

// placeEndsBefore places the held ends that came before a line.
func (r *reader) placeEndsBefore(at mark) {
	for len(r.bodies.held) > 0 && r.bodies.held[0].at.isBefore(at) {
		end := r.bodies.held[0]
		r.bodies.held = r.bodies.held[1:]
		r.placeEnd(end, capture.Certain)
	}
}
