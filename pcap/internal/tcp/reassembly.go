package tcp

import (
	"bytes"
	"cmp"
	"container/heap"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// reassembler puts the segments of one connection in order. A segment is passed
// on after all that its sender had sent, and all that it acknowledges.
//
// gopacket's Assembler does not fit here. It orders each direction alone and
// ignores acknowledgements, which are the only trace of a lost last packet, and
// it drops a reset that follows a gap.
type reassembler struct {
	out        Handler
	directions [2]direction
	// held is the cost in bytes of the segments that wait.
	held int
	// now is the time of the last thing passed on, and latest that of any packet.
	now    capture.Time
	latest int64
	reset  bool
	// accepted says that the server has replied to the SYN with its own.
	accepted bool
}

// direction is what one side sends. Its positions are sequence numbers that do not wrap.
type direction struct {
	started bool
	// first is where the capture joined the stream, and next what is due.
	first, next int64
	// acknowledged is the most that the other side has acknowledged.
	acknowledged int64
	// bounced says that what follows acknowledged was sent again in vain, or met a reset.
	bounced bool
	// fin is the position of the FIN, if finished.
	fin      int64
	finished bool
	waiting  pieces
}

// position places a sequence number in the stream. The first one starts it.
func (d *direction) position(seq uint32) int64 {
	if !d.started {
		d.started = true
		d.first = int64(seq)
		d.next = d.first
		d.acknowledged = d.first
	}
	return d.next + int64(int32(seq-uint32(d.next)))
}

// piece is a segment at its position.
type piece struct {
	at    wire.Stamp
	start int64
	// after is the position in the other direction that it acknowledges.
	after   int64
	data    []byte
	snapped int
	flags   Flags
}

// cost includes the piece itself, so that bare acknowledgements count too.
func (p *piece) cost() int { return len(p.data) + 128 }

// maxLookBack is how far before its start in the capture a stream's own segments can lie.
const maxLookBack = 16 << 20

// isOfLaterConnection reports whether a segment is of a later connection between the same ports.
func (r *reassembler) isOfLaterConnection(from Side, s *Segment) bool {
	own := &r.directions[from]
	dials := s.has(SYN) && !s.has(ACK)
	if dials && r.closed() && s.At.Time.Nano > r.latest {
		return true
	}
	if !own.started || s.has(RST) {
		return false
	}
	start := own.position(s.Seq)
	if s.has(SYN) {
		return start+1 != own.first
	}
	afterFIN := own.finished && start > own.fin+1
	return afterFIN || start < own.first-maxLookBack
}

// closed reports whether the connection has been seen to end.
func (r *reassembler) closed() bool {
	return r.reset || (r.directions[0].finished && r.directions[1].finished)
}

// watch follows a segment as far as isOfLaterConnection and closed need, and passes nothing on.
func (r *reassembler) watch(from Side, s *Segment) {
	own := &r.directions[from]
	p := r.place(from, s)
	own.next = max(own.next, p.start)
	r.directions[0].waiting = nil
	r.directions[1].waiting = nil
	r.held = 0
}

func (r *reassembler) add(from Side, s *Segment) {
	switch {
	case s.has(SYN) && s.has(ACK):
		r.accepted = true
		r.out.Dialed(from.Other(), s.At)
	case s.has(SYN):
		r.out.Dialed(from, s.At)
	}
	p := r.place(from, s)
	if r.held == 0 && r.isDue(from, &p) {
		r.pass(from, &p)
		return
	}
	kept := p
	kept.data = bytes.Clone(p.data)
	r.held += kept.cost()
	heap.Push(&r.directions[from].waiting, &kept)
	r.passDue()
}

// place finds a segment's position, and notes what it says about both directions.
func (r *reassembler) place(from Side, s *Segment) piece {
	own, peer := &r.directions[from], &r.directions[from.Other()]
	seq := s.Seq
	if s.has(SYN) {
		seq++
	}
	p := piece{at: s.At, start: own.position(seq), data: s.Data, snapped: s.Snapped, flags: s.Flags}
	if s.has(ACK) && (peer.started || !s.has(RST)) {
		p.after = peer.position(s.Ack)
		if s.has(RST) {
			// The acknowledgement of a reset is often made up, so it shows no gap.
			p.after = min(p.after, peer.next)
		}
		if p.after > peer.acknowledged {
			peer.acknowledged = p.after
			peer.bounced = false
		}
	}
	end := p.start + int64(s.size())
	switch {
	case s.has(RST) && p.start >= own.acknowledged-1:
		r.reset = true
		peer.bounced = true
	case s.has(FIN):
		own.fin = end
		own.finished = true
	}
	repeatsUnacknowledged := s.size() > 0 && own.acknowledged < end && end <= own.next
	if repeatsUnacknowledged && time.Duration(s.At.Time.Nano-r.now.Nano) > copyDelay {
		own.bounced = true
	}
	r.latest = max(r.latest, s.At.Time.Nano)
	return p
}

func (r *reassembler) isDue(from Side, p *piece) bool {
	return p.start <= r.directions[from].next && p.after <= r.directions[from.Other()].next
}

// earliest returns the side whose first waiting piece was captured first, among those that fit.
func (r *reassembler) earliest(fits func(Side, *piece) bool) (from Side, p *piece) {
	for side := range Side(2) {
		head := r.directions[side].waiting.head()
		if head == nil || !fits(side, head) {
			continue
		}
		if p == nil || head.at.Record < p.at.Record {
			from, p = side, head
		}
	}
	return from, p
}

func (r *reassembler) passDue() {
	for {
		from, p := r.earliest(r.isDue)
		if p == nil {
			return
		}
		r.passHead(from)
	}
}

func (r *reassembler) passHead(from Side) {
	p := heap.Pop(&r.directions[from].waiting).(*piece)
	r.held -= p.cost()
	r.pass(from, p)
}

// settle stops waiting for what is missing, and passes on all that is held.
func (r *reassembler) settle() {
	for r.held > 0 {
		from, p := r.earliest(func(Side, *piece) bool { return true })
		peer := &r.directions[from.Other()]
		needed := p.after
		if head := peer.waiting.head(); head != nil {
			needed = min(needed, head.start)
		}
		switch {
		case p.start > r.directions[from].next:
			r.skip(from, p.start, p.at)
		case needed > peer.next:
			r.skip(from.Other(), needed, p.at)
		default:
			// Each side waits for the other, as when only a retransmission was
			// captured. A request comes before its response.
			r.passHead(r.out.Client())
		}
		r.passDue()
	}
}

// skip gives up on a direction's bytes up to a position that a later packet shows.
func (r *reassembler) skip(from Side, to int64, shown wire.Stamp) {
	own := &r.directions[from]
	size := to - own.next
	own.next = to
	if r.now.Nano != 0 {
		shown.Time = capture.Between(r.now, shown.Time)
	}
	r.out.Gap(from, shown, Gap{Size: size, Cause: Lost})
}

// pass hands on what is new in a piece.
func (r *reassembler) pass(from Side, p *piece) {
	own := &r.directions[from]
	if p.flags&RST != 0 {
		// The receiver ignores a reset from before what it has acknowledged (RFC 5961).
		if p.start >= min(own.acknowledged, own.next)-1 {
			r.out.Closed(from, r.advance(p.at), true)
		}
		return
	}
	keptEnd := p.start + int64(len(p.data))
	if own.next < keptEnd {
		fresh := p.data[own.next-p.start:]
		own.next = keptEnd
		r.out.Data(from, r.advance(p.at), fresh)
	}
	end := keptEnd + int64(p.snapped)
	if size := end - own.next; size > 0 {
		own.next = end
		r.out.Gap(from, r.advance(p.at), Gap{Size: size, Cause: Snapped})
	}
	if p.flags&FIN != 0 && own.next == end {
		own.next++
		r.out.Closed(from, r.advance(p.at), false)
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
	(*h)[last] = nil
	*h = (*h)[:last]
	return p
}
