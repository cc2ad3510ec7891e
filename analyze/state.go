package analyze

import (
	"mcpaudit/capture"
	"mcpaudit/internal/inflight"
)

// call is a request that the correlator is still working on.
type call struct {
	Request
	// scope is where it was sent, and home the session that it turned out to
	// belong to. They differ for an initialize.
	scope, home *scope
	post        *exchange
	channel     *exchange
	token       capture.Secret
	arguments   capture.Outline
	// answeredOn is the exchange that carried its answer, if the source says.
	answeredOn *exchange
	// earlyAnswer is its answer if that has no time of its own, and so may be for a try that is yet to come.
	earlyAnswer *earlyEvent
	// pastAnswer is a result that a log shows after its POST had failed. It counts if the POST turns out to have been repeated.
	pastAnswer *Observation
	// cancel is the exchange that carried its cancellation.
	cancel *exchange
	// asks are the server's requests on its leg.
	asks []*unownedObservation
	// issuer is the session whose id it failed to send.
	issuer *scope
	// polled is the task about which it asks.
	polled capture.Secret
	// passedOver is the kind of a line that fitted it, and that a guess gave to another call.
	passedOver inflight.Kind
	// successor is the initialize that the client sent after this probe was declined.
	successor *call
	// fallback is the GET by which its client then tried HTTP+SSE, until that is seen to work.
	fallback *exchange
	// lastAnswerBefore is the position of its lane's latest answer when it was sent.
	lastAnswerBefore int
	// bridged says that a bridge behind a pipe has reported on its HTTP leg.
	bridged bool
	// repeated says that a later try has taken its place.
	repeated bool
	// pinned keeps it from being handed over.
	pinned bool
	// done says that it has been handed over or dropped.
	done bool
}

// isOpen reports whether c has neither an answer nor a cancellation.
func isOpen(c *call) bool { return !c.done && c.Answer == nil && c.GaveUp == nil }

func isHeld(c *call) bool { return !c.done }

// isWaiting reports whether the caller of c is still waiting, as far as is known.
func isWaiting(c *call) bool {
	if !isOpen(c) || c.Failed != nil || c.Disconnect != nil || c.RestOfSession.Replaced || c.Method == methodListen {
		return false
	}
	post := c.post
	if post.Refused() {
		return post.Tie == capture.Shared
	}
	// A JSON body that ended cleanly has settled its call, even where it is hidden.
	hiddenJSON := post.End == capture.EndEOF && post.ContentType == "application/json" && post.Body != capture.BodyComplete
	return !hiddenJSON
}

// The methods that ownership treats apart.
const (
	methodCall         = "tools/call"
	methodTools        = "tools/list"
	methodInitialize   = "initialize"
	methodInitialized  = "notifications/initialized"
	methodDiscover     = "server/discover"
	methodLogMessage   = "notifications/message"
	methodListen       = "subscriptions/listen"
	methodAcknowledged = "notifications/subscriptions/acknowledged"
)

// exchange is an HTTP request and its response. A log's message that names no leg
// gets one too, with the number 0.
type exchange struct {
	Leg
	number   int
	scope    *scope
	protocol string
	sdk      capture.SDK
	sender   sender
	target   target
	group    string
	// location is where its redirect points.
	location string
	// calls are the requests in its body, and batch indexes them if there are several.
	calls []*call
	batch map[capture.ID]*call
	// open counts the calls that are not done.
	open int
	// origin is the POST that a GET resumes, and resumes are a POST's GETs.
	origin  *exchange
	resumes []*exchange
	// notification is the method of a body that holds no request.
	notification string
	// repliesTo is the server's request that its body answers.
	repliesTo *unownedObservation
	// shared marks the stream of the legacy transport.
	shared bool
	// failureNamedID says that the line with its failure had the id, and was not placed by elimination.
	failureNamedID bool
	// stray and invalid came on it and name none of its calls.
	stray, invalid *Observation
}

// owner returns the POST on whose behalf x was opened.
func (x *exchange) owner() *exchange {
	if x.origin != nil {
		return x.origin
	}
	return x
}

