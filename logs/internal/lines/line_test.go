package lines

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestTimestamp(t *testing.T) {
	for line, want := range map[string]string{
		"2026-12-29 11:27:47,123 INFO app: ready":                 "2026-12-29 11:27:47,123",
		"[2026-12-29T11:27:47.123Z] ready":                        "2026-12-29T11:27:47.123Z",
		"time=2026-12-29T11:27:47+01:00 level=INFO":               "2026-12-29T11:27:47+01:00",
		`10.0.0.1 - - [29/Dec/2026:11:27:47 +0100] "GET /"`:       "29/Dec/2026:11:27:47 +0100",
		"[Tue Dec 29 11:27:47.591557 2026] [proxy:error] failed":  "Tue Dec 29 11:27:47.591557 2026",
		`{"level":30,"time":1798543651888}`:                       "1798543651888",
		`{"created":"2026-12-29T11:27:47Z"}`:                      "",
		"11:27:47 ready":                                          "",
		strings.Repeat("text ", 20) + "since 2026-12-29 11:27:47": "",
	} {
		if got := Parse([]byte(line)).Timestamp(); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

// collector is a sink that lists each record's number and text.
type collector struct{ records []string }

func (*collector) Begin(Survey)    {}
func (*collector) Attentive() bool { return true }
func (*collector) Expect([]Line)   {}
func (*collector) Skipped([]byte)  {}
func (*collector) KeepSkipped()    {}

func (c *collector) Line(line *Line, _ bool) {
	c.records = append(c.records, fmt.Sprint(line.Number, " ", strings.Join(strings.Fields(line.String()), "")))
	for element := range line.Object("chat").Elements("turns") {
		c.records = append(c.records, fmt.Sprint(element.Number, " turn ", element.Str("n")))
	}
}

func (c *collector) Damage(number int, problem string, _ bool) {
	c.records = append(c.records, fmt.Sprint(number, " ", problem))
}

func TestRecordsKeepTheNumbersOfTheirLines(t *testing.T) {
	for text, want := range map[string][]string{
		"{\n \"id\": 1,\n \"chat\": {\n  \"turns\": [\n   {\"n\": 1},\n\n   {\"n\": 2}\n  ]\n }\n}\n": {
			`1 {"id":1,"chat":{"turns":[{"n":1},{"n":2}]}}`, "5 turn 1", "7 turn 2",
		},
		"{\n \"events\": [\n  {\"a\": 1},\n  {\"a\": 2}\n ],\n \"more\": true\n}\n": {
			`3 {"a":1}`, `4 {"a":2}`, `1 {"events":[],"more":true}`,
		},
		"{\n \"events\": [\n  \"request\",\n  \"settled\"\n ]\n}\n": {`1 {"events":["request","settled"]}`},
		"{\n \"events\": [\n  {\"a\": 1},\n  {\"a\"":                {`3 {"a":1}`, "4 the file ends in the middle of its JSON"},
		"An export\ntime,text\n1,\"a\nb\"\n2,c\n":                   {"1 Anexport", `3 {"time":"1","text":"a\nb"}`, `5 {"time":"2","text":"c"}`},
	} {
		sink := new(collector)
		Read(strings.NewReader(text), Options{
			MaxRecord: 1 << 10, Lists: []List{{Name: "events"}}, Timestamp: (*Line).Timestamp,
			IsHeader: func(columns []string) bool { return columns[0] == "time" },
		}, sink)
		if !slices.Equal(sink.records, want) {
			t.Errorf("%q: got %q, want %q", text, sink.records, want)
		}
	}
}
