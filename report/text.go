package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"mcpaudit/internal/pattern"
	"mcpaudit/internal/redact"
	"mcpaudit/rules"
)

// The limits that keep the report of any scan to about two screens.
const (
	textWidth = 100
	// textSources get a line each, and textFindings their whole timeline.
	textSources, textFindings = 8, 8
	textIncidents, textRates  = 6, 3
	// textListed findings still get a line each once they are folded.
	textListed = 25
)

// The terminal's graphic renditions.
const (
	normal = ""
	bold   = "1"
	faint  = "2"
)

var severityColors = map[rules.Severity]string{
	rules.SeverityError: "1;31", rules.SeverityWarning: "1;33", rules.SeverityInfo: "1;36", rules.SeverityOK: "32",
}

// terminal writes the text report.
type terminal struct {
	*Report
	w     io.Writer
	color bool
	// said holds the advice that has been given.
	said map[string]bool
}

// WriteText writes the report for a terminal. Past a few findings it gives their pattern instead of each one.
func (r *Report) WriteText(w io.Writer, style Style) error {
	return buffered(w, func(w io.Writer) error {
		t := terminal{r, w, style.Color, map[string]bool{}}
		t.report()
		return nil
	})
}

// paint is the only way from a report to the terminal.
func (t *terminal) paint(rendition, s string) string {
	if s = redact.Printable(s); t.color && rendition != normal && s != "" {
		return "\x1b[" + rendition + "m" + s + "\x1b[0m"
	}
	return s
}

func (t *terminal) line(painted ...string) {
	fmt.Fprintln(t.w, strings.TrimRight(strings.Join(painted, ""), " "))
}

// prose wraps text, with lead before its first line and as much space before the others.
func (t *terminal) prose(lead, rendition, text string) {
	for _, line := range wrap(text, textWidth-len(lead)) {
		t.line(lead, t.paint(rendition, line))
		lead = strings.Repeat(" ", len(lead))
	}
}

