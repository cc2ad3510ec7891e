package analyze

import "mcpaudit/capture"

// call is a request during the replay.
type call struct {
	Request
	// scope is where it was sent, and home the session that it turned out to
	// belong to. They differ for an initialize.
	scope, home *scope
	post        *exchange
	channel     *exchange
	token       capture.Secret
	// answeredOn is the exchange that carried its answer, if the source says.
	answeredOn *exchange
	// cancel is the exchange that carried its cancellation.
	cancel *exchange
	// asks are the server's requests on its leg.
	asks []*looseSign
	// issuer is the session whose id it failed to send.
	issuer *scope
	// done says that it has been handed over or dropped.
	done bool
}

// exchange is an HTTP request and its response during the replay.
type exchange struct {
	Leg
	number   int
	scope    *scope
	protocol string
	sdk      capture.SDK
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
	repliesTo *looseSign
	// shared marks the stream of the legacy transport.
	shared bool
	// stray and invalid came on it and name none of its calls.
	stray, invalid *Sign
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

func (x *exchange) over() bool { return x.Ended.Happened() && !x.End.May(capture.EndOpen) }

func (x *exchange) carry(c *call) {
	x.calls, c.post = append(x.calls, c), x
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
	if c.ID == id || id == "" || id.Known() && (!c.ID.Known() || c.ID == id.Retyped()) {
		return c
	}
	return nil
}

// lane is a [capture.Lane] during the replay.
type lane struct {
	capture.Lane
	pool
	// scopes holds the first endpoint of each session, and others any further ones.
	scopes map[capture.Secret]*scope
	others map[scopeKey]*scope
	// routes finds a legacy session by the URL that its endpoint event gave.
	routes map[capture.Secret]*scope
	// streams holds, by origin, the GETs that may be a legacy session's.
	streams map[string][]*exchange
	// issued holds the latest session of each endpoint.
	issued map[string]*scope
	// handshakes holds, by origin, the probes and initializes that another may replace.
	handshakes map[string][]*call
	// turnedAway holds the requests that the client may send again.
	turnedAway map[retryKey]*call
	// inSession holds, by id, the open requests that have a session, and
	// inDeleted those whose session was deleted.
	inSession, inDeleted map[capture.ID]*queue
	// current is the scope of the latest request.
	current *scope
}

type scopeKey struct {
	session  capture.Secret
	endpoint string
}

// scope is one space of request ids: a session, or an endpoint without sessions.
type scope struct {
	pool
	lane *lane
	scopeKey
	transport                capture.Transport
	client, server, protocol string
	// issued is the response that named the session, and used says that a request has too.
	issued Mark
	used   bool
	// initialize is its handshake, until the client acknowledges the answer.
	initialize *call
	channel    *exchange
	deletes    []*exchange
	// refusals are the responses that said that the session is gone.
	refusals []refusal
	// ends are the times at which its streams ended cleanly without an answer.
	ends []int64
	// lastSent and lastAnswered are the replay's position when the latest
	// request, and the latest one to get an answer, were sent.
	lastSent, lastAnswered int
	// lastGiveUp and lastInitialize are its position at the latest of each.
	lastGiveUp, lastInitialize int
	highestID                  int64
	// hiddenStream says that its standalone stream carried what was not captured.
	hiddenStream bool
	// unread is the latest POST whose hidden leg ended, for a GET with an unknown event id.
	unread *exchange
}

type refusal struct {
	Sign
	lastAnswered int
}

// pool is the requests among which an event that names none is placed.
type pool struct {
	waiting queue
	// latest is the latest message sent.
	latest *exchange
	// lastAbandoned is the latest request to be given up.
	lastAbandoned *call
	signs         []*looseSign
}

// isOpen reports whether c has neither an answer nor a cancellation.
func isOpen(c *call) bool { return !c.done && c.Answer == nil && c.GaveUp == nil }

// isWaiting reports whether the caller of c is still waiting, as far as is known.
func isWaiting(c *call) bool {
	if !isOpen(c) || c.Failed != nil || c.Disconnect != nil || c.Sequel.Replaced || c.Method == "subscriptions/listen" {
		return false
	}
	// A JSON body that ended cleanly has settled its call, even where it is hidden.
	x := c.post
	return !x.Refused() && (x.End != capture.EndEOF || x.ContentType != "application/json" || x.Body == capture.BodyComplete)
}
