package report

import (
	"cmp"
	"slices"
	"sync"

	"mcpaudit/internal/redact"
	"mcpaudit/rules"
)

// Merge returns the report that one scan of all the reports' sources would give,
// in whatever order or grouping they are merged. A request that several sources
// hold is listed and counted once. The cost grows with all that is merged, so
// collect many reports and merge them in one call.
//
// Reports whose hosts are numbered have no host and no request in common.
func Merge(reports ...*Report) *Report {
	merged := &Report{Hosts: HostsShown}
	var listed, sources, tallies int
	for _, r := range reports {
		listed += len(r.entries)
		sources += len(r.Sources)
		tallies += len(r.ledger)
	}
	merged.entries = make([]entry, 0, listed)
	merged.Sources = slices.Grow(merged.Sources, sources)
	merged.ledger = slices.Grow(merged.ledger, tallies)

	apart := redact.Numbering{All: true}
	for _, r := range reports {
		if r.Hosts == HostsNumbered {
			apart.Forget()
			r = r.rewritten(sameForAll(apart.Apply))
		}
		merged.add(r)
	}
	merged.OnlyCauses = sortedSet(merged.OnlyCauses)
	merged.Shards = leftOver(merged.Shards)
	merged.settle()
	return merged
}

func (r *Report) add(other *Report) {
	r.ToolVersion = max(r.ToolVersion, other.ToolVersion)
	r.By = max(r.By, other.By)
	r.Revealed = r.Revealed || other.Revealed
	r.Filtered = r.Filtered || other.Filtered
	r.Partial = r.Partial || other.Partial
	r.showsSomeHosts = r.showsSomeHosts || other.showsSomeHosts
	r.numbering.Hosts.LearnFrom(&other.numbering.Hosts)
	r.numbering.Sessions.LearnFrom(&other.numbering.Sessions)
	if other.Hosts == HostsHashed || r.Hosts == HostsShown {
		r.Hosts = cmp.Or(other.Hosts, HostsShown)
	}
	r.Summary.SkippedFiles += other.Summary.SkippedFiles
	r.OnlyCauses = append(r.OnlyCauses, other.OnlyCauses...)
	r.Shards = append(r.Shards, other.Shards...)
	r.Sources = append(r.Sources, other.Sources...)
	r.entries = append(r.entries, other.entries...)
	r.ledger = append(r.ledger, other.ledger...)
}

// settle puts a report in order, finds the requests that several sources hold, and works out the summary.
func (r *Report) settle() {
	r.SchemaVersion = SchemaVersion
	slices.SortStableFunc(r.Sources, func(a, b Source) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), a.Records-b.Records, a.Requests-b.Requests, a.Stuck-b.Stuck)
	})
	slices.SortStableFunc(r.ledger, compareTallies)
	slices.SortStableFunc(r.entries, compareEntries)
	r.copies = findCopies(r.ledger)
	r.Summary = r.summarize()
	r.view = sync.OnceValue(r.newView)
}

func (r *Report) summarize() Summary {
	s := Summary{
		ByClass:      map[rules.Class]int{},
		ByCause:      map[string]int{},
		BySeverity:   map[rules.Severity]int{},
		ErrorsByCode: map[string]int{},
		SkippedFiles: r.Summary.SkippedFiles,
	}
	for place, row := range rowsOf(r.ledger) {
		n := r.copies.count(place, row)
		s.Duplicates += row.Copies + row.Count - n
		if n <= 0 {
			continue
		}
		s.Requests += n
		s.ByClass[row.Class] += n
		s.ByCause[row.Cause] += n
		s.BySeverity[row.Severity] += n
		if row.ErrorCode != "" {
			s.ErrorsByCode[row.ErrorCode] += n
		}
	}
	return s
}
