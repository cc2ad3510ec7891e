package catalog

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// fragments are further words that redaction keeps, beside the entries' markers: what runtimes,
// browsers, proxies and servers say inside or around an error. None may match a variable part that
// is longer than a status, an error code or a duration.
var fragments = []string{
	// The TypeScript SDK
	`Request was cancelled`, `SSE error`, `Streamable HTTP error`, `Failed to (open|reconnect) SSE stream`,
	`Maximum reconnection attempts \(\d\d?\) exceeded`, `unrecognized_keys`, `invalid_union`,
	// The Go SDK and runtime
	`failed to decode event`, `failed to (re)?connect`, `rejected by transport`, `unmarshaling jsonrpc message`,
	`(unexpected )?EOF`, `i/o timeout`, `connection (reset by peer|reset|refused|timed out)`, `broken pipe`,
	`no such host`, `use of closed network connection`, `TLS handshake (timeout|failed)`, `Client\.Timeout exceeded`,
	`certificate signed by unknown authority`, `stream error`, `(INTERNAL|PROTOCOL|FLOW_CONTROL)_ERROR`,
	`REFUSED_STREAM`, `received from peer`, `server sent GOAWAY`,
	`tls: (failed to verify certificate|handshake failure)`,
	// The Python SDK and httpx
	`timed out after \d{1,6}(\.\d{1,3})?s`, `caller cancelled`, `Error parsing (SSE message|JSON response)`,
	`incomplete chunked read`, `Server disconnected( without sending a response)?`,
	`(Read|Connect|Write|Pool)(Timeout|Error)`,
	`(RemoteProtocol|BrokenResource|ClosedResource|Cancelled|Validation)Error`, `GeneratorExit`,
	// JavaScript runtimes
	`terminated`, `(This|The) operation was aborted( due to timeout)?`, `The user aborted a request`,
	`signal is aborted without reason`, `network error`, `other side closed`, `socket hang up`,
	`(Body|Headers|Connect) Timeout Error`, `UND_ERR_(SOCKET|ABORTED|(BODY|HEADERS|CONNECT)_TIMEOUT)`,
	`E(CONNRESET|CONNREFUSED|CONNABORTED|TIMEDOUT|PIPE|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH|NOENT)`,
	`Unexpected (end of JSON input|token|non-whitespace character)`, `Unterminated string in JSON`,
	`self[- ]signed certificate`, `certificate has expired`,
	// Browsers
	`net::ERR_(ABORTED|FAILED|TIMED_OUT|EMPTY_RESPONSE|INCOMPLETE_CHUNKED_ENCODING|CONTENT_LENGTH_MISMATCH|CONTENT_DECODING_FAILED)`,
	`net::ERR_(CONNECTION_(RESET|REFUSED|CLOSED|ABORTED|TIMED_OUT|FAILED)|NAME_NOT_RESOLVED|ADDRESS_UNREACHABLE|INTERNET_DISCONNECTED)`,
	`net::ERR_((HTTP2|QUIC|SSL)_PROTOCOL_ERROR|NETWORK_(CHANGED|IO_SUSPENDED)|CERT_(AUTHORITY|DATE|COMMON_NAME)_INVALID|BLOCKED_BY_CLIENT)`,
	`net::ERR_(TOO_MANY_REDIRECTS|(PROXY|TUNNEL)_CONNECTION_FAILED)`,
	`NS_(BINDING_ABORTED|ERROR_(ABORT|CONNECTION_REFUSED|UNKNOWN_HOST|NET_(RESET|TIMEOUT|INTERRUPT|PARTIAL_TRANSFER)))`,
	// Proxies
	`upstream (timed out|prematurely closed( connection)?|request timeout|connect error)`,
	`no (live upstreams|healthy upstream)`,
	`while (reading (response header from )?upstream|connecting to upstream|sending to client)`,
	`(recv|connect)\(\) failed`, `client prematurely closed connection`, `(server|client) closed connection`,
	`Client (disconnected|aborted request)`,
	// Hosts and editors
	`MCP request cancelled by caller`, `user-cancel`, `(cancell?ed|stopped|aborted|interrupted) by (the )?user`,
	`User (cancell?ed|stopped|aborted|pressed stop)`, `(Server|Client) transport closed( unexpectedly)?`,
	`Process exited( with code -?\d{1,3})?`, `Error sending message`, `Dynamic Client Registration rejected`,
	// Servers
	`Parse error`, `Invalid (Request|params|JSON|JSON-RPC message)`, `Method not found`, `Internal error`,
	`Session (not found|expired|has been terminated)`,
	`(Missing|No valid|Invalid|Unknown|no) session( ID)?( provided)?`, `Mcp-Session-Id header is required`,
	`Server (already|not) initialized`, `Unsupported protocol version`, `(Unknown|Invalid) event id`, `invalid_token`,
	`insufficient_scope`, `Token (has )?expired`, `Client must accept both application/json and text/event-stream`,
	// HTTP
	`HTTP [345]\d\d`, `Bad (Request|Gateway)`, `Unauthorized`, `Forbidden`, `Not (Found|Acceptable)`,
	`Method Not Allowed`, `Request Timeout`, `Unsupported Media Type`, `(Payload|Request Entity) Too Large`,
	`Too Many Requests`, `Internal Server Error`, `Service (Temporarily )?Unavailable`, `Gateway Time-?out`,
}

