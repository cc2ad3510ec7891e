package pythonsdk

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
)

// session is one connection of the client. An application often has several, and no line says whose it is.
// Each counts its ids up, though: from 0 in 1.x, and from 1 in 2.x.
type session struct {
	id  capture.Secret
	url string
	// began is the line that connected it, if the log has that.
	began mark
	// deleted is the line of its DELETE.
	deleted mark
	// route tells it from the sessions of servers that differ only in their query.
	route capture.Secret
	// movedTo is where the server redirects its POSTs.
	movedTo string
	// nextID is the id of its next request, or 0 before its first.
	nextID int64
	// hasGuessedCount says that a call was counted for it or for another, so that each may have the other's nextID.
	hasGuessedCount     bool
	isLegacy, isDeleted bool
	// isVersion1 says that a log at INFO has the line of its handshake that only 1.x writes.
	isVersion1 bool
	// beganWithChallenge says that its initialize followed a 401 or 403, as each does if the client waits to be asked.
	beganWithChallenge bool
	// answersInJSON says that the server answered initialize in plain JSON.
	answersInJSON bool
	// recentIDs are those of the latest calls that were stated as its own.
	recentIDs []capture.ID
	// channel is the leg of a legacy session's stream, while that is open.
	channel int
	// isClosed says that the client has most likely closed that stream, and isClosedUnderCall that a call was waiting.
	isClosed, isClosedUnderCall bool
	// lastResponse is the line of the latest response from its endpoint.
	lastResponse mark
}

// maxSessions bounds the sessions among which a line is placed.
const maxSessions = 32

// serves reports whether x may have come from the session's server.
func (s *session) serves(x *response) bool {
	isAtEndpoint := strings.TrimSuffix(x.url, "/") == strings.TrimSuffix(s.url, "/") || x.url == s.movedTo
	return isAtEndpoint && (!x.routeIsKnown || x.route == s.route)
}

// routeOf returns what tells a URL from others with the same endpoint. On HTTP+SSE that is its session too.
func routeOf(url string) capture.Secret { return wire.QueryRoute(url) + wire.LegacySession(url) }

// checkRoute notes whether a session has the very query of x. If none has, httpx may have
// respelled it, or the application's auth added to it, and it says nothing.
func (r *reader) checkRoute(x *response) {
	x.routeIsKnown = slices.ContainsFunc(r.sessions, func(s *session) bool {
		return s.url == x.url && s.route == x.route
	})
}

// looksLike reports whether nothing in a report would tell two sessions apart.
func (s *session) looksLike(other *session) bool {
	return s.id == other.id && s.url == other.url && s.route == other.route
}

// statedRoute returns the route of a session that has no id to tell it from others.
func (s *session) statedRoute() capture.Secret {
	if s.isLegacy || s.id != "" {
		return ""
	}
	return s.route
}

func (s *session) use(id int64) { s.nextID = max(s.nextID, id+1) }

func (s *session) noteID(id capture.ID) {
	s.recentIDs = append(s.recentIDs[max(0, len(s.recentIDs)-maxHeld):], id)
}

// expects reports whether it is a session's turn to use an id.
func (r *reader) expects(s *session, id int64) bool {
	return id == s.nextID || (r.isVersion2 && s.nextID == 0 && id == 1) || (id > s.nextID && r.mayHaveUsed(s, id-1))
}

// mayHaveUsed reports whether a call whose session is still in doubt has this id, and may be of s.
func (r *reader) mayHaveUsed(s *session, id int64) bool {
	_, found := r.posts.Find(func(p *post) bool {
		mayBeIts := len(p.otherSessions) > 0 && (p.session == s || slices.Contains(p.otherSessions, s))
		return mayBeIts && numberOf(p.message.ID) == id
	})
	return found
}

// numberOf returns an id as a number, or -1 if it is none.
func numberOf(id capture.ID) int64 {
	number, err := strconv.ParseInt(string(id), 10, 64)
	if err != nil {
		return -1
	}
	return number
}

