package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"mcpaudit/internal/pattern"
	"mcpaudit/rules"
)

// What the formats for people say in the same words.

// findings returns the number of listed requests that are not of class ok.
func (r *Report) findings() int {
	n := 0
	for i := range r.Requests {
		n += oneIf(r.Requests[i].Class != rules.ClassOK)
	}
	return n
}

// outcome words a number of requests and how many are stuck.
func (r *Report) outcome(requests, stuck int) string {
	noun := "MCP request"
	if r.Filtered {
		noun = "matching " + noun
	}
	switch {
	case requests == 0:
		return "no " + noun + " found"
	case stuck == 0:
		return plural(requests, noun) + ", none shown to be stuck"
	}
	return plural(requests, noun) + ", " + number(stuck) + " stuck"
}

// overall words the whole report in one line.
func (r *Report) overall() string {
	s := r.Summary
	line := r.outcome(s.Requests, s.Stuck())
	if s.Stuck() > 0 && s.Requests >= 100 {
		line += " (" + percent(s.Stuck(), s.Requests) + ")"
	}
	if len(r.Sources) > 1 {
		line += ", in " + plural(len(r.Sources), "source")
	}
	return line
}

// alerts are what a reader has to know before trusting the report at all.
func (r *Report) alerts() []string {
	var lines []string
	if r.Revealed {
		lines = append(lines, "Redaction is off: this report may hold secrets.")
	}
	if r.Partial {
		lines = append(lines, "Partial: the scan was interrupted, and covers only what it had read.")
	}
	damaged := 0
	for _, s := range r.Sources {
		damaged += oneIf(!s.Complete)
	}
	if damaged > 0 {
		lines = append(lines, plural(damaged, "source")+" could not be read in full. What is missing may change a verdict.")
	}
	switch {
	case r.Summary.Requests > 0:
	case r.Filtered:
		lines = append(lines, "Nothing was diagnosed: no request passed the filters.")
	default:
		lines = append(lines, "Nothing was diagnosed, which does not mean that all is well. Check that the recording "+
			"covers the incident, and that the client's traffic or debug log went into it.")
	}
	return lines
}

// remarks say what was counted once, or not at all.
func (r *Report) remarks() []string {
	var lines []string
	if n := r.Summary.Duplicates; n > 0 {
		lines = append(lines, "Counted once: "+plural(n, "request")+" that another source holds too.")
	}
	if n := r.Summary.SkippedFiles; n > 0 {
		lines = append(lines, "Skipped: "+plural(n, "unrelated file")+".")
	}
	return lines
}

// maxBlindSpots keeps a folder of many kinds of log from burying its findings.
const maxBlindSpots = 5

// blindSpots returns, once each, the notes of the sources in which something may be
// hidden from the reader: those with no stuck request, or with a verdict that is not proven.
func (r *Report) blindSpots() []string {
	unsure := map[string]bool{}
	for i := range r.Requests {
		if f := &r.Requests[i]; f.Confidence != rules.Proven {
			unsure[f.Source] = true
			for _, path := range f.AlsoIn {
				unsure[path] = true
			}
		}
	}
	sources := map[string]int{}
	for _, s := range r.Sources {
		if s.Stuck == 0 || unsure[s.Path] {
			for _, note := range s.Notes {
				sources[note]++
			}
		}
	}
	notes := slices.SortedFunc(maps.Keys(sources), func(a, b string) int { return cmp.Or(sources[b]-sources[a], cmp.Compare(a, b)) })
	return first(notes, maxBlindSpots)
}

// setting words what made a source: "mitmproxy, protocol 2025-11-25".
func (s *Source) setting() string {
	return joined(", ", cmp.Or(value(s.Recorder), s.Format), labelled("protocol", strings.Join(s.Protocols, " and ")))
}

