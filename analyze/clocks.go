package analyze

import (
	"time"

	"mcpaudit/capture"
)

// LostAt returns the moment after which no answer could come, if none had.
func (r *Request) LostAt() (Stamp, bool) {
	if r.Answer != nil {
		return Stamp{}, false
	}
	if leg := r.Leg(); leg != nil && leg.Over() {
		return leg.Ended, !leg.WithCancel && leg.Tie != capture.Shared
	}
	if r.Disconnect != nil {
		return r.Disconnect.Stamp, true
	}
	return Stamp{}, false
}

// WastedWait returns the time from the end of the last leg until the caller gave
// up. It is known only if both were recorded, in that order, with no usable answer.
func (r *Request) WastedWait() (time.Duration, bool) {
	for _, view := range r.Views {
		// One clock is better than two.
		if view.GaveUp == nil || view.GaveUp.Source != view.Sent.Source {
			continue
		}
		if wait, ok := view.WastedWait(); ok {
			return wait, true
		}
	}
	lost, ok := r.LostAt()
	if !ok || r.GaveUp == nil || r.GaveUp.Kind == capture.KindEnd || !lost.Before(r.GaveUp.Stamp) {
		return 0, false
	}
	if lost.Before(r.Sent) {
		lost = r.Sent
	}
	return r.GaveUp.Time.Since(lost.Time)
}

// WaitAfterLoss is [Request.WastedWait] for any way in which the caller is seen to
// stop waiting: it gives up, gets an error, deletes the session, or leaves.
func (r *Request) WaitAfterLoss() (wait time.Duration, known bool) {
	wait, known = r.WastedWait()
	consider := func(other time.Duration, ok bool) {
		if ok && (!known || other < wait) {
			wait = max(other, 0)
			known = true
		}
	}
	for _, view := range r.Views {
		consider(view.WaitAfterLoss())
	}
	lost, ok := r.LostAt()
	if !ok {
		return wait, known
	}
	if r.Failed != nil {
		// The error that an SDK makes up is its own word on the leg's end, and needs no clock.
		consider(0, r.Failed.Stamp == lost)
		consider(r.Failed.Time.Since(lost.Time))
	}
	if r.Delete != nil {
		consider(r.Delete.Opened.Time.Since(lost.Time))
	}
	if r.Disconnect != nil && r.Disconnect.End == capture.EndClientAbort {
		consider(r.Disconnect.Time.Since(lost.Time))
	}
	return wait, known
}
