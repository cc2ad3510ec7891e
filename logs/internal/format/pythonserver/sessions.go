package pythonserver

import (
	"net/http"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/pylog"
)

// sessions holds the sessions that the server has open.
type sessions struct {
	open map[string]bool
	// allKnown says that the log holds the server's start, so that none began before it.
	allKnown bool
	// created counts all that have begun.
	created int
	// hasSetUp says that the log holds the server's set-up, which at DEBUG also that of HTTP+SSE has.
	hasSetUp bool
	// connections counts the open sessions that live as long as one response: those of HTTP+SSE and of a stateless
	// server. Only DEBUG shows their start.
	connections int
}

// areAllOver reports whether no session is left in which a request could be answered.
func (s *sessions) areAllOver() bool {
	return (s.allKnown || s.hasSetUp) && len(s.open) == 0 && s.connections == 0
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

func sessionID(known match) string { return string(pylog.FirstWord(known.Rest)) }

var shutdown = &capture.Trigger{Kind: capture.TriggerServerRestart, What: "the server was shut down"}

func (r *reader) started(match) {
	// No session outlives its process, so nothing is resumed after a new start.
	r.sessions.open = nil
	r.stateDrops()
	r.stateUnwritten()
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
	r.handshakeBegan()
	r.access.nextPostIsMCP = true
}

// sessionTerminated takes the end of a session. A stateless server logs one with the id None after each request.
func (r *reader) sessionTerminated(known match) {
	id := sessionID(known)
	if id == "None" {
		r.connectionClosed(known)
		return
	}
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
	r.stateAbandoned()
}

func (r *reader) registering(match) { r.sessions.hasSetUp = true }

func (r *reader) connectionOpened(match) { r.sessions.connections++ }

func (r *reader) connectionClosed(match) {
	r.stateAnswer()
	if r.sessions.connections > 0 {
		r.sessions.connections--
		r.stateAbandoned()
	}
}

// stateAbandoned states the requests that have outlived every session. Where several were open, no line says whose a
// request is, so only the end of the last one shows that its caller has left.
func (r *reader) stateAbandoned() {
	if !r.sessions.areAllOver() || r.process.isShuttingDown {
		return
	}
	for _, call := range r.running.All() {
		if !call.isAtDebug || wire.MayStayOpen(call.method) {
			continue
		}
		r.running.Remove(call)
		lane := r.stream.NewLane(dialect.LaneInfo{Advice: joinAdvice})
		lane.Show(showsOfUnanswered)
		id := call.start.StandIn()
		left := capture.Event{Kind: capture.KindDisconnect, ID: id, End: capture.EndClientAbort}
		r.state(lane, call, id).Inferred().Emit(capture.Server, left)
	}
}

// legacySessionUnknown takes a POST of HTTP+SSE, which gets a 404.
func (r *reader) legacySessionUnknown(known match) {
	r.stateUnknownSession(r.here, sessionID(known), false)
	r.access.nextIsStated = true
}

// legacySessionUnreadable takes a POST of HTTP+SSE whose URL has no valid session id, which gets a 400.
func (r *reader) legacySessionUnreadable(match) { r.stateLoggedRefusal(http.StatusBadRequest) }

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