func (r *reader) sessionsThat(fits func(*session) bool) []*session {
	return slices.DeleteFunc(slices.Clone(r.sessions), func(s *session) bool { return !fits(s) })
}

func (r *reader) addSession(s *session) *session {
	if len(r.sessions) == maxSessions {
		r.placeCloses()
		r.sessions = r.sessions[1:]
	}
	r.sessions = append(r.sessions, s)
	return s
}

// currentSession returns the session last used, which may have begun before the log did.
func (r *reader) currentSession() *session {
	if len(r.sessions) > 0 {
		return r.sessions[len(r.sessions)-1]
	}
	r.ambiguous |= dialect.Sessions
	r.bodies.openGets++
	return r.addSession(new(session))
}

func (r *reader) makeCurrent(s *session) {
	if n := slices.Index(r.sessions, s); n >= 0 {
		r.sessions = append(slices.Delete(r.sessions, n, n+1), s)
	}
}

func (r *reader) connecting(url []byte) {
	r.checkStartLevel()
	r.placeCrash(false)
	r.heard.sdk = true
	r.placeEndsIfExplained()
	// A refusal that stands raises, and the application may then connect again.
	r.placeChallenges(func(x *response) bool { return x.isChallenge() && (x.stands || !x.mayBeSigningIn(r.here())) })
	for _, p := range r.postsThat(func(p *post) bool { return p.session.isDeleted }) {
		if p.isSettled || p.stage == readSilently {
			r.posts.Remove(p)
		}
	}
	r.addSession(&session{url: wire.Endpoint(string(url)), route: routeOf(string(url)), began: r.here()})
}

func (r *reader) connectingLegacy(url []byte) {
	r.connecting(url)
	r.currentSession().isLegacy = true
	r.forgetDeclinedProbe()
}

// endpointNamed takes the event that makes a legacy session. It can only have come on an open SSE stream.
func (r *reader) endpointNamed(text []byte) {
	r.heard.sdk = true
	endpoint := string(text)
	unnamed := r.sessionsThat(func(s *session) bool {
		return s.isLegacy && s.nextID == 0 && s.channel == 0 && wire.Origin(s.url) == wire.Origin(endpoint)
	})
	if len(unnamed) == 0 {
		unnamed = append(unnamed, r.addSession(&session{isLegacy: true}))
	}
	s := unnamed[0]
	s.channel = r.stream.NewLeg()
	r.stateOpenStream(r.here(), s.channel, s)
	s.id = wire.LegacySession(endpoint)
	s.url = wire.Endpoint(endpoint)
	s.route = routeOf(endpoint)
	r.state(r.here(), capture.Event{Kind: capture.KindEndpoint, Leg: s.channel, URL: s.url, Session: s.id})
}

// stateOpenStream states a GET of a session that has opened a stream.
func (r *reader) stateOpenStream(at mark, leg int, s *session) {
	r.state(at, capture.Event{Kind: capture.KindOpen, Leg: leg, Verb: http.MethodGet, URL: s.url, Session: s.id})
	r.state(at, capture.Event{Kind: capture.KindHeaders, Leg: leg, Status: http.StatusOK, ContentType: capture.EventStream})
}

// chooseSession gives a request to the session whose turn it is to use its id.
func (r *reader) chooseSession(p *post) {
	id := numberOf(p.message.ID)
	fitting := r.sessionsThat(func(s *session) bool { return r.expects(s, id) && !s.isDeleted })
	if len(fitting) == 0 {
		fitting = r.sessionsThat(func(s *session) bool { return r.expects(s, id) })
	}
	if len(fitting) == 0 {
		// On HTTP+SSE an answer can overtake the 202 that names its session, so an id may have been counted for another.
		fitting = r.sessionsThat(func(s *session) bool { return s.channel != 0 && s.nextID < id })
	}
	switch {
	case len(fitting) > 0:
		p.session = fitting[len(fitting)-1]
		p.otherSessions = slices.DeleteFunc(r.withMistakable(fitting), p.session.looksLike)
	case p.message.Method == "initialize":
		r.forgetDeclinedProbe()
		p.session = r.addSession(new(session))
	case len(r.sessions) > 0 && id >= 0 && id < r.currentSession().nextID:
		// No session uses an id twice, so this one began before the log did.
		r.ambiguous |= dialect.Sessions
		p.session = r.addSession(new(session))
	default:
		p.session = r.currentSession()
	}
	r.makeCurrent(p.session)
	if len(p.otherSessions) == 0 {
		p.session.use(id)
	}
}

