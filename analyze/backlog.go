package analyze

import (
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/clock"
)

// A client with a limit on its connections, as every browser has, queues its requests. So does a proxy with one. A
// cancellation then reaches the wire only when a connection comes free, which can be long after its caller gave up.

// nextInQueue is how soon after the end of one exchange a request that was queued is seen, on a slow machine or link.
const nextInQueue = 250 * time.Millisecond

// backlog follows the stretch in which each connection of a client that came free was taken again at once.
type backlog struct {
	// since is the first end of an exchange in that stretch, and lastEnd the latest.
	since, lastEnd Stamp
	// free counts the connections that have come free, and were not taken yet.
	free int
}

func (b *backlog) noteEnd(now Stamp) {
	if b.hasStayedFree(now) {
		*b = backlog{}
	}
	fill(&b.since, now)
	b.lastEnd = now
	b.free++
}

func (b *backlog) noteStart(now Stamp) {
	if b.free == 0 || b.hasStayedFree(now) {
		// This exchange has not waited for a connection.
		*b = backlog{}
		return
	}
	b.free--
}

func (b *backlog) hasStayedFree(now Stamp) bool {
	pause, timed := now.Time.Since(b.lastEnd.Time)
	return b.free > 0 && (!timed || pause > nextInQueue)
}

// allowForQueue widens the time of a timeout's cancellation that may have waited for a connection. One that comes on the
// dot of a timer has not.
func (r *correlator) allowForQueue(c *call, stop *Observation, x *exchange) {
	isOnWire := x != nil && x.number != 0 && c.Lane.Vantage == capture.AtWire && stop.Kind == capture.KindCancel
	if !isOnWire || stop.Means != capture.MeansTimeout || stop.MayFollowReturn {
		return
	}
	since := x.scope.backlog.since
	wait, timed := r.since(c.Sent)
	if !since.Happened() || !timed || clock.IsRound(wait) || c.Lane.SDK.Habits().ClosesLegOnGiveUp {
		return
	}
	// An answer leads the end of its leg by a little.
	earliest := max(since.Time.Add(-sameBreath).Nano, c.Sent.Time.Nano)
	stop.Time = capture.Time{Nano: earliest, Until: stop.Time.Latest(), Recorded: true}
}
