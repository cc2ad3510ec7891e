package analyze

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/wire"
)

// settled takes what the caller saw.
func (r *correlator) settled(e *capture.Event, at place) {
	if givesUp(e) {
		r.giveUp(e, at)
		return
	}
	c := r.settledCall(e, at)
	if c == nil {
		return
	}
	if slot := c.scope.slot(c.ID); slot != nil && slot.settlesTwin(e) {
		slot.twinSettled = true
		return
	}
	switch {
	case c.Answer != nil:
		return
	case e.Means == capture.MeansResult:
		r.deliver(c, e, r.observe(e))
	case e.Means == capture.MeansNotConnected:
		r.unsent(c, e)
	default:
		fill(&c.Failed, r.observe(e))
		r.noteFailure(c)
	}
}

// settledCall returns the request that returned or failed.
func (r *correlator) settledCall(e *capture.Event, at place) *call {
	if post := at.post(); post != nil {
		return post.call(e.ID)
	}
	failed := e.Means != capture.MeansResult
	if e.ID == "" {
		c := r.pickWaiting(e, at.pool)
		if c == nil && failed {
			return r.ownRequest(e, at)
		}
		return c
	}
	if c := r.find(e.ID, at); c != nil {
		return c
	}
	// Alone, the error may be an answer that came before the source began.
	mayBeAnswer := mayBeHarmless(e) && at.scope.predates(e.ID)
	if failed && (len(at.scope.orphans[e.ID]) > 0 || (!mayBeAnswer && !r.mayBeSpent(e, at))) {
		return r.unseen(e, at)
	}
	r.keepOrphan(e, at)
	return nil
}

// noteFailure notes that c has failed, or was given up.
func (r *correlator) noteFailure(c *call) {
	l := c.scope.lane
	l.lastFailure = r.now
	l.lastFailureOf = c
	if c.Answer == nil && !c.Notification {
		l.lastFailed = c
		fill(&c.Stderr, l.stderrOf(c))
	}
}

// unsent takes a call that failed because the transport was closed. It is counted
// with the failure that closed it, if the source has one.
func (r *correlator) unsent(c *call, e *capture.Event) {
	if first := c.scope.lane.lastFailed; first != nil && first != c && first.showsFault() && first.lostTransport() {
		first.Unsent++
		r.drop(c)
		return
	}
	c.Failed = r.observe(e)
	fill(&c.Failed.Failure, capture.FailedConnection)
	r.noteFailure(c)
}

// lostTransport reports whether c surely failed, and in a way that may have closed its transport.
func (c *call) lostTransport() bool {
	if c.Failed != nil && !c.Failed.mayBeAnswer() {
		return true
	}
	timedOut := c.GaveUp != nil && c.GaveUp.Means == capture.MeansTimeout && !c.GaveUp.MayFollowReturn
	return timedOut || c.Disconnect != nil || c.post.Refused() || c.post.unreached()
}

// mayBeAnswer reports whether an error that the caller saw may have been the server's own.
func (s *Observation) mayBeAnswer() bool {
	return s.Kind == capture.KindSettled && (s.Failure == 0 || s.Failure.May(capture.FailedByAnswer))
}

// giveUp takes a cancellation, or a caller's timeout or abort.
func (r *correlator) giveUp(e *capture.Event, at place) {
	c := r.abandoned(e, at)
	if c == nil {
		return
	}
	// Go's words for a context that has ended are the same in every Go client.
	if author := catalog.AuthorOf(e.Text); author == capture.Go {
		fill(&c.Lane.SDK, capture.AnyGo)
	} else if author != 0 {
		c.Lane.SDK = author
	}
	observed := r.observe(e)
	observed.Means = reasonOf(e)
	if r.mayBeOwnTimer(e, c) {
		observed.Means = 0
	}
	observed.MayFollowReturn = isFromSignal(e) && c.maySignalAfterReturn()
	fill(&c.Limit, milliseconds(e.LimitMs))
	c.scope.lastGiveUp = r.now.seq
	c.scope.lastAbandoned = c
	at.lane.lastAbandoned = c
	r.noteFailure(c)
	if first := c.GaveUp; first != nil {
		first.merge(observed)
		return
	}
	if c.Answer != nil && observed.Tie == capture.Shared {
		return
	}
	c.GaveUp = observed
	c.cancel = at.exchange
	if c.scope.session != "" {
		c.scope.abandoned = append(c.scope.abandoned, c)
	}
}

