package supergateway

import (
	"regexp"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// The gateway logs its child's answer before it tries to pass that on, and also where the client has gone.

// heldAnswer waits for the records that follow, which may say that it could not be sent.
type heldAnswer struct {
	message capture.Event
	call    *call
	lane    dialect.Emitter
}

const (
	sendFailed = "Failed to send to "
	// maxHeldAnswers is above what a child writes in one go.
	maxHeldAnswers = 64
)

func (r *reader) childAnswered(message capture.Event) {
	if len(r.answers) == maxHeldAnswers {
		r.deliverAnswers()
	}
	r.crash.ruleOut(message.ID)
	const mostCallsAtOnce = 64
	r.lastAnswered = append(r.lastAnswered[max(0, len(r.lastAnswered)-mostCallsAtOnce):], message.ID)
	c, lane := r.takeAnswered(message.ID)
	// A stateless gateway makes up a handshake for each child, with an id such as "init_1798543692_k3x".
	isOwnHandshake := c == nil && message.ID.IsString()
	if !isOwnHandshake {
		r.idleChildren++
	}
	if c != nil {
		r.answers = append(r.answers, heldAnswer{message, c, lane})
		return
	}
	gone, wasCutOff := r.cutOff.Take(func(c *call) bool { return c.id == message.ID })
	switch {
	case isOwnHandshake:
	case !wasCutOff && !r.hasStart:
		// Its call is from before the log, and it may yet fail to be sent.
		r.answers = append(r.answers, heldAnswer{message, &call{id: message.ID}, lane})
	case !wasCutOff || gone.cancelled:
		// After a cancellation, the answer still shows that the server was only slow.
		lane.Emit(capture.Server, message)
	}
}

// mayPrecedeSendFailure reports whether a record can stand between an answer and the failure to send it.
func mayPrecedeSendFailure(text []byte) bool {
	return lines.StartsWith(text, sendFailed, "Child ") && !lines.StartsWith(text, "Child exited", "Child non-JSON")
}

func (r *reader) deliverAnswers() {
	for _, held := range r.answers {
		held.lane.Emit(capture.Server, held.message)
	}
	r.answers = r.answers[:0]
}

// isOnStderr reports whether a record is one that the gateway writes to its stderr. A stateless one writes such a
// record after each POST, as its child exits.
func isOnStderr(text []byte) bool {
	return lines.StartsWith(text, sendFailed, "Child exited: ", "Child stderr:", "Child non-JSON: ")
}

// declareDelivery says, at the end of the log, whether it would show an answer that could not be sent.
func (r *reader) declareDelivery() {
	switch {
	case r.child == nil:
	case r.namesSessions || r.transport == capture.Legacy:
		// Where it names sessions, it also logs each connection that closes.
		r.child.Show(dialect.Sessions | dialect.Deletes | dialect.Aborts | dialect.Breaks | dialect.CleanEnds)
	case !r.hasStderr:
		// Its stdout alone shows no more than the child's own log would: that an answer was written.
		r.child.SetWriter(dialect.Server)
		r.stream.Note("Only supergateway's stderr shows an answer that it could not send, and this log has no line of it. " +
			"Keep both in one file, with 2>&1.")
	}
}

// StreamableHttp Error: No connection established for request ID: 1
var unsentID = regexp.MustCompile(`No connection established for request ID: (\S+)`)

// answerNotSent takes the sign that the connection of an answer had closed.
func (r *reader) answerNotSent(text []byte) {
	named := unsentID.FindSubmatch(text)
	if named == nil {
		return
	}
	n := slices.IndexFunc(r.answers, func(held heldAnswer) bool { return held.call.id.Text() == string(named[1]) })
	if n < 0 {
		r.stateUnsentAlone()
		return
	}
	held := r.answers[n]
	if held.call.cancelled {
		return
	}
	r.answers = slices.Delete(r.answers, n, n+1)
	if _, wasAnothers := r.cutOff.Take(func(c *call) bool { return c.id == held.call.id }); wasAnothers {
		r.waiting.Add(held.call, r.held.place.Time)
		return
	}
	stateCutOff(held.lane, held.call.id)
}

// stateUnsentAlone is for a file that has only the gateway's stderr.
func (r *reader) stateUnsentAlone() {
	if r.transport != 0 {
		return
	}
	lane := r.childLane()
	id := r.held.place.StandIn()
	lane.Emit(capture.Client, capture.Event{Kind: capture.KindRequest, ID: id, Flags: capture.Implied})
	stateCutOff(lane, id)
}

func stateCutOff(lane dialect.Emitter, id capture.ID) {
	lane.Emit(capture.Server, capture.Event{Kind: capture.KindEnd, ID: id, End: eitherSide, Flags: capture.CallStream})
	lane.Failed(id)
}
