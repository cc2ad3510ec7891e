package opencode

import (
	"fmt"
	"strings"
	"testing"

	"mcpaudit/logs/internal/dialecttest"
	"mcpaudit/logs/internal/host/hosttest"
	"mcpaudit/rules"
)

// part returns a call that started at ms, and ends at the time of its line.
func part(ms int, session, message, tool, status, failure string) string {
	return fmt.Sprintf(`{"type":"tool","tool":%q,"callID":"call_1","state":{"status":%q,"input":{"q":"SECRET"},"output":"SECRET",`+
		`"error":%s,"time":{"start":%d,"end":EPOCH}},"sessionID":%q,"messageID":%q}`,
		tool, status, dialecttest.Quote(failure), dialecttest.Start.UnixMilli()+int64(ms), session, message)
}

const (
	verbose    = "For more information, pass `verbose: true` in the second argument to fetch()"
	nullResult = `[ { "code": "invalid_union", "errors": [ [ { "expected": "string", "code": "invalid_type", "path": [ "method" ] } ],
		[ { "expected": "object", "code": "invalid_type", "path": [ "result" ] } ] ], "path": [] } ]`
)

const nullAnnotations = `[ { "code": "invalid_union", "errors": [ [ { "expected": "object", "code": "invalid_type", "path": [ "annotations" ] } ],
	[ { "code": "invalid_value", "values": [ "image" ], "path": [ "type" ] },
	{ "expected": "string", "code": "invalid_type", "path": [ "mimeType" ] } ] ], "path": [ "content", 0 ] } ]`

// wrongType returns the complaint about a member that has another type than it should.
func wrongType(member, expected, received string) string {
	const form = `[ { "expected": %[2]q, "code": "invalid_type", "path": [ %[1]q ], "message": "Invalid input: expected %[2]s, received %[3]s" } ]`
	return fmt.Sprintf(form, member, expected, received)
}

// noObject returns the complaint of a union of so many forms of object about a value that is none.
func noObject(forms int) string {
	const form = `[ { "expected": "object", "code": "invalid_type", "path": [], "message": "Invalid input: expected object, received null" } ]`
	return `[ { "code": "invalid_union", "errors": [ ` + strings.Repeat(form+", ", forms-1) + form + ` ], "path": [], "message": "Invalid input" } ]`
}

func cases() []dialecttest.Case {
	const timedOut = "MCP error -32001: Request timed out"
	call := func(status, failure string) string {
		return part(1000, "ses_1", "msg_1", "notes_find", status, failure)
	}
	fails := func(failure string) []string { return []string{"@2000 " + call("error", failure)} }
	running := "@1000 " + call("running", "")
	export := `@61000 {"info":{"id":"ses_1","title":"SECRET"},"messages":[{"info":{"role":"assistant"},"parts":[` +
		`{"type":"text","text":"SECRET ` + timedOut + `"},` + call("error", timedOut) + "]}]}"
	return []dialecttest.Case{
		{Name: "answered", Log: []string{"@1010 " + call("completed", "")}, Requests: 1},
		{Name: "the tool's own error", Log: fails("The SECRET API timed out"), Requests: 1},
		{Name: "an export", Log: []string{export}, Want: "undetermined undetermined", Fits: []string{"leg-lost", "server-silent"}, Requests: 1},
		{Name: "an event of opencode run", Log: []string{`@61000 {"type":"tool_use","sessionID":"ses_1","part":` + call("error", timedOut) + "}"}, Want: "undetermined undetermined"},
		{Name: "404", Log: fails("Streamable HTTP error: Error POSTing to endpoint: " + hosttest.NoSession), Want: "session-expired proven"},
		{Name: "reset", Log: fails("ECONNRESET: The socket connection was closed unexpectedly"), Want: "connection-failed likely"},
		{Name: "closed", Log: fails("MCP error -32000: Connection closed"), Want: "undetermined undetermined", Fits: []string{"process-exited"}},
		{Name: "no JSON-RPC", Log: fails(`[{"code":"invalid_union","path":["jsonrpc"]}]`), Want: "malformed-response likely"},
		{Name: "a result that is null", Log: fails(nullResult), Want: "malformed-response likely"},
		{Name: "structured content that is a list", Log: fails(wrongType("structuredContent", "record", "array")), Want: "malformed-response likely"},
		{Name: "content that is a text", Log: fails(wrongType("content", "array", "string")), Want: "malformed-response likely"},
		{Name: "a block of no kind", Log: fails(nullAnnotations), Want: "malformed-response likely"},
		{Name: "the tool's own argument named content", Log: fails(wrongType("content", "string", "undefined"))},
		{Name: "the tool's own argument named messages", Log: fails(wrongType("messages", "array", "string"))},
		{Name: "the tool's own argument named annotations", Log: fails(wrongType("annotations", "object", "null"))},
		{Name: "an empty body", Log: fails(noObject(4)), Want: "malformed-response likely"},
		{Name: "the tool's own union of objects", Log: fails(noObject(2))},
		{Name: "a body that cannot be unpacked", Log: fails(`ZlibError fetching "https://tools.test/mcp". ` + verbose), Want: "malformed-response likely"},
		{Name: "redirects without end", Log: fails("TooManyRedirects: The response redirected too many times. " + verbose), Want: "http-error likely"},
		{Name: "a list after a round wait", Log: []string{"@61000 " + part(1000, "ses_1", "msg_1", "list_mcp_resources", "completed", "")}, Want: "undetermined undetermined"},
		{Name: "the tool's own schema", Log: fails(`[{"code":"invalid_union","path":["SECRET"]}]`)},
		{Name: "a resource after a round wait", Log: []string{"@61000 " + part(1000, "ses_1", "msg_1", "read_mcp_resource", "error", "Failed to read MCP resource: SECRET")}, Want: "undetermined undetermined", Fits: []string{"leg-lost"}},
		{Name: "stopped", Log: fails("Tool execution aborted"), Want: "cancelled proven"},
		{Name: "refused by the user", Log: fails("The user rejected permission to use this specific tool call.")},
		{Name: "running", Log: []string{running}, Want: "still-open likely"},
		{Name: "left running by a session that went on", Log: []string{running, "@90000 " + part(90000, "ses_1", "msg_2", "notes_find", "completed", "")}, Want: "cancelled likely", Requests: 2},
		{Name: "left running a day before", Log: []string{running, "@86400000 " + part(86400000, "ses_2", "msg_2", "notes_find", "completed", "")}, Want: "cancelled likely"},
		{Name: "the agent's own tools", Log: []string{"@2000 " + part(0, "ses_1", "msg_1", "bash", "error", timedOut), "@2000 " + part(0, "ses_1", "msg_2", "apply_patch", "error", timedOut)}},
	}
}

