package logs

import (
	"bytes"
	"strings"

	"mcpaudit/capture"
)

var cursorHost = host{
	name: "cursor", hides: toolHides, hidesHTTP: hostHidesHTTP,
	advice: "Cursor logs no messages at any level, so the server's address or command in mcp.json must point to a recorder.",
}

// cursor reads Cursor's MCP output channel.
type cursor struct {
	*stream
	// servers are keyed by the last four characters of the name, with which old
	// versions start each line. Later ones have a file for each server, and no key.
	servers roster[toolLog]
	// spilling is the server whose stderr may go on in lines without a prefix.
	spilling *toolLog
	record   hostRecord
}

func newCursor(s *stream) reader { return &cursor{stream: s} }

// cursorPhrases are the lines that say something. The first few are Cursor's
// alone, and the rest count only in a log that has one of those.
var cursorPhrases = []struct {
	start, level string
	own          bool
	take         func(t *toolLog, rest string)
}{
	{"Handling CreateClient action", "", true, func(t *toolLog, _ string) { t.start() }},
	{"Starting new stdio process with command: ", "", true, func(t *toolLog, rest string) { t.start(); t.command(rest) }},
	{"Creating streamableHttp transport", "", true, func(t *toolLog, _ string) { t.start(); t.use(capture.Streamable) }},
	{"Error connecting to streamableHttp server", "", true, cursorFallBack},
	{"Handling DeleteClient action", "", true, cursorStop},
	{"Handling ReloadClient action", "", true, cursorStop},
	{"Handling ListOfferings action, server stored: true", "", true, cursorConnected},
	{"Handling ListOfferings action", "", true, nil},
	// The line after it is the one that sends the call.
	{"Handling CallTool action for tool '", "", true, nil},
	{"Successfully called tool '", "info", true, func(t *toolLog, rest string) { t.succeeded(cursorTool(rest), -1) }},
	{"Client error for command", "", true, cursorClientError},
	{"Client closed for command", "", true, func(t *toolLog, _ string) { t.close(t.vanished()) }},

	{"Calling tool '", "info", false, func(t *toolLog, rest string) { t.about(t.call(cursorTool(rest))) }},
	{"Error calling tool '", "error", false, cursorCallFailed},
	{"Client error:", "", false, cursorClientError},
	{"Creating SSE transport", "info", false, func(t *toolLog, _ string) { t.start(); t.use(capture.Legacy) }},
	{"Successfully connected to ", "info", false, cursorConnected},
	{"Connected to ", "info", false, cursorConnected},
	{"Found 0 ", "info", false, nil},
	{"Found ", "info", false, cursorConnected},
	{"Error initializing client", "", false, cursorNotConnected},
	{"Error connecting to SSE server", "", false, cursorNotConnected},
	{"Cleaning up", "info", false, cursorStop},
}

func (r *cursor) read(l *line) bool {
	tags, ok := tagged(l.text)
	if !ok {
		r.record.more(l.text)
		return r.spilling != nil && (isEcho(l) || r.spilling.stderr(l.text))
	}
	r.record.flush(r.stream)
	r.spilling, tags.text = nil, bytes.TrimPrefix(tags.text, []byte("[V2] "))
	if r.phrase(tags, "") {
		return true
	}
	if end := bytes.Index(tags.text[:min(len(tags.text), cursorKeyWidth)], []byte(": ")); end > 0 {
		keyed := tags
		keyed.text = tags.text[end+len(": "):]
		if r.phrase(keyed, string(tags.text[:end])) {
			return true
		}
	}
	if len(r.servers.all) == 0 || string(tags.level) != "error" {
		return false
	}
	r.hostTime(tags.time)
	r.stderr(string(tags.text))
	return true
}

// cursorKeyWidth is the room for a server's name before the text.
const cursorKeyWidth = 64

func (r *cursor) phrase(l hostLine, key string) bool {
	for i := range cursorPhrases {
		p := &cursorPhrases[i]
		if !startsWith(l.text, p.start) || p.level != "" && !bytes.EqualFold(l.level, []byte(p.level)) {
			continue
		}
		if !p.own && r.servers.named[key] == nil && !cursorOwn(l.text) {
			return false
		}
		r.hostTime(l.time)
		switch t, rest := r.server(key), string(l.text[len(p.start):]); {
		case startsWith(p.start, "Error ", "Client error"):
			r.record.hold(r.stream, rest, func(rest string) { p.take(t, rest) })
		case p.take != nil:
			p.take(t, rest)
		}
		return true
	}
	return false
}

// cursorOwn reports whether a line about a call is Cursor's, in an excerpt that starts with it.
func cursorOwn(text []byte) bool {
	return bytes.Contains(text, []byte("' with toolCallId")) || bytes.Contains(text, []byte("': MCP error -3200"))
}

func (r *cursor) server(key string) *toolLog {
	return r.servers.get(key, func() *toolLog { return newToolLog(r.stream, &cursorHost, key) })
}

// stderr takes a server's own output, which old versions put after its whole name.
func (r *cursor) stderr(text string) {
	t := r.servers.named[""]
	if name, rest, ok := strings.Cut(text, ": "); ok && t == nil {
		if t, text = r.servers.named[name], rest; t == nil {
			t = r.servers.named[name[max(0, len(name)-4):]]
		}
	}
	if r.spilling = t; t != nil {
		t.stderr([]byte(text))
	}
}

func (r *cursor) finish() {
	r.record.flush(r.stream)
	for _, t := range r.servers.all {
		t.finish()
	}
}

func cursorTool(rest string) string {
	tool, _, _ := strings.Cut(rest, "'")
	return firstWord(tool)
}

func cursorStop(t *toolLog, _ string) { t.close(t.disconnect(capture.EndClientAbort)) }

func cursorConnected(t *toolLog, rest string) {
	switch t.connected(); {
	case strings.HasPrefix(rest, "stdio"):
		t.use(capture.Stdio)
	case startsWith(rest, "sse", "SSE"):
		t.use(capture.Legacy)
	}
}

func cursorNotConnected(t *toolLog, rest string) {
	_, failure, _ := strings.Cut(rest, ": ")
	t.notConnected(failure)
}

func cursorFallBack(t *toolLog, rest string) {
	cursorNotConnected(t, rest)
	if strings.Contains(rest, "falling back to SSE") {
		t.start()
		t.use(capture.Legacy)
	}
}

func cursorClientError(t *toolLog, rest string) { t.transportError(strings.TrimSpace(rest)) }

func cursorCallFailed(t *toolLog, rest string) {
	// Servers write the same words to stderr, without the colon or for a call that then returns.
	tool, failure, ok := strings.Cut(rest, "': ")
	if tool = firstWord(tool); ok && (len(t.waiting[tool]) > 0 || callError(failure).Kind != 0) {
		t.failed(tool, -1, failure)
	}
}
