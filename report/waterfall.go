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
	Ticks          []tick
	// start is the first request's, and length the axis's, in ms.
	start  Time
	length float64
}

// tick is a label on an axis. At is in percent, as all positions are.
type tick struct {
	At    string
	Label string
}

// shape is a bar or, without Width, a mark.
type shape struct {
	Kind, At, Width, Label string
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
		l := byKey[k]
		if l == nil {
			l = &lane{Title: cmp.Or(labelled("Session", f.session()), "No session id"), Context: joined(" · ", short(value(f.Endpoint)), f.Source, f.started())}
			lanes, byKey[k] = append(lanes, l), l
		}
		l.Rows = append(l.Rows, f)
	}
	calm := map[*lane]int{}
	for _, l := range lanes {
		l.measure()
		calm[l] = oneIf(!slices.ContainsFunc(l.Rows, func(f *Request) bool { return isStuck(f.Severity) }))
	}
	slices.SortStableFunc(lanes, func(a, b *lane) int { return calm[a] - calm[b] })
	return lanes
}

// extent returns the latest time that a request's drawing shows.
func (f *Request) extent() float64 {
	end := value(f.WaitedMs)
	for _, e := range f.Evidence {
		end = max(end, value(e.AtMs), value(e.EarliestMs), value(e.LatestMs))
	}
	return end
}

func (l *lane) measure() {
	for _, f := range l.Rows {
		if f.Started != nil {
			l.start = cmp.Or(l.start, *f.Started)
			l.length = max(l.length, float64(*f.Started-l.start)+f.extent())
		}
	}
	if l.start == 0 {
		return
	}
	// The margin has room for a leg that runs off the recording.
	l.length = max(l.length, 1) * 1.06
	step := roundStep(l.length / 7)
	for at := 0.0; at < 0.85*l.length; at += step {
		l.Ticks = append(l.Ticks, tick{share(at, l.length), span(at)})
	}
}

// roundStep returns the first of 1, 2 and 5 times a power of ten that is at least least.
func roundStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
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

// The parts of an axis that a bar needs for its label to fit on a phone, and a range to be seen as one.
const minLabelled, minVague = 0.3, 0.04

// Shapes draws a request. Only recorded times get a solid shape.
func (l *lane) Shapes(f *Request, marks bool) []shape {
	if f.Started == nil {
		return []shape{{"unknown", "0", "100", "times " + notRecorded}}
	}
	offset := float64(*f.Started - l.start)
	var shapes []shape
	bar := func(kind string, from, to float64, label string) {
		if (to-from)/l.length < minLabelled {
			label = ""
		}
		shapes = append(shapes, shape{kind, share(offset+from, l.length), share(to-from, l.length), label})
	}
	if f.WaitedMs != nil {
		bar("wait", 0, *f.WaitedMs, "")
	}
	legs := f.OtherLegs
	if f.Leg != nil {
		legs = append(slices.Clone(legs), *f.Leg)
	}
	for _, leg := range legs {
		from := max(value(leg.OpenedMs), 0)
		switch {
		case leg.EndedMs != nil:
			bar("leg", from, *leg.EndedMs, "")
		case leg.End == "open":
			bar("leg open", from, l.length-offset, "still open")
		case f.latest(kindAnswer) == nil || f.WaitedMs == nil:
			bar("unknown", from, l.length-offset, "end "+notRecorded)
		}
	}
	if wasted := f.WastedWaitMs; wasted != nil && f.GaveUpMs != nil {
		bar("wasted", *f.GaveUpMs-*wasted, *f.GaveUpMs, span(*wasted)+" wasted")
	}
	for _, e := range f.Evidence {
		switch {
		case !marks || slices.Contains([]string{kindRequest, kindHeaders, kindEnd}, e.Kind):
		case e.AtMs != nil:
			shapes = append(shapes, shape{Kind: "m " + e.Kind, At: share(offset+*e.AtMs, l.length)})
		case e.EarliestMs != nil && e.LatestMs != nil && (*e.LatestMs-*e.EarliestMs)/l.length >= minVague:
			bar("vague", *e.EarliestMs, *e.LatestMs, "")
		}
	}
	return shapes
}
