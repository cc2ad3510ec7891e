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

// What the formats for people say of a report and its sources, in the same words.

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
		lines = append(lines, "Partial: the scan was interrupted, and this covers only what it had read.")
	}
	if missing := r.MissingShards(); missing != "" {
		lines = append(lines, "This is not a whole scan. Missing shards: "+missing+".")
	}
	damaged := 0
	for _, s := range r.Sources {
		damaged += oneIf(!s.Complete)
	}
	unread := damaged > 0 && damaged == len(r.Sources) && !slices.ContainsFunc(r.Sources, func(s Source) bool { return s.Records > 0 })
	if damaged > 0 && !unread {
		lines = append(lines, plural(damaged, "source")+" could not be read in full. What is missing may change a verdict.")
	}
	switch {
	case r.Summary.Requests > 0:
	case unread:
		lines = append(lines, "Nothing was diagnosed: no input could be read.")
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

// notable returns the sources that most need to be seen: the damaged, and then the most stuck.
func (r *Report) notable(limit int) []Source {
	if len(r.Sources) <= limit {
		return r.Sources
	}
	return first(slices.SortedStableFunc(slices.Values(r.Sources), func(a, b Source) int {
		return cmp.Or(oneIf(a.Complete)-oneIf(b.Complete), b.Stuck-a.Stuck)
	}), limit)
}

// setting words what made a source: "mitmproxy, protocol 2025-11-25".
func (s *Source) setting() string {
	return joined(", ", cmp.Or(value(s.Recorder), either(s.Format == unknown, "", s.Format)), labelled("protocol", strings.Join(s.Protocols, " and ")))
}

// reading says how a source was read, where that is not plain.
func (s *Source) reading() string {
	var parts []string
	if s.Records > 0 && (s.Unit == "line" || s.Requests == 0) {
		parts = append(parts, number(s.Understood)+" of "+plural(s.Records, s.Unit)+" understood as MCP")
	}
	if s.Zone != nil {
		parts = append(parts, "times name no zone and were read as "+*s.Zone+" (see --tz)")
	}
	if j := s.Join; j != nil && j.Shared > 0 {
		part := plural(j.Shared, "request") + " joined"
		if offset := value(j.OffsetMs); math.Abs(offset) >= 1 {
			part += ", its clock moved " + either(offset > 0, "forward", "back") + " by " + span(math.Abs(offset))
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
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
		return fmt.Sprintf("%s of %s stuck, including %s with %s%s", number(stuck), plural(r.Summary.Requests, "MCP request"), number(worst.Count), cause, at)
	case stuck > 1:
		return fmt.Sprintf("%s of %s stuck%s: %s", number(stuck), plural(r.Summary.Requests, "MCP request"), at, cause)
	}
	return "MCP " + quote(f.call()) + " stuck" + at + ": " + cause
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
