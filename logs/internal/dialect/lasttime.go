package dialect

import (
	"bytes"

	"mcpaudit/capture"
	"mcpaudit/internal/clock"
	"mcpaudit/logs/internal/lines"
)

// reachLastLine lets the log go on until the last time that a process has written, be it on a line about something
// else. A call that is open then has waited for that long.
func (l *Log) reachLastLine(p *process) {
	// A file that one reader has to itself quotes other logs, and their times.
	if p.owner != nil || !l.Source.Last.Recorded {
		return
	}
	for text := range l.preceding(p, MaxLinesBefore) {
		written := ownTimestamp(lines.Parse(text))
		if written == "" {
			continue
		}
		parser := clock.Parser{Zone: l.Clock.Zone}
		t, err := parser.Parse(written)
		// A time with a zone and one without may be hours apart at the same instant.
		if err == nil && parser.Assumed() == l.Clock.Assumed() {
			l.Reach(capture.At(t))
		}
		return
	}
}

// ownTimestamp returns a line's time, unless it stands so far in that the message may only speak of it.
func ownTimestamp(line *lines.Line) string {
	written := line.Timestamp()
	if line.Len() == 0 && bytes.Index(line.Text, []byte(written)) > len("[CRITICAL] [") {
		return ""
	}
	return written
}
