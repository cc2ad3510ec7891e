// Package http2 reads HTTP/2 (RFC 9113) from the two byte streams of a
// connection. x/net parses the frames and their headers; this package follows
// each stream to its end.
package http2

import (
	"math"

	"golang.org/x/net/http2"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
	"mcpaudit/pcap/internal/blind"
	"mcpaudit/pcap/internal/exchange"
	"mcpaudit/pcap/internal/framing"
	"mcpaudit/pcap/internal/tcp"
)

// Conn is the HTTP/2 of one connection.
type Conn struct {
	conn       *exchange.Conn
	directions [2]direction
	// prefaceLeft is what has yet to come of the client's preface.
	prefaceLeft string

	// streams are the open ones, by id.
	streams map[uint32]*exchange.Exchange
	// early holds what the server has done on those that it refused before their request was whole.
	early map[uint32]*exchange.EarlyReply
	// lastOpened is the highest id that the client has used.
	lastOpened uint32
	// lastAccepted is the highest id that the server will answer, by its GOAWAY.
	lastAccepted uint32
}

// direction is what one side sends.
type direction struct {
	frames  framing.Splitter
	headers headerReader
	closed  bool
	// oneByteMissing says that a FIN may be missing, which more data would disprove.
	oneByteMissing bool
	// lost says that nothing more can be read. Whatever is missing may have changed
	// the header table, and later headers would then decode to wrong values.
	lost bool
}

// New returns the reader of a connection whose client is known, from its first bytes on.
// After "Upgrade: h2c", upgraded is the request that asked for it; otherwise it is nil.
func New(conn *exchange.Conn, upgraded *exchange.Exchange) *Conn {
	c := &Conn{
		conn: conn, prefaceLeft: Preface, streams: map[uint32]*exchange.Exchange{}, lastAccepted: math.MaxUint32,
		early: map[uint32]*exchange.EarlyReply{},
	}
	if upgraded != nil {
		c.streams[1] = upgraded
		c.lastOpened = 1
	}
	return c
}

func (c *Conn) client() *direction { return &c.directions[c.conn.Client()] }
func (c *Conn) server() *direction { return &c.directions[c.conn.Server()] }

// listensTo reports whether a side's bytes still matter. A client's do after the
// server has closed, since a request can cross the close of an idle connection.
func (c *Conn) listensTo(from tcp.Side) bool {
	return !c.directions[from].closed && !c.directions[from].lost && !c.client().closed
}

// Data implements [tcp.Stream].
func (c *Conn) Data(from tcp.Side, at wire.Stamp, data []byte) {
	if !c.listensTo(from) {
		return
	}
	if c.directions[from].oneByteMissing {
		c.conn.Note(blind.PacketsLost, at, c.hiddenWith(from))
		c.lose(from, at)
		return
	}
	if ok := c.read(from, at, data); !ok {
		c.conn.Note(blind.NotHTTP2, at, c.hiddenWith(from))
		c.lose(from, at)
	}
}

// read reports whether data is HTTP/2 within the limits.
func (c *Conn) read(from tcp.Side, at wire.Stamp, data []byte) bool {
	if c.conn.IsClient(from) {
		n := min(len(data), len(c.prefaceLeft))
		if string(data[:n]) != c.prefaceLeft[:n] {
			return false
		}
		c.prefaceLeft = c.prefaceLeft[n:]
		data = data[n:]
	}
	parser := frameParsers.Get().(*frameParser)
	defer frameParsers.Put(parser)
	return c.directions[from].frames.Split(frameFormat, data, func(raw []byte) bool {
		// Nothing may come between a header block's frames, and they alone continue one.
		inBlock := c.directions[from].headers.block != nil
		if inBlock != (frameType(raw) == http2.FrameContinuation) {
			return false
		}
		if !affectsStreams(frameType(raw)) {
			return true
		}
		frame, err := parser.parse(raw)
		return err == nil && c.takeFrame(from, at, frame)
	})
}

func affectsStreams(kind http2.FrameType) bool {
	switch kind {
	case http2.FrameData, http2.FrameHeaders, http2.FrameContinuation, http2.FramePushPromise,
		http2.FrameRSTStream, http2.FrameGoAway:
		return true
	}
	return false
}

