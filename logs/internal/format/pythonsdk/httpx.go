package pythonsdk

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
)

// responses is what is known of the responses that httpx logs, which name a URL and no request.
type responses struct {
	// latestRefusal is the latest failing status that has been stated.
	latestRefusal int
	// headers are httpcore's for the response that httpx is about to log.
	headers *response
	// latest is the last response, whoever it was for.
	latest *response
	// unplaced holds the responses that fit several POSTs, until later lines say more.
	unplaced []*response
	// unclaimed holds the failures from unknown URLs that came while a POST to an unknown endpoint was out.
	unclaimed []*response
	// deleteStart is the start of a DELETE that has no response yet.
	deleteStart mark
	// hasOtherUses says that the application uses httpx for other things too.
	hasOtherUses bool
	// hasUnknownSession says that the log holds a session whose start is missing. Its lines may pass for another's.
	hasUnknownSession bool
	// latestFailure is the last refusal of a POST that may be MCP's, or nil.
	latestFailure *response
	// raised is the last of those that the application has logged as an error, or nil.
	raised *response
	// firstTries holds the refusals at INFO that may be harmless.
	firstTries []*firstTry
	// sessionRefusals holds the 404s whose end has yet to be stated.
	sessionRefusals []*sessionRefusal
	// early holds the refusals that came while no session had their URL, and no POST was out.
	early []*response
}

type response struct {
	at                                      mark
	verb, url, contentType, trace, location string
	session                                 capture.Secret
	status                                  int
	// route is that of a URL with a query, and routeIsKnown says that a session has the same URL and query.
	route        capture.Secret
	routeIsKnown bool
	// isMCP says that it came from a session's endpoint, and isHandshake that it answered an initialize.
	isMCP, isHandshake bool
	// isRaised says that only the application's error tells of it.
	isRaised bool
	// followsChallenge says that the response before it was a 401 or 403 from the same URL.
	followsChallenge bool
	// out are the POSTs that it fitted when it came.
	out []*post
	// wasFollowedAtOnce says that the client's next request came directly after it, with no answer to prompt that.
	wasFollowedAtOnce bool
	// rivals are the POSTs that were out at a demand to sign in.
	rivals []*post
	// post is whose it turned out to be, and end is how its JSON body ended before that was known.
	post *post
	end  *bodyEnd
	// hasFalseEnd says that a clean end was stated for it, and was the standalone GET's.
	hasFalseEnd bool
	challengeState
}

func (x *response) refusesPost() bool {
	return x.verb == http.MethodPost && x.status >= http.StatusBadRequest
}

func (x *response) isRedirect() bool { return x.status/100 == 3 }

// turnsIntoGet reports whether x is a redirect after which httpx drops the message, as on the way to a login page.
func (x *response) turnsIntoGet() bool {
	return x.status >= http.StatusMovedPermanently && x.status <= http.StatusSeeOther
}

// parseResponse returns nil for a text of any other form.
//
//	POST https://tools.example.com/mcp "HTTP/1.1 200 OK"
func parseResponse(text []byte) *response {
	verb, rest, _ := strings.Cut(string(text), " ")
	url, rest, _ := strings.Cut(rest, ` "HTTP/`)
	_, rest, _ = strings.Cut(rest, " ")
	status, err := strconv.Atoi(rest[:min(len(rest), 3)])
	if err != nil || status < http.StatusContinue {
		return nil
	}
	return &response{
		verb: verb, url: wire.Endpoint(url), route: routeOf(url), status: status, contentType: capture.TypeUnknown,
	}
}

func (r *reader) requestStarted(text []byte) {
	if bytes.Contains(text, []byte("b'DELETE'")) {
		r.placeEndsIfExplained()
		r.responses.deleteStart = r.here()
	}
}

// return_value=(b'HTTP/1.1', 200, b'OK', [(b'content-type', b'text/event-stream'), (b'Connection', b'keep-alive')])
func (r *reader) headersRead(text []byte) {
	r.heard.httpcore = true
	r.levels.headers++
	r.responses.headers = nil
	if !bytes.Contains(text, []byte(")])")) && !bytes.Contains(text, []byte(" [])")) {
		// The line was cut. Without the type, no end can be told from a stream's.
		r.ambiguous |= dialect.CleanEnds
		return
	}
	var header wire.Header
	x := new(response)
	for pair := range bytes.SplitSeq(text, []byte("(b'")) {
		name, rest, _ := bytes.Cut(pair, []byte("', b'"))
		value, _, _ := bytes.Cut(rest, []byte("')"))
		if bytes.EqualFold(name, []byte("location")) {
			x.location = wire.Endpoint(string(value))
		}
		if wanted := wire.Wanted(name); wanted != "" {
			header.Add(wanted, string(value))
		}
	}
	x.contentType = header.ContentType
	x.trace = header.Trace()
	x.session = capture.Secret(header.Session)
	r.responses.headers = x
}

