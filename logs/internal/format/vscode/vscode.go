// Package vscode reads the output channel of one MCP server in VS Code.
//
// The lines are those of extHostMcp.ts, mcpServerRequestHandler.ts and mcpServerConnection.ts in
// https://github.com/microsoft/vscode.
package vscode

import (
	"bytes"
	"regexp"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/host"
	"mcpaudit/logs/internal/lines"
)

// Dialect is VS Code's output channel of an MCP server.
var Dialect = dialect.Dialect{
	Name: "VS Code",
	Docs: "Each server has an output channel, `MCP: NAME`, which can be saved from the Output view. At the default " +
		"level it shows only the handshake and failures. Run **Developer: Set Log Level** and choose Trace, for that " +
		"channel and for the extension host, then restart the server.\n\n" +
		"VS Code sets no timeout, so a hang ends with the user's Stop. It never logs a stream's clean end. A " +
		"cancellation after 3 s or more over HTTP is therefore only `likely`, with `leg-lost` among the candidates. " +
		"A response line names no request: where several were out and their answers do not tell them apart, the " +
		"verdict is `likely`. `Error reading from async stream` and a 405 to the GET are about the standalone stream, " +
		"and give no finding.",
	Markers: markers(),
	Samples: []string{
		`2025-12-16 10:12:44.301 [debug] [editor -> server] {"jsonrpc":"2.0","id":2,"method":"tools/call",` +
			`"params":{"name":"lookup"}}
2025-12-16 10:13:44.420 [warning] Error reading SSE stream: TypeError: terminated`,
		"2025-12-16 10:12:49.301 [info] Waiting for server to respond to `initialize` request...",
	},
	Writer: dialect.Client,
	// It never resumes a POST's stream, so there is no resumption to hide.
	Shows:   dialect.Messages | dialect.Failures | dialect.Resumption | dialect.Aborts,
	MayShow: dialect.HTTP,
	New: func(stream *dialect.Stream) dialect.Reader {
		return &reader{stream: stream, named: serverOfPath(stream.Path())}
	},
}

var program = host.Program{
	Advice: `In VS Code, run "Developer: Set Log Level" and choose Trace, for the server's channel and for the ` +
		"extension host.",
	OnLostLeg: "VS Code sets no timeout, so once a response stream is lost it waits until the user stops the call " +
		"(read in its source).",
}

// messagePrefixes stand before a JSON-RPC message. The last two are from builds of March 2025.
var messagePrefixes = []struct {
	start  string
	sender capture.Side
}{
	{"[editor -> server] ", capture.Client}, {"[server -> editor] ", capture.Server},
	{"[Client Says] ", capture.Client}, {"[Server Says] ", capture.Server},
}

// phrase is how a line other than a message starts, and what to make of its whole text.
type phrase struct {
	start string
	take  func(r *run, at dialect.Place, text string)
}

const (
	statePhrase    = "Connection state: "
	reminderPhrase = "Waiting for server to respond to `initialize`"
	startingPhrase = "Starting server "
	stoppingPhrase = "Stopping server "
	sendingPhrase  = " status sending message to "
)

// ownPhrases are VS Code's alone.
var ownPhrases = []phrase{
	{statePhrase, (*run).changeState},
	{reminderPhrase, (*run).remind},
	{"[server stderr]", (*run).readStderr},
	{"Error reading from async stream", (*run).idleStreamBroke},
	// The Python SDK has these words too, with errors of its own.
	{"Error reading SSE stream: TypeError", (*run).streamBroke},
}

// commonPhrases count only after a line that is VS Code's.
var commonPhrases = []phrase{
	{"Fetching ", (*run).fetching},
	{"Fetched ", (*run).fetched},
	{"Redirect (", (*run).redirected},
	{"Error connecting to ", (*run).streamUnreached},
	{"Server command line: ", func(r *run, _ dialect.Place, text string) { r.Command(text) }},
	{stoppingPhrase, (*run).beginStop},
	{"Discovered ", (*run).discovered},
	{"Error reading SSE stream: ", (*run).streamBroke},
	{"Failed to parse message: ", (*run).notParsed},
	{"Unexpected 2", (*run).unexpectedType},
	{"Received SSE endpoint from a POST", func(r *run, at dialect.Place, _ string) { r.fallBack(at) }},
}

// ownAgent is among the headers of a "Fetching" line, with which an excerpt may start.
const ownAgent = `"user-agent":"Visual Studio Code/`

