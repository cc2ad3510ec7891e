package logs

import (
	"bytes"
	"strings"

	"mcpaudit/capture"
)

// hostLine is a line of the form "TIME [LEVEL] TEXT", which several hosts write.
type hostLine struct {
	// time is empty in a log that has none.
	time, level, text []byte
}

// hostTimeWidth is the room for a time in any spelling.
const hostTimeWidth = 48

// tagged splits a line at its level, and reports whether it has one.
func tagged(text []byte) (hostLine, bool) {
	text = bytes.TrimLeft(text, " \t")
	open := bytes.IndexByte(text[:min(len(text), hostTimeWidth)], '[')
	if open < 0 || text[0] == '{' {
		return hostLine{}, false
	}
	width := bytes.Index(text[open:min(len(text), open+len("[warning] "))], []byte("] "))
	if width < 0 {
		return hostLine{}, false
	}
	l := hostLine{time: bytes.TrimSpace(text[:open]), level: text[open+1 : open+width], text: text[open+width+len("] "):]}
	return l, hostLevel(l.level)
}

func hostLevel(tag []byte) bool {
	for _, level := range [...]string{"info", "debug", "error", "trace", "warning", "warn"} {
		if len(tag) == len(level) && strings.EqualFold(string(tag), level) {
			return true
		}
	}
	return false
}

// hostTime takes what stands before a line's tags as its time. A prefix that is
// no time of day at all, such as a label, leaves the line untimed.
func (s *stream) hostTime(prefix []byte) {
	if bytes.Count(prefix, []byte(":")) >= 2 {
		s.stamp(string(prefix))
	}
}

// isEcho reports whether a line of a server's stderr is its own copy of a
// message, which is no second conversation.
func isEcho(l *line) bool {
	return l.raw("jsonrpc") != nil || startsWith(l.text, `read: {"jsonrpc"`, `write: {"jsonrpc"`)
}

// hostRecord is an error whose text may go on in lines without a prefix, as an
// HTTP body does. It is held until the next line that has one.
type hostRecord struct {
	text []byte
	line int
	time capture.Time
	take func(text string)
}

// hostRecordSize is enough for the title of an error page, or a JSON-RPC error.
const hostRecordSize = 4 << 10

func (h *hostRecord) hold(s *stream, text string, take func(string)) {
	*h = hostRecord{text: append(h.text[:0], text...), line: s.line, time: s.now, take: take}
}

// more adds a line, which is not claimed, since it can look like anything.
func (h *hostRecord) more(text []byte) {
	if h.take != nil && len(h.text) < hostRecordSize {
		h.text = append(append(h.text, '\n'), text...)
	}
}

// flush reads the record as of its first line.
func (h *hostRecord) flush(s *stream) {
	if h.take == nil {
		return
	}
	line, now := s.line, s.now
	s.line, s.now = h.line, h.time
	h.take(string(h.text))
	s.line, s.now, h.take = line, now, nil
}
