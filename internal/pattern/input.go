// Package pattern finds what many findings have in common: rates, incidents, and
// the few insights that the numbers support. It sees only redacted values, and
// its result does not depend on their order.
package pattern

import (
	"cmp"

	"mcpaudit/rules"
)

// The forms in which a server answers a POST.
const (
	JSON = "json"
	SSE  = "sse"
)

// Group is what like requests have in common. An empty field is unknown.
type Group struct {
	// Start is the beginning of their period, in Unix seconds.
	Start    int64  `json:"start,omitzero"`
	Endpoint string `json:"endpoint,omitzero"`
	// Tool is the tool's name, or else the method.
	Tool   string `json:"tool,omitzero"`
	Client string `json:"client,omitzero"`
	// Reply is [JSON] or [SSE].
	Reply    string         `json:"reply,omitzero"`
	Class    rules.Class    `json:"class"`
	Cause    string         `json:"cause"`
	Severity rules.Severity `json:"severity"`
}

// Compare orders groups by time, and then by their other fields.
func (g Group) Compare(h Group) int {
	return cmp.Or(
		cmp.Compare(g.Start, h.Start), cmp.Compare(g.Endpoint, h.Endpoint), cmp.Compare(g.Tool, h.Tool), cmp.Compare(g.Client, h.Client),
		cmp.Compare(g.Reply, h.Reply), cmp.Compare(g.Cause, h.Cause), cmp.Compare(g.Severity, h.Severity),
	)
}

func stuck(s rules.Severity) bool { return s == rules.SeverityError || s == rules.SeverityWarning }

// Count is the number of requests in a group.
type Count struct {
	Group
	N int
}

// Finding is a request that was not simply answered. Times count from its start, in ms.
type Finding struct {
	// Index is how the caller finds it again.
	Index int
	Group
	Confidence rules.Confidence
	// Session tells it from the requests of other clients.
	Session string
	// Started is in Unix milliseconds, or 0 if it is unknown.
	Started int64
	// Waited is how long it was pending, and Wasted how much of that was in vain.
	Waited, Wasted *float64
	// Lost is when its leg ended, and Idle the silence before that.
	Lost, Idle *float64
}
