package http2

import (
	"bytes"
	"net/http"

	"golang.org/x/net/http2"

	"mcpaudit/internal/wire"
	"mcpaudit/pcap/internal/exchange"
	"mcpaudit/pcap/internal/tcp"
)

// mayHold starts to hold what the server does on a stream, if a head refuses its unfinished request.
func (c *Conn) mayHold(block *headerBlock) {
	x := c.streams[block.stream]
	if x != nil && x.AwaitsBody() && block.head.Status > http.StatusOK && c.early[block.stream] == nil {
		c.early[block.stream] = new(exchange.EarlyReply)
	}
}

// inTurn takes a step of a side on a stream, or holds it. It has so many bytes of data.
func (c *Conn) inTurn(from tcp.Side, id uint32, size int, step func()) {
	held := c.early[id]
	if held == nil || c.conn.IsClient(from) {
		step()
		return
	}
	held.Hold(frameHeadSize+size, step)
	if held.IsFull() {
		c.releaseEarly(id)
	}
}

// frameHeadSize makes a frame without data count too.
const frameHeadSize = 9

func (c *Conn) takeDataInTurn(from tcp.Side, at wire.Stamp, frame *http2.DataFrame) {
	id, data, isLast := frame.StreamID, frame.Data(), frame.StreamEnded()
	if c.early[id] != nil {
		data = bytes.Clone(data)
	}
	c.inTurn(from, id, len(data), func() { c.takeData(from, at, id, data, isLast) })
}

// releaseEarly goes through all that is held of a stream.
func (c *Conn) releaseEarly(id uint32) {
	held := c.early[id]
	if held == nil {
		return
	}
	delete(c.early, id)
	held.Release()
}

func (c *Conn) releaseAllEarly() {
	for _, id := range c.openStreams() {
		c.releaseEarly(id)
	}
}
