package pythonserver

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mcpaudit/logs/internal/pylog"
)

// message is one of the SDK's, known by its start.
type message struct {
	// check, if set, must accept what follows the start.
	check func(rest []byte) bool
	// isOwn says that only an MCP server writes it. The others count only after one that does.
	isOwn bool
	take  func(*reader, match)
}

type match = pylog.Match[message]

func (m message) fits(rest []byte) bool { return m.check == nil || m.check(rest) }

var messages = pylog.NewTable(map[string]message{
	// Processing request of type CallToolRequest
	"Processing request of type": {check: requestClass.Match, isOwn: true, take: (*reader).processing},
	// Dispatching request of type CallToolRequest
	"Dispatching request of type": {take: (*reader).debugLine},
	// Registering handler for CallToolRequest
	"Registering handler for": {check: requestClass.Match, isOwn: true, take: (*reader).registering},
	// Response sent
	"Response sent": {check: pylog.IsSuffix, take: (*reader).responded},
	// Response for 3 dropped - transport closed
	"Response for ": {check: regexp.MustCompile(`^\S+ dropped - transport closed`).Match, isOwn: true, take: (*reader).closed},
	// Session terminated with request 3 in flight; no response to send
	"Session terminated with request ": {isOwn: true, take: (*reader).closed},
	// dropped result for 2: write stream closed
	"dropped result for ": {check: writeStreamClosed.Match, take: (*reader).closed},
	// dropped error for 2: write stream closed
	"dropped error for ": {check: writeStreamClosed.Match, take: (*reader).closed},
	// Failed to validate request: Received request before initialization was complete
	"Failed to validate request: Received request before initialization": {isOwn: true, take: (*reader).uninitialized},
	// Request 3 cancelled - duplicate response suppressed
	// Request stream 2 not found
	requestStart: {check: requestNews.Match, isOwn: true, take: (*reader).cancelledOrStreamMissing},

	// Stored 4 from 2
	storedStart: {check: regexp.MustCompile(`^\S+ from \S`).Match, take: (*reader).eventStored},
	// chunk: b'id: 4\r\nevent: message\r\ndata: {"jsonrpc":"2.0","id":2,"result":{}}\r\n\r\n'
	chunkStart: {check: regexp.MustCompile(`^b['"]`).Match, take: (*reader).chunkWritten},
	// Got event: http.disconnect. Stop streaming.
	"Got event: http.disconnect":                          {take: (*reader).disconnected},
	"Closing SSE writer":                                  {isOwn: true, take: (*reader).writerClosed},
	"no handler for notification notifications/cancelled": {take: (*reader).cancellationArrived},

	// SseServerTransport initialized with endpoint: /messages/
	"SseServerTransport initialized with endpoint:": {isOwn: true, take: (*reader).registering},
	"StreamableHTTP session manager started":        {isOwn: true, take: (*reader).started},
	"StreamableHTTP session manager shutting down":  {isOwn: true, take: (*reader).shuttingDown},
	// Created new transport with session ID: 5d1c7be04f2a4e0c9a7731b6c08e92fd
	"Created new transport with session ID:": {isOwn: true, take: (*reader).sessionCreated},
	// Session already exists, handling request directly
	"Session already exists, handling": {take: (*reader).postArriving},
	// Terminating session: 5d1c7be04f2a4e0c9a7731b6c08e92fd
	"Terminating session:":                   {take: (*reader).sessionTerminated},
	"Stateless mode: Creating new transport": {take: (*reader).connectionOpened},
	// Created new session with ID: 5d1c7be0-4f2a-4e0c-9a77-31b6c08e92fd
	"Created new session with ID:": {take: (*reader).connectionOpened},
	// Client session disconnected 5d1c7be0-4f2a-4e0c-9a77-31b6c08e92fd
	"Client session disconnected ": {take: (*reader).connectionClosed},
	// Could not find session for ID: 5d1c7be0-4f2a-4e0c-9a77-31b6c08e92fd
	"Could not find session for ID:": {isOwn: true, take: (*reader).legacySessionUnknown},
	// Rejected request with unknown or expired session ID: 5d1c7be04f2a4e0c9a7731b6c08e92fd
	"Rejected request with unknown or expired session ID:": {isOwn: true, take: (*reader).sessionUnknown},

	"Error in SSE writer": {isOwn: true, take: (*reader).writerFailed},
	"SSE response error":  {take: (*reader).writerFailed},
	// "Error in message router" is not among these: 1.12 logs it after each healthy JSON answer of a stateless server.
	"Error in replay sender":                            {isOwn: true, take: (*reader).replayFailed},
	"Error in replay response":                          {isOwn: true, take: (*reader).replayFailed},
	"Error replaying events":                            {take: (*reader).replayFailed},
	"Error handling POST request":                       {take: (*reader).postFailed},
	"Error processing JSON response":                    {take: (*reader).postFailed},
	"No response message received before stream closed": {isOwn: true, take: (*reader).postFailed},
	"Received request without session_id":               {isOwn: true, take: (*reader).legacySessionUnreadable},
	// Received invalid session ID: undefined
	"Received invalid session ID:": {take: (*reader).legacySessionUnreadable},
	// Cleaning up crashed session 5d1c7be04f2a4e0c9a7731b6c08e92fd from active instances.
	"Cleaning up crashed session": {isOwn: true, take: (*reader).sessionCrashed},
	"Stateless session crashed":   {isOwn: true, take: (*reader).statelessSessionCrashed},
	// Received exception from stream: 1 validation error for JSONRPCMessage
	"Received exception from stream:": {isOwn: true, take: (*reader).readFailed},
})

