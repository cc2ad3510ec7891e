package pythonsdk

import (
	"slices"

	"mcpaudit/capture"
	"mcpaudit/internal/inflight"
)

// The SDK drops an event that it cannot parse, and its caller waits on. The analysis gives the event to the only call
// that stays unanswered. Where several do, all of them would pass for calls that are merely still open.

// droppedEvent is an invalid event, and the calls whose answer it may have held.
type droppedEvent struct {
	at mark
	// waiting are all that had no answer yet, and calls are those of them that still had a stream.
	waiting, calls []*post
}

// holdDroppedEvent keeps the current line's event until it is known which calls had their answers.
func (r *reader) holdDroppedEvent() {
	calls := r.callsThat(r.mayBeWaiting)
	if len(calls) < 2 || len(r.bodies.dropped) == maxHeld {
		return
	}
	r.bodies.dropped = append(r.bodies.dropped, droppedEvent{r.here(), calls, prefer(calls, mayGetEvents)})
}

// placeDroppedEvents gives each event to the likeliest of its calls that has had no other.
func (r *reader) placeDroppedEvents() {
	if !r.heard.showsEveryAnswer() {
		// The event has been taken for a crash.
		return
	}
	var taken []*post
	for _, event := range r.bodies.dropped {
		if len(r.unansweredAmong(event.waiting)) < 2 {
			continue
		}
		unanswered := r.unansweredAmong(event.calls)
		// Among fewer events than calls the choice is a guess. It is made only where no call would be a finding without it.
		isGuess := r.countDroppedUnder(unanswered) < len(unanswered)
		if isGuess && slices.ContainsFunc(unanswered, isOver) {
			continue
		}
		free := slices.DeleteFunc(unanswered, func(p *post) bool { return slices.Contains(taken, p) })
		// A call whose stream has ended since, or whose session is in doubt, may have had its answer unseen.
		if call, _ := pick(inflight.Answer, event.at, prefer(free, mayGetEvents)); call != nil {
			taken = append(taken, call)
			r.stateOf(call, event.at, capture.Event{Kind: capture.KindInvalid, Tie: capture.BestFit})
		}
	}
}

func (r *reader) unansweredAmong(calls []*post) []*post {
	return r.callsThat(func(p *post) bool { return p.stage != readSilently && slices.Contains(calls, p) })
}

// countDroppedUnder returns how many events came while one of these calls waited, up to the number of calls.
func (r *reader) countDroppedUnder(calls []*post) int {
	count := 0
	isAmongCalls := func(p *post) bool { return slices.Contains(calls, p) }
	for _, event := range r.bodies.dropped {
		if count < len(calls) && slices.ContainsFunc(event.calls, isAmongCalls) {
			count++
		}
	}
	return count
}

func mayGetEvents(p *post) bool { return !p.session.isLegacy || p.session.channel != 0 }

// isOver reports whether the log shows the end of a call's wait.
func isOver(p *post) bool {
	return !p.isWaiting() || p.session.isDeleted || p.session.isClosedUnderCall
}
