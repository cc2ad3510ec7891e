package analyze

import (
	"cmp"
	"net/http"
	"slices"
	"sort"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/pack"
	"mcpaudit/internal/wire"
)

// A proxy's error log has the failure of an upstream, and not whether another upstream then served the POST. Pairing
// finds that out for a request. The lines that it leaves over may be of a notification or a GET.

// acceptedPost is a POST that got 202.
type acceptedPost struct {
	path     string
	lifetime span
	// explained are the sources whose line for it has been found.
	explained []*capture.Source
}

// withoutFailovers drops the refusals of an error log that no other source has, if one shows that they were not sent.
func withoutFailovers(groups []*group, inputs []Input, offsets []Offset) []*group {
	if !slices.ContainsFunc(groups, (*group).isOnlyInErrorLog) {
		return groups
	}
	var posts []acceptedPost
	for n, in := range inputs {
		posts = appendAccepted(posts, in, offsets[n])
	}
	slices.SortStableFunc(posts, func(a, b acceptedPost) int { return cmp.Compare(a.lifetime.to, b.lifetime.to) })
	seen := failoversOf(groups)
	return slices.DeleteFunc(groups, func(g *group) bool {
		line := g.sightings[0]
		return g.isOnlyInErrorLog() && (seen.areAround(line) || claimAccepted(posts, line))
	})
}

// failovers holds, for each error log, the times of its lines that pairing has given to a request that succeeded.
type failovers map[*capture.Source][]span

func failoversOf(groups []*group) failovers {
	seen := failovers{}
	for _, g := range groups {
		for _, line := range g.sightings {
			isSuccess := func(other *sighting) bool { return other != line && !other.mayHaveFailed() }
			if line.isFailedConnect() && slices.ContainsFunc(g.sightings, isSuccess) {
				seen[line.source] = append(seen[line.source], line.legEnd)
			}
		}
	}
	for _, times := range seen {
		slices.SortFunc(times, span.compare)
	}
	return seen
}

// areAround reports whether the line's own proxy is seen to fail over both before it and after it. An access log's
// reader leaves the 202s out, so nothing else shows what became of a notification.
func (seen failovers) areAround(line *sighting) bool {
	const nearby = 2 * time.Second
	at := line.legEnd
	times := seen[line.source]
	first := sort.Search(len(times), func(i int) bool { return times[i].from >= at.from-int64(nearby) })
	last := sort.Search(len(times), func(i int) bool { return times[i].from > at.from+int64(nearby) }) - 1
	return first < last && times[first].from <= at.from && times[last].from >= at.from
}

// isOnlyInErrorLog reports whether the group is a failure to reach an upstream that no other source has.
func (g *group) isOnlyInErrorLog() bool {
	return len(g.sightings) == 1 && g.sightings[0].isFailedConnect()
}

// isFailedConnect reports whether s is an error log's line on a failure that its client may never have seen.
func (s *sighting) isFailedConnect() bool {
	leg := s.request.Leg()
	mayBeUnsent := leg != nil && wire.IsOutage(leg.Status) && leg.Tie != capture.Certain
	return s.request.Lane.AnyTraffic && s.legEnd.known && mayBeUnsent
}

func appendAccepted(posts []acceptedPost, in Input, offset Offset) []acceptedPost {
	open := map[int]acceptedPost{}
	in.Evidence.merge(func(n *pack.Numbered) bool {
		e := &n.Event
		at := e.Time.Add(offset.By)
		switch {
		case e.Kind == capture.KindOpen && e.Verb == http.MethodPost && at.Recorded:
			open[e.Leg] = acceptedPost{path: pathOf(e.URL), lifetime: spanOf(Stamp{Time: at, Source: in.Source})}
		case e.Kind == capture.KindHeaders:
			post, isOpen := open[e.Leg]
			delete(open, e.Leg)
			if isOpen && e.Status == http.StatusAccepted && e.Time.Latest() != capture.Forever {
				post.lifetime.to = max(post.lifetime.to, at.Latest())
				posts = append(posts, post)
			}
		}
		return true
	})
	return posts
}

// claimAccepted reports whether one of the posts, which are in the order of their ends, was under way at the line's time.
func claimAccepted(posts []acceptedPost, line *sighting) bool {
	first := sort.Search(len(posts), func(i int) bool { return posts[i].lifetime.to >= line.legEnd.from-int64(skew) })
	const mostAtOnce = 256
	for n := first; n < min(first+mostAtOnce, len(posts)); n++ {
		post := &posts[n]
		isFree := !slices.Contains(post.explained, line.source)
		if isFree && post.lifetime.distance(line.legEnd) <= skew && !differ(post.path, line.path) {
			post.explained = append(post.explained, line.source)
			return true
		}
	}
	return false
}
