package logs

import (
	"bytes"
	"regexp"
	"strings"
	"time"

	"mcpaudit/capture"
)

var claudeCodeHost = host{
	name: "claude-code", hides: toolHides, hidesHTTP: hostHidesHTTP,
	advice: "Claude Code logs no messages, even with --debug, so the server's address or command in its configuration must point to a recorder.",
}

// claudeCode reads the lines of `claude --debug`, and the JSON lines that Claude
// Code always writes for each server. The texts are the same.
type claudeCode struct {
	*stream
	servers roster[claudeCodeServer]
	// spilling is the server whose stderr may go on in lines without a prefix.
	spilling *claudeCodeServer
	record   hostRecord
}

type claudeCodeServer struct {
	*toolLog
	// announced is the transport of the connection that is about to start.
	announced capture.Transport
	// lastError is the error entry just before, which a tool's own error has.
	lastError string
}

func newClaudeCode(s *stream) reader { return &claudeCode{stream: s} }

func (r *claudeCode) read(l *line) bool {
	if l.isJSON && r.entry(l) {
		return true
	}
	tags, ok := tagged(l.text)
	if !ok {
		r.record.more(l.text)
		return r.spilling != nil && (isEcho(l) || r.spilling.stderr(l.text))
	}
	r.record.flush(r.stream)
	r.spilling = nil
	rest, ok := bytes.CutPrefix(tags.text, []byte(`MCP server "`))
	if !ok {
		if len(r.servers.all) > 0 && string(tags.level) == "DEBUG" {
			// Its other lines show how long a call has been waiting.
			r.hostTime(tags.time)
		}
		return false
	}
	name, text, ok := strings.Cut(string(rest), `"`)
	if !ok {
		return false
	}
	r.hostTime(tags.time)
	s, isError := r.server(name, name), bytes.EqualFold(tags.level, []byte("error"))
	if text = strings.TrimLeft(text, ": "); startsWith(text, "Tool '", "Connection ", "HTTP Connection ", "SSE Connection ") {
		r.record.hold(r.stream, text, func(text string) { r.take(s, text, isError) })
	} else {
		r.take(s, text, isError)
	}
	return true
}

// entry reads a JSON line. Only its folder names the server.
func (r *claudeCode) entry(l *line) bool {
	text, isError := l.raw("debug"), false
	if text == nil {
		text, isError = l.raw("error"), true
	}
	if text == nil || text[0] != '"' || l.raw("cwd") == nil && (isError && len(r.servers.all) == 0 || l.raw("sessionId") == nil) {
		return false
	}
	if l.raw("timestamp") == nil && l.raw("sessionId") == nil {
		return false
	}
	r.record.flush(r.stream)
	r.hostTime([]byte(l.str("timestamp")))
	r.take(r.server("\x00"+l.str("sessionId"), ""), scalar(text), isError)
	r.spilling = nil
	return true
}

func (r *claudeCode) server(key, name string) *claudeCodeServer {
	return r.servers.get(key, func() *claudeCodeServer {
		return &claudeCodeServer{toolLog: newToolLog(r.stream, &claudeCodeHost, name)}
	})
}

func (r *claudeCode) take(s *claudeCodeServer, text string, isError bool) {
	if output, ok := strings.CutPrefix(text, "Server stderr: "); ok {
		r.spilling = s
		s.use(capture.Stdio)
		for line := range strings.Lines(output) {
			s.stderr([]byte(strings.TrimRight(line, "\r\n")))
		}
		return
	}
	switch text = strings.TrimSpace(text); {
	case s.callLine(text), s.connectionLine(text):
	case isError:
		s.lastError = firstLine([]byte(text))
	}
}

var claudeCodeOutcome = regexp.MustCompile(`(?s)^Tool '(.*?)' (completed successfully in|failed after|still running) \(?([\d.hms ]*[hms]\b)?[^:]*(?:: (.*))?`)

