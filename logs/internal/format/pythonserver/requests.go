package pythonserver

import (
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/literal"
)

// request is one whose handler has started.
type request struct {
	start  dialect.Place
	method string
	// session is set if the server had only one.
	session string
	// isAtDebug says that its answer would be logged. A server may be started again at another level.
	isAtDebug bool
	// isPosted says that it is known to have come in a POST of a session.
	isPosted bool
}

// answer is a line that says that a handler has answered.
type answer struct {
	place dialect.Place
	call  *request
	tie   capture.Tie
}

func (r *reader) laneOf(call *request) *dialect.Lane {
	if call.isAtDebug {
		return r.debugLane
	}
	return r.lane
}

func (r *reader) processing(known match) {
	if r.running.Len() == inflight.Capacity {
		r.stateOlderHalf()
	}
	if r.running.Len() == 0 {
		r.delivery.forgetCuts()
	}
	r.access.refusalAwaitsError = false
	method := methods[string(requestClass.Find(known.Rest))]
	call := &request{start: r.here, method: method, session: r.sessions.only(), isPosted: r.json.isPostArriving}
	r.json.isPostArriving = false
	r.running.Add(call, r.here.Time)
}

// state states the start of a request, and returns the emitter for what the current record says of it.
func (r *reader) state(lane *dialect.Lane, call *request, id capture.ID) dialect.Emitter {
	// Where times are equal or missing, facts stay in the order stated.
	r.stateAnswer()
	lane.At(call.start).Session(call.session).Request(id, call.method, "")
	return lane.At(r.here).Session(call.session)
}

// stateOlderHalf makes room in a list that, at INFO, nothing else ever leaves.
func (r *reader) stateOlderHalf() {
	all := r.running.All()
	r.running.Clear()
	for n, call := range all {
		if n < len(all)/2 {
			r.state(r.laneOf(call), call, call.start.StandIn())
		} else {
			r.running.Add(call, call.start.Time)
		}
	}
}

// stateRunning states the requests of which no more will be heard.
func (r *reader) stateRunning() {
	r.stateAnswer()
	for _, call := range r.running.All() {
		r.state(r.laneOf(call), call, call.start.StandIn())
	}
	r.running.Clear()
}

// debugLine takes the line that follows a request's at DEBUG.
func (r *reader) debugLine(match) {
	r.logsAnswers = true
	if r.debugLane == nil {
		r.debugLane = r.stream.NewLane(dialect.LaneInfo{Advice: joinAdvice})
		r.debugLane.Show(dialect.Answers | dialect.Cancels)
		if r.sessions.allKnown {
			r.debugLane.SetTransport(capture.Streamable)
		}
	}
	if call, found := r.running.Find(func(*request) bool { return true }); found {
		call.isAtDebug = true
	}
}

// mayLogAnswer reports whether the log can have the answer of a call.
func (r *reader) mayLogAnswer(call *request) bool { return call.isAtDebug || r.debugLane == nil }

func (r *reader) responded(match) {
	r.delivery.unwrittenAnswers++
	r.logsAnswers = true
	call, tie, found := r.running.Pick(inflight.Clue{Kind: inflight.Answer, At: r.here.Time}, r.mayLogAnswer)
	if !found {
		return
	}
	r.running.Remove(call)
	r.stateAnswer()
	r.answer = &answer{place: r.here, call: call, tie: tie}
	r.answerHandedOver()
	r.holdUntilWritten()
}

// stateAnswer states the answer that is held, if any.
func (r *reader) stateAnswer() {
	held := r.answer
	if held == nil {
		return
	}
	r.answer = nil
	r.stateWritten(held)
}

func (r *reader) stateWritten(held *answer) {
	id := held.call.start.StandIn()
	r.state(r.laneOf(held.call), held.call, id).At(held.place).Tied(held.tie).Result(id)
}

