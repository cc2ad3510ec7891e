package report

import (
	"cmp"

	"mcpaudit/internal/pattern"
	"mcpaudit/rules"
)

// pattern is worked out when a report is written, since most reports are only merged.
func (r *Report) pattern() *pattern.Pattern {
	var step int64
	for _, t := range r.ledger {
		step = max(step, t.Step)
	}
	sums := map[pattern.Group]int{}
	for row, n := range r.counts(r.shared()) {
		if n > 0 {
			sums[row.Group] += n
		}
	}
	counts := make([]pattern.Count, 0, len(sums))
	for group, n := range sums {
		counts = append(counts, pattern.Count{Group: group, N: n})
	}
	findings := make([]pattern.Finding, 0, r.findings())
	for i := range r.Requests {
		if f := &r.Requests[i]; f.Class != rules.ClassOK {
			findings = append(findings, pattern.Finding{
				Index: i, Confidence: f.Confidence, Session: cmp.Or(value(f.Session), f.Source), Started: int64(value(f.Started)),
				Waited: f.WaitedMs, Wasted: f.WastedWaitMs, Lost: f.LostMs, Idle: value(f.Leg).IdleMs,
				Group: pattern.Group{Endpoint: value(f.Endpoint), Tool: f.tool(), Class: f.Class, Cause: f.Cause, Severity: f.Severity},
			})
		}
	}
	return pattern.Find(counts, step, findings)
}