// last returns the POST's latest leg.
func (x *exchange) last() *exchange {
	if n := len(x.resumes); n > 0 {
		return x.resumes[n-1]
	}
	return x
}

// unreached reports whether the connection failed before any response.
func (x *exchange) unreached() bool {
	return !x.Headers.Happened() && x.End == capture.EndError && !x.Flags.Has(capture.CallStream)
}

// carry makes x the POST of c.
func (x *exchange) carry(c *call) {
	c.post = x
	x.calls = append(x.calls, c)
	x.open++
	if len(x.calls) == 2 {
		x.batch = map[capture.ID]*call{x.calls[0].ID: x.calls[0]}
	}
	if x.batch != nil {
		x.batch[c.ID] = c
	}
}

// call returns the request of x that a response with this id answers.
func (x *exchange) call(id capture.ID) *call {
	if x.batch != nil {
		if c := x.batch[id]; c != nil {
			return c
		}
		return x.batch[id.Retyped()]
	}
	if len(x.calls) == 0 {
		return nil
	}
	c := x.calls[0]
	if id == "" || id == c.ID {
		return c
	}
	if id.Known() && (!c.ID.Known() || c.ID == id.Retyped()) {
		return c
	}
	return nil
}

// lane is a [capture.Lane] with all that has happened in it so far.
type lane struct {
	capture.Lane
	pool
	name string
	// gaps are the places after which its own records are missing, in order.
	gaps []Stamp
	// scopes holds the first endpoint of each session, and others any further ones.
	scopes map[capture.Secret]*scope
	others map[scopeKey]*scope
	// routes finds a legacy session by the URL that its endpoint event gave.
	routes map[capture.Secret]*scope
	// streams holds, by origin, the GETs that may be a legacy session's.
	streams map[string][]*exchange
	// issued holds the latest session of each endpoint.
	issued map[string]*scope
	// probes holds, by origin, the requests that another handshake may replace.
	probes map[string][]*call
	// turnedAway holds the requests that the client may send again.
	turnedAway map[retryKey][]*call
	// credentials holds when each was first used.
	credentials map[capture.Fingerprint]Stamp
	// firstChallenges holds the position at which each was first refused, while nothing has succeeded with it since.
	firstChallenges map[capture.Fingerprint]int
	// renewed holds, for a credential that a response has set, the first one of its client.
	renewed map[capture.Fingerprint]capture.Fingerprint
	// inSession holds, by id, the open requests that have a session, and
	// inDeleted those whose session was deleted.
	inSession, inDeleted map[capture.ID]*queue
	// answered holds, by id, the latest answered request that a cancellation may yet name.
	answered map[capture.ID]*call
	// finishedTasks holds the tasks whose end came in an event without a time, and so
	// before their start.
	finishedTasks map[capture.Secret]bool
	// tasks holds the calls whose task is running, by its id.
	tasks map[capture.Secret]*call
	// needInput holds the calls whose answer asked for input.
	needInput map[inputKey][]*call
	// current is the scope of the latest request.
	current *scope
	// lastFailed is the latest request to fail, unless one was answered since.
	lastFailed *call
	// lastFailure is the latest give-up or failure, and lastFailureOf its request.
	lastFailure   Stamp
	lastFailureOf *call
	// lastAnswer is the latest answer, and lastAnswerID its request's id.
	lastAnswer   Stamp
	lastAnswerID capture.ID
	// errorAnswers are the latest few answers that were errors.
	errorAnswers []answerAt
	// lastHandshake and lastLeft are the positions of the latest handshake, and of
	// the client's closing its transport.
	lastHandshake, lastLeft int
	// stderr is the latest run of a stdio server's standard error.
	stderr *Stderr
}

// scope finds or makes the scope of an event. A log need not repeat the endpoint
// on every line, and a legacy session spans two paths.
func (l *lane) scope(session capture.Secret, endpoint string, legacy bool) *scope {
	first := l.scopes[session]
	if first != nil {
		switch {
		case endpoint == "" && session == "" && l.current != nil && l.current.session == "":
			return l.current
		case first.endpoint == "":
			first.endpoint = endpoint
			return first
		case endpoint == "" || endpoint == first.endpoint || (legacy && session != ""):
			return first
		}
	}
	key := scopeKey{session, endpoint}
	if s := l.others[key]; s != nil {
		return s
	}
	s := &scope{lane: l, scopeKey: key, transport: l.Transport}
	if first == nil {
		put(&l.scopes, session, s)
	} else {
		put(&l.others, key, s)
	}
	return s
}

