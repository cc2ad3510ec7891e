package eventlog

import (
	"net/http"
	"slices"
	"time"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
)

// events turns the events of one process into facts, whether they were written as such or mapped.
type events struct {
	stream   *dialect.Stream
	coverage coverage
	clients  map[clientKey]*client
	// order has them as they came.
	order []*client
	// latest is the client of the latest event.
	latest *client
	// declined holds the clients that may be about to fall back, oldest first.
	declined []declinedHandshake
	// users holds the clients that have sent a request in each session, until it is deleted.
	users map[sessionKey][]*client
}

func newEvents(s *dialect.Stream) *events {
	return &events{stream: s, clients: map[clientKey]*client{}, users: map[sessionKey][]*client{}}
}

// take states what one event says.
func (r *events) take(n *entry) {
	c := r.clientOf(n)
	r.state(c, n)
	c.noteLine(n)
}

func (r *events) state(c *client, n *entry) {
	if n.kind == "session_delete" {
		r.sessionDelete(c, n)
		return
	}
	if n.time != "" {
		r.stream.StampOn(&c.timeline, n.time)
	}
	if n.kind == "logger" {
		r.logger(c, n)
		return
	}
	if n.kind == "server_request" || n.kind == "server_request_end" {
		// Its id is the server's, and names no call.
		r.coverage.add("server_request")
		r.mainLane(c).At(c.tick.place(r.stream.Here(), capture.KindProgress)).Emit(n.fact.From, n.fact)
		return
	}
	if n.kind == "reply_got_page" {
		r.replyGotPage(c, n)
		return
	}
	r.releaseUnread(c, n)
	e := &n.fact
	if e.Kind == 0 {
		return
	}
	r.noteCoverage(n)
	if c.isUnreadAnswer(n) {
		return
	}
	r.doubtIgnoredAnswer(c, n)
	c.teardowns.note(n)
	place := c.tick.place(r.stream.Here(), e.Kind)
	c.last = r.stream.Here()
	c.lastIsEnd = e.Kind == capture.KindEnd
	e.Record = place.Line
	e.Time = place.Time
	r.doubtEarlierCall(c, n)
	r.noteHandshake(c, e)
	r.noteUser(c, e)
	c.subscribes = c.subscribes || e.Method == "subscriptions/listen"
	switch {
	case n.kind == "notification":
		r.notification(c, n)
	case n.kind == "notification_status":
		r.notificationStatus(c, n)
	case n.kind == "exit":
		r.processExit(c, e)
	case n.isRejected:
		lane := r.laneOf(c, e)
		lane.Emit(e.From, *e)
		inferFailure(lane, e, capture.FailedMessage)
	case n.unreadType != "":
		r.holdUnread(c, n)
	default:
		r.laneOf(c, e).Emit(e.From, *e)
	}
}

// replyGotPage states the POST of a reply to the server's request as the wire shows it, with an HTML page for its response.
func (r *events) replyGotPage(c *client, n *entry) {
	place := c.tick.place(r.stream.Here(), capture.KindProgress)
	leg := r.mainLane(c).Leg(r.stream.NewLeg()).Session(string(n.fact.Session)).URL(n.fact.URL).At(place)
	leg.Emit(capture.Client, capture.Event{Kind: capture.KindOpen, Verb: http.MethodPost, Route: n.fact.Route})
	leg.Emit(capture.Client, n.fact)
	leg.Emit(capture.Server, capture.Event{Kind: capture.KindHeaders, Status: http.StatusOK, ContentType: "text/html"})
	leg.Ended("", capture.EndEOF, "")
}

// inferFailure states that a call failed over a fact, of which its logger sees nothing more.
func inferFailure(lane *dialect.Lane, cause *capture.Event, failure capture.Failure) {
	lane.Inferred().Emit(capture.Client, capture.Event{
		Kind: capture.KindSettled, Means: capture.MeansFailure, Failure: failure,
		Record: cause.Record, Time: cause.Time, ID: cause.ID, Session: cause.Session, Route: cause.Route, URL: cause.URL,
	})
}

// processExit states that the process ended while a call waited, which ends the wait of all that share its lane.
func (r *events) processExit(c *client, e *capture.Event) {
	lane := r.laneOf(c, e)
	e.ID = ""
	lane.Emit(capture.Client, *e)
}

// noteCoverage takes what an event says about the log as a whole.
func (r *events) noteCoverage(n *entry) {
	e := &n.fact
	r.coverage.add(n.kind)
	switch {
	case n.isUnknown:
		r.stream.Note("Some lines have an mcp_event that this version does not know. `mcpaudit validate` lists them.")
	case n.callFailed:
		r.coverage.callFailed = true
	case n.kind == "settled" && e.Kind == capture.KindOpaque:
		r.stream.Skip("outcome is none of result, error, timeout and abort")
	case n.kind == "leg_end" && e.End == capture.EndError:
		r.coverage.namesBreaks = true
	case n.kind == "transport_error" && e.Kind == capture.KindEnd && e.ID == "":
		r.coverage.unnamedBreak = true
	}
}

func (r *events) logger(c *client, n *entry) {
	for _, kind := range n.declared {
		r.coverage.add(kind)
	}
	if slices.Contains(n.declared, "leg_end") {
		r.coverage.namesBreaks = true
	}
	c.starts++
}

// Finish declares what the log shows, which is known only once all of it has been read.
func (r *events) Finish() {
	shows, advice := r.coverage.shows()
	for _, c := range r.order {
		c.endDelete(capture.StatusUnknown)
		r.doubtLastEnd(c)
		r.leaveNotificationsOpen(c)
		for _, response := range c.unread {
			r.stateRefused(response)
		}
		hidden := r.stateMissingLines(c)
		if c.teardowns.mayBeHidden() {
			hidden |= dialect.Deletes
		}
		for _, lane := range c.lanes {
			lane.Show(shows)
			lane.SetAdvice(advice)
			lane.Hide(hidden)
			if c.subscribes && !r.coverage.has("acknowledged") {
				// A logger that knows only progress leaves out a subscription's first notification.
				lane.Hide(dialect.Progress)
			}
			if c.crowded {
				// Any line may have been given to another request with its id. That leaves as many
				// unanswered as there were, but perhaps not the one that was cancelled.
				lane.Hide(dialect.Cancels)
			}
		}
	}
}

// doubtLastEnd is for a log that stops in the second in which a leg ended, by a clock that counts no finer. A DELETE
// may have started before that end, and its line be still to come.
func (r *events) doubtLastEnd(c *client) {
	at := c.last.Time
	isWholeSecond := at.Recorded && at.Nano%int64(time.Second) == 0
	if c.lastIsEnd && isWholeSecond && c.tick.hasRequest && at.Nano == r.stream.Last().Nano {
		r.mainLane(c).At(c.tick.placeDelete(c.last)).Unreadable()
	}
}