// callLine reports whether text is about a tool call, and takes it.
func (s *claudeCodeServer) callLine(text string) bool {
	if tool, ok := strings.CutPrefix(text, "Calling MCP tool: "); ok {
		s.lastError = ""
		s.about(s.call(firstWord(tool)))
		return true
	}
	if !strings.HasPrefix(text, "Tool '") {
		return false
	}
	m := claudeCodeOutcome.FindStringSubmatch(text)
	if m == nil {
		return false
	}
	tool, took, failure := firstWord(m[1]), claudeCodeDuration(m[3]), m[4]
	switch {
	case m[2] == "still running":
		s.running(tool, took)
		return true
	case m[2] != "failed after":
		s.succeeded(tool, took)
	case failure != "" && firstLine([]byte(failure)) == s.lastError:
		s.toolError(tool, took, failure)
	default:
		s.failed(tool, took, failure)
	}
	s.lastError = ""
	return true
}

// claudeCodeDuration reads "119ms", "34s" or "2m 44s", and returns -1 for anything else.
func claudeCodeDuration(text string) time.Duration {
	took, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || took > 365*24*time.Hour {
		return -1
	}
	return took
}

var claudeCodeTransports = map[string]capture.Transport{
	"stdio": capture.Stdio, "sse": capture.Legacy, "http": capture.Streamable, "claudeai-proxy": capture.Streamable,
}

// connectionLine reports whether text is about the connection, and takes it.
func (s *claudeCodeServer) connectionLine(text string) bool {
	word, rest, _ := strings.Cut(text, " ")
	named := claudeCodeTransports[strings.ToLower(word)]
	if named != 0 || word == "UNKNOWN" {
		text = rest
	}
	switch {
	case startsWith(text, "transport initialized", "transport options"):
		s.announced = named
	case startsWith(text, "Starting connection"):
		s.start()
		if s.announced != 0 {
			s.use(s.announced)
		}
		s.announced = 0
		s.about(s.handshake)
	case startsWith(text, "Successfully connected"):
		s.connected()
		for _, word := range strings.FieldsFunc(text, func(c rune) bool { return c == ' ' || c == ')' }) {
			s.named(claudeCodeTransports[strings.ToLower(word)])
		}
	case startsWith(text, "Connection established"):
		s.connected()
	case startsWith(text, "Authentication required") && s.handshake != nil:
		s.notConnected("Unauthorized")
	case startsWith(text, "Connection failed", "Connection timeout triggered"):
		s.connectionFailed(named, text)
	case startsWith(text, "connection dropped"):
		// This is said of any error. The line after it tells which.
		s.named(named)
	case startsWith(text, "Connection error: "):
		s.transportError(strings.TrimPrefix(text, "Connection error: "))
	case startsWith(text, "Closing transport"):
		s.close(s.disconnect(capture.EndClientAbort))
	case startsWith(text, "Sending SIGINT", "Terminating MCP server process"):
		s.use(capture.Stdio)
		s.close(s.disconnect(capture.EndClientAbort))
	case startsWith(text, "connection closed after"):
		s.named(named)
		s.close(s.vanished())
	default:
		return false
	}
	return true
}

// named takes a transport that a line names in passing, if it does.
func (s *claudeCodeServer) named(transport capture.Transport) {
	if transport != 0 {
		s.use(transport)
	}
}

func (s *claudeCodeServer) connectionFailed(named capture.Transport, text string) {
	_, failure, _ := strings.Cut(text, ": ")
	switch {
	case strings.HasPrefix(text, "Connection timeout"):
		failure = "Request timed out"
	case failure == "" && strings.HasSuffix(text, "(CONNECTION_CLOSED)"):
		failure = "Connection closed"
	}
	if kind := callError(failure).Kind; named == 0 && s.transport == 0 && (kind == capture.KindSettled || kind == capture.KindDisconnect) {
		// Every other transport announces itself before it starts.
		named = capture.Stdio
	}
	s.named(named)
	s.notConnected(failure)
}

func (r *claudeCode) finish() {
	r.record.flush(r.stream)
	for _, s := range r.servers.all {
		s.finish()
	}
}
