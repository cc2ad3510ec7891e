package wire

import (
	"cmp"
	"encoding/base64"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpaudit/capture"
)

// Header holds the few HTTP headers that matter. All others are dropped unread.
type Header struct {
	Session, Protocol, Method, Name string
	LastEventID, Agent, Accept      string
	ContentType, ContentEncoding    string
	// Warning is where a proxy owns up to a response that it made itself.
	Warning string
	// Length is Content-Length, or 0.
	Length         int64
	acceptEncoding string
	// Oddities are those of a response's head.
	Oddities Oddity
	// SaysEmpty tells Content-Length: 0 from no such header.
	SaysEmpty bool
	// Credential stands for the Authorization header or an API key, which reaches no event.
	Credential capture.Fingerprint
	// isAPIKey says which.
	isAPIKey bool
	// Cookie holds the name=value pairs of a request's Cookie, or of a response's Set-Cookie.
	// Only a fingerprint of them reaches an event.
	Cookie string
	// credentials holds the values of Authorization, API keys and the like, one to a line.
	credentials string
	retryAfter  string
	// location is a redirect's, and forwardedFor the address of the client behind a proxy.
	location, forwardedFor string
	trace                  string
	// isForwarded says that a proxy has passed the request on.
	isForwarded bool
	cors        corsHeaders
	// isUnsent says that the request stands for one whose preflight has failed.
	isUnsent bool
}

// wanted lists the headers that [Header.Add] keeps.
var wanted = []string{
	"mcp-session-id", "mcp-protocol-version", "mcp-method", "mcp-name", "last-event-id", "user-agent", "accept",
	"content-type", "content-encoding", "content-length", "warning", "authorization", "x-api-key", "api-key",
	"cookie", "set-cookie", "retry-after", "x-request-id", "traceparent", "cf-ray", "x-amzn-trace-id",
	"location", "x-forwarded-for", "accept-encoding", "forwarded", "via", "x-real-ip", "x-forwarded-proto",
	"origin", "sec-fetch-site", "access-control-allow-origin", "access-control-allow-headers",
	"access-control-request-method", "access-control-request-headers", "access-control-allow-credentials",
}

// Wanted returns the name by which [Header.Set] takes a header, or "" if that would drop it.
func Wanted(name []byte) string {
	for _, known := range wanted {
		if len(known) == len(name) && (known == string(name) || strings.EqualFold(known, string(name))) {
			return known
		}
	}
	if namesCredential(name) {
		return "secret"
	}
	return ""
}

// Add takes one header, with its name in any case.
func (h *Header) Add(name, value string) { h.Set(strings.ToLower(name), strings.TrimSpace(value)) }

// Set is Add for a name in lower case and a trimmed value.
func (h *Header) Set(name, value string) {
	switch name {
	case "mcp-session-id":
		h.Session = value
	case "mcp-protocol-version":
		h.Protocol = value
	case "mcp-method":
		h.Method = value
	case "mcp-name":
		h.Name = decodeWord(value)
	case "last-event-id":
		h.LastEventID = value
	case "user-agent":
		h.Agent = value
	case "accept":
		h.Accept = joinValues(h.Accept, value)
	case "content-type":
		h.Oddities |= odditiesOfType(h.ContentType, value)
		h.ContentType = MediaType(value)
	case "accept-encoding":
		h.acceptEncoding = strings.ToLower(value)
	case "content-encoding":
		h.ContentEncoding = strings.ToLower(value)
	case "content-length":
		h.Length, _ = strconv.ParseInt(value, 10, 64)
		h.SaysEmpty = value == "0"
	case "authorization", "x-api-key", "api-key":
		h.SetCredential(name, value, capture.FingerprintOf(value))
	case "cookie":
		h.Cookie = joinCookies(h.Cookie, value)
	case "set-cookie":
		// Firefox and Playwright join several with line ends.
		for line := range strings.Lines(value) {
			pair, _, _ := strings.Cut(line, ";")
			h.Cookie = joinCookies(h.Cookie, pair)
		}
	case "retry-after":
		h.retryAfter = value
	case "location":
		h.location = value
	case "forwarded", "via", "x-real-ip", "x-forwarded-proto":
		h.isForwarded = true
	case "x-forwarded-for":
		h.isForwarded = true
		first, _, _ := strings.Cut(value, ",")
		h.forwardedFor = cmp.Or(h.forwardedFor, WithoutPort(strings.TrimSpace(first)))
	case "warning":
		h.Warning = value
	case "x-request-id", "traceparent", "cf-ray", "x-amzn-trace-id":
		if value != "" {
			h.trace += name + ": " + value + "\n"
		}
	default:
		h.cors.set(name, value)
		if namesCredential(name) {
			h.addCredential(value)
		}
	}
}

