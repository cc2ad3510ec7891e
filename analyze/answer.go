package analyze

import (
	"cmp"
	"net/http"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// dropped are the flags of a response that clients skip.
const dropped = capture.Unfinished | capture.Misnamed

// oddlyFormed are the flags of a response that a client may fail its call over.
const oddlyFormed = capture.Misshapen | capture.OddMeta | capture.ResultDefects

// response takes a result or an error from the server's side.
func (r *correlator) response(e *capture.Event, at place) {
	r.implyRefusal(e, at)
	x := at.exchange
	post := at.post()
	if refusal := r.refusalOf(e, at); refusal != nil {
		x = refusal
		post = refusal
	}
	if x != nil && x.Refused() {
		readAsRefusal(e, x.Status)
		x.describeFailure(e)
		r.refused(x)
		mayAnswer := post == x && e.Kind == capture.KindError && !neverRan(e, x.Status)
		if !mayAnswer {
			return
		}
	}
	c := r.answeredCall(e, at, post, x)
	if c != nil && x == nil && r.isOfLaterRequest(e, c, false) {
		c = r.unseen(e, at)
	}
	if c != nil && isMadeUp(e) && c.hasRetypedAnswer() {
		c.rejectAnswer()
	}
	if c == nil || c.Answer != nil {
		r.noteSurplus(e, x)
	}
	onAnothersLeg := post != nil && (c == nil || c.post != post)
	if onAnothersLeg && !x.Refused() && !e.Flags.Has(dropped) {
		fill(&post.stray, r.observe(e))
	}
	switch {
	case c != nil && c.Answer == nil:
		r.answer(c, e, x)
	case c != nil:
		// It may be for a later request with the same id.
		if parked := r.park(e, at); !parked {
			r.answer(c, e, x)
		}
	case post == nil && r.failsUnseen(e, at):
		r.answer(r.unseen(e, at), e, x)
	case post == nil && e.ID != "":
		r.stray(e, at)
	}
}

// answeredCall returns the request that a response is for. It came on x, which is a
// leg of post; either may be nil.
func (r *correlator) answeredCall(e *capture.Event, at place, post, x *exchange) *call {
	if post != nil {
		// Without a session, equal ids on other legs are other clients'.
		if c := post.call(e.ID); c != nil || at.scope.session == "" || x.Refused() {
			return c
		}
	}
	if e.ID == "" && isMadeUp(e) {
		return r.longestWaiter(e, at)
	}
	if e.ID == "" {
		return at.pool.lastAbandoned
	}
	if c := r.find(e.ID, at); c != nil {
		return c
	}
	if elder := at.scope.elder; elder != nil {
		if c := r.find(e.ID, place{lane: at.lane, scope: elder, exchange: x}); c != nil {
			return c
		}
	}
	if c := x.callOfLostChannel(e.ID); c != nil {
		e.Tie = max(e.Tie, capture.BestFit)
		return c
	}
	if c := r.find(e.ID.Retyped(), at); c != nil || post != nil || !e.ID.Known() {
		return c
	}
	// A request whose id was cut away cannot be said to have another.
	waiting := at.pool.waiting.trim(isWaiting)
	for _, c := range waiting[:min(len(waiting), rivals)] {
		if c.ID == "" && c.post.number == 0 && isWaiting(c) && !c.Unseen {
			e.Tie = max(e.Tie, capture.BestFit)
			return c
		}
	}
	return nil
}

// answer gives c a response that came on x, which may be nil.
func (r *correlator) answer(c *call, e *capture.Event, x *exchange) {
	if c.done || (c.Answer != nil && c.Answer.Tie == capture.Certain) {
		return
	}
	observed := r.observe(e)
	switch {
	case c.isReplyToCancel(e):
		c.RestOfSession.HeldByServer = true
		observed.Means = 0
		fill(&c.GaveUp, observed)
	case e.Flags.Has(capture.Misnamed):
		c.Misnamed = observed
		c.Unfinished = nil
	case e.Flags.Has(capture.Unfinished):
		fill(&c.Unfinished, observed)
	case isMadeUp(e):
		r.madeUp(c, e, observed)
		c.recallEndedAsk()
	case (e.Kind == capture.KindResult && c.failedForGood()) || c.isPastAnswer(e, x):
		if x == nil && c.Failed == nil {
			observed.Tie = max(observed.Tie, capture.BestFit)
			c.pastAnswer = observed
		}
		// Some JSON bodies, such as an empty list, are no error to their client.
		c.RestOfSession.MayHaveReadOn = x.isStandalone() && wire.IsJSON(c.post.ContentType) && !c.post.Refused()
		return
	default:
		// Some clients read only their call's own answer from a POST's stream.
		onAnothersLeg := x != nil && x.Verb == http.MethodPost && x != c.post
		// The Go SDK fails its connection over an error without an id.
		followsNameless := x == c.post && x.stray != nil && x.stray.ID == capture.NullID
		followsChallenge := c.scope.transport == capture.Legacy && challenged(&c.post.Leg)
		// The end of the call's own leg races such an answer.
		mayComeTooLate := x.isStandalone() && c.post.sdk.Habits().FailsOnLostLeg && c.post.Status != http.StatusAccepted
		if (e.ID == "" && x == nil) || onAnothersLeg || c.failedBefore(x) || followsNameless || followsChallenge || mayComeTooLate {
			observed.Tie = max(observed.Tie, capture.BestFit)
		}
		if x == nil && c.hasWaitingTwin() {
			observed.Tie = max(observed.Tie, capture.BestFit)
		}
		if x == c.post && !x.Refused() && c.hasSureChannel() && c.scope.lane.Vantage != capture.AtClient {
			// The client reads only the shared stream, on which it may yet come. Its own log has what it has read.
			observed.Tie = capture.BestFit
			observed.Flags |= capture.Misshapen
		}
		if x == c.post && x.invalid != nil {
			observed.Flags |= capture.AfterStray
		}
		observed.Flags &^= c.scope.takenOddities | c.unrelatedDefects()
		c.answeredOn = x
		c.Unfinished = nil
		r.deliver(c, e, observed)
	}
}

// unrelatedDefects returns those of a result that say nothing about an answer to c. A method that MCP does not define
// may use the members content and tools in any way.
func (c *call) unrelatedDefects() capture.Flags {
	unrelated := capture.ResultDefects
	if c.Protocol >= wire.FirstStateless && !isHandshake(c.Method) {
		unrelated &^= capture.UntypedResult
	}
	if c.Method == methodCall || c.Method == methodTools || c.Method == "tasks/result" {
		unrelated &= capture.UntypedResult
	}
	return unrelated
}

// isReplyToCancel reports whether e is an SDK's word that c was cancelled. A server's own -32800 is an ordinary error.
func (c *call) isReplyToCancel(e *capture.Event) bool {
	if e.Kind != capture.KindError || e.Means != capture.MeansCancelled {
		return false
	}
	return e.Code == 0 || e.Flags.Has(capture.MadeUp) || (e.Code == wire.CodeCancelled && c.GaveUp != nil)
}

// hasRetypedAnswer reports whether c has "3" for 3, which is an answer only to a client that converts it.
func (c *call) hasRetypedAnswer() bool {
	return c.Answer != nil && c.Answer.ID.Known() && c.ID.Known() && c.Answer.ID != c.ID
}

// answerMayBeRejected reports whether only what the caller sees will tell if the answer of c was of use.
func (c *call) answerMayBeRejected() bool {
	const doubtful = capture.Misshapen | capture.OddlySent | capture.Oversized | capture.BadHandshake | capture.AfterStray |
		capture.OddMeta | capture.Mistyped | capture.ResultDefects
	return c.hasRetypedAnswer() || c.RestOfSession.UnknownRevision || (c.Answer != nil && c.Answer.Flags.Has(doubtful))
}

// rejectAnswer takes the sign that the client did not convert the id.
func (c *call) rejectAnswer() {
	c.Stray = c.Answer
	c.Answer = nil
	c.Interim = nil
}

// failedForGood reports whether the caller of c has had an error that names it. A result after that reaches nobody.
func (c *call) failedForGood() bool {
	f := c.Failed
	return f != nil && f.Tie == capture.Certain && f.ID.Known() && c.GaveUp == nil && !challenged(&c.post.Leg) &&
		len(c.Retried) == 0
}

// isStandalone reports whether x, which may be nil, is the GET on which a server of Streamable HTTP must send no answer.
func (x *exchange) isStandalone() bool {
	return x != nil && x.Verb == http.MethodGet && x.origin == nil && !x.shared
}

// deliver makes what was observed the answer of c.
func (r *correlator) deliver(c *call, e *capture.Event, observed *Observation) {
	c.Answer = observed
	if e.Task != "" {
		// On HTTP+SSE the answer came on another leg than the POST's.
		r.maskTask(e.Task, c.post)
	}
	if c.GaveUp != nil && c.GaveUp.Tie == capture.Shared {
		// Then it was one of the others that the caller gave up.
		c.GaveUp = nil
	}
	if slot := c.scope.slot(c.ID); slot != nil && slot.open.newest(isOpen) != nil {
		slot.answeredTwin = c
		slot.twinSettled = e.Kind == capture.KindSettled
	}
	if observed.Tie != capture.Certain {
		c.doubtTwins()
	}
	r.learn(c, e)
	r.interim(c, e)
	r.release(c)
}

// learn takes from an answer what it says about the session.
func (r *correlator) learn(c *call, e *capture.Event) {
	if c.post.Refused() {
		return
	}
	s := c.home
	s.lane.lastFailed = nil
	s.lane.lastAnswer = r.now
	s.lane.lastAnswerID = c.ID
	if e.Kind == capture.KindError {
		s.lane.errorAnswers = append(lastFew(s.lane.errorAnswers), answerAt{c.ID, r.now})
	}
	s.aliveAt = r.now.Time.Nano
	s.lastAnswered = max(s.lastAnswered, c.Sent.seq)
	s.server = cmp.Or(e.Peer, s.server)
	if c.Method == methodInitialize && e.Kind == capture.KindResult && e.Protocol == "" && e.Peer == "" {
		// A log may leave the result out, and the wire does not.
		c.RestOfSession.UnknownRevision = c.Protocol != "" && s.lane.Vantage == capture.AtWire
	}
	if c.Method == methodInitialize && e.Protocol != "" {
		c.RestOfSession.UnknownRevision = isUnknownRevision(e.Protocol, c.Protocol)
		s.protocol = e.Protocol
		c.Protocol = e.Protocol
	}
	if s.transport == 0 && c.post.Status == http.StatusAccepted {
		s.transport = capture.Legacy
	}
	r.noteLegacyHandshake(c)
}
