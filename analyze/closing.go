package analyze

import (
	"time"

	"mcpaudit/capture"
)

// oneAct is how soon after closing its leg a client sends the cancellation that
// belongs to it. The Go client was measured at up to 10 ms on an idle machine.
const oneAct = 250 * time.Millisecond

// closedWithSession reports whether the client closed the leg and deleted the
// session in one act. It then drops the cancellation that it would have sent.
func (r *Request) closedWithSession() bool {
	leg := r.Leg()
	if !r.Lane.SDK.Habits().ClosesLegOnGiveUp || r.GaveUp != nil || r.Delete == nil {
		return false
	}
	if leg == nil || leg.End != capture.EndClientAbort {
		return false
	}
	gap, timed := r.Delete.Opened.Time.Since(leg.Ended.Time)
	return timed && gap.Abs() < oneAct
}

// settleClosing decides what a client's closing of the leg had to do with its giving up.
func (r *Request) settleClosing() {
	leg := r.Leg()
	if leg == nil || leg == r.Channel || !leg.Over() || !leg.End.May(capture.EndClientAbort) {
		return
	}
	surelyClosed := leg.End == capture.EndClientAbort
	if r.GaveUp == nil {
		if surelyClosed && r.Stateless() && r.Answer == nil && !leg.Refused() && leg.Means != capture.MeansClientTimer {
			r.GaveUp = &Observation{Stamp: leg.Ended, Kind: capture.KindEnd}
			leg.WithCancel = true
		}
		return
	}
	habits := r.Lane.SDK.Habits()
	ended := leg.Ended.Time.Nano
	if habits.ClosesLegOnGiveUp {
		// This client is known to do it, so an end without a time need only allow it.
		ended = leg.Ended.Time.Latest()
	}
	// Without a clock everything is soon, unless the client is known to leave its leg open.
	soon := r.GaveUp.Time.Nano-int64(oneAct) <= ended && (r.GaveUp.Time.Recorded || !habits.SilentGiveUp)
	mayHaveClosed := surelyClosed || habits.ClosesLegOnGiveUp || r.Stateless()
	leg.WithCancel = soon && mayHaveClosed && !r.GaveUp.Before(leg.Ended)
}
