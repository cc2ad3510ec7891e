// Package geminichat reads the MCP calls in a chat that Gemini CLI has stored.
package geminichat

import (
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/host"
	"mcpaudit/logs/internal/host/geminicall"
	"mcpaudit/logs/internal/lines"
)

// Dialect is Gemini CLI's chats.
var Dialect = dialect.Dialect{
	Name: "Gemini CLI chat",
	Docs: "Every chat is stored in `~/.gemini/tmp/PROJECT/chats/`. Only the names, times and outcomes of its MCP calls " +
		"are read. It tells the SDK's error from a tool's own, and shows a user's stop. It names no transport, and " +
		"shows no stream that broke. A call's time includes the wait for the user's approval, and overlapping calls " +
		"all end with the last of them.",
	Markers: []string{`"projectHash"`, ` MCP Server)"`, `"error":"MCP tool '`},
	Samples: []string{
		`{"id":"44c656a6","timestamp":"2026-12-29T05:22:11.018Z","type":"gemini","content":"","toolCalls":[{` +
			`"id":"mcp_inventory_lookup_1798521730997_0","name":"mcp_inventory_lookup","args":{"query":"bolts"},` +
			`"status":"success","timestamp":"2026-12-29T05:22:14.051Z","displayName":"lookup (inventory MCP Server)"}]}`,
	},
	Writer:     dialect.Client,
	Shows:      host.HistoryShows,
	OutOfOrder: true,
	New: func(stream *dialect.Stream) dialect.Reader {
		return &reader{stream: stream, history: host.NewHistory(stream, &host.GeminiCLI)}
	},
}

type reader struct {
	stream  *dialect.Stream
	history *host.History
	// latest is the id of the model's latest message. One is written again whenever it changes.
	latest string
}

// Read takes a line of a chat, or a whole one as versions before 2026 stored it.
func (r *reader) Read(line *lines.Line) bool {
	isHead := line.Has("projectHash") && line.Has("sessionId")
	if isHead || (line.Str("type") == "gemini" && line.Has("toolCalls")) {
		r.stream.Monopolize()
	}
	if !isHead {
		return r.readMessage(line)
	}
	took := false
	for message := range line.Elements("messages") {
		if r.readMessage(message) {
			took = true
		}
	}
	return took
}

func (r *reader) readMessage(message *lines.Line) bool {
	if message.Str("type") == "user" {
		return r.readResults(message)
	}
	if message.Str("type") != "gemini" {
		return false
	}
	if id := message.Str("id"); id != r.latest {
		r.latest = id
		r.history.MoveOn()
	}
	took := false
	for call := range message.Elements("toolCalls") {
		if r.readCall(message, call) {
			took = true
		}
	}
	return took
}

func (r *reader) readCall(message, record *lines.Line) bool {
	server, tool, isMCP := geminicall.Names(record.Str("displayName"))
	// The record of a cancelled call has lost its display name.
	if !isMCP && r.history.Find(record.Str("id")) == nil {
		return false
	}
	outcome, text := geminicall.Read(record.Str("status"), record, "result")
	// The time is that of the status. Where only the last status is stored, the message's has to do for the start.
	at := r.placeOf(record.Number, record.Str("timestamp"))
	start := at
	if outcome != geminicall.Pending {
		start = r.placeOf(record.Number, message.Str("timestamp"))
	}
	call := r.history.Begin(start, record.Str("id"), server, tool)
	if call == nil {
		return true
	}
	switch outcome {
	case geminicall.Returned:
		r.history.Return(at, call)
	case geminicall.ToolError:
		r.history.Settle(at, call, host.ToolError(text))
	case geminicall.Failed:
		r.history.Fail(at, call, host.ReadError(text))
	case geminicall.Stopped:
		r.history.Stop(at, call)
	case geminicall.NotSent:
		r.history.Discard(call)
	}
	return true
}

// readResults takes the failures in the message that gives the model its results. They are news where a chat is cut.
func (r *reader) readResults(message *lines.Line) bool {
	took := false
	for part := range message.Elements("content") {
		result := part.Object("functionResponse")
		tool, text, failed := geminicall.ReadFailure(lines.Scalar(result.Path("response.error")))
		if !failed {
			continue
		}
		took = true
		at := r.placeOf(message.Number, message.Str("timestamp"))
		if call := r.history.Begin(dialect.Place{Line: at.Line}, result.Str("id"), "", tool); call != nil {
			r.history.Fail(at, call, host.ReadError(text))
		}
	}
	return took
}

func (r *reader) placeOf(line int, timestamp string) dialect.Place {
	place := dialect.Place{Line: line}
	if timestamp != "" {
		place.Time, _ = r.stream.ParseTime(timestamp)
		r.stream.Reach(place.Time)
	}
	return place
}

func (r *reader) Finish() { r.history.Finish() }
