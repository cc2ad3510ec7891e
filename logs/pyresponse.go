package logs

import (
	"bytes"
	"cmp"
	"net/http"
	"regexp"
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
		r.foreign = true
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
	out := r.filter(func(p *pyPost) bool { return p.state == pySent && p.session.url == "" && p.line < x.line })
	if len(out) > 0 {
		out[0].session.url = x.url
	}
	return len(out) > 0
}

// candidates returns the POSTs that x may be the response to.
func (r *pythonLog) candidates(x *pyResponse) []*pyPost {
	posts := r.filter(func(p *pyPost) bool {
		serves := func(s *pySession) bool { return s.serves(x.url) || s.url == "" }
		return p.state == pySent && p.line < x.line && (!p.isCall() || serves(p.session) || slices.ContainsFunc(p.rivals, serves))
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
		p.challenge, x.post = x, nil
		p.doubtful = p.doubtful || len(posts) > 1 && x.status/100 != 3
		return
	case !posts[0].isCall() && x.status == http.StatusAccepted:
		r.assign(x, posts[0])
		return
	}
	r.unplaced = append(r.unplaced, x)
	r.placeIfSettled(x.url)
	if len(r.unplaced) > maxUnplaced {
		r.guess()
	}
}

// placeIfSettled places the responses from a URL if no POST to it is left without one.
func (r *pythonLog) placeIfSettled(url string) {
	peers := slices.DeleteFunc(slices.Clone(r.unplaced), func(x *pyResponse) bool { return x.url != url })
	if len(peers) == 0 {
		return
	}
	last := peers[len(peers)-1]
	posts := r.candidates(last)
	if len(posts) > len(peers) {
		return
	}
	if slices.ContainsFunc(peers, func(x *pyResponse) bool { return x.status != last.status || x.contentType != last.contentType }) {
		for _, p := range posts {
			p.doubtful = true
		}
	}
	for _, x := range peers {
		// Where all are alike, the order in which they were sent is the best guess at their times.
		if posts := r.candidates(x); len(posts) > 0 {
			r.assign(x, posts[0])
		}
	}
	r.unplaced = slices.DeleteFunc(r.unplaced, func(x *pyResponse) bool { return x.url == url })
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
		return x.line > p.line && x.status == http.StatusOK && !wire.IsJSON(x.contentType) && slices.Contains(r.candidates(x), p)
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
		r.endBody(p, &pyEnd{mark: mark{x.line, x.time.Next()}, end: capture.EndEOF | capture.EndError})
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

// unnamedPost takes a response below DEBUG, where nothing says what was sent.
// It becomes a request only if it is a failure, or a later line speaks of one.
func (r *pythonLog) unnamedPost(x *pyResponse) {
	if x.status == http.StatusAccepted || x.status/100 == 3 {
		return
	}
	p := &pyPost{mark: mark{x.line, x.time.Next()}, state: pyStreaming, doubtful: x.status < http.StatusBadRequest}
	p.message = capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: standIn(x.line)}
	for _, s := range r.sessions {
		if s.serves(x.url) {
			p.session = s
		}
	}
	if p.session == nil {
		return
	}
	r.posts, r.timedOut = append(r.posts[:0], p), false
	if x.status >= http.StatusBadRequest {
		// A 401 may be answered by signing in, of which INFO shows nothing certain.
		p.doubtful = x.status == http.StatusUnauthorized
		r.assign(x, p)
	}
}

// accepted stands in for httpx, where that is not logged.
func (r *pythonLog) accepted([]byte) {
	if !r.httpx {
		r.place(&pyResponse{mark: r.here(), url: r.current().url, status: http.StatusAccepted, contentType: capture.TypeUnknown})
	}
}

// raisedStatus stands in for httpx too. It takes "Client error '400 Bad Request' for url 'URL'" from a traceback.
func (r *pythonLog) raisedStatus(text []byte) {
	m := raisedStatus.FindSubmatch(text)
	if m == nil || r.httpx {
		return
	}
	x := &pyResponse{mark: r.here(), url: wire.Endpoint(string(m[2])), contentType: capture.TypeUnknown}
	x.status, _ = strconv.Atoi(string(m[1]))
	if calls := r.candidates(x); len(calls) > 0 && x.url != "" && calls[len(calls)-1].session.serves(x.url) {
		p := calls[len(calls)-1]
		p.doubtful = p.doubtful || len(calls) > 1
		r.assign(x, p)
	}
}

var raisedStatus = regexp.MustCompile(`'([3-5]\d\d) [^']*' for url '([^']+)'`)

// raisedFailure stands in for httpcore. The traceback may be of any use of httpx.
func (r *pythonLog) raisedFailure([]byte) {
	if !r.httpcore {
		r.placeEnd(&pyEnd{mark: r.here(), end: capture.EndError, noHeaders: true}, capture.Inferred)
	}
}

// wrongType stands in for httpcore, where that is not logged.
func (r *pythonLog) wrongType(text []byte) {
	calls := awaited(r.streaming())
	if r.httpcore && r.httpx || len(calls) == 0 {
		return
	}
	p := calls[len(calls)-1]
	p.state = pyOver
	r.about(p, r.here(), capture.Event{Kind: capture.KindHeaders, Status: http.StatusOK, ContentType: wire.MediaType(string(text)), Flags: inferredIf(len(calls) > 1)})
}

func (r *pythonLog) finishResponses() {
	r.guess()
	r.placeChallenges(func(x *pyResponse) bool {
		return x.status >= http.StatusBadRequest || x != r.latest || r.line > x.line+redirectLines
	})
	if r.deleting.line != 0 && !r.foreign {
		r.deleted(new(pyResponse))
	}
}

// redirectLines is more than httpcore writes between a redirect and the response that follows it.
const redirectLines = 16
