package analyze

import (
	"cmp"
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
	hasResult := c.Answer != nil && c.Answer.Kind == capture.KindResult
	switch {
	case c.Answer != nil && c.Answer.Flags.Has(oddlyFormed) && e.Means == capture.MeansResult:
		c.Answer.Flags &^= oddlyFormed | capture.Irregular | capture.Mistyped
	case c.Method == methodInitialize && hasResult && e.Means == capture.MeansFailure:
		c.RestOfSession.Declined = e.ID.Known()
	case hasResult && e.Failure == capture.FailedInput:
		fill(&c.Failed, r.observe(e))
	case hasResult && failsOverResult(e) && !c.answerMayBeRejected():
		// Only the caller's error shows it, and the caller's own schema may be what is wrong.
		c.Answer.Flags |= capture.Misshapen
		c.Answer.Tie = max(c.Answer.Tie, capture.BestFit)
		fill(&c.Failed, r.observe(e))
	case c.Answer != nil && (c.Answer.Kind == capture.KindError || !c.Answer.Flags.Has(oddlyFormed)):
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
	isAlone := len(at.scope.orphans[e.ID]) == 0
	if failed && (!isAlone || !r.mayBeSpent(e, at)) {
		c := r.unseen(e, at)
		if isAlone && mayBeHarmless(e) && at.scope.predates(e.ID) {
			// The error may be an answer that came before the source began.
			c.Lane.Hides |= capture.HidesAnswers
		}
		return c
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
	observed.followsAnyReturn = isFromSignal(e) && !c.Lane.SDK.Habits().ClosesLegOnGiveUp
	observed.MayFollowReturn = observed.followsAnyReturn && c.maySignalAfterReturn()
	r.allowForQueue(c, observed, at.exchange)
	fill(&c.Limit, milliseconds(e.LimitMs))
	c.scope.lastGiveUp = r.now.seq
	c.scope.lastAbandoned = c
	at.lane.lastAbandoned = c
	r.noteFailure(c)
	if c.mayStillWait() && c.GaveUp.Kind == capture.KindCancel && e.Kind == capture.KindCancel && observed.Tie != capture.Shared {
		// A call is cancelled once, so the earlier one was its rival's.
		c.GaveUp = nil
	}
	if first := c.GaveUp; first != nil {
		first.merge(observed)
		return
	}
	if c.Answer != nil && observed.Tie == capture.Shared {
		return
	}
	c.GaveUp = observed
	c.RestOfSession.ServerLogged = r.loggedUntilNow(c)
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
	return c.Answer != nil || !stopsItsSignals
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
	s.followsAnyReturn = s.followsAnyReturn && other.followsAnyReturn
}

// shortestOwnTimer is the least wait whose being round is no coincidence.
const shortestOwnTimer = 5 * time.Second

// mayBeOwnTimer reports whether a bare abort, Go's "context canceled", or a reason in unknown words such as "took too long",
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
	isVague := e.Means == capture.MeansOther || e.Means == capture.MeansDefaultAbort
	return isVague && !wholeSeconds && !strings.Contains(strings.ToLower(e.Text), "user")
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

// abandoned returns the request that a give-up is for, or nil if it only repeats one. It weakens the
// event's Tie if that is a guess.
func (r *correlator) abandoned(e *capture.Event, at place) *call {
	if e.ID == "" || e.ID == capture.NullID {
		e.ID = ""
		return r.abandonedUnnamed(e, at)
	}
	l := at.lane
	if c := l.lastAbandoned; c != nil && c.ID == e.ID && c.cancelIsRepeatedIn(at.exchange) {
		c.cancel = at.exchange
		return nil
	}
	at.scope = at.scope.holderOf(e.ID)
	s := at.scope
	isSessionlessPost := at.exchange != nil && e.Kind == capture.KindCancel && s.session == "" && s.channel == nil
	if slot := s.slot(e.ID); slot != nil && isSessionlessPost {
		if c := r.cancelledAmong(slot, e, at.exchange); c != nil {
			return c
		}
	} else if slot != nil && at.route == "" {
		open := slot.open.trim(isOpen)
		if len(open) > 1 && s.session == "" {
			e.Tie = max(e.Tie, capture.BestFit)
			return r.likeliestClient(open)
		}
		if len(open) > 0 {
			return open[0]
		}
	}
	if s.session == "" {
		if c := cmp.Or(l.inDeleted[e.ID].newest(isOpen), l.signalledAfterDelete(e), l.inSession[e.ID].newest(isOpen)); c != nil {
			return c
		}
	}
	if post := at.post(); post != nil && e.Kind == capture.KindSettled {
		if c := post.call(e.ID); c != nil {
			return c
		}
	}
	if c := r.find(e.ID, at); (c != nil && !isSessionlessPost) || !e.ID.Known() {
		return c
	}
	// A client whose shared stream has reconnected cancels in the new session.
	c := l.inSession[e.ID].newest(isOpen)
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

// cancelIsRepeatedIn reports whether x, which may be nil, follows a redirect of the cancellation of c.
func (c *call) cancelIsRepeatedIn(x *exchange) bool {
	first := c.cancel
	return x != nil && first != nil && redirected(&first.Leg) && first.scope.session == x.scope.session && c.sameClient(x, "")
}

// holderOf returns the scope that has the call with an id, for a cancellation that is sent in s. The call may have
// been redirected, as the cancellation is about to be, or have gone out before a second endpoint event.
func (s *scope) holderOf(id capture.ID) *scope {
	if slot := s.slot(id); slot != nil && !slot.last.done {
		return s
	}
	for _, other := range []*scope{s.redirectsTo, s.elder} {
		if other != nil && other.slot(id) != nil {
			return other
		}
	}
	return s
}

// signalledAfterDelete returns the call whose signal e may be, after the call has returned and its session is gone.
func (l *lane) signalledAfterDelete(e *capture.Event) *call {
	if c := l.answered[e.ID]; c != nil && !c.done && len(c.home.deletes) > 0 && isFromSignal(e) {
		return c
	}
	return nil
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
