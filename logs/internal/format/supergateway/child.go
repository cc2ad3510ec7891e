package supergateway

import (
	"bytes"
	"cmp"
	"net/http"
	"regexp"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/host"
)

// The gateway in front of a stdio server.

// call is a request that has no answer yet.
type call struct {
	id      capture.ID
	session string
	// leg keeps apart the equal ids of clients whose session is not logged.
	leg       int
	cancelled bool
	// hadTwin says that an answer with its id was given to another call by a guess.
	hadTwin bool
	// number counts the calls to a remote server.
	number int
	// cancelledAt is the line at which the host cancelled such a call, or 0.
	cancelledAt int
	origin      origin
}

// mayBeIn reports whether a call may be of a session. A log can start below the line that names it.
func (c *call) mayBeIn(session string) bool { return c.session == session || c.session == "" }

// tieTo returns how sure it is that a call which may be in a session is in it.
func (c *call) tieTo(session string) capture.Tie {
	if c.session == session {
		return capture.Certain
	}
	return capture.BestFit
}

// childLane returns the emitter for the record that is being read.
func (r *reader) childLane() dialect.Emitter {
	if r.child == nil {
		r.child = r.stream.Lane("supergateway", dialect.LaneInfo{
			Advice: "This log does not show what reached the client. Add the client's with --join.",
		})
		// The gateway frames each answer itself, so nothing can be wrong with an event.
		r.child.Show(dialect.Messages | dialect.Accepted | dialect.Failures | dialect.Unfinished | dialect.EventNames)
	}
	return r.child.At(r.held.place)
}

func (r *reader) about(c *call) dialect.Emitter { return r.childLane().Leg(c.leg).Session(c.session) }

func (r *reader) posted(text []byte) {
	r.clientSent(text, r.postSession, capture.Streamable)
	r.postSession = ""
	r.accessCount = ""
}

// 6f1c): {"jsonrpc":"2.0","id":1,"method":"tools/list"}
func (r *reader) postedOnChannel(text []byte) {
	session, message, _ := bytes.Cut(text, []byte("): "))
	r.clientSent(message, string(session), capture.Legacy)
}

func (r *reader) clientSent(text []byte, session string, transport capture.Transport) {
	if (session != "" || r.namesSessions) && r.isCopy(session) {
		r.stream.Repeated()
		return
	}
	if session == "" && !r.namesSessions {
		r.posts.addUnnamed()
	}
	lane := r.childLane().Session(session)
	r.transport = transport
	r.child.SetTransport(transport)
	for _, message := range r.messages(capture.Client, text) {
		switch message.Kind {
		case capture.KindRequest:
			c := &call{id: message.ID, session: session, leg: r.stream.NewLeg(), origin: r.origin()}
			r.waiting.Add(c, r.held.place.Time)
			r.about(c).Open(http.MethodPost)
			r.about(c).Emit(capture.Client, message)
		case capture.KindCancel:
			r.idleChildren++
			r.markCancelled(message.ID, session)
			lane.Emit(capture.Client, message)
		default:
			r.idleChildren++
			lane.Emit(capture.Client, message)
		}
	}
}

func (r *reader) markCancelled(id capture.ID, session string) {
	c, found := r.waiting.Find(func(c *call) bool { return c.id == id && c.session == session && !c.cancelled })
	if found {
		c.cancelled = true
	} else {
		// The cancellation stands for its call, whose POST may be open.
		r.posts.addUnnamed()
	}
}

// takeAnswered returns the call that an answer with this id belongs to, or nil, and its emitter. No answer names its session.
func (r *reader) takeAnswered(id capture.ID) (*call, dialect.Emitter) {
	clue := inflight.Clue{Kind: inflight.Answer, At: r.held.place.Time}
	c, tie, found := r.waiting.Pick(clue, func(c *call) bool { return c.id == id && !c.cancelled })
	if !found {
		c, tie, found = r.waiting.Pick(clue, func(c *call) bool { return c.id == id })
	}
	if !found {
		return nil, r.childLane()
	}
	r.waiting.Remove(c)
	if tie != capture.Certain {
		for _, other := range r.waiting.All() {
			other.hadTwin = other.hadTwin || other.id == id
		}
	}
	if c.hadTwin {
		tie = max(tie, capture.BestFit)
	}
	return c, r.about(c).Tied(tie)
}

func (r *reader) childWrote(text []byte) {
	for _, message := range r.messages(capture.Server, text) {
		switch message.Kind {
		case capture.KindResult, capture.KindError:
			r.childAnswered(message)
		case capture.KindInvalid:
			r.childWroteInvalid(message, asJSON(text))
		default:
			r.childLane().Emit(capture.Server, message)
		}
	}
}

// childWroteInvalid takes JSON that is no message. Unless it was meant as one, it is the child's own log, and does
// no more harm than any stray line.
//
//	{"jsonrpc":"2.0","id":1,"error":"not found"}
//	{"id":1,"result":{}}
func (r *reader) childWroteInvalid(invalid capture.Event, data []byte) {
	switch {
	case invalid.Method != "":
	case r.answersCall(invalid):
		r.idleChildren++
		r.answerSpoiled(invalid)
	case host.IsMeantAsMessage(data):
		r.childLane().Emit(capture.Server, capture.Event{Kind: capture.KindInvalid})
	}
}

