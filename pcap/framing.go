package pcap

import (
	"bytes"
	"math"
	"regexp"
	"strconv"

	"mcpaudit/internal/wire"
)

// maxHead bounds a message's headers, as net/http does. Other servers allow less.
const maxHead = 1 << 20

// listener takes the parts of the HTTP messages of one direction.
type listener interface {
	// begin takes a head, and reports whether a body may follow it.
	begin(from side, h *head) bool
	body(from side, at wire.Stamp, data []byte)
	// hole says that a part of the current message is missing. If adrift, its end may have been.
	hole(from side, at wire.Stamp, adrift bool)
	// rejoined says that the current message goes on after a hole that left it adrift.
	rejoined(from side)
	end(from side, at wire.Stamp)
	// stray takes bytes that belong to no known message.
	stray(from side, at wire.Stamp, data []byte)
	// malformed says that the bytes are not HTTP, or that a head is past maxHead.
	malformed(from side, at wire.Stamp)
}

// framer splits one direction into HTTP/1 messages (RFC 9112). Unlike net/http
// it is fed packet by packet, and finds its place again after a gap.
type framer struct {
	out   listener
	from  side
	state framing
	// line is the start of a line whose end has not come, and lineAt where it began.
	line   []byte
	lineAt wire.Stamp
	head   *head
	// left counts down the bytes of a body or a chunk, or those allowed for a head.
	left int64
}

type framing uint8

const (
	// seekHead is out of step. Without pipelining, a message starts a packet.
	seekHead framing = iota
	// seekChunk is out of step within a chunked body, whose chunks mostly start a packet too.
	seekChunk
	atStart
	inHeaders
	inBody
	inBodyUntilClose
	atChunkSize
	inChunk
	atChunkEnd
	inTrailers
)

var chunkStart = regexp.MustCompile(`^[[:xdigit:]]{1,8}\r\n`)

func (f *framer) feed(at wire.Stamp, data []byte) {
	switch {
	case f.state > seekChunk:
	case startsHead(data):
		f.state = atStart
	case f.state == seekChunk && chunkStart.Match(data):
		f.state = atChunkSize
		f.out.rejoined(f.from)
	}
	for len(data) > 0 {
		switch f.state {
		case seekHead, seekChunk:
			f.out.stray(f.from, at, data)
			return
		case inBody, inBodyUntilClose, inChunk:
			n := min(int64(len(data)), f.left)
			f.out.body(f.from, at, data[:n])
			f.consume(at, n)
			data = data[n:]
		default:
			data = f.feedLine(at, data)
		}
	}
}

// consume counts bytes of a body or a chunk.
func (f *framer) consume(at wire.Stamp, n int64) {
	switch f.left -= n; {
	case f.left > 0:
	case f.state == inChunk:
		f.state = atChunkEnd
	default:
		f.end(at)
	}
}

func (f *framer) end(at wire.Stamp) {
	f.state = atStart
	f.out.end(f.from, at)
}

// feedLine takes data up to the end of a line, and returns the rest.
func (f *framer) feedLine(at wire.Stamp, data []byte) []byte {
	line, rest, whole := bytes.Cut(data, []byte("\n"))
	if len(f.line) == 0 {
		f.lineAt = at
	}
	if len(f.line) > 0 || !whole {
		f.line = append(f.line, line...)
		line = f.line
	}
	if whole {
		f.line = nil
	}
	if len(line) > maxHead || whole && !f.takeLine(at, bytes.TrimSuffix(line, []byte("\r"))) {
		f.lose(seekHead)
		f.out.malformed(f.from, at)
	}
	return rest
}

// takeLine reports whether the line fits where it stands.
func (f *framer) takeLine(at wire.Stamp, line []byte) (ok bool) {
	switch blank := len(line) == 0; {
	case f.state == atStart && !blank:
		f.head, ok = parseStart(f.lineAt, line)
		f.state, f.left = inHeaders, maxHead
		return ok
	case f.state == inHeaders && !blank:
		f.left -= int64(len(line))
		return f.left >= 0 && f.head.add(line)
	case f.state == inHeaders:
		f.beginBody(at)
	case f.state == atChunkSize:
		return f.beginChunk(line)
	case f.state == atChunkEnd:
		f.state = atChunkSize
		return blank
	case f.state == inTrailers && blank:
		f.end(at)
	}
	return true
}

func (f *framer) beginBody(at wire.Stamp) {
	h := f.head
	f.head = nil
	switch {
	case !f.out.begin(f.from, h):
		f.end(at)
	case h.chunked:
		f.state = atChunkSize
	case h.length > 0:
		f.state, f.left = inBody, h.length
	case h.length < 0 && !h.isRequest():
		f.state, f.left = inBodyUntilClose, math.MaxInt64
	default:
		f.end(at)
	}
}

func (f *framer) beginChunk(line []byte) bool {
	digits, _, _ := bytes.Cut(line, []byte(";"))
	size, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, 62)
	if f.state, f.left = inChunk, int64(size); size == 0 {
		f.state = inTrailers
	}
	return err == nil
}

// skip passes over bytes that the capture lacks.
func (f *framer) skip(at wire.Stamp, size int64) {
	switch f.state {
	case inBody, inBodyUntilClose, inChunk:
		n := min(size, f.left)
		f.out.hole(f.from, at, false)
		if f.consume(at, n); n < size {
			f.skip(at, size-n)
		}
		return
	case atChunkSize, atChunkEnd, seekChunk:
		f.lose(seekChunk)
	default:
		f.interrupt()
	}
	f.out.hole(f.from, at, true)
}

// interrupt passes on as much of a head as has come, and gives up on the rest.
func (f *framer) interrupt() {
	if h := f.head; h != nil {
		h.cut = true
		f.out.begin(f.from, h)
	}
	f.lose(seekHead)
}

func (f *framer) lose(seek framing) { f.state, f.line, f.head = seek, nil, nil }