// These starts are too common to be markers.
const (
	requestStart = "Request "
	storedStart  = "Stored "
	chunkStart   = "chunk: "
)

var (
	// 3 cancelled - duplicate response suppressed
	// stream 2 not found
	requestNews = regexp.MustCompile(`^(?:\S+ cancelled - duplicate response suppressed|stream \S+ not found\s*(?:$|for message))`)
	// 2: write stream closed
	writeStreamClosed = regexp.MustCompile(`^\S+: write stream closed`)
)

// cancelledOrStreamMissing tells apart two messages with one start, which the table cannot do.
func (r *reader) cancelledOrStreamMissing(known match) {
	rest, isStream := bytes.CutPrefix(known.Rest, []byte("stream "))
	if !isStream {
		r.cancelled(known)
		return
	}
	known.Rest = rest
	r.streamMissing(known)
}

func markers() []string {
	all := []string{" cancelled - ", "Request stream "}
	for _, start := range messages.Starts() {
		if start != requestStart && start != storedStart && start != chunkStart {
			all = append(all, start)
		}
	}
	// FastMCP wraps a message anywhere, and ends its first line with the file that logged it.
	return append(all, " server.py:", "streamable_http_manager.py:", " streamable_http.py:", " sse.py:")
}

// CallToolRequest
var requestClass = regexp.MustCompile(`^(?:` + strings.Join(slices.Sorted(maps.Keys(methods)), "|") + `)\b`)

// methods gives the method of each class of request.
var methods = map[string]string{
	"CallToolRequest":              "tools/call",
	"ListToolsRequest":             "tools/list",
	"PingRequest":                  "ping",
	"InitializeRequest":            "initialize",
	"ListResourcesRequest":         "resources/list",
	"ListResourceTemplatesRequest": "resources/templates/list",
	"ReadResourceRequest":          "resources/read",
	"SubscribeRequest":             "resources/subscribe",
	"UnsubscribeRequest":           "resources/unsubscribe",
	"ListPromptsRequest":           "prompts/list",
	"GetPromptRequest":             "prompts/get",
	"SetLevelRequest":              "logging/setLevel",
	"CompleteRequest":              "completion/complete",
	"GetTaskRequest":               "tasks/get",
	"GetTaskPayloadRequest":        "tasks/result",
	"ListTasksRequest":             "tasks/list",
	"CancelTaskRequest":            "tasks/cancel",
}
