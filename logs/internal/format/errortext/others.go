package errortext

import (
	"slices"
	"sort"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/inflight"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
)

// An error beside a program's own lines. It repeats a failure that those show, or ends a request that they leave
// open, or else is of a request that they lack.

const (
	// otherWindow is how long after another dialect's failure an application may still be logging it.
	otherWindow = 2 * time.Second
	// neighbours is how many of the failures on each side of an error may be the same.
	neighbours = 8
)

// repeated returns the failures of other dialects, which tell more of the story, that this one may be the same as.
// Theirs are in the order of their lines.
func (f *failure) repeated(others dialect.Findings) []dialect.Failure {
	next := sort.Search(len(others.Failures), func(i int) bool { return others.Failures[i].Line >= f.at.Line })
	var found []dialect.Failure
	for _, other := range others.Failures[max(0, next-neighbours):min(next+neighbours, len(others.Failures))] {
		if f.isNear(other) && f.mayRepeat(other) {
			found = append(found, other)
		}
	}
	return found
}

// explainAbort states a timeout for the call that was aborted just before it, unless another call has timed out.
func (f *failure) explainAbort(repeated []dialect.Failure) {
	if f.Fact != catalog.TimedOut {
		return
	}
	var latest *dialect.OpenRequest
	for _, other := range repeated {
		if other.Means == capture.MeansTimeout {
			return
		}
		if other.Aborted != nil && other.Line < f.at.Line && f.mayEnd(*other.Aborted) {
			latest = other.Aborted
		}
	}
	if latest != nil {
		f.follow(latest.Sent)
		f.emitOutcome(latest.Emitter().Tied(capture.BestFit), latest.ID)
	}
}

func (f *failure) isNear(other dialect.Failure) bool {
	if gap, timed := f.at.Time.Since(other.Time); timed {
		return gap.Abs() <= otherWindow+f.at.tick
	}
	if other.Line > f.at.Line {
		return other.Line-f.latest.lastLine <= copyLines
	}
	clientWentOn := other.NextRequest > other.Line && other.NextRequest < f.at.Line
	return !clientWentOn
}

// madeUp is what an error answer says where its client raises it in the words of a failure.
var madeUp = []capture.Meaning{
	capture.MeansTimeout, capture.MeansProxyTimeout, capture.MeansRelayedTimeout, capture.MeansNoResponse,
	capture.MeansUpstreamGone, capture.MeansCancelled,
}

// mayRepeat reports whether a failure can make a client raise this error. Healthy logs have failures too: a method
// that the server lacks, a 405 to the GET, a call that the user stopped, and the close at the end.
func (f *failure) mayRepeat(other dialect.Failure) bool {
	switch {
	case other.IsIdle:
		return false
	case other.IsOfProbe && other.NextRequest != 0 && other.NextRequest < f.at.Line:
		return false
	case f.isVague():
		return true
	case other.Kind == capture.KindError:
		return slices.Contains(madeUp, other.Means)
	case other.Means == capture.MeansAbort, other.Kind == capture.KindCancel && other.Means == capture.MeansOther:
		return f.Fact == catalog.Aborted
	case other.Kind == capture.KindCancel:
		return f.Fact.IsGiveUp()
	case f.Fact == catalog.TimedOut:
		return other.Means == capture.MeansTimeout || other.Means == capture.MeansDefaultAbort
	}
	// After a redirect the client reports what it met at the other end.
	return wire.IsRedirect(other.Status) || !differ(f.Status, max(other.Status, 0))
}

// endOpen states the failure as the outcome of one of these requests, and returns that one's index or -1.
func (f *failure) endOpen(open []dialect.OpenRequest) int {
	var fitting []int
	for i, o := range open {
		if f.mayEnd(o) {
			fitting = append(fitting, i)
		}
	}
	outcome := f.at.Mark(f.outcome())
	chosen, tie, found := inflight.Pick(inflight.ClueOf(&outcome), fitting, func(i int) capture.Time { return open[i].Sent.Time })
	if !found {
		return -1
	}
	if tie != capture.Certain {
		// Any of the others may have been the one, so none is proven to be waiting.
		for _, i := range fitting {
			open[i].Lane.Hide(dialect.GiveUps)
		}
	}
	if f.ID == "" && (f.Method == "" || f.Fact.IsPostFailure()) {
		// The application may have a client that it does not log. A failed POST may be an earlier call's.
		tie = capture.BestFit
	}
	request := open[chosen]
	f.follow(request.Sent)
	f.emitOutcome(request.Emitter().Tied(tie), request.ID)
	return chosen
}

func (f *failure) mayEnd(o dialect.OpenRequest) bool {
	if f.Fact == catalog.NotSent || o.Sent.Line > f.at.Line {
		return false
	}
	needsNoAnswer := o.Method == "server/discover" || wire.MayStayOpen(o.Method)
	if f.Method == "" && needsNoAnswer {
		return false
	}
	namesAnother := differ(f.Method, o.Method) || differ(f.Tool, o.Tool) || differ(f.Server, o.Server()) ||
		(o.ID.Known() && differ(f.ID, o.ID))
	waited, timed := f.at.Time.Since(o.Sent.Time)
	isTooSoon := timed && waited >= 0 && waited+f.at.tick+copyWindow < f.Wait
	return !namesAnother && !isTooSoon
}

// follow puts the failure's story after the line that sent its request. Their clocks may differ in zone or in step.
func (f *failure) follow(sent dialect.Place) {
	if f.omen != nil && (f.omen.at.Line < sent.Line || f.omen.at.Time.Nano < sent.Time.Nano) {
		f.omen = nil
	}
	for _, s := range []*sighting{&f.sighting, f.timeout, f.lateAnswer} {
		if s != nil && s.at.Time.Nano < sent.Time.Nano {
			s.at.Time = sent.Time.Next()
		}
	}
}
