// Package opencode reads the MCP calls in a session that opencode has exported, or in the rows of its database, and
// the failed requests in its log.
package opencode

import (
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/host"
	"mcpaudit/logs/internal/lines"
)

// Dialect is opencode's sessions.
var Dialect = dialect.Dialect{
	Name: "opencode",
	Docs: "Scan the database, `~/.local/share/opencode/opencode.db`, also while opencode runs, or the output of " +
		"`opencode export SESSION`. Only the names, times and outcomes of tool calls are read. They name no " +
		"transport, and show no stream that broke. The errors of resources and prompts are in `log/opencode.log` beside " +
		"the database.\n\n" +
		"Nothing marks a tool as an MCP tool, or says where its server's name ends. Every tool with `_` in its name " +
		"counts, but for opencode's own, and the report gives the whole name. A tool's own error is stored like the " +
		"host's, so an error in unknown words is `likely` an answer. So is a list of resources, which counts as " +
		"completed even if its request failed. A list of Zod's issues is `malformed-response`, `likely`, if it is about " +
		"a JSON-RPC message or a member of the method's result, such as `structuredContent`.",
	Markers: append([]string{`"sessionID"`}, failureMarkers...),
	Samples: []string{
		`{"type":"tool","tool":"inventory_lookup","callID":"toolu_02","state":{"status":"error",` +
			`"error":"MCP error -32001: Request timed out","time":{"start":1798522233051,"end":1798522293055}},` +
			`"sessionID":"ses_d3fb8b183ffe4ngEE10iP5mkdO","messageID":"msg_2c0475e4f001xjx43F8NQuxe4m"}`,
	},
	Writer:     dialect.Client,
	Shows:      host.HistoryShows,
	OutOfOrder: true,
	Lists:      []lines.List{{Name: "messages", FirstMember: "info"}},
	New: func(stream *dialect.Stream) dialect.Reader {
		return &reader{stream: stream, history: host.NewHistory(stream, &program), running: map[string]running{}}
	},
}

var program = host.Program{
	Advice:         "opencode logs no messages at any level. " + host.UseRecorder,
	TimeoutSetting: "the server's timeout in opencode.json",
	OnLostLeg: "opencode waits out its timeout, 60 s by default, once a response stream is lost " +
		"(measured on 1.19.5).",
}

// ownTools are the tools of opencode itself that have a name like an MCP tool's.
var ownTools = map[string]bool{
	"apply_patch": true, "plan_enter": true, "plan_exit": true, "lsp_diagnostics": true, "lsp_hover": true,
}

type reader struct {
	stream  *dialect.Stream
	history *host.History
	// running has the calls of each session that have no outcome.
	running map[string]running
	// servers have the requests that the log shows to have failed.
	servers dialect.Roster[host.Calls]
}

type running struct {
	// message is the one that holds the calls.
	message string
	calls   []*host.StoredCall
}

// Read takes a whole export, one of its messages, a part, an event of opencode run --format json, or a line of the log.
func (r *reader) Read(line *lines.Line) bool {
	switch {
	case !line.IsJSON:
		return r.readLogFile(line)
	case line.Has("messages") && isSessionID(line.Path("info.id")):
		r.stream.Monopolize()
		return r.readEach(line, "messages", r.readMessage)
	case line.Has("parts") && isSessionID(line.Path("info.sessionID")):
		r.stream.Monopolize()
		return r.readMessage(line)
	case !isSessionID(line.Raw("sessionID")):
		return false
	case line.Has("part"):
		r.stream.Monopolize()
		return r.readPart(line.Object("part"))
	case line.Has("messageID") && line.Has("type"):
		r.stream.Monopolize()
		return r.readPart(line)
	}
	return false
}

func isSessionID(raw []byte) bool { return lines.StartsWith(raw, `"ses_`) }

// readEach reports whether read took any element of a list.
func (r *reader) readEach(parent *lines.Line, list string, read func(*lines.Line) bool) bool {
	took := false
	for element := range parent.Elements(list) {
		if read(element) {
			took = true
		}
	}
	return took
}

func (r *reader) readMessage(message *lines.Line) bool {
	return r.readEach(message, "parts", r.readPart)
}

func (r *reader) readPart(part *lines.Line) bool {
	session := part.Str("sessionID")
	message := part.Str("messageID")
	r.moveOn(session, message)
	tool := lines.FirstWord(part.Str("tool"))
	if part.Str("type") != "tool" || !strings.Contains(tool, "_") || ownTools[tool] {
		return false
	}
	state := part.Object("state")
	status := state.Str("status")
	if status == "pending" {
		// The model was still writing the arguments.
		return false
	}
	// Some providers number the calls of each message from the start.
	key := session + " " + message + " " + part.Str("callID")
	call := r.history.Begin(r.placeOf(part, state.Path("time.start")), key, "", tool)
	if call == nil {
		return true
	}
	call.Method = host.ResourceMethods[tool]
	if status == "running" {
		r.running[session] = running{message: message, calls: append(r.running[session].calls, call)}
		return true
	}
	r.settle(r.placeOf(part, state.Path("time.end")), call, status, state.Str("error"))
	return true
}

func (r *reader) settle(at dialect.Place, call *host.StoredCall, status, failure string) {
	switch {
	case status == "completed" && call.IsList():
		r.history.ReturnList(at, call)
	case status == "completed":
		r.history.Return(at, call)
	case status != "error":
		r.history.Settle(at, call, capture.Event{Kind: capture.KindOpaque})
	case lines.StartsWith(failure, "Tool execution aborted", "Tool execution interrupted"):
		r.history.Stop(at, call)
	case lines.StartsWith(strings.TrimPrefix(failure, "Error: "), "The user rejected ", "The user has specified a rule "):
		r.history.Discard(call)
	case strings.HasPrefix(failure, "Failed to read MCP resource"):
		// The host says this of any failure, and adds only the resource's name.
		r.history.Fail(at, call, host.Error{})
	default:
		r.history.FailOrToolError(at, call, failure)
	}
}

// placeOf reads a time in epoch milliseconds.
func (r *reader) placeOf(part *lines.Line, raw []byte) dialect.Place {
	place := dialect.Place{Line: part.Number}
	if text := lines.Scalar(raw); text != "" {
		place.Time, _ = r.stream.ParseTime(text)
		r.stream.Reach(place.Time)
	}
	return place
}

// moveOn ends the calls that a session has left behind. One stays "running" for ever if opencode is stopped.
func (r *reader) moveOn(session, message string) {
	left, found := r.running[session]
	if !found || left.message == message {
		return
	}
	delete(r.running, session)
	for _, call := range left.calls {
		r.history.Abandon(call)
	}
}

// longestWait is far beyond opencode's timeout. Another session that goes on so much later shows no waiting.
const longestWait = time.Hour

func (r *reader) Finish() {
	for _, call := range r.history.Open() {
		wait, timed := r.stream.Last().Since(call.Start.Time)
		if timed && wait > longestWait {
			r.history.Abandon(call)
		}
	}
	r.history.Finish()
	for _, server := range r.servers.All() {
		server.Finish()
	}
}
