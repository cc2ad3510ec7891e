package har

import (
	"hash/maphash"
	"maps"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/internal/recent"
	"mcpaudit/internal/wire"
)

// exports makes one leg of an exchange that a file has twice, from an export at which it was still open and
// from a later one. The entry that has got further adds its new events, and gives the end.
type exports struct {
	// open holds the exchanges that may be open, and finished the others that got no refusal.
	open     map[uint64]*openExchange
	finished recent.Set
	merged   int
}

// openExchange is what has been emitted for an exchange that may be open.
type openExchange struct {
	leg, status int
	// events holds the signature of each.
	events []uint64
	// end is held back, in case a later entry has the real one.
	end capture.Event
}

// maxOpen bounds the ends that are held back. To an unknown recorder, every stream may be open.
const maxOpen = 4096

// mergeExports reports whether an earlier entry has told all that d does. If one has told a part, it leaves
// only the rest in d.
func (t *translator) mergeExports(d *digest, o outcome) (isOutdated bool) {
	if d.exchange == 0 || t.recorder.inEndOrder {
		return false
	}
	x := &t.exports
	mayBeOpen := o.end.May(capture.EndOpen)
	earlier := x.open[d.exchange]
	if earlier == nil && !mayBeOpen {
		x.noteFinished(d)
		return false
	}
	isFinished := x.finished.Has(d.exchange)
	isKnown := earlier != nil || isFinished
	if isKnown && !t.startNamesExchange(d) {
		return false
	}
	if mayBeOpen && (isFinished || (earlier != nil && earlier.isAheadOf(d))) {
		x.merged++
		return true
	}
	if earlier != nil && !earlier.mayGoOnAs(d) {
		return false
	}

	signatures := signaturesOf(d.events)
	if earlier != nil {
		x.merged++
		delete(x.open, d.exchange)
		d.leg = earlier.leg
		d.events = d.events[sharedPrefix(earlier.events, signatures):]
	}
	if !mayBeOpen {
		x.noteFinished(d)
		return false
	}
	if x.open == nil || len(x.open) == maxOpen {
		x.flush(t.emit)
	}
	x.open[d.exchange] = &openExchange{leg: d.leg, status: d.status, events: signatures}
	return false
}

// startNamesExchange reports whether two entries that are alike at their start are of one exchange. Two clients
// can send the same bytes at once, so without a session or a fine clock the file must have other repeats.
func (t *translator) startNamesExchange(d *digest) bool {
	inSession := len(d.events) > 0 && d.events[0].Session != ""
	return (inSession && !d.wholeSeconds) || t.repeats.count > 0
}

func (x *exports) noteFinished(d *digest) {
	// The retry of a refusal can start within the same second.
	if !d.wholeSeconds || !d.invitesNextTry() {
		x.finished.Add(d.exchange)
	}
}

// isAheadOf reports whether d is from an earlier export.
func (o *openExchange) isAheadOf(d *digest) bool {
	return (d.status <= 0 || d.status == o.status) && len(d.events) < len(o.events)
}

// mayGoOnAs reports whether d can be from a later export.
func (o *openExchange) mayGoOnAs(d *digest) bool {
	if o.status > 0 {
		return d.status == o.status || d.status <= 0
	}
	return !d.wholeSeconds || !wire.IsFailing(d.status)
}

// signaturesOf returns for each event a hash that is the same in every export.
func signaturesOf(events []capture.Event) []uint64 {
	type key struct {
		kind    capture.Kind
		flags   capture.Flags
		id      capture.ID
		eventID capture.Secret
	}
	signatures := make([]uint64, len(events))
	for i := range events {
		e := &events[i]
		signatures[i] = maphash.Comparable(seed, key{e.Kind, e.Flags, e.ID, e.EventID})
	}
	return signatures
}

func sharedPrefix(a, b []uint64) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// holdEnd reports whether it has taken end, to emit it unless a later entry has another.
func (x *exports) holdEnd(d *digest, end *capture.Event) bool {
	exchange := x.open[d.exchange]
	if exchange == nil || exchange.leg != d.leg {
		return false
	}
	exchange.end = *end
	return true
}

// flush emits the ends that were held back, in the order of the file.
func (x *exports) flush(emit func(capture.Event)) {
	byLeg := func(a, b *openExchange) int { return a.leg - b.leg }
	for _, exchange := range slices.SortedFunc(maps.Values(x.open), byLeg) {
		emit(exchange.end)
	}
	x.open = map[uint64]*openExchange{}
}
