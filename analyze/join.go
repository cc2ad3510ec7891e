package analyze

import (
	"cmp"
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
//
// Sources are added one at a time. Each request is compared with a bounded number of
// those so far (joinindex.go), so that the cost grows with the requests and no faster.
func Join(inputs []Input) ([]*Request, []Offset) {
	order := make([]int, len(inputs))
	ranks := make([]int, len(inputs))
	for n, in := range inputs {
		order[n] = n
		ranks[n] = clockRank(in)
	}
	slices.SortStableFunc(order, func(a, b int) int { return ranks[a] - ranks[b] })

	offsets := make([]Offset, len(inputs))
	known := newGroupIndex()
	var outages []*Observation
	for _, n := range order {
		in := inputs[n]
		sightings := sightingsOf(in, 0)
		offset := known.estimateOffset(sightings)
		if offset.By != 0 {
			sightings = sightingsOf(in, offset.By)
		}
		offset.Shared = known.pair(sightings, offset)
		offsets[n] = offset
		outages = append(outages, in.Evidence.outagesOf(in.Source, offset.By)...)
	}

	slices.SortStableFunc(outages, func(a, b *Observation) int { return cmp.Compare(a.Time.Nano, b.Time.Nano) })
	outages, proxyStops := splitProxyStops(outages)
	var joined []*Request
	groups := withoutFailovers(known.requestGroups(), inputs, offsets)
	correctGuessedGiveUps(groups)
	for _, g := range groups {
		request := g.merge()
		request.followProxyStop(proxyStops)
		request.explainBy(outages)
		for _, view := range request.Views {
			view.explainBy(outages)
		}
		joined = append(joined, request)
	}
	slices.SortStableFunc(joined, func(a, b *Request) int { return a.Sent.Compare(b.Sent) })
	return joined, offsets
}

// clockRank puts first the sources that others can be aligned with.
func clockRank(in Input) int {
	for _, lane := range in.Source.Lanes {
		if lane.Hides.Any(capture.HidesProtocol) {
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

// group is the sightings of one request, at most one from each source.
type group struct {
	sightings []*sighting
	// identity is all that they know together.
	identity
	// number is its place among the groups, which is the order of sending within a source.
	number int
}

func (g *group) add(s *sighting) {
	g.sightings = append(g.sightings, s)
	g.session = cmp.Or(g.session, s.session)
	g.id = cmp.Or(g.id, s.id)
	g.method = cmp.Or(g.method, s.method)
	g.name = cmp.Or(g.name, s.name)
	g.callKey = cmp.Or(g.callKey, s.callKey)
}

// holdsSourceOf reports whether the source that is being added has its sighting in g already.
func (g *group) holdsSourceOf(s *sighting) bool {
	return g.sightings[len(g.sightings)-1].source == s.source
}
