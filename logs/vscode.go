package logs

import (
	"bytes"
	"strings"

	"mcpaudit/capture"
)

var vscodeHost = host{
	name: "vscode",
	// It never resumes a POST's stream, so there is no resumption to hide.
	hidesHTTP: hostHidesHTTP &^ capture.HidesResumption,
	advice:    "In VS Code, run \"Developer: Set Log Level\" and choose Trace, for the server's channel and for the extension host.",
}

// vscode reads the output channel of one MCP server in VS Code.
type vscode struct {
	*stream
	// named is the server that the latest "Starting server" line names.
	named  string
	run    *vscodeRun
	record hostRecord
}

func newVSCode(s *stream) reader { return &vscode{stream: s} }

var vscodeMessages = []struct {
	start string
	from  capture.Side
}{
	{"[editor -> server] ", capture.Client}, {"[server -> editor] ", capture.Server},
	{"[Client Says] ", capture.Client}, {"[Server Says] ", capture.Server},
}

func (r *vscode) read(l *line) bool {
	tags, ok := tagged(l.text)
	if !ok {
		r.record.more(l.text)
		return false
	}
	r.record.flush(r.stream)
	for _, m := range vscodeMessages {
		if payload, ok := bytes.CutPrefix(tags.text, []byte(m.start)); ok {
			r.current(tags).message(payload, m.from)
			return true
		}
	}
	if name, ok := bytes.CutPrefix(tags.text, []byte("Starting server ")); ok && !bytes.HasSuffix(name, []byte(" extension host")) {
		// Many programs say this. The line after it is VS Code's alone.
		r.named = firstWord(string(name))
		return false
	}
	take := r.phrase(tags.text)
	if take == nil {
		return false
	}
	if string(bytes.TrimSpace(tags.text)) == "Connection state: Starting" && r.run != nil {
		r.hostTime(tags.time)
		if r.finish(); r.run.server == r.named {
			r.run.tell(capture.Event{Kind: capture.KindConnect})
		}
		r.run = nil
	}
	run, text := r.current(tags), strings.TrimSpace(string(tags.text))
	if !strings.HasPrefix(text, vscodeWaiting) {
		run.missReminder()
	}
	if strings.HasPrefix(text, "Connection state: Error ") {
		r.record.hold(r.stream, text, run.state)
	} else {
		take(run, text)
	}
	return true
}

func (r *vscode) current(l hostLine) *vscodeRun {
	if r.hostTime(l.time); r.run == nil {
		r.run = &vscodeRun{connection: newConnection(r.stream, &vscodeHost, r.named), server: r.named}
	}
	return r.run
}

const vscodeWaiting = "Waiting for server to respond to `initialize`"

// vscodePhrases are the lines other than messages. Those that are not VS Code's
// own count only after one that is.
var vscodePhrases = []struct {
	start string
	own   bool
	take  func(*vscodeRun, string)
}{
	{"Connection state: ", true, (*vscodeRun).state},
	{vscodeWaiting, true, (*vscodeRun).waiting},
	{"[server stderr]", true, func(r *vscodeRun, text string) {
		r.use(capture.Stdio)
		r.stderr([]byte(strings.TrimPrefix(text, "[server stderr] ")))
	}},
	{"Error reading from async stream", true, func(r *vscodeRun, _ string) { r.use(capture.Streamable) }},
	{"Fetching ", false, (*vscodeRun).fetching},
	{"Fetched ", false, (*vscodeRun).fetched},
	{"Redirect (", false, (*vscodeRun).redirected},
	{"Error connecting to ", false, (*vscodeRun).streamUnreached},
	{"Server command line: ", false, (*vscodeRun).command},
	{"Stopping server ", false, func(r *vscodeRun, _ string) { r.stopping = true }},
	{"Discovered ", false, (*vscodeRun).discovered},
	{"Error reading SSE stream: ", false, (*vscodeRun).streamBroke},
	{"Failed to parse message: ", false, (*vscodeRun).notParsed},
	{"Unexpected 2", false, (*vscodeRun).unexpected},
	{"Received SSE endpoint from a POST", false, func(r *vscodeRun, _ string) { r.fallBack() }},
}

func (r *vscode) phrase(text []byte) func(*vscodeRun, string) {
	for i := range vscodePhrases {
		if p := &vscodePhrases[i]; (p.own || r.run != nil) && startsWith(text, p.start) {
			return p.take
		}
	}
	if r.run != nil && len(text) > 3 && bytes.HasPrefix(text[3:], []byte(" status ")) {
		return (*vscodeRun).status
	}
	return nil
}

func (r *vscode) finish() {
	r.record.flush(r.stream)
	if run := r.run; run != nil {
		run.flushBridge(true)
		if run.flush(true); run.stopping {
			run.tell(run.disconnect(capture.EndClientAbort))
		}
	}
}