func (r *reader) responded(text []byte) {
	x := parseResponse(text)
	headers := r.responses.headers
	r.responses.headers = nil
	if x == nil {
		return
	}
	if headers != nil {
		x.contentType = headers.contentType
		x.session = headers.session
		x.trace = headers.trace
		x.location = headers.location
	}
	x.at = r.here()
	r.checkRoute(x)
	x.isMCP = r.followEndpoint(x) || r.learnEndpoint(x)
	r.checkResponseLevel(x)
	r.heard.httpx = true
	r.heard.success = r.heard.success || x.status < http.StatusBadRequest
	r.noteResponse(x)
	if x.refusesPost() && (x.isMCP || x.looksLikeMCP()) {
		r.noteFailure(x)
	}
	if x.verb != http.MethodPost || !r.heard.sdk {
		// No line names its request.
		r.doubtExpiry(x, r.openSessionsFor(x))
	}

	switch {
	case !x.isMCP:
		r.respondedToOther(x)
	case x.verb == http.MethodDelete && !x.isRedirect():
		r.deleted(x)
	case x.verb == http.MethodPost && r.heard.sdk:
		// An excerpt passes for a log at INFO until its first message.
		r.pairWithChallenge(x)
		r.placeResponse(x)
	case x.verb == http.MethodPost:
		r.respondedAtInfo(x)
	}
}

func (r *reader) respondedToOther(x *response) {
	r.responses.hasOtherUses = true
	r.noteSignIn(x)
	if x.refusesPost() && !slices.Contains(r.responses.unclaimed, x) {
		r.holdEarlyRefusal(x)
	}
	if x.session != "" {
		// It is MCP all the same, of a session whose start is missing, so any call may have had it.
		r.responses.hasUnknownSession = true
		r.ambiguous |= dialect.Headers | dialect.CleanEnds | dialect.Breaks | dialect.Sessions
	}
	if x.verb == http.MethodDelete {
		r.responses.deleteStart = mark{}
	}
}

// followEndpoint reports whether x came from a session's endpoint, and notes where that redirects to.
func (r *reader) followEndpoint(x *response) bool {
	sessions := r.sessionsThat(func(s *session) bool { return s.url != "" && s.serves(x) })
	for _, s := range sessions {
		s.lastResponse = x.at
		if strings.HasPrefix(x.location, "/") {
			s.movedTo = wire.Origin(x.url) + x.location
		} else if x.location != "" {
			s.movedTo = x.location
		}
	}
	return len(sessions) > 0
}

// learnEndpoint gives a session that began before the log did the URL of the first POST that succeeds while it has
// one out, and reports whether x is that POST. A failure may be of any use of httpx, so it needs a sign of MCP.
func (r *reader) learnEndpoint(x *response) bool {
	if x.verb != http.MethodPost || x.isRedirect() {
		return false
	}
	out := r.postsThat(func(p *post) bool { return p.stage == awaitingHeaders && p.session.url == "" })
	if len(out) == 0 {
		return false
	}
	if wire.IsFailing(x.status) && !x.looksLikeMCP() {
		r.holdUnclaimed(x)
		return false
	}
	learner := out[0].session
	learner.url = x.url
	learner.route = x.route
	for _, failure := range r.responses.unclaimed {
		if learner.serves(failure) {
			r.placeResponse(failure)
		}
	}
	r.responses.unclaimed = nil
	return true
}

func (x *response) looksLikeMCP() bool {
	return x.session != "" || strings.HasSuffix(strings.TrimSuffix(x.url, "/"), "/mcp")
}

func (r *reader) holdUnclaimed(x *response) {
	oldestKept := max(0, len(r.responses.unclaimed)-maxHeld)
	r.responses.unclaimed = append(r.responses.unclaimed[oldestKept:], x)
}

// placeUnclaimed gives the failures from unknown URLs to the POSTs that never got another response.
func (r *reader) placeUnclaimed() {
	for _, x := range r.responses.unclaimed {
		if p, tie := pick(x.clueKind(), x.at, r.candidatesFor(x)); p != nil {
			p.weaken(max(tie, capture.BestFit))
			r.assign(x, p)
		}
	}
	r.responses.unclaimed = nil
}
