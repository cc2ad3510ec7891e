package supergateway

import (
	"slices"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
)

// A log that lacks the gateway's start may hold the end of a call, and not its request.

// openPosts counts, for each session, the POSTs that the log shows to begin and not yet to end.
type openPosts map[string]int

// addUnnamed counts the POST of a call that has been stated with no line that names its session.
func (p openPosts) addUnnamed() { p[""]++ }

// end takes the end of a POST, and reports whether the log has the start of one.
func (p openPosts) end(session string) bool {
	if p[session] == 0 {
		session = ""
	}
	count := p[session]
	if count > 1 {
		p[session]--
	} else {
		delete(p, session)
	}
	return count > 0
}

// postEnded takes the end of a POST, and reports whether that began before the log.
func (r *reader) postEnded(session string) bool { return !r.posts.end(session) && !r.hasStart }

// stateEarlierCall states a call from before the log, and what ended it. The gateway does not say that anyone was
// still waiting, so that is inferred.
func (r *reader) stateEarlierCall(at dialect.Place, session string, end capture.Event) {
	lane := r.childLane().Session(session).Leg(r.stream.NewLeg())
	end.ID = at.StandIn()
	lane.At(at.Untimed()).Emit(capture.Client, capture.Event{Kind: capture.KindRequest, ID: end.ID, Flags: capture.Implied})
	lane.At(at).Inferred().Emit(capture.Server, end)
}

// firstCrash is the first child in the log that exited unasked, where no line names its session. It was under a call
// from before the log if all that were waiting in the log get their answer.
type firstCrash struct {
	exit childExit
	// suspects are the calls that were waiting then, and have had no answer since.
	suspects []capture.ID
}

// noteCrash takes the exit of a child that the gateway had not stopped.
func (r *reader) noteCrash(exit childExit) {
	if r.hasStart || r.crash.exit.place.Line != 0 {
		return
	}
	r.crash.exit = exit
	for _, c := range r.waiting.All() {
		r.crash.suspects = append(r.crash.suspects, c.id)
	}
}

// ruleOut takes the id of an answer.
func (c *firstCrash) ruleOut(id capture.ID) {
	if n := slices.Index(c.suspects, id); n >= 0 {
		c.suspects = slices.Delete(c.suspects, n, n+1)
	}
}

// stateCrash states, at the end of the log, a crash for which no call is left.
func (r *reader) stateCrash() {
	exit := r.crash.exit
	// A file with only stderr has none of the calls, and is no sign that they were earlier.
	if exit.place.Line != 0 && len(r.crash.suspects) == 0 && r.transport == capture.Streamable {
		r.stateEarlierCall(exit.place, "", exit.event())
	}
}
