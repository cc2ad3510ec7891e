package analyze

import (
	"math"
	"net/http"
	"slices"
	"sort"
	"time"

	"mcpaudit/capture"
)

// unownedObservation is evidence that names no request. It is placed at the end, among
// the requests that were waiting then and never got their answer.
type unownedObservation struct {
	Observation
	// replied is the client's reply to a request of the server's.
	replied Stamp
	// withdrawn says that it has turned out to explain nothing.
	withdrawn bool
}

// unowned keeps the current event for placing at the end.
func (r *correlator) unowned(e *capture.Event, at place) *unownedObservation {
	observed := &unownedObservation{Observation: *r.observe(e)}
	p := at.pool
	for len(p.observations) > 0 && p.observations[len(p.observations)-1].withdrawn {
		p.observations = p.observations[:len(p.observations)-1]
	}
	p.observations = append(p.observations, observed)
	return observed
}

// window returns the positions between which a request waited.
func (c *call) window() (from, to int) {
	to = math.MaxInt
	for _, end := range []*Observation{c.GaveUp, c.Disconnect} {
		if end != nil {
			to = min(to, end.seq)
		}
	}
	return c.Sent.seq, to
}

// eliminate places the observations of a pool among its stuck calls. Each call takes the
// first one of each kind that came while it waited.
func eliminate(p *pool, stuck []*call) {
	var starts, stops []int
	for _, c := range stuck {
		from, to := c.window()
		starts = append(starts, from)
		stops = append(stops, to)
	}
	slices.Sort(starts)
	slices.Sort(stops)
	waitersAt := func(seq int) int { return sort.SearchInts(starts, seq) - sort.SearchInts(stops, seq) }

	for _, observations := range observationsByKind(p.observations) {
		last := observations[len(observations)-1]
		// abandonedAt is since when the leg of a call that was given up has been open. It may end at any time.
		abandonedAt := math.MaxInt
		for _, c := range stuck {
			from, to := c.window()
			n := sort.Search(len(observations), func(i int) bool { return observations[i].seq > from })
			for n < len(observations) && observations[n].seq < to && observations[n].Before(c.Sent) {
				// The start of an unseen request is known only by its time.
				n++
			}
			switch {
			case n < len(observations) && c.hadFailedWellBefore(observations[n].Stamp):
				// What came that late cannot be why the call failed.
			case n < len(observations) && observations[n].seq < to:
				mayBeAbandoneds := observations[n].Kind == capture.KindEnd && abandonedAt < observations[n].seq
				c.take(observations[n], waitersAt(observations[n].seq), !mayBeAbandoneds)
				c.listBreaks(observations[n:], to)
			case last.Time.Until != 0 && !last.Before(c.Sent) && last.seq < to:
				// An event without a time is sorted to the start of its stream.
				c.take(last, len(stuck), false)
			case n > 0 && c.followsLostChannel(observations[n-1]):
				earlier := observations[n-1].Observation
				// The client may have opened another stream, unseen.
				earlier.Tie = max(earlier.Tie, capture.BestFit)
				c.takeEnd(&earlier)
			}
			if c.GaveUp != nil && !c.post.last().Over() && !c.Lane.SDK.Habits().ClosesLegOnGiveUp {
				abandonedAt = min(abandonedAt, c.GaveUp.seq)
			}
		}
	}
}

// sameBreath is how long after a call's error a client may still log the reason.
const sameBreath = 25 * time.Millisecond

// hadFailedWellBefore reports whether the caller of c had its error too long before m for that to be the reason.
func (c *call) hadFailedWellBefore(m Stamp) bool {
	if !c.callerWasTold() || !m.Time.Recorded || !c.Failed.Time.Recorded {
		return false
	}
	return m.Time.Nano-int64(sameBreath) > c.Failed.Time.Latest()
}

// followsLostChannel reports whether c was sent on HTTP+SSE after the shared stream's end, with no answer since.
func (c *call) followsLostChannel(observed *unownedObservation) bool {
	endsChannel := observed.Kind == capture.KindEnd && c.home.transport == capture.Legacy
	return endsChannel && c.Answer == nil && !isHandshake(c.Method) && c.lastAnswerBefore < observed.seq
}

