package logs

import (
	"net/http"
	"regexp"
	"strconv"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// What stands in for the lines that a Python log lacks when not every logger is at DEBUG.

// unnamedPost takes a response below DEBUG, where nothing says what was sent.
// It becomes a request only if it is a failure, or a later line speaks of one.
func (r *pythonLog) unnamedPost(x *pyResponse) {
	if x.status == http.StatusAccepted || x.status/100 == 3 {
		return
	}
	p := &pyPost{mark: x.untimed(), state: pyStreaming, doubtful: x.status < http.StatusBadRequest}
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

// pyTerminated is the error that the SDK raises for a 404.
const pyTerminated = "Session terminated"

// terminated stands in for httpx too, where the application logs that error.
func (r *pythonLog) terminated() {
	if calls := awaited(r.streaming()); len(calls) > 0 {
		p := calls[len(calls)-1]
		p.doubtful = true
		r.assign(&pyResponse{mark: r.here(), status: http.StatusNotFound, contentType: capture.TypeUnknown}, p)
	}
}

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
