package pythonsdk

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"

	"mcpaudit/internal/catalog"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/lines"
)

// A 401 or 403 is a challenge: httpx lets the client's auth send the POST again, and the SDK sees only the last try.
// So the line of a challenge does not show that a call has failed. This file finds the lines that do, or do not.

// challengeState is what the lines after a challenge have shown.
type challengeState struct {
	// stands says that it has reached the SDK.
	stands bool
	// isDiscovering says that the SDK's own OAuth flow has begun, which ends in a repeat or an error.
	isDiscovering bool
}

// noteResponse makes x the latest response.
func (r *reader) noteResponse(x *response) {
	previous := r.responses.latest
	r.responses.latest = x
	if x != nil && previous != nil {
		x.followsChallenge = previous.isChallenge() && previous.url == x.url
	}
}

func (x *response) isChallenge() bool {
	return x.status == http.StatusUnauthorized || x.status == http.StatusForbidden
}

// mayBeFirstTry reports whether x is a challenge, or the 400 with which a server may decline a server/discover.
func (x *response) mayBeFirstTry() bool { return x.isChallenge() || x.status == http.StatusBadRequest }

// https://login.example.com/oauth2/token
var tokenURL = regexp.MustCompile(`(?i)token/?$|/oauth`)

func (x *response) issuesToken() bool {
	return x.verb == http.MethodPost && x.status/100 == 2 && tokenURL.MatchString(x.url)
}

// GET https://tools.example.com/.well-known/oauth-protected-resource/mcp
func (x *response) isDiscovery() bool {
	return x.verb == http.MethodGet && strings.Contains(x.url, "/.well-known/oauth-")
}

// mayBeSigningIn reports whether the SDK's own flow may still be at work on a challenge, or waiting for a person.
func (x *response) mayBeSigningIn(now mark) bool {
	wait, isTimed := now.Time.Since(x.at.Time)
	return x.isDiscovering && (!isTimed || wait <= consentTime)
}

// tracebackLines is more than the traceback of a refusal has, with the groups around it.
const tracebackLines = 256

// noteFailure takes the refusal of a POST that may be MCP's.
func (r *reader) noteFailure(x *response) {
	r.responses.latestFailure = x
	if (x.mayBeFirstTry() || x.looksLikeMCP()) && !r.heard.sdk {
		r.stream.Follow(tracebackLines)
	}
}

// latestChallenge returns the latest failure if it is a challenge, and otherwise nil.
func (r *reader) latestChallenge() *response {
	if x := r.responses.latestFailure; x != nil && x.isChallenge() {
		return x
	}
	return nil
}

// signInFailed takes the SDK's word that its OAuth flow has raised an error.
func (r *reader) signInFailed([]byte) {
	if x := r.latestChallenge(); x != nil {
		x.stands = true
	}
}

// refusalRead takes the word of 2.x that it has read the body of a failing response.
func (r *reader) refusalRead([]byte) {
	if x := r.latestChallenge(); x == r.responses.latest && x != nil {
		x.stands = true
	}
}

// endChallenges takes the end of a session, after which none of its POSTs is repeated.
func (r *reader) endChallenges(s *session) {
	for _, p := range r.postsThat(func(p *post) bool { return p.session == s && len(p.otherSessions) == 0 }) {
		if !isUnrefused(p) {
			p.challenge.stands = true
		}
	}
	r.placeChallenges(func(x *response) bool { return x.stands })
}

// noteClosedUnread takes the close of a response. httpx reads a challenge's body before it repeats the POST, and
// httpcore logs that in between.
func (r *reader) noteClosedUnread() {
	const closingLines = 2
	if x := r.latestChallenge(); x != nil && r.step == x.at.step+closingLines {
		x.stands = true
	}
}

// watchForRaisedRefusal takes a line of the application, which may be the error that a refusal has become.
func (r *reader) watchForRaisedRefusal(line *lines.Line, text []byte) {
	x := r.responses.latestFailure
	if x == nil || r.step > x.at.step+tracebackLines {
		return
	}
	mayBeRaised, isRaised := r.isRaisedIn(errorTexts(line, text), x)
	endsSession := x == r.responses.latest && bytes.Contains(text, groupWords)
	if (mayBeRaised || endsSession) && x.looksLikeMCP() && !wire.MayLeadToFallback(x.status) {
		r.responses.raised = x
	}
	if isRaised && r.lane == nil && exceptionLine.Match(text) && refusedURL.Match(text) {
		// The traceback has the status and more, and is read as an error in any log.
		r.responses.raised = nil
	}
	if isRaised && x.mayBeFirstTry() {
		x.stands = true
		r.placeChallenges(func(held *response) bool { return held == x && len(x.rivals) == 1 })
	}
}

// isRaisedIn reports whether the texts of a line may hold the error for a refusal, and whether they surely do.
func (r *reader) isRaisedIn(texts [][]byte, x *response) (may, surely bool) {
	reading, found := readError(texts)
	if !found || reading.Fact != catalog.Refused {
		return false, false
	}
	if url := refusedURLIn(texts); url != "" {
		isNamed := reading.Status == x.status && wire.Endpoint(url) == x.url
		return isNamed, isNamed
	}
	// Version 2 names neither the status nor the URL.
	return reading.Status == 0, reading.Status == 0 && x == r.responses.latest
}

// spareRaisedRefusal keeps a refusal that was raised from getting lost. No call may fit it, and at INFO a session that
// is refused at its start has no line of the SDK's at all.
func (r *reader) spareRaisedRefusal() {
	if x := r.responses.raised; x != nil && x.post == nil {
		r.stream.Recognized()
		r.stream.Spare(x.at.Place, x.at.Mark(x.headers()))
	}
}
