package http2

import (
	"maps"
	"slices"

	"golang.org/x/net/http2"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
	"mcpaudit/pcap/internal/blind"
	"mcpaudit/pcap/internal/tcp"
)

// maxStreams bounds the open streams of one connection. Servers allow a few hundred.
const maxStreams = 10_000

func (c *Conn) openStreams() []uint32 { return slices.Sorted(maps.Keys(c.streams)) }

func (c *Conn) takeRequestHeaders(block *headerBlock) {
	if block.stream <= c.lastOpened {
		// These are trailers.
		return
	}
	c.lastOpened = block.stream
	if len(c.streams) == maxStreams {
		c.conn.Note(blind.TooManyStreams, block.head.At, blind.HiddenWithRequest)
		return
	}
	c.streams[block.stream] = c.conn.Begin(&block.head)
}

func (c *Conn) takeResponseHeaders(block *headerBlock) {
	x := c.streams[block.stream]
	if x != nil && !x.Responded() && !block.head.IsInterim() {
		x.Respond(&block.head)
	}
}

func (c *Conn) takeData(from tcp.Side, at wire.Stamp, frame *http2.DataFrame) {
	x := c.streams[frame.StreamID]
	if x == nil {
		return
	}
	if c.conn.IsClient(from) {
		x.RequestData(frame.Data())
	} else if x.Responded() && len(frame.Data()) > 0 {
		x.ResponseData(at, frame.Data())
	}
	if frame.StreamEnded() {
		c.takeEndStream(from, at, frame.StreamID)
	}
}

func (c *Conn) takeEndStream(from tcp.Side, at wire.Stamp, id uint32) {
	x := c.streams[id]
	if x == nil {
		return
	}
	if !c.conn.IsClient(from) {
		end := capture.EndEOF
		if !x.Responded() || x.HasWrongLength() {
			// Either is an error to any client (RFC 9113, section 8.1.1).
			end = capture.EndError
		}
		c.end(id, at, end)
		return
	}
	x.RequestEnd()
	switch {
	case c.server().closed || id > c.lastAccepted:
		// The request crossed the server's farewell.
		c.end(id, at, capture.EndError)
	case c.server().lost:
		x.ResponseHole(at, true)
	}
}

func (c *Conn) takeReset(from tcp.Side, at wire.Stamp, frame *http2.RSTStreamFrame) {
	if c.streams[frame.StreamID] == nil {
		return
	}
	switch {
	case c.conn.IsClient(from):
		c.end(frame.StreamID, at, capture.EndClientAbort)
	case frame.ErrCode == http2.ErrCodeRefusedStream:
		c.refuse(frame.StreamID, at)
	default:
		c.end(frame.StreamID, at, capture.EndError)
	}
}

// takeGoAway ends the streams that the server says it never began. The others may still finish.
func (c *Conn) takeGoAway(at wire.Stamp, lastAccepted uint32) {
	if lastAccepted >= c.lastAccepted {
		return
	}
	c.lastAccepted = lastAccepted
	if lastAccepted >= c.lastOpened {
		return
	}
	for _, id := range c.openStreams() {
		if id > lastAccepted && !c.streams[id].Responded() {
			c.refuse(id, at)
		}
	}
}

func (c *Conn) refuse(id uint32, at wire.Stamp) {
	c.streams[id].Refuse(at)
	delete(c.streams, id)
}

// end closes a stream, and allows for what either side may have sent unseen.
func (c *Conn) end(id uint32, at wire.Stamp, end capture.End) {
	if c.client().lost || c.client().oneByteMissing {
		end |= capture.EndClientAbort
	}
	if c.server().lost || c.server().oneByteMissing {
		end |= capture.EndError
	}
	c.streams[id].Finish(at, end)
	delete(c.streams, id)
}

func (c *Conn) endAll(at wire.Stamp, end capture.End) {
	for _, id := range c.openStreams() {
		c.end(id, at, end)
	}
}
