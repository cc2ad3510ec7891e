package report

import (
	"cmp"
	"iter"
	"slices"
	"strconv"

	"mcpaudit/rules"
)

// Merge returns the report that one scan of all the reports' sources would give,
// in whatever order or grouping they are merged. A request that several sources
// hold is listed and counted once. The cost grows with all that is merged, so
// collect many reports and merge them in one call.
func Merge(reports ...*Report) *Report {
	merged := new(Report)
	listed := 0
	for _, r := range reports {
		listed += len(r.Requests)
	}
	merged.Requests = slices.Grow(merged.Requests, listed)
	for _, r := range reports {
		merged.ToolVersion = max(merged.ToolVersion, r.ToolVersion)
		merged.Revealed = merged.Revealed || r.Revealed
		merged.Filtered = merged.Filtered || r.Filtered
		merged.Partial = merged.Partial || r.Partial
		merged.Shards = append(merged.Shards, r.Shards...)
		merged.Summary.SkippedFiles += r.Summary.SkippedFiles
		merged.Sources = append(merged.Sources, r.Sources...)
		merged.Requests = append(merged.Requests, r.Requests...)
		merged.ledger = append(merged.ledger, r.ledger...)
	}
	merged.Shards = leftOver(merged.Shards)
	merged.settle()
	return merged
}

// settle puts a report in order, drops further copies of a request, and works out the summary.
func (r *Report) settle() {
	r.SchemaVersion = SchemaVersion
	slices.SortStableFunc(r.Sources, func(a, b Source) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), a.Records-b.Records, a.Requests-b.Requests, a.Stuck-b.Stuck)
	})
	slices.SortStableFunc(r.ledger, func(a, b tally) int {
		if a.Source != b.Source {
			return cmp.Compare(a.Source, b.Source)
		}
		return slices.CompareFunc(a.Rows, b.Rows, compareRows)
	})
	r.sortRequests()

	shared := r.shared()
	r.dropCopies(shared)
	s := Summary{
		ByClass: map[rules.Class]int{}, ByCause: map[string]int{}, BySeverity: map[rules.Severity]int{},
		SkippedFiles: r.Summary.SkippedFiles,
	}
	for row, n := range r.counts(shared) {
		s.Duplicates += row.Count - n
		if n > 0 {
			s.Requests += n
			s.ByClass[row.Class] += n
			s.ByCause[row.Cause] += n
			s.BySeverity[row.Severity] += n
		}
	}
	r.Summary = s
}

// sortRequests sorts by source, and keeps each source's own order. Requests are
// large, so it sorts their numbers and then moves each request once.
func (r *Report) sortRequests() {
	order := make([]int, len(r.Requests))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(r.Requests[a].Source, r.Requests[b].Source), a-b) })
	for i := range order {
		first, at := r.Requests[i], i
		for order[at] != i {
			next := order[at]
			r.Requests[at], order[at], at = r.Requests[next], at, next
		}
		r.Requests[at], order[at] = first, at
	}
}

// holder is a source's claim to a request.
type holder struct {
	mark fingerprint
	// rank is that of the source's verdict, and tally its place in the ledger.
	rank, tally int32
}

// rank orders the verdicts that sources reach on one request. A fault is never
// lost to a source that missed it, and an answer outranks a wait that was still open.
func rank(severity rules.Severity, confidence rules.Confidence) int32 {
	n := int32(slices.Index([]rules.Confidence{rules.Proven, rules.Likely, rules.Undetermined}, confidence))
	switch severity {
	case rules.SeverityOK:
		return 4 + n
	case rules.SeverityInfo:
		return 8 + n
	}
	return n
}

// shared returns the holders of each request that several sources hold. The first one counts it.
func (r *Report) shared() map[fingerprint][]holder {
	if len(r.ledger) < 2 {
		return nil
	}
	var all []holder
	for n, t := range r.ledger {
		for i := range t.Rows {
			row := &t.Rows[i]
			for mark := range row.marks {
				all = append(all, holder{mark, rank(row.Severity, row.Confidence), int32(n)})
			}
		}
	}
	slices.SortFunc(all, func(a, b holder) int {
		return cmp.Or(cmp.Compare(a.mark, b.mark), int(a.rank-b.rank), int(a.tally-b.tally))
	})
	shared := map[fingerprint][]holder{}
	for len(all) > 0 {
		n, several := 1, false
		for ; n < len(all) && all[n].mark == all[0].mark; n++ {
			several = several || all[n].tally != all[0].tally
		}
		if several {
			shared[all[0].mark] = all[:n]
		}
		all = all[n:]
	}
	return shared
}

// counts yields each row with the number of its requests that no other source counts.
func (r *Report) counts(shared map[fingerprint][]holder) iter.Seq2[*row, int] {
	return func(yield func(*row, int) bool) {
		for n, t := range r.ledger {
			for i := range t.Rows {
				row := &t.Rows[i]
				count := row.Count
				for mark := range row.marks {
					if holders := shared[mark]; holders != nil && holders[0].tally != int32(n) {
						count--
					}
				}
				if !yield(row, count) {
					return
				}
			}
		}
	}
}

// maxAlsoIn bounds the list of other sources, which a file copied many times would fill.
const maxAlsoIn = 8

// dropCopies keeps a shared request only as the source that counts it has it.
func (r *Report) dropCopies(shared map[fingerprint][]holder) {
	if len(shared) == 0 {
		return
	}
	seen := map[fingerprint]int{}
	kept := r.Requests[:0]
	for _, f := range r.Requests {
		number, _ := strconv.ParseUint(value(f.Fingerprint), 16, 64)
		mark := fingerprint(number)
		if holders := shared[mark]; holders != nil {
			// Two sources may have one path, and one source may hold a request twice.
			n := seen[mark]
			if f.Source != r.ledger[holders[0].tally].Source || n == len(holders) || holders[n].tally != holders[0].tally {
				continue
			}
			seen[mark]++
			f.AlsoIn = r.others(&f, holders)
		}
		kept = append(kept, f)
	}
	clear(r.Requests[len(kept):])
	r.Requests = kept
}

func (r *Report) others(f *Request, holders []holder) []string {
	paths := slices.Clone(f.AlsoIn)
	for _, h := range holders {
		if path := r.ledger[h.tally].Source; path != f.Source {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	return slices.Clone(paths[:min(len(paths), maxAlsoIn)])
}
