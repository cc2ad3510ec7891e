package analyze

import (
	"cmp"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/phrase"
)

// settled takes what the caller saw.
func (r *replay) settled(e *capture.Event, at place) {
	if givesUp(e) {
		r.giveUp(e, at)
		return
	}
	c := r.named(e, at)
	if c == nil {
		return
	}
	if slot := r.byID[callKey{c.scope, c.ID}]; slot != nil && slot.twinAnswered {
		slot.twinAnswered = false
		return
	}
	switch {
	case c.Answer != nil:
	case e.Means == capture.MeansResult:
		c.Answer = r.sign(e)
		r.learn(c, e)
		r.release(c)
	case c.Failed == nil:
		c.Failed = r.sign(e)
	}
}

func (r *replay) named(e *capture.Event, at place) *call {
	if post := at.post(); post != nil && e.Kind == capture.KindSettled {
		return post.call(e.ID)
	}
	if e.ID != "" {
		return r.find(e.ID, at)
	}
	if waiting := at.pool.waiting.trim(isWaiting); len(waiting) > 0 {
		return waiting[0]
	}
	return nil
}

// giveUp takes a cancellation, or a caller's timeout or abort.
func (r *replay) giveUp(e *capture.Event, at place) {
	sign := r.sign(e)
	switch e.Means {
	case 0, capture.MeansTimeout:
	case capture.MeansProxyTimeout:
		sign.Means = capture.MeansTimeout
	default:
		sign.Means = capture.MeansAbort
	}
	c, tie := r.abandoned(e, at)
	if c == nil {
		return
	}
	sign.Tie, c.Lane.SDK = max(sign.Tie, tie), cmp.Or(phrase.AuthorOf(e.Text), c.Lane.SDK)
	c.scope.lastGiveUp, c.scope.lastAbandoned, at.lane.lastAbandoned = r.now.seq, c, c
	if first := c.GaveUp; first != nil {
		first.Means, first.Text = cmp.Or(first.Means, sign.Means), cmp.Or(first.Text, sign.Text)
		return
	}
	c.GaveUp, c.cancel = sign, at.exchange
}

// abandoned returns the request that a give-up is for.
func (r *replay) abandoned(e *capture.Event, at place) (*call, Tie) {
	if e.ID == "" || e.ID == capture.NullID {
		e.ID = ""
		return r.abandonedUnnamed(e, at)
	}
	if slot := r.byID[callKey{at.scope, e.ID}]; slot != nil {
		if open := slot.open.trim(isOpen); len(open) > 1 && at.scope.session == "" {
			return r.likeliest(open), Sole
		} else if len(open) > 0 {
			return open[0], Certain
		}
	}
	if at.scope.session == "" {
		if c := cmp.Or(at.lane.inDeleted[e.ID].newest(isOpen), at.lane.inSession[e.ID].newest(isOpen)); c != nil {
			return c, Certain
		}
	}
	if c := r.named(e, at); c != nil || !e.ID.Known() {
		return c, Certain
	}
	// A client whose shared stream has reconnected cancels in the new session.
	if c := at.lane.inSession[e.ID].newest(isOpen); c != nil && c.channel != nil && c.channel.over() && c.scope.endpoint == at.scope.endpoint {
		return c, Certain
	}
	if c := at.lane.lastAbandoned; c != nil && c.ID == e.ID && c.cancel != nil && c.cancel.Refused() {
		// The cancellation was turned away, and is repeated in a renewed session.
		return c, Certain
	}
	return r.unseen(e, at), Certain
}

// abandonedUnnamed is abandoned for a give-up that names no request.
func (r *replay) abandonedUnnamed(e *capture.Event, at place) (*call, Tie) {
	if s := at.scope.deletedSession(); s != nil && at.exchange != nil {
		at.pool = &s.pool
	}
	c := r.named(e, at)
	switch {
	case at.post() != nil:
	case c != nil && endedUnread(c):
		return r.amongUnread(e, at), Sole
	case len(at.pool.waiting.calls) > 1:
		if e.Kind == capture.KindCancel {
			// It may be for any of the others instead.
			r.loose(e, at)
		}
		return cmp.Or(r.timerOf(at.pool.waiting.calls), c), Sole
	}
	return c, Certain
}

