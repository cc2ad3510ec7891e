package analyze

import (
	"slices"
	"time"

	"mcpaudit/capture"
)

const (
	// sampleSize bounds the sightings from which a source's offset is estimated.
	sampleSize = 24
	// zoneStep divides the offset of every time zone.
	zoneStep = 15 * time.Minute
	// votesAgree is how near the gaps of two pairs are when they show one offset.
	votesAgree = 100 * time.Millisecond
	// leastPattern is how many requests must line up before time alone shows an offset.
	leastPattern = 3
	// widestDrift is a gap that is rather between two clocks than between two runs of a program.
	widestDrift = 30 * time.Second
	// widestZones is how far the clocks of two time zones can be apart. Only names show a greater offset.
	widestZones = 26 * time.Hour
)

// estimateOffset finds what must be added to a source's times to put them on the reference clock.
//
// Requests that are named by session and id settle it. Without those, the clocks are taken to
// agree, unless more of the requests line up under another offset: a whole time zone where a
// source named none, or the gap that most of the possible pairs have.
func (x *groupIndex) estimateOffset(sightings []*sighting) Offset {
	sample := sampleOf(sightings)
	if len(sample) == 0 || len(x.groups) == 0 {
		return Offset{}
	}
	named, resembling := x.gapsByName(sample)
	if len(named) > 0 {
		gap, _ := commonest(named)
		return x.refine(sample, gap)
	}

	best, bestCount := time.Duration(0), x.countAligned(sample, 0)
	try := func(offset time.Duration, least int) {
		if bestCount == len(sample) || offset.Abs() > widestZones {
			return
		}
		if count := x.countAligned(sample, offset); count > bestCount && count >= least {
			best = offset
			bestCount = count
		}
	}
	patternSize := max(leastPattern, len(sample)/2)
	if len(resembling) > 0 {
		gap, votes := commonest(resembling)
		// A few pasted lines have no pattern, but may leave no choice.
		if votes == len(resembling) {
			try(gap, 1)
		}
		try(gap, min(patternSize, max(len(sample), 2)))
	}
	if bestCount == 0 && (x.hasAssumedZone || sample[0].source.Zone != "") {
		for zone := zoneStep; zone <= 14*time.Hour; zone += zoneStep {
			try(zone, 1)
			try(-zone, 1)
		}
	}
	if bestCount < len(sample) && len(sample) >= leastPattern {
		for _, near := range []time.Duration{best, 0} {
			if gaps := x.gapsByTime(sample, near); len(gaps) > 0 {
				gap, _ := commonest(gaps)
				try(gap, min(patternSize, max(leastPattern, len(x.groups)/2)))
			}
		}
	}
	if bestCount == 0 {
		return Offset{}
	}
	return x.refine(sample, best)
}

// isTooWeakFor reports whether s may fit g only because the offset made it fit. Two runs of one program
// line up under some offset too, so that takes a pattern, and one that s does not break.
func (o Offset) isTooWeakFor(s *sighting, g *group) bool {
	if o.By%zoneStep != 0 && (s.isBareLine() || slices.ContainsFunc(g.sightings, (*sighting).isBareLine)) {
		// A few such lines fit a busy source under any offset.
		return true
	}
	differs := func(other *sighting) bool { return outcomesDiffer(s, other) }
	return !o.isWholeZone() && (o.Timed < leastPattern || slices.ContainsFunc(g.sightings, differs))
}

// isBareLine reports whether s is a line in the combined format, or an application's error that names no request.
func (s *sighting) isBareLine() bool {
	return s.hasOneTime() || (s.request.Flags.Has(capture.Implied) && !s.id.Known() && s.session == "")
}

// wouldAnswerHang reports whether only the offset makes a later run's answer that of a call which hangs.
func (o Offset) wouldAnswerHang(s *sighting, g *group) bool {
	answers := func(other *sighting) bool { return s.isAnsweredOnlyIn(other) || other.isAnsweredOnlyIn(s) }
	isDrift := o.By.Abs() <= widestDrift && o.Timed >= leastPattern
	return !o.isWholeZone() && !isDrift && slices.ContainsFunc(g.sightings, answers)
}

func (o Offset) isWholeZone() bool { return (o.By - o.By.Round(zoneStep)).Abs() <= startsApart }

// sampleOf returns timed sightings from all over a source, since two sources may overlap in any part.
func sampleOf(sightings []*sighting) []*sighting {
	timed := slices.DeleteFunc(slices.Clone(sightings), func(s *sighting) bool { return !s.isTimed() })
	if len(timed) <= sampleSize {
		return timed
	}
	var sample []*sighting
	for n := range sampleSize {
		sample = append(sample, timed[n*(len(timed)-1)/(sampleSize-1)])
	}
	return sample
}

