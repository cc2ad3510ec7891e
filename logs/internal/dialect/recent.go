package dialect

import (
	"iter"
	"slices"
)

// recentLines keeps the starts of the latest lines, for the dialects that look behind.
type recentLines struct {
	lines [MaxLinesBefore]recentLine
	count int
}

type recentLine struct {
	// text is in the reader's buffer, or else in room.
	text, room []byte
	// serial counts all lines of the log, be they offered or skipped.
	serial int
}

// recentWidth is enough for a line's time and level, or for a stack frame.
const recentWidth = 1 << 10

// add takes a line without copying it.
func (r *recentLines) add(text []byte, serial int) *recentLine {
	slot := &r.lines[r.count%len(r.lines)]
	slot.text = text
	slot.serial = serial
	r.count++
	return slot
}

// keep copies the line out of the reader's buffer.
func (l *recentLine) keep() {
	l.room = append(l.room[:0], l.text...)
	l.text = l.room
}

// back returns the line that is so many before the latest, or nil.
func (r *recentLines) back(n int) *recentLine {
	if n >= min(r.count, len(r.lines)) {
		return nil
	}
	return &r.lines[(r.count-1-n)%len(r.lines)]
}

func clip(text []byte) []byte { return slices.Clip(text[:min(len(text), recentWidth)]) }

// Skipped takes a record that is not offered, in case a dialect looks behind. It is unwrapped only then.
func (l *Log) Skipped(record []byte) {
	l.serial++
	l.skipped.add(record, l.serial)
}

// KeepSkipped copies the records that [Log.Skipped] has taken. Most are pushed out by later ones before that.
func (l *Log) KeepSkipped() {
	for i := range l.skipped.lines {
		l.skipped.lines[i].keep()
	}
}

// preceding gives up to n lines of a process, the newest first, from those that were offered and those skipped.
func (l *Log) preceding(p *process, n int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var offeredBack, skippedBack int
		for given := 0; given < n; {
			offered := p.recent.back(offeredBack)
			skipped := l.skipped.back(skippedBack)
			var text []byte
			switch {
			case offered == nil && skipped == nil:
				return
			case skipped == nil || (offered != nil && offered.serial > skipped.serial):
				offeredBack++
				text = offered.text
			default:
				skippedBack++
				var name string
				name, text = l.Unwrap(skipped.text)
				if name != p.name {
					continue
				}
			}
			given++
			if !yield(clip(text)) {
				return
			}
		}
	}
}