// prefixes say little alone, and are kept beside a message.
const prefixes = `(?-i:(Mcp|Sdk|SdkHttp|Type|Syntax|Abort|Timeout|Socket)?Error)|MCP error -32\d\d\d`

// wholePhrase matches a marker that reads well by itself.
var wholePhrase = regexp.MustCompile(`^\w\S* .*\w$`)

// The expressions are large, and a healthy capture never needs them.
var (
	knownPiece = sync.OnceValue(func() *regexp.Regexp {
		pieces := append([]string{prefixes}, fragments...)
		for _, marker := range Markers() {
			marker = strings.Trim(marker, " :,.]")
			if wholePhrase.MatchString(marker) {
				pieces = append(pieces, regexp.QuoteMeta(marker))
			}
		}
		expression := regexp.MustCompile(`(?i)\b(?:` + strings.Join(pieces, "|") + `)\b`)
		expression.Longest()
		return expression
	})
	onlyPrefix = regexp.MustCompile(`(?i)^(?:` + prefixes + `)$`)
)

const (
	// A message comes early in its text, and no chain of causes is longer than this.
	maxKnownText = 512
	maxPieces    = 6
	omitted      = "…"
)

// Known returns the known messages in text, with an ellipsis for all that is
// around them, or "" if there is none. It returns its own result unchanged.
func Known(text string) string {
	if known, ok := remembered.get(text); ok {
		return known
	}
	known := knownPieces(text)
	remembered.put(text, known)
	return known
}

func knownPieces(text string) string {
	found := knownPiece().FindAllStringIndex(text[:min(len(text), maxKnownText)], maxPieces)
	// An error page has its message as its title and again as its heading.
	found = slices.CompactFunc(found, func(a, b []int) bool { return text[a[0]:a[1]] == text[b[0]:b[1]] })
	isMessage := func(at []int) bool { return !onlyPrefix.MatchString(text[at[0]:at[1]]) }
	if !slices.ContainsFunc(found, isMessage) {
		return ""
	}
	var out strings.Builder
	end := 0
	for _, at := range found {
		gap := text[end:at[0]]
		if gap == "" || (end > 0 && isPunctuation(gap)) {
			out.WriteString(gap)
		} else {
			out.WriteString(" " + omitted + " ")
		}
		out.WriteString(text[at[0]:at[1]])
		end = at[1]
	}
	if !isPunctuation(strings.TrimSpace(text[end:])) {
		out.WriteString(" " + omitted)
	}
	return strings.TrimSpace(out.String())
}

func isPunctuation(s string) bool { return len(s) <= 2 && strings.Trim(s, ":,. ") == "" }

// remembered spares the search for the few texts that thousands of findings repeat.
var remembered memo

type memo struct {
	sync.Mutex
	results map[string]string
}

const maxRemembered = 256

func (m *memo) get(text string) (string, bool) {
	m.Lock()
	defer m.Unlock()
	result, ok := m.results[text]
	return result, ok
}

func (m *memo) put(text, result string) {
	if len(text) > maxKnownText {
		return
	}
	m.Lock()
	defer m.Unlock()
	if m.results == nil || len(m.results) == maxRemembered {
		m.results = map[string]string{}
	}
	m.results[strings.Clone(text)] = result
}
