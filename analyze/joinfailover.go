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
	gateways := gatewayLogsOf(groups)
	return slices.DeleteFunc(groups, func(g *group) bool {
		line := g.sightings[0]
		return g.isOnlyInErrorLog() && (gateways.showNoRefusalFor(line) || claimAccepted(posts, line))
	})
}

// gatewayLogs is what the sources show that have the status of every client's POST, and no ids.
type gatewayLogs struct {
	// watched is the time that they cover, for each path and for "".
	watched map[string]span
	// refusals are in time order.
	refusals []span
}

func gatewayLogsOf(groups []*group) gatewayLogs {
	logs := gatewayLogs{watched: map[string]span{}}
	for _, g := range groups {
		for _, s := range g.sightings {
			leg := s.request.Leg()
			if leg == nil || s.id != "" || s.isClient() || s.request.Lane.AnyTraffic {
				continue
			}
			if leg.Refused() {
				logs.refusals = append(logs.refusals, s.legEnd)
			}
			logs.noteWatched(s)
		}
	}
	slices.SortFunc(logs.refusals, span.compare)
	return logs
}

func (logs gatewayLogs) noteWatched(s *sighting) {
	r := s.request
	// A line with only the time of its end has that as a bound.
	from := cmp.Or(s.start.from, r.Leg().Ended.Time.Nano)
	if from == 0 {
		return
	}
	for _, path := range []string{s.path, ""} {
		watched := cmp.Or(logs.watched[path], span{from: from, known: true})
		watched.from = min(watched.from, from)
		watched.to = max(watched.to, r.WatchedUntil.Latest())
		logs.watched[path] = watched
	}
}

// showNoRefusalFor reports whether the gateway refused nobody at the line's time.
func (logs gatewayLogs) showNoRefusalFor(line *sighting) bool {
	at := line.legEnd
	watched := logs.watched[line.path]
	if !watched.known || watched.distance(at) > 0 {
		return false
	}
	const nearby = 2 * time.Second
	next := sort.Search(len(logs.refusals), func(i int) bool { return logs.refusals[i].from >= at.from-int64(nearby) })
	return next == len(logs.refusals) || logs.refusals[next].after(at) > nearby
}

// isOnlyInErrorLog reports whether the group is a failure to reach an upstream that no other source has.
func (g *group) isOnlyInErrorLog() bool {
	line := g.sightings[0]
	leg := line.request.Leg()
	mayBeUnsent := leg != nil && wire.IsOutage(leg.Status) && leg.Tie != capture.Certain
	return len(g.sightings) == 1 && line.request.Lane.AnyTraffic && line.legEnd.known && mayBeUnsent
}

func appendAccepted(posts []acceptedPost, in Input, offset Offset) []acceptedPost {
	open := map[int]acceptedPost{}
	in.Evidence.merge(func(n *pack.Numbered) bool {
		e := &n.Event
		at := spanOf(Stamp{Time: e.Time.Add(offset.By), Source: in.Source})
		switch {
		case e.Kind == capture.KindOpen && e.Verb == http.MethodPost && at.known:
			open[e.Leg] = acceptedPost{path: pathOf(e.URL), lifetime: at}
		case e.Kind == capture.KindHeaders:
			post, isOpen := open[e.Leg]
			delete(open, e.Leg)
			if isOpen && e.Status == http.StatusAccepted && e.Time.Latest() != capture.Forever {
				post.lifetime.to = max(post.lifetime.to, e.Time.Add(offset.By).Latest())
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
