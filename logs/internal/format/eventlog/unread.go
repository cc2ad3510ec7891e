package eventlog

import (
	"slices"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
)

// Some clients read a response of type Application/JSON or application/json-rpc, and others know only the exact types.
// A logger that wraps fetch cannot tell which its client is, so it marks the response as unread, and logs the read if one comes.

// unreadResponse is the start of such a response, which is held until it is known how the client took it.
type unreadResponse struct {
	lane    *dialect.Lane
	headers capture.Event
	// sentType is its media type, in the letters in which it was sent.
	sentType string
}

// maxUnread is far more responses than a client gets before it starts to read the first.
const maxUnread = 256

// readUnread reads the mark on a response:
//
//	{"mcp_event":"headers","id":1,"status":200,"content_type":"Application/JSON","unread":true}
func (n *entry) readUnread(f *fields) {
	if string(f.unread) != "true" {
		return
	}
	sentType, _, _ := strings.Cut(f.word(f.contentType), ";")
	sentType, _, _ = strings.Cut(sentType, ",")
	n.unreadType = strings.TrimSpace(sentType)
}

func (r *events) holdUnread(c *client, n *entry) {
	if len(c.unread) == maxUnread {
		r.stateRefused(c.unread[0])
		c.unread = slices.Delete(c.unread, 0, 1)
	}
	lane := r.laneOf(c, &n.fact)
	c.unread = append(c.unread, unreadResponse{lane: lane, headers: n.fact, sentType: strings.Clone(n.unreadType)})
}

// releaseUnread states a held response before the next event of its call, since equal times keep the order in which
// they are stated. Whatever comes of a body shows that the client has read it.
func (r *events) releaseUnread(c *client, n *entry) {
	at := slices.IndexFunc(c.unread, func(response unreadResponse) bool { return response.headers.ID == n.fact.ID })
	if at < 0 {
		return
	}
	response := c.unread[at]
	c.unread = slices.Delete(c.unread, at, at+1)
	switch n.kind {
	case "body_read", "progress", "response", "dropped":
		response.lane.Emit(capture.Server, response.headers)
	case "cancel":
		r.stateRefused(response)
		// The call had failed by then. A client that closes fires the signals of all its fetches.
		n.fact = capture.Event{}
	default:
		r.stateRefused(response)
	}
}

// stateRefused states a response under the type that its client saw, which is none that it knows. That is inferred,
// since the log may have lost the line of the read.
func (r *events) stateRefused(response unreadResponse) {
	r.stream.Note("The client left a response unread for its Content-Type. " +
		"Have the server send application/json or text/event-stream, once and in lower case.")
	headers := response.headers
	headers.ContentType = response.sentType
	headers.Flags |= capture.Inferred
	response.lane.Emit(capture.Server, headers)
	if headers.ContentType == capture.EventStream || wire.IsJSON(headers.ContentType) {
		// Other clients read this type, so only the caller's failure stands for the refusal.
		inferFailure(response.lane, &headers, capture.FailedContentType)
	}
}
