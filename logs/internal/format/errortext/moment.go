package errortext

import (
	"time"

	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// moment is a place in the log, with the step in which its clock counts.
type moment struct {
	dialect.Place
	tick time.Duration
}

// since returns the time from earlier to m, and by how much the clock may be off, if both have a time.
func (m moment) since(earlier moment) (gap, slack time.Duration, timed bool) {
	gap, timed = m.Time.Since(earlier.Time)
	return gap, max(m.tick, earlier.tick), timed
}

// placeOf finds the time of the current line: its own, its platform's, or that of the logger's line above it.
// It leaves the stream's clock alone, which belongs to the dialects that know their program's lines.
func (r *reader) placeOf(line *lines.Line) moment {
	at := moment{Place: r.stream.Here()}
	if t, tick, timed := r.stream.FindTime(line); timed && (tick < time.Second || !line.WrapperTime.Recorded) {
		at.Time = r.stream.Advance(&r.timeline, t)
		at.tick = tick
	}
	if !at.Time.Recorded && !line.IsJSON {
		r.takeTimeFromAbove(&at, startsException(line.String()))
	}
	if !at.Time.Recorded && at.Time.Nano < r.latest.Nano {
		at.Time = r.latest.Next()
	}
	r.latest = at.Time
	return at
}

// takeTimeFromAbove gives a line without a time that of the nearest line above. Python, Java and .NET print
// an exception under the logger's line, which so times it. Any other line is merely later.
func (r *reader) takeTimeFromAbove(at *moment, isException bool) {
	for text := range r.stream.Preceding() {
		t, tick, timed := r.stream.FindTime(lines.Parse(text))
		continues := startsException(string(text)) || isIndented(string(text))
		if !timed && !continues && isException && at.Time.Nano != 0 && looksLikeFailure.Match(text) {
			// The logger's line began with its time, which was taken off as a platform's.
			at.Time.Recorded = true
			return
		}
		switch {
		case timed && isException && looksLikeFailure.Match(text):
			at.Time = r.stream.Advance(&r.timeline, t)
			at.tick = tick
			return
		case timed:
			at.Time = r.stream.Advance(&r.timeline, t).Next()
			return
		}
		isException = isException && continues
	}
}
