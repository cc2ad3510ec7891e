package report

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"

	"mcpaudit/internal/redact"
)

// csvColumns are named after the JSON fields. An unknown value is an empty cell.
var csvColumns = []struct {
	name string
	cell func(*Request) string
}{
	{"source", func(f *Request) string { return f.Source }},
	{"started", func(f *Request) string { return rfc3339(f.Started) }},
	{"id", (*Request).id},
	{"method", func(f *Request) string { return value(f.Method) }},
	{"name", func(f *Request) string { return value(f.Name) }},
	{"session", func(f *Request) string { return value(f.Session) }},
	{"endpoint", func(f *Request) string { return value(f.Endpoint) }},
	{"class", func(f *Request) string { return string(f.Class) }},
	{"cause", func(f *Request) string { return f.Cause }},
	{"severity", func(f *Request) string { return string(f.Severity) }},
	{"confidence", func(f *Request) string { return string(f.Confidence) }},
	{"candidates", func(f *Request) string { return strings.Join(f.Candidates, " ") }},
	{"status", func(f *Request) string { return decimal(value(f.Leg).Status) }},
	{"content_type", func(f *Request) string { return value(value(f.Leg).ContentType) }},
	{"leg_end", func(f *Request) string { return value(f.Leg).End }},
	{"ended_ms", func(f *Request) string { return decimal(value(f.Leg).EndedMs) }},
	{"gave_up_ms", func(f *Request) string { return decimal(f.GaveUpMs) }},
	{"wasted_wait_ms", func(f *Request) string { return decimal(f.WastedWaitMs) }},
	{"client", func(f *Request) string { return value(f.Client) }},
	{"server", func(f *Request) string { return value(f.Server) }},
	{"protocol", func(f *Request) string { return value(f.Protocol) }},
	{"trace", func(f *Request) string { return strings.Join(f.traces(), ", ") }},
	{"where", (*Request).place},
	{"headline", func(f *Request) string { return f.Headline }},
}

func rfc3339(t *Time) string {
	if t == nil {
		return ""
	}
	text, _ := t.MarshalText()
	return string(text)
}

func decimal[T int | float64](n *T) string {
	if n == nil {
		return ""
	}
	return strconv.FormatFloat(float64(*n), 'f', -1, 64)
}

// formula matches where a spreadsheet could start one: at the start of a cell, or
// after a semicolon, at which it splits cells in much of the world.
var formula = regexp.MustCompile(`(^|;)([\pZ"]*[=+@＝＋＠－-])`)

func (r *Report) writeCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	row := make([]string, len(csvColumns))
	for n, column := range csvColumns {
		row[n] = column.name
	}
	err := out.Write(row)
	for i := 0; i < len(r.Requests) && err == nil; i++ {
		for n, column := range csvColumns {
			row[n] = formula.ReplaceAllString(redact.Printable(column.cell(&r.Requests[i])), "$1'$2")
		}
		err = out.Write(row)
	}
	out.Flush()
	return out.Error()
}
