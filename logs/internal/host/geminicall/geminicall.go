// Package geminicall reads what Gemini CLI stores of a tool call, which is the same in a chat and in its debug output.
//
// The texts are those of packages/core/src/tools/mcp-tool.ts and mcp-client.ts in
// https://github.com/google-gemini/gemini-cli.
package geminicall

import (
	"regexp"
	"strings"

	"mcpaudit/logs/internal/lines"
)

// lookup (inventory MCP Server)
var displayName = regexp.MustCompile(`^(\S+) \((.+) MCP Server\)$`)

// Names returns the server and the tool in a call's display name, and reports whether it is an MCP tool's.
func Names(display string) (server, tool string, isMCP bool) {
	match := displayName.FindStringSubmatch(display)
	if match == nil {
		return "", "", false
	}
	return match[2], match[1], true
}

// Outcome is how a call ended.
type Outcome uint8

// The outcomes.
const (
	// Pending is a call that has not ended.
	Pending Outcome = iota
	Returned
	// ToolError is an answer that is the tool's own error.
	ToolError
	// Failed is an error of the SDK, or one in words that are not known.
	Failed
	Stopped
	// NotSent is a call that the user, a policy or a check of its arguments refused.
	NotSent
)

// Read returns the outcome of a call with this status, and its error's text. The parent has the list of what was
// sent to the model, under the given name.
func Read(status string, parent *lines.Line, list string) (Outcome, string) {
	if status == "success" {
		return Returned, ""
	}
	if status != "error" && status != "cancelled" {
		return Pending, ""
	}
	var sentence string
	for part := range parent.Elements(list) {
		sentence = lines.Scalar(part.Path("functionResponse.response.error"))
		break
	}
	switch {
	case refusal.MatchString(sentence):
		return NotSent, ""
	case status == "cancelled":
		return Stopped, ""
	}
	return readError(sentence)
}

// [Operation Cancelled] Reason: User denied execution.
// Tool execution denied by policy.
// params must have required property 'query'
var refusal = regexp.MustCompile(`^(\[Operation Cancelled\] .*User (denied|did not allow)|` +
	`Tool execution (for "[^"]*" )?(denied|blocked|requires)|params\b\S* must )`)

// MCP tool 'lookup' reported tool error for function call:
var blamedTool = regexp.MustCompile(`^MCP tool '([^']+)' reported tool error`)

// ReadFailure returns the tool and the error in a sentence for the model, and reports whether it is an error of the SDK.
func ReadFailure(sentence string) (tool, text string, failed bool) {
	match := blamedTool.FindStringSubmatch(sentence)
	if match == nil {
		return "", "", false
	}
	outcome, text := readError(sentence)
	return match[1], text, outcome == Failed
}

// readError reads the sentence that blames the tool, for the SDK's errors too:
//
//	MCP tool 'lookup' reported tool error for function call: {"name":"lookup","args":{}} with response:
//	[{"functionResponse":{"name":"lookup","response":{"error":{"message":"fetch failed","isError":true}}}}]
func readError(sentence string) (Outcome, string) {
	// Within the JSON on either side, a quotation mark is escaped.
	const separator = ` with response: [{"`
	_, list, found := strings.Cut(sentence, separator)
	if !found {
		// The rest would be the arguments.
		start, _, _ := strings.Cut(sentence, " for function call: ")
		return Failed, start
	}
	part := lines.Parse([]byte(`{"` + strings.TrimSuffix(list, "]")))
	response := part.Object("functionResponse").Object("response")
	if !response.Has("content") && !response.Has("isError") {
		return Failed, lines.Scalar(response.Path("error.message"))
	}
	for block := range response.Elements("content") {
		return ToolError, block.Str("text")
	}
	return ToolError, ""
}