func markers() []string {
	all := []string{startingPhrase, sendingPhrase, ownAgent}
	for _, prefix := range messagePrefixes {
		all = append(all, prefix.start)
	}
	for _, p := range ownPhrases {
		all = append(all, p.start)
	}
	return all
}

type reader struct {
	stream *dialect.Stream
	// named is the server that the latest "Starting server" line names, or else the file's name.
	named string
	// sawStart says that it is such a line.
	sawStart  bool
	run       *run
	longError host.LongError
}

func (r *reader) Read(line *lines.Line) bool {
	tagged, ok := host.SplitTagged(line.Text)
	if !ok {
		return r.longError.Add(line.Text)
	}
	r.longError.Flush()
	for _, prefix := range messagePrefixes {
		if payload, ok := bytes.CutPrefix(tagged.Text, []byte(prefix.start)); ok {
			host.Stamp(r.stream, tagged.Time)
			r.currentRun().readMessage(r.stream.Here(), prefix.sender, payload)
			return true
		}
	}
	name, isStart := bytes.CutPrefix(tagged.Text, []byte(startingPhrase))
	if isStart && !bytes.HasSuffix(name, []byte(" extension host")) {
		// Many programs say this. The line after it is VS Code's alone.
		r.named = lines.FirstWord(string(name))
		r.sawStart = true
		return false
	}
	return r.readPhrase(tagged)
}

func (r *reader) readPhrase(tagged host.Tagged) bool {
	take := r.findPhrase(tagged.Text)
	if take == nil {
		return false
	}
	text := strings.TrimSpace(string(tagged.Text))
	isStart := text == statePhrase+"Starting"
	isAppended := isStart && r.goesBack(tagged)
	host.Stamp(r.stream, tagged.Time)
	if isStart {
		r.restart(isAppended)
	}
	current := r.currentRun()
	if !strings.HasPrefix(text, reminderPhrase) {
		current.checkReminders(r.stream.Here())
	}
	r.longError.Hold(r.stream.Here(), text, func(at dialect.Place, text string) { take(current, at, text) })
	if !strings.HasPrefix(text, statePhrase+"Error ") {
		r.longError.Flush()
	}
	return true
}

func (r *reader) findPhrase(text []byte) func(*run, dialect.Place, string) {
	for _, p := range ownPhrases {
		if lines.StartsWith(text, p.start) {
			return p.take
		}
	}
	afterStatus := text[min(len(text), len("404")):]
	if lines.StartsWith(afterStatus, sendingPhrase) || (r.run != nil && lines.StartsWith(afterStatus, " status ")) {
		return (*run).failingStatus
	}
	isOwn := r.run != nil || bytes.Contains(text, []byte(ownAgent))
	for _, p := range commonPhrases {
		if isOwn && lines.StartsWith(text, p.start) {
			return p.take
		}
	}
	return nil
}

func (r *reader) currentRun() *run {
	if r.run == nil {
		r.run = &run{Connection: host.NewConnection(r.stream, &program, r.named), stream: r.stream, server: r.named}
		r.run.mix.isNamed = r.sawStart
		r.stream.FollowAll()
	}
	return r.run
}

// goesBack reports whether a line is older than the one before it, as where one log was appended to another.
func (r *reader) goesBack(tagged host.Tagged) bool {
	if len(tagged.Time) == 0 {
		return false
	}
	written, ok := r.stream.ParseTime(string(tagged.Time))
	return ok && written.Nano < r.stream.Last().Nano-int64(time.Second)
}

func (r *reader) restart(isAppended bool) {
	if r.run == nil {
		return
	}
	overlaps := !isAppended && r.run.overlaps(r.named)
	if overlaps && r.run.isWaiting() {
		r.run.markMixed()
	}
	r.run.finish()
	if r.run.server == r.named {
		r.run.Emit(capture.Event{Kind: capture.KindConnect})
	}
	r.run = nil
	if overlaps {
		r.currentRun().markMixed()
	}
}

func (r *reader) Finish() {
	r.longError.Flush()
	if r.run != nil {
		r.run.finish()
	}
}

// Code/logs/20260326T180421/window1/mcpServer.mcp.config.usrlocal.inventory.log
var fileName = regexp.MustCompile(`mcpServer\.mcp\.config\.\w+\.([^/\\]+)\.log$`)

func serverOfPath(path string) string {
	match := fileName.FindStringSubmatch(path)
	if match == nil {
		return ""
	}
	return match[1]
}
