package accesslog

import (
	"cmp"
	"slices"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/clock"
)

// getStream is the span of a session's GET, in Unix nanoseconds.
type getStream struct {
	client     client
	start, end int64
	// mayHaveContent says that its size is above that of an empty stream, or is not logged.
	mayHaveContent bool
	// wasClosed says that its line is like that of a client that left.
	wasClosed bool
}

// closing is the end of a GET, or of a POST without an answer, whose line is like that of a client that left.
type closing struct {
	end    int64
	sender client
}

// otherStreams holds what the streams around a POST say of its end. Both lists are sorted once the log has been read.
type otherStreams struct {
	gets     []getStream
	closings []closing
}

const (
	// oneSweep is how far apart a gateway logs the connections that it closes together.
	oneSweep = 2 * time.Millisecond
	// fewestSendersInSweep is more clients than leave within oneSweep by chance.
	fewestSendersInSweep = 3
	// mostStreamsTried bounds the streams that are looked at for one POST.
	mostStreamsTried = 256
)

func (o *otherStreams) addGet(x exchange) {
	if !x.succeeded() || !x.start.Time.Recorded || !x.end.Time.Recorded {
		return
	}
	o.addClosing(x)
	if x.text[sentSession] == "" {
		return
	}
	o.gets = append(o.gets, getStream{
		client: x.client(), start: x.start.Time.Nano, end: x.end.Time.Nano,
		mayHaveContent: !x.ending.empty, wasClosed: x.ending.ways.May(capture.EndClientAbort),
	})
}

func (o *otherStreams) addClosing(x exchange) {
	if x.ending.gatewayStop != nil && isExact(x.end.Time) {
		o.closings = append(o.closings, closing{x.end.Time.Nano, x.sender()})
	}
}

// isExact reports whether a time is fine enough to show that two streams ended together.
func isExact(t capture.Time) bool { return t.Recorded && t.Latest()-t.Nano <= int64(oneSweep) }

func (o *otherStreams) sort() {
	slices.SortFunc(o.gets, compareGetStreams)
	slices.SortStableFunc(o.closings, compareClosings)
}

func compareGetStreams(a, b getStream) int {
	return cmp.Or(cmp.Compare(a.client, b.client), cmp.Compare(a.end, b.end), cmp.Compare(a.start, b.start))
}

func compareClosings(a, b closing) int { return cmp.Compare(a.end, b.end) }

// hasGet reports whether one of a client's GETs that ended at from or later fits.
func (o *otherStreams) hasGet(c client, from int64, fits func(getStream) bool) bool {
	first, _ := slices.BinarySearchFunc(o.gets, getStream{client: c, end: from}, compareGetStreams)
	for _, get := range o.gets[first:min(first+mostStreamsTried, len(o.gets))] {
		if get.client != c {
			break
		}
		if fits(get) {
			return true
		}
	}
	return false
}

// isInSweep reports whether the streams of several clients were closed at that time.
func (o *otherStreams) isInSweep(end int64) bool {
	first, _ := slices.BinarySearchFunc(o.closings, closing{end: end - int64(oneSweep)}, compareClosings)
	senders := map[client]bool{}
	for _, other := range o.closings[first:min(first+mostStreamsTried, len(o.closings))] {
		if other.end > end+int64(oneSweep) {
			break
		}
		senders[other.sender] = true
	}
	return len(senders) >= fewestSendersInSweep
}

// mayBeAnsweredOnGet reports whether a stream ended cleanly while its session had a GET with content. The protocol
// forbids an answer there, but some servers send it, and clients take it.
func (l *lateEnds) mayBeAnsweredOnGet(held *heldEnd) bool {
	if held.session == "" || !held.event.End.May(capture.EndEOF) {
		return false
	}
	return l.streams.hasGet(held.client, held.start.Nano, func(get getStream) bool {
		return get.mayHaveContent && get.start <= held.end.Latest()
	})
}

// settleWhoClosed takes a close from the client where the lines around it show that the client had not left.
func (l *lateEnds) settleWhoClosed(held *heldEnd) {
	if held.gatewayStop == nil || !isExact(held.end) {
		return
	}
	switch {
	case l.streams.isInSweep(held.end.Nano) || l.sessionOutlivedItsStreams(held):
		held.event.End = capture.EndError
		held.event.Trigger = held.gatewayStop
		held.event.Flags |= capture.LikelyTrigger
	case l.callerWaitedForItsTimer(held):
		// It may as well have been a proxy in front, so there is no trigger.
		held.event.End = capture.EndError
	}
}

// sessionOutlivedItsStreams reports whether a call and its session's GET ended together, and the session went on.
// A client that gives up one call keeps its GET, and one that closes both does not come back.
func (l *lateEnds) sessionOutlivedItsStreams(held *heldEnd) bool {
	end := held.end.Nano
	endedTogether := l.streams.hasGet(held.client, end-int64(oneSweep), func(get getStream) bool {
		return get.wasClosed && get.end <= end+int64(oneSweep)
	})
	reopened := l.streams.hasGet(held.client, end, func(get getStream) bool { return get.start > end })
	_, postedLater := l.possibleCancels.between(held.client, held.lastCancel(), capture.Forever)
	return endedTogether && (reopened || postedLater)
}

// callerWaitedForItsTimer reports whether the session had a 202 well after the end, on the dot of a timer for the call.
func (l *lateEnds) callerWaitedForItsTimer(held *heldEnd) bool {
	// Node's fetch closes a silent leg by itself, and leaves the caller waiting.
	mayBeFetchTimer := time.Duration(held.end.Nano-held.start.Nano) >= clock.FetchTimeout-time.Second
	if held.session == "" || mayBeFetchTimer {
		return false
	}
	first, found := l.possibleCancels.between(held.client, held.end.Nano, capture.Forever)
	return found && first.nano > held.lastCancel() && clock.IsRound(time.Duration(first.nano-held.start.Nano))
}
