package record

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/google/martian/v3/har"

	"mcpaudit/capture"
	"mcpaudit/internal/redact"
	"mcpaudit/internal/wire"
)

// withheld stands for a value that was not written.
const withheld = "redacted"

// requestHead returns a request's head as the HAR shows it.
func requestHead(request *http.Request, maskEchoes func(string) string, reveal bool) *har.Request {
	// With no length, martian does not look for a body, which is all that it can fail on.
	shown := &http.Request{
		Method: request.Method, Proto: request.Proto, Host: request.Host, URL: request.URL, Header: request.Header,
	}
	if !reveal {
		shown.Header = maskHeaders(request.Header, wire.LegacySession(request.URL.String()), maskEchoes)
		shown.URL = maskedURL(request.URL)
		shown.URL.Host = maskEchoes(shown.URL.Host)
		shown.Host = maskEchoes(shown.Host)
	}
	head, _ := har.NewRequest(shown, false)
	head.BodySize = request.ContentLength
	sortHeaders(head.Headers)
	slices.SortStableFunc(head.QueryString, func(a, b har.QueryString) int { return cmp.Compare(a.Name, b.Name) })
	return head
}

// responseHead returns a response's head as the HAR shows it. Session is that of its request.
func responseHead(response *http.Response, session capture.Secret, maskEchoes func(string) string, reveal bool) *har.Response {
	shown := *response
	if !reveal {
		shown.Header = maskHeaders(response.Header, session, maskEchoes)
	}
	head, _ := har.NewResponse(&shown, false) // It can only fail on a body.
	sortHeaders(head.Headers)
	return head
}

func sortHeaders(headers []har.Header) {
	slices.SortStableFunc(headers, func(a, b har.Header) int { return cmp.Compare(a.Name, b.Name) })
}

// maskHeaders masks the credentials and the session id also where another header repeats them.
// That id is the one among the headers, or else session.
func maskHeaders(header http.Header, session capture.Secret, maskEchoes func(string) string) http.Header {
	policy := redact.Policy{}.Knowing(cmp.Or(capture.Secret(header.Get("Mcp-Session-Id")), session))
	shown := header.Clone()
	for name, values := range shown {
		for i, value := range values {
			values[i] = maskEchoes(maskHeader(policy, strings.ToLower(name), value))
		}
	}
	return shown
}

var challengeScheme = regexp.MustCompile(`(?i)^(bearer|basic|digest|dpop|negotiate)\b`)

func maskHeader(policy redact.Policy, name, value string) string {
	switch name {
	case "accept", "accept-encoding", "accept-language", "access-control-allow-credentials",
		"access-control-allow-headers", "access-control-allow-methods", "access-control-allow-origin",
		"access-control-expose-headers", "access-control-max-age", "access-control-request-headers",
		"access-control-request-method", "age", "allow", "cache-control", "connection", "content-encoding",
		"content-length", "date", "keep-alive", "origin", "retry-after", "sec-fetch-mode", "vary", "x-accel-buffering":
		return maskList(policy, value)
	case "content-type":
		return maskContentType(policy, value)
	case "mcp-protocol-version":
		return policy.Protocol(value)
	case "user-agent", "server", "via":
		return policy.UserAgent(value)
	case "mcp-method":
		return policy.Name(value)
	case "cf-ray", "traceparent", "x-amzn-trace-id", "x-request-id":
		return strings.TrimSpace(strings.TrimPrefix(policy.Trace(name+": "+value+"\n"), name+":"))
	case "mcp-session-id", "last-event-id":
		return string(hashed(capture.Secret(value)))
	case "location":
		return maskURL(value)
	case "authorization", "www-authenticate":
		return strings.TrimSpace(challengeScheme.FindString(value) + " " + withheld)
	}
	return withheld
}

// maskList treats each item of a header as a name, since the whole may be longer than one.
func maskList(policy redact.Policy, list string) string {
	items := strings.Split(list, ",")
	for i, item := range items {
		items[i] = policy.Name(item)
	}
	return strings.Join(items, ",")
}

// ; charset=utf-8
var charset = regexp.MustCompile(`(?i);\s*charset="?[a-z]{2,8}(-\w{1,5}){0,2}"?\s*$`)

// maskContentType drops all parameters but the character set.
func maskContentType(policy redact.Policy, value string) string {
	mediaType, _, _ := strings.Cut(value, ";")
	return policy.ContentType(strings.ToLower(strings.TrimSpace(mediaType))) + charset.FindString(value)
}

func hashed(secret capture.Secret) capture.Secret { return capture.Hashed(secret.Hash()) }

func maskURL(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return withheld
	}
	return maskedURL(u).String()
}

func maskedURL(u *url.URL) *url.URL {
	masked := &url.URL{Scheme: u.Scheme, Host: u.Host}
	masked.RawPath, _ = maskPath(u.EscapedPath())
	masked.Path, _ = url.PathUnescape(masked.RawPath) // The escapes are those of a parsed URL.
	if u.RawQuery == "" {
		return masked
	}
	pairs := strings.Split(u.RawQuery, "&")
	for i, pair := range pairs {
		name, _ := splitParameter(pair)
		switch session := wire.LegacySession("?" + pair); {
		case name == "":
			pairs[i] = withheld
		case session != "":
			pairs[i] = name + "=" + url.QueryEscape(string(hashed(session)))
		default:
			pairs[i] = name + "=" + withheld
		}
	}
	masked.RawQuery = strings.Join(pairs, "&")
	return masked
}

var parameter = regexp.MustCompile(`^([A-Za-z_][\w.-]{0,31})=([^=].*)$`)

// splitParameter takes what does not look like name=value for a bare token.
func splitParameter(pair string) (name, value string) {
	if m := parameter.FindStringSubmatch(pair); m != nil {
		return m[1], m[2]
	}
	return "", pair
}

// maskPath gives the token-like segments of a path the masks that reports give
// them, which keep two endpoints apart. It also returns the segment behind each mask.
func maskPath(path string) (shown string, hidden map[string]string) {
	const origin = "http://localhost/"
	segments := strings.Split(path, "/")
	masks := strings.Split(strings.TrimPrefix(redact.Policy{}.Endpoint(origin+path), origin), "/")
	hidden = map[string]string{}
	for i, segment := range segments {
		if i < len(masks) {
			segments[i] = masks[i]
		} else if segment != "" {
			// Reports cut a very long path short.
			segments[i] = "~" + capture.Secret(segment).Hash()[:8]
		}
		if segments[i] != segment {
			hidden[segments[i]] = segment
		}
	}
	return strings.Join(segments, "/"), hidden
}
