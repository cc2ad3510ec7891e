package analyze

import (
	"time"

	"mcpaudit/capture"
)

// oneAct is how soon after closing its leg a client sends the cancellation that
// belongs to it. The Go client was measured at up to 10 ms on an idle machine.
const oneAct = 250 * time.Millisecond

// closedWithSession reports whether the Go client closed the leg and deleted the
// session in one act. It then drops the cancellation that it would have sent.
func (r *Request) closedWithSession() bool {
	leg := r.Leg()
	if r.Lane.SDK != capture.Go || r.GaveUp != nil || r.Delete == nil || leg == nil || leg.End != capture.EndClientAbort {
		return false
	}
	gap, ok := r.Delete.Opened.Time.Since(leg.Ended.Time)
	return ok && gap.Abs() < oneAct
}

// settleClosing decides what a client's closing of the leg had to do with its giving up.
func (r *Request) settleClosing() {
	leg := r.Leg()
	if leg == nil || leg == r.Channel || !leg.Ended.Happened() || !leg.End.May(capture.EndClientAbort) || leg.End.May(capture.EndOpen) {
		return
	}
	certain := leg.End == capture.EndClientAbort
	if r.GaveUp == nil {
		if certain && r.Stateless() && r.Answer == nil && !leg.Refused() {
			r.GaveUp, leg.WithCancel = &Sign{Mark: leg.Ended, Kind: capture.KindEnd}, true
		}
		return
	}
	ended := leg.Ended.Time.Nano
	if r.Lane.SDK == capture.Go {
		// This client is known to do it, so an end without a time need only allow it.
		ended = leg.Ended.Time.Latest()
	}
	// Without a clock everything is soon, but the Python client leaves its leg open when it gives up.
	soon := r.GaveUp.Time.Nano-int64(oneAct) <= ended && (r.GaveUp.Time.Recorded || r.Lane.SDK != capture.Python)
	leg.WithCancel = soon && !r.GaveUp.Before(leg.Ended) && (certain || r.Lane.SDK == capture.Go || r.Stateless())
}
