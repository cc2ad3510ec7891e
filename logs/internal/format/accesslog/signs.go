package accesslog

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// sign is how sure it is that an exchange was MCP.
type sign uint8

const (
	// noSign is other traffic.
	noSign sign = iota
	// byEndpoint is a URL that the user named, that looks like one of MCP, or at which MCP was seen.
	// Nothing is proven of such an exchange.
	byEndpoint
	// byContent is a header or a message of MCP.
	byContent
)

// maxEndpoints bounds the endpoints that are remembered.
const maxEndpoints = 4096

// /mcp, /api/mcp/v1, /orders-mcp, https://mcp.example.com/
var mcpInURL = regexp.MustCompile(`(?i)(?:^|[^a-z0-9])mcp(?:$|[^a-z0-9])`)

// POST /oauth/token, /register, /.well-known/oauth-authorization-server
var authorizationPath = regexp.MustCompile(`(?i)/(?:\.well-known|oauth2?|token|register|authorize|revoke|consent)(?:/|$)`)

// managementPath matches the REST API with which an application manages its MCP servers.
//
//	POST /api/mcp-servers/list, /api/mcp/servers/42, /mcp/config, /api/mcp/orders/reinitialize
var managementPath = regexp.MustCompile(`(?i)/api/(?:.*/)?mcp[-_/]?(?:servers|connections|configs)(?:/|$)|` +
	`/(?:mcp[-_])?(?:list|create|add|update|edit|delete|remove|(?:un)?install|enable|disable|toggle|start|stop|` +
	`restart|reload|refresh|reinitialize|validate|verify|config|settings|servers|status|healthz?|login|logout)/?$`)

// transportPath matches the end of an endpoint's path, whatever stands before it.
//
//	POST /api/mcp-servers/42/mcp, /api/mcp-servers/42/messages/
var transportPath = regexp.MustCompile(`(?i)/(?:mcp|sse|messages?|stream|(?:streamable-?)?http|rpc)/?$`)

// signOf judges an exchange, given the messages of its body.
func (w *eventWriter) signOf(r *record, endpoint string, messages []capture.Event) sign {
	switch r.text[verb] {
	case http.MethodPost, http.MethodGet, http.MethodDelete:
	default:
		return noSign
	}
	if hasMCPHeader(r) || slices.ContainsFunc(messages, isMCPMessage) {
		if endpoint != "" {
			w.mcpEndpoints.add(endpoint)
		}
		return byContent
	}
	known := w.mcpEndpoints[endpoint]
	if r.text[verb] == http.MethodGet {
		w.legacy.seeGet(r, endpoint)
		// The stream of a legacy session is logged last, and at another path than its POSTs.
		if len(w.mcpEndpoints) > 0 && r.mediaType() == capture.EventStream {
			return byContent
		}
		return noSign
	}
	hasMessage := len(messages) > 0 && messages[0].Kind != capture.KindOpaque
	switch {
	case known && hasMessage:
		return byContent
	case r.text[requestBody] != "" && !hasMessage:
		// The body is logged, and is no JSON-RPC.
		return noSign
	case r.isPost() && w.legacy.seePost(r, endpoint, w.mcpEndpoints):
		return byEndpoint
	case known || w.stream.EndpointAskedFor(endpoint):
		return byEndpoint
	case r.logged[accept] && !acceptsBoth(r):
		return noSign
	case w.looksLikeMCP(endpoint):
		return byEndpoint
	}
	return noSign
}

func (w *eventWriter) looksLikeMCP(endpoint string) bool {
	if !strings.Contains(strings.ToLower(endpoint), "mcp") {
		return false
	}
	looks, seen := w.judgedURLs[endpoint]
	if !seen {
		isManagement := managementPath.MatchString(endpoint) && !transportPath.MatchString(endpoint)
		looks = mcpInURL.MatchString(endpoint) && !authorizationPath.MatchString(endpoint) && !isManagement
		if len(w.judgedURLs) < maxEndpoints {
			w.judgedURLs[strings.Clone(endpoint)] = looks
		}
	}
	return looks
}

func hasMCPHeader(r *record) bool {
	for _, f := range [...]field{sentSession, issuedSession, mcpProtocol, mcpMethod} {
		if r.text[f] != "" {
			return true
		}
	}
	return false
}

// acceptsBoth reports whether a POST has the Accept header that Streamable HTTP demands.
func acceptsBoth(r *record) bool {
	return strings.Contains(r.text[accept], capture.EventStream) && strings.Contains(r.text[accept], "application/json")
}

func isMCPMessage(m capture.Event) bool {
	return wire.IsMCPMethod(m.Method) || (m.Method == "initialize" && m.Protocol != "")
}
