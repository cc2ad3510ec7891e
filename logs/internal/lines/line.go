// Package lines cuts a log into lines, or a JSON document into records, and gives access to their members.
package lines

import (
	"bytes"
	"hash/maphash"

	"mcpaudit/capture"
	"mcpaudit/internal/jsonwalk"
)

// Line is one line of a log, or one record of a JSON document, without its line end or colour codes.
type Line struct {
	// Number counts from 1, and a record of a document has the number of its first line. The numbers that a dialect
	// sees never fall, even in a file that runs newest first.
	Number int
	Text   []byte
	// WrapperTime is the time that a log platform gave the line, if any did.
	WrapperTime capture.Time
	// WrapperGroup is the wrapper's value of the field by which requests are grouped, if it has one.
	WrapperGroup string
	// IsRow says that the line stands for a row of a table, as a JSON object.
	IsRow bool
	// IsJSON says that the line is one whole JSON object.
	IsJSON bool

	// members are those of a JSON object. If the object is broken, they are those before the break.
	members []jsonwalk.Member
	// names has a bit for each member's name, so that most look-ups fail at once.
	names    uint64
	asString string
	hash     uint64
	// isOneLine is set where the text is known to hold no line end.
	isOneLine bool
	hasMemo   bool
	room
}

var (
	// noBreakSpace is what a space may become on its way through a ticket or a chat.
	noBreakSpace = []byte("\u00a0")
	// hole is what a killed writer can leave. The next one's first line follows it, with no line end between.
	hole = []byte("\x00\x00")
)

// Parse returns a text as a line, for the members of the JSON object that it may be.
func Parse(text []byte) *Line {
	line := new(Line)
	line.Set(0, text)
	return line
}

// Set makes l the given text, and keeps its buffers.
func (l *Line) Set(number int, text []byte) {
	if bytes.IndexByte(text, escape) >= 0 {
		text = appendUncoloured(nil, text)
	}
	// Joined files have a byte order mark in their midst.
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	text = trimLineEnd(text)
	if bytes.Contains(text, noBreakSpace) {
		text = bytes.ReplaceAll(text, noBreakSpace, []byte(" "))
	}
	if bytes.HasPrefix(text, []byte(`{"`)) && bytes.HasSuffix(text, []byte("},")) {
		// It was copied out of a list.
		text = text[:len(text)-1]
	}
	*l = Line{Number: number, Text: text, members: l.members[:0], room: l.room}
	if start := bytes.TrimSpace(text); len(start) > 0 && start[0] == '{' {
		l.parse()
	}
	if l.IsJSON {
		return
	}
	if bytes.Contains(text, hole) || bytes.HasPrefix(text, hole[:1]) {
		l.Set(number, text[bytes.LastIndexByte(text, 0)+1:])
	}
}

// trimLineEnd is several times as fast as [bytes.TrimRight].
func trimLineEnd(text []byte) []byte {
	end := len(text)
	for end > 0 && (text[end-1] == '\n' || text[end-1] == '\r' || text[end-1] == 0) {
		end--
	}
	return text[:end]
}

// BrokenJSON reports whether the line starts as a JSON object, and is none.
func (l *Line) BrokenJSON() bool { return !l.IsJSON && bytes.HasPrefix(l.Text, []byte(`{"`)) }

// FurtherLines returns how many lines of its file a record has after its first.
func (l *Line) FurtherLines() int {
	if l.isOneLine {
		return 0
	}
	return bytes.Count(l.Text, newline)
}

var seed = maphash.MakeSeed()

// Hash returns a hash of the text.
func (l *Line) Hash() uint64 {
	if l.hash == 0 {
		l.hash = maphash.Bytes(seed, l.Text)
	}
	return l.hash
}

// String returns the text, converted once however many dialects ask.
func (l *Line) String() string {
	if l.asString == "" {
		l.asString = string(l.Text)
	}
	return l.asString
}
