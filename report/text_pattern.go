package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpaudit/internal/pattern"
	"mcpaudit/rules"
)

// table writes rows under a heading. Columns after the first are numbers.
func (t *terminal) table(rows [][]string) {
	widths := []int{32, 9, 9, 7}
	for _, row := range rows {
		widths[0] = max(widths[0], columns(row[0]))
	}
	for _, row := range rows {
		line := fmt.Sprintf("%-*s", widths[0], row[0])
		for n, cell := range row[1:] {
			line += fmt.Sprintf(" %*s", widths[n+1], cell)
		}
		t.line(t.paint(either(strings.HasPrefix(line, " "), normal, bold), line))
	}
}

func (t *terminal) overview(p *pattern.Pattern) {
	t.paragraph("", normal, costs(p))
	t.paragraph("* ", bold, insights(p, asIs))
	shares := func(list []pattern.Share) string {
		var parts []string
		for _, s := range list {
			parts = append(parts, fmt.Sprintf("%s %s (%s)", s.Key, number(s.Requests), percent(s.Requests, t.Summary.Requests)))
		}
		return some(parts, textCauses, asIs)
	}
	t.paragraph("Class: ", normal, []string{shares(p.ByClass)})
	t.prose("Cause: ", normal, shares(faults(p)))

	var rows [][]string
	for _, b := range breakdowns(p, textRates) {
		if b.More > 0 {
			b.Title += fmt.Sprintf(" (%d of %s)", textRates, number(textRates+b.More))
		}
		rows = append(rows, []string{b.Title, "requests", "stuck", "rate"})
		for _, r := range b.Rates {
			rows = append(rows, []string{"  " + string(r.Key), number(r.Requests), number(r.Stuck), percent(r.Stuck, r.Requests)})
		}
	}
	if len(rows) > 0 {
		t.line()
		t.table(rows)
	}
	t.sparkline(p)
}

func (t *terminal) sparkline(p *pattern.Pattern) {
	periods := gapless(p)
	if len(periods) < 2 {
		return
	}
	worst := slices.MaxFunc(periods, func(a, b pattern.Period) int { return a.Stuck - b.Stuck })
	levels := []rune("·▁▂▃▄▅▆▇█")
	var bars []rune
	for _, period := range periods {
		bars = append(bars, levels[(period.Stuck*(len(levels)-1)+worst.Stuck-oneIf(worst.Stuck > 0))/max(worst.Stuck, 1)])
	}
	t.line()
	t.line(t.paint(bold, "Stuck per "+stepName(p.Step)), ", UTC: at worst ", outOf(worst.Tally), ", from ", periodName(worst.Start, p.Step))
	t.line("  ", periodName(periods[0].Start, p.Step), " ", t.paint(severityColors[rules.SeverityError], string(bars)), " ", periodName(periods[len(periods)-1].Start, p.Step))
}

func (t *terminal) incidents(p *pattern.Pattern) {
	t.line()
	part := either(len(p.Incidents) > textIncidents, fmt.Sprintf("%d of %s; ", textIncidents, number(len(p.Incidents))), "")
	t.line(t.paint(bold, "Incidents ("+part+"times in UTC)"))
	for _, in := range first(p.Incidents, textIncidents) {
		name := verdict(in.Class, in.Cause) + " (" + sureness(in.Confidence, in.Severity) + ")"
		t.line(fmt.Sprintf("%7s x ", number(in.Count)), t.paint(severityColors[in.Severity], name), "  ",
			t.paint(normal, joined("  ", short(in.Endpoint), some(in.Tools, 2, asIs))))
		t.line(strings.Repeat(" ", 10), t.paint(faint, during(in)+"  such as "+cmp.Or(t.Requests[in.Example].place(), "?")))
	}
	t.paragraph("", bold, []string{"An example of the first:"})
	t.finding(&t.Requests[p.Incidents[0].Example])
	t.paragraph("", faint, []string{"For the rest, narrow the scan (--endpoint, --tool, --session, --id, --since) or use -f html."})
}