// answersCall reports whether a message, valid or not, has the id of a waiting call and no method.
func (r *reader) answersCall(message capture.Event) bool {
	_, found := r.waiting.Find(func(c *call) bool { return c.id == message.ID })
	return found && message.Method == ""
}

var strayOutput = &capture.Trigger{
	Kind: capture.TriggerStrayOutput, What: "the server printed text to stdout on the line of its answer",
}

// childWroteText takes a line of stdout that is no JSON. Alone it does no harm, but an answer on it is lost.
func (r *reader) childWroteText(text []byte) {
	const mostTries = 8
	for range mostTries {
		start := bytes.Index(text, []byte(`{"`))
		if start < 0 {
			return
		}
		message := r.stream.Messages(capture.Server, text[start:])[0]
		isFaultyAnswer := r.answersCall(message) && host.IsMeantAsMessage(text[start:])
		if message.Kind == capture.KindResult || message.Kind == capture.KindError || isFaultyAnswer {
			r.answerSpoiled(capture.Event{Kind: capture.KindInvalid, ID: message.ID, Trigger: strayOutput})
			return
		}
		text = text[start+1:]
	}
}

// answerSpoiled takes an answer that no client can read.
func (r *reader) answerSpoiled(invalid capture.Event) {
	c, lane := r.takeAnswered(invalid.ID)
	// A child may also log each answer that it has sent, which shows as one with the same id.
	if c == nil && !r.hasStart && !slices.Contains(r.lastAnswered, invalid.ID) {
		r.posts.addUnnamed()
		r.stateEarlierCall(r.held.place, "", invalid)
		return
	}
	r.spoiled = cmp.Or(c, r.spoiled)
	lane.Emit(capture.Server, invalid)
}

func (r *reader) childStderr([]byte) {
	r.childLane().Emit(capture.Server, capture.Event{Kind: capture.KindStderr})
}

// inc() 6f1c, caused by POST request for existing session
var sessionCount = regexp.MustCompile(`^(?:inc|dec|clear)\(\) (\S+), caused by (.*)`)

// sessionCounted takes a line of the idle timer, which is all that names a session or an HTTP request.
func (r *reader) sessionCounted(text []byte) {
	found := sessionCount.FindSubmatch(text)
	if found == nil {
		return
	}
	session := string(found[1])
	switch string(bytes.TrimSpace(found[2])) {
	case "session initialization", "POST request for existing session":
		r.postSession = session
		r.namesSessions = true
		r.posts[session]++
	case "DELETE request for existing session":
		r.childLane().Session(session).Leg(r.stream.NewLeg()).Open(http.MethodDelete)
	case "POST response finished":
		r.postFinished(session)
	case "POST response closed":
		r.postClosed(session)
	case "child process failure":
		r.childFailed(session)
	case "transport being closed":
		r.forget(session)
	}
}

// eitherSide is a connection that the client or a proxy on the way has closed. The gateway cannot tell which.
const eitherSide = capture.EndClientAbort | capture.EndError

// postFinished takes a response that the gateway has ended, as it does with each that is open when a child fails.
func (r *reader) postFinished(session string) {
	isEarlier := r.postEnded(session)
	if isEarlier && session == r.failedSession {
		r.stateEarlierCall(r.held.place, session, childExit{}.event())
	}
}

// postClosed takes a response whose connection closed before the gateway had ended it.
func (r *reader) postClosed(session string) {
	closed := capture.Event{Kind: capture.KindEnd, End: eitherSide, Flags: capture.CallStream}
	isEarlier := r.postEnded(session)
	clue := inflight.Clue{Kind: inflight.Timeout, At: r.held.place.Time}
	c, tie, found := r.waiting.Pick(clue, func(c *call) bool { return c.mayBeIn(session) })
	if !found {
		if isEarlier {
			r.stateEarlierCall(r.held.place, session, closed)
		}
		return
	}
	r.waiting.Remove(c)
	r.cutOff.Add(c, r.held.place.Time)
	r.about(c).Tied(max(tie, c.tieTo(session))).Emit(capture.Server, closed)
}

// 6f1c)
func (r *reader) channelClosed(text []byte) {
	session := string(bytes.TrimSuffix(bytes.TrimSpace(text), []byte(")")))
	for _, c := range r.forget(session) {
		r.cutOff.Add(c, r.held.place.Time)
		r.about(c).Emit(capture.Server, capture.Event{Kind: capture.KindDisconnect, ID: c.id, End: eitherSide})
	}
}

// forget takes the calls of a session off the list, and returns them.
func (r *reader) forget(session string) []*call {
	var calls []*call
	for _, c := range r.waiting.All() {
		if c.session == session {
			r.waiting.Remove(c)
			calls = append(calls, c)
		}
	}
	return calls
}
