package pcap

import (
	"bytes"
	"cmp"
	"container/heap"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// side is one end of a connection: 0 or 1.
type side uint8

func (s side) other() side { return s ^ 1 }

// receiver takes both directions of a connection, in the order in which the
// two ends saw them.
type receiver interface {
	// dialed says which side opened the connection. It may be called again.
	dialed(by side, at wire.Stamp)
	data(from side, at wire.Stamp, data []byte)
	// gap stands for bytes that were sent and are not in the capture. Unless they
	// were snapped off a packet, the last of them may have been a FIN.
	gap(from side, at wire.Stamp, size int64, snapped bool)
	closed(by side, at wire.Stamp, reset bool)
	// client returns the side that sends requests, or 0 while that is unknown.
	client() side
}

// reassembler puts the segments of one connection in order. A segment is passed
// on after all that its sender had sent, and all that it acknowledges.
//
// gopacket's Assembler does not fit here. It orders each direction alone and
// ignores acknowledgements, which are the only trace of a lost last packet, and
// it drops a reset that follows a gap.
type reassembler struct {
	out    receiver
	halves [2]half
	// held is the cost in bytes of the segments that wait.
	held int
	// now is the time of the last thing passed on, and latest that of any packet.
	now    capture.Time
	latest int64
	reset  bool
}

// half is one direction. Its positions are sequence numbers that do not wrap.
type half struct {
	started bool
	// first is where the capture joined the stream, and next what is due.
	first, next int64
	// acked is the most that the other side has acknowledged.
	acked int64
	// bounced says that what follows acked was sent again in vain, or met a reset.
	bounced bool
	// fin is the position of the FIN, if finished.
	fin      int64
	finished bool
	waiting  pieces
}

// position places a sequence number in the stream. The first one starts it.
func (h *half) position(seq uint32) int64 {
	if !h.started {
		h.started, h.first, h.next, h.acked = true, int64(seq), int64(seq), int64(seq)
	}
	return h.next + int64(int32(seq-uint32(h.next)))
}

// piece is a segment at its position.
type piece struct {
	at    wire.Stamp
	start int64
	// after is the position in the other direction that it acknowledges.
	after   int64
	data    []byte
	snapped int
	flags   tcpFlags
}

// cost includes the piece itself, so that bare acknowledgements count too.
func (p *piece) cost() int { return len(p.data) + 128 }

// maxStray is how far before its start in the capture a stream's own segments can lie.
const maxStray = 16 << 20

// isForeign reports whether a segment is of a later connection between the same ports.
func (r *reassembler) isForeign(from side, s *segment) bool {
	h := &r.halves[from]
	if s.has(flagSYN) && !s.has(flagACK) && r.closed() && s.at.Time.Nano > r.latest {
		return true
	}
	if !h.started || s.has(flagRST) {
		return false
	}
	start := h.position(s.seq)
	if s.has(flagSYN) {
		return start+1 != h.first
	}
	return start < h.first-maxStray || h.finished && start > h.fin+1
}

// closed reports whether the connection has been seen to end.
func (r *reassembler) closed() bool {
	return r.reset || r.halves[0].finished && r.halves[1].finished
}

// watch follows a segment as far as isForeign and closed need, and passes nothing on.
func (r *reassembler) watch(from side, s *segment) {
	h := &r.halves[from]
	h.next = max(h.next, r.place(from, s).start)
	r.halves[0].waiting, r.halves[1].waiting, r.held = nil, nil, 0
}

func (r *reassembler) add(from side, s *segment) {
	if s.has(flagSYN) && s.has(flagACK) {
		r.out.dialed(from.other(), s.at)
	} else if s.has(flagSYN) {
		r.out.dialed(from, s.at)
	}
	p := r.place(from, s)
	if r.held == 0 && r.isDue(from, &p) {
		r.pass(from, &p)
		return
	}
	kept := p
	kept.data = bytes.Clone(p.data)
	r.held += kept.cost()
	heap.Push(&r.halves[from].waiting, &kept)
	r.passDue()
}

func (r *reassembler) place(from side, s *segment) piece {
	h, peer := &r.halves[from], &r.halves[from.other()]
	seq := s.seq
	if s.has(flagSYN) {
		seq++
	}
	p := piece{at: s.at, start: h.position(seq), data: s.data, snapped: s.snapped, flags: s.flags}
	if s.has(flagACK) && (peer.started || !s.has(flagRST)) {
		if p.after = peer.position(s.ack); s.has(flagRST) {
			// The acknowledgement of a reset is often made up, so it shows no gap.
			p.after = min(p.after, peer.next)
		}
		if p.after > peer.acked {
			peer.acked, peer.bounced = p.after, false
		}
	}
	end := p.start + int64(s.size())
	switch {
	case s.has(flagRST) && p.start >= h.acked-1:
		r.reset, peer.bounced = true, true
	case s.has(flagFIN):
		h.fin, h.finished = end, true
	}
	if s.size() > 0 && h.acked < end && end <= h.next && time.Duration(s.at.Time.Nano-r.now.Nano) > copyDelay {
		h.bounced = true
	}
	r.latest = max(r.latest, s.at.Time.Nano)
	return p
}

func (r *reassembler) isDue(from side, p *piece) bool {
	return p.start <= r.halves[from].next && p.after <= r.halves[from.other()].next
}

// earliest returns the side whose first waiting piece was captured first, among those that fit.
func (r *reassembler) earliest(fits func(side, *piece) bool) (from side, p *piece) {
	for s := range side(2) {
		if head := r.halves[s].waiting.head(); head != nil && fits(s, head) && (p == nil || head.at.Record < p.at.Record) {
			from, p = s, head
		}
	}
	return from, p
}

func (r *reassembler) passDue() {
	for from, p := r.earliest(r.isDue); p != nil; from, p = r.earliest(r.isDue) {
		r.passHead(from)
	}
}

func (r *reassembler) passHead(from side) {
	p := heap.Pop(&r.halves[from].waiting).(*piece)
	r.held -= p.cost()
	r.pass(from, p)
}

// settle stops waiting for what is missing, and passes on all that is held.
func (r *reassembler) settle() {
	for r.held > 0 {
		from, p := r.earliest(func(side, *piece) bool { return true })
		peer := &r.halves[from.other()]
		needed := p.after
		if head := peer.waiting.head(); head != nil {
			needed = min(needed, head.start)
		}
		switch {
		case p.start > r.halves[from].next:
			r.skip(from, p.start, p.at)
		case needed > peer.next:
			r.skip(from.other(), needed, p.at)
		default:
			// Each side waits for the other, as when only a retransmission was
			// captured. A request comes before its response.
			r.passHead(r.out.client())
		}
		r.passDue()
	}
}

// skip gives up on a direction's bytes up to a position that a later packet shows.
func (r *reassembler) skip(from side, to int64, shown wire.Stamp) {
	h := &r.halves[from]
	size := to - h.next
	h.next = to
	if r.now.Nano != 0 {
		shown.Time = capture.Between(r.now, shown.Time)
	}
	r.out.gap(from, shown, size, false)
}

// pass hands on what is new in a piece.
func (r *reassembler) pass(from side, p *piece) {
	h := &r.halves[from]
	if p.flags&flagRST != 0 {
		// The receiver ignores a reset from before what it has acknowledged (RFC 5961).
		if p.start >= min(h.acked, h.next)-1 {
			r.out.closed(from, r.advance(p.at), true)
		}
		return
	}
	kept := p.start + int64(len(p.data))
	if h.next < kept {
		fresh := p.data[h.next-p.start:]
		h.next = kept
		r.out.data(from, r.advance(p.at), fresh)
	}
	end := kept + int64(p.snapped)
	if size := end - h.next; size > 0 {
		h.next = end
		r.out.gap(from, r.advance(p.at), size, true)
	}
	if p.flags&flagFIN != 0 && h.next == end {
		h.next++
		r.out.closed(from, r.advance(p.at), false)
	}
}

// advance returns when a piece took effect: not before those that it waited for.
func (r *reassembler) advance(at wire.Stamp) wire.Stamp {
	if at.Time.Nano < r.now.Nano {
		at.Time = r.now
	}
	r.now = at.Time
	return at
}

// pieces is a heap by position, and then by order of capture.
type pieces []*piece

func (h pieces) head() *piece {
	if len(h) == 0 {
		return nil
	}
	return h[0]
}

func (h pieces) Len() int      { return len(h) }
func (h pieces) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *pieces) Push(p any)   { *h = append(*h, p.(*piece)) }

func (h pieces) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].start, h[j].start), cmp.Compare(h[i].at.Record, h[j].at.Record)) < 0
}

func (h *pieces) Pop() any {
	last := len(*h) - 1
	p := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return p
}
