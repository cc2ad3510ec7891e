package har

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"sync/atomic"

	"mcpaudit/internal/jsonwalk"
	"mcpaudit/internal/parallel"
)

// Finding where an entry ends takes half as long as reading it. So to use more
// than one core, the list is cut into runs at a guess: where the bytes recur that
// stood between two earlier entries. A run counts only if it and all before it read
// as whole entries, which proves the guess. Otherwise the walker takes over again.

const runBytes = 512 << 10

// run is a stretch of the list that starts with the comma before an entry.
type run struct {
	raw  []byte
	walk jsonwalk.Walker
	// isWhole says that it was all entries.
	isWhole bool
}

// seam matches from the end of an entry through the first name of the next:
//
//	, {"startedDateTime"
var seam = regexp.MustCompile(`^,\s*\{\s*"\w+"`)

// afterEntry takes a new walker to the place after an entry, in its six tokens.
const afterEntry = `{"":{"":[""`

// share reads runs for as long as that works. The walker must be after an entry.
func (d *document) share() {
	if d.in.offset < d.shareFrom {
		return
	}
	ahead := d.walk.Decoder().UnreadBuffer()
	cutAt := bytes.Clone(seam.Find(ahead))
	if cutAt == nil {
		return
	}
	d.in.unread(ahead)
	d.flush()
	d.runs(cutAt)
	d.shareFrom = d.in.offset + runBytes
	d.in.unread([]byte(afterEntry))
	d.restart()
	for range 6 {
		_, _ = d.walk.Decoder().ReadToken() // They are valid.
	}
}

func (d *document) runs(cutAt []byte) {
	// The first run that is no list of entries goes back to the input, with all that were cut after it.
	var hasFailed atomic.Bool
	var goBack []*batch
	cutRuns := func(yield func(*batch) bool) {
		for !hasFailed.Load() {
			b := newBatch()
			if !d.cutRun(&b.run, cutAt) {
				b.release()
				return
			}
			yield(b)
		}
	}
	parallel.InTurns(cutRuns, (*batch).readRun, func(b *batch) {
		if !b.run.isWhole || hasFailed.Load() {
			hasFailed.Store(true)
			goBack = append(goBack, b)
			return
		}
		for i := range b.entries {
			d.count++
			b.entries[i].number = d.count
		}
		d.handOn(b)
	})
	for _, b := range slices.Backward(goBack) {
		d.in.unread(b.run.raw)
		b.release()
	}
}

// cutRun takes the next run from the input, if a cut is within reach.
func (d *document) cutRun(r *run, cutAt []byte) bool {
	d.in.mark()
	// No entry of a run can be past the limit.
	size := int(min(runBytes, d.in.limit))
	r.raw = slices.Grow(r.raw[:0], size+len("]"))[:size]
	n, _ := io.ReadFull(&d.in, r.raw) // The input keeps its error for the walker.
	end := max(0, bytes.LastIndex(r.raw[:n], cutAt))
	d.in.unread(r.raw[end:n])
	r.raw = r.raw[:end]
	return end > 0
}

// readRun reads the run as a list of its own.
func (b *batch) readRun() {
	w := &b.run.walk
	list := append(b.run.raw, ']') //nolint:gocritic // The room is reserved, and raw keeps its length.
	list[0] = '['
	w.Reset(list)
	for w.Array(); w.More(); {
		b.add(w)
	}
	w.End()
	list[0] = ','
	b.run.isWhole = w.Err() == nil
}
