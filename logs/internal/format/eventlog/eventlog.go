// Package eventlog reads mcpaudit's own event log: JSON lines with an mcp_event member, among any others. A
// [Mapping] reads another JSON log as the event log that it stands for.
package eventlog

import (
	"bytes"
	"regexp"

	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// Dialect is the event log.
var Dialect = dialect.Dialect{
	Name: "the mcpaudit event log",
	Docs: "What a client should log so that the next incident can be proven: JSON lines with `mcp_event`, mixed " +
		"freely with the application's own, and behind any prefix. A log is taken to hide each kind of event that " +
		"it neither holds nor declares. [The event log](event-log.md) has the format, and a logger to drop in.",
	Markers: []string{`"mcp_event"`},
	Samples: []string{
		`{"time":"2026-11-03T09:14:02.100Z","mcp_event":"request","id":1,"method":"tools/call","name":"lookup"}
{"time":"2026-11-03T09:14:02.150Z","mcp_event":"leg_end","id":1,"end":"error"}
{"time":"2026-11-03T09:15:02.100Z","mcp_event":"settled","id":1,"outcome":"timeout"}`,
		`2026-01-05T00:00:00.205Z INFO app.tools {"time":1767571200205,"mcp_event":"request","id":1,"method":"ping"}`,
	},
	Writer:  dialect.Client,
	Shows:   alwaysShown,
	MayShow: declarable,
	NoTwins: true,
	// An application may have fields such as "log" and "stream" of its own.
	Owns:   isEvent,
	Sealed: true,
	Prepare: func(line *lines.Line) {
		if isEvent(line) {
			entryOf(line)
		}
	},
	New: func(s *dialect.Stream) dialect.Reader { return &reader{events: newEvents(s)} },
}

const kindField = "mcp_event"

func isEvent(line *lines.Line) bool { return lines.HasMemo[entry](line) || line.Has(kindField) }

// entryOf reads an event's line, once.
func entryOf(line *lines.Line) *entry {
	n, isFilled := lines.Memo[entry](line)
	if !isFilled {
		var f fields
		f.read(line)
		n.read(f.word(f.kind), &f)
	}
	return n
}

type reader struct {
	*events
	// embedded is the JSON that follows a prefix.
	embedded lines.Line
}

// A logger that builds its JSON by hand may leave a comma behind:
//
//	{"mcp_event":"settled","id":1,"outcome":"timeout",}
var trailingComma = regexp.MustCompile(`,\s*}\s*$`)

func hasTrailingComma(line *lines.Line) bool { return !line.IsJSON && trailingComma.Match(line.Text) }

func (r *reader) Read(line *lines.Line) bool {
	if line.Len() == 0 || hasTrailingComma(line) {
		// A text logger, or grep, may have put something before the JSON.
		start := max(0, bytes.IndexByte(line.Text, '{'))
		r.embedded.Set(line.Number, line.Text[start:])
		if hasTrailingComma(&r.embedded) {
			r.embedded.Set(line.Number, trailingComma.ReplaceAll(r.embedded.Text, []byte("}")))
		}
		if !r.embedded.IsJSON {
			return false
		}
		line = &r.embedded
	}
	if !isEvent(line) {
		return false
	}
	if !line.IsJSON {
		r.stream.Skip("invalid JSON")
		r.stream.Unreadable()
		return true
	}
	r.take(entryOf(line))
	return true
}
