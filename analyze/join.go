package analyze

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"mcpaudit/capture"
)

// Input is one source with its evidence.
type Input struct {
	Source   *capture.Source
	Evidence *Evidence
}

// Offset is how far a source's clock was from the reference clock.
type Offset struct {
	// By is what was added to the source's times.
	By time.Duration
	// Shared is the number of requests that it had in common with earlier
	// sources, and Timed the number from which By was estimated.
	Shared, Timed int
}

// Join treats the inputs as accounts of one incident. It returns each request
// once, with [Request.Views] where several saw it, and one Offset for each input.
// The reference clock is that of the first input whose times name their zone.
func Join(inputs []Input) ([]*Request, []Offset) {
	order := make([]int, len(inputs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(clockRank(inputs[a]), clockRank(inputs[b])) })

	offsets := make([]Offset, len(inputs))
	var groups []*group
	for _, n := range order {
		in := inputs[n]
		requests := sorted(in.Evidence, in.Source, 0)
		offset := estimate(groups, requests)
		if offset.By != 0 {
			requests = sorted(in.Evidence, in.Source, offset.By)
		}
		groups, offset.Shared = pair(groups, requests)
		offsets[n] = offset
	}
	joined := make([]*Request, len(groups))
	for i, g := range groups {
		joined[i] = g.merge()
	}
	return joined, offsets
}

// clockRank puts first the sources that others can be aligned with.
func clockRank(in Input) int {
	for _, l := range in.Source.Lanes {
		if l.Hides.Any(capture.HidesProtocol) {
			return 3
		}
	}
	switch {
	case !in.Evidence.latest.Recorded:
		return 2
	case in.Source.Zone != "":
		return 1
	}
	return 0
}

func sorted(ev *Evidence, source *capture.Source, offset time.Duration) []*Request {
	return slices.SortedStableFunc(ev.shifted(source, offset), func(a, b *Request) int { return a.Sent.Compare(b.Sent) })
}

// group is the views of one request.
type group struct {
	views []*Request
	// identity is all that the views together know.
	identity
	sent capture.Time
}

func (g *group) add(r *Request) {
	id := identify(r)
	g.views = append(g.views, r)
	g.session, g.id, g.method, g.name = cmp.Or(g.session, id.session), cmp.Or(g.id, id.id), cmp.Or(g.method, id.method), cmp.Or(g.name, id.name)
	if !g.sent.Recorded {
		g.sent = r.Sent.Time
	}
}

// blindness ranks views by how little they show.
func blindness(r *Request) int {
	n := bits.OnesCount32(uint32(r.Lane.Hides &^ (capture.HidesGiveUps | capture.HidesOpenLegs)))
	if leg := r.Leg(); leg != nil && leg.Body != capture.BodyComplete {
		n++
	}
	if r.Unseen || r.Lane.Hides.Any(capture.HidesProtocol) {
		n += 32
	}
	return 2*n + int(r.Lane.Vantage)
}

// merge returns the view that shows most, with its gaps filled from the others.
func (g *group) merge() *Request {
	if len(g.views) == 1 {
		return g.views[0]
	}
	slices.SortStableFunc(g.views, func(a, b *Request) int { return blindness(a) - blindness(b) })
	g.shareCaller()
	r := *g.views[0]
	r.Views, r.Legs = g.views, slices.Clone(r.Legs)
	for _, view := range g.views[1:] {
		if !r.ID.Known() {
			r.ID = view.ID
		}
		if !r.Sent.Time.Recorded && view.Sent.Time.Recorded {
			r.Sent, r.Horizon = view.Sent, view.Horizon
		}
		r.Method, r.Name, r.Session = cmp.Or(r.Method, view.Method), cmp.Or(r.Name, view.Name), cmp.Or(r.Session, view.Session)
		r.Endpoint, r.Protocol = cmp.Or(r.Endpoint, view.Endpoint), cmp.Or(r.Protocol, view.Protocol)
		r.Client, r.Server, r.Lane.SDK = cmp.Or(r.Client, view.Client), cmp.Or(r.Server, view.Server), cmp.Or(r.Lane.SDK, view.Lane.SDK)
		r.Delete = cmp.Or(r.Delete, view.Delete)
		if n, other := len(r.Legs)-1, view.Leg(); n >= 0 && other != nil && r.Channel == nil {
			r.Legs[n] = sharpen(r.Legs[n], other)
		}
	}
	return &r
}

// shareCaller tells every view what the caller did, which is the same wherever
// the request was seen. What happened to the leg is not, and stays apart.
func (g *group) shareCaller() {
	var gaveUp *Sign
	known := false
	for _, view := range g.views {
		known = known || view.Lane.Vantage == capture.AtClient && !view.Lane.Hides.Any(capture.HidesGiveUps)
		if own := view.GaveUp; own != nil && (gaveUp == nil || gaveUp.Means == 0 && own.Means != 0 || !gaveUp.Time.Recorded && own.Means != 0) {
			gaveUp = own
		}
	}
	for _, view := range g.views {
		if known {
			view.Lane.Hides &^= capture.HidesGiveUps
		}
		switch {
		case gaveUp == nil || view.GaveUp == gaveUp:
		case view.GaveUp == nil:
			view.GaveUp = gaveUp
			view.Progress.split(view)
			view.settleClosing()
		case view.GaveUp.Means == 0:
			told := *view.GaveUp
			told.Means, told.Text = gaveUp.Means, gaveUp.Text
			view.GaveUp = &told
		}
	}
}

// split sorts the series into early and late, for a give-up that came from another source.
func (a *Activity) split(r *Request) {
	for i, m := range a.Marks {
		if r.GaveUp.Before(m) {
			if a.Late, a.Latest = a.Count-i, nil; i > 0 {
				a.Latest = &a.Marks[i-1]
			}
			return
		}
	}
}

// sharpen returns leg with what another view adds about its end.
func sharpen(leg, other *Leg) *Leg {
	both := *leg
	if common := leg.End & other.End; common != 0 && other.Tie != Shared {
		both.End = common
		if !leg.Ended.Time.Recorded && other.Ended.Time.Recorded {
			both.Ended = other.Ended
		}
	}
	if leg.Means == 0 || other.Means == capture.MeansProxyTimeout {
		both.Text, both.Means = other.Text, other.Means
	}
	return &both
}