// cancelled takes the SDK's word that it stopped a handler which had not answered.
func (r *reader) cancelled(known match) {
	id := literal.BareID(lines.FirstWord(string(known.Rest)))
	var onlyCall *request
	if r.running.Len() == 1 {
		onlyCall = r.running.All()[0]
	}
	facts := r.stateUnanswered(id)
	if onlyCall != nil {
		// A caller that cancels long after its stream was cut has been waiting in vain.
		if ended := r.delivery.takeCut(onlyCall); ended.isDisconnect && !r.isWithin(leavingTime, ended.place) {
			stateCutStream(facts, onlyCall, id, ended.place)
		}
	}
	facts.Cancel(id, "")
}

// closedRequest is a request whose transport closed, with the number of the record that says so.
type closedRequest struct {
	id     capture.ID
	record int
}

// closed takes a request whose transport closed before its answer was written.
func (r *reader) closed(known match) {
	id := literal.BareID(strings.TrimSuffix(lines.FirstWord(string(known.Rest)), ":"))
	isRepeat := r.lastClosed.id == id && r.follows(r.lastClosed.record)
	r.lastClosed = closedRequest{id, r.records}
	if isRepeat {
		return
	}
	closed := capture.Event{Kind: capture.KindDisconnect, ID: id, End: capture.EndClientAbort | capture.EndError}
	r.stateUnanswered(id).Emit(capture.Server, closed)
}

// stateUnanswered states the request that a line names by its id, and says was never answered. It gets a lane of
// its own, since that much is known of no other, and since no line says whose session its id belongs to.
func (r *reader) stateUnanswered(id capture.ID) dialect.Emitter {
	lane := r.stream.NewLane(dialect.LaneInfo{Advice: joinAdvice})
	lane.Show(showsOfUnanswered)
	call, found := r.pickUnanswered()
	if !found {
		implied := capture.Event{Kind: capture.KindRequest, ID: id, Flags: capture.Implied}
		lane.At(r.here.Untimed()).Emit(capture.Client, implied)
		return lane.At(r.here)
	}
	r.running.Remove(call)
	return r.state(lane, call, id)
}

// pickUnanswered returns the request whose handler was most likely still running.
func (r *reader) pickUnanswered() (*request, bool) {
	if r.logsAnswers {
		if call, _, found := r.running.Pick(inflight.Clue{Kind: inflight.Timeout, At: r.here.Time}, r.mayLogAnswer); found {
			return call, true
		}
	}
	// At INFO nearly all of the list has been answered without a line, so the longest waiter means nothing.
	isToolCall := func(call *request) bool { return call.method == "tools/call" }
	waitedRound := func(call *request) bool {
		wait, isTimed := r.here.Time.Since(call.start.Time)
		return isTimed && clock.IsRound(wait)
	}
	isBoth := func(call *request) bool { return isToolCall(call) && waitedRound(call) }
	isAny := func(*request) bool { return true }
	for _, fits := range []func(*request) bool{isBoth, waitedRound, isToolCall, isAny} {
		if call, found := r.running.Find(fits); found {
			return call, true
		}
	}
	return nil, false
}

// uninitialized takes a request on a session that has skipped its handshake. The SDK answers it with an error.
func (r *reader) uninitialized(match) {
	const invalidParams = -32602
	id := r.stateImplied(r.here, "")
	r.lane.At(r.here).Error(id, invalidParams, "Received request before initialization was complete")
	r.stream.Note("The server refused requests that came before their session's initialize. " +
		"A client that reconnects after a restart must repeat its handshake.")
}

// stateImplied states a request of which only the failure is logged, and returns its id.
func (r *reader) stateImplied(place dialect.Place, session string) capture.ID {
	r.stateAnswer()
	id := place.StandIn()
	implied := capture.Event{Kind: capture.KindRequest, ID: id, Flags: capture.Implied}
	r.lane.At(place.Untimed()).Session(session).Emit(capture.Client, implied)
	return id
}
