package phrase

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// messages are the fixed parts of what SDKs, hosts, runtimes, browsers and proxies
// say. None may match a variable part that is longer than a status or an error code.
var messages = []string{
	// The TypeScript SDK
	`Request timed out`, `Maximum total timeout exceeded`, `Connection closed`, `Not connected`, `Request was cancelled`,
	`SSE stream disconnected`, `SSE error`, `Streamable HTTP error`, `Error POSTing to endpoint`, `Non-200 status code`,
	`Failed to (open|reconnect) SSE stream`, `Maximum reconnection attempts \(\d\d?\) exceeded`, `Unexpected content type`,
	`Received a response for an unknown message ID`, `Failed to send cancellation`, `unrecognized_keys`, `invalid_union`,
	// The Go SDK and runtime
	`context deadline exceeded`, `context canceled`, `request terminated without response`, `failed to decode event`,
	`failed to (re)?connect`, `rejected by transport`, `unmarshaling jsonrpc message`, `(unexpected )?EOF`, `i/o timeout`,
	`connection (reset by peer|reset|refused|timed out)`, `broken pipe`, `no such host`, `use of closed network connection`,
	`TLS handshake timeout`, `Client\.Timeout exceeded`, `unsupported content type`, `certificate signed by unknown authority`,
	`stream error`, `(INTERNAL|PROTOCOL|FLOW_CONTROL)_ERROR`, `REFUSED_STREAM`, `received from peer`, `server sent GOAWAY`,
	`tls: (failed to verify certificate|handshake failure)`,
	// The Python SDK and httpx
	`Timed out while waiting for response`, `Request cancelled`, `Session terminated`, `Error parsing (SSE message|JSON response)`,
	`peer closed connection without sending complete message body`, `incomplete chunked read`, `All connection attempts failed`,
	`Server disconnected( without sending a response)?`, `(Read|Connect|Write|Pool)(Timeout|Error)`,
	`(RemoteProtocol|BrokenResource|ClosedResource|Cancelled|Validation)Error`, `GeneratorExit`,
	// JavaScript runtimes
	`(This|The) operation was aborted( due to timeout)?`, `The operation timed out`, `The user aborted a request`,
	`signal is aborted without reason`, `terminated`, `fetch failed`, `Failed to fetch`, `network error`, `other side closed`,
	`socket hang up`, `(Body|Headers|Connect) Timeout Error`, `UND_ERR_(SOCKET|ABORTED|(BODY|HEADERS|CONNECT)_TIMEOUT)`,
	`E(CONNRESET|CONNREFUSED|CONNABORTED|TIMEDOUT|PIPE|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH|NOENT)`,
	`Unexpected (end of JSON input|token|non-whitespace character)`, `Unterminated string in JSON`, `is not valid JSON`,
	`self[- ]signed certificate`, `certificate has expired`,
	// Browsers
	`net::ERR_(ABORTED|FAILED|TIMED_OUT|EMPTY_RESPONSE|INCOMPLETE_CHUNKED_ENCODING|CONTENT_LENGTH_MISMATCH|CONTENT_DECODING_FAILED)`,
	`net::ERR_(CONNECTION_(RESET|REFUSED|CLOSED|ABORTED|TIMED_OUT|FAILED)|NAME_NOT_RESOLVED|ADDRESS_UNREACHABLE|INTERNET_DISCONNECTED)`,
	`net::ERR_((HTTP2|QUIC|SSL)_PROTOCOL_ERROR|NETWORK_(CHANGED|IO_SUSPENDED)|CERT_(AUTHORITY|DATE|COMMON_NAME)_INVALID|BLOCKED_BY_CLIENT)`,
	`net::ERR_(TOO_MANY_REDIRECTS|(PROXY|TUNNEL)_CONNECTION_FAILED)`,
	`NS_(BINDING_ABORTED|ERROR_(ABORT|CONNECTION_REFUSED|UNKNOWN_HOST|NET_(RESET|TIMEOUT|INTERRUPT|PARTIAL_TRANSFER)))`,
	// Proxies
	`upstream (timed out|prematurely closed( connection)?|request timeout|connect error)`, `no (live upstreams|healthy upstream)`,
	`while (reading (response header from )?upstream|connecting to upstream|sending to client)`, `(recv|connect)\(\) failed`,
	`client prematurely closed connection`, `(server|client) closed connection`, `Client (disconnected|aborted request)`,
	// Hosts and editors
	`user-cancel`, `(cancell?ed|stopped|aborted|interrupted) by (the )?user`, `User (cancell?ed|stopped|aborted|pressed stop)`,
	`sent no response or progress`, `(Server|Client) transport closed( unexpectedly)?`, `Process exited( with code -?\d{1,3})?`,
	`Error reading SSE stream`, `Error sending message`, `Failed to parse message`, `Dynamic Client Registration rejected`,
	// Servers
	`Parse error`, `Invalid (Request|params|JSON|JSON-RPC message)`, `Method not found`, `Internal error`,
	`Session (not found|expired|has been terminated)`, `(Missing|No valid|Invalid|Unknown|no) session( ID)?( provided)?`,
	`Mcp-Session-Id header is required`, `Server (already|not) initialized`, `Unsupported protocol version`, `(Unknown|Invalid) event id`,
	`invalid_token`, `insufficient_scope`, `Token (has )?expired`, `Client must accept both application/json and text/event-stream`,
	// HTTP
	`HTTP [345]\d\d`, `Bad (Request|Gateway)`, `Unauthorized`, `Forbidden`, `Not (Found|Acceptable)`, `Method Not Allowed`,
	`Request Timeout`, `Unsupported Media Type`, `(Payload|Request Entity) Too Large`, `Too Many Requests`,
	`Internal Server Error`, `Service (Temporarily )?Unavailable`, `Gateway Time-?out`,
}