func wrap(text string, width int) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if n := len(lines) - 1; n >= 0 && columns(lines[n])+1+columns(word) <= width {
			lines[n] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

func columns(s string) int { return utf8.RuneCountInString(s) }

// paragraph writes a blank line and then each of the texts, if there are any.
func (t *terminal) paragraph(lead, rendition string, texts []string) {
	if len(texts) > 0 {
		t.line()
	}
	for _, text := range texts {
		t.prose(lead, rendition, text)
	}
}

func (t *terminal) report() {
	t.sources()
	t.paragraph("", severityColors[rules.SeverityWarning], t.alerts())
	p, findings := t.pattern(), t.findings()
	folded := findings > textFindings || len(t.Sources) > textSources && findings > 2
	switch {
	case folded:
		t.overview(p)
		t.incidents(p)
	case findings > 1:
		t.paragraph("", normal, slices.Concat(costs(p), insights(p, asIs)))
	}
	brief := folded && findings <= textListed
	for i := range t.Requests {
		switch f := &t.Requests[i]; {
		case !folded && (f.Class != rules.ClassOK || len(t.Requests) <= 2):
			t.finding(f)
		case f.Class == rules.ClassOK:
			brief = true
		}
	}
	if brief {
		t.list(folded)
	}
	t.paragraph("Blind spot: ", normal, t.blindSpots())
}

func (t *terminal) sources() {
	if len(t.Sources) != 1 {
		t.line(t.paint(bold, t.overall()))
	}
	if len(t.Sources) <= textSources {
		for _, s := range t.Sources {
			t.source(&s)
		}
	} else {
		t.manySources()
	}
	for _, remark := range t.remarks() {
		t.prose("", faint, remark)
	}
}

// textWarnings is how many warnings of a source, or damaged sources of many, are shown.
const textWarnings = 3

func (t *terminal) source(s *Source) {
	outcome, rendition := t.outcome(s.Requests, s.Stuck), bold
	if s.Requests == 0 && s.Understood == 0 {
		outcome = map[bool]string{true: "no MCP traffic found", false: "no MCP traffic in what could be read"}[s.Complete]
	}
	if len(t.Sources) > 1 {
		rendition = normal
	}
	setting := s.setting()
	if setting != "" {
		setting = " (" + setting + ")"
	}
	t.line(t.paint(rendition, s.Path+": "+outcome), t.paint(normal, setting))
	t.prose("  ", faint, s.reading())
	for _, warning := range first(s.Warnings, textWarnings) {
		t.prose("  ! ", normal, warning)
	}
}

// manySources sums up what source would say of each.
func (t *terminal) manySources() {
	var lines, understood, empty, shown int
	var zones []string
	for _, s := range t.Sources {
		if s.Unit == "line" {
			lines, understood = lines+s.Records, understood+s.Understood
		}
		if s.Zone != nil && !slices.Contains(zones, *s.Zone) {
			zones = append(zones, *s.Zone)
		}
		empty += oneIf(s.Requests == 0)
		if !s.Complete && shown < textWarnings {
			t.prose("  ! ", normal, joined(": ", append([]string{s.Path}, first(s.Warnings, 1)...)...))
			shown++
		}
	}
	var parts []string
	if empty > 0 {
		parts = append(parts, "no request in "+plural(empty, "source"))
	}
	if lines > 0 {
		parts = append(parts, number(understood)+" of "+plural(lines, "log line")+" understood as MCP")
	}
	t.prose("  ", faint, joined("; ", append(parts, labelled("times with no zone were read as", strings.Join(zones, " or ")))...))
}

func (t *terminal) title(f *Request) string {
	return t.paint(severityColors[f.Severity], f.verdict()) + "  " + t.paint(bold, f.call()) +
		t.paint(normal, strings.TrimRight("  "+joined("  ", labelled("id", f.id()), labelled("session", f.session())), " "))
}

func (t *terminal) finding(f *Request) {
	t.line()
	t.line(t.title(f))
	context := []string{f.started(), short(value(f.Endpoint))}
	if context = append(context, f.traces()...); len(t.Sources) > 1 && len(f.AlsoIn) == 0 {
		context = append(context, "in "+f.Source)
	}
	if line := joined("  ", context...); line != "" {
		t.line("  ", t.paint(faint, line))
	}
	t.prose("  ", bold, f.Headline)
	t.timeline(f)
	t.paragraph("  ", normal, f.remarks())
	if len(f.remarks()) == 0 && f.Class != rules.ClassOK {
		t.line()
	}
	if f.Class != rules.ClassOK {
		t.advice("  To settle it: ", value(f.ToSettle))
		t.advice("  Next: ", f.NextStep)
	}
}

func (t *terminal) advice(lead, text string) {
	if t.said[text] && text != "" {
		text = "as above."
	}
	t.said[text] = true
	t.prose(lead, normal, text)
}

func (t *terminal) timeline(f *Request) {
	whenWidth, whatWidth, whereWidth := 7, 40, 0
	for _, e := range f.Evidence {
		whenWidth, whatWidth, whereWidth = max(whenWidth, columns(e.when())), max(whatWidth, columns(e.What)), max(whereWidth, columns(e.within(f)))
	}
	whatWidth = min(whatWidth, max(textWidth-whenWidth-whereWidth-6, 56))
	t.line()
	previous := ""
	for _, e := range f.Evidence {
		when, where := e.when(), e.within(f)
		if where == previous {
			where = ""
		}
		previous = e.within(f)
		for _, what := range wrap(e.What, whatWidth) {
			t.line(fmt.Sprintf("  %*s  ", whenWidth, when), t.paint(normal, fmt.Sprintf("%-*s  ", whatWidth, what)), t.paint(faint, where))
			when, where = "", ""
		}
	}
}

// list gives a line to each answered request, or to every request.
func (t *terminal) list(all bool) {
	t.line()
	for i := range t.Requests {
		if f := &t.Requests[i]; all || f.Class == rules.ClassOK {
			took := ""
			if f.WaitedMs != nil {
				took = span(*f.WaitedMs)
			}
			t.line(t.title(f), "  ", t.paint(faint, joined("  ", took, f.place())))
		}
	}
}

// table writes rows under a heading. Columns after the first are numbers.
func (t *terminal) table(rows [][]string) {
	widths := []int{32, 9, 9, 7}
	for _, row := range rows {
		widths[0] = max(widths[0], columns(row[0]))
	}
	for i, row := range rows {
		line := fmt.Sprintf("%-*s", widths[0], row[0])
		for n, cell := range row[1:] {
			line += fmt.Sprintf(" %*s", widths[n+1], cell)
		}
		t.line(t.paint(map[bool]string{true: bold}[i == 0 || !strings.HasPrefix(line, " ")], line))
	}
}

func (t *terminal) overview(p *pattern.Pattern) {
	t.paragraph("", normal, costs(p))
	t.paragraph("* ", bold, insights(p, asIs))
	var classes []string
	for _, c := range p.ByClass {
		classes = append(classes, fmt.Sprintf("%s %s (%s)", c.Key, number(c.Requests), percent(c.Requests, t.Summary.Requests)))
	}
	var causes []string
	for _, c := range p.ByCause {
		if rule, _ := rules.Lookup(c.Key); rule.Class != rules.ClassOK {
			causes = append(causes, fmt.Sprintf("%s %s (%s)", c.Key, number(c.Requests), percent(c.Requests, t.Summary.Requests)))
		}
	}
	t.paragraph("Class: ", normal, []string{strings.Join(classes, ", ")})
	t.prose("Cause: ", normal, some(causes, 8, asIs))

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
	t.line(t.paint(bold, "Stuck per "+stepName(p.Step)), ", UTC: at worst ", outOf(worst.Tally), ", from ", minute(worst.Start))
	t.line("  ", minute(periods[0].Start), " ", t.paint(severityColors[rules.SeverityError], string(bars)), " ", minute(periods[len(periods)-1].Start))
}

func (t *terminal) incidents(p *pattern.Pattern) {
	t.line()
	t.line(t.paint(bold, fmt.Sprintf("Incidents (%d of %s; times in UTC)", min(len(p.Incidents), textIncidents), number(len(p.Incidents)))))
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
