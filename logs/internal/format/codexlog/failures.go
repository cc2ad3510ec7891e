package codexlog

import (
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/host"
)

// failures follows the calls that no trace shows.
type failures struct {
	stream  *dialect.Stream
	servers dialect.Roster[host.Calls]
	// surplus says, for each SERVER/TOOL, how many more errors the log has had than the terminal.
	surplus map[string]int
}

func newFailures(stream *dialect.Stream) *failures {
	return &failures{stream: stream, surplus: map[string]int{}}
}

// medium is where an error was written. The stderr of codex exec has each in both, in either order.
type medium int

const (
	inLog      medium = 1
	onTerminal medium = -1
)

// readFailure takes the error of a call:
//
//	tool call error: tool call failed for `inventory/lookup`\n\nCaused by:\n    Transport closed
func (r *reader) readFailure(at dialect.Place, text string, where medium) {
	name := "/"
	if match := callError.FindStringSubmatch(text); match != nil {
		name = match[1]
	}
	surplus := r.failures.surplus[name]
	r.failures.surplus[name] += int(where)
	isSecondCopy := surplus*int(where) < 0
	if isSecondCopy {
		return
	}
	err := host.ReadCodexError(text)
	r.trace.learnName(name)
	if r.trace.fail(at, name, err) {
		return
	}
	if r.trace.hasLostServer && err.Fact == catalog.Closed {
		// The call was never sent, and is the aftermath of one that the trace shows.
		return
	}
	server, tool := r.failures.server(name)
	if server.Waits(tool) {
		server.Fail(at, server.Find(at, tool, host.Unknown, err.Clue()), err)
		return
	}
	server.Fail(at, server.Implied(at.Ago(err.Took()), "tools/call", tool), err)
}

func (f *failures) server(name string) (server *host.Calls, tool string) {
	name, tool, _ = strings.Cut(name, "/")
	return f.servers.Get(name, func() *host.Calls { return host.NewCalls(f.stream, &host.Codex, name) }), tool
}

func (f *failures) start(at dialect.Place, name string) {
	server, tool := f.server(name)
	server.Start(at, tool, "")
}

func (f *failures) answer(at dialect.Place, name string, inDoubt bool) {
	server, tool := f.server(name)
	if inDoubt && f.surplus[name] > 0 {
		// The log has had its error.
		return
	}
	answer := capture.Event{Kind: capture.KindResult}
	if inDoubt {
		answer.Flags = capture.Inferred
	}
	server.Settle(at, server.Find(at, tool, host.Unknown, inflight.Answer), answer)
}

func (f *failures) interrupt(at dialect.Place) {
	for _, server := range f.servers.All() {
		for _, call := range server.Waiting() {
			server.Stop(at, call, false)
		}
	}
}

func (f *failures) finish() {
	for _, server := range f.servers.All() {
		server.Finish()
	}
}
