package analyze

import "time"

// Activity sums up a series of events.
type Activity struct {
	// Count is their number, and Late the number that came after the caller gave up.
	Count, Late int
	// Stamps holds the first few and the last.
	Stamps []Stamp
	// Latest is the last one that was not late.
	Latest *Stamp
	// LongestGap is the longest silence before one that was not late.
	LongestGap time.Duration
}

// keptStamps is enough to draw a series, and keeps an endless one small.
const keptStamps = 12

func (a *Activity) add(at Stamp, r *Request) {
	a.Count++
	a.Stamps = append(a.Stamps[:min(len(a.Stamps), keptStamps-1)], at)
	if r.GaveUp != nil {
		a.Late++
		return
	}
	previous := r.Sent
	if a.Latest != nil {
		previous = *a.Latest
	}
	if gap, ok := at.Time.Since(previous.Time); ok {
		a.LongestGap = max(a.LongestGap, gap)
	}
	a.Latest = &at
}
