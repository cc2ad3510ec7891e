package eventlog

import (
	"slices"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
)

// client is the lines that name one client instance, one process, or neither.
type client struct {
	key      clientKey
	timeline dialect.Timeline
	tick     tick
	// last is the place of its latest event, and lastIsEnd says that a leg ended there.
	last      dialect.Place
	lastIsEnd bool
	server    string
	// lanes holds one lane, and more where several unnamed clients turn out to share the lines.
	lanes []*dialect.Lane
	// crowded says that they do.
	crowded bool
	// starts counts the signs that a client has started: logger lines, and handshakes.
	starts int
	// isInHandshake says that its latest request is an initialize, and subscribes that one was a subscriptions/listen.
	isInHandshake, subscribes bool
	// calls holds, by id, the requests of unnamed clients that have no session either.
	calls map[callKey][]*call
	// notifications holds the notifications whose POST has had no response yet.
	notifications []notification
	// unread holds the responses whose body the client has not asked for.
	unread []unreadResponse
	// streams holds the unanswered calls whose response began as an event stream.
	streams map[streamKey]streamState
	// deleting is its latest DELETE, while no line has given the status of that.
	deleting *openDelete
	// runs holds the numbers of its lines, by the name of their logger. After a fallback it has two.
	runs map[string][]run
	// promises tell of kinds of line that are missing altogether.
	promises promises
	// uncheckedAnswers holds the unsettled calls whose response the client may have been right to drop.
	uncheckedAnswers map[streamKey]bool
	teardowns        teardowns
	known            knownCalls
}

// callKey is an id at one server.
type callKey struct {
	id    capture.ID
	route capture.Secret
}

// call is a request whose lines have only its id to go by.
type call struct {
	lane, start int
	sent        capture.Time
	// kinds has a bit for each kind of fact that it has been given.
	kinds          uint32
	answered, over bool
	// legEnded says that its latest leg has ended.
	legEnded bool
	// latest is the time of its latest fact, in Unix nanoseconds.
	latest int64
}

// clientKey tells clients apart: by their name, and by the process that loggers such as pino add.
// It has a server only for the second and later servers of one client.
type clientKey struct{ name, pid, hostname, server string }

func (r *events) clientOf(n *entry) *client {
	key := clientKey{name: n.client, pid: n.pid, hostname: n.hostname}
	if len(r.declined) > 0 && r.clients[key] == nil {
		r.clients[key] = r.predecessorOf(n)
	}
	c := r.clientWithKey(key)
	if n.server == "" || n.server == c.server {
		return c
	}
	if c.server != "" {
		// Each server's connection has ids of its own.
		key.server = n.server
		c = r.clientWithKey(key)
	}
	if c.server == "" {
		c.server = n.server
		for _, lane := range c.lanes {
			lane.SetServer(n.server)
		}
	}
	return c
}

func (r *events) clientWithKey(key clientKey) *client {
	if r.latest != nil && r.latest.key == key {
		return r.latest
	}
	c := r.clients[key]
	if c == nil {
		c = &client{key: key}
		r.clients[key] = c
		r.order = append(r.order, c)
	}
	r.latest = c
	return c
}

func (r *events) mainLane(c *client) *dialect.Lane { return r.lane(c, 0) }

func (r *events) lane(c *client, index int) *dialect.Lane {
	for index >= len(c.lanes) {
		lane := r.stream.NewLane(dialect.LaneInfo{Server: c.server})
		c.lanes = append(c.lanes, lane)
	}
	return c.lanes[index]
}