// withMistakable adds the sessions that may have the count of one of these.
func (r *reader) withMistakable(sessions []*session) []*session {
	if !slices.ContainsFunc(sessions, func(s *session) bool { return s.hasGuessedCount }) {
		return sessions
	}
	others := r.sessionsThat(func(s *session) bool { return s.hasGuessedCount && !s.isDeleted && !slices.Contains(sessions, s) })
	return append(others, sessions...)
}

// holderOfCount returns the session whose count allows s to use an id, or nil. That is s, unless a guess was wrong.
func (r *reader) holderOfCount(s *session, id int64) *session {
	var holder *session
	for _, other := range r.sessions {
		mayHoldIt := other == s || (s.hasGuessedCount && other.hasGuessedCount)
		if !mayHoldIt || !r.expects(other, id) {
			continue
		}
		if holder == nil || other.nextID > holder.nextID || (other == s && s.nextID == holder.nextID) {
			holder = other
		}
	}
	return holder
}

// count gives an id to a session, and with it the count that has led up to that.
func (r *reader) count(s *session, id int64) {
	if holder := r.holderOfCount(s, id); holder != nil {
		s.nextID, holder.nextID = holder.nextID, s.nextID
	}
	s.use(id)
}

// narrowSessions keeps those of p's possible sessions that fit its response.
func (r *reader) narrowSessions(p *post, x *response) {
	if len(p.otherSessions) == 0 {
		return
	}
	id := numberOf(p.message.ID)
	fitting := slices.DeleteFunc(p.possibleSessions(), func(s *session) bool {
		namesAnother := x.session != "" && s.id != "" && s.id != x.session
		return namesAnother || !s.serves(x) || r.holderOfCount(s, id) == nil
	})
	p.otherSessions = nil
	if last := len(fitting) - 1; last >= 0 {
		p.session = fitting[last]
		p.otherSessions = fitting[:last]
	}
	r.makeCurrent(p.session)
	if len(p.otherSessions) == 0 {
		r.count(p.session, id)
	}
}

// sessionNamed takes the id that the server issued, which httpcore may have shown already.
func (r *reader) sessionNamed(text []byte) {
	id := capture.Secret(text)
	if !r.heard.sdk {
		r.latestWasHandshake()
		r.currentSession().id = id
		return
	}
	if slices.ContainsFunc(r.sessions, func(s *session) bool { return s.id == id }) {
		return
	}
	handshake, found := r.posts.Find(func(p *post) bool { return p.message.Method == "initialize" && p.session.id == "" })
	if !found && r.levels.hasConnected {
		// Its initialize was logged at no level that names a request.
		r.markMixed()
	}
	if !found {
		return
	}
	r.takeLatestResponse(handshake, id)
	if handshake.session.id == id {
		return
	}
	r.stateStart(handshake)
	handshake.session.id = id
	r.noteRenewal(handshake.session)
	// The SDK takes a session only from a response that has succeeded.
	issued := capture.Event{Kind: capture.KindHeaders, Status: http.StatusOK, ContentType: capture.TypeUnknown, Session: id}
	r.stateOf(handshake, r.here(), issued)
}

// takeLatestResponse gives a handshake the response that has just issued a session, if several were out and
// that is still unplaced. The SDK logs the session directly after the response.
func (r *reader) takeLatestResponse(handshake *post, issued capture.Secret) {
	x := r.responses.latest
	n := slices.Index(r.responses.unplaced, x)
	if n < 0 || (x.session != "" && x.session != issued) || !slices.Contains(r.candidatesFor(x), handshake) {
		return
	}
	r.responses.unplaced = slices.Delete(r.responses.unplaced, n, n+1)
	r.assign(x, handshake)
}

