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