// laneOf returns the lane of a fact, and weakens its Tie where several requests could have it.
//
// Without a client or a session, two waiting requests with one id are far more often two clients, or a process and
// its successor, than one client's mistake. So the second gets another lane, and nothing is proven of either.
func (r *events) laneOf(c *client, e *capture.Event) *dialect.Lane {
	key := callKey{e.ID, e.Route}
	switch {
	case c.key.name != "" || !e.ID.Known():
		return r.mainLane(c)
	case e.Kind != capture.KindRequest:
		return r.lane(c, c.attribute(e, r.coverage.settles))
	case e.Session != "":
		delete(c.calls, key)
		return r.mainLane(c)
	}
	if e.Method == "initialize" {
		c.starts++
	}
	rivals := slices.DeleteFunc(c.calls[key], func(other *call) bool { return other.isOverAt(e.Time, c.crowded) })
	rivals = rivals[max(0, len(rivals)-maxRivals):]
	added := &call{start: c.starts, sent: e.Time}
	for slices.ContainsFunc(rivals, func(other *call) bool { return other.lane == added.lane }) {
		added.lane++
	}
	if len(rivals) > 0 {
		r.stream.Note("Several clients without a name use the same ids, so their lines are matched by order. " +
			"Add a client field to each line.")
		c.crowded = true
	}
	if c.calls == nil {
		c.calls = map[callKey][]*call{}
	}
	c.calls[key] = append(rivals, added)
	return r.lane(c, added.lane)
}

// maxRivals bounds the waiting requests with one id that are told apart.
const maxRivals = 32

// attribute gives a fact to one of the calls with its id, and returns that call's lane.
// Settles says that the log has a line on how each call settled.
func (c *client) attribute(e *capture.Event, settles bool) int {
	key := callKey{e.ID, e.Route}
	rivals := c.calls[key]
	if len(rivals) == 0 {
		return 0
	}
	best := rivals[0]
	for _, other := range rivals[1:] {
		e.Tie = capture.BestFit
		overtakes := inflight.Overtakes(other.sent, best.sent) && inflight.ClueOf(e).Kind != inflight.Timeout
		isLaterClient := other.fit(e) == best.fit(e) && (other.start > best.start || overtakes)
		if other.fit(e) > best.fit(e) || isLaterClient {
			best = other
		}
	}
	best.take(e)
	// That line must not pass for the result of the next call with this id.
	awaitsLine := settles && best.answered && !best.has(capture.KindSettled)
	if len(rivals) == 1 && best.over && best.lane == 0 && !awaitsLine {
		delete(c.calls, key)
	}
	return best.lane
}

// How long after its latest line a call may get another.
const (
	// afterAnswer is for the lines on how it settled and how its leg ended.
	afterAnswer = time.Second
	// afterMisplacedEnd is for its answer, where it may have been given the end of another's leg.
	afterMisplacedEnd = 2 * time.Minute
)

// isOverAt reports whether a later line with the call's id is surely another's.
func (c *call) isOverAt(now capture.Time, crowded bool) bool {
	silence := time.Duration(now.Nano - c.latest)
	if c.answered && !c.has(capture.KindSettled) {
		return silence > afterAnswer
	}
	return c.over || (c.legEnded && (!crowded || silence > afterMisplacedEnd))
}

func (c *call) has(kind capture.Kind) bool { return c.kinds&(1<<kind) != 0 }

// fit is higher the better a fact suits the call: it has had none of that kind, and is in the right state for it.
func (c *call) fit(e *capture.Event) int {
	fit := 0
	if !c.has(e.Kind) {
		fit += 2
	}
	followsAnswer := e.Means == capture.MeansResult || e.End == capture.EndEOF
	if (followsAnswer && c.answered) || (!followsAnswer && !c.over) {
		fit++
	}
	return fit
}

func (c *call) take(e *capture.Event) {
	c.kinds |= 1 << e.Kind
	c.latest = e.Time.Nano
	switch e.Kind {
	case capture.KindResult, capture.KindError:
		c.answered = true
		c.over = true
	case capture.KindSettled, capture.KindCancel:
		c.over = true
	case capture.KindHeaders:
		// After a refusal, the same id is a retry.
		c.over = c.over || e.Status >= 300
		c.legEnded = false
	case capture.KindEnd:
		c.legEnded = true
	}
}
