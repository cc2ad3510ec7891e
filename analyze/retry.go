package analyze

import (
	"net/http"
	"strconv"
	"time"

	"mcpaudit/capture"
)

// retryKey is what a repeated request has in common with its first try. An
// initialize may be repeated under a new id, so its own is left out.
type retryKey struct {
	id     capture.ID
	method string
}

func keyOf(id capture.ID, method string) retryKey {
	if method == "initialize" {
		id = ""
	}
	return retryKey{id, method}
}

// retryWindow leaves a person time to sign in after an auth challenge.
const retryWindow = 10 * time.Minute

func redirected(l *Leg) bool {
	return l.Status == http.StatusTemporaryRedirect || l.Status == http.StatusPermanentRedirect
}

func challenged(l *Leg) bool {
	return l.Status == http.StatusUnauthorized || l.Status == http.StatusForbidden ||
		l.Status == capture.StatusFailed && l.Means == capture.MeansUnauthorized
}

func sessionRefused(l *Leg) bool {
	return l.Status == http.StatusNotFound ||
		l.Refused() && (l.Means == capture.MeansSessionUnknown || l.Means == capture.MeansNoValidSession)
}

// turnAway notes that the requests of x may be sent again.
func (r *replay) turnAway(x *exchange) {
	for _, c := range x.calls {
		if !c.done && (c.Method != "" || redirected(&x.Leg)) {
			put(&x.scope.lane.turnedAway, keyOf(c.ID, c.Method), c)
		}
	}
}

// retry returns the request that e repeats, moved to its new exchange, or nil.
func (r *replay) retry(e *capture.Event, s *scope, x *exchange) *call {
	key := keyOf(e.ID, e.Method)
	c := s.lane.turnedAway[key]
	if c == nil || c.done || !r.repeats(c, s, e) {
		return nil
	}
	delete(s.lane.turnedAway, key)
	// The old indexes keep the first try, which is done with.
	again := r.newCall(s, x, e.ID)
	again.Request, again.token = c.Request, e.Token
	again.ID, again.Answer, again.Failed = e.ID, nil, nil
	again.Retried = append(again.Retried, &c.post.Leg)
	r.drop(c)
	return again
}

// repeats reports whether e, sent in s, is another try of c.
func (r *replay) repeats(c *call, s *scope, e *capture.Event) bool {
	wait, timed := r.now.Time.Since(c.post.Opened.Time)
	if c.GaveUp != nil || c.Name != e.Name || timed && wait > retryWindow {
		return false
	}
	switch leg := &c.post.Leg; {
	case redirected(leg):
		return s.session == c.scope.session
	case challenged(leg):
		return s == c.scope || c.Method == "initialize" && s.endpoint == c.scope.endpoint
	case sessionRefused(leg) && c.Method != "initialize":
		// A new client that counts up to the same id is not repeating anything.
		n, err := strconv.ParseInt(string(e.ID), 10, 64)
		counted := err == nil && n > 1 && s.highestID == n-1
		return s.endpoint == c.scope.endpoint && s.session != c.scope.session && s.session != "" && c.scope.session != "" && !counted
	}
	return false
}
