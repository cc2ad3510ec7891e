package pythonserver

import (
	"bytes"
	"net/http"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
)

// The SDK's own errors name no request. Each goes to the latest one that it fits, or else stands for one of its own.

// writingTime is how long after it has logged an answer the SDK may fail to write it.
const writingTime = time.Second

// writerFailed takes an error that has closed a POST's stream, as for a result that is no valid Unicode.
func (r *reader) writerFailed(match) {
	r.stateLostStream(r.takeCallBeingWritten(), capture.Streamable, nil)
}

// takeCallBeingWritten returns the request whose message the SDK was most likely writing, or nil.
func (r *reader) takeCallBeingWritten() *request {
	if held := r.answer; held != nil {
		if since, isTimed := r.here.Time.Since(held.place.Time); !isTimed || since <= writingTime {
			r.answer = nil
			return held.call
		}
	}
	return r.takeLatestOf("")
}

// takeLatestOf returns the latest running request that may be a session's, or nil. Any is, if the session is "".
func (r *reader) takeLatestOf(session string) *request {
	call, _ := r.running.Take(func(call *request) bool {
		return session == "" || call.session == "" || call.session == session
	})
	return call
}

// sessionCrashed takes a session whose task has ended without a DELETE, and has closed its streams.
func (r *reader) sessionCrashed(known match) {
	id := sessionID(known)
	delete(r.sessions.open, id)
	if r.process.isShuttingDown {
		// The SDK says this of an idle session too, when its task is cancelled.
		return
	}
	r.stateLostStream(r.takeLatestOf(id), capture.Streamable, nil)
}

func (r *reader) statelessSessionCrashed(match) {
	r.stateLostStream(r.takeLatestOf(""), capture.Streamable, nil)
}

// postFailed takes an error to which the SDK replies with a 500.
func (r *reader) postFailed(match) {
	r.stateLoggedRefusal(http.StatusInternalServerError)
	r.access.refusalAwaitsError = true
}

// stateLoggedRefusal states a refused POST from the SDK's own line, since uvicorn's may be turned off.
func (r *reader) stateLoggedRefusal(status int) {
	id := r.stateImplied(r.here, "")
	r.lane.At(r.here).Inferred().Refused(id, status, "")
	r.access.statedStatus = status
}

// stateLostStream states that the server has ended the stream on which an answer was due. The call may be nil.
func (r *reader) stateLostStream(call *request, transport capture.Transport, trigger *capture.Trigger) {
	lane := r.stream.NewLane(dialect.LaneInfo{Advice: joinAdvice, Transport: transport})
	lane.Show(showsOfUnanswered)
	if call == nil {
		call = &request{start: r.here.Untimed()}
	}
	id := call.start.StandIn()
	facts := r.state(lane, call, id).Inferred()
	if transport == capture.Legacy {
		facts.Emit(capture.Server, capture.Event{Kind: capture.KindDisconnect, End: capture.EndError, Trigger: trigger})
		return
	}
	facts.At(call.start).Headers(id, http.StatusOK, capture.EventStream)
	facts.Emit(capture.Server, capture.Event{
		Kind: capture.KindEnd, ID: id, End: capture.EndEOF | capture.EndError, Trigger: trigger,
	})
}

var (
	// Received exception from stream: 1 validation error for JSONRPCMessage
	invalidMessage = []byte(" validation error")
	// Received exception from stream: Received response with an unknown request ID: SessionMessage(
	lateReply = []byte("Received response with an unknown request ID")
)

// readFailed takes a message of the client's that has reached no handler.
func (r *reader) readFailed(known match) {
	if r.access.refusalAwaitsError {
		r.access.refusalAwaitsError = false
		return
	}
	if bytes.HasPrefix(known.Rest, lateReply) {
		// It is no request, so nobody waits on it.
		return
	}
	id := r.stateImplied(r.here, "")
	facts := r.lane.At(r.here).Inferred()
	if !bytes.Contains(known.Rest, invalidMessage) {
		// The SDK hands on the error of a POST after it has replied with this status.
		facts.Refused(id, http.StatusInternalServerError, "")
		return
	}
	facts.Error(id, wire.CodeParse, "")
	r.stream.Note("The server could not parse a message, which is listed as the error -32700. " +
		"The Python SDK sends no such reply, so the caller waits until its timeout.")
}
