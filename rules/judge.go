package rules

import (
	"cmp"
	"slices"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
)

// Confidence says how sure a verdict is.
type Confidence string

// The confidences.
const (
	// Proven is a cause that the evidence shows.
	Proven Confidence = "proven"
	// Likely is the best reading of evidence that fits other causes too.
	Likely Confidence = "likely"
	// Undetermined is evidence that fits several causes and favours none.
	Undetermined Confidence = "undetermined"
)

// Verdict is what became of a request.
type Verdict struct {
	// Rule is the cause, with the Severity of this finding.
	Rule
	Confidence Confidence
	// Candidates are at most six other causes that fit, likeliest first.
	Candidates []string
	// RuledOut says which look-alikes the evidence excludes, and Notes what else
	// a reader should know. Neither holds captured text.
	RuledOut, Notes []string
	// ToSettle names the recording that would prove the cause, where none is proven.
	ToSettle string
	// LastSeen and FirstMissed are two accounts of one request between which its answer was lost.
	LastSeen, FirstMissed *analyze.Request
}

// DefaultStuckAfter is the default of [Options.StuckAfter].
const DefaultStuckAfter = 30 * time.Second

// Options adjust [Judge]. The zero value has the defaults.
type Options struct {
	// StuckAfter is the wait past which an open or cancelled request is a warning.
	StuckAfter time.Duration
}

const maxCandidates = 6

// match is a cause that is not ruled out.
type match struct {
	rule *Rule
	fit  fit
}

// usual ranks equals that the evidence does not favour. The commonest cause is last.
var usual = []*Rule{&proxyBuffering, &responseIgnored, &awaitingClient, &serverSlow, &serverSilent, &legLost, &answered}

// rank orders rival causes. What is shown is then only likely, and so yields to
// a likely cause that is earlier in the list.
func (m match) rank() int {
	rank := int(min(m.fit, likely)) * (len(usual) + 1)
	if m.fit > unseen && m.fit < likely {
		rank += slices.Index(usual, m.rule) + 1
	}
	return rank
}

// Judge returns the verdict on a request.
func Judge(r *analyze.Request, opts Options) Verdict {
	f := factsOf(r)
	var v Verdict
	var buffer [8]match
	if len(r.Views) > 0 {
		v.decide(v.reconcile(r))
	} else {
		v.decide(f.matches(buffer[:0]))
	}
	switch v.Cause {
	case undetermined.Cause:
		if slices.Contains(v.Candidates, answered.Cause) {
			v.Severity = SeverityInfo
		}
	case cancelled.Cause, stillOpen.Cause:
		if f.waited() > cmp.Or(opts.StuckAfter, DefaultStuckAfter) && !slices.Contains(v.Candidates, answered.Cause) {
			v.Severity = SeverityWarning
		}
	}
	v.advise(&f)
	return v
}

// matches appends the causes that fit, up to the first that the evidence shows.
func (f *facts) matches(matches []match) []match {
	for _, rule := range list {
		fit := rule.check(f)
		if fit == ruledOut {
			continue
		}
		matches = append(matches, match{rule, min(fit, f.trust(rule))})
		if fit == shown {
			break
		}
	}
	return matches
}

// trust caps a fit where the source as a whole is in doubt.
func (f *facts) trust(rule *Rule) fit {
	source := f.Sent.Source
	switch {
	case f.hides(capture.HidesProtocol), rule == &answered && f.hides(capture.HidesCancels):
		return likely
	case source == nil || !source.Damaged():
		return shown
	case rule.Class == ClassOK:
		return atMost(f.ID == "", likely)
	}
	// What is missing may be the answer, a retry, or what came first. The end of a
	// source that is only cut off cannot hold those if the leg's end and the timeout are still in it.
	_, over := f.LostAt()
	settled := source.Skipped == 0 && over && f.timedOut() == shown
	return atMost(!settled, likely)
}

// decide picks the cause from those that fit.
func (v *Verdict) decide(matches []match) {
	if len(matches) == 1 && matches[0].fit == shown {
		v.Rule, v.Confidence = *matches[0].rule, Proven
		return
	}
	slices.SortStableFunc(matches, func(a, b match) int { return b.rank() - a.rank() })
	v.Rule, v.Confidence = undetermined, Undetermined
	mayBeAnswered := slices.ContainsFunc(matches, func(m match) bool { return m.rule == &answered })
	if len(matches) > 0 {
		best := matches[0]
		favoured := best.fit >= likely || best.fit == possible && (len(matches) == 1 || matches[1].fit < possible)
		harmless := best.rule.Class == ClassOK || best.rule == &cancelled
		if favoured && (harmless || !mayBeAnswered) {
			v.Rule, v.Confidence, matches = *best.rule, Likely, matches[1:]
		}
	}
	for i, m := range matches {
		switch {
		case i < maxCandidates:
			v.Candidates = append(v.Candidates, m.rule.Cause)
		case m.rule == &answered:
			v.Candidates[maxCandidates-1] = m.rule.Cause
		}
	}
}

// waited returns how long the caller waited, or 0 if that is not known.
func (f *facts) waited() time.Duration {
	end := f.Horizon
	if f.GaveUp != nil {
		end = f.GaveUp.Time
	}
	if wait, ok := end.Since(f.Sent.Time); ok {
		return wait
	}
	return 0
}
