package lines

import (
	"bytes"
	"math"
)

// Sieve tells the lines that are worth parsing from the rest, which in most logs is nearly all. Several goroutines
// use it at once.
type Sieve interface {
	// Find returns an offset within the first marker in text, or -1. The text has many lines.
	Find(text []byte) int
	// Needs reports whether a line with no marker, but with a brace or of a [ShortLine]'s length, must be read all the same.
	Needs(line []byte) bool
}

// openingLines are always read, since they show how the log is wrapped.
const openingLines = 64

// ShortLine is the length up to which a line with no marker may stand for lines that were cut out, as "[...]" and
// "--- cut ---" do. People word those too freely for markers.
const ShortLine = 64

// sift marks the lines of the block that nothing needs as quiet.
func (b *batch) sift(records []record, sieve Sieve) {
	text := b.text[:b.block.end]
	blockText := text[b.block.start:]
	// Colour codes and no-break spaces can hide a marker.
	disguised := bytes.IndexByte(blockText, escape) >= 0 || bytes.Contains(blockText, noBreakSpace)
	var plain []byte
	nextMarker, nextBrace := -1, -1
	for i := range records {
		r := &records[i]
		if r.is(isProblem) {
			continue
		}
		if nextMarker < r.start {
			nextMarker = offsetOrNever(r.start, sieve.Find(text[r.start:]))
		}
		if nextBrace < r.start {
			nextBrace = offsetOrNever(r.start, bytes.IndexByte(text[r.start:], '{'))
		}
		line := text[r.start:r.end]
		wanted := nextMarker < r.end || r.number <= openingLines
		if disguised {
			plain = appendPlain(plain[:0], line)
			line = plain
			wanted = wanted || sieve.Find(line) >= 0
		}
		if startsWithTime(line) {
			r.flags |= isTimed
		}
		if !wanted && nextBrace < r.end {
			wanted = mayBeCutJSON(line) || sieve.Needs(line)
		}
		if !wanted && len(line) <= ShortLine+len("\r\n") {
			wanted = sieve.Needs(line)
		}
		if !wanted {
			r.flags |= isQuiet
		} else if !r.is(isTimed) {
			b.keepLastTimed(records[:i])
		}
	}
	// The last lines give the log its latest time.
	b.keepLastTimed(records)
	if len(records) > 0 {
		records[len(records)-1].flags &^= isQuiet
	}
}

// offsetOrNever turns the result of a search from start into an offset in the whole text.
func offsetOrNever(start, found int) int {
	if found < 0 {
		return math.MaxInt
	}
	return start + found
}

// keepLastTimed keeps the last of the quiet lines that has a time in front. The lines after it that have none, as
// in a stack trace, take their place from it.
func (b *batch) keepLastTimed(before []record) {
	for i := len(before) - 1; i >= 0 && before[i].is(isQuiet); i-- {
		if before[i].is(isTimed) {
			before[i].flags &^= isQuiet
			return
		}
	}
}

// 2026-01-05T00:00:00.205Z
func startsWithTime(line []byte) bool {
	return len(line) > 10 && line[4] == '-' && line[10] == 'T'
}

// mayBeCutJSON reports whether a line starts an object, perhaps after a short prefix, and does not end it. What is
// missing may have held a marker.
func mayBeCutJSON(line []byte) bool {
	if n := len(line); n >= 2 && line[n-2] == '}' {
		return false
	}
	const longestPrefix = len("2026-01-05T00:00:00.123456789+01:00 stdout F {")
	opens := bytes.IndexByte(line[:min(len(line), longestPrefix)], '{') >= 0
	return opens && !bytes.HasSuffix(bytes.TrimSpace(line), []byte("}"))
}

const escape = 0x1b

// appendPlain appends a line without colour codes, and with ordinary spaces.
func appendPlain(plain, line []byte) []byte {
	plain = appendUncoloured(plain, line)
	if bytes.Contains(plain, noBreakSpace) {
		return bytes.ReplaceAll(plain, noBreakSpace, []byte(" "))
	}
	return plain
}

// appendUncoloured appends text without codes such as ESC[32m.
func appendUncoloured(plain, text []byte) []byte {
	for {
		before, code, found := bytes.Cut(text, []byte{escape, '['})
		plain = append(plain, before...)
		if !found {
			return plain
		}
		text = bytes.TrimLeft(code, "0123456789;?")
		if len(text) > 0 && text[0]|0x20 >= 'a' && text[0]|0x20 <= 'z' {
			text = text[1:]
		} else {
			plain = append(plain, escape, '[')
			text = code
		}
	}
}
