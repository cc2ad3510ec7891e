package har

import (
	"net/http"
	"time"

	"mcpaudit/capture"
)

// Two facts about an entry's end depend on other entries, so its KindEnd waits for them.

// blanks decides whether an empty stream was empty or only not stored. It was
// empty if the file holds the text of another MCP stream, and has lost none.
type blanks struct {
	// stores says that some stream has its text, and drops that one has certainly lost it.
	stores, drops bool
	storesJSON    bool
	held          []capture.Event
}

const (
	// manyBlanks is more empty streams, with not one stored, than a working server gives.
	manyBlanks = 3
	// maxBlanks bounds the wait for a stored stream.
	maxBlanks = 4096
)

// hold reports whether it has taken end, to emit it now or later.
func (b *blanks) hold(t *translator, d *digest, end *capture.Event) bool {
	isMCPStream := d.certain && d.streamed() && d.status == http.StatusOK
	hasFinished := end.End.May(capture.EndEOF) && !end.End.May(capture.EndOpen)
	if !t.recorder.dropsBodies || !isMCPStream || !hasFinished || d.empty {
		return false
	}
	if d.bytes > 0 {
		b.stores = true
		b.flush(t)
		return false
	}
	// A handshake that issued a session had an answer, and so had a body with a length.
	b.drops = b.drops || d.issues || d.length > 0
	if end.Body != capture.BodyComplete && end.Body != capture.BodyBlank {
		return false
	}
	b.held = append(b.held, *end)
	if b.stores || len(b.held) > maxBlanks {
		b.flush(t)
	}
	return true
}

func (b *blanks) flush(t *translator) {
	body := capture.BodyBlank
	switch {
	case b.stores && !b.drops:
		body = capture.BodyComplete
	case !b.stores && (b.drops || len(b.held) >= manyBlanks):
		body = capture.BodyNotCaptured
		b.drops = true
		t.hidden += len(b.held)
	}
	for _, end := range b.held {
		end.Body = body
		t.emit(end)
	}
	b.held = b.held[:0]
}

// endOrder bounds when an exchange broke by its neighbours in a file that is in
// the order of their ends.
type endOrder struct {
	latest int64
	// held are ends without a time, of which those from open on have no upper bound yet.
	held []unbounded
	open int
	// disordered says that this file is not in that order after all, as when it was sorted.
	disordered bool
}

type unbounded struct {
	end          capture.Event
	after, until int64
}

// jitter is how far out of order the recorder's own bookkeeping puts two ends.
const jitter = 50 * time.Millisecond

func (o *endOrder) hold(r *recorder, end *capture.Event) bool {
	if r.inEndOrder && !end.Time.Recorded {
		o.held = append(o.held, unbounded{end: *end, after: o.latest, until: capture.Forever})
		return true
	}
	return false
}

// see takes the end of every entry that has one, in the file's order.
func (o *endOrder) see(end capture.Time) {
	if !end.Recorded {
		return
	}
	o.disordered = o.disordered || end.Nano < o.latest-int64(jitter)
	o.latest = max(o.latest, end.Nano)
	for ; o.open < len(o.held); o.open++ {
		o.held[o.open].until = o.latest
	}
}

func (o *endOrder) flush(emit func(capture.Event)) {
	for _, u := range o.held {
		// An exchange cannot have ended before its own headers came.
		o.disordered = o.disordered || u.until < u.end.Time.Nano-int64(jitter)
	}
	for _, u := range o.held {
		if !o.disordered {
			u.end.Time.Nano = max(u.end.Time.Nano, u.after)
			u.end.Time.Until = max(u.end.Time.Nano, u.until)
		}
		emit(u.end)
	}
}
