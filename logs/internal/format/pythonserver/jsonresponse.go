package pythonserver

import (
	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
)

// With json_response the SDK does not notice that a connection has closed. uvicorn does: it logs a response as it
// writes the headers, and logs none whose connection is gone. So an answer without such a line was not delivered.

// jsonResponses pairs answers with uvicorn's lines. Those go to stdout, so in a merged log either may come first.
type jsonResponses struct {
	// hasStreams says that the server answers on streams, whose lines come before their answers.
	hasStreams bool
	// isPostArriving says that the next request comes over HTTP, and not from a client inside the process.
	isPostArriving bool
	// unwritten holds the answers that have no line yet, and spareLines counts the lines that have no answer yet.
	unwritten  []*answer
	spareLines int
	// latestLine is the place of uvicorn's latest line of any kind.
	latestLine dialect.Place
}

func (r *reader) postArriving(match) { r.json.isPostArriving = true }

// holdUntilWritten takes over the latest answer, if uvicorn is due to log its response.
func (r *reader) holdUntilWritten() {
	j := &r.json
	isDue := !j.hasStreams && r.sessions.allKnown && r.access.hasPosts && r.answer != nil && r.answer.call.isPosted
	if !isDue {
		return
	}
	if j.spareLines > 0 {
		j.spareLines--
		return
	}
	if len(j.unwritten) == maxHeld {
		// So many are more likely the work of a filter on the access log.
		r.stateWritten(j.unwritten[0])
		j.unwritten = j.unwritten[1:]
	}
	j.unwritten = append(j.unwritten, r.answer)
	r.answer = nil
}

// responseWritten takes a POST that got a 200. Its path does not count, since a process may have several endpoints.
func (r *reader) responseWritten() {
	j := &r.json
	if last := len(j.unwritten) - 1; last >= 0 && (!r.access.nextPostIsMCP || r.isWithin(writingTime, j.unwritten[last].place)) {
		r.stateAnswer()
		r.answer = j.unwritten[last]
		j.unwritten = j.unwritten[:last]
		return
	}
	// The answer to a handshake is not logged.
	if !r.access.nextPostIsMCP {
		j.spareLines++
	}
}

// stateUnwritten states the answers for which no line has come.
func (r *reader) stateUnwritten() {
	for _, held := range r.json.unwritten {
		if r.json.hasStreams || r.json.latestLine.Line < held.place.Line {
			// The log may have ended just before the line.
			r.stateWritten(held)
			continue
		}
		lane := r.stream.NewLane(dialect.LaneInfo{Advice: joinAdvice, Transport: capture.Streamable})
		lane.Show(showsOfUnanswered)
		id := held.call.start.StandIn()
		left := capture.Event{Kind: capture.KindDisconnect, ID: id, End: capture.EndClientAbort}
		r.state(lane, held.call, id).At(held.place).Inferred().Emit(capture.Server, left)
	}
	r.json = jsonResponses{}
}
