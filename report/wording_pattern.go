package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcpaudit/internal/pattern"
	"mcpaudit/rules"
)

// What the formats for people say of the pattern, in the same words.

// costs words what the stuck requests cost in all.
func costs(p *pattern.Pattern) []string {
	var lines []string
	if p.WastedMs != nil {
		lines = append(lines, fmt.Sprintf("Callers waited %s in all after no answer could come, in the %s with both clocks recorded.",
			span(*p.WastedMs), plural(p.Wasted, "request")))
	}
	if p.Peak != nil && p.Peak.Requests > 1 {
		lines = append(lines, fmt.Sprintf("At worst %s were stuck at once, at %s.", plural(p.Peak.Requests, "request"), wallClock(p.Peak.At)))
	}
	return lines
}

// maxInsights is how many of each kind the formats for people show.
const maxInsights = 2

// insights words the leads. Endpoints pass through quote.
func insights(p *pattern.Pattern, quote func(string) string) []string {
	at := func(endpoints []string) string {
		if len(endpoints) == 0 {
			return ""
		}
		return " (at " + some(endpoints, 2, func(s string) string { return quote(short(s)) }) + ")"
	}
	var lines []string
	for _, t := range first(p.Insights.Timers, maxInsights) {
		measure := map[string]string{pattern.Age: "after their request began", pattern.Idle: "after their last byte"}[t.Measure]
		line := fmt.Sprintf("%s of %s died about %s %s%s, which suggests a timer.", number(t.Legs), plural(t.Of, "lost leg"), span(t.Ms), measure, at(t.Endpoints))
		if len(t.Defaults) > 0 {
			line += " Defaults of that length: " + strings.Join(t.Defaults, "; ") + "."
		}
		lines = append(lines, line)
	}
	for _, b := range first(p.Insights.Bursts, maxInsights) {
		lines = append(lines, fmt.Sprintf("%s of %s%s died within %s at %s, as in a restart or a deploy.",
			plural(b.Legs, "leg"), plural(b.Sessions, "session"), at(b.Endpoints), span(b.WithinMs), wallClock(b.At)))
	}
	for _, c := range first(p.Insights.Contrasts, maxInsights) {
		line := fmt.Sprintf("At %s, %s requests with an SSE answer got stuck, against %s with a JSON answer.", quote(short(c.Endpoint)), outOf(c.SSE), outOf(c.JSON))
		if c.Neither.Stuck > 0 {
			line += fmt.Sprintf(" Another %s got stuck with neither, and may have been due as JSON.", number(c.Neither.Stuck))
		}
		lines = append(lines, line+" The two may serve different calls.")
	}
	return lines
}

func outOf(t pattern.Tally) string {
	return fmt.Sprintf("%s of %s (%s)", number(t.Stuck), number(t.Requests), percent(t.Stuck, t.Requests))
}

// breakdown is one way to split the requests, for a table.
type breakdown struct {
	Title string
	Rates []pattern.Rate
	// More is the number of rates left out.
	More int
}

// breakdowns returns the most stuck of each endpoint, tool and client.
func breakdowns(p *pattern.Pattern, limit int) []breakdown {
	var list []breakdown
	for _, b := range []breakdown{{Title: "Endpoint", Rates: p.ByEndpoint}, {Title: "Tool", Rates: p.ByTool}, {Title: "Client", Rates: p.ByClient}} {
		if len(b.Rates) > 1 || len(b.Rates) == 1 && b.Rates[0].Key != "" {
			shown := breakdown{Title: b.Title, More: max(0, len(b.Rates)-limit)}
			for _, rate := range first(b.Rates, limit) {
				shown.Rates = append(shown.Rates, pattern.Rate{Key: pattern.Name(cmp.Or(short(rate.Key), "(not recorded)")), Tally: rate.Tally})
			}
			list = append(list, shown)
		}
	}
	return list
}

// faults returns the share of each cause but those of class ok, which would dwarf them.
func faults(p *pattern.Pattern) []pattern.Share {
	return slices.DeleteFunc(slices.Clone(p.ByCause), func(s pattern.Share) bool {
		rule, _ := rules.Lookup(s.Key)
		return rule.Class == rules.ClassOK
	})
}

// maxGapless is above the number of periods that a pattern spans.
const maxGapless = 100

// gapless returns the pattern's periods with the empty ones between them.
func gapless(p *pattern.Pattern) []pattern.Period {
	var list []pattern.Period
	for _, period := range p.ByTime {
		for n := len(list); n > 0 && n < maxGapless; n++ {
			next := list[n-1].Start.Add(time.Duration(p.Step) * time.Second)
			if !next.Before(period.Start) {
				break
			}
			list = append(list, pattern.Period{Start: next})
		}
		list = append(list, period)
	}
	return list
}

// stepName words a period's length: "hour" or "5 minutes".
func stepName(seconds int64) string {
	n, unit := seconds/60, "minute"
	if seconds >= 86400 {
		n, unit = seconds/86400, "day"
	} else if seconds >= 3600 {
		n, unit = seconds/3600, "hour"
	}
	return strings.TrimPrefix(plural(int(n), unit), "1 ")
}

func minute(t time.Time) string { return t.Format("2006-01-02 15:04") }

// periodName words the start of a period of step seconds.
func periodName(start time.Time, step int64) string {
	return either(step >= 86400, start.Format(time.DateOnly), minute(start))
}

// during words when an incident's requests started, in UTC.
func during(in pattern.Incident) string {
	switch {
	case in.First == nil:
		return "time not recorded"
	case in.First.Truncate(time.Second).Equal(in.Last.Truncate(time.Second)):
		return in.First.Format(time.DateTime)
	case in.First.Format(time.DateOnly) == in.Last.Format(time.DateOnly):
		return in.First.Format(time.DateTime) + " to " + in.Last.Format(time.TimeOnly)
	}
	return minute(*in.First) + " to " + minute(*in.Last)
}
