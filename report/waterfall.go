package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// lane is the requests of one session, drawn on one time axis.
type lane struct {
	// Title is the session, and Context its endpoint and source.
	Title, Context string
	Rows           []*Request
	// start is the first request's, and length the axis's, in ms.
	start  Time
	length float64
	// shortest is the least that a request with a wasted wait has waited, or 0.
	shortest float64
}

// maxSpread is how many times its shortest wasted request a lane may span. On a
// longer axis that request would be a sliver, so the session goes on in a new lane.
const maxSpread = 12

// maxLaneRows keeps the axis near its rows, and lets a browser lay out a long page in parts.
const maxLaneRows = 100

// take adds a request, unless the lane would get too long.
func (l *lane) take(f *Request) bool {
	if len(l.Rows) == maxLaneRows {
		return false
	}
	shortest := l.shortest
	if waited := value(f.WaitedMs); f.WastedWaitMs != nil && (shortest == 0 || waited < shortest) {
		shortest = waited
	}
	if f.Started != nil {
		l.start = cmp.Or(l.start, *f.Started)
		offset := float64(*f.Started - l.start)
		if shortest > 0 && offset > maxSpread*shortest {
			return false
		}
		l.length = max(l.length, offset+f.extent())
	}
	l.Rows, l.shortest = append(l.Rows, f), shortest
	return true
}

// tick is a label on an axis. At is in percent, as all positions are.
type tick struct {
	At    string
	Label string
}

func newLane(f *Request) *lane {
	l := &lane{Title: cmp.Or(labelled("Session", f.session()), "No session id"), Context: joined(" · ", short(value(f.Endpoint)), f.Source, f.started())}
	l.take(f)
	return l
}

// lanes groups the listed requests by session, or by endpoint where there is
// none. The lanes with a stuck request come first.
func (r *Report) lanes() []*lane {
	type key struct{ source, session, endpoint string }
	byKey := map[key]*lane{}
	var lanes []*lane
	for i := range r.Requests {
		f := &r.Requests[i]
		k := key{source: f.Source, session: value(f.Session)}
		if k.session == "" {
			k.endpoint = value(f.Endpoint)
		}
		if open := byKey[k]; open == nil || !open.take(f) {
			l := newLane(f)
			l.Title += either(open == nil, "", ", later")
			lanes, byKey[k] = append(lanes, l), l
		}
	}
	calm := map[*lane]int{}
	for _, l := range lanes {
		calm[l] = oneIf(!slices.ContainsFunc(l.Rows, func(f *Request) bool { return isStuck(f.Severity) }))
	}
	slices.SortStableFunc(lanes, func(a, b *lane) int { return calm[a] - calm[b] })
	return lanes
}

// sheets groups lanes into the parts that a browser lays out one at a time.
func sheets(lanes []*lane) [][]*lane {
	var list [][]*lane
	start, rows := 0, 0
	for i, l := range lanes {
		if rows += len(l.Rows); rows >= maxLaneRows || i == len(lanes)-1 {
			list, start, rows = append(list, lanes[start:i+1]), i+1, 0
		}
	}
	return list
}

// maxAftermath is how many times its own wait a request's drawing may span. The DELETE may come hours later.
const maxAftermath = 4

// extent returns the latest time that a request's drawing shows, with room for a leg that runs off it.
func (f *Request) extent() float64 {
	waited := value(f.WaitedMs)
	end := max(waited, 1)
	for _, e := range f.Evidence {
		if at := max(value(e.AtMs), value(e.EarliestMs), value(e.LatestMs)); waited == 0 || at <= maxAftermath*waited {
			end = max(end, at)
		}
	}
	return end * 1.06
}

// Ticks returns the labels of the axis, or none if no request has a time.
func (l *lane) Ticks() []tick {
	var ticks []tick
	for at := 0.0; at < 0.9*l.length; at += roundStep(l.length / 8) {
		ticks = append(ticks, tick{share(at, l.length), span(at)})
	}
	return ticks
}

// roundStep returns the first of 1, 2 and 5 times a power of ten of some unit of time that is at least least ms.
func roundStep(least float64) float64 {
	unit := 1.0
	if least > 20*60e3 {
		unit = 3600e3
	} else if least > 20e3 {
		unit = 60e3
	}
	power := unit * math.Pow(10, math.Floor(math.Log10(least/unit)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least {
			return factor * power
		}
	}
	return 10 * power
}

func share(part, whole float64) string {
	return fmt.Sprintf("%.4g", math.Round(1e4*min(max(part/whole, 0), 1))/100)
}
