package format

import (
	"bytes"
	"regexp"
	"strings"
)

// markdownMarker is the second line of a Markdown report. A tracker does not show it.
const markdownMarker = "<!-- mcpaudit report -->"

// textStart matches the first line of a text report.
var textStart = regexp.MustCompile(`\A(?:` + strings.Join([]string{
	// incident.har: 1 of 5 MCP requests stuck
	`[^\n]*: [\d,]+ of [\d,]+ (?:matching )?MCP requests? stuck`,
	// incident.har: 5 MCP requests, none shown to be stuck
	`[^\n]*: [\d,]+ (?:matching )?MCP requests?, (?:none shown|[\d,]+ stuck)`,
}, "|") + `)`)

// otherStart matches the start of a report in each other format.
var otherStart = regexp.MustCompile(`\A(?:` + strings.Join([]string{
	// {"schema_version": 1, "tool_version": "1.0.0", …
	`\{\s*"schema_version": ?\d+,\s*"tool_version":`,
	// {"id":3,"method":"tools/call","name":"lookup","session":"9f86d081884c7d65", … "also_in":[], …
	`\{"id":[^\n]*,"method":[^\n]*,"started":[^\n]*,"also_in":\[`,
	// # `tools/call lookup` at `tools.example.com/mcp`: the response stream ended without an answer
	`# [^\n]*\n` + markdownMarker,
	// <!doctype html> … <meta name="generator" content="mcpaudit">
	`<!doctype html>(?s:.{0,200})<meta name="generator" content="mcpaudit">`,
	// source,started,id,method,name,session,endpoint,class,cause,severity,confidence,…
	`source,started,id,method,name,session,endpoint,class,cause,`,
	// {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", … "name": "mcpaudit", …
	`\{\s*"\$schema": "[^"]*sarif[^"]*",(?s:.{0,200})"name": "mcpaudit"`,
	// <?xml version="1.0" encoding="UTF-8"?> <testsuites name="mcpaudit" …
	`<\?xml[^>]*>\s*<testsuites name="mcpaudit"`,
}, "|") + `)`)

// IsReport reports whether a file that starts with head was written by one of the formats.
// A report quotes error texts, and would otherwise be read as a log that holds them.
func IsReport(head []byte) bool {
	// On a file that is one long line, the pattern alone would take longer than reading the file.
	isText := bytes.Contains(head, []byte("MCP request")) && textStart.Match(head)
	return isText || otherStart.Match(head)
}
