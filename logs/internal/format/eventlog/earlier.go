package eventlog

import (
	"net/http"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
)

// A log may begin after a call's stream has ended. The first response that it has for that call is then a resuming
// GET's, and its line looks just like that of a POST:
//
//	{"mcp_seq":15,"mcp_event":"headers","client":"926cd529","id":1,"status":404,"content_type":"text/plain"}

// knownCalls tells the calls of one client whose POST the log shows from those that were sent before it began.
type knownCalls struct {
	// hasAll says that no call from before the log is left to expect.
	hasAll bool
	ids    map[capture.ID]bool
	// firstRefusals holds the first failing response of each other call.
	firstRefusals map[capture.ID]capture.Event
}

// maxKnownCalls is far more calls than a client starts while it tries to resume an earlier one.
const maxKnownCalls = 4096

func (k *knownCalls) add(id capture.ID) {
	if k.ids == nil {
		k.ids = map[capture.ID]bool{}
	}
	k.ids[id] = true
	if len(k.ids) == maxKnownCalls {
		*k = knownCalls{hasAll: true}
	}
}

// doubtEarlierCall marks a response as inferred if the log does not show whether it is the POST's or a resuming GET's.
func (r *events) doubtEarlierCall(c *client, n *entry) {
	e := &n.fact
	if c.known.hasAll || !e.ID.Known() {
		return
	}
	startsStream := n.kind == "headers" && e.Status == http.StatusOK && e.ContentType == capture.EventStream
	endsResumableStream := n.kind == "leg_end" && e.EventID != ""
	switch {
	case n.kind == "request" && e.Method == "initialize" && c.key.name != "":
		c.known = knownCalls{hasAll: true}
	case n.kind == "request" || startsStream || endsResumableStream:
		c.known.add(e.ID)
	case n.kind == "headers" && !c.known.ids[e.ID]:
		e.Flags |= capture.Inferred
		r.inferResuming(c, e)
	}
}

// retriedStatuses are those after which a client may send its POST again.
var retriedStatuses = []int{
	http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests,
	http.StatusBadGateway, http.StatusServiceUnavailable,
}

// inferResuming takes a response to a call from before the log. A POST is refused only once, so a second refusal
// suggests that both were of GETs, and that the call's stream had ended before them.
func (r *events) inferResuming(c *client, response *capture.Event) {
	isFinal := response.Status >= http.StatusBadRequest && !slices.Contains(retriedStatuses, response.Status)
	// Without a name, the two may be of two clients. Without a time, nothing can be put before them.
	if !isFinal || c.key.name == "" || !response.Time.Recorded {
		return
	}
	first, isSecond := c.known.firstRefusals[response.ID]
	if !isSecond {
		if c.known.firstRefusals == nil {
			c.known.firstRefusals = map[capture.ID]capture.Event{}
		}
		if len(c.known.firstRefusals) < maxKnownCalls {
			c.known.firstRefusals[response.ID] = *response
		}
		return
	}
	c.known.add(response.ID)
	lane := r.mainLane(c).At(dialect.PlaceOf(&first).Untimed().JustBefore()).Inferred()
	lane.Emit(capture.Server, capture.Event{
		Kind: capture.KindEnd, End: capture.EndEOF | capture.EndError, EventID: "hidden", Flags: capture.CallStream,
		ID: first.ID, Session: first.Session, Route: first.Route, URL: first.URL,
	})
}
