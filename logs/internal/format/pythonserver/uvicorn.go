package pythonserver

import (
	"bytes"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// accessLog is what is known of uvicorn's lines. Each is written with a response's headers, and names no request.
type accessLog struct {
	// endpoint is the path to which MCP is posted, and nextPostIsMCP says that the next POST will show it.
	endpoint      string
	nextPostIsMCP bool
	// rejection waits for the line that gives its verb, and nextIsStated says that a 404 has been stated already.
	rejection    rejection
	nextIsStated bool
	// statedStatus is that of a refused POST which has been stated already, and whose line is still to come.
	statedStatus int
	// hasPosts says that the log has a POST that succeeded, and hasLegacyPosts that one was of HTTP+SSE.
	hasPosts, hasLegacyPosts bool
	// refusals holds those that a later line may show to be harmless.
	refusals []refusal
	// lastLeaver is the address that has ended its session, if no POST has succeeded since.
	lastLeaver string
	// refusalAwaitsError says that a refusal has been stated, which the SDK then logs as an error of its stream too.
	refusalAwaitsError bool
}

// rejection is a request of any verb whose session is unknown.
type rejection struct {
	place   dialect.Place
	session string
}

// response is one of uvicorn's access lines.
type response struct {
	place dialect.Place
	// address is the client's, without its port.
	address, verb, path string
	status              int
	// legacySession is set for a POST of HTTP+SSE.
	legacySession string
}

var (
	// INFO:     127.0.0.1:50112 - "POST /mcp HTTP/1.1" 200 OK
	accessLine = regexp.MustCompile(`([\da-fA-F.:]*):\d+ - "(GET|POST|DELETE) (/[^ ?]*)(\S*) HTTP/[\d.]+" (\d{3})`)
	// /messages/?session_id=5d1c7be04f2a4e0c9a7731b6c08e92fd
	legacyTarget = regexp.MustCompile(`/messages?/?\?session_id=([\da-f]{32})\b`)
)

// parseResponse reports whether a text is an access line.
func parseResponse(text []byte) (response, bool) {
	if !bytes.Contains(text, []byte(" HTTP/")) {
		return response{}, false
	}
	found := accessLine.FindSubmatch(text)
	if found == nil {
		return response{}, false
	}
	x := response{address: string(found[1]), verb: string(found[2]), path: string(found[3])}
	x.status, _ = strconv.Atoi(string(found[5]))
	if target := legacyTarget.FindStringSubmatch(x.path + string(found[4])); target != nil {
		x.legacySession = target[1]
	}
	return x, true
}

// readAccess reports whether a line is uvicorn's for the MCP endpoint.
func (r *reader) readAccess(line *lines.Line, text []byte) bool {
	x, found := parseResponse(text)
	if !found {
		return false
	}
	x.place = r.stampedPlace(line, text)
	isPost := x.verb == http.MethodPost

	r.json.latestLine = x.place
	if isPost && x.status == http.StatusOK {
		r.responseWritten()
	}

	access := &r.access
	if x.status == http.StatusNotFound && (access.nextIsStated || access.rejection.place.Line != 0) {
		if isPost && !access.nextIsStated {
			r.stateUnknownSession(access.rejection.place, access.rejection.session, false)
		}
		access.rejection = rejection{}
		access.nextIsStated = false
		return true
	}
	if isPost && x.status == access.statedStatus {
		access.statedStatus = 0
		return true
	}
	beginsSession := isPost && access.nextPostIsMCP
	if beginsSession {
		access.nextPostIsMCP = false
		if x.status != http.StatusOK && x.status != http.StatusAccepted && r.delivery.handshakesDue > 0 {
			r.delivery.handshakesDue--
		}
		if x.status == http.StatusOK && access.endpoint == "" {
			access.endpoint = x.path
		}
	}
	if !access.isForMCP(x) {
		return false
	}

	switch {
	case x.verb == http.MethodGet && x.status == http.StatusOK:
		r.process.openedGets++
		r.delivery.getAccepted()
	case x.verb == http.MethodDelete && x.status == http.StatusOK:
		access.lastLeaver = x.address
	case isPost && x.status == http.StatusBadRequest && beginsSession && x.address == access.lastLeaver:
		// The signal of a call that has returned can still send its cancellation, which then names no session.
	case isPost && x.status/100 == 2:
		access.lastLeaver = ""
		access.hasPosts = true
		access.hasLegacyPosts = access.hasLegacyPosts || x.legacySession != ""
		r.postSucceeded(x)
	case isPost && x.status >= http.StatusBadRequest:
		r.postRefused(x, beginsSession)
	}
	return true
}

func (a *accessLog) isForMCP(x response) bool {
	if x.legacySession != "" {
		return true
	}
	if a.endpoint != "" {
		return x.path == a.endpoint
	}
	return strings.HasSuffix(strings.TrimSuffix(x.path, "/"), "/mcp")
}

// flushRejection states a rejection whose verb the log does not show. It may be that of a standalone GET.
func (r *reader) flushRejection() {
	held := r.access.rejection
	r.access.rejection = rejection{}
	r.access.nextIsStated = false
	if held.place.Line != 0 {
		r.stateUnknownSession(held.place, held.session, true)
	}
}
