package analyze

import (
	"cmp"
	"strings"
	"time"

	"mcpaudit/capture"
)

// A server sends requests of its own, and a call can be waiting for the client's reply to one.

// ask takes a request of the server's own.
func (r *correlator) ask(e *capture.Event, at place) {
	var observed *unownedObservation
	if post := at.post(); post != nil && post.batch == nil {
		observed = &unownedObservation{Observation: *r.observe(e)}
		post.calls[0].asks = append(post.calls[0].asks, observed)
	} else {
		observed = r.unowned(e, at)
		if mayAskForNoWaiter(e, at) {
			observed.Tie = max(observed.Tie, capture.BestFit)
		}
	}
	if e.Method != "" && !isQuestion(e.Method) {
		// A tool can await a ping, but most come from a timer, and hold nothing up. A method that MCP does not
		// define may be a line of the server's log, such as a request to its own backend.
		observed.Tie = capture.Shared
	}
	at.scope.lastAsk = e.ID
	r.asks[callKey{at.scope, e.ID}] = observed
}

// isQuestion reports whether a server's request is for elicitation, sampling or roots, or for the task that stands for one.
func isQuestion(method string) bool {
	family, _, _ := strings.Cut(method, "/")
	return family == "elicitation" || family == "sampling" || family == "roots" || family == "tasks"
}

// mayAskForNoWaiter reports whether a request that came on no call's leg may have nothing to do with the one that hangs.
func mayAskForNoWaiter(e *capture.Event, at place) bool {
	// That stream is meant for what belongs to no call.
	onStandalone := at.exchange != nil && at.scope.transport == capture.Streamable
	// Servers ask for these by themselves, after the handshake and whenever they change.
	isForRoots := e.Method == "roots/list"
	othersAtWork := len(at.pool.waiting.trim(isWaiting)) > 1 || len(at.scope.abandoned) > 0 || len(at.lane.tasks) > 0
	return onStandalone || isForRoots || othersAtWork
}

// replied takes the reply to a request of the server's, or its cancellation, and
// returns that request. Where a log hides the id, it is the latest.
func (r *correlator) replied(id capture.ID, s *scope) *unownedObservation {
	key := callKey{s, cmp.Or(id, s.lastAsk)}
	observed := r.asks[key]
	if observed == nil {
		return nil
	}
	observed.replied = r.now
	s.lastEndedAsk = observed
	// A reply that comes after some caller gave up was too late for that one.
	observed.withdrawn = s.lastGiveUp < observed.seq
	delete(r.asks, key)
	return observed
}

// failedWithTimeoutOf reports whether the server answered c with a timeout just as it withdrew a request of its own.
func (c *call) failedWithTimeoutOf(ask *unownedObservation) bool {
	if c.Failed == nil || c.Failed.Kind != capture.KindError || c.Failed.Means != capture.MeansRelayedTimeout {
		return false
	}
	const sameAct = 100 * time.Millisecond
	gap, timed := c.Failed.Time.Since(ask.replied.Time)
	return !timed || gap <= sameAct
}

// recallEndedAsk gives c the request that has just timed out at the server, where that came on no call's leg.
func (c *call) recallEndedAsk() {
	if ask := c.scope.lastEndedAsk; ask != nil && len(c.asks) == 0 && ask.seq > c.Sent.seq && c.failedWithTimeoutOf(ask) {
		recalled := *ask
		recalled.Tie = max(ask.Tie, capture.BestFit)
		c.asks = append(c.asks, &recalled)
	}
}

// undoReply takes back the reply to a request of the server's that x carried, if it did carry one.
func (r *correlator) undoReply(x *exchange, tie capture.Tie) {
	ask := x.repliesTo
	if ask == nil {
		return
	}
	ask.replied = Stamp{}
	ask.withdrawn = false
	ask.Tie = max(ask.Tie, tie)
	r.asks[callKey{x.scope, ask.ID}] = ask
	x.repliesTo = nil
}
