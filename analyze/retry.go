package analyze

import (
	"net/http"
	"slices"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// retryKey is what a repeated request has in common with its first try. The id is
// left out where the client may repeat it under a new one.
type retryKey struct {
	id     capture.ID
	method string
}

func keyOf(id capture.ID, method string) retryKey {
	if method == methodInitialize {
		id = ""
	}
	return retryKey{id, method}
}

// How soon a request must be repeated to count as the same one.
const (
	// signInWindow leaves a person time to sign in after an auth challenge.
	signInWindow = 10 * time.Minute
	// rateLimitWindow is for a 429 in a session, where an id is used once. Quotas are often counted by the hour.
	rateLimitWindow = time.Hour + backOffWindow
	// backOffWindow is above the usual Retry-After.
	backOffWindow = 2 * time.Minute
	// anonymousBackOff is backOffWindow without a session, where a second run of the
	// same program looks like a retry.
	anonymousBackOff = 10 * time.Second
	// longestConnect is about when Linux gives up a connection attempt. It stands in for a failure's missing time.
	longestConnect = 2 * time.Minute
)

func redirected(l *Leg) bool {
	return l.Status == http.StatusTemporaryRedirect || l.Status == http.StatusPermanentRedirect
}

func challenged(l *Leg) bool {
	if l.Status == capture.StatusFailed {
		return l.Means == capture.MeansUnauthorized
	}
	return l.Status == http.StatusUnauthorized || l.Status == http.StatusForbidden
}

func sessionRefused(l *Leg) bool {
	saysSo := l.Means == capture.MeansSessionUnknown || l.Means == capture.MeansNoValidSession
	return (l.Status == http.StatusNotFound && l.Means != capture.MeansNoRoute) || (l.Refused() && saysSo)
}

// transient reports whether x failed in a way that HTTP libraries retry by themselves.
func (x *exchange) transient() bool {
	switch x.Status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable:
		return true
	}
	return x.unreached()
}

// failedInSession reports whether x got a status that only some libraries retry. A session uses an id once, so
// there the same id shows that this one did.
func (x *exchange) failedInSession() bool {
	mayPass := x.Status >= http.StatusInternalServerError || x.Status == http.StatusRequestTimeout
	return mayPass && x.scope.session != ""
}

// turnAway notes that the requests of x may be sent again.
func (r *correlator) turnAway(x *exchange) {
	l := x.scope.lane
	for _, c := range x.calls {
		if c.done || (c.Method == "" && !redirected(&x.Leg)) {
			continue
		}
		key := keyOf(c.ID, c.Method)
		if x.Code == wire.CodeUnsupportedVersion && c.Method != methodDiscover {
			key.id = ""
		}
		if tries := l.turnedAway[key]; !slices.Contains(tries, c) {
			put(&l.turnedAway, key, append(tries[max(0, len(tries)-maxTurnedAway):], c))
		}
	}
}

// maxTurnedAway bounds the clients that can be about to repeat one id and method.
const maxTurnedAway = 256

// firstTry returns the request that the message e in x repeats, or nil. Of several
// that fit, it is the latest.
func (r *correlator) firstTry(e *capture.Event, x *exchange) *call {
	turnedAway := x.scope.lane.turnedAway
	if len(turnedAway) == 0 {
		return nil
	}
	for _, key := range []retryKey{keyOf(e.ID, e.Method), {method: e.Method}} {
		tries := turnedAway[key]
		for i, c := range slices.Backward(tries) {
			if c.done {
				continue
			}
			if !r.repeats(c, x, e) {
				c.RestOfSession.MaybeRepeated = c.RestOfSession.MaybeRepeated || r.mayRepeat(c, x, e)
				continue
			}
			rival := r.lookAlikeOf(c, x, e.ID)
			if rival == activeLookAlike {
				c.RestOfSession.MaybeRepeated = true
				continue
			}
			c.RestOfSession.MaybeTwoClients = rival == earlierLookAlike
			c.repeated = true
			turnedAway[key] = slices.Delete(tries, i, i+1)
			if len(tries) == 1 {
				delete(turnedAway, key)
			}
			return c
		}
	}
	return nil
}

