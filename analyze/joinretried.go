package analyze

import (
	"slices"
	"sort"
	"time"

	"mcpaudit/capture"
)

// retriedTry is a refusal that one source has seen its client repeat.
type retriedTry struct {
	at     span
	status int
	source *capture.Source
	of     identity
	// explained are the sources whose line for it has been found.
	explained []*capture.Source
}

// dropRetriedTries takes out the refusals that another source knows to be a first try. A gateway's log
// shows no ids, and so has a request of its own for each try.
func (x *groupIndex) dropRetriedTries() {
	tries := x.retriedTries()
	if len(tries) == 0 {
		return
	}
	for _, g := range x.groups {
		g.sightings = slices.DeleteFunc(g.sightings, func(s *sighting) bool { return claimTry(tries, s) })
	}
	x.groups = slices.DeleteFunc(x.groups, func(g *group) bool { return len(g.sightings) == 0 })
}

// retriedTries returns them in time order.
func (x *groupIndex) retriedTries() []retriedTry {
	var tries []retriedTry
	for _, g := range x.groups {
		for _, s := range g.sightings {
			for _, leg := range s.request.Retried {
				if at := spanOf(leg.Headers); at.known {
					tries = append(tries, retriedTry{at: at, status: leg.Status, source: s.source, of: s.identity})
				}
			}
		}
	}
	slices.SortStableFunc(tries, func(a, b retriedTry) int { return a.at.compare(b.at) })
	return tries
}

// claimTry reports whether s is a refusal that names no id, and is one of the tries. Each is once in a source.
func claimTry(tries []retriedTry, s *sighting) bool {
	r := s.request
	leg := r.Leg()
	callerWasTold := r.Failed != nil || r.GaveUp != nil
	if leg == nil || !leg.Refused() || s.id != "" || len(r.Retried) > 0 || callerWasTold || !s.isTimed() {
		return false
	}
	life := s.lifetime()
	const longestTick = time.Second
	n := sort.Search(len(tries), func(i int) bool { return tries[i].at.from >= life.from-int64(longestTick+instantsApart) })
	// The try's session may be the one before its renewal.
	names := identity{method: s.method, name: s.name}
	for ; n < len(tries) && tries[n].at.after(life) <= instantsApart; n++ {
		try := &tries[n]
		isFree := try.source != s.source && !slices.Contains(try.explained, s.source)
		if isFree && try.status == leg.Status && try.at.distance(life) <= instantsApart && !try.of.contradicts(names) {
			try.explained = append(try.explained, s.source)
			return true
		}
	}
	return false
}
