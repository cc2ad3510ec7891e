package pythonsdk

import (
	"net/http"

	"mcpaudit/capture"
)

// A log at INFO, where nothing says what was sent. A POST becomes a request only if it is refused.

// latestWasHandshake learns that the latest POST was an initialize, and so that its URL is an MCP endpoint.
func (r *reader) latestWasHandshake() {
	x := r.responses.latest
	if x == nil || x.verb != http.MethodPost || x.isHandshake {
		return
	}
	x.isHandshake = true
	r.heard.httpx = true
	r.addSession(&session{url: x.url, route: x.route, nextID: 1, beganWithChallenge: x.followsChallenge})
	r.noteHandshake(x)
	r.forgetServedAgain(x)
	r.forgetDeclinedProbe()
}

func (r *reader) respondedAtInfo(x *response) {
	if x.turnsIntoGet() {
		r.stateRefusedAtInfo(x, capture.BestFit)
	}
	if x.isRedirect() {
		return
	}
	r.watchForMisrouting(x)
	mayBeRepeat := r.pairWithChallenge(x)
	if x.isChallenge() || (x.status == http.StatusBadRequest && r.isVersion2) {
		r.holdFirstTry(x, mayBeRepeat)
	} else if x.status >= http.StatusBadRequest {
		r.stateRefusedAtInfo(x, capture.Certain)
	}
}

// latestSessionServing returns nil if x is from no session's server.
func (r *reader) latestSessionServing(x *response) *session {
	sessions := r.sessionsThat(func(s *session) bool { return s.serves(x) })
	if len(sessions) == 0 {
		return nil
	}
	return sessions[len(sessions)-1]
}

func (r *reader) stateRefusedAtInfo(x *response, tie capture.Tie) {
	if s := r.latestSessionServing(x); s != nil {
		r.stateUnnamed(x, s, tie)
	}
}

// stateUnnamed states a refusal, and a request of which nothing else is known.
func (r *reader) stateUnnamed(x *response, s *session, tie capture.Tie) {
	r.assign(x, &post{
		sent: x.at.untimed(), session: s, tie: tie,
		message: capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: x.at.StandIn(), Flags: capture.Implied},
	})
}

// watchForMisrouting notes a 404, and a later success that can only be the same session's.
func (r *reader) watchForMisrouting(x *response) {
	open := r.sessionsThat(func(s *session) bool { return s.serves(x) && !s.isDeleted })
	if len(open) != 1 || open[0].id == "" {
		return
	}
	s := open[0]
	if x.status == http.StatusNotFound {
		s.wasUnknown = true
	}
	if x.status == http.StatusOK && s.wasUnknown && s.servedAgain == nil {
		s.servedAgain = x
	}
}

// forgetServedAgain takes the response that began a new session, which says nothing of an old one. In 2.x the success
// before it may be that of the new session's server/discover.
func (r *reader) forgetServedAgain(handshake *response) {
	for _, s := range r.sessions {
		if s.servedAgain == handshake || (r.isVersion2 && s.serves(handshake) && !s.isDeleted) {
			s.servedAgain = nil
		}
	}
}

// stateServedAgain states the POST that a server has taken in a session which it had not known before.
func (r *reader) stateServedAgain(s *session) {
	x := s.servedAgain
	if x == nil {
		return
	}
	leg := r.stream.NewLeg()
	r.state(x.at, capture.Event{Kind: capture.KindOpen, Leg: leg, Verb: http.MethodPost, URL: s.url, Session: s.id})
	r.state(x.at, capture.Event{Kind: capture.KindHeaders, Leg: leg, Status: x.status, ContentType: x.contentType})
}
