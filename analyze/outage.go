package analyze

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"mcpaudit/capture"
)

// outagesOf returns the deaths and restarts of servers that a source shows, in time
// order, with their times moved by offset.
func (ev *Evidence) outagesOf(source *capture.Source, offset time.Duration) []*Observation {
	outages := make([]*Observation, len(ev.serverDown))
	for i := range ev.serverDown {
		e := &ev.serverDown[i]
		at := Stamp{Time: e.Time, Source: source, part: int32(e.Part), record: int32(e.Record)}
		if e.Time.Nano != 0 {
			at.Time = at.Time.Add(offset)
		}
		outages[i] = observationOf(e, at)
	}
	slices.SortStableFunc(outages, func(a, b *Observation) int { return cmp.Compare(a.Time.Nano, b.Time.Nano) })
	return outages
}

// How far a server's last words can be from the failure that they explain.
const (
	// outageMargin allows for a shell or a platform that reports a death late, and for
	// a clock that counts whole seconds.
	outageMargin = 2 * time.Second
	// shutdownGrace is how long Kubernetes lets a server run after SIGTERM.
	shutdownGrace = 30 * time.Second
	// downtime is how long after a death a refused request is put down to it.
	downtime = 5 * time.Minute
	// usualTimeout stands in for a wait whose start is not recorded. It is the TypeScript SDK's default.
	usualTimeout = time.Minute
	// linesBefore and linesAfter stand in for a missing clock. A stack trace lies between.
	linesBefore = 200
	linesAfter  = 20
)

// explainBy gives an unanswered request the outage that best explains it, unless it
// has a better one. The outages are those of one source, as outagesOf returns them.
func (r *Request) explainBy(outages []*Observation) {
	// A session that lives on has not lost its server.
	if len(outages) == 0 || r.Answer != nil || (r.RestOfSession.Lived && r.Session != "") {
		return
	}
	failure := r.failure()
	n := sort.Search(len(outages), func(i int) bool {
		return outages[i].Time.Nano > failure.latest.Time.Latest()+int64(outageMargin)
	})
	if failure.latest.Time.Nano == 0 && outages[0].Source == failure.latest.Source {
		// The source has no clock.
		n = sort.Search(len(outages), func(i int) bool {
			return recordsBetween(failure.latest, outages[i].Stamp) > linesAfter
		})
	}
	for _, outage := range slices.Backward(lastFew(outages[:n])) {
		tie, fits := failure.explainedBy(outage)
		if !fits || isProxyStop(outage) {
			continue
		}
		found := *outage
		found.Tie = max(found.Tie, tie)
		if r.Outage == nil || found.outranks(r.Outage) {
			r.Outage = &found
		}
	}
}

// outranks reports whether an outage says more than another. A server that runs out
// of memory also exits, and is then started again.
func (s *Observation) outranks(other *Observation) bool {
	return s.Trigger.Kind < other.Trigger.Kind || (s.Trigger.Kind == other.Trigger.Kind && s.Tie < other.Tie)
}

// failure is when a request was lost.
type failure struct {
	// earliest and latest are the same, unless nothing shows the moment. They are then
	// the start and the end of the wait.
	earliest, latest Stamp
	// refused says that the server was already gone, or had been, when it was sent.
	refused bool
	// stillOpen says that the wait has no end, and latest is that of the source.
	stillOpen bool
	// aliveAt is [Request.aliveAt].
	aliveAt int64
}

func (r *Request) failure() failure {
	leg := r.Leg()
	at := func(m Stamp, refused bool) failure {
		return failure{earliest: m, latest: m, refused: refused, aliveAt: r.aliveAt}
	}
	switch {
	case leg != nil && leg.Refused():
		return at(leg.Headers, true)
	case r.Unreached():
		return at(leg.Ended, true)
	case leg != nil && leg.Over() && !leg.WithCancel:
		return at(leg.Ended, false)
	case r.Failed != nil && r.Disconnect == nil:
		return at(r.Failed.Stamp, r.Failed.Failure != 0)
	case r.Disconnect != nil && (r.GaveUp == nil || !r.GaveUp.Before(r.Disconnect.Stamp)):
		return at(r.Disconnect.Stamp, false)
	case r.GaveUp != nil:
		return failure{earliest: r.Sent, latest: r.GaveUp.Stamp}
	}
	end := r.Sent
	end.Time = r.WatchedUntil
	return failure{earliest: r.Sent, latest: end, stillOpen: true}
}

// margins returns by how much an outage may lead the failure, and trail it.
func (f failure) margins(outage *Observation) (lead, trail time.Duration) {
	switch {
	case f.earliest != f.latest && !f.earliest.Time.Recorded:
		return usualTimeout, 0
	case f.earliest != f.latest:
		return 0, 0
	}
	lead = outageMargin
	trail = outageMargin
	if outage.Trigger.Kind == capture.TriggerServerRestart {
		// A server says that it is stopping before it ends its streams.
		lead = shutdownGrace
		trail = oneAct
	}
	if f.refused {
		// A server that has answered since was not down for good.
		sinceSuccess := time.Duration(f.earliest.Time.Nano - f.aliveAt)
		lead = max(outageMargin, min(downtime, sinceSuccess))
	}
	return lead, trail
}

// explainedBy reports whether an outage came at the right time to be the reason, and how surely.
func (f failure) explainedBy(outage *Observation) (capture.Tie, bool) {
	lead, trail := f.margins(outage)
	sameSource := outage.Source == f.latest.Source
	if sameSource && f.stillOpen && !outage.Time.Recorded {
		// One above the request was an earlier run's.
		return capture.BestFit, recordsBetween(f.earliest, outage.Stamp) > 0
	}
	if sameSource && !f.stillOpen {
		// Only a crash is reported late, by a shell or a platform.
		mayTrail := trail > 0 && outage.Trigger.Kind != capture.TriggerServerRestart
		lines := recordsBetween(outage.Stamp, f.latest)
		if lines < 0 && !mayTrail {
			return 0, false
		}
		nearby := lines <= linesBefore && lines >= -linesAfter
		if !outage.Time.Recorded && (!nearby || outage.Time.Until == 0 || !f.earliest.Time.Recorded) {
			return capture.BestFit, nearby
		}
	}
	latest := outage.Time.Latest()
	if !outage.Time.Recorded && outage.Time.Until == 0 {
		// A line without a clock is only known to be later than the one above.
		latest = capture.Forever
	}
	if latest < f.earliest.Time.Nano-int64(lead) || outage.Time.Nano > f.latest.Time.Latest()+int64(trail) {
		return 0, false
	}
	// Another log may be that of another replica, whose death is a coincidence.
	gap, timed := f.latest.Time.Since(outage.Time)
	if timed && gap.Abs() <= outageMargin && f.earliest == f.latest && sameSource {
		return capture.Certain, true
	}
	return capture.BestFit, true
}

// recordsBetween returns by how many records b follows a in their source. Parts are far apart.
func recordsBetween(a, b Stamp) int64 {
	const partLength = 1 << 31
	return int64(b.part-a.part)*partLength + int64(b.record-a.record)
}
