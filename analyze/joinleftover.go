package analyze

import (
	"regexp"
	"slices"
	"sort"
	"time"

	"mcpaudit/capture"
)

// requestGroups returns the groups that are MCP requests. Alone, a proxy's log that shows no sign
// of MCP has to list every POST. Joined, the other sources tell which of its lines are something else.
func (x *groupIndex) requestGroups() []*group {
	x.dropRetriedTries()
	known := knownTraffic{pairedSources: map[*capture.Source]bool{}, pairedPaths: map[sourcePath]bool{}}
	for _, g := range x.groups {
		if g.showsMCP() {
			known.learn(g)
		}
	}
	slices.SortFunc(known.giveUps, span.compare)
	known.cancelled = make([]bool, len(known.giveUps))
	return slices.DeleteFunc(x.groups, func(g *group) bool {
		return !g.showsMCP() && (known.isOtherTraffic(g) || known.takeAsCancellation(g.sightings[0]))
	})
}

func (g *group) showsMCP() bool { return slices.ContainsFunc(g.sightings, (*sighting).showsMCP) }

// knownTraffic is what the groups that do show MCP say about a proxy's other lines.
type knownTraffic struct {
	// pairedSources and pairedPaths are those that some MCP request was seen in.
	pairedSources map[*capture.Source]bool
	pairedPaths   map[sourcePath]bool
	// giveUps are the times at which callers gave up, and cancelled says which have found their POST.
	giveUps   []span
	cancelled []bool
}

type sourcePath struct {
	source *capture.Source
	path   string
}

func (k *knownTraffic) learn(g *group) {
	var gaveUp span
	for _, s := range g.sightings {
		k.pairedSources[s.source] = true
		k.pairedPaths[sourcePath{s.source, s.path}] = true
		if s.request.GaveUp != nil && !gaveUp.known {
			gaveUp = spanOf(s.request.GaveUp.Stamp)
		}
	}
	if gaveUp.known {
		k.giveUps = append(k.giveUps, gaveUp)
	}
}

// /mcp, /v2/billing-mcp/, /sse, /messages
var usualPath = regexp.MustCompile(`(?i)mcp|/sse\b|/messages?\b`)

// isOtherTraffic reports whether the lines are of a log whose MCP requests are on other paths.
func (k *knownTraffic) isOtherTraffic(g *group) bool {
	for _, s := range g.sightings {
		// A broken stream with no path is nearly always the idle GET.
		onMCPPath := k.pairedPaths[sourcePath{s.source, s.path}] && (s.path != "" || s.outcome == outcomeFailed)
		isLegacy := s.request.Lane.Transport == capture.Legacy
		if !k.pairedSources[s.source] || onMCPPath || isLegacy || usualPath.MatchString(s.path) {
			return false
		}
	}
	return true
}

// takeAsCancellation reports whether a refused POST came just as a caller gave up. It is then
// that caller's cancellation, and its failure is only the aftermath. Each give-up explains one.
func (k *knownTraffic) takeAsCancellation(s *sighting) bool {
	leg := s.request.Leg()
	if leg == nil || !leg.Refused() || !s.isTimed() {
		return false
	}
	at := s.moments()[0]
	const longestTick = time.Second
	n := sort.Search(len(k.giveUps), func(i int) bool { return k.giveUps[i].from >= at.from-int64(longestTick+instantsApart) })
	for ; n < len(k.giveUps) && k.giveUps[n].after(at) <= skew; n++ {
		if !k.cancelled[n] && at.after(k.giveUps[n]) <= instantsApart {
			k.cancelled[n] = true
			return true
		}
	}
	return false
}
