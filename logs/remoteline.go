package logs

import (
	"bytes"
	"strings"

	"mcpaudit/capture"
)

// remoteLine is a line that starts a record of mcp-remote: "[PID] message" or,
// with --debug, "[TIME][PID] message". Its fields are valid as long as the line.
type remoteLine struct{ stamp, pid, message []byte }

// parseRemoteLine splits a line that has mcp-remote's prefix. Other programs
// have the same one, so only [remoteLine.topic] shows whose line it is.
func parseRemoteLine(text []byte) (l remoteLine, ok bool) {
	first, rest := bracketed(text)
	if l.pid = first; len(first) > 0 && len(rest) > 0 && rest[0] == '[' {
		l.stamp = first
		l.pid, rest = bracketed(rest)
	}
	if len(l.pid) == 0 || len(bytes.TrimLeft(l.pid, "0123456789")) > 0 || len(rest) > 0 && rest[0] != ' ' {
		return l, false
	}
	l.message = bytes.TrimSpace(rest)
	// One message has the pid twice.
	if again, rest := bracketed(l.message); bytes.Equal(again, l.pid) {
		l.message = bytes.TrimSpace(rest)
	}
	return l, true
}

// bracketed splits "[inner]rest", where inner is no longer than a timestamp.
func bracketed(text []byte) (inner, rest []byte) {
	if len(text) == 0 || text[0] != '[' {
		return nil, nil
	}
	end := bytes.IndexByte(text[:min(len(text), 48)], ']')
	if end < 0 {
		return nil, nil
	}
	return text[1:end], text[end+1:]
}

// remoteTopic is what a record of mcp-remote is about.
type remoteTopic uint8

const (
	remoteOther remoteTopic = iota
	// remoteSent and remoteReceived are a relayed message's method, or else its id.
	remoteSent
	remoteReceived
	// remoteSentDetail and remoteReceivedDetail follow them under --debug.
	remoteSentDetail
	remoteReceivedDetail
	// remoteError is an error of the transport, for [sdkError], and remoteStack follows it under --debug.
	remoteError
	remoteStack
	remoteStarting
	remoteConnecting
	remoteConnected
	// remoteUnconnected is the failure of the handshake with which the bridge tries the server.
	remoteUnconnected
	remoteUnconnectedStack
	remoteExpired
	remotePingFailed
)

// own reports whether only mcp-remote writes such a record. Any program might say "Connection error".
func (t remoteTopic) own() bool {
	return t != remoteOther && t != remoteUnconnected && t != remoteUnconnectedStack
}

// detail returns the topic of the record that repeats this one in detail under --debug, if there is one.
func (t remoteTopic) detail() (remoteTopic, bool) {
	switch t {
	case remoteSent:
		return remoteSentDetail, true
	case remoteReceived:
		return remoteReceivedDetail, true
	case remoteError:
		return remoteStack, true
	case remoteUnconnected:
		return remoteUnconnectedStack, true
	}
	return remoteOther, false
}

var remoteTopics = []struct {
	prefix string
	topic  remoteTopic
}{
	{"Error from remote server:", remoteError},
	{"Error from remote server ", remoteStack},
	{"Starting mcp-remote ", remoteStarting},
	{"Discovering OAuth server configuration", remoteStarting},
	{"Connecting to remote server:", remoteConnecting},
	{"Connected to remote server using", remoteConnected},
	{"Connection error:", remoteUnconnected},
	{"Connection error ", remoteUnconnectedStack},
	{"Remote session expired,", remoteExpired},
	{"Keep-alive ping failed:", remotePingFailed},
}

// remoteArrows are the messages around an arrow, which a Windows console garbles.
var remoteArrows = []struct {
	from, to string
	topic    remoteTopic
}{
	{"[Local", "Remote] ", remoteSent},
	{"[Remote", "Local] ", remoteReceived},
	{"Local ", " Remote message ", remoteSentDetail},
	{"Remote ", " Local message ", remoteReceivedDetail},
}

// topic returns what the line is about, and the rest of its message.
func (l remoteLine) topic() (remoteTopic, []byte) {
	for _, a := range remoteArrows {
		if rest, ok := bytes.CutPrefix(l.message, []byte(a.from)); ok {
			if n := bytes.Index(rest[:min(len(rest), 32)], []byte(a.to)); n > 0 {
				return a.topic, rest[n+len(a.to):]
			}
		}
	}
	for _, t := range remoteTopics {
		if rest, ok := bytes.CutPrefix(l.message, []byte(t.prefix)); ok {
			return t.topic, bytes.TrimSpace(rest)
		}
	}
	return remoteOther, l.message
}

// remoteTransport reads the rest of a remoteConnected line.
func remoteTransport(class string) capture.Transport {
	switch {
	case strings.HasPrefix(class, "SSE"):
		return capture.Legacy
	case strings.HasPrefix(class, "Streamable"):
		return capture.Streamable
	}
	return 0
}

// continuesRecord reports whether a line looks like more of what Node's console
// began to print on an earlier one: a stack, or an object.
func continuesRecord(text []byte) bool {
	return bytes.HasPrefix(text, []byte("  ")) || len(text) > 0 && len(text) <= 2 && (text[0] == '}' || text[0] == ']')
}
