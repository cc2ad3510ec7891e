package capture

import "fmt"

// Source describes one input as a whole. A reader returns it after its events.
type Source struct {
	// Path names the input as the user gave it. The caller of a reader sets it.
	Path string `json:"path,omitzero"`
	// Parts names the files of a rotated log, oldest first.
	Parts []string `json:"parts,omitzero"`
	// Format is "har", "log" or "pcap".
	Format string `json:"format"`
	// Recorder names the program that wrote the input, in the reader's own
	// words. It never holds captured text.
	Recorder string `json:"recorder,omitzero"`
	// Unit is what [Event.Record] counts: "entry", "line" or "packet".
	Unit string `json:"unit,omitzero"`
	// Records is the number of units read.
	Records int `json:"records,omitzero"`
	// Understood is the number of them that were about MCP.
	Understood int `json:"understood,omitzero"`
	// Last is the latest time in the input, other traffic included.
	Last Time `json:"last,omitzero"`
	// Zone is the time zone assumed for times that had none.
	Zone string `json:"zone,omitzero"`
	// Lanes describes each [Event.Lane]. One that is missing hides nothing.
	Lanes map[string]Lane `json:"lanes,omitzero"`
	// Notes are blind spots that matter to this input. They never quote it.
	Notes []string `json:"notes,omitzero"`
	// Warnings say what could not be read, and where. They never quote the input.
	Warnings []string `json:"warnings,omitzero"`
	// Cut says that the input stops before its end.
	Cut bool `json:"cut,omitzero"`
	// Skipped counts the records that could not be read.
	Skipped int `json:"skipped,omitzero"`
	// Gaps are the places at which records are missing, such as a part of a rotated
	// log. Nothing is proven of a request that was waiting across one.
	Gaps []Gap `json:"gaps,omitzero"`
	// Echoes maps the names and ids that hold another exchange's credential to their masked forms. Their events
	// may have been emitted before that exchange was read, so the caller of a reader replaces them.
	Echoes map[string]string `json:"-"`
}

// Gap names the first record after a stretch that is missing from a source.
type Gap struct {
	// Part indexes [Source.Parts].
	Part int `json:"part,omitzero"`
	// Record is 0 for a gap before the whole part.
	Record int `json:"record,omitzero"`
}

// maxWarnings keeps a file of nothing but bad records from filling the report.
const maxWarnings = 20

// Skip counts a record that could not be read, with a warning that says why.
func (s *Source) Skip(format string, args ...any) {
	s.Skipped++
	switch {
	case s.Skipped <= maxWarnings:
		s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
	case s.Skipped == maxWarnings+1:
		s.Warnings = append(s.Warnings, "further unreadable records are counted, and not listed")
	}
}

// Stop marks the input as cut off, with a warning that says where.
func (s *Source) Stop(format string, args ...any) {
	s.Cut = true
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// Damaged reports whether some of the input could not be read.
func (s *Source) Damaged() bool { return s.Cut || s.Skipped > 0 }

// Where names a record for a person: "incident.har entry 5" or "app.log:812".
func (s *Source) Where(part, record int) string {
	path := s.Path
	if part >= 0 && part < len(s.Parts) {
		path = s.Parts[part]
	}
	switch {
	case record == 0:
		return path
	case s.Unit == "line":
		return fmt.Sprintf("%s:%d", path, record)
	}
	return fmt.Sprintf("%s %s %d", path, s.Unit, record)
}
