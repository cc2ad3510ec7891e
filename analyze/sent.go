package analyze

import (
	"cmp"
	"net/http"
	"strconv"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// sent takes a message from the client.
func (r *replay) sent(e *capture.Event, at place) {
	x := at.exchange
	if x == nil {
		x = &exchange{scope: at.scope}
	}
	if !x.Opened.Happened() {
		x.Verb, x.Opened = http.MethodPost, r.now
	}
	at.scope.latest, at.lane.latest, at.scope.used = x, x, true
	switch e.Kind {
	case capture.KindRequest:
		r.request(e, at, x)
	case capture.KindCancel:
		r.giveUp(e, at)
	case capture.KindResult, capture.KindError:
		x.repliesTo = r.replied(e.ID, at.scope)
	case capture.KindNotification:
		x.notification = e.Method
		if c := at.lane.turnedAway[retryKey{method: e.Method}]; c != nil && !c.done && r.repeats(c, at.scope, e) {
			r.drop(c)
		}
		if c := at.scope.initialize; c != nil && e.Method == "notifications/initialized" {
			c.Sequel.Acknowledged, at.scope.initialize = true, nil
		}
	}
}

func (r *replay) request(e *capture.Event, at place, x *exchange) {
	s, l := at.scope, at.lane
	if previous := l.current; at.exchange == nil && s.lastSent == 0 && previous != nil && previous.session == "" && e.Method != "initialize" {
		// A log may show the session only on the lines after the handshake.
		s.client, s.server = cmp.Or(s.client, previous.client), cmp.Or(s.server, previous.server)
		s.protocol = cmp.Or(s.protocol, previous.protocol)
	}
	if e.Transport != 0 {
		s.transport = e.Transport
	}
	c := r.retry(e, s, x)
	if c == nil {
		c = r.newCall(s, x, e.ID)
		c.Method, c.Name, c.Client, c.token = e.Method, e.Name, e.Peer, e.Token
		c.Protocol = cmp.Or(e.Protocol, x.protocol)
	}
	if isHandshake(c.Method) {
		r.handshake(c)
	} else if issuer := l.issued[s.endpoint]; s.session == "" && issuer != nil && len(issuer.deletes) == 0 {
		c.issuer = issuer
	}
	if n, err := strconv.ParseInt(string(e.ID), 10, 64); err == nil {
		s.highestID = max(s.highestID, n)
	}
	r.collide(c)
	s.lastSent, l.current, c.channel = r.now.seq, s, s.channel
	r.index(c)
	r.claimEarly(c)
}

func (r *replay) newCall(s *scope, x *exchange, id capture.ID) *call {
	c := &call{scope: s, home: s}
	c.ID, c.Sent, c.Lane = id, r.now, s.lane.Lane
	c.Lane.SDK = cmp.Or(c.Lane.SDK, x.sdk)
	x.carry(c)
	r.held.push(c, isHeld)
	return c
}

func isHandshake(method string) bool { return method == "initialize" || method == "server/discover" }

// handshake takes an initialize or a probe, which replaces an earlier probe and,
// on the legacy transport, an initialize that was turned away.
func (r *replay) handshake(c *call) {
	s, origin := c.scope, wire.Origin(c.scope.endpoint)
	if c.Method == "initialize" {
		s.initialize, s.client, s.lastInitialize = c, cmp.Or(c.Client, s.client), r.now.seq
	}
	r.replace(s.lane, origin, s.transport == capture.Legacy)
	put(&s.lane.handshakes, origin, append(s.lane.handshakes[origin], c))
}

// rivals is how many clients may be shaking hands with one server at once.
const rivals = 32

// replace marks the latest handshake that the client has now given up on.
func (r *replay) replace(l *lane, origin string, fallback bool) {
	calls := l.handshakes[origin]
	calls = calls[max(0, len(calls)-rivals):]
	for i := len(calls) - 1; i >= 0; i-- {
		c := calls[i]
		if c.done || c.Sequel.Replaced || c.Answer != nil && c.Answer.Kind == capture.KindResult {
			continue
		}
		status := c.post.Status
		refused := (status/100 == 4 || status == capture.StatusFailed) && !challenged(&c.post.Leg)
		if c.Method == "server/discover" || fallback && refused {
			c.Sequel.Replaced = true
			if c.Method == "initialize" || !fallback {
				break
			}
		}
	}
	put(&l.handshakes, origin, calls)
}

// collide marks c and a request that is in flight with its session and id.
func (r *replay) collide(c *call) {
	slot := r.byID[callKey{c.scope, c.ID}]
	// A pipe is a session of its own, but a host's log may mix those of two processes.
	piped := c.scope.transport == capture.Stdio && c.Lane.Vantage == capture.AtWire
	if slot == nil || c.scope.session == "" && !piped || c.ID == "" {
		return
	}
	other := cmp.Or(slot.open.newest(isOpen), slot.last)
	if other == c || other.done || other.GaveUp != nil || other.Failed != nil || other.Disconnect != nil || other.post.Refused() {
		return
	}
	leg := other.post.last()
	if other.channel != nil {
		leg = other.channel
	}
	tie := Certain
	switch {
	case piped && (other.Answer != nil || other.Sent.seq < c.scope.lastInitialize):
		return
	case piped:
		tie = Sole
	case leg.Ended.Happened() && leg.End != capture.EndOpen:
		if leg.Ended.Time.Recorded || leg.Ended.Before(r.now) || other.Answer != nil || other.channel != nil {
			return
		}
		tie = Shared
	case other.Answer != nil && (other.channel != nil || !r.now.Before(Mark{Time: capture.Time{Nano: other.Answer.Time.Latest()}, Source: r.source})):
		return
	case other.Answer != nil || other.Lane.Hides.Any(capture.HidesAnswers|capture.HidesCleanEnds):
		tie = Sole
	}
	c.Collision = &Sign{Mark: other.Sent, Kind: capture.KindRequest, Tie: tie, Method: other.Method}
	other.Collision = &Sign{Mark: r.now, Kind: capture.KindRequest, Tie: tie, Method: c.Method}
}
