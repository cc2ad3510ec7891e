package analyze

import (
	"cmp"
	"slices"

	"mcpaudit/capture"
)

// collide marks c and a request that is in flight with its session and id.
func (r *correlator) collide(c *call) {
	slot := c.scope.slot(c.ID)
	if slot == nil || c.ID == "" {
		return
	}
	other := cmp.Or(slot.open.newest(isOpen), slot.last)
	over := other.done || other.GaveUp != nil || other.Failed != nil || other.Disconnect != nil
	if other == c || over || other.post.Refused() || other.post.differsInQuery(c.post) {
		return
	}
	tie, collides := r.inFlight(other)
	if c.mayBeCopyOf(other) {
		// A file that was merged from two exports may have one exchange twice.
		tie = max(tie, capture.BestFit)
	}
	if collides {
		c.Collision = &Observation{Stamp: other.Sent, Kind: capture.KindRequest, Tie: tie, Method: other.Method}
		other.Collision = &Observation{Stamp: r.now, Kind: capture.KindRequest, Tie: tie, Method: c.Method}
	} else if c.scope.session == "" && c.post.number == 0 && isWaiting(other) && !other.post.last().Over() {
		// Two clients write to this log, or the first has gone without a word.
		c.RestOfSession.SharedID = true
		other.RestOfSession.SharedID = true
	}
}

// mayBeCopyOf reports whether two entries have the same request, sent at the same time.
func (c *call) mayBeCopyOf(other *call) bool {
	atOnce := c.Sent.Time.Recorded && c.Sent.Time == other.Sent.Time
	return atOnce && c.post != other.post && c.post.number != 0 && c.Method == other.Method && c.Name == other.Name
}

// inFlight reports whether a request still holds its id in its session, and how surely.
func (r *correlator) inFlight(c *call) (capture.Tie, bool) {
	// A pipe is a session of its own, but a host's log may mix those of two processes.
	if c.scope.transport == capture.Stdio && c.Lane.Vantage == capture.AtWire {
		return capture.BestFit, c.Answer == nil && c.Sent.seq >= c.scope.lastInitialize
	}
	if c.scope.session == "" {
		return 0, false
	}
	leg := cmp.Or(c.channel, c.post.last())
	if leg.Ended.Happened() && leg.End != capture.EndOpen {
		// An end without a time may have come later.
		endMayBeLater := !leg.Ended.Time.Recorded && !leg.Ended.Before(r.now)
		return capture.Shared, endMayBeLater && c.Answer == nil && c.channel == nil
	}
	if c.Answer != nil {
		latestAnswer := Stamp{Time: capture.Time{Nano: c.Answer.Time.Latest()}, Source: r.source}
		return capture.BestFit, c.channel == nil && r.now.Before(latestAnswer)
	}
	if c.Lane.Hides.Any(capture.HidesAnswers | capture.HidesCleanEnds) {
		return capture.BestFit, true
	}
	return capture.Certain, true
}

// doubtTwins marks the calls that wait under the id of c, whose answer may have been theirs.
func (c *call) doubtTwins() {
	for _, other := range lastFew(c.scope.lane.waiting.trim(isWaiting)) {
		// A log may only guess at a line's session. The wire shows it.
		isOfOtherSession := c.scope.lane.Vantage == capture.AtWire && differ(c.scope.session, other.scope.session)
		if other.ID == c.ID && c.ID.Known() && isWaiting(other) && !isOfOtherSession {
			other.RestOfSession.SharedID = true
		}
	}
}

// hasWaitingTwin reports whether another call of a log without sessions waits under the id of c, so that a line
// with that id may be either's.
func (c *call) hasWaitingTwin() bool {
	if !c.RestOfSession.SharedID {
		return false
	}
	slot := c.scope.slot(c.ID)
	isTwin := func(other *call) bool { return other != c && isWaiting(other) }
	return slot != nil && slices.ContainsFunc(lastFew(slot.open.trim(isOpen)), isTwin)
}