// gapTo returns what would have to be added to the times of s to line it up with g.
func (g *group) gapTo(s *sighting) (time.Duration, bool) {
	for _, other := range g.sightings {
		// The pause before a retry is no difference between clocks.
		if from, to := s.startOfTry(other), other.startOfTry(s); from.known && to.known {
			return time.Duration(to.from - from.from), true
		}
	}
	for _, other := range g.sightings {
		if other.settled.known && s.settled.known && other.outcome == s.outcome {
			return time.Duration(other.settled.from - s.settled.from), true
		}
	}
	return 0, false
}

// gapsByName returns the gaps to the groups that a sighting's session and id name, and to those
// that only share its id or its method.
func (x *groupIndex) gapsByName(sample []*sighting) (named, resembling []time.Duration) {
	for _, s := range sample {
		for _, g := range x.candidates(s) {
			gap, known := g.gapTo(s)
			isStranger := func(other *sighting) bool { return areStrangers(s, other, false) }
			if known && g.namesForGood(s.identity) {
				named = append(named, gap)
			} else if known && g.resembles(s.identity) && !slices.ContainsFunc(g.sightings, isStranger) {
				resembling = append(resembling, gap)
			}
		}
	}
	return named, resembling
}

// gapsByTime returns the gaps to the groups that start nearest to the sightings, once those are moved by an offset.
func (x *groupIndex) gapsByTime(sample []*sighting, offset time.Duration) (gaps []time.Duration) {
	for _, s := range sample {
		if !s.start.known {
			continue
		}
		for _, g := range x.around(nil, shelfKey{started: true}, s, s.start.add(offset).from) {
			if gap, known := g.gapTo(s); known && !g.contradicts(s.identity) {
				gaps = append(gaps, gap)
			}
		}
	}
	return gaps
}

// commonest returns the median of the largest set of gaps that nearly agree, and the size of that set.
// Of two such sets, that of the smaller gap wins.
func commonest(gaps []time.Duration) (gap time.Duration, votes int) {
	slices.Sort(gaps)
	var best []time.Duration
	to := 0
	for from := range gaps {
		for to < len(gaps) && gaps[to]-gaps[from] <= votesAgree {
			to++
		}
		set := gaps[from:to]
		if len(set) > len(best) || (len(set) == len(best) && set[0].Abs() < best[0].Abs()) {
			best = set
		}
	}
	return best[len(best)/2], len(best)
}

// aligned returns the cheapest close pairing of each sighting under an offset, with no group twice.
func (x *groupIndex) aligned(sample []*sighting, offset time.Duration) []pairing {
	var pairs []pairing
	for n, s := range sample {
		for _, p := range x.pairings(n, s.movedBy(offset)) {
			isClose := p.cost < costOfNoName+costOfOtherOutcome+instantsApart
			isTaken := slices.ContainsFunc(pairs, func(other pairing) bool { return other.group == p.group })
			if isClose && !isTaken {
				pairs = append(pairs, p)
				break
			}
		}
	}
	return pairs
}

func (x *groupIndex) countAligned(sample []*sighting, offset time.Duration) int {
	return len(x.aligned(sample, offset))
}

// refine turns a rough offset into the one that its pairs show. A request takes time to get from
// its client to a proxy, and that is no difference between clocks: where every pair is in a
// possible order under a whole time zone, which may be none, that is the offset.
func (x *groupIndex) refine(sample []*sighting, rough time.Duration) Offset {
	pairs := x.aligned(sample, rough)
	zone := rough.Round(zoneStep)
	var gaps []time.Duration
	zoneExplains := true
	for _, p := range pairs {
		s := sample[p.sighting]
		if gap, known := p.group.gapTo(s); known {
			gaps = append(gaps, gap)
			zoneExplains = zoneExplains && p.group.isInPossibleOrder(s.movedBy(zone))
		}
	}
	switch {
	case len(gaps) == 0:
		return Offset{By: rough, Timed: len(pairs)}
	case zoneExplains:
		return Offset{By: zone, Timed: len(gaps)}
	}
	gap, votes := commonest(gaps)
	return Offset{By: gap, Timed: votes}
}

// isInPossibleOrder reports whether s and g can have read one clock.
func (g *group) isInPossibleOrder(s *sighting) bool {
	// Clocks that print milliseconds cut off the rest.
	const rounding = time.Millisecond
	for _, other := range g.sightings {
		client, beyond := s, other
		if other.isClient() {
			client, beyond = other, s
		}
		if !client.start.known || !beyond.start.known {
			return client.settled.distance(beyond.settled) <= instantsApart
		}
		if client.isClient() == beyond.isClient() {
			return client.start.distance(beyond.start) <= rounding
		}
		startsInTime := client.start.after(beyond.start) <= rounding && beyond.start.after(client.start) <= startsApart
		answeredTooSoon := client.outcome == outcomeAnswered && client.settled.known && beyond.start.after(client.settled) > rounding
		if !startsInTime || answeredTooSoon {
			return false
		}
	}
	return true
}
