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
	// session and path are the try's own. A later try may have had others.
	session, path string
	// seen is the sighting that has it, and group all sightings of its request.
	seen  *sighting
	group *group
	// explained are the sources whose line for it has been found.
	explained []*capture.Source
}

// dropRetriedTries takes out the refusals that another source knows to be a first try. A gateway's log
// shows no ids, and so has a request of its own for each try.
func (x *groupIndex) dropRetriedTries() {
	x.separateUnretriedRefusals()
	tries := x.retriedTries()
	if len(tries) == 0 {
		return
	}
	for _, g := range x.groups {
		g.sightings = slices.DeleteFunc(g.sightings, func(s *sighting) bool { return claimTry(tries, s) })
	}
	x.groups = slices.DeleteFunc(x.groups, func(g *group) bool { return len(g.sightings) == 0 })
}

// separateUnretriedRefusals gives a group of its own to each refusal in an error log that was paired with a success.
// A success whose body is hidden fits any line of its second, and the refusal would pass for its first try.
func (x *groupIndex) separateUnretriedRefusals() {
	for _, g := range x.groups {
		n := slices.IndexFunc(g.sightings, g.wouldHideRefusal)
		if n < 0 {
			continue
		}
		line := g.sightings[n]
		g.sightings = slices.Delete(g.sightings, n, n+1)
		line.request.PairedByTime = false
		alone := &group{number: len(x.groups)}
		alone.add(line)
		x.groups = append(x.groups, alone)
	}
}

// wouldHideRefusal reports whether an error log's line says for certain that the client was refused, and all
// other sightings in the group are of an exchange on the wire that looks healthy.
func (g *group) wouldHideRefusal(line *sighting) bool {
	refusal := line.request.Leg()
	isCertainRefusal := refusal != nil && refusal.Refused() && refusal.Tie == capture.Certain
	if len(g.sightings) == 1 || !line.lacksMCPAndStart() || !isCertainRefusal {
		return false
	}
	for _, other := range g.sightings {
		if other == line {
			continue
		}
		leg := other.request.Leg()
		succeeded := leg != nil && leg.Status/100 == 2 && leg.Over() && !other.mayHaveFailed()
		if !succeeded || other.isClient() || other.request.Answer != nil || len(other.request.Retried) > 0 {
			return false
		}
	}
	return true
}

// retriedTries returns them in time order.
func (x *groupIndex) retriedTries() []retriedTry {
	var tries []retriedTry
	for _, g := range x.groups {
		for _, s := range g.sightings {
			for _, leg := range s.request.Retried {
				try := retriedTry{at: spanOf(leg.Headers), status: leg.Status, seen: s, group: g}
				try.session = leg.triedIn.session.Hash()
				try.path = pathOf(leg.triedIn.endpoint)
				if try.at.known {
					tries = append(tries, try)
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
	for ; n < len(tries) && tries[n].at.after(life) <= instantsApart; n++ {
		try := &tries[n]
		isFree := try.seen.source != s.source && !slices.Contains(try.explained, s.source)
		if isFree && try.status == leg.Status && try.at.distance(life) <= instantsApart && try.mayBeOfClientOf(s) {
			try.explained = append(try.explained, s.source)
			return true
		}
	}
	return false
}

// mayBeOfClientOf reports whether nothing tells the try from the refusal s. A key that is rotated, or an outage,
// turns many clients away in one instant, and some of them never recover.
func (try *retriedTry) mayBeOfClientOf(s *sighting) bool {
	names := identity{session: try.session, method: try.seen.method, name: try.seen.name}
	if names.contradicts(s.identity) {
		return false
	}
	if agree(try.session, s.session) {
		return true
	}
	if differ(try.seen.request.UserAgent, s.request.UserAgent) {
		return false
	}
	n := slices.IndexFunc(try.group.sightings, func(other *sighting) bool { return other.source == s.source && other != s })
	if n < 0 {
		// A proxy may add to the front of a path, but nothing shows that this one does.
		return !differ(try.path, s.path)
	}
	lastTry := try.group.sightings[n]
	if differ(lastTry.path, s.path) && differ(try.path, s.path) {
		return false
	}
	// The source has the last try, and so the first, unless its reader has left that out as a challenge that was met.
	// Only then must the address decide, which behind a load balancer can change from one try to the next.
	return !challenged(s.request.Leg()) || !lastTry.request.address.Differs(s.request.address)
}

// startOfTry returns when the try started that a line without an id stands for: one that was turned away, or the last.
func (s *sighting) startOfTry(line *sighting) span {
	r := s.request
	leg := line.request.Leg()
	if line.id != "" || line.isClient() || leg == nil || len(r.Retried) == 0 || len(r.Legs) == 0 {
		return s.start
	}
	for _, try := range r.Retried {
		if try.Status == leg.Status {
			return spanOf(try.Opened)
		}
	}
	return spanOf(r.Legs[0].Opened)
}
