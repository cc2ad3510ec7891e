package report

import (
	"fmt"
	"slices"
	"strings"

	"mcpaudit/analyze"
	"mcpaudit/capture"
)

// timeline words the evidence on a request.
func (b *Builder) timeline(r *analyze.Request) []Evidence {
	type step struct {
		analyze.Mark
		what string
	}
	var steps []step
	add := func(m analyze.Mark, what string, text string) {
		if text != "" {
			what += ": " + b.policy.Text(text)
		}
		if m.Happened() {
			steps = append(steps, step{m, what})
		}
	}
	if !r.Unseen {
		add(r.Sent, "request sent", "")
	}
	for _, leg := range append(slices.Concat(r.Retried, r.Legs), r.Channel) {
		if leg == nil {
			continue
		}
		if leg.Status > 0 {
			add(leg.Headers, strings.TrimSpace(fmt.Sprint(leg.Status, " ", b.policy.Name(leg.ContentType))), "")
		}
		if leg.End != capture.EndOpen {
			add(leg.Ended, fmt.Sprintf("stream ended (%s), %d events", leg.End, leg.Events), leg.Text)
		}
	}
	for what, sign := range map[string]*analyze.Sign{"answer": r.Answer, "caller gave up": r.GaveUp} {
		if sign != nil {
			add(sign.Mark, what, sign.Text)
		}
	}
	slices.SortStableFunc(steps, func(x, y step) int { return x.Compare(y.Mark) })
	evidence := make([]Evidence, len(steps))
	for i, s := range steps {
		evidence[i] = Evidence{AtMs: since(r, s.Mark), Where: b.policy.Name(s.Where()), What: s.what}
	}
	return evidence
}
