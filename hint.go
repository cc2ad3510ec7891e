package mcpaudit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/pattern"
	"mcpaudit/internal/redact"
	"mcpaudit/internal/shell"
	"mcpaudit/internal/source"
	"mcpaudit/report"
	"mcpaudit/rules"
)

// A hint is worth little memory and time, so only the first sessions and failures are compared.
const (
	sessionsPerFile = 256
	sessionsInAll   = 1 << 16
	failuresPerFile = 64
	failuresInAll   = 1024
	// serverLogLines is the most lines about MCP that a log may have and still be searched for a server's death.
	serverLogLines = 10_000
)

// outline is the little that is kept of a judged file, to tell whether another would explain it.
type outline struct {
	// paths holds the path of a source by the hashes of its first sessions.
	paths    map[string]string
	latest   capture.Secret
	failures []failure
}

// failure is a time in which a source saw something go wrong.
type failure struct {
	source   *capture.Source
	from, to int64
	// unexplained says that it is a stuck request whose cause is not proven, or has no trigger.
	unexplained bool
}

func (o *outline) addRequest(r *analyze.Request, v *rules.Verdict) {
	if pattern.IsStuck(v.Severity) && len(o.failures) < failuresPerFile {
		from, to := r.Sent.Time.Nano, r.Sent.Time.Latest()
		if r.GaveUp != nil {
			to = r.GaveUp.Time.Latest()
		} else if leg := r.Leg(); leg != nil && leg.Over() {
			to = leg.Ended.Time.Latest()
		}
		showsMCP := !r.Lane.Hides.Any(capture.HidesProtocol)
		unexplained := showsMCP && (v.Confidence != rules.Proven || v.Trigger == nil)
		if from == 0 {
			from = to
		}
		o.failures = append(o.failures, failure{r.Sent.Source, from, to, unexplained})
	}
	if r.Session == "" || r.Session == o.latest || len(o.paths) == sessionsPerFile {
		return
	}
	if o.paths == nil {
		o.paths = map[string]string{}
	}
	o.latest = r.Session
	o.paths[r.Session.Hash()] = r.Sent.Source.Path
}

// addTriggers notes when a server's or a proxy's log says that something gave way.
func (o *outline) addTriggers(in analyze.Input) {
	if in.Source.Format != "log" || in.Source.Understood > serverLogLines {
		return
	}
	for event := range in.Evidence.Events() {
		if event.Trigger == nil || len(o.failures) == failuresPerFile {
			continue
		}
		found := failure{source: in.Source, from: event.Time.Nano, to: event.Time.Latest()}
		if !event.Time.Recorded && event.Time.Until == 0 {
			// A crash report has no clock, and is only later than the line above it.
			found.to = capture.Forever
		}
		o.failures = append(o.failures, found)
	}
}

// explains reports whether f is another kind of source's word on the time in which a request was stuck.
func (f failure) explains(stuck failure) bool {
	const margin = int64(2 * time.Second)
	overlaps := f.from-margin <= stuck.to && stuck.from-margin <= f.to
	return stuck.unexplained && stuck.to != 0 && overlaps && f.source.Recorder != stuck.source.Recorder
}

// joinHint looks for two inputs that saw one session, or one failure.
type joinHint struct {
	paths    map[string]string
	failures []failure
	// first and second are the paths of the two, once they are found, and why is what they share.
	first, second, why string
}

func (h *joinHint) add(file outline) {
	if h.why != "" {
		return
	}
	if h.paths == nil {
		h.paths = map[string]string{}
	}
	for _, hash := range slices.Sorted(maps.Keys(file.paths)) {
		if earlier, shared := h.paths[hash]; shared {
			h.give(earlier, file.paths[hash], "saw the same session")
			return
		}
		if len(h.paths) < sessionsInAll {
			h.paths[hash] = file.paths[hash]
		}
	}
	for _, later := range file.failures {
		for _, earlier := range h.failures {
			if earlier.explains(later) || later.explains(earlier) {
				h.give(earlier.source.Path, later.source.Path, "may show the same failure")
				return
			}
		}
	}
	room := failuresInAll - len(h.failures)
	h.failures = append(h.failures, file.failures[:min(len(file.failures), room)]...)
}

func (h *joinHint) give(first, second, why string) {
	h.first = first
	h.second = second
	h.why = why
}

// text words the hint, with the files named as the finished report names them.
func (h *joinHint) text(r *report.Report) string {
	first, second := r.ShownPath(h.first), r.ShownPath(h.second)
	// With a mask in a file's name, the command would not run.
	advice := "give them with --join"
	if !redact.IsMaskedPath(first) && !redact.IsMaskedPath(second) {
		// A member of an archive cannot be named, so the command has the archive.
		arguments := slices.Compact([]string{pathArgument(first), pathArgument(second)})
		advice = "run: mcpaudit --join " + strings.Join(arguments, " ")
	}
	return fmt.Sprintf("%s and %s %s; to judge on the evidence of both, %s", first, second, h.why, advice)
}

func pathArgument(path string) string {
	path, _, _ = strings.Cut(path, source.MemberMark)
	if strings.HasPrefix(path, "-") && path != "-" {
		path = "./" + path
	}
	return shell.Quote(path)
}
