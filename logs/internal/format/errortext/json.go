package errortext

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mcpaudit/internal/catalog"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/pylog"
)

// maxDepth is how far into a JSON line an error is looked for.
const maxDepth = 8

// recordBehindPrefix returns the JSON logger's record that ends a line of text, or else the line. Read as text, such
// a record shows neither its time nor which of its members is the error.
//
//	req=4f1c {"level":50,"time":1798543716023,"err":{"message":"MCP error -32001: Request timed out"},"msg":"run failed"}
func recordBehindPrefix(line *lines.Line) *lines.Line {
	start := bytes.Index(line.Text, []byte(`{"`))
	if line.IsJSON || start <= 0 || !bytes.HasSuffix(line.Text, []byte("}")) {
		return line
	}
	prefix := line.String()[:start]
	if _, holdsError := catalog.ReadWith(prefix, ""); holdsError || introducesValue.MatchString(prefix) {
		return line
	}
	record := lines.Parse(line.Text[start:])
	hasMessage := record.Has("msg") || record.Has("message")
	if !record.IsJSON || !record.Has("level") || !hasMessage || record.Timestamp() == "" {
		return line
	}
	record.Number = line.Number
	record.WrapperTime = line.WrapperTime
	return record
}

// introducesValue matches the words with which an application quotes a record, such as one that a tool has found.
//
//	search_logs returned {"level":50,     result={"level":50,
var introducesValue = regexp.MustCompile(`(?:\b\pL+:? *|=)$`)

// errorInJSON returns the error that a JSON line is about, under whatever names its logger uses.
func errorInJSON(line *lines.Line) (found, bool) {
	result, ok := choose(candidatesInObject(line, 0))
	if ok {
		result.words = wordsOfJSON(line)
	}
	return result, ok
}

// candidatesInObject returns the texts of an object, then those of the objects in it. The whole object
// is the context of each text, since a logger spreads an error over several members.
func candidatesInObject(object *lines.Line, depth int) []candidate {
	var stacks, messages []string
	var nested []candidate
	for rawName, value := range object.Members() {
		name := string(rawName)
		// Some shippers keep a whole line under "text".
		isQuote := slices.Contains(quotingNames, name) && (depth > 0 || name != "text")
		if name == "content" {
			nested = append(nested, errorsInContent(object)...)
		}
		if name == "result" && depth <= maxDepth {
			nested = append(nested, errorsInResult(lines.Parse(value), depth+1)...)
		}
		if isQuote || len(value) == 0 || depth > maxDepth {
			continue
		}
		switch value[0] {
		case '{':
			nested = append(nested, candidatesInObject(lines.Parse(value), depth+1)...)
		case '[':
			for element := range object.Elements(name) {
				if element.IsJSON {
					nested = append(nested, candidatesInObject(element, depth+1)...)
				} else {
					messages = append(messages, lines.Scalar(element.Text))
				}
			}
		case '"':
			text := lines.Scalar(value)
			switch {
			case strings.Contains(text, "\n"):
				stacks = append(stacks, pylog.WithoutRich(text))
			case name == "message":
				messages = append(messages, withClass(object, text))
			default:
				messages = append(messages, text)
			}
		}
	}
	// A stack starts with the error's class, which a bare message lacks.
	var all []candidate
	properties := propertiesOf(object)
	for _, stack := range stacks {
		all = append(all, candidatesOf(strings.Split(stack, "\n"), properties)...)
	}
	context := strings.Join(stacks, "\n") + "\n" + properties
	for _, message := range messages {
		all = append(all, candidate{message, context})
	}
	return append(all, nested...)
}

// errorNames are the members in which an application's own result holds its failure.
var errorNames = []string{"error", "errors", "err", "exception", "errorMessage", "error_message"}

// errorsInResult returns the texts that a result gives as its failure. All else in it is only quoted.
//
//	{"msg":"tool call failed","result":{"error":"MCP error -32001: Request timed out"}}
func errorsInResult(result *lines.Line, depth int) []candidate {
	if result.Str("isError") == "false" {
		return nil
	}
	all := errorsInContent(result)
	for _, name := range errorNames {
		if value := result.Raw(name); value != nil {
			member := lines.Parse(fmt.Appendf(nil, `{%q:%s}`, name, value))
			all = append(all, candidatesInObject(member, depth)...)
		}
	}
	return all
}

// errorsInContent returns the texts of a failed result that hold an MCP client's error. Hosts, gateways and
// frameworks hand their client's error to the model in this form. An MCP result must start with it.
//
//	{"isError":true,"content":[{"type":"text","text":"MCP error -32001: Request timed out"}]}
//	{"type":"tool","status":"error","content":"Error: McpError('Connection closed')","tool_call_id":"call_1"}
//	{"content":[{"type":"tool_result","is_error":true,"content":"MCP error -32001: Request timed out"}]}
func errorsInContent(result *lines.Line) []candidate {
	if result.Has("role") && !result.Has("tool_call_id") {
		var all []candidate
		for block := range result.Elements("content") {
			if block.Str("type") == "tool_result" {
				all = append(all, errorsInContent(block)...)
			}
		}
		return all
	}
	isToolMessage := result.Has("tool_call_id") || result.Str("type") == "tool"
	isFailedMessage := isToolMessage && result.Str("status") == "error"
	if !isFailedMessage && result.Str("isError") != "true" && result.Str("is_error") != "true" {
		return nil
	}
	texts := []string{result.Str("content")}
	for block := range result.Elements("content") {
		texts = append(texts, block.Str("text"))
	}
	var all []candidate
	for _, text := range texts {
		reading, known := catalog.ReadWith(text, "")
		if known && reading.Writer == catalog.OnlyMCP && (reading.Leads || isFailedMessage) {
			all = append(all, candidate{message: text})
		}
	}
	return all
}

// withClass puts an error's class before its message, as its stack would.
func withClass(object *lines.Line, message string) string {
	class := cmp.Or(object.Str("type"), object.Str("name"))
	if !strings.HasSuffix(class, "Error") && !strings.HasSuffix(class, "Exception") {
		return message
	}
	return class + ": " + message
}

// propertyNames are the members that qualify an error. Others may be about the application's own work.
var propertyNames = []string{
	"type", "name", "code", "status", "statusCode", "data", "cause", "logger", "logger_name", "level", "severity",
}

func propertiesOf(object *lines.Line) string {
	var properties strings.Builder
	// Beside a message at the top level, a status can be that of the application's own response.
	hasError := object.Has("stack") || object.Has("name") || object.Has("type")
	for _, name := range propertyNames {
		value := object.Raw(name)
		if value != nil && (hasError || !strings.HasPrefix(name, "status")) {
			fmt.Fprintf(&properties, " %s: %s\n", name, value)
		}
	}
	return properties.String()
}