// prefixes say little alone, and are kept beside a message.
const prefixes = `(Mcp|Sdk|SdkHttp|Type|Syntax|Abort|Timeout|Socket)?Error|MCP error -32\d\d\d`

// The expressions are large, and a healthy capture never needs them.
var (
	piece = sync.OnceValue(func() *regexp.Regexp {
		re := regexp.MustCompile(`(?i)\b(?:` + prefixes + "|" + strings.Join(messages, "|") + `)\b`)
		re.Longest()
		return re
	})
	prefix = regexp.MustCompile(`(?i)^(?:` + prefixes + `)$`)
)

const (
	// A message comes early in its text, and no chain of causes is longer than this.
	maxText, maxPieces = 512, 6
	omitted            = "…"
)

// Known returns the known messages in text, with an ellipsis for all that is
// around them, or "" if there is none. It returns its own result unchanged.
func Known(text string) string {
	if known, ok := remembered.get(text); ok {
		return known
	}
	known := pieces(text)
	remembered.put(text, known)
	return known
}

func pieces(text string) string {
	found := piece().FindAllStringIndex(text[:min(len(text), maxText)], maxPieces)
	// An error page has its message as its title and again as its heading.
	found = slices.CompactFunc(found, func(a, b []int) bool { return text[a[0]:a[1]] == text[b[0]:b[1]] })
	if !slices.ContainsFunc(found, func(at []int) bool { return !prefix.MatchString(text[at[0]:at[1]]) }) {
		return ""
	}
	var out strings.Builder
	end := 0
	for _, at := range found {
		if gap := text[end:at[0]]; gap == "" || end > 0 && isPunctuation(gap) {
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
	if len(text) > maxText {
		return
	}
	m.Lock()
	defer m.Unlock()
	if m.results == nil || len(m.results) == maxRemembered {
		m.results = map[string]string{}
	}
	m.results[strings.Clone(text)] = result
}
