package analyze

import (
	"cmp"
	"net/http"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// open takes the start of an HTTP exchange.
func (r *correlator) open(e *capture.Event, at place) {
	x := at.exchange
	if x == nil {
		return
	}
	s := at.scope
	s.openLegs++
	s.backlog.noteStart(r.now)
	x.Verb = e.Verb
	x.Opened = r.now
	r.eventIDs.Add(e.EventID)
	x.Trace = r.maskedTrace(e)
	x.protocol = e.Protocol
	x.sdk = e.SDK
	r.identify(x, e)
	switch {
	case e.Verb == http.MethodDelete:
		s.addDelete(x)
	case e.Verb == http.MethodGet && e.EventID != "":
		r.resume(x, e.EventID)
	case e.Verb == http.MethodGet && s.session == "":
		r.mayBeChannel(x)
	case e.Transport == capture.Legacy:
		s.transport = capture.Legacy
		if s.channel == nil {
			s.guessChannel()
		}
	}
}

func (s *scope) addDelete(x *exchange) {
	s.deletes = append(s.deletes, x)
	if len(s.deletes) > 1 {
		return
	}
	for _, c := range s.waiting.trim(isWaiting) {
		enqueue(&s.lane.inDeleted, c)
	}
}

// resume gives a GET to the POST whose event it continues from.
func (r *correlator) resume(x *exchange, event capture.Secret) {
	post := r.byEvent[tokenKey{x.scope, event}]
	if post == nil && x.scope.session != "" {
		// The GET may have been redirected.
		post = r.byEvent[tokenKey{x.scope.lane.scopes[x.scope.session], event}]
	}
	if post == nil {
		post = x.scope.unread
		x.Tie = capture.BestFit
	}
	if post == nil || post.open == 0 {
		return
	}
	x.origin = post
	x.Retry = post.last().Retry
	post.resumes = append(post.resumes, x)
	// A poll that brings no event leaves the id to resume from as it was.
	r.byEvent[tokenKey{x.scope, event}] = post
}

// exchangeOf returns the exchange that a KindHeaders or KindEnd is about, or nil.
func (r *correlator) exchangeOf(e *capture.Event, at place) *exchange {
	postFailed := e.Flags.Has(capture.NoHeaders) || (e.Kind == capture.KindHeaders && wire.IsFailing(e.Status))
	switch {
	case at.exchange != nil:
		return at.exchange
	case e.ID != "":
		return r.exchangeByID(e, at, postFailed)
	case postFailed:
		return r.failedPost(e, at)
	case e.Kind == capture.KindHeaders:
		return at.pool.latest
	}
	return nil
}

func (r *correlator) exchangeByID(e *capture.Event, at place, postFailed bool) *exchange {
	if slot := at.scope.slot(e.ID); slot != nil && slot.answeredTwin != nil && e.Kind == capture.KindEnd {
		// A stream that has carried its answer ends cleanly.
		if leg := slot.answeredTwin.post.last(); !leg.Over() && e.End != capture.EndError && at.route == "" {
			return leg
		}
	}
	if c := r.find(e.ID, at); c != nil {
		if r.isOfLaterRequest(e, c, postFailed) {
			c = r.unseen(e, at)
		}
		c.post.failureNamedID = c.post.failureNamedID || postFailed
		return c.post.last()
	}
	if postFailed && e.ID.Known() && !r.followsErrorAnswer(e, at.lane) {
		return r.unseen(e, at).post
	}
	// A response that starts, or breaks, shows that its call was waiting. A clean end may follow the answer.
	wasWaiting := (e.Kind == capture.KindHeaders && at.scope.predates(e.ID)) || e.End == capture.EndError
	if (postFailed || wasWaiting) && !r.mayBeSpent(e, at) {
		return r.unseen(e, at).post
	}
	r.keepOrphan(e, at)
	return nil
}

func (r *correlator) headers(e *capture.Event, at place) {
	r.noteLateAcceptance(e, at)
	x := r.exchangeOf(e, at)
	if x == nil {
		return
	}
	// A source that starts in mid-call may have the end of a stream, and not its headers.
	wasStream := x.Over() && x.Resumable
	if (x.Headers.Happened() || wasStream) && e.ID != "" {
		x = r.another(x)
	}
	x.Headers = r.now
	x.Status = e.Status
	x.ContentType = e.ContentType
	x.Trace += r.maskedTrace(e)
	x.Body = e.Body
	x.Tie = max(x.Tie, e.Firmness())
	x.Retry = cmp.Or(milliseconds(e.RetryMs), x.Retry)
	if e.Credential != 0 {
		put(&x.scope.lane.renewed, e.Credential, x.sender.credential)
	}
	if redirected(&x.Leg) && e.Leg != 0 {
		x.location = e.URL
	}
	r.noteChallenge(x)
	x.describeFailure(e)
	r.fallbackResponse(x)
	x.scope.noteStandalone(x)
	if x.Refused() {
		r.refused(x)
		return
	}
	if x.Status == http.StatusOK && x.ContentType == "text/html" {
		// A login page in front has most likely kept the reply from the server.
		r.undoReply(x, capture.BestFit)
	}
	if x.Verb != http.MethodDelete && x.Status/100 == 2 {
		x.scope.lastAccepted = max(x.scope.lastAccepted, x.Opened.seq)
		x.scope.aliveAt = r.now.Time.Nano
	}
	if x.Verb == http.MethodPost && x.Status/100 == 2 {
		x.scope.lastPosted = max(x.scope.lastPosted, x.Opened.seq)
	}
	if x.Verb != http.MethodDelete && x.Status == http.StatusOK {
		x.scope.lastServed = max(x.scope.lastServed, x.Opened.seq)
	}
	for _, c := range x.calls {
		r.accepted(c, e, at)
	}
}

// noteStandalone takes a response, which may be to a GET for the session's standalone stream.
func (s *scope) noteStandalone(x *exchange) {
	if x.Verb != http.MethodGet || x.origin != nil {
		return
	}
	if x.Status == http.StatusMethodNotAllowed || (s.standalone == nil && !x.Refused()) {
		s.standalone = x
	}
}

// failureFlags are the flags of a failing status that a leg keeps.
const failureFlags = capture.MaybeNotMCP | capture.LikelyTrigger

// describeFailure takes what a status, or the error in its body, says.
func (x *exchange) describeFailure(e *capture.Event) {
	x.Code = e.Code
	x.Text = e.Text
	x.Means = e.Means
	x.RecorderFault = x.RecorderFault || e.Means == capture.MeansRecorderFault
	x.Flags |= e.Flags & failureFlags
	fill(&x.KnownText, e.KnownText)
	fill(&x.Trigger, e.Trigger)
}

// accepted takes the headers e of a response to c that is no refusal.
func (r *correlator) accepted(c *call, e *capture.Event, at place) {
	if c.Method == methodInitialize && e.Session != "" && e.Session != c.post.scope.session {
		r.issue(c, e.Session)
	}
	streams := e.ContentType == capture.EventStream
	if e.Status == http.StatusOK && mayCarryAnswer(e.ContentType) && (c.home.transport == 0 || (c.channel == nil && streams)) {
		c.home.transport = capture.Streamable
	}
	r.noteLegacyHandshake(c)
	if c.Method == "" && e.Status == http.StatusAccepted && !c.done && !c.Unseen {
		// A hidden body that was accepted is taken for a notification, which may be a cancellation.
		r.drop(c)
		r.unowned(&capture.Event{Kind: capture.KindCancel}, at).Stamp = c.Sent
	}
}

func mayCarryAnswer(contentType string) bool {
	return contentType == capture.EventStream || contentType == capture.TypeUnknown || wire.IsJSON(contentType)
}

// another returns the leg for a log's second response to one request: a
// repeated POST if the first was turned away, and otherwise a resuming GET.
func (r *correlator) another(x *exchange) *exchange {
	post := x.owner()
	next := &exchange{scope: post.scope, sender: post.sender, group: post.group}
	if x != post || !x.Refused() {
		next.Verb = http.MethodGet
		next.Opened = r.now
		next.origin = post
		post.resumes = append(post.resumes, next)
		return next
	}
	next.Verb = http.MethodPost
	next.Opened = post.Opened
	for _, c := range post.calls {
		c.Retried = append(c.Retried, post.asEarlierTry())
		// An error was the refusal's body. A result is the new try's, which on HTTP+SSE can overtake its 202.
		if c.Answer != nil && c.Answer.Kind != capture.KindResult {
			c.Answer = nil
		}
		fill(&c.Answer, c.pastAnswer)
		next.carry(c)
	}
	return next
}

// refused takes a failing status. It is called again when the body says more.
func (r *correlator) refused(x *exchange) {
	r.postFailed(x)
	s := x.scope
	if !sessionRefused(&x.Leg) || x.Verb == http.MethodDelete {
		return
	}
	if n := len(s.refusals); n == 0 || s.refusals[n-1].seq < x.Headers.seq {
		observed := Observation{Stamp: x.Headers, Kind: capture.KindHeaders, Code: x.Status}
		s.refusals = append(s.refusals, refusal{observed, s.lastAnswered})
	}
}

// postFailed takes an exchange whose message did not reach the server's code.
func (r *correlator) postFailed(x *exchange) {
	r.listNotification(x)
	r.turnAway(x)
	if len(x.calls) > 0 {
		r.noteFailure(x.calls[0])
	}
	if x.Refused() {
		r.undoReply(x, capture.Certain)
	}
}

// listNotification makes a request of a notification whose POST failed.
func (r *correlator) listNotification(x *exchange) {
	if x.notification == "" || len(x.calls) > 0 {
		return
	}
	c := r.newCall(x.scope, x, "")
	c.Sent = x.Opened
	c.Method = x.notification
	c.Notification = true
	c.Protocol = x.protocol
	if x.scope.session == "" {
		c.issuer = x.scope.lane.issued[x.scope.endpoint]
	}
}

func (r *correlator) end(e *capture.Event, at place) {
	if x := r.exchangeOf(e, at); x != nil {
		r.endLeg(x, e)
		return
	}
	if e.ID != "" {
		return
	}
	if e.Transport != 0 {
		cmp.Or(at.lane.current, at.scope).transport = e.Transport
	}
	r.noteIdleBreak(e, at)
	r.unowned(e, at)
}

func (r *correlator) endLeg(x *exchange, e *capture.Event) {
	// A recorder may find that out only after the end.
	x.RecorderFault = x.RecorderFault || e.Means == capture.MeansRecorderFault
	if x.Over() {
		return
	}
	x.Ended = r.now
	x.End = cmp.Or(e.End, capture.EndAny)
	x.Body = cmp.Or(e.Body, x.Body)
	x.Flags = e.Flags | x.Flags&failureFlags
	x.Tie = max(x.Tie, e.Firmness())
	x.Resumable = x.Resumable || e.EventID != ""
	x.Retry = cmp.Or(milliseconds(e.RetryMs), x.Retry)
	if x.Text == "" && e.Means != 0 {
		x.Text = e.Text
		x.Means = e.Means
	}
	fill(&x.KnownText, e.KnownText)
	fill(&x.Trigger, e.Trigger)
	if !x.Headers.Happened() && x.number != 0 {
		// With no response, the server may never have read it.
		r.undoReply(x, capture.BestFit)
	}
	r.afterEnd(x)

	post := x.owner()
	for _, c := range post.calls {
		r.release(c)
	}
	if !x.Over() {
		return
	}
	if post.open == 0 || x != post {
		delete(r.exchanges, x.number)
	}
	if x.number != 0 && x.Opened.Happened() {
		x.scope.openLegs--
		x.scope.backlog.noteEnd(r.now)
		r.releaseAbandoned(x.scope)
	}
}

// afterEnd notes what the end of x means for its session.
func (r *correlator) afterEnd(x *exchange) {
	post := x.owner()
	s := x.scope
	// A client that leaves at once has only not waited for the 202.
	gaveUpOnIt := x.End.May(capture.EndClientAbort) && !r.within(time.Second, x.Opened)
	switch {
	case x.Refused():
		r.refused(x)
	case x.unreached():
		r.postFailed(x)
		r.fallbackResponse(x)
	case x.Means == capture.MeansBlocked && s.takenOddities.Has(capture.OddlySent):
		// Its client has taken such a response before, so a proxy in front adds the header.
		x.Means = 0
	case x.notification != "" && x.Means == capture.MeansBlocked:
		r.listNotification(x)
	case x.notification != "" && x.Status == capture.StatusUnknown && (x.End.May(capture.EndError|capture.EndOpen) || gaveUpOnIt):
		// The recorder does not say that it failed, but nor was it accepted.
		r.listNotification(x)
	case x.Verb == http.MethodGet && x.origin == nil && x.Body != capture.BodyComplete:
		s.hiddenStream = true
	case x.Body != capture.BodyComplete && x.ContentType == capture.EventStream && post.open > 0:
		s.unread = post
	}
	unanswered := len(post.calls) == 0 || (post.calls[0].Answer == nil && x.Body == capture.BodyComplete)
	notByClient := x.Over() && x.End.May(capture.EndEOF|capture.EndError)
	if unanswered && notByClient && x.ContentType == capture.EventStream && r.now.Time.Recorded && s.session != "" {
		s.ends = append(s.ends, r.now.Time.Nano)
	}
}
