package dialect

import (
	"bytes"
	"regexp"

	"mcpaudit/logs/internal/lines"
)

// Reports print the values of a line's own fields. What the line quotes of a call must never pass for one of those.

// payloadWords are what programs call the arguments and the result of a call.
const payloadWords = `(?:args?|kwargs|arguments?|params?|parameters|input|payload|body|result)`

var (
	// params.arguments.version
	payloadPath = regexp.MustCompile(`(?i)(?:^|[._])(?:arguments|params|args|input|result)\.`)
	// Error calling tool fetch with {"url":"https://example.com"}
	// Calling tool fetch {"url":"https://example.com"}
	// MCP error -32001: Request timed out, arguments: {"url":"https://example.com"}
	payloadFollows = regexp.MustCompile(`(?i)(?:` + payloadWords + `|\bwith|\b(?:tool|calling|tools/call) +\S+)\W*$`)
	// Calling fetch with arguments: url=https://example.com version=2
	payloadPairs = regexp.MustCompile(`(?i)\b` + payloadWords + `:? `)
)

// fieldOf returns a field of a JSON line, of the JSON that ends a line of text, or of a text's name=value pairs.
func fieldOf(line *lines.Line, name string) string {
	if line.IsJSON {
		return lines.Scalar(line.Path(name))
	}
	if start := bytes.IndexByte(line.Text, '{'); start >= 0 {
		object := lines.Parse(line.Text[start:])
		value := lines.Scalar(object.Path(name))
		if value != "" && isOwnObject(line.Text[:start], object) {
			return value
		}
	}
	return pairValue(line.Text, name)
}

// isOwnObject reports whether the JSON that follows a text holds the line's fields, and is not quoted by it.
//
//	error: MCP error -32001: Request timed out {"service":"agent","version":"2.4.0"}
func isOwnObject(before []byte, object *lines.Line) bool {
	if object.Has("mcp_event") || object.Has("jsonrpc") {
		// These have the call's data one level down, if at all.
		return true
	}
	if !object.IsJSON || payloadFollows.Match(before) {
		return false
	}
	before = bytes.TrimSpace(before)
	isLabelled := len(before) > 0 && bytes.ContainsAny(before[len(before)-1:], `:=(["'`)
	isLogRecord := object.Has("level") && (object.Has("msg") || object.Has("message"))
	return !isLabelled || isLogRecord
}

// pairValue returns the value of a name=value pair that stands outside of all that the text quotes.
//
//	level=ERROR msg="call failed" region="eu west" version=2.4.0
func pairValue(text []byte, name string) string {
	key := []byte(name + "=")
	if !bytes.Contains(text, key) {
		return ""
	}
	for at := 0; at < len(text); at += quotationLength(text, at) {
		if at > 0 && text[at-1] != ' ' {
			continue
		}
		if value, found := bytes.CutPrefix(text[at:], key); found {
			return firstValue(value)
		}
		if startsPayloadPairs(text[at:]) {
			break
		}
	}
	return ""
}

func startsPayloadPairs(text []byte) bool {
	wordEnd := bytes.IndexByte(text, ' ') + 1
	return payloadPairs.Match(text[:wordEnd])
}

// firstValue returns the word or the quoted string that a text starts with.
func firstValue(text []byte) string {
	end := []byte(" ")
	if quoted, isQuoted := bytes.CutPrefix(text, []byte(`"`)); isQuoted {
		text = quoted
		end = []byte(`"`)
	}
	value, _, _ := bytes.Cut(text, end)
	return string(value)
}

// quotationLength returns the length of the string, object or argument list that starts at a place, or else 1.
// One that is never closed takes the rest of the text.
func quotationLength(text []byte, at int) int {
	// A bracket or an apostrophe after a space is the line's own: [agent version=2.4.0]
	isAttached := at > 0 && text[at-1] != ' ' && text[at-1] != ']'
	switch c := text[at]; {
	case c == '"', c == '\'' && at > 0 && text[at-1] == '=':
		return stringLength(text[at:])
	case c == '{', isAttached && (c == '(' || c == '['):
		return bracketsLength(text[at:])
	}
	return 1
}

// stringLength returns the length of the string that a text starts with, in either kind of quotes.
func stringLength(text []byte) int {
	for at := 1; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case text[0]:
			return at + 1
		}
	}
	return len(text)
}

// bracketsLength returns the length of a text up to the bracket that closes its first.
func bracketsLength(text []byte) int {
	depth := 0
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '"', '\'':
			at += stringLength(text[at:]) - 1
		case '{', '(', '[':
			depth++
		case '}', ')', ']':
			depth--
		}
		if depth == 0 {
			return at + 1
		}
	}
	return len(text)
}
