package analyze

import "mcpaudit/capture"

// earlyEvent is an event that may be for a request that is yet to be replayed:
// on a shared stream without times, every event is placed at the stream's start.
type earlyEvent struct {
	event capture.Event
	mark  Mark
	on    *exchange
	sign  *looseSign
}

// overtaking is the number of lines by which a Go client's log can show an
// answer ahead of its request, which it writes only once the POST has returned.
const overtaking = 8

// park keeps e for a later request, if it can be for one.
func (r *replay) park(e *capture.Event, at place) bool {
	id := e.ID
	if e.Kind == capture.KindProgress {
		id = capture.StandIn(string(e.Token))
	}
	if at.post() != nil || e.Time.Until == 0 && (at.exchange != nil || at.lane.SDK != capture.Go) {
		return false
	}
	key := callKey{at.scope, id}
	r.early[key] = append(r.early[key], earlyEvent{event: *e, mark: r.now, on: at.exchange})
	return true
}

func (r *replay) claimEarly(c *call) {
	if len(r.early) == 0 {
		return
	}
	now := r.now
	for _, id := range []capture.ID{capture.StandIn(string(c.token)), c.ID, c.ID.Retyped()} {
		key := callKey{c.scope, id}
		parked := r.early[key]
		for ; len(parked) > 0 && c.Answer == nil; parked = parked[1:] {
			p := &parked[0]
			if p.mark.Time.Until == 0 && now.seq-p.mark.seq > overtaking || p.mark.Time.Until != 0 && p.mark.Time.Until < now.Time.Nano {
				continue
			}
			r.now = p.mark
			r.now.Time.Nano, r.now.seq = now.Time.Nano, now.seq
			if p.sign != nil {
				p.sign.withdrawn = true
			}
			if p.event.Kind == capture.KindProgress {
				c.Progress.add(r.now, &c.Request)
			} else {
				r.answer(c, &p.event, p.on)
			}
		}
		if r.early[key] = parked; len(parked) == 0 {
			delete(r.early, key)
		}
	}
	r.now = now
}
