package logs

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// pyResponses places the responses that httpx logs, which name a URL and no request.
type pyResponses struct {
	// headers are httpcore's for the response that httpx is about to log.
	headers *pyResponse
	// latest is the last response, whoever it was for.
	latest *pyResponse
	// unplaced holds the responses that fit several POSTs, until later lines say more.
	unplaced []*pyResponse
	// deleting is the start of a DELETE that has no response yet.
	deleting mark
	// foreign says that the application uses httpx for other things too.
	foreign bool
	// astray says that the log holds a session that is not known, whose lines may be taken for another's.
	astray bool
}

type pyResponse struct {
	mark
	verb, url, contentType, trace, location string
	session                                 capture.Secret
	status                                  int
	// ours says that it came from a session's endpoint, and greeted that it answered an initialize.
	ours, greeted bool
	// post is whose it turned out to be, and end is how its JSON body ended before that was known.
	post *pyPost
	end  *pyEnd
}

// maxUnplaced is how many responses may wait for more evidence before they are placed by a guess.
const maxUnplaced = 16

// parseResponse reads `POST URL "HTTP/1.1 200 OK"`, and returns nil for anything else.
func parseResponse(text []byte) *pyResponse {
	verb, rest, _ := strings.Cut(string(text), " ")
	url, rest, _ := strings.Cut(rest, ` "HTTP/`)
	_, rest, _ = strings.Cut(rest, " ")
	status, err := strconv.Atoi(rest[:min(len(rest), 3)])
	if err != nil || status < 100 {
		return nil
	}
	return &pyResponse{verb: verb, url: wire.Endpoint(url), status: status, contentType: capture.TypeUnknown}
}

func (r *pythonLog) requestStarted(text []byte) {
	if bytes.Contains(text, []byte("b'DELETE'")) {
		r.placeEnds(false)
		r.deleting = r.here()
	}
}

// headersRead takes `return_value=(VERSION, STATUS, REASON, [(b'NAME', b'VALUE'), ...])`.
func (r *pythonLog) headersRead(text []byte) {
	r.httpcore, r.headers = true, nil
	if !bytes.HasSuffix(text, []byte("])")) {
		return
	}
	var h wire.Header
	x := new(pyResponse)
	for pair := range bytes.SplitSeq(text, []byte("(b'")) {
		name, value, _ := bytes.Cut(pair, []byte("', b'"))
		value, _, _ = bytes.Cut(value, []byte("')"))
		if known := wire.Wanted(name); known != "" {
			h.Add(known, string(value))
			if slices.Contains(traceHeaders, known) {
				x.trace += known + ": " + string(value) + "\n"
			}
		} else if bytes.EqualFold(name, []byte("location")) {
			x.location = wire.Endpoint(string(value))
		}
	}
	x.contentType, x.session, r.headers = h.ContentType, capture.Secret(h.Session), x
}

// traceHeaders hold the ids that a vendor will ask for.
var traceHeaders = []string{"x-request-id", "traceparent", "cf-ray", "x-amzn-trace-id"}

func (r *pythonLog) responded(text []byte) {
	x, headers := parseResponse(text), r.headers
	if r.headers = nil; x == nil {
		return
	}
	if headers != nil {
		x.contentType, x.session, x.trace, x.location = headers.contentType, headers.session, headers.trace, headers.location
	}
	r.httpx, r.latest, x.mark = true, x, r.here()
	x.ours = r.isOurs(x)
	switch {
	case !x.ours:
		if r.foreign = true; x.session != "" {
			// It is MCP all the same, of a session whose start is missing, so any call may have had it.
			r.astray = true
			r.blurred |= capture.HidesHeaders | capture.HidesCleanEnds | capture.HidesBreaks | capture.HidesSessions
		}
		if x.verb == http.MethodDelete {
			r.deleting = mark{}
		}
	case x.verb == http.MethodDelete && x.status/100 != 3:
		r.deleted(x)
	case x.verb == http.MethodPost && !r.debug:
		r.unnamedPost(x)
	case x.verb == http.MethodPost:
		r.place(x)
	}
}

// isOurs reports whether x came from a session's endpoint. A session that began
// before the log did takes that of the first POST that succeeds while it has one out.
func (r *pythonLog) isOurs(x *pyResponse) bool {
	ours := false
	for _, s := range r.sessions {
		if s.url != "" && s.serves(x.url) {
			if ours = true; strings.HasPrefix(x.location, "/") {
				s.moved = wire.Origin(x.url) + x.location
			} else if x.location != "" {
				s.moved = x.location
			}
		}
	}
	if ours || x.verb != http.MethodPost || x.status/100 != 2 {
		return ours
	}
	out := r.filter(func(p *pyPost) bool { return p.state == pySent && p.session.url == "" && p.before(x.mark) })
	if len(out) > 0 {
		out[0].session.url = x.url
	}
	return len(out) > 0
}

// candidates returns the POSTs that x may be the response to.
func (r *pythonLog) candidates(x *pyResponse) []*pyPost {
	posts := r.filter(func(p *pyPost) bool {
		serves := func(s *pySession) bool { return s.serves(x.url) || s.url == "" }
		return p.state == pySent && p.before(x.mark) && (!p.isCall() || serves(p.session) || slices.ContainsFunc(p.rivals, serves))
	})
	if x.status < http.StatusMultipleChoices {
		// A notification gets a 202, and a request seldom does.
		usual := slices.DeleteFunc(slices.Clone(posts), func(p *pyPost) bool { return p.isCall() == (x.status == http.StatusAccepted) })
		if len(usual) > 0 {
			posts = usual
		}
	}
	return awaited(posts)
}

