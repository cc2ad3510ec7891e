package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"mcpaudit/internal/pattern"
	"mcpaudit/rules"
)

const (
	// markdownBudget leaves room for a few words of one's own under GitHub's 65,536 characters.
	markdownBudget = 60_000
	// markdownFindings are written one by one. More are folded into markdownIncidents.
	markdownFindings, markdownIncidents = 5, 8
	markdownRows, markdownRates         = 20, 5
)

// ticket collects the parts of a Markdown report for as long as they fit.
type ticket struct {
	parts   []string
	size    int
	dropped bool
}

func (t *ticket) add(part string) bool {
	if t.size+len(part) > markdownBudget {
		t.dropped = true
		return false
	}
	t.parts, t.size = append(t.parts, part), t.size+len(part)+len("\n\n")
	return true
}

func (r *Report) writeMarkdown(w io.Writer) error {
	p, findings := r.pattern(), r.findings()
	var t ticket
	t.add("# " + r.subject(p, code))
	for _, alert := range r.alerts() {
		t.add("> **" + prose(alert) + "**")
	}
	t.add(strings.Join(append([]string{"Found: " + r.overall() + "."}, r.remarks()...), " "))
	if findings > 1 {
		t.add(bullets(slices.Concat(costs(p), insights(p, code)), asIs))
	}
	// The sources come last, and get their room before the findings take it.
	sources := section("## Sources", r.sourceTable(), section("**Blind spots**", bullets(r.blindSpots(), prose)))
	if len(sources) > markdownBudget/2 {
		sources, t.dropped = "", true
	}
	t.size += len(sources)

	shown := 0
	if findings > markdownFindings {
		t.add(section("## Incidents", incidentTable(p)))
		t.add(section("## Rates", r.rateTables(p)...))
		for _, in := range first(p.Incidents, markdownIncidents) {
			shown += oneIf(t.add(r.findingSection(&r.Requests[in.Example], in.Count)))
		}
	} else {
		for i := range r.Requests {
			if f := &r.Requests[i]; f.Class != rules.ClassOK {
				shown += oneIf(t.add(r.findingSection(f, 1)))
			}
		}
	}
	t.add(section("## Answered", r.answeredTable()))
	parts := append(slices.Clone(t.parts), sources)
	if shown < findings || t.dropped {
		parts = append(parts, fmt.Sprintf("**Left out:** to fit a ticket, this report has the evidence of %s of %s, and no section that is too long. "+
			"The HTML and JSON reports have the rest.", number(shown), plural(findings, "finding")))
	}
	_, err := fmt.Fprintln(w, blocks(append(parts, prose(r.provenance()))...))
	return err
}

// verdictLink words a verdict, with a link where the class is an upstream issue.
func verdictLink(class rules.Class, cause string, confidence rules.Confidence, severity rules.Severity) string {
	return code(cause) + " " + prose("("+joined(", ", strings.TrimSpace(strings.TrimSuffix(verdict(class, cause), cause)), sureness(confidence, severity))+")")
}

func (r *Report) findingSection(f *Request, like int) string {
	example := ""
	if like > 1 {
		example = "One of " + number(like) + " like findings."
	}
	var timeline, environment, checklist [][]string
	for _, e := range f.Evidence {
		timeline = append(timeline, []string{strings.Replace(e.when(), ">=", "≥", 1), words(e.What), words(f.shortened(e.Where))})
	}
	for _, fact := range r.environment(f) {
		environment = append(environment, []string{words(fact.Name), cmp.Or(code(fact.Value), notRecorded)})
	}
	for i, c := range f.checklist() {
		checklist = append(checklist, []string{fmt.Sprint(i + 1), c.Question, words(strings.ReplaceAll(c.Answer, ">=", "at least"))})
	}
	headline, gap, _ := strings.Cut(f.Headline, lostBetween)
	if gap != "" {
		gap = words(lostBetween + gap)
	}
	return blocks(
		"## "+code(f.call())+": "+verdictLink(f.Class, f.Cause, f.Confidence, f.Severity),
		joined(" ", "**"+prose(strings.TrimSpace(headline))+"**", gap, example),
		table("The transport ended | The caller stopped waiting | Wasted wait", "---|---|---", f.clockRow()),
		section("### Timeline", table("Time | What happened | Where", "---:|---|---", timeline)),
		section("### Ruled out, and left open", bullets(f.remarks(), prose)),
		section("### Next steps", prose(f.NextStep), labelled("To settle the cause:", prose(value(f.ToSettle)))),
		section("### Checklist", table("Step | Question | From the evidence", "---:|---|---", checklist)),
		section("### Environment", table("Item | Seen", "---|---", environment)),
	)
}