// listBreaks keeps the observations before a position, if they are ends of streams.
func (c *call) listBreaks(observations []*unownedObservation, to int) {
	for _, observed := range observations[:min(len(observations), rivals)] {
		if observed.Kind == capture.KindEnd && observed.seq < to {
			c.Breaks = append(c.Breaks, &observed.Observation)
		}
	}
}

// observationsByKind groups the observations that still count, each group in order. Results and errors are one.
func observationsByKind(all []*unownedObservation) map[capture.Kind][]*unownedObservation {
	byKind := map[capture.Kind][]*unownedObservation{}
	for _, observed := range all {
		kind := observed.Kind
		if kind == capture.KindError {
			kind = capture.KindResult
		}
		if !observed.withdrawn {
			byKind[kind] = append(byKind[kind], observed)
		}
	}
	for _, observations := range byKind {
		slices.SortStableFunc(observations, func(a, b *unownedObservation) int { return a.seq - b.seq })
	}
	return byKind
}

// take gives c an observation that fits a number of waiters, c included. It is sure if it
// surely came while c waited, and is of one of those waiters.
func (c *call) take(unowned *unownedObservation, waiters int, sure bool) {
	observed := unowned.Observation
	// The legacy transport has one stream, and it is every request's.
	endsChannel := observed.Kind == capture.KindEnd && c.home.transport == capture.Legacy
	// Any other break may be the standalone stream's, and any other message of no request.
	isSomeCalls := observed.Flags.Has(capture.CallStream) || observed.Kind == capture.KindRequest
	if !endsChannel && waiters > 1 {
		observed.Tie = capture.Shared
	} else if !endsChannel && (!sure || !isSomeCalls) {
		observed.Tie = max(observed.Tie, capture.BestFit)
	}
	if observed.Kind == capture.KindRequest {
		c.asks = append(c.asks, &unownedObservation{Observation: observed, replied: unowned.replied})
		return
	}
	if c.Answer != nil {
		return
	}
	switch observed.Kind {
	case capture.KindEnd:
		c.takeEnd(&observed)
	case capture.KindCancel:
		leg := c.post.last()
		if endedFirst := leg.Over() && leg.Ended.Before(observed.Stamp); c.GaveUp == nil && !endedFirst {
			c.Lane.Hides |= capture.HidesCancels
		}
	case capture.KindOpaque:
		if c.hadLostStreamBy(observed.Stamp) {
			return
		}
		c.Opaque.Count++
		c.Opaque.Stamps = append(c.Opaque.Stamps, observed.Stamp)
	case capture.KindInvalid:
		fill(&c.Invalid, &observed)
	default:
		if !c.RestOfSession.HeldByServer {
			fill(&c.Stray, &observed)
		}
	}
}

// hadLostStreamBy reports whether the only stream that could carry the answer of c had surely ended before m.
func (c *call) hadLostStreamBy(m Stamp) bool {
	leg := c.post.last()
	if leg.number != 0 && leg.Over() && leg.Status == http.StatusOK && !leg.Resumable && c.channel == nil {
		// The source tells of this response as a whole.
		return recordsBetween(leg.Ended, m) >= 0
	}
	isOnlyStream := leg.ContentType == capture.EventStream && !leg.Resumable && !c.post.Resumable
	return isOnlyStream && leg.Over() && leg.Tie == capture.Certain && leg.Ended.Before(m)
}

func (c *call) takeEnd(observed *Observation) {
	x := c.post.last()
	switch {
	case c.home.transport == capture.Legacy && c.channel == nil:
		x = &exchange{scope: c.scope}
		c.channel = x
	case c.home.transport == capture.Legacy:
		return
	case x.Over() && (x.Tie == capture.Certain || !observed.Before(x.Ended)):
		// Only an end that is a guess gives way, and only to an earlier one.
		return
	case !c.Lane.Hides.Any(capture.HidesBreaks) && !observed.Flags.Has(capture.CallStream):
		// The lane would have named this leg if it had been the one.
		return
	}
	x.Ended = observed.Stamp
	x.End = observed.End
	x.Tie = observed.Tie
	x.Flags = observed.Flags | capture.CallStream
	x.Text = observed.Text
	x.Means = observed.Means
	x.KnownText = observed.KnownText
	x.Trigger = observed.Trigger
}
