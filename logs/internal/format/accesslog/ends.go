package accesslog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
)

const (
	// quickExchange is less than any caller's timeout.
	quickExchange = time.Second
	// sameAct is how far apart a log can put a DELETE or a cancellation, and the stream that it ends.
	sameAct = 50 * time.Millisecond
	// cancelDelay is how long after closing its leg a client may cancel. It first needs a new connection.
	cancelDelay = 500 * time.Millisecond
)

// lateEnds holds back the ends of responses that had no answer. How sure such an end is depends on the lines
// around it, which may come later, and in an export come in any order.
type lateEnds struct {
	held []heldEnd
	// slowRefusals are the POSTs of a session that waited for their failing status.
	slowRefusals []heldEnd
	// possibleCancels are the POSTs that got 202 and whose bodies are not logged.
	possibleCancels cancelList
	// refusedCancels are such POSTs of a session that got a failing status. They are more often calls.
	refusedCancels cancelList
	// accepting are the endpoints that have sent a 202, and so answer a notification in that way.
	accepting endpointSet
	streams   otherStreams
	// first and last are the earliest and the latest end in the log, in Unix nanoseconds.
	first, last int64
	// previous is the end in the line before. forward and backward count the lines that end after and before theirs.
	previous          int64
	forward, backward int
	// earlySessions are the first sessions that the log shows being issued. It has all of their lines.
	earlySessions map[string]bool
}

// maxEarlySessions is far above the sessions that open in the second in which a log starts.
const maxEarlySessions = 1024

func (l *lateEnds) noteIssued(session string) {
	if l.earlySessions == nil {
		l.earlySessions = map[string]bool{}
	}
	if session != "" && len(l.earlySessions) < maxEarlySessions {
		l.earlySessions[strings.Clone(session)] = true
	}
}

type heldEnd struct {
	leg        dialect.Emitter
	event      capture.Event
	client     client
	start, end capture.Time
	// standIn is the id of a request whose own is hidden.
	standIn capture.ID
	session string
	// opensSession says that nothing can have come before the request.
	opensSession bool
	// isOutOfOrder says that an earlier line has a later end. If the clock was set back, the span of the request
	// misses what came during its wait.
	isOutOfOrder bool
	clockSteps   int
	// gatewayStop is [ending.gatewayStop].
	gatewayStop *capture.Trigger
	// mayBeNotification says that nothing in the line shows a request. It comes with the endpoint.
	mayBeNotification bool
	endpoint          string
}

// lastCancel returns the latest that a cancellation can have started and still explain the end.
// Some clients close the leg first.
func (h *heldEnd) lastCancel() int64 {
	if h.event.End.May(capture.EndClientAbort) && h.end.Latest() != capture.Forever {
		return h.end.Latest() + int64(cancelDelay)
	}
	return h.end.Latest()
}

type possibleCancel struct {
	client     client
	nano       int64
	line       int
	clockSteps int
}

// cancelList is sorted by [comparePossibleCancels] once the log has been read.
type cancelList []possibleCancel

func (list *cancelList) add(x exchange) {
	*list = append(*list, possibleCancel{x.client(), x.start.Time.Nano, x.start.Line, x.clockSteps})
}

// between returns a client's first that started in a span of time.
func (list *cancelList) between(c client, from, to int64) (possibleCancel, bool) {
	i, _ := slices.BinarySearchFunc(*list, possibleCancel{client: c, nano: from}, comparePossibleCancels)
	if i == len(*list) {
		return possibleCancel{}, false
	}
	next := (*list)[i]
	return next, next.client == c && next.nano <= to
}

func comparePossibleCancels(a, b possibleCancel) int {
	return cmp.Or(cmp.Compare(a.client, b.client), cmp.Compare(a.nano, b.nano))
}

// cover notes that the log holds what ended at t.
func (l *lateEnds) cover(t capture.Time) {
	if !t.Recorded {
		return
	}
	if l.first == 0 || t.Nano < l.first {
		l.first = t.Nano
	}
	l.last = max(l.last, t.Nano)
	if t.Nano < l.previous {
		l.backward++
	} else {
		l.forward++
	}
	l.previous = t.Nano
}

// isAsWritten reports whether the lines are nearly all in the order of their ends, as an export's need not be.
func (l *lateEnds) isAsWritten() bool { return l.forward >= 4*l.backward }

func (l *lateEnds) hold(x exchange, leg dialect.Emitter, end capture.Event) {
	held := heldEndOf(x, leg, end)
	held.isOutOfOrder = held.end.Recorded && held.end.Latest()+int64(cancelDelay) < l.last
	held.gatewayStop = x.ending.gatewayStop
	if x.mayBeNoRequest {
		held.mayBeNotification = true
		held.endpoint = strings.Clone(wire.Endpoint(x.url()))
	}
	l.held = append(l.held, held)
	l.streams.addClosing(x)
}