// joinValues adds to a header that may have come before.
func joinValues(earlier, value string) string {
	if earlier == "" {
		return value
	}
	return earlier + ", " + value
}

// SetCredential is Set for a header that identifies the client, and whose fingerprint is known already.
func (h *Header) SetCredential(name, value string, fingerprint capture.Fingerprint) {
	h.Credential = fingerprint
	h.isAPIKey = name != "authorization"
	h.addCredential(value)
}

func (h *Header) addCredential(value string) {
	if h.credentials != "" {
		value = h.credentials + "\n" + value
	}
	h.credentials = value
}

// Trace returns the ids that a vendor will ask for, as [capture.Event.Trace] holds them.
func (h *Header) Trace() string { return h.trace }

// longestRetryAfter keeps an absurd value from overflowing.
const longestRetryAfter = 7 * 24 * time.Hour

// retryMs returns the pause that Retry-After asks of a client which got it at a time, or 0.
//
//	Retry-After: 120
//	Retry-After: Tue, 03 Nov 2026 09:16:02 GMT
func (h *Header) retryMs(at capture.Time) int {
	if h.retryAfter == "" {
		return 0
	}
	pause, err := time.ParseDuration(h.retryAfter + "s")
	if date, notADate := http.ParseTime(h.retryAfter); err != nil && notADate == nil {
		pause = date.Sub(time.Unix(0, at.Nano))
	}
	if pause < 0 || pause > longestRetryAfter {
		return 0
	}
	return int(pause.Milliseconds())
}

// WithoutPort returns an address without the port that some proxies add, and that changes with each connection.
func WithoutPort(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		return host
	}
	return address
}

// MediaType returns a Content-Type without its parameters, in lower case.
func MediaType(contentType string) string {
	if end := strings.IndexAny(contentType, ";,\n"); end >= 0 {
		contentType = contentType[:end]
	}
	return strings.ToLower(strings.TrimSpace(contentType))
}

// IsJSON reports whether a media type is one that MCP clients read as JSON.
func IsJSON(mediaType string) bool { return strings.HasPrefix(mediaType, "application/json") }

// IsBrowser reports whether a User-Agent is a browser's.
func IsBrowser(agent string) bool { return strings.HasPrefix(agent, "Mozilla/") }

// ClientOf recognises a client library by its User-Agent.
func ClientOf(agent string) capture.SDK {
	switch {
	case agent == "node" || agent == "undici" || IsBrowser(agent):
		return capture.TypeScript
	case strings.HasPrefix(agent, "python-httpx/"):
		return capture.Python
	case strings.HasPrefix(agent, "python-httpx2/"):
		return capture.Python2
	case strings.HasPrefix(agent, "Go-http-client/"):
		return capture.AnyGo
	case strings.HasPrefix(agent, "ai-sdk/"):
		return capture.AISDK
	case strings.HasPrefix(agent, "codex-mcp-client/"):
		return capture.Rust
	}
	return 0
}

// FirstStateless is the first revision of MCP without sessions. It brought the Mcp-Method header.
const FirstStateless = "2026-07-28"

// typeScriptHosts are the names of programs that start their stdio servers with the TypeScript SDK.
var typeScriptHosts = []string{"claude-ai", "claude-code", "cursor-vscode", "gemini-cli-mcp-client", "opencode"}

