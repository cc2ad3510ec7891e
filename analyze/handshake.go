package analyze

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// A client finds out what a server speaks by trying. It sends a request of
// 2026-07-28 and then initialize, or POSTs initialize and then GETs the stream of
// HTTP+SSE. The try that failed is no fault once the next one has worked.

func isHandshake(method string) bool { return method == methodInitialize || method == methodDiscover }

// isUnknownRevision reports whether a client cannot know the protocol version that a server offers. It asks for its newest.
func isUnknownRevision(offered, asked string) bool {
	return asked != "" && offered != asked && (offered > asked || !slices.Contains(revisionsWithHandshake, offered))
}

var revisionsWithHandshake = []string{"2024-10-07", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"}

// isProbe reports whether c may be such a try.
func (c *call) isProbe() bool {
	firstOfItsEra := c.Protocol >= wire.FirstStateless && c.scope.session == "" && c.scope.lastAnswered <= c.Sent.seq
	return isHandshake(c.Method) || firstOfItsEra
}

// handshake takes a request, which may replace an earlier try or be one.
func (r *correlator) handshake(c *call) {
	s := c.scope
	l := s.lane
	if !isHandshake(c.Method) && (!c.isProbe() || s.lastAnswered > 0) {
		return
	}
	if c.Method == methodInitialize {
		s.initialize = c
		s.client = cmp.Or(c.Client, s.client)
		s.lastInitialize = r.now.seq
	}
	if isHandshake(c.Method) {
		l.lastHandshake = r.now.seq
		s.highestOfRun = 0
		r.replaceProbe(c)
		if s.transport == capture.Legacy {
			// The client could POST, so its GET has worked.
			r.fellBack(c.post, c.Client)
		}
	}
	origin := wire.Origin(s.endpoint)
	put(&l.probes, origin, append(lastFew(l.probes[origin]), c))
}

// nextTry is above the time that a client waits for an old server's word before it tries otherwise.
const nextTry = 2 * time.Minute

// failedTry returns the latest try of the client of x that has not worked, and for
// which fits is true.
func (r *correlator) failedTry(x *exchange, peer string, fits func(*call) bool) *call {
	probes := x.scope.lane.probes
	// A log may name the endpoint only from the second try on.
	for _, origin := range []string{wire.Origin(x.scope.endpoint), ""} {
		for _, c := range slices.Backward(probes[origin]) {
			worked := c.Answer != nil && c.Answer.Kind == capture.KindResult
			replacedForGood := c.RestOfSession.Replaced && c.fallback == nil
			if c.done || replacedForGood || worked || !r.within(nextTry, c.Sent) {
				continue
			}
			if fits(c) && c.sameClient(x, peer) && mayBeOneServer(c.post, x) {
				return c
			}
		}
	}
	return nil
}

// mayBeOneServer reports whether two tries at one host went to one path, but for the transport's usual
// ending. A gateway has many servers, such as /billing/mcp and /search/sse.
func mayBeOneServer(first, next *exchange) bool {
	if next.scope.transport == capture.Legacy && next.scope.channel == nil {
		// The URL that the client was given is not in the source.
		return true
	}
	base := func(x *exchange) string {
		return wire.ServerOf(x.configuredTarget().endpoint)
	}
	return !differ(base(first), base(next))
}

// replaceProbe finds the request of 2026-07-28 that the handshake next stands in for.
func (r *correlator) replaceProbe(next *call) {
	probe := r.failedTry(next.post, next.Client, func(c *call) bool {
		// An old server's CORS headers do not allow those of the new revision.
		declined := c.post.Refused() || c.Answer != nil || c.post.Means == capture.MeansBlocked
		if c.Method == methodDiscover {
			fallsBack := next.Method == methodInitialize && !r.isLongAfterDecline(c, anonymousBackOff)
			triesAgain := next.Method == methodDiscover && declined && c.successor == nil
			return !c.metOutage() && (fallsBack || triesAgain)
		}
		// An old server on stdio may say nothing at all.
		ignored := c.scope.transport == capture.Stdio
		declined = declined && c.mayBeAboutProtocol() && r.within(anonymousBackOff, c.declinedAt())
		return c.Method != methodInitialize && next.Method == methodInitialize && c.successor == nil &&
			(declined || ignored)
	})
	switch {
	case probe == nil:
		return
	case probe.Method == methodDiscover && next.Method == methodInitialize:
		// It asks for nothing, and if the initialize fails, that is the finding.
		probe.RestOfSession.Replaced = true
		probe.fallback = nil
		if r.isLongAfterDecline(probe, promptFallback) {
			probe.RestOfSession.MaybeTwoClients = true
		}
	default:
		probe.successor = next
	}
}

// promptFallback is above the time in which a client follows a declined probe with its initialize.
const promptFallback = 2 * time.Second

// isLongAfterDecline reports whether the server declined the probe c more than limit ago. Two things can rightly hold
// a client up: a sign-in, and on stdio the start of a second process.
func (r *correlator) isLongAfterDecline(c *call, limit time.Duration) bool {
	isDeclined := (c.post.Refused() && !challenged(&c.post.Leg)) || c.Answer != nil
	return isDeclined && c.scope.transport != capture.Stdio && !r.within(limit, c.declinedAt())
}

// metOutage reports whether a gateway has failed the probe c, and its client is not known to go on after that. The
// TypeScript client then fails its connect, so that the next handshake is another's.
func (c *call) metOutage() bool {
	return wire.IsOutage(c.post.Status) && !c.Lane.SDK.Habits().FallsBackOnAnyError
}

// mayBeAboutProtocol reports whether the refusal of c can be an old server's way to decline its revision.
func (c *call) mayBeAboutProtocol() bool {
	post := c.post
	// Only a server that knows the revision has this error.
	isOfNewServer := post.Code == wire.CodeHeaderMismatch
	isTransient := post.transient() && post.Means != capture.MeansBlocked
	isOtherTrouble := challenged(&post.Leg) || isTransient || post.Status == http.StatusRequestEntityTooLarge
	return post.Status < http.StatusInternalServerError && !isOfNewServer && !isOtherTrouble
}

// declinedAt returns when c got its answer, or else its status, or else its end.
func (c *call) declinedAt() Stamp {
	if c.Answer != nil {
		return c.Answer.Stamp
	}
	return cmp.Or(c.post.Headers, c.post.Ended)
}

// refusedTransport reports whether c is an initialize after which a client tries HTTP+SSE.
func refusedTransport(c *call) bool {
	status := c.post.Status
	// A browser hides the status of a response without CORS headers.
	clientError := status/100 == 4 || status == capture.StatusFailed || (status <= 0 && c.post.Means == capture.MeansBlocked)
	return c.Method == methodInitialize && clientError && !challenged(&c.post.Leg)
}

// fellBack takes an exchange by which its client tries HTTP+SSE, and reports whether that excuses an
// earlier try. A GET does so only for now, until its endpoint event comes.
func (r *correlator) fellBack(x *exchange, peer string) (excused bool) {
	isDiscover := func(c *call) bool { return c.Method == methodDiscover }
	for _, fits := range []func(*call) bool{refusedTransport, isDiscover} {
		if c := r.failedTry(x, peer, fits); c != nil {
			c.RestOfSession.Replaced = true
			c.fallback = nil
			if x.Verb == http.MethodGet && !x.shared {
				c.fallback = x
			}
			excused = true
		}
	}
	return excused
}

// noteLegacyHandshake takes the 202 or the answer of c. In a log without the GET, only an initialize that has
// both shows that its client has fallen back.
func (r *correlator) noteLegacyHandshake(c *call) {
	hasResult := c.Answer != nil && c.Answer.Kind == capture.KindResult
	if c.Method == methodInitialize && hasResult && c.post.Status == http.StatusAccepted && c.post.number == 0 {
		r.fellBack(c.post, c.Client)
	}
}

// fallbackResponse takes the status or the failure of a GET, which may be a fallback's.
func (r *correlator) fallbackResponse(x *exchange) {
	if x.Verb != http.MethodGet || x.origin != nil || x.scope.session != "" || x.protocol != "" {
		return
	}
	isStream := x.ContentType == capture.EventStream || x.ContentType == capture.TypeUnknown
	if x.Status == http.StatusOK && isStream {
		if excused := r.fellBack(x, ""); excused {
			r.awaitEndpoint(x)
		}
	} else if c := r.failedTry(x, "", refusedTransport); c != nil && !wire.IsRedirect(x.Status) {
		c.RestOfSession.NoMoreTries = true
	}
}

// checkFallback takes back the excuse of a try whose fallback is seen to have brought no endpoint event.
func (r *correlator) checkFallback(c *call) {
	x := c.fallback
	// A stream that stayed mute is a finding of its own.
	if x == nil || x.shared || len(x.calls) > 0 || !x.showsEvents() {
		return
	}
	if wait, _ := r.watchedUntil.Since(x.Opened.Time); x.Over() || wait >= endpointPatience {
		c.RestOfSession.Replaced = false
		c.RestOfSession.NoMoreTries = true
	}
}

// worked reports whether the server accepted a handshake, or the try that followed it.
func (c *call) worked() bool {
	switch {
	case c.RestOfSession.Replaced:
		return true
	case c.Answer != nil:
		return c.Answer.Kind == capture.KindResult
	case c.Method == methodDiscover:
		// Nothing acknowledges it, so where bodies are hidden only its status tells.
		return c.post.Status == http.StatusOK && c.post.Body != capture.BodyComplete
	}
	return c.RestOfSession.Acknowledged
}

// issue starts the session that the response to an initialize names.
func (r *correlator) issue(c *call, session capture.Secret) {
	l := c.scope.lane
	s := l.scope(session, c.scope.endpoint, false)
	s.issued = r.now
	s.aliveAt = r.now.Time.Nano
	s.initialize = c
	s.client = c.Client
	s.route = c.post.target.route
	c.home = s
	put(&l.issued, c.scope.endpoint, s)
}
