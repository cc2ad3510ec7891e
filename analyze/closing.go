package analyze

import (
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/clock"
)

// oneAct is how soon after closing its leg a client sends the cancellation that
// belongs to it. The Go client was measured at up to 10 ms on an idle machine.
const oneAct = 250 * time.Millisecond

// oneActFarAway allows for a new connection over a slow link, for a client that is known to do both.
const oneActFarAway = time.Second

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

// mayHaveTimedOutBeforeClosing reports whether the client closed its pipe after a wait that a timer may have ended. The
// Python SDK 1.x sends nothing when that happens, and a pipe does not show whose client it has.
func (r *Request) mayHaveTimedOutBeforeClosing() bool {
	d := r.Disconnect
	if d == nil || d.End != capture.EndClientAbort || r.GaveUp != nil || r.Lane.Vantage == capture.AtClient || r.Lane.SDK != 0 {
		return false
	}
	isPipe := r.Lane.Transport == capture.Stdio || d.Transport == capture.Stdio
	wait, timed := d.Time.Since(r.Sent.Time)
	// A timer of 1 s starts a little before its request is on the pipe.
	const shortestTimer = 900 * time.Millisecond
	return isPipe && (!timed || wait >= shortestTimer)
}

// allowForFetchTimer is for a client's log that says only that a leg failed, on the dot of fetch's timer. The client's
// own side may then have closed it.
func (r *Request) allowForFetchTimer() {
	leg := r.Leg()
	if leg == nil || leg == r.Channel || r.Lane.Vantage != capture.AtClient || leg.End != capture.EndError {
		return
	}
	// Node says "TypeError: terminated" of any break, and only its cause tells its own timer from the other side.
	hasNoCause := (leg.Text == "" && leg.KnownText == "") || strings.HasSuffix(leg.Text, "terminated")
	if !hasNoCause {
		return
	}
	if r.Lane.SDK != 0 && !r.Lane.SDK.Habits().DropsIrregular {
		return
	}
	lastHeard := []Stamp{leg.Opened, leg.Headers}
	if r.Progress.Latest != nil {
		lastHeard = append(lastHeard, *r.Progress.Latest)
	}
	for _, since := range lastHeard {
		// The timer ticks only about once a second.
		if silence, timed := leg.Ended.Time.Since(since.Time); timed && (silence-clock.FetchTimeout).Abs() < 3*time.Second {
			leg.End |= capture.EndClientAbort
		}
	}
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
	act := oneAct
	if habits.ClosesLegOnGiveUp && surelyClosed && !leg.Resumable {
		act = oneActFarAway
	}
	soon := r.GaveUp.Time.Nano-int64(act) <= ended && (r.GaveUp.Time.Recorded || !habits.SilentGiveUp)
	mayHaveClosed := surelyClosed || habits.ClosesLegOnGiveUp || r.Stateless()
	leg.WithCancel = soon && mayHaveClosed && !r.GaveUp.Before(leg.Ended)
}

// DeleteLead is how far a DELETE can get ahead of a cancellation that was sent just before it. It was measured at 8 ms.
const DeleteLead = 100 * time.Millisecond

// placeCancelBeforeCleanUp is for a caller that ends its session once it has given its call up. The TypeScript SDK does
// not wait for its cancellation to go out, so on another connection the DELETE may come first. A timer that fires
// so soon after a teardown is a rare coincidence, and so is a user's stop.
func (r *Request) placeCancelBeforeCleanUp() {
	stop := r.GaveUp
	if stop == nil || r.Delete == nil || stop.Kind == capture.KindEnd {
		return
	}
	// A client that closes aborts its calls in default words too, but not on the dot of a timer.
	if wait, _ := stop.Time.Since(r.Sent.Time); stop.Means == 0 && !clock.IsRound(wait) {
		return
	}
	deleted := r.Delete.Opened
	lead, timed := stop.Time.Since(deleted.Time)
	if stop.Kind == capture.KindSettled && r.Delete.Over() {
		// An error is logged once it has passed through the code that cleans up.
		lead, timed = stop.Time.Since(r.Delete.Ended.Time)
	}
	waited, _ := deleted.Time.Since(r.Sent.Time)
	const fewestLeadsInWait = 10
	if !timed || !deleted.Before(stop.Stamp) || lead > DeleteLead || waited < fewestLeadsInWait*lead {
		return
	}
	earlier := *stop
	earlier.Time = capture.At(time.Unix(0, deleted.Time.Nano-1))
	earlier.seq = deleted.seq - 1
	earlier.Tie = max(stop.Tie, capture.BestFit)
	r.GaveUp = &earlier
}