// ClientOnPipe is [ClientNamed] for stdio, where a host's name shows its library too. Over HTTP the same name may be
// that of a hosted service.
func ClientOnPipe(peer string) capture.SDK {
	name, _, _ := strings.Cut(peer, " ")
	switch {
	case slices.Contains(typeScriptHosts, name):
		return capture.TypeScript
	case name == "codex-mcp-client" || name == "rmcp":
		return capture.Rust
	}
	return ClientNamed(peer)
}

// ClientNamed returns the library that gives a client this name by default, or 0.
func ClientNamed(peer string) capture.SDK {
	switch {
	case peer == "mcp 0.1.0":
		return capture.Python
	case strings.HasPrefix(peer, "ai-sdk-mcp-client"):
		return capture.AISDK
	}
	return 0
}

// IsFailing reports whether a status is a refusal or a redirect.
func IsFailing(status int) bool {
	return status >= http.StatusMultipleChoices || status == capture.StatusFailed
}

// IsRedirect reports whether a status is of the class 3xx.
func IsRedirect(status int) bool {
	return status >= http.StatusMultipleChoices && status < http.StatusBadRequest
}

// MayLeadToFallback reports whether a status is one with which a server of HTTP+SSE meets Streamable HTTP.
func MayLeadToFallback(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
}

// statusOriginTimeout is Cloudflare's "A timeout occurred".
const statusOriginTimeout = 524

// IsProxyTimeout reports whether a status says that a proxy's timer fired.
func IsProxyTimeout(status int) bool {
	return status == http.StatusGatewayTimeout || status == statusOriginTimeout
}

// decodeWord undoes the =?base64?...?= form of a mirrored header.
func decodeWord(value string) string {
	if inner, ok := strings.CutPrefix(value, "=?base64?"); ok {
		if text, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(inner, "?=")); err == nil {
			return string(text)
		}
	}
	return value
}

// Endpoint returns a URL without its user-info, query and fragment.
func Endpoint(address string) string {
	_, address = cutUserInfo(address)
	if end := strings.IndexAny(address, "?#"); end >= 0 {
		return address[:end]
	}
	return address
}

// Origin returns the scheme and host of an endpoint, or "" if it is only a path.
func Origin(endpoint string) string {
	scheme, rest, ok := strings.Cut(endpoint, "://")
	if !ok {
		return ""
	}
	host, _, _ := strings.Cut(rest, "/")
	return endpoint[:len(scheme)+len("://")+len(host)]
}

// Route returns a URL's path and query. The host is left out, because a
// reverse proxy records another one than the server announces.
func Route(address string) capture.Secret { return capture.Secret(address[len(Origin(address)):]) }

// QueryRoute returns the [capture.Event.Route] of a URL whose query may name a server, and otherwise "".
func QueryRoute(address string) capture.Secret {
	if !strings.Contains(address, "?") || LegacySession(address) != "" {
		return ""
	}
	return Route(address)
}

// LegacySession returns the session that a URL of the HTTP+SSE transport names.
func LegacySession(address string) capture.Secret {
	_, query, _ := strings.Cut(address, "?")
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if isSessionParameter(name) {
			if plain, err := url.QueryUnescape(value); err == nil {
				value = plain
			}
			return capture.Secret(value)
		}
	}
	return ""
}

func isSessionParameter(name string) bool {
	return strings.EqualFold(name, "sessionId") || strings.EqualFold(name, "session_id")
}

// IsMCPMethod reports whether a method is MCP's alone. Other JSON-RPC protocols
// have an initialize, a ping or a tasks/get too.
func IsMCPMethod(method string) bool {
	family, _, ok := strings.Cut(method, "/")
	switch family {
	case "tools", "resources", "prompts", "notifications", "completion", "logging", "sampling", "roots",
		"elicitation", "subscriptions":
		return ok
	}
	return method == "server/discover"
}

// IsServerMethod reports whether only servers send a method. Ping, progress and
// cancellation go both ways.
func IsServerMethod(method string) bool {
	family, rest, _ := strings.Cut(method, "/")
	switch family {
	case "sampling", "roots", "elicitation":
		return true
	case "notifications":
		return rest != "initialized" && rest != "cancelled" && rest != "roots/list_changed"
	}
	return false
}
