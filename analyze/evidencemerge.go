package analyze

import (
	"cmp"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/internal/pack"
)

// run is a stretch of one block whose events are in time order.
type run struct {
	first             int64
	block, start, end int32
}

// place orders runs as they were emitted.
func (r run) place() int64 { return int64(r.block)<<32 | int64(r.start) }

// merge yields the events of all runs in time order. Each is valid until the next.
func (ev *Evidence) merge(yield func(*pack.Numbered) bool) {
	if ev.in == nil {
		return
	}
	slices.SortFunc(ev.runs, func(a, b run) int {
		if a.first != b.first {
			return cmp.Compare(a.first, b.first)
		}
		return cmp.Compare(a.place(), b.place())
	})
	// A later Add must not extend a run that the sort has moved.
	ev.in.Base.Nano = capture.Forever
	blocks := ev.newBlockReader()
	out := pack.NewSlot()
	waiting := ev.runs
	var begun cursors
	for len(waiting) > 0 || len(begun) > 0 {
		if len(waiting) > 0 && (len(begun) == 0 || waiting[0].first <= begun[0].next) {
			r := waiting[0]
			waiting = waiting[1:]
			begun.push(cursor{next: r.first, place: r.place(), base: pack.Position{Nano: r.first}, rest: blocks.take(r)})
			continue
		}
		c := &begun[0]
		out.Base = c.base
		c.rest = ev.packer.Unpack(c.rest, out)
		c.base = out.Base
		if len(c.rest) == 0 {
			begun.dropFirst()
		} else {
			c.next = pack.NextTime(c.rest, c.base)
			begun.sinkFirst()
		}
		if !yield(&out.Numbered) {
			return
		}
	}
}

// cursor is a run that is being read.
type cursor struct {
	// next is the time of the first event in rest.
	next, place int64
	base        pack.Position
	rest        []byte
}

func (c *cursor) before(other *cursor) bool {
	return c.next < other.next || (c.next == other.next && c.place < other.place)
}

// cursors is a heap with the earliest first. It moves for every event, and container/heap takes twice as long.
type cursors []cursor

func (h *cursors) push(c cursor) {
	*h = append(*h, c)
	heap := *h
	at := len(heap) - 1
	for at > 0 && c.before(&heap[(at-1)/2]) {
		heap[at] = heap[(at-1)/2]
		at = (at - 1) / 2
	}
	heap[at] = c
}

func (h *cursors) dropFirst() {
	last := len(*h) - 1
	(*h)[0] = (*h)[last]
	*h = (*h)[:last]
	h.sinkFirst()
}

// sinkFirst moves the first cursor down to its place.
func (h *cursors) sinkFirst() {
	heap := *h
	at := 0
	for child := 1; child < len(heap); child = 2*at + 1 {
		if child+1 < len(heap) && heap[child+1].before(&heap[child]) {
			child++
		}
		if !heap[child].before(&heap[at]) {
			return
		}
		heap[at], heap[child] = heap[child], heap[at]
		at = child
	}
}

// blockReader reads each block once, and holds it until its last run has begun.
type blockReader struct {
	blocks *pack.Blocks
	open   [][]byte
	// runsLeft counts, for each block, the runs that have not been taken.
	runsLeft []int32
}

func (ev *Evidence) newBlockReader() blockReader {
	b := blockReader{&ev.blocks, make([][]byte, ev.blocks.Len()), make([]int32, ev.blocks.Len())}
	for _, r := range ev.runs {
		b.runsLeft[r.block]++
	}
	return b
}

// take returns the events of a run.
func (b *blockReader) take(r run) []byte {
	if b.open[r.block] == nil {
		b.open[r.block] = b.blocks.Read(int(r.block))
	}
	events := b.open[r.block][r.start:r.end]
	b.runsLeft[r.block]--
	if b.runsLeft[r.block] == 0 {
		b.open[r.block] = nil
	}
	return events
}