func (f *Request) clockRow() [][]string {
	if f.LostMs == nil && f.GaveUpMs == nil {
		return nil
	}
	cell := func(lead string, ms *float64) string {
		if ms == nil {
			return notRecorded
		}
		return lead + span(*ms)
	}
	row := []string{cell("after ", f.LostMs), cell("after ", f.GaveUpMs), cell("", f.WastedWaitMs)}
	if value(f.Leg).End == "open" && f.LostMs == nil {
		row[0] = "still open"
	}
	if f.WastedWaitMs == nil && f.GaveUpMs != nil && (f.LostMs != nil || row[0] != notRecorded) {
		row[2] = "none"
	}
	return [][]string{row}
}

// more counts the rows that a table left out.
func more(n int, noun string) string {
	if n <= 0 {
		return ""
	}
	return "Left out: " + plural(n, "further "+noun) + "."
}

func (r *Report) sourceTable() string {
	var rows [][]string
	for _, s := range r.notable(markdownRows) {
		read := joined("; ", append([]string{cmp.Or(s.reading(), plural(s.Records, cmp.Or(s.Unit, "record")))}, first(s.Warnings, 2)...)...)
		rows = append(rows, []string{code(s.Path), words(s.setting()), number(s.Requests), number(s.Stuck), words(read)})
	}
	return blocks(table("Source | Recorder | Requests | Stuck | Read", "---|---|---:|---:|---", rows), more(len(r.Sources)-len(rows), "source"))
}

func incidentTable(p *pattern.Pattern) string {
	var rows [][]string
	for _, in := range first(p.Incidents, markdownRows) {
		wasted := ""
		if in.WastedMs != nil {
			wasted = span(*in.WastedMs)
		}
		rows = append(rows, []string{
			number(in.Count), verdictLink(in.Class, in.Cause, in.Confidence, in.Severity), code(short(in.Endpoint)), some(in.Tools, 2, code), during(in), wasted,
		})
	}
	return blocks(table("Count | Verdict | Endpoint | Tools | When (UTC) | Wasted wait", "---:|---|---|---|---|---:", rows), more(len(p.Incidents)-len(rows), "incident"))
}

func (r *Report) rateTables(p *pattern.Pattern) []string {
	const rateColumns, alignment = " | Requests | Stuck | Rate", "---|---:|---:|---:"
	shares := func(title string, list []pattern.Share, mark func(string) string) string {
		var rows [][]string
		for _, s := range list {
			rows = append(rows, []string{mark(s.Key), number(s.Requests), percent(s.Requests, r.Summary.Requests)})
		}
		return table(title+" | Requests | Share", "---|---:|---:", rows)
	}
	row := func(key string, t pattern.Tally) []string {
		return []string{key, number(t.Requests), number(t.Stuck), percent(t.Stuck, t.Requests)}
	}
	tables := []string{shares("Class", p.ByClass, prose), shares("Cause", p.ByCause, code)}
	for _, b := range breakdowns(p, markdownRates) {
		var rows [][]string
		for _, rate := range b.Rates {
			rows = append(rows, row(code(string(rate.Key)), rate.Tally))
		}
		tables = append(tables, table(b.Title+rateColumns, alignment, rows), more(b.More, strings.ToLower(b.Title)))
	}
	var rows [][]string
	worst := slices.SortedStableFunc(slices.Values(p.ByTime), func(a, b pattern.Period) int { return b.Stuck - a.Stuck })
	for _, period := range first(worst, markdownRates) {
		rows = append(rows, row(periodName(period.Start, p.Step), period.Tally))
	}
	return append(tables, table("Worst "+stepName(p.Step)+", from (UTC)"+rateColumns, alignment, rows))
}

func (r *Report) answeredTable() string {
	var rows [][]string
	for i := range r.Requests {
		if f := &r.Requests[i]; f.Class == rules.ClassOK && len(rows) < markdownRows {
			rows = append(rows, []string{code(f.call()), code(f.id()), words(f.verdict()), words(f.place())})
		}
	}
	return blocks(table("Request | Id | Verdict | Where", "---|---|---|---", rows), more(len(r.Requests)-r.findings()-len(rows), "answered request"))
}