func (l *lateEnds) noteSlowRefusal(x exchange, leg dialect.Emitter) {
	l.slowRefusals = append(l.slowRefusals, heldEndOf(x, leg, capture.Event{}))
}

func heldEndOf(x exchange, leg dialect.Emitter, end capture.Event) heldEnd {
	held := heldEnd{
		leg: leg, event: end, client: x.client(), start: x.start.Time, end: x.end.Time,
		session: strings.Clone(x.text[sentSession]), opensSession: x.isInitialize(), clockSteps: x.clockSteps,
	}
	if id := x.messages[0].ID; !id.Known() {
		held.standIn = id
	}
	return held
}

func (l *lateEnds) finish() {
	slices.SortStableFunc(l.possibleCancels, comparePossibleCancels)
	slices.SortStableFunc(l.refusedCancels, comparePossibleCancels)
	l.streams.sort()
	for _, held := range l.held {
		l.settleWhoClosed(&held)
		_, mayBeCancelled := l.possibleCancels.between(held.client, held.start.Nano, held.lastCancel())
		if !held.start.Recorded || (held.isOutOfOrder && l.isAsWritten()) {
			_, mayBeCancelled = l.possibleCancels.between(held.client, 0, capture.Forever)
		}
		if _, found := l.refusedCancels.between(held.client, held.start.Nano+int64(quickExchange), held.end.Nano); found {
			mayBeCancelled = true
		}
		// What ended before the log's first line is not in it, and neither is a DELETE that outlasted its last.
		beganEarlier := held.start.Nano < l.first && !held.opensSession && !l.earlySessions[held.session]
		endsLog := held.session != "" && held.event.End.May(capture.EndEOF) && held.end.Nano+int64(sameAct) > l.last
		cancelMayFollow := held.event.End.May(capture.EndClientAbort) && held.lastCancel() > l.last
		if !mayBeCancelled && !beganEarlier && !cancelMayFollow {
			held.event.Flags |= capture.Uncancelled
		}
		mayBeHarmless := (held.mayBeNotification && !l.accepting[held.endpoint]) || l.mayBeAnsweredOnGet(&held)
		held.leg.InferredIf(mayBeCancelled || beganEarlier || endsLog || mayBeHarmless).Emit(capture.Server, held.event)
		l.emitCancel(&held)
	}
	for _, refused := range l.slowRefusals {
		l.emitTimeout(&refused)
	}
}

// emitTimeout states the cancellation that a 202 during the wait may have been. The TypeScript client leaves its
// POST open after that, until a proxy ends it.
func (l *lateEnds) emitTimeout(refused *heldEnd) {
	if refused.standIn == "" || !refused.start.Recorded {
		return
	}
	cancel, found := l.possibleCancels.between(refused.client, refused.start.Latest()+int64(sameAct), refused.end.Nano)
	if !found {
		return
	}
	timeout := capture.Event{Kind: capture.KindCancel, ID: refused.standIn, Means: capture.MeansTimeout, Tie: capture.BestFit}
	if round, found := l.roundCancelSince(refused, cancel); found {
		cancel = round
	} else {
		// It may as well be about another call of the session.
		timeout.Tie = capture.Shared
	}
	at := dialect.Place{Line: cancel.line, Time: capture.At(time.Unix(0, cancel.nano))}
	refused.leg.Leg(0).At(at).Session(refused.session).Inferred().Emit(capture.Client, timeout)
}

// mostCancelsTried bounds the 202s of a busy session that are tried for one call.
const mostCancelsTried = 16

// roundCancelSince returns the first possible cancellation, from first on, that came on the dot of a timer for refused.
func (l *lateEnds) roundCancelSince(refused *heldEnd, first possibleCancel) (possibleCancel, bool) {
	cancel, found := first, refused.start.Until == 0
	for tried := 0; found && tried < mostCancelsTried; tried++ {
		if clock.IsRound(time.Duration(cancel.nano - refused.start.Nano)) {
			return cancel, true
		}
		cancel, found = l.possibleCancels.between(refused.client, cancel.nano+1, refused.end.Nano)
	}
	return possibleCancel{}, false
}

// emitCancel states the cancellation that a 202 most likely was: its client's call had got nothing that it could
// be a reply to, and ended at once.
func (l *lateEnds) emitCancel(held *heldEnd) {
	exact := held.start.Recorded && held.start.Until == 0
	if held.standIn == "" || !exact {
		return
	}
	from := max(held.end.Nano-int64(sameAct), held.start.Nano+int64(sameAct))
	cancel, found := l.possibleCancels.between(held.client, from, held.lastCancel())
	// Across a step of the clock, the two only seem to be close in time.
	if !found || cancel.clockSteps != held.clockSteps {
		return
	}
	at := dialect.Place{Line: cancel.line, Time: capture.At(time.Unix(0, cancel.nano))}
	held.leg.Leg(0).At(at).Session(held.session).Inferred().Cancel(held.standIn, "")
}
