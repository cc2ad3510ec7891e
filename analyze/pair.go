package analyze

import (
	"slices"
	"sort"
	"time"

	"mcpaudit/capture"
)

// identity is what names a request across sources. A part that is hidden is empty.
type identity struct {
	session, method, name string
	id                    capture.ID
}

func identify(r *Request) identity {
	id := identity{session: r.Session.Hash(), method: r.Method, name: r.Name}
	if r.ID.Known() {
		id.id = r.ID
	}
	return id
}

func (a identity) fits(b identity) bool {
	same := func(x, y string) bool { return x == "" || y == "" || x == y }
	return same(a.session, b.session) && same(a.method, b.method) && same(a.name, b.name) && same(string(a.id), string(b.id))
}

// A lens is the parts of an identity on which one round of pairing insists.
type lens struct{ session, id, method bool }

var lenses = []lens{
	{true, true, true}, {false, true, true}, {true, true, false}, {true, false, true}, {false, true, false}, {false, false, true}, {true, false, false},
}

func (l lens) key(id identity) (key identity, ok bool) {
	if l.session {
		key.session = id.session
	}
	if l.id {
		key.id = id.id
	}
	if l.method {
		key.method = id.method
	}
	return key, (key.session != "") == l.session && (key.id != "") == l.id && (key.method != "") == l.method
}

func (l lens) sort(groups []*group, taken map[*group]bool) map[identity][]*group {
	buckets := map[identity][]*group{}
	for _, g := range groups {
		if key, ok := l.key(g.identity); ok && !taken[g] {
			buckets[key] = append(buckets[key], g)
		}
	}
	return buckets
}

const (
	// nearby is how far apart two aligned sources may put one request's start.
	nearby = 2 * time.Second
	// reach bounds the candidates tried for one request, so that pairing stays linear.
	reach = 64
)

// pair adds each request to the group that it belongs to, or to a new one.
func pair(groups []*group, requests []*Request) (all []*group, shared int) {
	taken := map[*group]bool{}
	left := slices.Clone(requests)
	for _, l := range lenses {
		buckets := l.sort(groups, taken)
		left = slices.DeleteFunc(left, func(r *Request) bool {
			id := identify(r)
			key, ok := l.key(id)
			bucket := buckets[key]
			for len(bucket) > 0 && taken[bucket[0]] {
				bucket = bucket[1:]
			}
			if !ok || len(bucket) == 0 {
				return false
			}
			buckets[key] = bucket
			g := nearest(bucket, r, id, taken, l.session && l.id)
			if g != nil {
				g.add(r)
				taken[g] = true
			}
			return g != nil
		})
	}
	ends := legEnds(groups)
	left = slices.DeleteFunc(left, func(r *Request) bool { return pairByEnd(ends, r, taken) })
	for _, r := range left {
		g := new(group)
		g.add(r)
		groups = append(groups, g)
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return Mark{Time: a.sent}.Compare(Mark{Time: b.sent}) })
	return groups, len(requests) - len(left)
}

// nearest picks by time where both sides have one, and otherwise by order.
func nearest(bucket []*group, r *Request, id identity, taken map[*group]bool, named bool) *group {
	from := 0
	if r.Sent.Time.Recorded && bucket[0].sent.Recorded {
		from = max(0, sort.Search(len(bucket), func(i int) bool { return bucket[i].sent.Nano >= r.Sent.Time.Nano })-reach/2)
	}
	var best *group
	var least time.Duration
	for _, g := range bucket[from:min(len(bucket), from+reach)] {
		if taken[g] || !g.fits(id) {
			continue
		}
		gap, timed := g.sent.Since(r.Sent.Time)
		if !timed {
			return g
		}
		if gap = gap.Abs(); (named || gap <= nearby) && (best == nil || gap < least) {
			best, least = g, gap
		}
	}
	return best
}

// legEnd is when the leg of an unanswered request ended.
type legEnd struct {
	at    capture.Time
	group *group
}

func legEnds(groups []*group) []legEnd {
	var ends []legEnd
	for _, g := range groups {
		for _, view := range g.views {
			// A clean end with a hidden body is nearly always an answer.
			leg := view.Leg()
			at, ok := view.LostAt()
			if !ok && leg != nil && leg.Refused() {
				at, ok = leg.Headers, true
			}
			if ok && at.Time.Recorded && (leg == nil || leg.Body == capture.BodyComplete || view.GaveUp != nil || leg.Refused()) {
				ends = append(ends, legEnd{at.Time, g})
				break
			}
		}
	}
	slices.SortStableFunc(ends, func(a, b legEnd) int { return Mark{Time: a.at}.Compare(Mark{Time: b.at}) })
	return ends
}

// anonymous returns when the leg ended of a request that nothing names.
func anonymous(r *Request) (capture.Time, bool) {
	leg := r.Leg()
	if identify(r) != (identity{}) || leg == nil {
		return capture.Time{}, false
	}
	return leg.Ended.Time, leg.Ended.Time.Recorded
}

// during returns the ends that fall within the precision of t.
func during(ends []legEnd, t capture.Time) []legEnd {
	from := sort.Search(len(ends), func(i int) bool { return ends[i].at.Nano >= t.Nano-int64(skew) })
	to := sort.Search(len(ends), func(i int) bool { return ends[i].at.Nano > t.Latest()+int64(skew) })
	return ends[from:min(to, from+reach)]
}

func pairByEnd(ends []legEnd, r *Request, taken map[*group]bool) bool {
	at, ok := anonymous(r)
	if !ok {
		return false
	}
	for _, end := range during(ends, at) {
		if !taken[end.group] {
			end.group.add(r)
			taken[end.group] = true
			return true
		}
	}
	return false
}