// takeFrame reports whether the direction can be read on.
func (c *Conn) takeFrame(from tcp.Side, at wire.Stamp, frame http2.Frame) bool {
	headers := &c.directions[from].headers
	switch frame := frame.(type) {
	case *http2.HeadersFrame:
		headers.begin(at, frame.StreamID, frame.StreamEnded())
		return c.takeFragment(from, at, frame.HeaderBlockFragment(), frame.HeadersEnded())
	case *http2.PushPromiseFrame:
		// No stream has the id 0, so these headers only keep the table right.
		headers.begin(at, 0, false)
		return c.takeFragment(from, at, frame.HeaderBlockFragment(), frame.HeadersEnded())
	case *http2.ContinuationFrame:
		return c.takeFragment(from, at, frame.HeaderBlockFragment(), frame.HeadersEnded())
	case *http2.DataFrame:
		c.takeDataInTurn(from, at, frame)
	case *http2.RSTStreamFrame:
		id, code := frame.StreamID, frame.ErrCode
		c.inTurn(from, id, 0, func() { c.takeReset(from, at, id, code) })
	case *http2.GoAwayFrame:
		if !c.conn.IsClient(from) {
			c.takeGoAway(at, frame.LastStreamID)
		}
	}
	return true
}

func (c *Conn) takeFragment(from tcp.Side, at wire.Stamp, fragment []byte, last bool) bool {
	headers := &c.directions[from].headers
	if ok := headers.add(fragment); !ok {
		return false
	}
	if !last {
		return true
	}
	block, whole := headers.end()
	if !whole {
		return false
	}
	if c.conn.IsClient(from) {
		c.takeRequestHeaders(block)
	} else {
		c.mayHold(block)
		c.inTurn(from, block.stream, 0, func() { c.takeResponseHeaders(block) })
	}
	if block.endsStream {
		c.inTurn(from, block.stream, 0, func() { c.takeEndStream(from, at, block.stream) })
	}
	return true
}

// Gap implements [tcp.Stream].
func (c *Conn) Gap(from tcp.Side, at wire.Stamp, gap tcp.Gap) {
	if !c.listensTo(from) {
		return
	}
	d := &c.directions[from]
	if gap.MayBeFIN() && !d.frames.Holds() && !d.oneByteMissing {
		d.oneByteMissing = true
		return
	}
	c.conn.NoteGap(gap, at, c.hiddenWith(from))
	c.lose(from, at)
}

// hiddenWith returns what a side's unreadable bytes may have been.
func (c *Conn) hiddenWith(from tcp.Side) capture.Hidden {
	if c.conn.IsClient(from) {
		return blind.HiddenWithRequest
	}
	return blind.HiddenWithStream
}

// lose gives up on one direction. The other can still be read.
func (c *Conn) lose(from tcp.Side, at wire.Stamp) {
	c.releaseAllEarly()
	c.directions[from].frames.Reset()
	c.directions[from] = direction{lost: true}
	for _, id := range c.openStreams() {
		if c.conn.IsClient(from) {
			c.streams[id].RequestHole()
		} else {
			c.streams[id].ResponseHole(at, true)
		}
	}
}

// Closed implements [tcp.Stream]. It ends every stream that is still open.
func (c *Conn) Closed(by tcp.Side, at wire.Stamp, _ bool) {
	c.releaseAllEarly()
	end := capture.EndError
	if c.conn.IsClient(by) && !c.server().closed {
		end = capture.EndClientAbort
	}
	c.endAll(at, end)
	c.directions[by].frames.Reset()
	c.directions[by] = direction{closed: true}
}

// Finish implements [tcp.Stream].
func (c *Conn) Finish(at wire.Stamp, over bool) {
	c.releaseAllEarly()
	switch {
	case c.server().closed:
		c.endAll(at, capture.EndError)
	case over && len(c.streams) > 0:
		// Its ports are in use again, so its close is missing, and perhaps more.
		c.conn.Note(blind.PacketsLost, at, 0)
		for _, id := range c.openStreams() {
			lost := c.streams[id].LastSeen()
			lost.Time = lost.Time.Onward()
			c.streams[id].ResponseHole(lost, true)
			c.end(id, lost, capture.EndError|capture.EndClientAbort)
		}
	default:
		c.endAll(at, capture.EndOpen)
	}
}
