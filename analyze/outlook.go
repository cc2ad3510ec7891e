package analyze

import (
	"strings"

	"mcpaudit/capture"
)

// outlook is what the replay needs to know in advance, so that it can let go of
// a request or a session as soon as no later event can refer to it.
type outlook struct {
	// abandoned holds the requests that a cancellation or timeout names.
	abandoned map[sessionID]bool
	// resumed holds every Last-Event-ID.
	resumed map[capture.Secret]bool
	// mentions counts the events that name a session, by its index in the table of words.
	mentions []int32
	// unnamedGiveUps says that some cancellation or timeout has no id.
	unnamedGiveUps bool
	latest         capture.Time
	// opened is the latest KindOpen, which holds the session of the message after it.
	opened struct {
		leg     int
		session capture.Secret
	}
}

type sessionID struct {
	session capture.Secret
	id      capture.ID
}

// note records what e, which has just been packed, will refer to.
func (ev *Evidence) note(e *capture.Event) {
	if e.Time.Recorded && e.Time.Nano > ev.latest.Nano {
		ev.latest = capture.Time{Nano: e.Time.Nano, Recorded: true}
	}
	if e.Session != "" {
		n := ev.packer.Word(string(e.Session))
		ev.mentions = append(ev.mentions, make([]int32, max(0, n+1-len(ev.mentions)))...)
		ev.mentions[n]++
	}
	if e.Kind == capture.KindOpen {
		ev.opened.leg, ev.opened.session = e.Leg, e.Session
		if e.EventID != "" {
			if ev.resumed == nil {
				ev.resumed = map[capture.Secret]bool{}
			}
			ev.resumed[capture.Secret(strings.Clone(string(e.EventID)))] = true
		}
	}
	if givesUp(e) {
		ev.noteGiveUp(e)
	}
}

func (ev *Evidence) noteGiveUp(e *capture.Event) {
	if e.ID == "" {
		ev.unnamedGiveUps = true
		return
	}
	session := e.Session
	switch {
	case e.Leg != 0 && e.Leg == ev.opened.leg:
		session = ev.opened.session
	case e.Leg != 0 || session == "":
		session = anySession
	}
	if ev.abandoned == nil {
		ev.abandoned = map[sessionID]bool{}
	}
	ev.abandoned[sessionID{capture.Secret(strings.Clone(string(session))), capture.ID(strings.Clone(string(e.ID)))}] = true
}

// anySession stands for the session of an event that may have left its own out.
const anySession = "any session"

func givesUp(e *capture.Event) bool {
	return e.Kind == capture.KindCancel && e.From == capture.Client ||
		e.Kind == capture.KindSettled && (e.Means == capture.MeansTimeout || e.Means == capture.MeansAbort)
}

// mayBeAbandoned reports whether a cancellation or timeout may name the request.
func (o *outlook) mayBeAbandoned(session capture.Secret, id capture.ID) bool {
	return len(o.abandoned) > 0 && (o.abandoned[sessionID{session, id}] || o.abandoned[sessionID{anySession, id}])
}
