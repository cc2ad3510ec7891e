package catalog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"mcpaudit/capture"
)

// Many errors wrap another, which they give as their reason. This file decides what the two say together.

// readReason lets the error that a wrapper quotes decide, if it is known.
func (r *Reading) readReason(reason string, depth int) {
	inner, found := readMessage(reason, depth+1)
	// What the server answered can mention anything, such as its own fetch that failed.
	mayBeQuote := r.Fact == Answered && !inner.Leads && inner.Writer != OnlyMCP
	if !found || mayBeQuote {
		r.Text = cmp.Or(clip(reason), r.Text)
		return
	}
	// The wrapper says that a request failed, which the inner text alone may leave open.
	inner.ofBridge = inner.ofBridge || r.Fact == UpstreamFailed
	if r.Entry.HidesWhoseReason && inner.mayBeOfBackend() {
		inner.Inferred = true
		// A handshake has failed either way, and seldom calls a backend.
		inner.mayBeAnswer = r.Method != "initialize" && !postToMCP.MatchString(reason)
	}
	switch {
	case inner.Fact == TimedOut && r.Fact == UpstreamFailed:
		inner.Fact = UpstreamTimedOut
	case inner.Fact == Unreadable:
		inner.Fact = AnswerUnreadable
		// The Go client closes a pipe over any line that is no message, such as a server's stray text.
		inner.Inferred = inner.Inferred || (r.SDK == capture.Go && r.Transport == 0)
	case inner.Fact == ChannelBroke && r.Method == "initialize", inner.isBareBreak() && r.Fact == UpstreamFailed:
		inner.Fact = Unreachable
		inner.Inferred = true
	case inner.Fact == StreamBroke || inner.Fact == ChannelBroke:
		inner.Fact = LegBroke
		inner.Inferred = true
	case inner.Fact == StreamNotOpened, r.Fact == UpstreamFailed && inner.Fact.failsNoRequest():
		return
	case r.Entry.ID == "go-closed" && inner.Fact == Refused && inner.Transport == capture.Streamable:
		// The GET that resumes a call's stream fails in the words of its POST.
		inner.OfConnection = !strings.HasPrefix(inner.Method, "notifications/")
	}
	r.adopt(inner)
}

// adopt replaces r by an inner error, and keeps what only the outer one says.
func (r *Reading) adopt(inner Reading) {
	inner.Start = r.Start
	inner.Leads = r.Leads
	inner.Writer = min(inner.Writer, r.Writer)
	inner.Method = cmp.Or(inner.Method, r.Method)
	inner.Tool = cmp.Or(inner.Tool, r.Tool)
	inner.Server = cmp.Or(inner.Server, r.Server)
	inner.SDK = cmp.Or(r.SDK, inner.SDK)
	inner.Transport = cmp.Or(inner.Transport, r.Transport)
	*r = inner
}

// postToMCP is the client's own POST, or else a gateway's to the server behind it:
//
//	Post "https://tools.example.com/mcp": EOF
var postToMCP = regexp.MustCompile(`^Post \\?"http[^"]*/(?:mcp|sse)/?\\?"`)

// hidingSDKs are the clients behind the entries with [Entry.HidesWhoseReason].
var hidingSDKs = []capture.SDK{capture.Go, capture.Python, capture.Python2}

// mayBeOfBackend reports whether a server may say the text of its own backend. It is then a runtime's, or has
// common words such as "Unauthorized" that are listed for a client of another language.
func (r *Reading) mayBeOfBackend() bool {
	if r.Writer != Anyone || r.ofBridge {
		return false
	}
	return r.Entry.SDK == 0 || (r.Fact.IsPostFailure() && !slices.Contains(hidingSDKs, r.Entry.SDK))
}

// isBareBreak reports whether the text is only Node's word for a body that broke off. The official TypeScript clients
// add their own to that of a stream, so from them it is of a JSON response.
func (r *Reading) isBareBreak() bool { return r.Leads && r.Entry.ID == "js-terminated" }