type scopeKey struct {
	session  capture.Secret
	endpoint string
}

// scope is one space of request ids: a session, or an endpoint without sessions.
// Its positions are values of [Stamp.seq].
type scope struct {
	pool
	lane *lane
	scopeKey
	byID                     map[capture.ID]*idSlot
	transport                capture.Transport
	client, server, protocol string
	// issued is the response that named the session, and used says that a request has too.
	issued Stamp
	used   bool
	// route is that of the initialize to which it was issued.
	route capture.Secret
	// initialize is its handshake, until the client acknowledges the answer.
	initialize *call
	// unacknowledged holds its subscriptions that the server has yet to confirm, oldest first.
	unacknowledged []*call
	// lastLogMessage is the server's latest notifications/message that came on no call's leg.
	lastLogMessage Stamp
	// earlyAnswers are the latest few answers that a log has before any request with their id.
	earlyAnswers []answerAt

	channel *exchange
	deletes []*exchange
	// refusals are the responses that said that the session is gone.
	refusals []refusal
	// ends are the times at which its streams ended without an answer, and not by the client's doing.
	ends []int64
	// firstSent and lastSent are the positions of its first and its latest request.
	// lastAnswered is that of the latest to get an answer.
	firstSent, lastSent, lastAnswered int
	// lastToolCall is the position of its latest tools/call.
	lastToolCall int
	// lastAccepted and lastServed are those of the latest exchanges with a 2xx and a 200.
	lastAccepted, lastServed int
	// lastPosted is that of the latest POST with a 2xx.
	lastPosted int
	// aliveAt is the time of the latest answer or 2xx, in Unix nanoseconds.
	aliveAt int64
	// lastGiveUp and lastInitialize are the positions of the latest of each.
	lastGiveUp, lastInitialize int
	// firstUncancelled is the position of the first tool call that is over, and that no cancellation names.
	firstUncancelled int
	// firstTrouble is the position of the first request that went unanswered, if troubled is set.
	firstTrouble int
	troubled     bool
	// lowestID and highestID span the numeric ids of its requests, if numbered is set.
	lowestID, highestID int64
	numbered            bool
	// highestOfRun is the highest since the latest handshake, not counting retries.
	highestOfRun int64
	// hiddenStream says that its standalone stream carried what was not captured.
	hiddenStream bool
	// redirectsTo is where its latest redirected request went on.
	redirectsTo *scope
	// elder is the first session of its channel, if a later endpoint event on the same stream began this one.
	elder *scope
	// takenOddities are the marks of a handshake's result that some clients reject, and after which its client went on.
	takenOddities capture.Flags
	// standalone is the first GET for that stream, or one that shows that the server offers none.
	standalone *exchange
	backlog    backlog
	// unread is the latest POST whose hidden leg ended, for a GET with an unknown event id.
	unread *exchange
	// lastAsk is the id of the server's latest request.
	lastAsk capture.ID
	// lastEndedAsk is the latest of those to be replied to or cancelled.
	lastEndedAsk *unownedObservation
	// orphans holds, by id, what the source has on requests that began before it.
	orphans map[capture.ID][]earlyEvent
	// abandoned are its calls that were given up, and openLegs counts its exchanges
	// that have not ended. forgotten says that no later event names the session.
	abandoned []*call
	openLegs  int
	forgotten bool
}

// refusal is a response that says that a session is gone.
type refusal struct {
	Observation
	// lastAnswered is the scope's at that time.
	lastAnswered int
}

// pool is the requests among which an event that names none is placed.
type pool struct {
	waiting queue
	// latest is the latest message sent.
	latest *exchange
	// lastAbandoned is the latest request to be given up.
	lastAbandoned *call
	observations  []*unownedObservation
}