// negotiated takes the word of 1.x that an initialize was answered.
func (r *reader) negotiated(protocol []byte) {
	r.checkHandshakeLevel()
	if r.heard.sdk {
		r.handshakeAnswered(string(protocol))
		return
	}
	// Other responses can come between the line that names a session and this one.
	named := slices.IndexFunc(r.sessions, func(s *session) bool { return s.id != "" && !s.isVersion1 && !s.isDeleted })
	if named >= 0 && !r.isVersion2 {
		r.sessions[named].isVersion1 = true
		return
	}
	r.latestWasHandshake()
	if len(r.sessions) > 0 {
		r.currentSession().isVersion1 = true
	}
}

// handshakeAnswered states the answer to an initialize, unless it came over SSE and is known already.
func (r *reader) handshakeAnswered(protocol string) {
	handshakes := r.callsThat(func(p *post) bool { return p.message.Method == "initialize" && !p.isSettled })
	if len(handshakes) == 0 || (r.heard.events && handshakes[0].stage != readSilently) {
		return
	}
	p := handshakes[0]
	r.takeStream(p)
	r.checkHandshakeWasShown(p.session)
	r.stateOf(p, r.here(), capture.Event{Kind: capture.KindResult, ID: p.message.ID, Protocol: protocol})
	p.session.answersInJSON = true
	r.posts.Remove(p)
	if !r.heard.httpx {
		// The server/discover before it was declined, of which only httpx has a line.
		r.posts.Take(func(other *post) bool {
			return other.session == p.session && other.message.Method == "server/discover"
		})
	}
}

// deleted takes the response to a DELETE, or a DELETE that has none.
func (r *reader) deleted(x *response) {
	r.placeDeadline()
	start := x.at
	if r.responses.deleteStart.isSet() {
		start = r.responses.deleteStart
	}
	r.responses.deleteStart = mark{}
	fitting := r.sessionsThat(func(s *session) bool {
		fitsResponse := (x.url == "" || s.serves(x)) && (x.session == "" || s.id == x.session)
		return s.id != "" && !s.isDeleted && fitsResponse
	})
	if len(fitting) == 0 {
		return
	}
	s := fitting[len(fitting)-1]
	s.isDeleted = true
	s.deleted = start
	if len(fitting) == 1 {
		r.endChallenges(s)
	}
	// A call whose lines may have gone to its twin in another session may not have been waiting at all. Nor may one
	// whose refusal may have gone to a sibling, or whose error no time will put before the DELETE.
	_, mayBeOver := r.posts.Find(func(p *post) bool {
		return p.session == s && (p.hadTwin || p.mayHaveFailedUnseen() || (p.mayHaveRaised && !start.Time.Recorded))
	})
	if len(fitting) > 1 || mayBeOver || (r.levels.areMixed && x.session == "") {
		r.ambiguous |= dialect.Deletes
		return
	}
	if _, found := r.posts.Find(func(p *post) bool { return p.session == s && p.isHandshake() && p.isWaiting() }); found {
		// Even 2.x sends no cancellation when a handshake times out.
		r.ambiguous |= dialect.GiveUps
	}
	r.endUnseenAnswers(r.awaitedCallsOf(s))
	leg := r.stream.NewLeg()
	r.stateDelete(s, start, capture.Event{Kind: capture.KindOpen, Leg: leg, Verb: http.MethodDelete, URL: s.url, Session: s.id})
	if x.status != 0 {
		r.state(x.at, capture.Event{Kind: capture.KindHeaders, Leg: leg, Status: x.status, ContentType: x.contentType})
		r.state(x.at, capture.Event{Kind: capture.KindEnd, Leg: leg, End: capture.EndEOF})
	}
}
