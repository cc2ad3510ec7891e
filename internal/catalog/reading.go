package catalog

import (
	"time"

	"mcpaudit/capture"
)

// Reading is what one error says. Fields that it does not state are zero.
type Reading struct {
	// Entry is the innermost entry that matched.
	Entry *Entry
	// Fact is the entry's, unless a code, a frame or a cause says more.
	Fact Fact
	// Writer is the entry's, or OnlyMCP where a frame or an outer error is MCP's.
	Writer Writer
	// Start is where the outermost known text begins in the message.
	Start int
	// Leads says that only class names such as "TypeError: " come before Start, so
	// that the message is this error, and does not merely quote it.
	Leads bool
	// Inferred says that Fact is the usual reading of the text, and not the only one.
	Inferred bool

	Method, Tool, Server string
	ID                   capture.ID
	SDK                  capture.SDK
	Transport            capture.Transport
	// Status is the HTTP status, and Code the JSON-RPC error code.
	Status, Code int
	// ContentType is the media type of a response that had the wrong one.
	ContentType string
	// Wait is the limit that ran out.
	Wait time.Duration
	// Text is the part worth keeping: a body's own message, or else the error's. It can hold secrets.
	Text string

	// OfConnection says that a refusal has closed the Go client's whole connection. It may be that of the GET which
	// was to resume this call's stream, or that of another call's POST.
	OfConnection bool

	// mayBeAnswer says that the words fit the server's JSON-RPC error about its own backend as well as Fact.
	mayBeAnswer bool
	// ofBridge says that a bridge has quoted the error as its own, so that it is no server's answer.
	ofBridge bool
	// hidesBody says that the text of a refusal does not quote the response's body.
	hidesBody bool
	// means is what a refusal says without words.
	means capture.Meaning
	// answer is the kind of a LateAnswer's message, if it could be read.
	answer capture.Kind
}
