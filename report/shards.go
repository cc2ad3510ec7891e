package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Shard is one of Count shares of a scan's sources. Index counts from 0.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// leftOver sorts shards, and drops every set of them that makes up a whole scan.
func leftOver(shards []Shard) (rest []Shard) {
	copies := map[Shard]int{}
	for _, s := range shards {
		copies[s]++
	}
	wholes := map[int]int{}
	for s, n := range copies {
		if s.Index == 0 {
			for ; n > 0 && s.Index < s.Count; s.Index++ {
				n = min(n, copies[s])
			}
			wholes[s.Count] = n
		}
	}
	for s, n := range copies {
		rest = append(rest, slices.Repeat([]Shard{s}, max(0, n-wholes[s.Count]))...)
	}
	slices.SortFunc(rest, func(a, b Shard) int { return cmp.Or(cmp.Compare(a.Count, b.Count), cmp.Compare(a.Index, b.Index)) })
	return rest
}

// MissingShards words the shards that the report lacks to make up a whole scan,
// such as "1/4, 3/4". It is empty if there are none.
func (r *Report) MissingShards() string {
	const named = 8
	copies, most := map[Shard]int{}, map[int]int{}
	var counts []int
	for _, s := range r.Shards {
		if most[s.Count] == 0 {
			counts = append(counts, s.Count)
		}
		copies[s]++
		most[s.Count] = max(most[s.Count], copies[s])
	}
	var missing []string
	for _, count := range counts {
		for index := range count {
			if copies[Shard{index, count}] == most[count] {
				continue
			}
			if len(missing) == named {
				return strings.Join(missing, ", ") + " and more"
			}
			missing = append(missing, fmt.Sprintf("%d/%d", index, count))
		}
	}
	return strings.Join(missing, ", ")
}
