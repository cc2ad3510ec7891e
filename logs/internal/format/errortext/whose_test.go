package errortext

import (
	"slices"
	"testing"

	"mcpaudit/logs/internal/dialecttest"
)

const goCall = `calling "tools/call": `

func checkVerdicts(t *testing.T, wants map[string]string) {
	t.Helper()
	for log, want := range wants {
		if got := verdicts(t, log); got != want {
			t.Errorf("%q:\n got %q\nwant %q", log, got, want)
		}
	}
}

func TestABridgesBareErrorIsNoAnswer(t *testing.T) {
	const zodIssues = "[\n  {\n    \"code\": \"invalid_union\"\n  }\n]"
	for _, message := range []string{"fetch failed", "terminated", "Unexpected end of JSON input", zodIssues} {
		checkVerdicts(t, map[string]string{
			"McpError: MCP error -32000: " + message + onResponse:              "upstream-failed likely",
			"Mcp error: -32000: " + message:                                    "upstream-failed likely",
			"ProtocolError: " + message + onResponse + " {\n  code: -32000\n}": "upstream-failed likely",
			"McpError: MCP error -32603: " + message + onResponse:              "",
		})
	}
}

func TestARuntimesWordsInAServersErrorProveNothing(t *testing.T) {
	const (
		javaFrame   = "\n\tat io.modelcontextprotocol.client.McpSyncClient.callTool(McpSyncClient.java:200)"
		cSharpFrame = "\n   at ModelContextProtocol.McpSessionHandler.SendRequestAsync(JsonRpcRequest request)"
	)
	for _, message := range []string{
		`Post "http://orders/v1": dial tcp 10.0.0.9:80: connect: connection refused`,
		`Post "http://orders/v1": context deadline exceeded (Client.Timeout exceeded while awaiting headers)`,
		"invalid character '<' looking for beginning of value",
		"Client error '401 Unauthorized' for url 'https://api.example.com/v1/me'",
		"Response status code does not indicate success: 502 (Bad Gateway).",
		"java.net.ConnectException: Connection refused",
		"fetch failed",
		"Unauthorized",
	} {
		for _, log := range []string{
			goCall + message,
			"AgentsException: Error invoking MCP tool find: " + message,
			"ProtocolError: " + message + onResponse,
			"Error: " + message + onResponse,
			"io.modelcontextprotocol.spec.McpError: " + message + javaFrame,
			"ModelContextProtocol.McpProtocolException: Request failed (remote): " + message + cSharpFrame,
			"tools/call failed: internal error: " + message, // mcp-go
		} {
			_, findings := dialecttest.Read(t, log+"\n", Dialect)
			for _, f := range findings {
				if f.Cause != "answered" && !slices.Contains(f.Candidates, "answered") {
					t.Errorf("%q is %s, %s", log, f.Cause, f.Confidence)
				}
			}
		}
	}
}

func TestTheGoClientsOwnErrors(t *testing.T) {
	const refused = `: dial tcp 10.0.0.9:80: connect: connection refused`
	checkVerdicts(t, map[string]string{
		goCall + `sending "tools/call": Post "http://tools/mcp"` + refused:                                "connection-failed proven",
		goCall + `Post "http://tools/sse?sessionid=7QW3"` + refused:                                       "connection-failed proven",
		goCall + `Post "http://tools/mcp"` + refused:                                                      "connection-failed likely",
		`calling "initialize": Post "http://tools/mcp"` + refused:                                         "connection-failed likely",
		goCall + `unrecognized content type "json"`:                                                       "malformed-response likely",
		goCall + `json: cannot unmarshal string into Go struct field .content of type []*mcp.wireContent`: "malformed-response likely",
		goCall + `json: cannot unmarshal string into Go struct field Order.id of type int`:                "undetermined undetermined",
		goCall + "invalid character 'S' looking for beginning of value":                                   "malformed-response likely",
		goCall + "invalid trailing data at the end of stream":                                             "malformed-response likely",
		"connection closed: " + goCall + `invalid message version tag ""; expected "2.0"`:                 "malformed-response likely",
		goCall + "write |1: broken pipe":                                                                  "process-exited likely",
		goCall + "unexpected EOF":                                                                         "process-exited likely",
		goCall + "unexpected EOF in the query":                                                            "undetermined undetermined",
		goCall + `mismatching session IDs "7QW3" and "9ZK1"`:                                              "malformed-response likely",
		"connection closed: " + goCall + "invalid character 'Q' looking for beginning of value":           "malformed-response likely",
		goCall + `sending "tools/call": failed to decode response: invalid character 'Q' in literal`:      "malformed-response proven",
	})
}

func TestAnUnreadableJSONResponseFailsItsCall(t *testing.T) {
	const (
		empty    = "SyntaxError: Unexpected end of JSON input"
		zodError = "ZodError: [\n  {\n    \"code\": \"invalid_union\"\n  }\n]"
	)
	checkVerdicts(t, map[string]string{
		empty + sdkFrame:      "malformed-response proven",
		zodError + sdkFrame:   "malformed-response proven",
		zodError + onResponse: "malformed-response proven",
		empty + "\n    at async StreamableHTTPClientTransport._send (file:///app/sdk.js:1:1)": "malformed-response proven",
		at(0, "transport: "+empty+sdkFrame) + at(1, "call failed: "+empty+sdkFrame):           "malformed-response proven",
		"ProtocolError: Unexpected end of JSON input" + onResponse + sdkFrame:                 "",
	})
}

func TestAResponseWithoutATypeProvesNoCause(t *testing.T) {
	checkVerdicts(t, map[string]string{
		"Streamable HTTP error: Unexpected content type: null":      "accepted-unanswered likely",
		"MCPError: Unexpected content type: ":                       "accepted-unanswered likely",
		"transport error: unexpected content type: ":                "accepted-unanswered likely",
		"Streamable HTTP error: Unexpected content type: text/html": "content-type proven",
	})
}

func TestAnErrorThatEndsInAColonDoesNotHideTheNext(t *testing.T) {
	checkVerdicts(t, map[string]string{
		"2026-12-25 10:00:00,368 mcp.client.streamable_http ERROR Error reading SSE stream:\n" +
			"2026-12-25 10:00:01,348 agent ERROR lookup failed: Timed out while waiting for response to ClientRequest. " +
			"Waited 1.0 seconds.": "leg-lost likely",
	})
}