// retry returns the request that e repeats, moved to its new exchange, or nil.
func (r *correlator) retry(e *capture.Event, x *exchange) *call {
	first := r.firstTry(e, x)
	if first == nil {
		return nil
	}
	// The old indexes keep the first try, which is done with.
	again := r.newCall(x.scope, x, e.ID)
	again.Request = first.Request
	again.ID = e.ID
	again.polled = first.polled
	again.Answer = nil
	again.Failed = nil
	again.Retried = append(again.Retried, first.post.asEarlierTry())
	if first.scope.session == x.scope.session {
		again.earlyAnswer = first.earlyAnswer
	}
	if redirected(&first.post.Leg) && first.scope != x.scope {
		first.scope.redirectsTo = x.scope
	}
	r.drop(first)
	return again
}

// asEarlierTry returns the leg of x, for [Request.Retried].
func (x *exchange) asEarlierTry() *Leg {
	x.triedIn = x.scope
	return &x.Leg
}

// repeats reports whether the message e in x is another try of c.
func (r *correlator) repeats(c *call, x *exchange, e *capture.Event) bool {
	recent := r.within(signInWindow, c.post.Opened) || (c.post.transient() && r.backedOff(c))
	if c.GaveUp != nil || !c.asksTheSame(e) || !recent || !c.sameClient(x, e.Peer) {
		return false
	}
	first := c.triedAt(x.scope.endpoint)
	second := x.scope
	leg := &c.post.Leg
	switch {
	case c.ID == e.ID && c.ID != "" && c.ID != capture.NullID && !c.ID.Known():
		// The reader's stand-in for the id says that it is the same request.
		return true
	case redirected(leg):
		// A redirect is followed at once.
		return second.session == first.session && r.within(anonymousBackOff, leg.Headers) && c.mayFollowRedirect(x)
	case challenged(leg):
		if c.Method == methodInitialize {
			// An application that is told to sign in connects again.
			return second.endpoint == first.endpoint
		}
		return second == first && !c.callerWasTold() && !r.ranAgain(c)
	case leg.Code == wire.CodeUnsupportedVersion:
		return second == first && r.within(anonymousBackOff, leg.Headers)
	case c.post.transient() || (c.post.failedInSession() && c.ID.Known() && c.Answer == nil):
		return second == first && c.ID == e.ID && r.backedOff(c)
	case sessionRefused(leg) && c.Method != methodInitialize:
		if second == first && first.session == "" && c.Lane.Hides.Any(capture.HidesSessions) {
			return first.lane.lastHandshake > leg.Headers.seq && r.within(anonymousBackOff, leg.Headers)
		}
		// A new client that counts up to the same id is not repeating anything.
		n, numeric := numberOf(e.ID)
		countedUp := numeric && second.highestOfRun == n-1
		if n <= 1 && r.within(anonymousBackOff, leg.Headers) {
			// The first id follows every handshake, so only its coming at once tells a retry from a second run.
			countedUp = false
		}
		return c.renewsSession(x) && !countedUp
	}
	return false
}

// renewsSession reports whether the session of c was refused, and x is in a new one with the same server.
func (c *call) renewsSession(x *exchange) bool {
	first := c.triedAt(x.scope.endpoint)
	second := x.scope
	leg := &c.post.Leg
	renewed := second.session != first.session && second.session != "" && first.session != ""
	// A call may still go out in the old session just after the new one was issued.
	age, timed := leg.Opened.Time.Since(second.issued.Time)
	wasInUse := (second.firstSent != 0 && second.firstSent < leg.Opened.seq) || (timed && age > anonymousBackOff)
	sameServer := second.endpoint == first.endpoint && !differ(first.route, second.route)
	return sessionRefused(leg) && sameServer && renewed && !wasInUse
}

// triedAt returns the scope in which c last went to an endpoint, or else its own. A client that was redirected
// starts its next try at the URL that it was given.
func (c *call) triedAt(endpoint string) *scope {
	if c.scope.endpoint == endpoint {
		return c.scope
	}
	for _, try := range slices.Backward(c.Retried) {
		if redirected(try) && try.triedIn.endpoint == endpoint {
			return try.triedIn
		}
	}
	return c.scope
}

