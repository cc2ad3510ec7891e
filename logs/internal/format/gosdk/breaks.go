package gosdk

import (
	"regexp"
	"slices"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
)

// A read error ends the connection, and fails all of its calls. A request is logged only once its POST has returned,
// so some of those calls come after the error.

// connectionBreak is a read error that is held while the requests that it has failed are still being logged.
type connectionBreak struct {
	at      dialect.Place
	reading catalog.Reading
	// late holds the requests that have been logged since.
	late []capture.Event
	// hasSparedCall says that a call which was waiting then has been answered since, as others may yet be.
	hasSparedCall bool
}

// hasLate reports whether a request with this id has been logged since the break.
func (b *connectionBreak) hasLate(id capture.ID) bool {
	return slices.ContainsFunc(b.late, func(request capture.Event) bool { return request.ID == id })
}

// These words show an invalid message only as a read error. Anywhere else they may be a server's answer, which is
// why the catalogue lacks them.
//
//	invalid request
//	invalid message version tag ""; expected "2.0"
//	parse error: invalid ID type bool
var invalidMessage = regexp.MustCompile(`^(?:invalid request$|invalid message version tag |parse error: invalid ID )`)

// readFailed takes the end of the connection.
func (r *reader) readFailed(text string, reading catalog.Reading) {
	if invalidMessage.MatchString(text) {
		reading = catalog.Reading{Fact: catalog.Unreadable}
	}
	r.stateBreak()
	isRepeat := text == r.writeError
	r.writeError = ""
	r.hasEnded = true
	switch {
	case r.isServer:
		r.disconnect(r.lane().Emitter, capture.EndClientAbort)
	case isRepeat:
		// It says nothing new of any call.
		r.stateDisconnection(r.lane().Emitter, reading)
	case r.current == nil && reading.Fact.IsPostFailure():
		// The log starts here, most likely below the write error that this one repeats.
		reading.Inferred = true
		r.stateFailedWrite(r.stream.Here(), reading)
		r.stateDisconnection(r.lane().Emitter, reading)
	case reading.Method != "" || reading.Fact == catalog.Unreadable:
		r.broken = &connectionBreak{at: r.stream.Here(), reading: reading}
	default:
		// A client that is closing waits for its calls' deadlines, and cancels none.
		r.stateDeadline()
		r.stateDisconnection(r.lane().Emitter, reading)
	}
	r.deadline = dialect.Place{}
}

// holdLate reports whether a message of the client may be a call that the held break has failed, and then keeps it.
func (r *reader) holdLate(message capture.Event) bool {
	if r.broken == nil {
		return false
	}
	switch {
	case message.Kind != capture.KindRequest || len(r.broken.late) == inflight.Capacity:
		r.stateBreakBesideOthers()
	case message.Method == "initialize" || message.Method == "server/discover":
		r.stateBreak()
	case slices.Contains(r.earlyAnswers.All(), message.ID):
		// Its answer came before the break.
	default:
		r.broken.late = append(r.broken.late, r.stream.Here().Mark(message))
		return true
	}
	return false
}

// stateBreak states the held break, if there is one, as the end of the requests that came after it too.
func (r *reader) stateBreak() {
	broken := r.broken
	if broken == nil {
		return
	}
	r.broken = nil
	for _, request := range broken.late {
		sent := dialect.Place{Line: request.Record, Time: broken.at.Time}.Untimed()
		r.stateRequest(sent.Mark(request))
	}
	lane := r.lane().At(broken.at)
	switch {
	case broken.reading.Method == "" && r.waiting.Len() == 0 && !r.hasDroppedCall && !r.probes.hasInitialize:
		// It may also have come on the standalone stream.
		id := r.stateEarlierRequest(broken)
		lane.Inferred().Invalid(id)
		lane.Inferred().Failed(id)
	case broken.reading.Entry == nil:
		lane.Invalid("")
	case broken.reading.Method == "":
		lane.Emit(capture.Server, broken.reading.Event())
	default:
		r.stateBrokenCall(broken)
	}
	r.stateDisconnection(lane, broken.reading)
}

// stateBrokenCall gives a break to the calls of the method that it names.
func (r *reader) stateBrokenCall(broken *connectionBreak) {
	lane := r.lane().At(broken.at)
	ids := r.waitingFor(broken.reading.Method)
	isOfNotification := strings.HasPrefix(broken.reading.Method, "notifications/")
	if len(ids) == 0 && !r.hasDroppedCall && !isOfNotification {
		ids = append(ids, r.stateEarlierRequest(broken))
	}
	if broken.hasSparedCall {
		lane = lane.Tied(capture.BestFit)
	}
	lane.OneOf(ids, func(about dialect.Emitter, id capture.ID) { legFailed(about, id, broken.reading) })
}

// stateEarlierRequest states the request of a break that fits no call in the log, and returns its id.
func (r *reader) stateEarlierRequest(broken *connectionBreak) capture.ID {
	request := capture.Event{
		Kind: capture.KindRequest, ID: broken.at.StandIn(), Method: broken.reading.Method, Flags: capture.Implied,
	}
	r.lane().At(broken.at.Untimed()).Emit(capture.Client, request)
	return request.ID
}

// stateBreakBesideOthers is for a line that shows a living connection, whose requests the late ones may be.
func (r *reader) stateBreakBesideOthers() {
	if r.broken == nil {
		return
	}
	late := r.broken.late
	r.broken.late = nil
	r.stateBreak()
	for _, request := range late {
		r.stateRequest(request)
	}
}

func (r *reader) stateDisconnection(lane dialect.Emitter, reading catalog.Reading) {
	if reading.Method != "" || reading.Fact == catalog.StreamNotOpened {
		// The client has torn down a connection on which other calls were doing well.
		r.disconnect(lane.Inferred(), capture.EndClientAbort)
	} else {
		r.disconnect(lane, capture.EndError|capture.EndClientAbort)
	}
}

func (r *reader) disconnect(lane dialect.Emitter, ways capture.End) {
	lane.Disconnected(ways)
	r.hasDroppedCall = r.hasDroppedCall || r.waiting.Len() > 0
	r.noteSharedIDs()
	r.waiting.Clear()
	r.earlyAnswers.Clear()
	r.undecodable.Clear()
}

// noteSharedIDs keeps the ids under which several calls wait.
func (r *reader) noteSharedIDs() {
	calls := r.waiting.All()
	counts := map[capture.ID]int{}
	for _, c := range calls {
		counts[c.id]++
	}
	for _, c := range calls {
		if counts[c.id] > 1 {
			r.sharedIDs.Add(c.id, r.stream.Here().Time)
		}
	}
}

// finishBreaks doubts the calls that seem to wait at the end of the log. Each may be of a connection that has ended.
func (r *reader) finishBreaks() {
	r.stateBreak()
	if r.hasEnded && !r.isServer && r.waiting.Len() > 0 {
		r.lane().Hide(dialect.CleanEnds | dialect.Breaks)
	}
}
