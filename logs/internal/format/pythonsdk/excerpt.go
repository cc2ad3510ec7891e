package pythonsdk

import (
	"net/http"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// An excerpt can begin between a call and its refusal. Only later lines show that the URL was an MCP endpoint.

// respondedBeforeClient takes a line of httpx that comes before any sign of an MCP client.
func (r *reader) respondedBeforeClient(line *lines.Line, text []byte) {
	x := parseResponse(text)
	// At INFO, the next line may show that this was an initialize.
	r.noteResponse(x)
	if x == nil || !x.refusesPost() {
		return
	}
	x.at = r.here()
	if written, _, found := r.stream.FindTime(line); found {
		x.at.Time = written
	}
	r.noteFailure(x)
	r.holdEarlyRefusal(x)
}

// holdEarlyRefusal takes the refusal of a POST to a URL that is no session's so far.
func (r *reader) holdEarlyRefusal(x *response) {
	oldestKept := max(0, len(r.responses.early)-maxHeld)
	r.responses.early = append(r.responses.early[oldestKept:], x)
}

// mayPrecedeExcerpt reports whether x, which seems to be p's, may be for a message that was sent before the first line.
func (x *response) mayPrecedeExcerpt(p *post) bool {
	if p.session.began.isSet() || !p.isCall() {
		return false
	}
	// A 202 is most often a notification's. A timer fires for the longest waiter, and after a round wait.
	isOddTimer := x.clueKind() == inflight.Timeout && p.sent.Time.Recorded && !x.at.endsRoundWait(p)
	return x.status == http.StatusAccepted || isOddTimer
}

// forgetDeclinedProbe takes a handshake or a fallback to HTTP+SSE. The POST before it may have been declined in order.
func (r *reader) forgetDeclinedProbe() {
	last := len(r.responses.early) - 1
	declining := []int{http.StatusNotFound, http.StatusMethodNotAllowed}
	if last >= 0 && slices.Contains(declining, r.responses.early[last].status) {
		r.responses.early = r.responses.early[:last]
	}
}

// stateEarlyRefusals states those whose URL has turned out to be an endpoint, or is named like one.
func (r *reader) stateEarlyRefusals() {
	for _, x := range r.responses.early {
		if x.post != nil || (x.mayBeFirstTry() && !x.stands) {
			continue
		}
		r.checkRoute(x)
		if x.looksLikeMCP() || r.latestSessionServing(x) != nil {
			// Any session that the log names may have begun after it.
			r.stateUnnamed(x, &session{url: x.url, route: x.route}, capture.BestFit)
			r.ambiguous |= dialect.Sessions
		}
	}
}
