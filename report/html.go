package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"mcpaudit/internal/pattern"
	"mcpaudit/rules"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

// Rows have their evidence until the page has htmlDetailed bytes, and stop at htmlLimit.
const (
	htmlDetailed, htmlLimit             = 1_500_000, 9_000_000
	htmlIncidents, htmlRates, htmlTools = 20, 6, 200
	htmlSources, htmlCauses             = 50, 10
	// htmlFew findings are shown open, and without their pattern.
	htmlFew = 5
	// From htmlLong rows on, the browser lays out only those on the screen. A screenshot of the whole page lacks the others.
	htmlLong = 300
)

// page is what page.html shows.
type page struct {
	*Report
	Pattern *pattern.Pattern
	out     *countingWriter
	// Shown counts the rows written so far, and Brief those without evidence.
	Shown, Brief int
}

type countingWriter struct {
	io.Writer
	size int
}

func (w *countingWriter) Write(data []byte) (int, error) {
	w.size += len(data)
	return w.Writer.Write(data)
}

// lf undoes a checkout that changed the line ends of an embedded file.
func lf(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"number": number, "plural": plural, "percent": percent, "short": short[pattern.Name], "during": during, "minute": minute,
		"verdict": verdict, "sureness": sureness, "stepName": stepName, "outOf": outOf, "join": strings.Join,
		"span":  func(ms *float64) string { return span(value(ms)) },
		"share": func(part, whole int) string { return share(float64(part), float64(max(whole, 1))) },
		"some":  func(list []string) string { return some(list, 3, asIs) },
		"asked": (*Request).call, "tool": (*Request).tool, "id": (*Request).id, "place": (*Request).place,
		"remarks": (*Request).remarks, "checklist": (*Request).checklist,
		"when": func(e Evidence) string { return e.when() }, "shortened": (*Request).shortened,
		"setting": func(s Source) string { return s.setting() }, "reading": func(s Source) string { return s.reading() },
		"legend": legendOf, "sheets": sheets, "periodName": periodName,
		"quoted": func(text string) []string { return strings.Split(text, "`") }, "odd": func(n int) bool { return n%2 == 1 },
	}).Parse(lf(pageHTML)))
})

func (r *Report) writeHTML(w io.Writer) error {
	out := &countingWriter{Writer: w}
	return pageTemplate().Execute(out, &page{Report: r, Pattern: r.pattern(), out: out})
}

// The methods below are the template's.

func (*page) CSS() template.CSS { return template.CSS(lf(pageCSS)) } //nolint:gosec // Our own file.
func (*page) JS() template.JS   { return template.JS(lf(pageJS)) }   //nolint:gosec // Our own file.

// Policy lets the page run its own script, and load nothing.
func (p *page) Policy() string {
	sum := sha256.Sum256([]byte(p.JS()))
	return "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src 'unsafe-inline'; " +
		"script-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func (p *page) Subject() string               { return p.subject(p.Pattern, asIs) }
func (p *page) Alerts() []string              { return p.alerts() }
func (p *page) Remarks() []string             { return p.remarks() }
func (p *page) BlindSpots() []string          { return p.blindSpots() }
func (p *page) Insights() []string            { return insights(p.Pattern, asIs) }
func (p *page) Provenance() string            { return p.provenance() }
func (p *page) Lanes() []*lane                { return p.lanes() }
func (p *page) Notable() []Source             { return p.notable(htmlSources) }
func (p *page) Incidents() []pattern.Incident { return first(p.Pattern.Incidents, htmlIncidents) }
func (p *page) Breakdowns() []breakdown       { return breakdowns(p.Pattern, htmlRates) }

// Many reports whether there are enough findings for their pattern to be worth plotting.
func (p *page) Many() bool { return p.findings() > htmlFew }

// card is a request with what the template needs to draw it.
type card struct {
	*Request
	Shapes      []shape
	Ticks       []tick
	Environment []fact
	// Detailed says that its evidence is shown.
	Detailed bool
}

// Example returns an incident's example on an axis of its own.
func (p *page) Example(in pattern.Incident) card {
	f := &p.Requests[in.Example]
	l := newLane(f)
	return card{f, l.draw(f, true), l.Ticks(), p.known(f), true}
}

func (p *page) known(f *Request) []fact {
	return slices.DeleteFunc(p.environment(f), func(fact fact) bool { return fact.Value == "" })
}

// Room reports whether the page can take another row.
func (p *page) Room() bool { return p.out.size < htmlLimit }

// Row returns the next row, in as much detail as there is room for.
func (p *page) Row(l *lane, f *Request) card {
	c := card{Request: f, Detailed: p.out.size < htmlDetailed}
	if c.Shapes = l.draw(f, c.Detailed); c.Detailed {
		c.Environment = p.known(f)
	} else {
		p.Brief++
	}
	p.Shown++
	return c
}

// choice is a filter with its values.
type choice struct {
	Name   string
	Values []string
}

func (p *page) Filters() []choice {
	values := func(field func(*Request) string) []string {
		var list []string
		for i := range p.Requests {
			if v := field(&p.Requests[i]); v != "" && len(list) < htmlTools && !slices.Contains(list, v) {
				list = append(list, v)
			}
		}
		slices.Sort(list)
		return list
	}
	return []choice{
		{"class", values(func(f *Request) string { return string(f.Class) })},
		{"cause", values(func(f *Request) string { return f.Cause })},
		{"tool", values((*Request).tool)},
	}
}

// Long reports whether the page is too long to lay out at once.
func (p *page) Long() bool { return len(p.Requests) >= htmlLong }

// Legend returns what the rows' shapes mean.
func (p *page) Legend(lanes []*lane) []shape {
	if p.Long() {
		return legend
	}
	var shapes []shape
	for _, l := range lanes {
		for _, f := range l.Rows {
			shapes = append(shapes, l.draw(f, true)...)
		}
	}
	return legendOf(shapes)
}

// portions is a table of the findings by class or by cause.
type portions struct {
	Title  string
	Shares []pattern.Share
	// More is the number of shares left out.
	More int
}

// Portions leaves out class ok, which would dwarf the others.
func (p *page) Portions() []portions {
	classes := slices.DeleteFunc(slices.Clone(p.Pattern.ByClass), func(s pattern.Share) bool { return s.Key == string(rules.ClassOK) })
	causes := faults(p.Pattern)
	return []portions{{"Class", classes, 0}, {"Cause", first(causes, htmlCauses), max(len(causes)-htmlCauses, 0)}}
}

// chart is the stuck requests over time.
type chart struct {
	Periods            []pattern.Period
	First, Last, Worst pattern.Period
	// Busiest is the most requests in one period.
	Busiest int
}

// Chart returns nil unless there are two periods to compare.
func (p *page) Chart() *chart {
	periods := gapless(p.Pattern)
	if len(periods) < 2 {
		return nil
	}
	return &chart{
		periods, periods[0], periods[len(periods)-1],
		slices.MaxFunc(periods, func(a, b pattern.Period) int { return a.Stuck - b.Stuck }),
		slices.MaxFunc(periods, func(a, b pattern.Period) int { return a.Requests - b.Requests }).Requests,
	}
}

// Issue returns the address of the upstream issue that names a class, or "".
func (*page) Issue(class rules.Class) string {
	if issue.MatchString(string(class)) {
		return upstream + string(class[1:])
	}
	return ""
}
