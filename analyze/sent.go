package analyze

import (
	"cmp"
	"net/http"
	"strconv"

	"mcpaudit/capture"
)

// sent takes a message from the client.
func (r *correlator) sent(e *capture.Event, at place) {
	if e.Kind == capture.KindRequest && e.Flags.Has(capture.Overdue) && e.ID != "" {
		if c := r.find(e.ID, at); c != nil && isWaiting(c) {
			// The host has complained again about the same request.
			c.Flags |= capture.Overdue
			return
		}
	}
	x := at.exchange
	if x == nil {
		x = &exchange{scope: at.scope}
	}
	if !x.Opened.Happened() && !e.Flags.Has(capture.Implied) {
		x.Verb = http.MethodPost
		x.Opened = r.now
	}
	r.identify(x, e)
	at.scope.latest = x
	at.scope.used = true
	at.lane.latest = x
	switch e.Kind {
	case capture.KindRequest:
		r.request(e, at, x)
	case capture.KindCancel:
		r.giveUp(e, at)
	case capture.KindResult, capture.KindError:
		x.repliesTo = r.replied(e.ID, at.scope)
	case capture.KindNotification:
		r.notification(e, at, x)
	}
}

func (r *correlator) notification(e *capture.Event, at place, x *exchange) {
	x.notification = e.Method
	if first := r.firstTry(e, x); first != nil {
		r.drop(first)
	}
	if c := at.scope.initialize; c != nil && e.Method == methodInitialized {
		c.RestOfSession.Acknowledged = true
		if c.Answer != nil {
			at.scope.takenOddities = c.Answer.Flags & (capture.OddlySent | capture.Irregular | capture.OddMeta)
		}
		at.scope.initialize = nil
	}
}

func (r *correlator) request(e *capture.Event, at place, x *exchange) {
	s := at.scope
	l := at.lane
	if at.exchange == nil && e.Method != methodInitialize {
		s.inheritHandshake()
	}
	if e.Transport != 0 {
		s.transport = e.Transport
	}
	c := r.retry(e, x)
	if c == nil {
		c = r.newCall(s, x, e.ID)
		c.describe(e)
		r.followUp(c, e)
		r.countInCohort(x, e.ID)
	}
	c.token = e.Token
	c.arguments = e.Arguments
	r.markNextHop(c)
	r.handshake(c)
	if issuer := l.issued[s.endpoint]; !isHandshake(c.Method) && s.session == "" && issuer != nil && len(issuer.deletes) == 0 {
		c.issuer = issuer
	}
	if c.Method == methodListen {
		s.unacknowledged = append(lastFew(s.unacknowledged), c)
	}
	r.collide(c)
	s.countID(e.ID)
	if n, numeric := numberOf(e.ID); numeric && len(c.Retried) == 0 {
		s.highestOfRun = max(s.highestOfRun, n)
	}
	fill(&s.firstSent, r.now.seq)
	s.lastSent = r.now.seq
	if c.Method == methodCall {
		s.lastToolCall = r.now.seq
	}
	delete(s.orphans, e.ID)
	l.current = s
	c.channel = s.channel
	r.index(c)
	r.claimEarly(c)
	c.RestOfSession.AnsweredEarly = c.Answer == nil && r.followsOwnAnswer(c)
}

func (r *correlator) newCall(s *scope, x *exchange, id capture.ID) *call {
	c := &call{scope: s, home: s}
	c.ID = id
	c.Sent = r.now
	c.aliveAt = s.aliveAt
	c.lastAnswerBefore = s.lane.lastAnswer.seq
	c.Lane = s.lane.Lane
	fill(&c.Lane.SDK, x.sdk)
	x.carry(c)
	r.held.push(c, isHeld)
	return c
}

// describe takes what the event that sent c says about it.
func (c *call) describe(e *capture.Event) {
	c.Method = e.Method
	c.Name = e.Name
	c.Client = e.Peer
	c.CallKey = e.CallKey
	c.Protocol = cmp.Or(e.Protocol, c.post.protocol)
	c.Limit = milliseconds(e.LimitMs)
	c.Flags = e.Flags
	c.Unseen = e.Flags.Has(capture.Implied)
	fill(&c.Lane.SDK, e.SDK)
}

// inheritHandshake gives a new session what the handshake before it said, for a
// log that shows the session only on the lines after that.
func (s *scope) inheritHandshake() {
	previous := s.lane.current
	if s.lastSent != 0 || previous == nil || previous.session != "" {
		return
	}
	fill(&s.client, previous.client)
	fill(&s.server, previous.server)
	fill(&s.protocol, previous.protocol)
}

// numberOf returns the value of an id that is an integer.
func numberOf(id capture.ID) (int64, bool) {
	if !id.Known() || id.IsString() {
		return 0, false
	}
	n, err := strconv.ParseInt(string(id), 10, 64)
	return n, err == nil
}

func (s *scope) countID(id capture.ID) {
	n, ok := numberOf(id)
	if !ok {
		return
	}
	if !s.numbered || n < s.lowestID {
		s.lowestID = n
	}
	s.highestID = max(s.highestID, n)
	s.numbered = true
}
