package catalog

import (
	"net/http"

	"mcpaudit/capture"
)

// goSending starts the error of one HTTP exchange. A text logger escapes its quotes.
const goSending = `sending \\?"` + methodGroup + `\\?": (?:rejected by transport: )?`

// goCalling starts the error of one call.
const goCalling = `calling \\?"` + methodGroup + `\\?": `

// Checked against github.com/modelcontextprotocol/go-sdk 1.9.1.
var goSDK = program{name: "Go SDK", sdk: capture.Go, entries: []Entry{
	{
		ID: "go-stream-ended", Fact: LegEnded, Transport: capture.Streamable, Source: "mcp/streamable.go",
		Sample: `calling "tools/call": request terminated without response`,
		Marker: "request terminated without response",
	},
	{
		ID: "go-not-sent", Fact: NotSent, Source: "internal/jsonrpc2/wire.go, 1.4.0",
		Sample:  `connection closed: calling "tools/call": client is closing: EOF`,
		Marker:  "client is closing",
		Pattern: `connection closed: ` + goCalling + `client is closing`,
	},
	{
		ID: "go-other-session", Fact: AnswerUnreadable, Inferred: true, Transport: capture.Streamable, Source: "mcp/streamable.go",
		Note:   "The response had another `Mcp-Session-Id` than the session's, so the client did not read it.",
		Sample: `calling "tools/call": mismatching session IDs "7QW3" and "9ZK1"`,
		Marker: "mismatching session IDs", Pattern: `(?:connection closed: )?` + goCalling + `mismatching session IDs`,
	},
	{
		// A tool that reads a backend's error page as JSON may answer in the same words, of "<".
		ID: "go-stray-line", Fact: AnswerUnreadable, Inferred: true, Source: "mcp/transport.go",
		Note:   "On stdio the client closes over any line that is no message, such as a server's stray text.",
		Sample: `calling "tools/call": invalid character 'S' looking for beginning of value`,
		Marker: "calling ",
		Pattern: `(?:connection closed: )?` + goCalling + `(?:invalid character '[^<][^']*' (?:looking for beginning of value|in literal)|` +
			`invalid trailing data at the end of stream|invalid message version tag |inbound JSON-RPC frame exceeded)`,
	},
	{
		// A call that is made after the connection has closed gets the same words.
		ID: "go-closed", Fact: Closed, Source: "mcp/transport.go",
		Sample:  `connection closed: calling "tools/call": EOF`,
		Marker:  "connection closed: calling",
		Pattern: `connection closed: calling \\?"` + methodGroup + `\\?"(?:: ` + reasonGroup + `)?`,
	},
	{
		ID: "go-eof", Fact: Closed, Source: "mcp/transport.go",
		Sample: `calling "initialize": EOF`,
		Marker: `": EOF`, Pattern: goCalling + `EOF`,
	},
	{
		// Go names the ends of a pipe |0 and |1. A server may answer in the same words, of a pipe of its own.
		ID: "go-pipe-broke", Fact: Closed, Inferred: true, Source: "mcp/transport.go, 1.4.0",
		Sample:  `calling "tools/call": write |1: broken pipe`,
		Marker:  "calling ",
		Pattern: goCalling + `(?:unexpected EOF|(?:read|write) \|\d: [\w ]+|io: read/write on closed pipe)` + textEnd,
	},
	{
		// A server may answer in the same words, of what it was sent.
		ID: "go-invalid-content", Fact: AnswerUnreadable, Inferred: true, Source: "mcp/content.go",
		Sample: `calling "tools/call": unrecognized content type "json"`,
		Marker: "calling ", Pattern: goCalling + `(?:(?:unrecognized|invalid) content type \\?"[\w-]*\\?"|nil content)`,
	},
	{
		// The type is the SDK's own for a result.
		ID: "go-invalid-result", Fact: AnswerUnreadable, Inferred: true, Source: "mcp/protocol.go",
		Sample:  `calling "tools/call": json: cannot unmarshal string into Go struct field .content of type []*mcp.wireContent`,
		Marker:  "json: cannot unmarshal ",
		Pattern: goCalling + `json: cannot unmarshal .*(?:\bmcp\.(?:wireContent|res|\w+Result)\b|field (?:\.res|(?:List|Call|Get|Read|Init)\w+Result)\.)`,
	},
	{
		// HTTP+SSE, stdio and, before 1.0, Streamable HTTP put no words of their own before a runtime's.
		ID: "go-call", Fact: Answered, HidesWhoseReason: true, Source: "mcp/transport.go",
		Sample: `calling "tools/call": unknown tool "lookup"`,
		Marker: "calling ", Pattern: goCalling + reasonGroup,
	},
	{
		ID: "go-session-gone", Fact: Refused, Status: http.StatusNotFound, Transport: capture.Streamable,
		Source:  "mcp/streamable.go",
		Sample:  `sending "tools/call": failed to connect (session ID: 7QW3): session not found`,
		Marker:  "): session not found",
		Pattern: goSending + `failed to connect \(session ID: [^)]*\): (?P<body>session not found)`,
	},
	{
		ID: "go-wrong-type", Fact: WrongType, Transport: capture.Streamable, Source: "mcp/streamable.go",
		Sample: `sending "tools/call": unsupported content type "text/html"`,
		Marker: "unsupported content type", Pattern: goSending + `unsupported content type \\?"(?P<type>[^"\\]+)`,
	},
	{
		// Any other 2xx without a type reads the same, and is much rarer.
		ID: "go-accepted", Fact: Accepted, Inferred: true, Transport: capture.Streamable, Source: "mcp/streamable.go",
		Sample: `sending "tools/call": unsupported content type ""`,
		Marker: "unsupported content type", Pattern: goSending + `unsupported content type \\?"\\?"`,
	},
	{
		ID: "go-event-stops", Fact: AnswerUnreadable, Inferred: true, Transport: capture.Streamable, Source: "mcp/streamable.go",
		Note:   "The client says the same of a stream that ended in the middle of an event.",
		Sample: `sending "tools/call": failed to decode event: unmarshaling jsonrpc message: unexpected EOF`,
		Marker: "failed to decode ", Pattern: goSending + `failed to decode event: (?:unmarshaling jsonrpc message: )?(?:unexpected )?EOF`,
	},
	{
		ID: "go-unreadable", Fact: AnswerUnreadable, Transport: capture.Streamable, Source: "mcp/streamable.go",
		Sample: `sending "tools/call": failed to decode event: invalid request`,
		Marker: "failed to decode ", Pattern: goSending + `failed to decode (?:event|response)`,
	},
	{
		ID: "go-malformed-line", Fact: AnswerUnreadable, Transport: capture.Streamable, Source: "mcp/event.go, 1.4.0",
		Sample: `sending "tools/call": malformed event: malformed line in SSE stream: "oops"`,
		Marker: "malformed line", Pattern: goSending + `.*malformed line`,
	},
	{
		ID: "go-event-too-long", Fact: AnswerUnreadable, Transport: capture.Streamable, Source: "mcp/event.go",
		Note:   "The event was longer than the client's limit.",
		Sample: `sending "tools/call": malformed event: SSE event exceeded 16777216 bytes without terminating`,
		Marker: "SSE event exceeded", Pattern: goSending + `malformed event: SSE event exceeded`,
	},
	{
		ID: "go-undecodable", Fact: AnswerUnreadable, Transport: capture.Streamable, Source: "mcp/streamable.go",
		Sample: `sending "tools/call": failed to read body: gzip: invalid header`,
		Marker: "failed to read body: gzip", Pattern: goSending + `failed to read body: gzip`,
	},
	{
		// A JSON body is read under the context of its call.
		ID: "go-body-timeout", Fact: TimedOut, Transport: capture.Streamable, Source: "mcp/streamable.go",
		Note:   "The headers had come. The limit is the deadline of the call's context.",
		Sample: `sending "tools/call": failed to read body: context deadline exceeded`,
		Marker: "failed to read body: context", Pattern: goSending + `failed to read body: context deadline exceeded(?:$|[^ ]| [^(])`,
	},
	{
		ID: "go-body-http-timeout", Fact: HTTPTimedOut, Transport: capture.Streamable, Source: "mcp/streamable.go",
		Sample: `sending "tools/call": failed to read body: context deadline exceeded ` +
			`(Client.Timeout or context cancellation while reading body)`,
		Marker: "(Client.Timeout", Pattern: goSending + `failed to read body: [^(]*\(Client\.Timeout`,
	},
	{
		ID: "go-body-aborted", Fact: Aborted, Transport: capture.Streamable, Source: "mcp/streamable.go",
		Sample: `sending "tools/call": failed to read body: context canceled`,
		Marker: "failed to read body: context", Pattern: goSending + `failed to read body: context canceled`,
	},
	{
		// Only a JSON body is read in one go.
		ID: "go-body-broke", Fact: Unreachable, Inferred: true, BodyBroke: true, Transport: capture.Streamable,
		Source: "mcp/streamable.go",
		Sample: `sending "tools/call": failed to read body: unexpected EOF`,
		Marker: "failed to read body", Pattern: goSending + `failed to read body`,
	},
	{
		ID: "go-not-resumed", Fact: ResumeFailed, Transport: capture.Streamable, Source: "mcp/streamable.go",
		Sample: `sending "tools/call": failed to reconnect (session ID: 7QW3): connection failed after 5 attempts`,
		Marker: "(session ID: ", Pattern: goSending + `(?:failed to reconnect|exceeded \d+ retries without progress)`,
	},
	{
		// The status is only named. Before it stands the message of a JSON-RPC error in the body.
		ID: "go-refused", Fact: Refused, Transport: capture.Streamable, Source: "mcp/streamable.go",
		Sample:  `calling "tools/call": rejected by transport: sending "tools/call": Gateway Timeout`,
		Marker:  "sending ",
		Pattern: goSending + `(?:(?P<body>.*): rejected by transport: )?(?P<status>` + statusNames() + `)\b`,
	},
	{
		ID: "go-send", Fact: Failed, Transport: capture.Streamable, Source: "mcp/streamable.go",
		Sample: `sending "tools/call": authorization cancelled`,
		Marker: "sending ", Pattern: goSending + reasonGroup,
	},
	{
		ID: "go-legacy-refused", Fact: Refused, Writer: Anyone, Transport: capture.Legacy, Source: "mcp/sse.go",
		Sample: "failed to write: 404 Not Found",
		Marker: "failed to write: ", Pattern: `failed to write: ` + statusGroup,
	},
	{
		// The session in the URL shows that the POST was the transport's own.
		ID: "go-legacy-unreachable", Fact: Unreachable, Writer: Anyone, Transport: capture.Legacy, Source: "mcp/sse.go",
		Sample:  `Post "https://tools.example.com/sse?sessionid=7QW3": dial tcp 10.0.0.9:443: connect: connection refused`,
		Marker:  "Post ",
		Pattern: `\bPost \\?"http[^"]*[?&]session_?[iI]d=[^"]*": (?P<body>(?:(?:dial|read|write) tcp|EOF).*)`,
	},
	{
		ID: "go-not-jsonrpc", Fact: Unreadable, Writer: Anyone, Source: "internal/jsonrpc2/messages.go",
		Sample: "unmarshaling jsonrpc message: unexpected end of JSON input",
		Marker: "unmarshaling jsonrpc",
	},
	{
		ID: "go-get-failed", Fact: StreamNotOpened, Source: "mcp/streamable.go",
		Sample: "standalone SSE request failed (session ID: 7QW3): connection failed after 5 attempts",
		Marker: "standalone SSE ", Pattern: `standalone SSE (?:request failed|stream: )`,
	},
}}

