package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcpaudit/rules"
)

// What the formats for people say of one request, in the same words.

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

// identity words which request it is: "tools/call lookup id 3 session 9f86d081".
func (f *Request) identity() string {
	return joined(" ", f.call(), labelled("id", f.id()), labelled("session", f.session()))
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

// inOneFile reports whether all of the evidence is in the request's Source.
func (f *Request) inOneFile() bool {
	return !slices.ContainsFunc(f.Evidence, func(e Evidence) bool {
		rest, ok := strings.CutPrefix(e.Where, f.Source)
		return !ok || rest != "" && rest[0] != ' ' && rest[0] != ':'
	})
}

// shortened returns a place without the path, or else without the folder, that all of the evidence shares.
func (f *Request) shortened(where string) string {
	if f.inOneFile() {
		rest := strings.TrimPrefix(where, f.Source)
		if line, ok := strings.CutPrefix(rest, ":"); ok {
			return "line " + line
		}
		return strings.TrimSpace(rest)
	}
	folder := f.Source[:strings.LastIndexAny(f.Source, `/\!`)+1]
	if slices.ContainsFunc(f.Evidence, func(e Evidence) bool { return !strings.HasPrefix(e.Where, folder) }) {
		return where
	}
	return strings.TrimPrefix(where, folder)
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
	)
	paths := append([]string{f.Source}, f.AlsoIn...)
	var recorders []string
	for _, path := range paths {
		n, ok := slices.BinarySearchFunc(r.Sources, path, func(s Source, path string) int { return cmp.Compare(s.Path, path) })
		if ok && !slices.Contains(recorders, value(r.Sources[n].Recorder)) {
			recorders = append(recorders, value(r.Sources[n].Recorder))
		}
	}
	return append(facts, fact{"Source", strings.Join(paths, ", ")}, fact{"Recorder", joined(", ", recorders...)})
}
