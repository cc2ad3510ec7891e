package eventlog

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/internal/catalog"
	"mcpaudit/internal/schema"
	"mcpaudit/internal/text"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// Mapping says which lines of a JSON log are which event, and where their fields are.
type Mapping struct {
	Fields map[string]string `json:"fields"`
	Events []rule            `json:"events"`
}

type rule struct {
	Event  string                    `json:"event"`
	When   map[string]condition      `json:"when"`
	Fields map[string]string         `json:"fields"`
	Values map[string]jsontext.Value `json:"values"`
}

// ParseMapping reads a mapping file. Its errors name the line and the field.
func ParseMapping(data []byte) (*Mapping, error) {
	data, err := io.ReadAll(text.NewReader(bytes.NewReader(data)))
	if err != nil {
		return nil, err
	}
	var problems []string
	for _, problem := range schema.Check(schema.Mapping, data) {
		problems = append(problems, problem.String())
	}
	if len(problems) > 0 {
		return nil, errors.New(strings.Join(problems, "; "))
	}
	m := new(Mapping)
	return m, json.Unmarshal(data, m, jsontext.AllowInvalidUTF8(true))
}

// Dialect returns the dialect that reads a log through the mapping. It has no markers, and so sees every line.
func (m *Mapping) Dialect() dialect.Dialect {
	return dialect.Dialect{
		Name:    "a mapped JSON log",
		Writer:  dialect.Client,
		Shows:   alwaysShown,
		MayShow: declarable,
		Owns:    m.matches,
		New: func(s *dialect.Stream) dialect.Reader {
			r := &mappedReader{events: newEvents(s), mapping: m}
			// The log is taken to hold every kind of event that the mapping names.
			for _, rule := range m.Events {
				r.coverage.add(rule.Event)
			}
			return r
		},
	}
}

// matches reports whether a line is one that the mapping was written for, even if a shipper's fields are beside its own.
func (m *Mapping) matches(line *lines.Line) bool {
	for i := range m.Events {
		if line.IsJSON && m.Events[i].matches(line) && line.Path(m.pathOf(&m.Events[i], "id")) != nil {
			return true
		}
	}
	return false
}

func (m *Mapping) pathOf(r *rule, field string) string {
	if path, ok := r.Fields[field]; ok {
		return path
	}
	return m.Fields[field]
}

func (r *rule) matches(line *lines.Line) bool {
	for path, want := range r.When {
		if !want.holds(line.Path(path)) {
			return false
		}
	}
	return true
}

type mappedReader struct {
	*events
	mapping *Mapping
	// fields and entry are room for the current event.
	fields fields
	entry  entry
}

func (r *mappedReader) Read(line *lines.Line) bool {
	if !line.IsJSON {
		return false
	}
	matched := false
	for i := range r.mapping.Events {
		if rule := &r.mapping.Events[i]; rule.matches(line) {
			r.mapping.fill(&r.fields, rule, line)
			r.entry.read(rule.Event, &r.fields)
			r.take(&r.entry)
			matched = true
		}
	}
	return matched
}

// fill takes the fields of an event from a line, by one rule.
func (m *Mapping) fill(f *fields, r *rule, line *lines.Line) {
	*f = fields{line: line}
	set := func(name string, value []byte) {
		if field := f.named([]byte(name)); field != nil {
			*field = value
		}
	}
	for name, path := range m.Fields {
		set(name, line.Path(path))
	}
	for name, path := range r.Fields {
		set(name, line.Path(path))
	}
	for name, value := range r.Values {
		set(name, value)
	}
	if r.Event == "settled" && f.error == nil && !strings.EqualFold(f.word(f.outcome), "result") {
		f.error = knownErrorIn(line)
	}
}

// knownErrorIn returns, as JSON, the words of a known error that stand anywhere in a line, or nil. A line that a rule
// matches is read by no other dialect, which would have found them.
func knownErrorIn(line *lines.Line) []byte {
	reading, found := catalog.Read(string(line.Text))
	if !found {
		return nil
	}
	// Invalid bytes are replaced, and nothing else can fail.
	quoted, _ := jsontext.AppendQuote(nil, reading.Text)
	return quoted
}