// place gives x to its POST once every POST that is out has had a response.
func (r *pythonLog) place(x *pyResponse) {
	posts := r.candidates(x)
	switch {
	case len(posts) == 0:
		return
	case x.status/100 == 3 || x.status == http.StatusUnauthorized || x.status == http.StatusForbidden:
		p := posts[len(posts)-1]
		p.challenge = x
		p.doubtful = p.doubtful || len(posts) > 1 && x.status/100 != 3
		return
	case !posts[0].isCall() && x.status == http.StatusAccepted:
		r.assign(x, posts[0])
		return
	}
	r.unplaced = append(r.unplaced, x)
	r.placeIfSettled(x)
	if len(r.unplaced) > maxUnplaced {
		r.guess()
	}
}

// placeIfSettled places the responses that compete with x, if no POST that it fits is left without one.
func (r *pythonLog) placeIfSettled(x *pyResponse) {
	posts := r.candidates(x)
	anywhere := slices.ContainsFunc(posts, func(p *pyPost) bool { return len(p.rivals) > 0 })
	competes := func(other *pyResponse) bool { return anywhere || other.url == x.url }
	peers := slices.DeleteFunc(slices.Clone(r.unplaced), func(other *pyResponse) bool { return !competes(other) })
	if len(posts) > len(peers) {
		return
	}
	// It does not matter which is whose if all the responses are alike, or all the requests.
	doubt := slices.ContainsFunc(peers, func(other *pyResponse) bool {
		return other.status != x.status || other.contentType != x.contentType || other.url != x.url
	}) && slices.ContainsFunc(posts, func(p *pyPost) bool {
		first := &posts[0].message
		return p.message.ID != first.ID || p.message.Method != first.Method || p.message.Name != first.Name
	})
	for _, p := range posts {
		p.doubtful = p.doubtful || doubt
	}
	r.unplaced = slices.DeleteFunc(r.unplaced, competes)
	for _, peer := range peers {
		if posts := r.candidates(peer); len(posts) > 0 {
			r.assign(peer, posts[0])
		}
	}
}

// guess gives each unplaced response to the latest POST that it fits.
func (r *pythonLog) guess() {
	unplaced := r.unplaced
	r.unplaced = nil
	for _, x := range unplaced {
		posts := r.candidates(x)
		for _, p := range posts {
			p.doubtful = p.doubtful || len(posts) > 1
		}
		if len(posts) > 0 {
			r.assign(x, posts[len(posts)-1])
		}
	}
}

// takeStream gives p one of the unplaced streams, since an event has come for it.
func (r *pythonLog) takeStream(p *pyPost) {
	n := slices.IndexFunc(r.unplaced, func(x *pyResponse) bool {
		return p.before(x.mark) && x.status == http.StatusOK && !wire.IsJSON(x.contentType) && slices.Contains(r.candidates(x), p)
	})
	if p.state == pySent && n >= 0 {
		x := r.unplaced[n]
		r.unplaced = slices.Delete(r.unplaced, n, n+1)
		r.assign(x, p)
	}
}

func (r *pythonLog) assign(x *pyResponse, p *pyPost) {
	r.narrow(p, x)
	x.post, p.challenge, p.state = p, nil, pyOver
	headers := capture.Event{Kind: capture.KindHeaders, Status: x.status, ContentType: x.contentType, Trace: x.trace}
	if p.message.Method == "initialize" && x.session != "" && x.status == http.StatusOK {
		headers.Session = x.session
	}
	r.about(p, x.mark, headers)
	p.session.id = cmp.Or(headers.Session, p.session.id)
	switch {
	case !p.isCall() || x.status >= http.StatusMultipleChoices:
		// The SDK closes such a response unread.
		r.about(p, x.mark, capture.Event{Kind: capture.KindEnd, End: capture.EndEOF | capture.EndClientAbort, Body: capture.BodyNotCaptured})
		r.forget(p)
	case x.status == http.StatusAccepted || p.session.legacy:
		r.about(p, x.mark, capture.Event{Kind: capture.KindEnd, End: capture.EndEOF})
	case wire.IsJSON(x.contentType):
		if p.state = pyRead; x.end != nil {
			r.endBody(p, x.end)
		}
	case x.contentType == capture.TypeUnknown && p.session.json:
		p.state = pyRead
		r.endBody(p, &pyEnd{mark: x.untimed(), end: capture.EndEOF | capture.EndError})
	case x.contentType == capture.EventStream || x.contentType == capture.TypeUnknown:
		p.state = pyStreaming
	}
}

// placeChallenges emits the redirects and demands to sign in that nothing followed.
func (r *pythonLog) placeChallenges(stands func(*pyResponse) bool) {
	for _, p := range r.filter(func(p *pyPost) bool { return p.challenge != nil && stands(p.challenge) }) {
		r.assign(p.challenge, p)
	}
}

func (r *pythonLog) finishResponses() {
	r.guess()
	r.placeChallenges(func(x *pyResponse) bool {
		return x.status >= http.StatusBadRequest || x != r.latest || r.step > x.step+redirectLines
	})
	if r.deleting.line != 0 && !r.foreign {
		r.deleted(new(pyResponse))
	}
}

// redirectLines is more than httpcore writes between a redirect and the response that follows it.
const redirectLines = 16
