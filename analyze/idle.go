package analyze

import (
	"time"

	"mcpaudit/capture"
)

// IdleBreaks sums up the streams that broke while no call was shown to be waiting.
// They are no finding, but people who see such a line in a log ask about it.
type IdleBreaks struct {
	Count int
	// First is the first of them, and IdleFor the time since the last message before
	// it, or 0 if that is not known.
	First   Stamp
	IdleFor time.Duration
}

// IdleBreaks returns those that the last whole pass over [Evidence.Requests] found.
func (ev *Evidence) IdleBreaks() IdleBreaks { return ev.idle }

// noteIdleBreak takes the end of a stream that the source does not name.
func (r *correlator) noteIdleBreak(e *capture.Event, at place) {
	l := at.lane
	// Once a call has failed, its own stream may well end.
	busy := len(l.waiting.trim(isWaiting)) > 0 || l.lastFailed != nil
	if busy || e.End != capture.EndError || e.Flags.Has(capture.NoHeaders|capture.MaybeNotMCP) {
		return
	}
	r.idle.Count++
	if r.idle.Count > 1 {
		return
	}
	r.idle.First = r.now
	if l.latest == nil {
		return
	}
	if idle, timed := r.since(l.latest.Opened); timed {
		r.idle.IdleFor = idle
	}
}