// maySignalAfterReturn reports whether the client of c may cancel a call that has returned. One that
// leaves its signals running cancels every tool call, the earlier ones of the session too.
func (c *call) maySignalAfterReturn() bool {
	first := c.scope.firstUncancelled
	stopsItsSignals := c.Method == methodCall && c.scope.session != "" && first != 0 && first < c.Sent.seq
	return !c.Lane.SDK.Habits().ClosesLegOnGiveUp && (c.Answer != nil || !stopsItsSignals)
}

// merge adds a second record of one give-up: a log often has both the cancellation
// and what the caller saw. A timeout that the caller saw outranks any reason, and a
// reason in words a bare "abort", which a timer gives too.
func (s *Observation) merge(other *Observation) {
	isBareAbort := func(s *Observation) bool { return s.Means == capture.MeansAbort && s.Text == "" }
	sawTimeout := other.Kind == capture.KindSettled && other.Means == capture.MeansTimeout
	switch {
	case sawTimeout && s.Means == capture.MeansAbort && !isBareAbort(s):
		s.Means = other.Means
		s.Tie = max(s.Tie, capture.BestFit)
	case sawTimeout && s.Means != other.Means:
		s.Means = other.Means
		s.Tie = max(s.Tie, other.Tie)
	case isBareAbort(s) && other.Text != "":
		s.Means = other.Means
	case !isBareAbort(other) || s.Text == "":
		fill(&s.Means, other.Means)
	}
	fill(&s.Text, other.Text)
	fill(&s.KnownText, other.KnownText)
	s.MayFollowReturn = s.MayFollowReturn && other.MayFollowReturn
}

// shortestOwnTimer is the least wait whose being round is no coincidence.
const shortestOwnTimer = 5 * time.Second

// mayBeOwnTimer reports whether a bare abort, or a reason in unknown words such as "took too long",
// came on the dot of a wait that an application would choose.
func (r *correlator) mayBeOwnTimer(e *capture.Event, c *call) bool {
	wait, timed := r.since(c.Sent)
	if !timed || wait <= shortestOwnTimer-time.Second/2 || !clock.IsRound(wait) {
		return false
	}
	if e.Means == capture.MeansAbort {
		return e.Text == ""
	}
	wholeSeconds := time.Duration(r.now.Time.Latest()-r.now.Time.Nano) > time.Second/2
	return e.Means == capture.MeansOther && !wholeSeconds && !strings.Contains(strings.ToLower(e.Text), "user")
}

// reasonOf returns MeansTimeout, MeansAbort, or 0 for a give-up that may be either.
func reasonOf(e *capture.Event) capture.Meaning {
	switch e.Means {
	case capture.MeansTimeout, capture.MeansProxyTimeout, capture.MeansClientTimer, capture.MeansRelayedTimeout:
		return capture.MeansTimeout
	case 0:
		return 0
	case capture.MeansDefaultAbort:
		// Go has other words for a deadline.
		if catalog.AuthorOf(e.Text) != capture.Go {
			return 0
		}
	}
	return capture.MeansAbort
}

// isFromSignal reports whether a cancellation may come from an AbortSignal, and not
// from the SDK's own timer, which is stopped when the answer comes.
//
//	TimeoutError: The operation was aborted due to timeout    a signal
//	Error: Request timed out after 30s                        an application's signal
//	McpError: MCP error -32001: Request timed out             the SDK's timer
func isFromSignal(e *capture.Event) bool {
	if e.Kind != capture.KindCancel {
		return false
	}
	if e.Means == capture.MeansDefaultAbort {
		return true
	}
	hasSDKsWords := strings.HasSuffix(e.Text, "Request timed out") || catalog.AuthorOf(e.Text) != 0
	ownTimer := e.Code == wire.CodeTimeout || hasSDKsWords
	return e.Means == capture.MeansTimeout && e.Text != "" && !ownTimer
}