// reading says how a source was read, where that is not plain.
func (s *Source) reading() string {
	var parts []string
	if s.Unit == "line" || s.Requests == 0 && s.Unit != "" {
		parts = append(parts, number(s.Understood)+" of "+plural(s.Records, s.Unit)+" understood as MCP")
	}
	if s.Zone != nil {
		parts = append(parts, "times name no zone and were read as "+*s.Zone+" (see --tz)")
	}
	if j := s.Join; j != nil && j.Shared > 0 {
		part := plural(j.Shared, "request") + " joined"
		if offset := value(j.OffsetMs); math.Abs(offset) >= 1 {
			part += ", its clock moved " + map[bool]string{true: "forward", false: "back"}[offset > 0] + " by " + span(math.Abs(offset))
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

// verdict words a class and a cause: "#2739 leg-lost". A class that adds nothing is left out.
func verdict(class rules.Class, cause string) string {
	if class == rules.ClassOther || class == rules.ClassOK || string(class) == cause {
		return cause
	}
	return string(class) + " " + cause
}

// sureness words a confidence, with the severity unless that goes without saying.
func sureness(confidence rules.Confidence, severity rules.Severity) string {
	switch {
	case severity == rules.SeverityError || severity == rules.SeverityOK:
		return string(confidence)
	case confidence == rules.Undetermined:
		return string(severity)
	}
	return string(confidence) + ", " + string(severity)
}

func (f *Request) verdict() string {
	return verdict(f.Class, f.Cause) + " (" + sureness(f.Confidence, f.Severity) + ")"
}

// call words what was asked for: "tools/call lookup".
func (f *Request) call() string {
	return joined(" ", cmp.Or(value(f.Method), "request"), value(f.Name))
}

func (f *Request) tool() string { return cmp.Or(value(f.Name), value(f.Method)) }

// id returns the id as JSON, or "" if it is unknown.
func (f *Request) id() string {
	if f.ID == nullID {
		return ""
	}
	return string(f.ID)
}

// session returns as much of the session's hash as people need, or the id itself if it is revealed.
func (f *Request) session() string {
	hash := value(f.Session)
	return cmp.Or(f.RawSession, hash[:min(len(hash), 8)])
}

func (f *Request) started() string {
	if f.Started != nil {
		return wallClock(f.Started.UTC())
	}
	for _, e := range f.Evidence {
		if e.At != nil {
			return "before " + wallClock(e.At.UTC())
		}
	}
	return ""
}

func (f *Request) traces() []string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(f.Trace)) {
		lines = append(lines, name+" "+f.Trace[name])
	}
	return lines
}

// place words where the request starts.
func (f *Request) place() string {
	for _, e := range f.Evidence {
		if e.Kind == kindRequest {
			return e.Where
		}
	}
	if len(f.Evidence) > 0 {
		return f.Evidence[0].Where
	}
	return f.File
}

// alternatives words the other causes that fit.
func (f *Request) alternatives() string {
	if f.Confidence == rules.Undetermined {
		return labelled("Fits, likeliest first:", strings.Join(f.Candidates, ", "))
	}
	return labelled("Also fits:", strings.Join(f.Candidates, ", "))
}

// remarks returns the candidates, what was ruled out and the notes, as sentences.
func (f *Request) remarks() []string {
	var lines []string
	if others := f.alternatives(); others != "" {
		lines = append(lines, others+".")
	}
	return slices.Concat(lines, f.RuledOut, f.Notes)
}

// when words a time, its bounds, or that it is unknown.
func (e *Evidence) when() string {
	switch {
	case e.AtMs != nil:
		return span(*e.AtMs)
	case e.At != nil:
		return e.At.UTC().Format("15:04:05.000")
	case e.EarliestMs != nil && e.LatestMs != nil:
		from, to := span(*e.EarliestMs), span(*e.LatestMs)
		if figure, unit, _ := strings.Cut(from, " "); strings.HasSuffix(to, " "+unit) {
			from = figure
		}
		return fmt.Sprintf("%s to %s", from, to)
	case value(e.EarliestMs) > 0:
		return ">= " + span(*e.EarliestMs)
	}
	return "?"
}

// within returns the place without the path, if the request has only that one file.
func (e *Evidence) within(f *Request) string {
	if rest, ok := strings.CutPrefix(e.Where, f.Source); ok && len(f.AlsoIn) == 0 && f.File == f.Source {
		if line, ok := strings.CutPrefix(rest, ":"); ok {
			return "line " + line
		}
		if rest == "" || rest[0] == ' ' {
			return strings.TrimSpace(rest)
		}
	}
	return e.Where
}

// subject words a report as the title of a ticket. Captured values pass through quote.
func (r *Report) subject(p *pattern.Pattern, quote func(string) string) string {
	if r.Summary.Stuck() == 0 || len(p.Incidents) == 0 {
		line := r.overall()
		return strings.ToUpper(line[:1]) + line[1:]
	}
	worst := p.Incidents[0]
	f, at := &r.Requests[worst.Example], ""
	if worst.Endpoint != "" {
		at = " at " + quote(short(worst.Endpoint))
	}
	cause := quote(f.Cause)
	if f.Confidence == rules.Likely {
		cause = "likely " + cause
	}
	switch stuck := r.Summary.Stuck(); {
	case stuck > worst.Count:
		return fmt.Sprintf("%s of %s stuck; %s%s: %s", number(stuck), plural(r.Summary.Requests, "MCP request"), number(worst.Count), at, cause)
	case stuck > 1:
		return fmt.Sprintf("%s of %s stuck%s: %s", number(stuck), plural(r.Summary.Requests, "MCP request"), at, cause)
	}
	return "MCP " + quote(f.call()) + " stuck" + at + ": " + cause
}

// fact is a named value.
type fact struct{ Name, Value string }

// environment returns what is known of where a request ran.
func (r *Report) environment(f *Request) []fact {
	facts := []fact{
		{"Started", f.started()}, {"Endpoint", value(f.Endpoint)}, {"Request id", f.id()}, {"Session", cmp.Or(f.RawSession, value(f.Session))},
	}
	for _, name := range slices.Sorted(maps.Keys(f.Trace)) {
		facts = append(facts, fact{name, f.Trace[name]})
	}
	facts = append(facts,
		fact{"Client", value(f.Client)}, fact{"Server", value(f.Server)}, fact{"Protocol", value(f.Protocol)}, fact{"Transport", value(f.Transport)},
		fact{"Source", strings.Join(append([]string{f.Source}, f.AlsoIn...), ", ")},
	)
	if n, ok := slices.BinarySearchFunc(r.Sources, f.Source, func(s Source, path string) int { return cmp.Compare(s.Path, path) }); ok {
		facts = append(facts, fact{"Recorder", value(r.Sources[n].Recorder)})
	}
	return facts
}

// upstream is where the issues that name two classes are.
const upstream = "https://github.com/modelcontextprotocol/typescript-sdk/issues/"

// provenance says what made a report, and what it hides.
func (r *Report) provenance() string {
	made := "Made offline by " + joined(" ", "mcpaudit", r.ToolVersion) + "."
	if r.Revealed {
		return made
	}
	return made + " Session ids are hashed. Arguments, results, bodies, credentials and unknown error texts are left out."
}
