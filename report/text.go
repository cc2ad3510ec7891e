package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"mcpaudit/internal/redact"
	"mcpaudit/rules"
)

// The limits that keep the report of any scan to about two screens.
const (
	textWidth = 100
	// textSources get a line each, and textFindings their whole timeline.
	textSources, textFindings            = 8, 8
	textIncidents, textRates, textCauses = 6, 3, 8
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

// unbroken matches a word, with the unit of time that follows it.
var unbroken = regexp.MustCompile(`\S+( (ms|s|min|h)[.,:;]?( |$))?`)

func wrap(text string, width int) []string {
	var lines []string
	for _, word := range unbroken.FindAllString(text, -1) {
		word = strings.TrimSpace(word)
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
	if t.Filtered && len(t.Requests) == 0 && t.Summary.Requests > 0 {
		t.paragraph("", faint, []string{"Answered requests are listed with --all."})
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
	switch {
	case s.Requests > 0 || s.Understood > 0:
	case s.Complete:
		outcome = "no MCP traffic found"
	case s.Records > 0:
		outcome = "no MCP traffic in what could be read"
	default:
		outcome = "could not be read"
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
	if context = append(context, f.traces()...); len(t.Sources) > 1 && f.inOneFile() {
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
		whenWidth, whatWidth, whereWidth = max(whenWidth, columns(e.when())), max(whatWidth, columns(e.What)), max(whereWidth, columns(f.shortened(e.Where)))
	}
	whatWidth = min(whatWidth, max(textWidth-whenWidth-whereWidth-6, 56))
	t.line()
	previous := ""
	for _, e := range f.Evidence {
		when, where := e.when(), either(e.Where == previous, "", f.shortened(e.Where))
		previous = e.Where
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
