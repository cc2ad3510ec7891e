package analyze

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"mcpaudit/capture"
)

// partTimes is the stretch of time that one part of a rotated log covers.
type partTimes struct {
	// firstRecord is its first record with a time, and firstWritten when that was written.
	firstRecord  int
	firstWritten int64
	last         int64
}

// notePart takes an event with a recorded time.
func (l *lookahead) notePart(e *capture.Event) {
	if l.part == nil || e.Part != l.partNumber {
		if l.parts[e.Part] == nil {
			put(&l.parts, e.Part, &partTimes{firstRecord: e.Record})
		}
		l.part = l.parts[e.Part]
		l.partNumber = e.Part
	}
	l.part.note(e)
}

func (p *partTimes) note(e *capture.Event) {
	if e.Record < p.firstRecord {
		p.firstRecord = e.Record
		p.firstWritten = 0
	}
	if e.Record == p.firstRecord {
		p.firstWritten = max(p.firstWritten, e.Time.Nano)
	}
	p.last = max(p.last, e.Time.Nano)
}

// completeGaps marks a call that was waiting where records are missing. They may hold
// its answer, or whatever came first.
func (r *correlator) completeGaps(c *call) {
	for _, gap := range r.source.Gaps {
		firstAfter := Stamp{part: int32(gap.Part), record: int32(gap.Record)}
		precedes := func(m Stamp) bool { return m.Happened() && recordsBetween(m, firstAfter) > 0 }
		if !precedes(c.Sent) {
			// An access log writes a call's one line when it ends, so it can have begun in the gap.
			began := c.Sent.Time.Nano - int64(r.offset)
			if c.Sent.Time.Recorded && !c.Unseen && began < r.resumedAt(gap) {
				c.RestOfSession.SpansGap = true
			}
			continue
		}
		if !r.refusedLongBefore(c, gap) {
			c.meetGap(precedes)
		}
	}
	gaps := c.scope.lane.gaps
	next := sort.Search(len(gaps), func(i int) bool { return gaps[i].seq > c.Sent.seq })
	if c.Unseen && next > 0 {
		// Its request was among the missing records.
		c.meetGap(func(Stamp) bool { return false })
	} else if next < len(gaps) {
		c.meetGap(func(m Stamp) bool { return m.Happened() && m.seq < gaps[next].seq })
	}
}

// meetGap marks c unless it had settled before a gap. Precedes reports whether something came before that gap.
func (c *call) meetGap(precedes func(Stamp) bool) {
	settled := slices.ContainsFunc([]*Observation{c.Answer, c.GaveUp, c.Failed, c.Disconnect}, func(s *Observation) bool {
		return s != nil && precedes(s.Stamp)
	})
	if settled && c.Interim == nil {
		return
	}
	c.RestOfSession.SpansGap = true
	leg := c.Leg()
	isOwnEnd := leg != nil && (leg.Tie == capture.Certain || c.post.number != 0)
	if lostBefore := isOwnEnd && precedes(leg.Ended) && !leg.Resumable; !lostBefore {
		c.Lane.Hides |= capture.HidesAnswers
	}
	if leg != nil && leg.End == capture.EndOpen && !leg.Ended.Happened() && c.GaveUp != nil {
		// Its headers and its end may be among the missing records.
		c.Lane.Hides |= capture.HidesHeaders
		leg.End = capture.EndAny
	}
}

// resumedAt returns when the first record with a time after a gap was written, or 0.
func (r *correlator) resumedAt(gap capture.Gap) int64 {
	if gap.Record == 0 {
		if next := r.evidence.parts[gap.Part]; next != nil {
			return next.firstWritten
		}
		return 0
	}
	if r.afterGaps == nil {
		r.afterGaps = r.evidence.timesAfter(r.source.Gaps)
	}
	return r.afterGaps[gap].firstWritten
}

// timesAfter returns the times of the stretch that follows each gap. It takes a pass of its own, since a gap within a
// part is not known while events are added.
func (ev *Evidence) timesAfter(gaps []capture.Gap) map[capture.Gap]partTimes {
	byPlace := func(a, b capture.Gap) int {
		return cmp.Or(cmp.Compare(a.Part, b.Part), cmp.Compare(a.Record, b.Record))
	}
	gaps = slices.SortedFunc(slices.Values(gaps), byPlace)
	after := map[capture.Gap]partTimes{}
	for e := range ev.Events() {
		gapsBefore, _ := slices.BinarySearchFunc(gaps, capture.Gap{Part: e.Part, Record: e.Record + 1}, byPlace)
		if !e.Time.Recorded || gapsBefore == 0 || gaps[gapsBefore-1].Part != e.Part {
			continue
		}
		gap := gaps[gapsBefore-1]
		times, isKnown := after[gap]
		if !isKnown {
			times.firstRecord = e.Record
		}
		times.note(&e)
		after[gap] = times
	}
	return after
}

// refusedLongBefore reports whether c was refused so long before a gap that the gap holds no retry.
func (r *correlator) refusedLongBefore(c *call, gap capture.Gap) bool {
	previous := r.evidence.parts[gap.Part-1]
	if gap.Record != 0 || previous == nil || !c.post.Refused() || !c.post.Headers.Time.Recorded {
		return false
	}
	return time.Duration(previous.last-c.post.Headers.Time.Nano)+r.offset > backOffWindow
}
