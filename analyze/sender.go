package analyze

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// sender is what an exchange shows of its client, apart from the session.
type sender struct {
	agent               string
	credential, address capture.Fingerprint
	// hasAPIKey says that its credential is one that no client renews by itself.
	hasAPIKey bool
}

// target is the URL of an exchange without a session header. Its route may be hashed.
type target struct {
	endpoint string
	route    capture.Secret
}

// differsInQuery reports whether two exchanges went to URLs that differ only in their query,
// which is how some gateways tell their servers apart.
func (x *exchange) differsInQuery(other *exchange) bool {
	first := x.configuredTarget()
	second := other.configuredTarget()
	if first.endpoint != second.endpoint || first.route == second.route {
		return false
	}
	// A log gives a route only with a query, and no source gives one in a session.
	return differ(first.route, second.route) || (x.isSessionlessPost() && other.isSessionlessPost())
}

func (x *exchange) isSessionlessPost() bool {
	return x.Verb == http.MethodPost && x.scope.session == ""
}

// configuredTarget returns the URL that the client was given. On HTTP+SSE that is the GET's.
func (x *exchange) configuredTarget() target {
	if channel := x.scope.channel; channel != nil {
		return channel.target
	}
	return x.target
}

// identify takes from an event what it says about the client of x.
func (r *correlator) identify(x *exchange, e *capture.Event) {
	fill(&x.sender.agent, e.Agent)
	fill(&x.sender.address, e.Address)
	fill(&x.group, e.Group)
	fill(&x.target.endpoint, e.URL)
	fill(&x.target.route, e.Route)
	if e.Credential == 0 {
		return
	}
	l := x.scope.lane
	credential := cmp.Or(l.renewed[e.Credential], e.Credential)
	fill(&x.sender.credential, credential)
	x.sender.hasAPIKey = e.Flags.Has(capture.FixedCredential)
	if !l.credentials[credential].Happened() {
		put(&l.credentials, credential, r.now)
	}
}

// noteChallenge takes the status of x.
func (r *correlator) noteChallenge(x *exchange) {
	l := x.scope.lane
	credential := x.sender.credential
	switch {
	case credential == 0:
	case !challenged(&x.Leg):
		delete(l.firstChallenges, credential)
	case l.firstChallenges[credential] == 0:
		put(&l.firstChallenges, credential, r.now.seq)
	}
}

// sameClient reports whether nothing tells the client of c from that of a later
// exchange, whose message gave the client's name as peer.
func (c *call) sameClient(x *exchange, peer string) bool {
	if c.home.session != "" && c.home.session == x.scope.session {
		return true
	}
	if !c.looksLike(x, peer) {
		return false
	}
	if !c.post.sender.credential.Differs(x.sender.credential) {
		return true
	}
	return challenged(&c.post.Leg) && c.mayHaveSignedInAs(x)
}

// mayHaveSignedInAs reports whether the credential of x can be the one that the client of c got for its challenge.
func (c *call) mayHaveSignedInAs(x *exchange) bool {
	if c.post.sender.hasAPIKey {
		return false
	}
	l := x.scope.lane
	firstUse := l.credentials[x.sender.credential]
	// A client that has a new token stops using the old one.
	if overlap, timed := c.post.Opened.Time.Since(firstUse.Time); timed && overlap > anonymousBackOff {
		return false
	}
	// A new token was not in use before the old one was first refused.
	refusedAt := cmp.Or(l.firstChallenges[c.post.sender.credential], c.post.Opened.seq)
	return firstUse.seq > min(refusedAt, c.post.Opened.seq)
}

// looksLike is sameClient for all but the session and the credential.
func (c *call) looksLike(x *exchange, peer string) bool {
	// A client talks to one server, unless that sends it elsewhere.
	if c.post.differsInQuery(x) && !redirected(&c.post.Leg) {
		return false
	}
	first := c.post.sender
	second := x.sender
	return !differ(c.Client, peer) && !differ(first.agent, second.agent) && !first.address.Differs(second.address)
}

// mayHaveRenewedToken reports whether the client of x differs from that of c only in a credential that is newer than c.
func (c *call) mayHaveRenewedToken(x *exchange) bool {
	return c.looksLike(x, "") && x.scope.lane.credentials[x.sender.credential].seq > c.post.Opened.seq
}

// markNextHop marks the new request c if it has just gone to another server, which passes it on. A capture on a
// proxy's host has both.
func (r *correlator) markNextHop(c *call) {
	if c.post.number == 0 || c.Lane.Vantage != capture.AtWire || len(c.Retried) > 0 || !c.ID.Known() {
		return
	}
	isFirstHop := func(first *call) bool {
		isSame := first.ID == c.ID && first.Method == c.Method && first.arguments == c.arguments && first.scope.session == c.scope.session
		return isSame && !first.post.Headers.Happened() && r.within(time.Second, first.Sent) &&
			wire.Origin(first.scope.endpoint) != wire.Origin(c.scope.endpoint)
	}
	if slices.ContainsFunc(r.latestOnWire, isFirstHop) {
		c.Flags |= capture.Forwarded
	}
	r.latestOnWire = append(lastFew(r.latestOnWire), c)
}

// mayFollowRedirect reports whether x went where the redirect of c points. A proxy on the way may have
// replaced that host with its own, and may add to the front of a path.
func (c *call) mayFollowRedirect(x *exchange) bool {
	first, firstErr := url.Parse(c.scope.endpoint)
	named, namedErr := url.Parse(c.post.location)
	reached, reachedErr := url.Parse(x.scope.endpoint)
	if cmp.Or(firstErr, namedErr, reachedErr) != nil || c.post.location == "" || reached.Host == "" {
		return true
	}
	isAt := func(u *url.URL) bool { return strings.EqualFold(u.Hostname(), reached.Hostname()) }
	if named.Host == "" {
		return isAt(first)
	}
	hasItsPath := strings.HasSuffix(reached.Path, named.Path) || strings.HasSuffix(named.Path, reached.Path)
	return isAt(named) || (isAt(first) && hasItsPath)
}

// leadsToOtherOrigin reports whether x was redirected to another scheme, host or port, with a client other than Python's.
func (x *exchange) leadsToOtherOrigin() bool {
	isPython := x.sdk == capture.Python || x.sdk == capture.Python2
	return redirected(&x.Leg) && x.sdk != 0 && !isPython && differ(wire.Origin(x.location), wire.Origin(x.scope.endpoint))
}
