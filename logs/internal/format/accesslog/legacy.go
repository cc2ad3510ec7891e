package accesslog

import (
	"net/http"
	"regexp"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// messagesPath matches the usual endpoint for the POSTs of HTTP+SSE. Its group is what stands before the last segment.
//
//	POST /messages, /orders/messages/, /message
var messagesPath = regexp.MustCompile(`^(.*)/messages?/?$`)

// legacyEndpoints recognises the POSTs of the HTTP+SSE transport, which have no header of MCP.
type legacyEndpoints struct {
	// posted are the endpoints that have had such a POST: one with 202, or at the usual URL.
	posted endpointSet
	// streams are those that end in /sse, and have served a stream.
	streams endpointSet
}

// endpointSet holds at most [maxEndpoints].
type endpointSet map[string]bool

func (set *endpointSet) add(endpoint string) {
	if *set == nil {
		*set = endpointSet{}
	}
	if !(*set)[endpoint] && len(*set) < maxEndpoints {
		(*set)[strings.Clone(endpoint)] = true
	}
}

func (l *legacyEndpoints) seeGet(r *record, endpoint string) {
	mayBeStream := r.mediaType() == capture.EventStream || !r.logged[contentType]
	if r.succeeded() && mayBeStream && strings.HasSuffix(endpoint, "/sse") {
		l.streams.add(endpoint)
	}
}

// seePost reports whether a POST is of that transport.
func (l *legacyEndpoints) seePost(r *record, endpoint string, mcpEndpoints endpointSet) bool {
	hasSession := wire.LegacySession(r.text[target]) != ""
	var match []string
	if strings.Contains(endpoint, "/message") {
		match = messagesPath.FindStringSubmatch(endpoint)
	}
	if !hasSession && match == nil {
		return false
	}
	// A chat API can have the same path and parameter, and answers with 200.
	hasUsualURL := hasSession && match != nil && !r.mayHoldAnswer()
	if r.status == http.StatusAccepted || hasUsualURL {
		l.posted.add(endpoint)
	}
	if hasSession {
		return hasUsualURL || l.posted[endpoint]
	}
	// The log may leave queries out. Many other APIs have such a path, so it takes the server's other endpoint too.
	parent := match[1]
	return l.posted[endpoint] && (l.streams[parent+"/sse"] || mcpEndpoints[parent+"/mcp"])
}