// deletedSession returns the session that a message without one comes from, if
// its client has just deleted it, and otherwise nil.
func (s *scope) deletedSession() *scope {
	if last := cmp.Or(s.lane.issued[s.endpoint], s.lane.current); s.session == "" && last != nil && last.endpoint == s.endpoint && len(last.deletes) > 0 {
		return last
	}
	return nil
}

// timerOf returns the first of a few waiters whose wait is long and round, or nil.
func (r *replay) timerOf(waiting []*call) *call {
	for _, c := range waiting[:min(len(waiting), rivals)] {
		if wait, ok := r.now.Time.Since(c.Sent.Time); ok && wait > 5*time.Second && clock.IsRound(wait) && isWaiting(c) {
			return c
		}
	}
	return nil
}

// endedUnread reports whether c's leg has ended cleanly with a body that may hold its answer.
func endedUnread(c *call) bool {
	leg := c.post.last()
	return leg.End == capture.EndEOF && leg.Body != capture.BodyComplete
}

// unreadRivals is how far back a give-up that names no request is looked for.
const unreadRivals = 1024

// amongUnread places a give-up that names no request where bodies are hidden, and
// so most requests only seem to wait. If none fits, its own is not in the source.
func (r *replay) amongUnread(e *capture.Event, at place) *call {
	var timed *call
	waiting := at.pool.waiting.calls
	for _, c := range waiting[max(0, len(waiting)-unreadRivals):] {
		wait, ok := r.now.Time.Since(c.Sent.Time)
		switch {
		case !isWaiting(c):
		case !endedUnread(c):
			return c
		case ok && clock.IsRound(wait):
			timed = c
		}
	}
	if timed == nil {
		return r.unseen(e, at)
	}
	return timed
}

// likeliest picks among the requests of several clients that share an id. A
// wait of a round length marks the one whose timer fired.
func (r *replay) likeliest(open []*call) *call {
	pick := open[len(open)-1]
	for i := len(open) - 1; i >= max(0, len(open)-rivals); i-- {
		c := open[i]
		if !isOpen(c) {
			continue
		}
		if wait, ok := r.now.Time.Since(c.Sent.Time); ok && clock.IsRound(wait) {
			return c
		}
		if isWaiting(c) && c.post.Body == capture.BodyComplete {
			pick = c
		}
	}
	return pick
}

// unseen makes a request of one that only its give-up names.
func (r *replay) unseen(e *capture.Event, at place) *call {
	s := cmp.Or(at.scope.deletedSession(), at.scope)
	x := &exchange{scope: s, Leg: Leg{End: capture.EndAny, Body: capture.BodyNotCaptured}}
	if at.exchange != nil {
		x.sdk = at.exchange.sdk
	}
	c := r.newCall(s, x, e.ID)
	c.Unseen, c.channel = true, s.channel
	c.Sent.Time, c.Sent.seq = capture.Between(s.issued.Time, r.now.Time), s.issued.seq
	c.Lane.Hides |= capture.HidesHeaders
	r.index(c)
	return c
}

// disconnect takes the end of a transport, or the start of one that replaces it.
// The requests stay open to answers, since two processes may share one log.
func (r *replay) disconnect(e *capture.Event, at place) {
	sign := r.sign(e)
	if e.Kind == capture.KindConnect {
		sign.End, sign.Transport = capture.EndError|capture.EndClientAbort, 0
		if e.Transport == capture.Legacy {
			r.replace(at.lane, "", true)
		}
	}
	for _, c := range at.pool.waiting.trim(isWaiting) {
		if isWaiting(c) {
			c.Disconnect, c.Lane.Transport = sign, c.scope.transport
		}
	}
	if e.Kind == capture.KindConnect && e.Transport != 0 {
		at.scope.transport, at.lane.Transport = e.Transport, e.Transport
	}
}