// asksTheSame reports whether nothing in the message e tells it from c, whose method it has.
func (c *call) asksTheSame(e *capture.Event) bool {
	return c.Name == e.Name && !c.arguments.Differs(e.Arguments)
}

// callerWasTold reports whether c surely ended in an error for its caller, so that no library is about to repeat it.
func (c *call) callerWasTold() bool {
	return c.Failed != nil && c.Failed.Kind == capture.KindSettled && c.Failed.Tie == capture.Certain && c.Failed.ID.Known()
}

// backedOff reports whether it is now time for the client to repeat c after a transient failure.
func (r *correlator) backedOff(c *call) bool {
	if c.Failed != nil || (!c.ID.Known() && !c.Notification) {
		// The caller was told, or nothing shows that this is the same request.
		return false
	}
	failed := c.post.Headers
	if !failed.Happened() {
		failed = c.post.Ended
	}
	if opened := c.post.Opened.Time; failed.Time.Until == capture.Forever && opened.Recorded {
		failed.Time = capture.Between(opened, opened.Add(longestConnect))
	}
	if c.scope.session == "" && c.startedOver() {
		return false
	}
	window := c.backOff()
	pause, _ := r.since(failed)
	// A date in Retry-After is cut to a second, and is on another clock.
	asAsked := c.post.Retry > 0 && (pause-c.post.Retry).Abs() <= window
	return asAsked || r.within(window, failed)
}

// backOff returns how soon after a transient failure, or after the pause that it asked for, a client repeats c.
func (c *call) backOff() time.Duration {
	inSession := c.scope.session != ""
	// With a 429 the server has asked for a retry.
	rateLimited := c.post.Status == http.StatusTooManyRequests
	switch {
	case inSession && rateLimited:
		return rateLimitWindow
	case inSession || rateLimited:
		return backOffWindow
	}
	return anonymousBackOff
}

// startedOver reports whether a client without a session has left, or shaken hands again, since it sent c.
func (c *call) startedOver() bool {
	l := c.scope.lane
	if c.Method == methodInitialize {
		// The next handshake is its next try.
		return l.lastLeft > c.post.Opened.seq
	}
	return max(l.lastHandshake, l.lastLeft) > c.post.Opened.seq
}

// ranAgain reports whether the client of c, which has no session, has since made a new handshake. A token is renewed
// at once, so within that time the handshake is rather that of another client which looks the same.
func (r *correlator) ranAgain(c *call) bool {
	if c.scope.session != "" || !c.startedOver() || r.within(anonymousBackOff, c.post.Headers) {
		return false
	}
	return slices.ContainsFunc(c.scope.lane.probes[wire.Origin(c.scope.endpoint)], func(next *call) bool {
		return isHandshake(next.Method) && next.Sent.seq > c.Sent.seq && c.sameClient(next.post, next.Client)
	})
}

// mayRepeat reports whether the message e in x, which does not count as another try of c,
// could be one all the same.
func (r *correlator) mayRepeat(c *call, x *exchange, e *capture.Event) bool {
	isAlike := x.scope == c.triedAt(x.scope.endpoint) && c.ID.Known() && c.ID == e.ID && c.asksTheSame(e)
	callerWaits := c.GaveUp == nil && c.Failed == nil
	switch {
	case callerWaits && c.ID.Known() && c.asksTheSame(e) && c.renewsSession(x):
		// It has counted up to the id, as a second run would, but at once, as a retry does.
		return c.sameClient(x, e.Peer) && r.within(anonymousBackOff, c.post.Headers)
	case !isAlike || !callerWaits:
		return false
	case challenged(&c.post.Leg) && c.post.differsInQuery(x):
		// The query may hold a renewed key, and not another server's name.
		return r.within(signInWindow, c.post.Opened)
	case !c.sameClient(x, e.Peer):
		return false
	case c.scope.session != "":
		return true
	case c.post.Status >= http.StatusInternalServerError || c.post.Status == http.StatusRequestTimeout:
		return !c.startedOver() && r.within(anonymousBackOff, c.post.Headers)
	}
	return c.post.Status == http.StatusTooManyRequests && !c.startedOver() && r.within(rateLimitWindow, c.post.Opened)
}
