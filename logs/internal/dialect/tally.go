package dialect

import (
	"cmp"
	"hash/maphash"
	"net/http"

	"mcpaudit/capture"
)

// Tally sums up what the dialects make of a log, so that two orders of its lines can be compared. Lines that are out
// of their order mostly contradict the protocol, or make less sense to their reader.
type Tally struct {
	// misfits counts the facts whose order the protocol does not allow.
	misfits int
	// results counts the requests whose result a line states.
	results int
	// placed counts the lines that a dialect has taken, or has known for quotes.
	placed     int
	hasFailure bool
	requests   int
	// guesses counts the facts that are not certain, and the requests whose answers would not be seen.
	guesses int
	// unnamed counts the facts that name no request.
	unnamed int
	// facts is a hash of all facts, in their order.
	facts maphash.Hash
	// unorderedFacts is one without regard to their order.
	unorderedFacts uint64
	// endsAWait says of each line with a fact whether that may end a wait, at a time that only its line orders.
	endsAWait map[int]bool

	// waiting says of each id whose request has come whether it has not been cancelled.
	waiting map[inLane]bool
	// unanswered holds the ids of the requests that have no result yet.
	unanswered map[inLane]bool
	// deleted holds the sessions whose DELETE has come, and then also the empty one, for lines that name none.
	deleted map[inLane]bool
	// connected says of each lane with a request or a connection whether the latter has come.
	connected map[string]bool
}

// inLane is an id or a session within its lane.
type inLane struct{ lane, name string }

// StartTally has the log's facts counted from here on. The result is complete after [Log.Finish].
func (l *Log) StartTally() *Tally {
	l.tally = &Tally{
		waiting: map[inLane]bool{}, unanswered: map[inLane]bool{}, deleted: map[inLane]bool{}, connected: map[string]bool{},
		endsAWait: map[int]bool{},
	}
	l.tally.facts.SetSeed(seed)
	return l.tally
}

// HasFactsOf reports whether both orders give the same facts in the same order.
func (t *Tally) HasFactsOf(other *Tally) bool { return t.facts.Sum64() == other.facts.Sum64() }

// HasFactsInAnyOrderOf reports whether each line gives the same facts in both orders.
func (t *Tally) HasFactsInAnyOrderOf(other *Tally) bool {
	return t.unorderedFacts == other.unorderedFacts
}

// MayRestOnOrderOf reports whether a cause may depend on which of these lines came first. That takes a line that may
// end a wait, and another with a fact.
func (t *Tally) MayRestOnOrderOf(numbers []int) bool {
	withFacts, anyEndsAWait := 0, false
	for _, number := range numbers {
		if endsAWait, hasFact := t.endsAWait[number]; hasFact {
			withFacts++
			anyEndsAWait = anyEndsAWait || endsAWait
		}
	}
	return withFacts > 1 && anyEndsAWait
}

// IsSounderThan reports whether t is of the likelier order. The surest sign that differs decides.
func (t *Tally) IsSounderThan(other *Tally) bool {
	switch sign := cmp.Or(other.misfits-t.misfits, t.results-other.results, t.placed-other.placed); {
	case sign != 0:
		return sign > 0
	case t.hasFailure != other.hasFailure:
		// Nothing speaks against either order, so the log must not pass for healthy.
		return t.hasFailure
	}
	// Out of its place, a line on a call is taken for that of another call, or of none.
	return cmp.Or(other.requests-t.requests, other.guesses-t.guesses, other.unnamed-t.unnamed) > 0
}

func (t *Tally) add(e *capture.Event, hidden capture.Hidden) {
	isCall := e.Kind == capture.KindRequest && e.From == capture.Client
	isResult := e.Kind == capture.KindResult || (e.Kind == capture.KindSettled && e.Means == capture.MeansResult)
	// Ids are left out, since a stand-in is named after its line's place in the order.
	fact := [...]int{e.Record, e.Status, int(e.Kind), int(e.Means), int(e.End), int(e.Flags), int(e.Tie), int(hidden)}
	maphash.WriteComparable(&t.facts, fact)
	// What a lane hides depends on how far it has been read.
	t.unorderedFacts += maphash.Comparable(seed, [len(fact) - 1]int(fact[:]))
	mayEndWait := isFailure(e) || e.Kind == capture.KindEnd || e.Verb == http.MethodDelete
	t.endsAWait[e.Record] = t.endsAWait[e.Record] || (mayEndWait && e.Time.Until == 0)
	if isCall {
		t.requests++
		t.unanswered[inLane{e.Lane, string(e.ID)}] = true
	}
	if call := (inLane{e.Lane, string(e.ID)}); isResult && !e.Flags.Has(capture.Inferred) && t.unanswered[call] {
		t.results++
		delete(t.unanswered, call)
	}
	// A made-up error is a failure whoever wrote it.
	isGuess := e.Firmness() != capture.Certain && !e.Flags.Has(capture.MadeUp)
	if isGuess || (isCall && hidden&capture.HidesAnswers != 0) {
		t.guesses++
	}
	if e.ID == "" && e.Leg == 0 {
		t.unnamed++
	}
	t.hasFailure = t.hasFailure || isFailure(e)
	if t.isMisfit(e, isCall) {
		t.misfits++
	}
	t.remember(e, isCall)
}

// isMisfit reports a request after the DELETE of its session, a lane's first connection after a request, a fact
// before its request, and a response that begins after its cancellation.
func (t *Tally) isMisfit(e *capture.Event, isCall bool) bool {
	switch {
	case isCall:
		return e.Method != "initialize" && t.deleted[inLane{e.Lane, string(e.Session)}]
	case e.Kind == capture.KindConnect:
		isConnected, isKnown := t.connected[e.Lane]
		return isKnown && !isConnected
	case e.ID == "" || e.Kind == capture.KindRequest:
		return false
	}
	isWaiting, hasBegun := t.waiting[inLane{e.Lane, string(e.ID)}]
	return !hasBegun || (e.Kind == capture.KindHeaders && !isWaiting)
}

func (t *Tally) remember(e *capture.Event, isCall bool) {
	if e.Kind == capture.KindRequest || e.Kind == capture.KindCancel {
		t.waiting[inLane{e.Lane, string(e.ID)}] = e.Kind == capture.KindRequest
	}
	if e.Verb == http.MethodDelete {
		t.deleted[inLane{e.Lane, string(e.Session)}] = true
		t.deleted[inLane{e.Lane, ""}] = true
	}
	if isCall || e.Kind == capture.KindConnect {
		t.connected[e.Lane] = t.connected[e.Lane] || !isCall
	}
}
