package analyze

import (
	"iter"

	"mcpaudit/capture"
	"mcpaudit/internal/pack"
	"mcpaudit/internal/parallel"
)

// Evidence collects the events of one source. It has to hold them all, since
// they come in any order, and so it holds them packed. The zero value is ready to use.
type Evidence struct {
	packer pack.Packer
	blocks pack.Blocks
	// runs are stretches of events that are already in time order. A log is
	// mostly one run, and a HAR one for each entry.
	runs []run
	// in is the event being added.
	in *pack.Slot
	lookahead
	idle IdleBreaks
}

// Add takes one event. It is the emit function to give to a reader.
func (ev *Evidence) Add(e capture.Event) {
	if ev.in == nil {
		ev.in = pack.NewSlot()
	}
	block, isNew := ev.blocks.Last()
	if isNew || e.Time.Nano < ev.in.Base.Nano {
		ev.runs = append(ev.runs, run{first: e.Time.Nano, block: int32(ev.blocks.Len() - 1), start: int32(len(*block))})
		ev.in.Base = pack.Position{Nano: e.Time.Nano}
	}
	ev.in.Event = e
	*block = ev.packer.Pack(*block, ev.in)
	ev.runs[len(ev.runs)-1].end = int32(len(*block))
	ev.note(&ev.in.Event)
}

// Events returns the events in time order.
func (ev *Evidence) Events() iter.Seq[capture.Event] {
	return func(yield func(capture.Event) bool) {
		ev.ahead(func(n *pack.Numbered) bool { return yield(n.Event) })
	}
}

// ahead is merge, on another processor if there is much to merge.
func (ev *Evidence) ahead(yield func(*pack.Numbered) bool) {
	if ev.blocks.Len() < 2 {
		ev.merge(yield)
	} else {
		parallel.Ahead(ev.merge)(yield)
	}
}
