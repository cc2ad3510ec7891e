package analyze

import (
	"slices"
	"time"
)

// estimate finds the offset of a source's clock from the requests that it shares
// with the groups. Every possible pair votes, and the tightest crowd wins.
func estimate(groups []*group, requests []*Request) Offset {
	for _, l := range lenses {
		buckets := l.sort(groups, nil)
		var votes []time.Duration
		for _, r := range requests {
			id := identify(r)
			key, ok := l.key(id)
			if !ok || len(votes) > 1<<20 {
				continue
			}
			for _, g := range buckets[key][:min(len(buckets[key]), 4*reach)] {
				if gap, timed := g.sent.Since(r.Sent.Time); timed && g.fits(id) {
					votes = append(votes, gap)
				}
			}
		}
		if len(votes) > 0 {
			return crowd(votes)
		}
	}
	return zoneOffset(legEnds(groups), requests)
}

// crowd returns the median of the largest set of votes that nearly agree.
func crowd(votes []time.Duration) Offset {
	const agree = 100 * time.Millisecond
	slices.Sort(votes)
	var best []time.Duration
	for from, to := 0, 0; from < len(votes); from++ {
		for to < len(votes) && votes[to]-votes[from] <= agree {
			to++
		}
		if set := votes[from:to]; len(set) > len(best) || len(set) == len(best) && set[0].Abs() < best[0].Abs() {
			best = set
		}
	}
	return Offset{By: best[len(best)/2], Timed: len(best)}
}

// zoneStep divides the offset of every time zone.
const zoneStep = 15 * time.Minute

// zoneOffset is for a source that names no request. It tries whole time zones.
func zoneOffset(ends []legEnd, requests []*Request) Offset {
	var best Offset
	for by := -14 * time.Hour; by <= 14*time.Hour; by += zoneStep {
		hits := 0
		for _, r := range requests {
			if at, ok := anonymous(r); ok && (by == 0 || r.Sent.Source.Zone != "") && len(during(ends, at.Add(by))) > 0 {
				hits++
			}
		}
		if hits > best.Timed || hits == best.Timed && hits > 0 && by.Abs() < best.By.Abs() {
			best = Offset{By: by, Timed: hits}
		}
	}
	return best
}