// Checked against github.com/mark3labs/mcp-go 1.10.0. Its client puts "transport error: " before each.
var mcpGo = program{name: "mcp-go", sdk: capture.MCPGo, entries: []Entry{
	{
		ID: "mcpgo-stream-ended", Fact: LegEnded, Transport: capture.Streamable,
		Source:  "client/transport/streamable_http.go",
		Sample:  "transport error: SSE stream ended without a response",
		Marker:  "transport error: ",
		Pattern: `transport error: (?:SSE stream ended without a response|unexpected nil response)`,
	},
	{
		ID: "mcpgo-stream-broke", Fact: LegBroke, Transport: capture.Streamable,
		Source: "client/transport/streamable_http.go",
		Sample: "transport error: SSE stream error: unexpected EOF",
		Marker: "transport error: SSE stream error",
	},
	{
		ID: "mcpgo-not-resumed", Fact: ResumeFailed, Transport: capture.Streamable,
		Source: "client/transport/streamable_http.go",
		Sample: "transport error: failed to resume the SSE stream for the response: unexpected status 400",
		Marker: "transport error: failed to resume the SSE stream",
	},
	{
		ID: "mcpgo-session-gone", Fact: Refused, Status: http.StatusNotFound,
		Source: "client/transport/streamable_http.go",
		Sample: "transport error: failed to send request: session terminated (404). need to re-initialize",
		Marker: "session terminated (404)", Pattern: `(?P<body>session terminated) \(404\)`,
	},
	{
		ID: "mcpgo-refused", Fact: Refused, Source: "client/transport/streamable_http.go",
		Sample:  "transport error: request failed with status 504: upstream request timeout",
		Marker:  "request failed with status",
		Pattern: `transport error: request failed with status ` + statusGroup + `: ?` + bodyGroup,
	},
	{
		ID: "mcpgo-unauthorized", Fact: Unauthorized, Status: http.StatusUnauthorized,
		Source:  "client/transport/streamable_http.go",
		Sample:  "transport error: authorization required",
		Marker:  "transport error: ",
		Pattern: `transport error: (?:(?:no valid token available, )?authorization required|unauthorized \(401\))`,
	},
	{
		ID: "mcpgo-wrong-type", Fact: WrongType, Source: "client/transport/streamable_http.go",
		Sample:  "transport error: unexpected content type: text/html",
		Marker:  "transport error: unexpected content type",
		Pattern: `transport error: unexpected content type: ` + typeGroup,
	},
	{
		ID: "mcpgo-send", Fact: Unreachable, Source: "client/transport/streamable_http.go",
		Sample:  "transport error: failed to send request: no response received",
		Marker:  "transport error: failed to send request",
		Pattern: `transport error: failed to send request: ` + reasonGroup,
	},
	{
		ID: "mcpgo-timeout", Fact: TimedOut, Source: "client/transport/error.go",
		Note:   "The limit is the deadline of the call's context.",
		Sample: "transport error: context deadline exceeded",
		Marker: "transport error: context deadline exceeded",
	},
	{
		ID: "mcpgo-legacy-timeout", Fact: TimedOut, Transport: capture.Legacy, Source: "client/transport/sse.go",
		Sample: "transport error: timeout waiting for SSE response after 1m0s",
		Marker: "timeout waiting for SSE response", Pattern: `timeout waiting for SSE response after ` + waitGroup,
	},
	{
		ID: "mcpgo-closed", Fact: Closed, Source: "client/transport/stdio.go",
		Sample:  "transport error: transport closed",
		Marker:  "transport error: ",
		Pattern: `transport error: (?:transport closed|connection has been closed|failed to write request)`,
	},
	{
		ID: "mcpgo-get-failed", Fact: StreamNotOpened, Source: "client/transport/streamable_http.go",
		Sample: `msg="failed to listen to server" err="failed to handle SSE response: SSE stream error: unexpected EOF"`,
		Marker: "failed to listen to server",
	},
}}
