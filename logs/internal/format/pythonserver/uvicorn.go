package pythonserver

import (
	"bytes"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"mcpaudit/logs/internal/dialect"
)

// accessLog is what is known of uvicorn's lines. Each is written with a response's headers, and names no request.
type accessLog struct {
	// endpoint is the path to which MCP is posted, and nextPostIsMCP says that the next POST will show it.
	endpoint      string
	nextPostIsMCP bool
	// rejection waits for the line that gives its verb, and nextIsStated says that a 404 has been stated already.
	rejection    rejection
	nextIsStated bool
}

// rejection is a request of any verb whose session is unknown.
type rejection struct {
	place   dialect.Place
	session string
}

// INFO:     127.0.0.1:50112 - "POST /mcp HTTP/1.1" 200 OK
var accessLine = regexp.MustCompile(`:\d+ - "(GET|POST|DELETE) (/[^ ?]*)\S* HTTP/[\d.]+" (\d{3})`)

// readAccess reports whether a line is uvicorn's for the MCP endpoint.
func (r *reader) readAccess(text []byte) bool {
	if !bytes.Contains(text, []byte(" HTTP/")) {
		return false
	}
	found := accessLine.FindSubmatch(text)
	if found == nil {
		return false
	}
	isPost := string(found[1]) == http.MethodPost
	path := string(found[2])
	status, _ := strconv.Atoi(string(found[3]))

	access := &r.access
	if status == http.StatusNotFound && (access.nextIsStated || access.rejection.place.Line != 0) {
		if isPost && !access.nextIsStated {
			r.stateUnknownSession(access.rejection.place, access.rejection.session, false)
		}
		access.rejection = rejection{}
		access.nextIsStated = false
		return true
	}
	if isPost && access.nextPostIsMCP {
		access.nextPostIsMCP = false
		if status == http.StatusOK && access.endpoint == "" {
			access.endpoint = path
		}
	}
	isUsualEndpoint := access.endpoint == "" && strings.HasSuffix(strings.TrimSuffix(path, "/"), "/mcp")
	if path != access.endpoint && (!isUsualEndpoint || status == http.StatusNotFound) {
		return false
	}

	// A 400 or a 401 may be a client's harmless first try. The endpoint itself is only deduced.
	here := r.stream.Here()
	if isPost && status == http.StatusNotFound {
		r.stateUnknownSession(here, "", true)
	} else if isPost && status >= http.StatusInternalServerError {
		id := r.stateImplied(here, "")
		r.lane.At(here).Inferred().Refused(id, status, "")
	}
	return true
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
