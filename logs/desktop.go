package logs

import (
	"bytes"
	"regexp"
	"strings"
	"time"

	"mcpaudit/capture"
)

var desktopHost = host{
	name: "claude-desktop", hidesHTTP: hostHidesHTTP,
	advice: "Claude Desktop has no higher log level; its mcp-server-NAME.log adds the server's stderr to what mcp.log has.",
}

// desktop reads Claude Desktop's mcp.log and mcp-server-NAME.log.
type desktop struct {
	*stream
	servers roster[desktopServer]
	// latest is the server of the last host line, and so of the stderr after it.
	latest *desktopServer
	// inCommand says that the lines are those of a command's arguments.
	inCommand bool
}

// desktopServer is one server through all its restarts. They share a lane, since
// two of its processes can run at once.
type desktopServer struct {
	connection
	desktopCalls
	// started is the start of the running process, and running says that it has not ended.
	started capture.Time
	running bool
	// ended is the end of a process, if no other has started since.
	ended capture.Event
	// closing is a close that no line has explained yet, and byClient says that
	// the host's side of it came first.
	closing  capture.Event
	byClient bool
}

func newDesktop(s *stream) reader { return &desktop{stream: s} }

func (r *desktop) read(l *line) bool {
	if !l.isJSON {
		if at, name, text, ok := r.split(l.text); ok && (r.servers.named[string(name)] != nil || desktopOwn(text)) {
			r.hostTime(at)
			r.latest, r.inCommand = r.server(name), false
			r.take(r.latest, desktopTrim(text))
			return true
		}
	}
	switch s := r.latest; {
	case s == nil:
		return false
	case r.inCommand:
		s.command(l.String())
		r.inCommand = len(l.text) > 0 && l.text[0] == ' '
		return true
	default:
		return s.running && isEcho(l) || s.stderr(l.text)
	}
}

const (
	// desktopPrefixWidth is the room for a time and the first tag.
	desktopPrefixWidth = 192
	desktopTimeWidth   = len("2025-11-18T08:41:02.114Z")
)

var desktopTime = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$`)

// split finds "TIME [NAME] [LEVEL] TEXT", with the tags in either order. Once the
// log is known, that may start anywhere, after stderr that had no line end.
func (r *desktop) split(text []byte) (at, name, rest []byte, ok bool) {
	for from := 0; ; {
		window := text[from:]
		if r.latest == nil {
			window = window[:min(len(window), desktopPrefixWidth)]
		}
		n := bytes.Index(window, []byte("] ["))
		if n < 0 {
			return nil, nil, nil, false
		}
		middle := from + n
		open, end := bytes.LastIndexByte(window[:n], '['), bytes.IndexByte(text[middle+1:], ']')
		if end < 0 {
			return nil, nil, nil, false
		}
		at, name = bytes.TrimSpace(text[:from+max(open, 0)]), window[open+1:n]
		from, rest = middle+len("] "), bytes.TrimLeft(text[middle+end+len("] "):], " ")
		switch second := text[middle+len("] [") : middle+1+end]; {
		case open < 0:
			continue
		case hostLevel(second):
		case hostLevel(name):
			name = second
		default:
			continue
		}
		if tail := at[max(0, len(at)-desktopTimeWidth):]; len(tail) < len(at) && desktopTime.Match(tail) {
			return tail, name, rest, true
		}
		if len(at) < hostTimeWidth {
			return at, name, rest, true
		}
	}
}

func desktopOwn(text []byte) bool {
	return startsWith(text, "Message from client: ", "Message from server: ", "Initializing server...", "Using MCP server command: ",
		"Server started and connected successfully", "Server transport closed", "Client transport closed")
}

// desktopTrim removes the metadata that ends a line of the per-server files.
func desktopTrim(text []byte) []byte {
	text = bytes.TrimSpace(text)
	if n := bytes.LastIndex(text, []byte(" { metadata: ")); n >= 0 && bytes.HasSuffix(text, []byte(" }")) {
		return text[:n]
	}
	return bytes.TrimSuffix(text, []byte(" {"))
}

func (r *desktop) server(name []byte) *desktopServer {
	return r.servers.get(string(name), func() *desktopServer {
		s := &desktopServer{connection: newConnection(r.stream, &desktopHost, string(name))}
		s.use(capture.Stdio)
		return s
	})
}

func (r *desktop) take(s *desktopServer, line []byte) {
	if payload, ok := bytes.CutPrefix(line, []byte("Message from client: ")); ok {
		s.message(payload, capture.Client)
		return
	}
	if payload, ok := bytes.CutPrefix(line, []byte("Message from server: ")); ok {
		s.message(payload, capture.Server)
		return
	}
	switch text := string(line); {
	case startsWith(text, "Initializing server"):
		s.start()
	case startsWith(text, "Using MCP server command: "):
		s.command(text)
		r.inCommand = strings.HasSuffix(text, ":")
	case startsWith(text, "Server transport closed unexpectedly", "Server disconnected"):
		s.closed(capture.EndError)
	case startsWith(text, "Shutting down server") && s.closing.Kind != 0 && !s.byClient:
		// The host may only be clearing up after a process that has ended.
	case startsWith(text, "Shutting down server", "Server transport closed (intentional", "Server transport closed (renderer"):
		s.closed(capture.EndClientAbort)
	case startsWith(text, "Server transport closed", "Client transport closed"):
		if s.closing.Kind == 0 && s.running {
			s.closing, s.byClient = s.disconnect(capture.EndError|capture.EndClientAbort), text[0] == 'C'
		}
	case text == "[":
		// The first line of a schema's complaints about a message.
		s.complaint(capture.Event{Kind: capture.KindInvalid})
	default:
		var e capture.Event
		sdkError(&e, text)
		s.complaint(e)
	}
}

// desktopTwin is how close the same line of two processes is.
const desktopTwin = 2 * time.Second

// justAfter reports whether the current line can be the twin of one at t.
func (s *desktopServer) justAfter(t capture.Time) bool {
	return time.Duration(s.now.Nano-t.Nano).Abs() <= desktopTwin
}

func (s *desktopServer) start() {
	s.flushClose()
	if !s.running || !s.justAfter(s.started) {
		s.tell(capture.Event{Kind: capture.KindConnect})
		s.desktopCalls = desktopCalls{}
	}
	s.started, s.running, s.ended = s.now, true, capture.Event{}
}

// closed takes the line that says who ended the transport. It comes after the bare ones.
func (s *desktopServer) closed(end capture.End) {
	if s.closing.Kind == 0 {
		s.closing, s.byClient = s.disconnect(end), false
	}
	// The host calls an exit unexpected even when it has closed the pipes itself.
	if s.closing.End = end; s.byClient && end == capture.EndError {
		s.closing.Flags = capture.Inferred
	}
	s.flushClose()
}

func (s *desktopServer) flushClose() {
	if s.closing.Kind != 0 {
		s.tell(s.closing)
		s.closing, s.running, s.ended = capture.Event{}, false, s.closing
	}
}

func (r *desktop) finish() {
	for _, s := range r.servers.all {
		s.flushClose()
		s.flushBridge(true)
	}
}
