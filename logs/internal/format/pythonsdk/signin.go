package pythonsdk

import (
	"net/http"
	"slices"
	"time"

	"mcpaudit/capture"
)

// At INFO no line names a request, so only the order of the responses shows whether a refused POST was sent again.

// firstTry is a refusal at INFO that the client may have overcome: a challenge, or the 400 to the server/discover with
// which 2.x begins.
type firstTry struct {
	*response
	// session is the latest at its URL, and open are those of which any may have sent it.
	session *session
	open    []*session
	// next is the response that may be its repeat's, or nil.
	next *response
	// hasToken says that the client has fetched one since.
	hasToken bool
	// mayBeRepeat says that it came just when another's repeat was due, and has started no sign-in of its own.
	mayBeRepeat bool
	// metHandshake says that a session began before its next response, or with it.
	metHandshake bool
}

const (
	// signInTime is how long a client may take to renew its token.
	signInTime = 5 * time.Second
	// consentTime is how long a person may take to sign in with a browser.
	consentTime = 10 * time.Minute
)

// wasOvercome reports whether the POST was sent again. If that failed too, it has a response of its own.
func (t *firstTry) wasOvercome() bool {
	switch {
	case t.status == http.StatusBadRequest:
		return t.metHandshake
	case t.stands || t.next == nil:
		return false
	case t.allSessionsSurvived():
		return true
	case t.mayBeRepeat:
		return false
	case t.metHandshake:
		// An application may as well have lost its session to it, and connected again with a new token.
		return t.isDiscovering || len(t.open) == 0 || t.session.beganWithChallenge
	case t.hasToken:
		return true
	}
	// A session of 2.x goes on after any refusal, and few clients repeat a POST for a 403 with no new token.
	return len(t.open) == 1 && (t.status == http.StatusUnauthorized || t.open[0].isVersion1)
}

// allSessionsSurvived reports whether the challenge has ended no session. In 1.x one that stands does, with no DELETE.
func (t *firstTry) allSessionsSurvived() bool {
	mayHaveDied := func(s *session) bool { return !s.isVersion1 || !s.isDeleted }
	return len(t.open) > 0 && !slices.ContainsFunc(t.open, mayHaveDied) && t.isFollowedInTimeBy(t.next)
}

// isFollowedInTimeBy reports whether x came soon enough to be a step of the sign-in that t has started.
func (t *firstTry) isFollowedInTimeBy(x *response) bool {
	limit := signInTime
	if t.isDiscovering || t.status == http.StatusForbidden {
		limit = consentTime
	}
	wait, isTimed := x.at.Time.Since(t.at.Time)
	return !isTimed || wait <= limit
}

// holdFirstTry keeps x until the end of the log, since even a DELETE can decide it.
func (r *reader) holdFirstTry(x *response, mayBeRepeat bool) {
	if len(r.responses.firstTries) == maxHeld {
		r.stateUnlessOvercome(r.responses.firstTries[0])
		r.responses.firstTries = r.responses.firstTries[1:]
	}
	latest := r.latestSessionServing(x)
	open := r.sessionsThat(func(s *session) bool {
		// A session without an id ends unseen, most often before the next begins.
		return s.serves(x) && !s.isDeleted && (s.id != "" || s == latest)
	})
	t := &firstTry{response: x, session: latest, open: open, mayBeRepeat: mayBeRepeat}
	r.responses.firstTries = append(r.responses.firstTries, t)
}

// noteSignIn takes a response from another URL than a session's.
func (r *reader) noteSignIn(x *response) {
	if !x.isDiscovery() && !x.issuesToken() {
		return
	}
	latest := r.latestChallenge()
	if latest != nil && x.isDiscovery() {
		latest.isDiscovering = true
	}
	for _, t := range r.responses.firstTries {
		if !t.isFollowedInTimeBy(x) {
			continue
		}
		t.hasToken = t.hasToken || x.issuesToken()
		t.mayBeRepeat = t.mayBeRepeat && t.response != latest
	}
}

// pairWithChallenge gives x to the challenge whose repeat it may answer, and reports whether there is one.
func (r *reader) pairWithChallenge(x *response) bool {
	var waiting []*firstTry
	for _, t := range r.responses.firstTries {
		if t.next == nil && !t.stands && t.session.serves(x) {
			waiting = append(waiting, t)
		}
	}
	n := slices.IndexFunc(waiting, func(t *firstTry) bool { return t.hasToken && t.isChallenge() })
	if n < 0 && x.status/100 == 2 {
		// Without a new token, a second failure may as well be another call's first.
		n = slices.IndexFunc(waiting, (*firstTry).isChallenge)
	}
	if n >= 0 {
		waiting[n].next = x
	}
	if x.status/100 == 2 {
		endProbes(waiting, x)
	}
	return n >= 0
}

// endProbes gives a success to each 400 before it. Only the line after it shows whether it was a handshake's.
func endProbes(waiting []*firstTry, success *response) {
	for _, t := range waiting {
		if !t.isChallenge() {
			t.next = success
		}
	}
}

// noteHandshake takes the response with which a session has begun.
func (r *reader) noteHandshake(x *response) {
	for _, t := range r.responses.firstTries {
		if (t.next == nil || t.next == x) && t.session.serves(x) {
			t.metHandshake = true
		}
	}
}

func (r *reader) stateFirstTries() {
	for _, t := range r.responses.firstTries {
		r.stateUnlessOvercome(t)
	}
	r.responses.firstTries = nil
}

func (r *reader) stateUnlessOvercome(t *firstTry) {
	if t.wasOvercome() {
		return
	}
	tie := capture.BestFit
	if t.stands {
		tie = capture.Certain
	}
	r.stateUnnamed(t.response, t.session, tie)
}
