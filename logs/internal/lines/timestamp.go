package lines

import (
	"bytes"
	"regexp"

	"mcpaudit/internal/clock"
)

// timeFields are the names under which JSON loggers write a line's time.
var timeFields = [...]string{"time", "ts", "timestamp", "@timestamp", "@t", "asctime", "datetime", "mcp_time"}

// 2026-12-29T11:27:47.123Z, 2026-12-29 11:27:47,123, 2026/12/29 11:27:47, 29/Dec/2026:11:27:47 +0100
// or Tue Dec 29 11:27:47.123456 2026
var writtenTime = regexp.MustCompile(`^(?:\d{4}[-/]\d\d[-/]\d\d[T ]|\d\d/[A-Z][a-z]{2}/\d{4}:)\d\d:\d\d:\d\d(?:[.,]\d+)?` +
	`(?:Z| ?[+-]\d\d:?\d\d\b)?|^[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d(?:\.\d+)? \d{4}\b`)

// timeWidth is how far into a line of text its time may start. A time further in is part of the message.
const timeWidth = 72

// Timestamp returns the time of a line of any program, as written: a usual member of a JSON line, or a date with
// a time of day near the start of a text. It is "" if there is none.
func (l *Line) Timestamp() string {
	if len(l.members) == 0 {
		return string(findTime(l.Text))
	}
	for _, name := range timeFields {
		if text := l.Str(name); text != "" {
			return text
		}
	}
	return ""
}

// "msec":"1798226871.771"
var epoch = regexp.MustCompile(`^1\d{9}(?:\d{3}){0,3}(?:\.\d+)?$`)

// FinestTimestamp is [Line.Timestamp], unless another member looks like a finer time, whatever it is the time of.
func (l *Line) FinestTimestamp() string {
	finest := l.Timestamp()
	for _, value := range l.Members() {
		text := Scalar(value)
		isTime := epoch.MatchString(text) || writtenTime.MatchString(text)
		if isTime && (finest == "" || clock.Tick(text) < clock.Tick(finest)) {
			finest = text
		}
	}
	return finest
}

// findTime goes by the colons of the time of day, which is far faster than a search with the pattern.
func findTime(text []byte) []byte {
	const longestDate = len("29/Dec/2026:11")
	for at := 0; at < min(len(text), timeWidth+longestDate); at++ {
		colon := bytes.IndexByte(text[at:min(len(text), timeWidth+longestDate)], ':')
		if colon < 0 {
			return nil
		}
		at += colon
		if at+3 >= len(text) || text[at+3] != ':' {
			continue
		}
		for _, start := range [...]int{at - len("2026-12-29 11"), at - len("29/Dec/2026"), at - len("Tue Dec 29 11")} {
			if start < 0 {
				continue
			}
			if found := writtenTime.Find(text[start:min(len(text), start+40)]); found != nil {
				return found
			}
		}
	}
	return nil
}
