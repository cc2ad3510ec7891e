package tcp

import (
	"cmp"
	"container/list"
	"hash/crc32"
	"maps"
	"net/netip"
	"slices"
	"time"

	"mcpaudit/internal/wire"
)

const (
	// maxHeld bounds the segments that wait for an earlier one, in bytes over all
	// connections. It is several times the largest default TCP window.
	maxHeld = 32 << 20
	// maxClosed is the number of closed connections that are remembered, so that
	// a late retransmission does not count as a new request.
	maxClosed = 4096
	// copyDelay is the longest that a packet takes to cross the capturing host.
	copyDelay = 100 * time.Millisecond
	// captureJitter is more than a capture on several processors or interfaces misorders its packets by.
	captureJitter = 10 * time.Millisecond
)

// Table finds the connection of each segment, and bounds what connections hold.
type Table struct {
	newHandler func(*Conn) Handler
	conns      map[addresses]*Conn
	// byFirstData finds a connection by the first data that it carried.
	byFirstData map[fingerprint]*Conn
	// waiting lists the connections that hold segments, longest waiter first.
	waiting list.List
	held    int
	closed  []*Conn
	// Misordered is the number of the first packet that is older than the part of its connection before it, or 0.
	Misordered int
}

// addresses are the two ends of a connection by [Side], the lower first.
type addresses [2]netip.AddrPort

// fingerprint is what address translation leaves unchanged in a segment.
type fingerprint struct {
	seq, ack, sum uint32
	size          int
}

// Conn is one TCP connection.
type Conn struct {
	addresses   addresses
	firstPacket int
	// joinedAt is the time of its first packet, if that was not its start.
	joinedAt    int64
	reassembler reassembler

	firstData     fingerprint
	firstDataTime int64
	ignored       bool
	closed        bool
	waiting       *list.Element
}

// Address returns the address of one end.
func (c *Conn) Address(of Side) netip.AddrPort { return c.addresses[of] }

// FirstPacket returns the number of the connection's first packet in the capture.
func (c *Conn) FirstPacket() int { return c.firstPacket }

// Accepted reports whether the server was seen to accept the connection.
func (c *Conn) Accepted() bool { return c.reassembler.accepted }

// Mark returns the position after all that has been passed on of one side's bytes.
func (c *Conn) Mark(from Side) Mark {
	direction := &c.reassembler.directions[from]
	return Mark{direction: direction, position: direction.next}
}

// Ignore says that later segments are of no use, so that none need be held.
// The handler is still finished.
func (c *Conn) Ignore() { c.ignored = true }

// NewTable returns a Table that calls newHandler for each connection.
func NewTable(newHandler func(*Conn) Handler) *Table {
	return &Table{newHandler: newHandler, conns: map[addresses]*Conn{}, byFirstData: map[fingerprint]*Conn{}}
}

// Add takes the capture's next segment.
func (t *Table) Add(s *Segment) {
	c, from := t.find(s)
	if c.firstData.size == 0 && s.size() > 0 {
		t.ignoreIfCopy(c, s)
	}
	heldBefore := c.reassembler.held
	if c.ignored {
		c.reassembler.watch(from, s)
	} else {
		c.reassembler.add(from, s)
		c.reassembler.out.Acknowledged()
	}
	t.account(c, heldBefore)
	for t.held > maxHeld {
		t.settle(t.waiting.Front().Value.(*Conn))
	}
	if !c.closed && c.reassembler.closed() {
		t.retire(c, s.At)
	}
}

// find returns a segment's connection, which may be a new one, and its sender.
func (t *Table) find(s *Segment) (*Conn, Side) {
	key, from := addresses{s.From, s.To}, Side(0)
	if s.From.Compare(s.To) > 0 {
		key, from = addresses{s.To, s.From}, 1
	}
	if c := t.conns[key]; c != nil {
		if s.At.Time.Recorded && time.Duration(c.joinedAt-s.At.Time.Nano) > captureJitter && t.Misordered == 0 {
			t.Misordered = s.At.Record
		}
		if !c.reassembler.isOfLaterConnection(from, s) {
			return c, from
		}
		t.remove(c, s.At, true)
	}
	c := &Conn{addresses: key, firstPacket: s.At.Record}
	if s.Flags&SYN == 0 {
		c.joinedAt = s.At.Time.Nano
	}
	c.reassembler.out = t.newHandler(c)
	t.conns[key] = c
	return c, from
}

// ignoreIfCopy recognises the second sighting of a connection. With -i any, traffic
// to a container or through NAT is captured before and after its translation.
func (t *Table) ignoreIfCopy(c *Conn, s *Segment) {
	c.firstData = fingerprint{seq: s.Seq, ack: s.Ack, sum: crc32.ChecksumIEEE(s.Data), size: s.size()}
	c.firstDataTime = s.At.Time.Nano
	original := t.byFirstData[c.firstData]
	if original != nil && time.Duration(c.firstDataTime-original.firstDataTime).Abs() < copyDelay {
		c.Ignore()
		return
	}
	t.byFirstData[c.firstData] = c
}

// account notes what a connection holds now, given what it held before.
func (t *Table) account(c *Conn, heldBefore int) {
	held := c.reassembler.held
	t.held += held - heldBefore
	switch {
	case held > 0 && c.waiting == nil:
		c.waiting = t.waiting.PushBack(c)
	case held == 0 && c.waiting != nil:
		t.waiting.Remove(c.waiting)
		c.waiting = nil
	}
}

func (t *Table) settle(c *Conn) {
	heldBefore := c.reassembler.held
	c.reassembler.settle()
	t.account(c, heldBefore)
}

// retire remembers a closed connection, in place of the oldest.
func (t *Table) retire(c *Conn, now wire.Stamp) {
	c.closed = true
	t.closed = append(t.closed, c)
	if len(t.closed) <= maxClosed {
		return
	}
	oldest := t.closed[0]
	t.closed[0] = nil
	t.closed = t.closed[1:]
	if t.conns[oldest.addresses] == oldest {
		t.remove(oldest, now, true)
	}
}

// remove forgets a connection that is over, or that the capture shows no more of.
func (t *Table) remove(c *Conn, now wire.Stamp, over bool) {
	t.settle(c)
	c.reassembler.out.Finish(now, over)
	delete(t.conns, c.addresses)
	if t.byFirstData[c.firstData] == c {
		delete(t.byFirstData, c.firstData)
	}
}

// Finish ends the capture at its last packet.
func (t *Table) Finish(last wire.Stamp) {
	byAge := func(a, b *Conn) int { return cmp.Compare(a.firstPacket, b.firstPacket) }
	for _, c := range slices.SortedFunc(maps.Values(t.conns), byAge) {
		t.remove(c, last, c.closed)
	}
}
