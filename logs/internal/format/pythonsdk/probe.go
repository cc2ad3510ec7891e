package pythonsdk

import (
	"bytes"
	"slices"

	"mcpaudit/capture"
)

// Version 2 follows a declined server/discover with initialize, unless it has no older revision in common with the
// server. It then raises the refusal, which tells this log from one that was cut just before the initialize.

// watchForRaisedProbe takes the texts of a line of the application.
//
//	mcp.shared.exceptions.MCPError: Unsupported protocol version
func (r *reader) watchForRaisedProbe(texts [][]byte) {
	x := r.responses.latestFailure
	if x == nil || x.post == nil || x.post.message.Method != "server/discover" || x.at.isBefore(r.latestCall) {
		return
	}
	endsSession := func(text []byte) bool { return bytes.Contains(text, groupWords) || exceptionLine.Match(text) }
	if !r.probeRaised.isSet() && slices.ContainsFunc(texts, endsSession) {
		r.probeRaised = r.here()
	}
}

// stateProbeWasLast takes the end of the log, and states that the client of a raised probe has left.
func (r *reader) stateProbeWasLast() {
	// A call that still waits is another session's, whose client is still there.
	if r.probeRaised.isSet() && len(r.callsThat((*post).isWaiting)) == 0 {
		left := capture.Event{Kind: capture.KindDisconnect, End: capture.EndClientAbort, Flags: capture.Inferred}
		r.state(r.probeRaised, left)
	}
}
