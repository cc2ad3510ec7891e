// Package mcpproxy reads the output of mcp-proxy, the bridge on npm that serves a stdio server over HTTP.
// It was checked against mcp-proxy 6.11.8.
package mcpproxy

import (
	"bytes"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

const prefix = "[mcp-proxy] "

// Dialect is mcp-proxy's output.
var Dialect = dialect.Dialect{
	Name: "mcp-proxy",
	Docs: "The bridge of that name on npm logs no messages, so alone its output lists no request. It does say when " +
		"its server exited, after that server's own stderr. Scan it with the client's log and `--join`: a call that " +
		"got the bridge's `Connection closed` then has the exit, or the lack of memory, as its trigger.",
	Markers: []string{prefix},
	Samples: []string{
		"[mcp-proxy] establishing new SSE stream for session e48537ca\n" +
			"[mcp-proxy] the upstream server exited; shutting down so a supervisor can restart the proxy",
	},
	Writer: dialect.Proxy,
	Shows:  dialect.Protocol,
	New:    func(s *dialect.Stream) dialect.Reader { return reader{s} },
}

var serverExit = &capture.Trigger{Kind: capture.TriggerServerExit, What: "the server behind mcp-proxy exited"}

type reader struct{ stream *dialect.Stream }

func (r reader) Read(line *lines.Line) bool {
	_, message, found := bytes.Cut(line.Text, []byte(prefix))
	if !found || line.IsJSON {
		return false
	}
	r.stream.Note("mcp-proxy logs no requests. Scan its output together with the client's log, with --join.")
	// [mcp-proxy] the upstream server exited; shutting down so a supervisor can restart the proxy
	if lines.StartsWith(message, "the upstream server exited") {
		r.stream.StampFound(line)
		lane := r.stream.Lane("mcp-proxy", dialect.LaneInfo{})
		lane.Emit(capture.Server, capture.Event{Kind: capture.KindServerDown, Trigger: serverExit})
	}
	return true
}
