package schema

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"

	"mcpaudit/internal/clock"
	"mcpaudit/internal/jsonwalk"
	"mcpaudit/internal/limit"
	"mcpaudit/internal/text"
)

// Result is what [CheckFile] found.
type Result struct {
	// Schema is the name of the one that the file was checked against.
	Schema string
	// Events counts the lines of an event log that are events.
	Events int
}

// ErrUnknown is the error for a file that is of none of the three kinds.
var ErrUnknown = errors.New("it is no mapping file or report, and no line has an mcp_event at its top level")

var (
	eventMark   = regexp.MustCompile(`(?m)^\s*\{.*"mcp_event"\s*:`)
	mappingMark = regexp.MustCompile(`"(mcpaudit_mapping|when)"\s*:`)
	reportMark  = regexp.MustCompile(`"(schema_version|by_cause)"\s*:`)
)

// CheckFile tells an event log, a mapping file and a report apart by their
// content, and calls found for each problem.
func CheckFile(r io.Reader, found func(Problem)) (Result, error) {
	in := bufio.NewReaderSize(text.NewReader(r), 64<<10)
	head, _ := in.Peek(in.Size())
	var result Result
	switch {
	case !bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")):
	case bytes.Contains(head, []byte(`"mcpaudit_mapping"`)):
		result.Schema = Mapping
	case eventMark.Match(head):
	case reportMark.Match(head):
		result.Schema = Report
	case mappingMark.Match(head):
		result.Schema = Mapping
	}
	if result.Schema == "" {
		return checkEvents(in, found)
	}
	document, err := io.ReadAll(in)
	if err != nil {
		return result, err
	}
	for _, p := range Check(result.Schema, document) {
		found(p)
	}
	return result, nil
}

func checkEvents(r io.Reader, found func(Problem)) (Result, error) {
	result := Result{Schema: Event}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, limit.Record)
	var w jsonwalk.Walker
	for number := 1; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if !bytes.HasPrefix(line, []byte("{")) || !bytes.Contains(line, []byte(`"mcp_event"`)) {
			continue
		}
		isEvent, problems := checkTime(&w, line)
		if !isEvent && w.Err() == nil {
			continue
		}
		result.Events++
		for _, p := range append(Check(Event, line), problems...) {
			p.Line = number
			found(p)
		}
	}
	if result.Events == 0 && lines.Err() == nil {
		return result, ErrUnknown
	}
	return result, lines.Err()
}

// checkTime checks what a schema cannot: that the line has a time that can be read.
func checkTime(w *jsonwalk.Walker, line []byte) (isEvent bool, problems []Problem) {
	timed := false
	w.Reset(line)
	for w.Object(); w.More(); {
		switch name := string(w.Name()); name {
		case "time", "ts", "timestamp", "@timestamp":
			timed = true
			if _, err := new(clock.Parser).Parse(w.String()); err != nil {
				problems = append(problems, Problem{Field: name, Message: err.Error()})
			}
		default:
			isEvent = isEvent || name == "mcp_event"
			w.Skip()
		}
	}
	if w.Err() != nil {
		return isEvent, nil
	}
	if !timed {
		problems = append(problems, Problem{Field: "time", Message: "is required, or one of ts, timestamp and @timestamp"})
	}
	return isEvent, problems
}
