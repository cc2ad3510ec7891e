package catalog

import (
	"cmp"
	"regexp"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// A JSON-RPC error is not always the server's answer. This file finds those that an SDK, a bridge or a gateway made up.

// The codes of the errors that the TypeScript client makes up, and two of JSON-RPC's own.
const (
	codeTimeout    = -32001
	codeClosed     = -32000
	codeParseError = -32700
	codeInternal   = -32603
)

// Connection close
var cutClosed = regexp.MustCompile(`^Connection c(?:l|lo|los|lose)?$`)

// readAnswer tells a JSON-RPC error that the server sent from one that was made up on the way.
func (r *Reading) readAnswer(whole string, depth int) {
	if r.adoptMadeUp(r.Code, depth) {
		return
	}
	if r.Code == codeClosed && cutClosed.MatchString(r.Text) {
		// A paste may be cut off within the client's own words.
		r.Fact = Closed
	}
	if r.Code != codeTimeout {
		return
	}
	// The client wraps any reason for an abort in this code, and a server may use it too.
	switch meaningOfWords(r.Text) {
	case capture.MeansTimeout:
		r.Fact = TimedOut
	case capture.MeansAbort, capture.MeansDefaultAbort:
		r.Fact = Aborted
	default:
		r.Inferred = true
		return
	}
	r.Text = clip(whole)
}

// adoptMadeUp replaces an answer with this code by the failure that it stands for, and reports whether there is one.
func (r *Reading) adoptMadeUp(code, depth int) bool {
	inner, isMadeUp := readMadeUp(code, r.Text, depth)
	switch {
	case isMadeUp:
		r.adopt(inner)
	case inner.mayBeBridges(code):
		// A server may use the code for a failure of its own.
		r.Fact = UpstreamFailed
		r.Inferred = true
	default:
		return false
	}
	r.Code = cmp.Or(r.Code, code)
	return true
}

// readMadeUp reads the message of a JSON-RPC error, and reports whether an SDK, a bridge or a
// gateway wrote it, and not the server.
func readMadeUp(code int, message string, depth int) (Reading, bool) {
	inner, found := readMessage(message, depth+1)
	if !found {
		return inner, false
	}
	isMCP := inner.Writer == OnlyMCP
	switch fact := inner.Fact; {
	case strings.HasPrefix(message, "mcp-remote: "), strings.HasPrefix(message, "mcp-leg-guard: "):
		// The bridge or the guard is the client here, so its own error names what happened.
		inner.Writer = OnlyMCP
	case fact == LegEnded && isMCP && inner.Leads:
	case fact == UpstreamTimedOut, fact == TimedOut && (isMCP || (code == codeTimeout && inner.Writer == MostlyMCP)):
		inner.Fact = UpstreamTimedOut
	case isMCP && fact.failsRequest():
		// Whoever quotes an MCP client's failure is a gateway, whatever it puts in front.
		inner.Fact = UpstreamFailed
	case !inner.Leads:
		return inner, false
	case fact == UpstreamFailed:
	case inner.Entry.isMadeUpAs(code, message):
		// The SDK is the bridge's, and the HTTP that it saw is the next hop's.
		inner.Fact = UpstreamFailed
		inner.SDK = 0
		inner.Transport = 0
		inner.Status = 0
		inner.Text = clip(message)
	case (fact == Closed || fact == NotSent) && inner.Entry.SDK != capture.Rust:
		inner.Fact = UpstreamFailed
	default:
		return inner, false
	}
	return inner, true
}

// isMadeUpAs reports whether an error whose message starts with the entry's text is the one that an SDK makes up.
// A bridge may change the code, so the bare text counts under any. With more words it may be a server's own.
func (e *Entry) isMadeUpAs(code int, message string) bool {
	return e.MadeUpCode != 0 && (code == e.MadeUpCode || strings.HasSuffix(message, e.Marker))
}

// mayBeBridges reports whether the message of a JSON-RPC error with this code reads like a bridge's own failure.
// supergateway puts whatever its client throws under -32000, and the SDKs' servers give -32603 to what a handler throws.
//
//	MCP error -32000: fetch failed
func (r *Reading) mayBeBridges(code int) bool {
	gotNoUsableBody := r.Leads && (r.Fact == Unreadable || r.Fact == HTTPTimedOut)
	return code == wire.CodeServerError && (r.isFailedFetch() || gotNoUsableBody)
}

// isFailedFetch reports whether the whole text is that of an HTTP request which got no response, or no whole one.
func (r *Reading) isFailedFetch() bool { return (r.Leads && r.Fact == Unreachable) || r.isBareBreak() }