// abandoned returns the request that a give-up is for. It weakens the event's Tie
// if that is a guess.
func (r *correlator) abandoned(e *capture.Event, at place) *call {
	if e.ID == "" || e.ID == capture.NullID {
		e.ID = ""
		return r.abandonedUnnamed(e, at)
	}
	s := at.scope
	l := at.lane
	if slot := s.slot(e.ID); slot != nil && at.route == "" {
		open := sentToServerOf(at.exchange, slot.open.trim(isOpen))
		if len(open) > 1 && s.session == "" {
			e.Tie = max(e.Tie, capture.BestFit)
			return r.likeliestClient(open)
		}
		if len(open) > 0 {
			return open[0]
		}
	}
	if s.session == "" {
		if c := cmp.Or(l.inDeleted[e.ID].newest(isOpen), l.inSession[e.ID].newest(isOpen)); c != nil {
			return c
		}
		// A signal may fire after its call has returned and its session is gone.
		if c := l.answered[e.ID]; c != nil && !c.done && len(c.home.deletes) > 0 && isFromSignal(e) {
			return c
		}
	}
	if post := at.post(); post != nil && e.Kind == capture.KindSettled {
		if c := post.call(e.ID); c != nil {
			return c
		}
	}
	c := r.find(e.ID, at)
	if c != nil && c.Answer != nil && c.scope.session == "" && c.channel == nil && at.exchange != nil {
		c = r.answeredOfClient(c.scope.slot(e.ID), at.exchange)
	}
	if c != nil || !e.ID.Known() {
		return c
	}
	// A client whose shared stream has reconnected cancels in the new session.
	c = l.inSession[e.ID].newest(isOpen)
	if c != nil && c.channel != nil && c.channel.Over() && c.scope.endpoint == s.endpoint {
		return c
	}
	// A cancellation that was turned away is repeated in a renewed session.
	c = l.lastAbandoned
	if c != nil && c.ID == e.ID && c.cancel != nil && c.cancel.Refused() {
		return c
	}
	return r.unseen(e, at)
}

// answeredOfClient returns the answered call that a cancellation in x names, or nil. Without a session every
// client and every run uses the same ids, and the call that is meant may be missing from the source.
func (r *correlator) answeredOfClient(slot *idSlot, x *exchange) *call {
	mayBeNextRuns := slot.last.Lane.Hides.Any(capture.HidesOpenLegs) && slot.last.nextRunReached()
	var latest *call
	for _, c := range slices.Backward(append(slices.Clip(slot.earlier), slot.last)) {
		if c.done || !c.sameClient(x, "") {
			continue
		}
		wait, timed := r.since(c.Sent)
		// A timer that an earlier run left behind fires on the dot, and only once.
		if timed && clock.IsRound(wait) && c.GaveUp == nil {
			return c
		}
		if latest == nil && !mayBeNextRuns {
			latest = c
		}
	}
	return latest
}

// nextRunReached reports whether a client has shaken hands since c, and counted up to the id of c again.
func (c *call) nextRunReached() bool {
	n, numeric := numberOf(c.ID)
	return numeric && c.startedOver() && c.scope.highestOfRun >= n-1
}

// sentToServerOf leaves out the calls that went to another server than x, unless all did.
func sentToServerOf(x *exchange, calls []*call) []*call {
	if x == nil || len(calls) < 2 {
		return calls
	}
	var same []*call
	for _, c := range lastFew(calls) {
		if !c.post.differsInQuery(x) {
			same = append(same, c)
		}
	}
	if len(same) == 0 || len(same) == len(lastFew(calls)) {
		return calls
	}
	return same
}

// likeliestClient picks among the requests of several clients that share an id. A
// wait of a round length marks the one whose timer fired.
func (r *correlator) likeliestClient(open []*call) *call {
	pick := open[len(open)-1]
	for i := len(open) - 1; i >= max(0, len(open)-rivals); i-- {
		c := open[i]
		if !isOpen(c) {
			continue
		}
		if wait, timed := r.since(c.Sent); timed && clock.IsRound(wait) {
			return c
		}
		if isWaiting(c) && c.post.Body == capture.BodyComplete {
			pick = c
		}
	}
	return pick
}

// disconnect takes the end of a transport, or the start of one that replaces it.
// The requests stay open to answers, since two processes may share one log.
func (r *correlator) disconnect(e *capture.Event, at place) {
	observed := r.observe(e)
	connects := e.Kind == capture.KindConnect
	if connects {
		observed.End = capture.EndError | capture.EndClientAbort
		observed.Transport = 0
	}
	cut := at.pool.waiting.trim(isWaiting)
	if e.ID != "" && !connects {
		cut = nil
		if c := r.find(e.ID, at); c != nil {
			cut = []*call{c}
		}
	} else if observed.End.May(capture.EndClientAbort) {
		at.lane.lastLeft = r.now.seq
	}
	for _, c := range cut {
		if isWaiting(c) {
			c.Disconnect = observed
			c.Lane.Transport = c.scope.transport
			r.noteFailure(c)
		}
	}
	if !connects {
		return
	}
	at.lane.stderr = nil
	if e.Transport != 0 {
		at.scope.transport = e.Transport
		at.lane.Transport = e.Transport
	}
}
