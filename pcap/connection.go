package pcap

import (
	"bytes"
	"encoding/binary"

	"mcpaudit/internal/wire"
	"mcpaudit/pcap/internal/exchange"
	"mcpaudit/pcap/internal/sniff"
	"mcpaudit/pcap/internal/tcp"
	"mcpaudit/pcap/internal/tls"
)

// connection is the [tcp.Handler] of one connection. It deals with the opening,
// which is the same for every protocol, and leaves the rest to a sniffer.
type connection struct {
	*exchange.Conn
	keyring *tls.Keyring
	// dial is the packet that opened the connection, if that was captured.
	dial wire.Stamp
	// content is nil until either side has sent more than the opening.
	content tcp.Stream
}

func (c *connection) dialed() bool { return c.dial.Record != 0 }

// stream returns the reader of the connection's content.
func (c *connection) stream() tcp.Stream {
	if c.content == nil {
		c.content = sniff.New(c.Conn, c.keyring, c.dialed())
	}
	return c.content
}

func (c *connection) Dialed(by tcp.Side, at wire.Stamp) {
	if !c.Oriented() {
		c.Orient(by)
		c.dial = at
	}
}

func (c *connection) Data(from tcp.Side, at wire.Stamp, data []byte) {
	if c.content == nil && c.dialed() {
		data = skipProxyHeader(data)
	}
	c.CountPacket()
	stream := c.stream()
	if len(data) > 0 {
		stream.Data(from, at, data)
	}
}

func (c *connection) Gap(from tcp.Side, at wire.Stamp, gap tcp.Gap) { c.stream().Gap(from, at, gap) }

func (c *connection) Closed(by tcp.Side, at wire.Stamp, reset bool) {
	if reset && c.content == nil && c.dialed() && !c.IsClient(by) {
		c.Refused(c.dial)
	}
	c.stream().Closed(by, at, reset)
}

func (c *connection) Finish(at wire.Stamp, over bool) {
	if c.content == nil && c.dialed() {
		c.Unanswered(c.dial, at)
	}
	c.stream().Finish(at, over)
	c.Flush(at, over)
}

// skipProxyHeader returns a connection's first packet without the PROXY protocol
// header that a load balancer may put there.
//
// https://www.haproxy.org/download/2.1/doc/proxy-protocol.txt
func skipProxyHeader(data []byte) []byte {
	// PROXY TCP4 10.0.0.9 10.0.0.2 50000 443\r\n
	if bytes.HasPrefix(data, []byte("PROXY ")) {
		_, rest, _ := bytes.Cut(data, []byte("\n"))
		return rest
	}
	const binarySignature, binaryHeaderSize = "\r\n\r\n\x00\r\nQUIT\n", 16
	if len(data) >= binaryHeaderSize && bytes.HasPrefix(data, []byte(binarySignature)) {
		size := binaryHeaderSize + int(binary.BigEndian.Uint16(data[binaryHeaderSize-2:]))
		return data[min(size, len(data)):]
	}
	return data
}
