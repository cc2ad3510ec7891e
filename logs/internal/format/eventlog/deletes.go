package eventlog

import (
	"slices"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
)

// A session_delete has the time of its start, and is written once its status is known. So it is the one line whose
// place in the log says nothing. A logger may also write it before, without the status.

// sessionKey is a session at one server.
type sessionKey struct {
	session capture.Secret
	url     string
}

// openDelete is a DELETE whose status may yet follow.
type openDelete struct {
	session capture.Secret
	started capture.Time
	// legs has it in the lane of each client that has used the session.
	legs []dialect.Emitter
}

// noteUser remembers who sends requests in a session, since any of its clients can end it under the others.
func (r *events) noteUser(c *client, e *capture.Event) {
	if e.Kind != capture.KindRequest || e.Session == "" || c.key == (clientKey{}) {
		return
	}
	key := sessionKey{e.Session, e.URL}
	users := r.users[key]
	if !slices.Contains(users, c) {
		r.users[key] = append(users[max(0, len(users)-maxRivals):], c)
	}
}

func (r *events) sessionDelete(c *client, n *entry) {
	if n.time != "" {
		if t, ok := r.stream.ParseTime(n.time); ok {
			r.stream.SetTime(c.timeline.Shift(t))
		}
	}
	r.coverage.add("session_delete")
	c.lastIsEnd = false
	here := r.stream.Here()
	isRepeated := c.deleting != nil && c.deleting.session == n.fact.Session && c.deleting.started == here.Time
	if !isRepeated {
		c.endDelete(capture.StatusUnknown)
		r.startDelete(c, n.fact, here)
	}
	if n.deleteStatus != capture.StatusUnknown {
		c.endDelete(n.deleteStatus)
	}
}

func (r *events) startDelete(c *client, open capture.Event, here dialect.Place) {
	c.deleting = &openDelete{session: open.Session, started: here.Time}
	key := sessionKey{open.Session, open.URL}
	others := slices.DeleteFunc(r.users[key], func(user *client) bool { return user == c })
	delete(r.users, key)
	for _, user := range append(others, c) {
		user.teardowns.noteDelete(open.Session)
		leg := r.mainLane(user).Leg(r.stream.NewLeg())
		leg.At(user.tick.placeDelete(here)).Emit(capture.Client, open)
		c.deleting.legs = append(c.deleting.legs, leg.At(user.tick.placeAfterAll(here)))
	}
}

// endDelete states the response to the client's open DELETE, if it has one.
func (c *client) endDelete(status int) {
	if c.deleting == nil {
		return
	}
	for _, leg := range c.deleting.legs {
		leg.Headers("", status, "")
		leg.Ended("", capture.EndEOF, "")
	}
	c.deleting = nil
}