func TestCases(t *testing.T) { dialecttest.Run(t, Dialect, hosttest.Stamped, cases()) }

func TestACompletedListProvesNoAnswer(t *testing.T) {
	for tool, want := range map[string]rules.Confidence{
		"read_mcp_resource": rules.Proven, "list_mcp_resources": rules.Likely, "list_mcp_resource_templates": rules.Likely,
	} {
		line := "@1050 " + part(1000, "ses_1", "msg_1", tool, "completed", "")
		log := hosttest.Render(hosttest.Stamped, []dialecttest.Case{{Log: []string{line}}})[0]
		_, findings := dialecttest.Read(t, log, Dialect)
		if len(findings) != 1 || findings[0].Cause != "answered" || findings[0].Confidence != want {
			t.Errorf("%s: got %v, want answered %v", tool, findings, want)
		}
	}
}

func TestLogFile(t *testing.T) {
	failed := func(what, members, failure string) []string {
		return []string{fmt.Sprintf(`@1000 timestamp=TIME level=ERROR run=286d3033 message="failed to %s" clientName=notes%s error=%q`, what, members, failure)}
	}
	read := func(failure string) []string {
		return failed("readResource", ` resourceUri="notes://SECRET error=x"`, failure)
	}
	dialecttest.Run(t, Dialect, hosttest.Stamped, []dialecttest.Case{
		{Name: "a resource times out", Log: read("MCP error -32001: Request timed out"), Want: "undetermined undetermined", Fits: []string{"leg-lost"}},
		{Name: "a resource is reset", Log: read("ECONNRESET: The socket connection was closed unexpectedly"), Want: "connection-failed likely"},
		{Name: "a resource that the server lacks", Log: read("MCP error -32002: no such note"), Requests: 1},
		{Name: "a server that passes on its backend's error", Log: read("MCP error -32603: connect ECONNREFUSED 10.0.0.1:5432"), Requests: 1},
		{Name: "a resource of the wrong shape", Log: read(wrongType("contents", "array", "undefined")), Want: "malformed-response likely"},
		{Name: "unknown words", Log: read("Link severed"), Want: "undetermined undetermined", Fits: []string{"connection-failed"}},
		{Name: "a prompt is refused", Log: failed("getPrompt", " promptName=SECRET", "ECONNREFUSED: Unable to connect."), Want: "connection-failed proven"},
		{Name: "a list is refused", Log: failed("get resources", "", "Streamable HTTP error: Error POSTing to endpoint: no"), Want: "http-error likely"},
		{Name: "a server without prompts", Log: failed("get prompts", "", "MCP error -32601: Method not found"), Requests: 1},
	})
}

func TestContract(t *testing.T) { dialecttest.Check(t, Dialect) }

func FuzzRead(f *testing.F) {
	dialecttest.Fuzz(f, Dialect, hosttest.Render(hosttest.Stamped, cases())...)
}
