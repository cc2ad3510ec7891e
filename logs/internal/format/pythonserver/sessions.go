package pythonserver

import (
	"net/http"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// sessions holds the sessions that the server has open.
type sessions struct {
	open map[string]bool
	// allKnown says that the log holds the server's start, so that none began before it.
	allKnown bool
	// created counts all that have begun.
	created int
}

// only returns the session that any request must be in, or "".
func (s *sessions) only() string {
	if s.allKnown && len(s.open) == 1 {
		for id := range s.open {
			return id
		}
	}
	return ""
}

// sessionID joins an id that FastMCP has wrapped.
func sessionID(known match) string {
	return strings.ReplaceAll(lines.FirstLine(known.Rest), " ", "")
}

var shutdown = &capture.Trigger{Kind: capture.TriggerServerRestart, What: "the server was shut down"}

func (r *reader) started(match) {
	r.stateRunning()
	r.sessions = sessions{allKnown: true, created: r.sessions.created}
	r.process = process{}
	r.lane.At(r.here).Connected(capture.Streamable)
	if r.debugLane != nil {
		r.debugLane.At(r.here).Connected(capture.Streamable)
	}
}

func (r *reader) shuttingDown(match) {
	r.process.isShuttingDown = true
	r.stateRunning()
	r.lane.At(r.here).Emit(capture.Server, capture.Event{Kind: capture.KindServerDown, Trigger: shutdown})
}

func (r *reader) sessionCreated(known match) {
	if r.sessions.open == nil {
		r.sessions.open = map[string]bool{}
	}
	r.sessions.open[sessionID(known)] = true
	r.sessions.created++
	r.access.nextPostIsMCP = true
}

// sessionTerminated takes the end of a session. A stateless server logs one with the id None after each request.
func (r *reader) sessionTerminated(known match) {
	id := sessionID(known)
	delete(r.sessions.open, id)
	r.stateAnswer()
	if id == "" || !r.logsAnswers {
		return
	}
	var lane *dialect.Lane
	for _, call := range r.running.All() {
		if call.session == id {
			// Where times are equal or missing, facts stay in the order stated.
			lane = r.laneOf(call)
			r.state(lane, call, call.start.StandIn())
			r.running.Remove(call)
		}
	}
	if lane != nil {
		// A DELETE is the usual reason. An idle timer logs the same.
		lane.At(r.here).Session(id).Leg(r.stream.NewLeg()).Inferred().Open(http.MethodDelete)
	}
}

// legacySessionUnknown takes a POST of HTTP+SSE, which gets a 404.
func (r *reader) legacySessionUnknown(known match) {
	r.stateUnknownSession(r.here, sessionID(known), false)
	r.access.nextIsStated = true
}

// sessionUnknown takes a 404 of Streamable HTTP. Only uvicorn's line says whether it was for a POST.
func (r *reader) sessionUnknown(known match) {
	r.access.rejection = rejection{place: r.here, session: sessionID(known)}
}

func (r *reader) stateUnknownSession(place dialect.Place, session string, inDoubt bool) {
	id := r.stateImplied(place, session)
	r.lane.At(place).Session(session).InferredIf(inDoubt).Emit(capture.Server, capture.Event{
		Kind: capture.KindHeaders, ID: id, Status: http.StatusNotFound, ContentType: capture.TypeUnknown,
		Means: capture.MeansSessionUnknown,
	})
}
