package analyze

import (
	"cmp"
	"slices"

	"mcpaudit/capture"
)

// finish hands over the requests that were held to the end of the source.
func (r *correlator) finish() {
	r.listMuteChannels()
	held := slices.DeleteFunc(r.held.calls, func(c *call) bool { return c.done })
	// The latest goes first, since its own successor can be what has worked.
	for _, c := range slices.Backward(held) {
		if c.successor != nil && c.successor.worked() {
			c.RestOfSession.Replaced = true
		}
	}
	sifted := map[*scope]bool{}
	for _, c := range held {
		if s := c.home; !sifted[s] {
			s.deletes = slices.DeleteFunc(s.deletes, failedDelete)
			sifted[s] = true
		}
		r.checkFallback(c)
		c.noteTrouble()
	}
	placeUnowned(held)
	r.placeMisdelivered(held)
	held = r.withoutNeedlessSpares(held)
	for i, c := range held {
		if r.stopped {
			return
		}
		if !c.isAftermath() && !c.wentThrough() {
			r.handOver(c)
		}
		held[i] = nil
	}
}

func failedDelete(x *exchange) bool { return x.Refused() || x.unreached() }

// isStuck reports whether an answer was due for c, and did not come in time.
func (c *call) isStuck() bool {
	inTime := c.Answer != nil && (c.GaveUp == nil || c.Answer.Before(c.GaveUp.Stamp))
	return !inTime && !c.Notification && !c.RestOfSession.Replaced
}

// showsFault reports whether c, as it stands, is a finding. Only then may it stand for
// another failure, as its echo or its aftermath.
func (c *call) showsFault() bool {
	stop := c.GaveUp
	mayHaveTimedOut := stop != nil && stop.Means != capture.MeansAbort
	switch {
	case c.repeated || c.RestOfSession.Replaced:
		return false
	case c.Answer != nil:
		return mayHaveTimedOut && !stop.MayFollowReturn
	case mayHaveTimedOut || c.Disconnect != nil || c.post.Refused() || c.post.unreached():
		return true
	case c.Failed != nil:
		return !c.Failed.mayBeAnswer() || !c.Lane.Hides.Any(capture.HidesAnswers)
	}
	leg := cmp.Or(c.channel, c.post.last())
	return leg.Over() && leg.Body == capture.BodyComplete && (stop == nil || leg.Ended.Before(stop.Stamp))
}

// noteTrouble notes c in its scope if it surely went unanswered.
func (c *call) noteTrouble() {
	if !c.isStuck() || !c.showsFault() {
		return
	}
	if s := c.scope; !s.troubled || c.Sent.seq < s.firstTrouble {
		s.firstTrouble = c.Sent.seq
		s.troubled = true
	}
}

// placeUnowned gives the evidence that names no request to the calls that are stuck.
func placeUnowned(held []*call) {
	byScope := map[*pool][]*call{}
	byLane := map[*pool][]*call{}
	add := func(pools map[*pool][]*call, p *pool, c *call) {
		if len(p.observations) > 0 {
			pools[p] = append(pools[p], c)
		}
	}
	for _, c := range held {
		if c.isStuck() && !c.post.Refused() && c.Method != methodListen {
			add(byScope, &c.scope.pool, c)
			add(byLane, &c.scope.lane.pool, c)
		}
	}
	// What names the session is the better evidence, and goes first.
	for _, pools := range []map[*pool][]*call{byScope, byLane} {
		for p, stuck := range pools {
			eliminate(p, stuck)
		}
	}
}

// isAftermath reports whether c is a notification that failed only because of an
// earlier failure, or since its session was already over.
func (c *call) isAftermath() bool {
	if !c.Notification {
		return false
	}
	s := cmp.Or(c.issuer, c.scope)
	troubled := c.scope.troubled && c.scope.firstTrouble < c.Sent.seq
	deleted := len(s.deletes) > 0 && s.deletes[0].Opened.seq < c.post.Headers.seq
	channelLost := s.channel != nil && s.channel.Over() && s.channel.Ended.seq < c.Sent.seq
	return troubled || deleted || channelLost
}

// wentThrough reports whether c is a notification with no recorded response, after which its client went on.
func (c *call) wentThrough() bool {
	if !c.Notification || c.post.Refused() || c.post.unreached() {
		return false
	}
	if c.post.sdk.Habits().OpensStreamEarly || c.post.End == capture.EndClientAbort {
		// Its standalone GET says nothing of the POST.
		return c.scope.lastPosted > c.Sent.seq
	}
	return c.scope.lastAccepted > c.Sent.seq
}
