package logs

import (
	"bytes"
	"regexp"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/jsonwalk"
	"mcpaudit/internal/wire"
)

// line is one line of a log, or one element of a JSON document, without its line
// end or colour codes. It is only valid while it is being offered.
type line struct {
	number int
	text   []byte
	// time is the wrapper's, if there is one.
	time capture.Time
	// members are those of a line that is a JSON object. If the object is broken,
	// they are those before the break.
	members []member
	// isJSON says that the line is one whole JSON object.
	isJSON bool

	// names has a bit for each member's name, so that most look-ups fail at once.
	names    uint64
	asString string
}

// member is where a name, without its quotes, and its value are in the text.
type member struct {
	name, nameEnd, value, valueEnd uint32
	bit                            uint8
}

// noBreakSpace is what a space may become on its way through a ticket or a chat.
var noBreakSpace = []byte("\u00a0")

// hole is what a killed writer can leave. The next one's first line follows it, with no line end between.
var hole = []byte("\x00\x00")

var colour = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// set makes l the given text, keeping its buffers.
func (l *line) set(w *jsonwalk.Walker, number int, text []byte) {
	if bytes.IndexByte(text, 0x1b) >= 0 {
		text = colour.ReplaceAll(text, nil)
	}
	// Joined files have a byte order mark in their midst.
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	for n := len(text) - 1; n >= 0 && (text[n] == '\n' || text[n] == '\r' || text[n] == 0); n-- {
		text = text[:n]
	}
	*l = line{number: number, text: text, members: l.members[:0]}
	if start := bytes.TrimSpace(text); len(start) > 0 && start[0] == '{' {
		l.parse(w)
	}
	switch {
	case l.isJSON:
	case bytes.Contains(text, hole) || len(text) > 0 && text[0] == 0:
		l.set(w, number, text[bytes.LastIndexByte(text, 0)+1:])
	case bytes.Contains(text, noBreakSpace):
		l.set(w, number, bytes.ReplaceAll(text, noBreakSpace, []byte(" ")))
	}
}

func (l *line) parse(w *jsonwalk.Walker) {
	w.Reset(l.text)
	dec := w.Decoder()
	for w.Object(); w.More(); {
		name := w.Raw()
		nameEnd := uint32(dec.InputOffset())
		if value := w.Raw(); w.Err() == nil {
			l.members = append(l.members, member{})
			m, end := &l.members[len(l.members)-1], uint32(dec.InputOffset())
			m.name, m.nameEnd, m.bit = nameEnd-uint32(len(name))+1, nameEnd-1, nameBit(name[1:len(name)-1])
			m.value, m.valueEnd = end-uint32(len(value)), end
			l.names |= 1 << m.bit
		}
	}
	w.End()
	l.isJSON = w.Err() == nil
}

// brokenJSON reports whether the line starts as a JSON object, and is none.
func (l *line) brokenJSON() bool { return !l.isJSON && bytes.HasPrefix(l.text, []byte(`{"`)) }

// String returns the text, converted once however many dialects ask.
func (l *line) String() string {
	if l.asString == "" {
		l.asString = string(l.text)
	}
	return l.asString
}

// raw returns a member's value as written, or nil. Of repeated names the last
// counts, and a name in another letter case only if there is no exact one.
func (l *line) raw(name string) (value []byte) {
	bit := nameBit(name)
	if l.names&(1<<bit) == 0 {
		return nil
	}
	for i := len(l.members) - 1; i >= 0; i-- {
		if m := &l.members[i]; m.bit == bit {
			switch own := l.text[m.name:m.nameEnd]; {
			case string(own) == name:
				return l.text[m.value:m.valueEnd]
			case value == nil && strings.EqualFold(string(own), name):
				value = l.text[m.value:m.valueEnd]
			}
		}
	}
	return value
}

// nameBit is a number below 64 that is the same for a name in any letter case.
func nameBit[T string | []byte](name T) uint8 {
	if len(name) == 0 {
		return 0
	}
	return ((name[0]|0x20)*7 + (name[len(name)-1]|0x20)*3 + uint8(len(name))) % 64
}

// str returns the text of a member that is a string or a number, or "".
func (l *line) str(name string) string { return scalar(l.raw(name)) }

func scalar(raw []byte) string {
	switch {
	case len(raw) == 0 || raw[0] == '{' || raw[0] == '[' || raw[0] == 'n':
		return ""
	case raw[0] != '"':
		return string(raw)
	case bytes.IndexByte(raw, '\\') < 0:
		return string(raw[1 : len(raw)-1])
	}
	return string(jsonwalk.Unquote(nil, raw))
}

// idOf returns the JSON-RPC id that a value is, or "" if it is none.
func idOf(raw []byte) capture.ID {
	switch {
	case len(raw) == 0:
	case raw[0] == '"':
		return capture.StringID(scalar(raw))
	case raw[0] == '-' || raw[0] >= '0' && raw[0] <= '9':
		return wire.NumberID(raw)
	}
	return ""
}

// object returns a value that is a JSON object as a line, for its members.
func object(raw []byte) *line {
	l := new(line)
	l.set(new(jsonwalk.Walker), 0, raw)
	return l
}
