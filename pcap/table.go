package pcap

import (
	"cmp"
	"container/list"
	"hash/crc32"
	"maps"
	"net/netip"
	"slices"
	"time"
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
)

// table finds the connection of each segment, and bounds what connections hold.
type table struct {
	rd    *reader
	conns map[addresses]*conn
	// firsts finds a connection by the first data that it carried.
	firsts map[fingerprint]*conn
	// waiting lists the connections that hold segments, longest waiter first.
	waiting list.List
	held    int
	closed  []*conn
}

// addresses are the two ends of a connection, the lower first.
type addresses [2]netip.AddrPort

// fingerprint is what address translation leaves unchanged in a segment.
type fingerprint struct {
	seq, ack, sum uint32
	size          int
}

// conn is one TCP connection.
type conn struct {
	addresses addresses
	opened    int // the number of its first packet
	tcp       reassembler
	http      dialog

	first     fingerprint
	firstTime int64
	// mirror says that this is another connection again, under other addresses.
	mirror, closed bool
	waiting        *list.Element
}

func newTable(rd *reader) *table {
	return &table{rd: rd, conns: map[addresses]*conn{}, firsts: map[fingerprint]*conn{}}
}

func (t *table) add(s *segment) {
	key, from := addresses{s.from, s.to}, side(0)
	if s.from.Compare(s.to) > 0 {
		key, from = addresses{s.to, s.from}, 1
	}
	c := t.conns[key]
	if c != nil && c.tcp.isForeign(from, s) {
		t.remove(c, true)
		c = nil
	}
	if c == nil {
		c = t.open(key, s)
	}
	if c.first.size == 0 && s.size() > 0 {
		t.identify(c, s)
	}
	before := c.tcp.held
	if c.mirror || c.http.unreadable {
		c.tcp.watch(from, s)
	} else {
		c.tcp.add(from, s)
		c.http.outbox.release()
	}
	t.account(c, before)
	for t.held > maxHeld {
		t.settle(t.waiting.Front().Value.(*conn))
	}
	if !c.closed && c.tcp.closed() {
		t.retire(c)
	}
}

func (t *table) open(key addresses, s *segment) *conn {
	c := &conn{addresses: key, opened: s.at.Record}
	c.http.init(t.rd, key, &c.tcp)
	t.conns[key] = c
	return c
}

// identify recognises the second sighting of a connection. With -i any, traffic
// to a container or through NAT is captured before and after its translation.
func (t *table) identify(c *conn, s *segment) {
	c.first = fingerprint{seq: s.seq, ack: s.ack, sum: crc32.ChecksumIEEE(s.data), size: s.size()}
	c.firstTime = s.at.Time.Nano
	if original := t.firsts[c.first]; original != nil && time.Duration(c.firstTime-original.firstTime).Abs() < copyDelay {
		c.mirror = true
		return
	}
	t.firsts[c.first] = c
}

// account notes what a connection holds now, given what it held before.
func (t *table) account(c *conn, before int) {
	t.held += c.tcp.held - before
	switch {
	case c.tcp.held > 0 && c.waiting == nil:
		c.waiting = t.waiting.PushBack(c)
	case c.tcp.held == 0 && c.waiting != nil:
		t.waiting.Remove(c.waiting)
		c.waiting = nil
	}
}

func (t *table) settle(c *conn) {
	before := c.tcp.held
	c.tcp.settle()
	t.account(c, before)
}

func (t *table) retire(c *conn) {
	c.closed = true
	if t.closed = append(t.closed, c); len(t.closed) <= maxClosed {
		return
	}
	oldest := t.closed[0]
	t.closed[0], t.closed = nil, t.closed[1:]
	if t.conns[oldest.addresses] == oldest {
		t.remove(oldest, true)
	}
}

// remove forgets a connection that is over, or that the capture shows no more of.
func (t *table) remove(c *conn, over bool) {
	t.settle(c)
	c.http.finish(over)
	delete(t.conns, c.addresses)
	if t.firsts[c.first] == c {
		delete(t.firsts, c.first)
	}
}

// finish ends the capture.
func (t *table) finish() {
	byAge := func(a, b *conn) int { return cmp.Compare(a.opened, b.opened) }
	for _, c := range slices.SortedFunc(maps.Values(t.conns), byAge) {
		t.remove(c, c.closed)
	}
}
