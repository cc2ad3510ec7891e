package pattern

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// death is a finding placed on some scale, in ms.
type death struct {
	*Finding
	at float64
}

// deaths returns, in order, the findings of those causes that have a place on the scale.
func deaths(findings []Finding, causes []string, scale func(*Finding) *float64) []death {
	var list []death
	for i := range findings {
		if f := &findings[i]; slices.Contains(causes, f.Cause) && f.Lost != nil && scale(f) != nil {
			list = append(list, death{f, *scale(f)})
		}
	}
	slices.SortFunc(list, func(a, b death) int { return cmp.Or(cmp.Compare(a.at, b.at), a.Index-b.Index) })
	return list
}

// sieve says what counts as a cluster. Its lengths are in ms, and may grow along the scale.
type sieve struct {
	// A cluster is at least least deaths within width of their first.
	least int
	width func(at float64) float64
	// It has no more than half as many others within margin.
	margin func(at float64) float64
	// The others within background give the rate at which legs die anyway.
	background func(at float64) float64
}

// maxChance is how many clusters may be expected of deaths that fall at random.
const maxChance = 0.005

// clusters returns the runs that stand out from the deaths around them, the largest first.
func (s sieve) clusters(list []death) [][]death {
	from := func(at float64) int { return sort.Search(len(list), func(i int) bool { return list[i].at >= at }) }
	var runs [][2]int
	for i, d := range list {
		width := s.width(d.at)
		end := from(d.at + width)
		n := end - i
		others := func(within float64) int { return from(d.at+width+within) - from(d.at-within) - n }
		if n < s.least || 2*others(s.margin(d.at)) > n {
			continue
		}
		// One is added to the others, since none nearby is no proof of a rate of 0.
		rate := float64(others(s.background(d.at))+1) / (2 * s.background(d.at))
		if float64(len(list))*poisson(n-1, rate*max(list[end-1].at-d.at, width/10)) < maxChance {
			runs = append(runs, [2]int{i, end})
		}
	}
	slices.SortStableFunc(runs, func(a, b [2]int) int { return (b[1] - b[0]) - (a[1] - a[0]) })
	var found [][]death
	taken := make([]bool, len(list))
	for _, run := range runs {
		// A smaller run that overlaps a larger one has an end inside it.
		if !taken[run[0]] && !taken[run[1]-1] {
			found = append(found, list[run[0]:run[1]])
			for i := run[0]; i < run[1]; i++ {
				taken[i] = true
			}
		}
	}
	return found
}

// poisson returns the chance of k events where mean are expected, or 1 if k is no more than that.
func poisson(k int, mean float64) float64 {
	n := float64(k)
	if n <= mean {
		return 1
	}
	logFactorial, _ := math.Lgamma(n + 1)
	return math.Exp(n*math.Log(mean) - mean - logFactorial)
}
