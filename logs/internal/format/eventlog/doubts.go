package eventlog

import (
	"maps"

	"mcpaudit/capture"
)

// A simple logger can write the same lines for two causes. What it cannot tell apart is not proven.

// maxFollowed bounds the calls of one client that are followed, since a logger may never say that one is over.
const maxFollowed = 4096

// remember adds a call to a set, which starts afresh once it is full.
func remember(calls *map[streamKey]bool, key streamKey) {
	if *calls == nil || len(*calls) >= maxFollowed {
		*calls = map[streamKey]bool{}
	}
	(*calls)[key] = true
}

// doubtIgnoredAnswer weakens a timeout that follows its call's response, unless the log has "dropped". Without that
// kind, a logger writes the same line for an answer that no client takes, such as a result beside "error":null.
func (r *events) doubtIgnoredAnswer(c *client, n *entry) {
	// Not every line need name the session.
	key := streamKey{callKey: callKey{n.fact.ID, n.fact.Route}}
	switch n.kind {
	case "response":
		if !r.coverage.has("dropped") {
			remember(&c.uncheckedAnswers, key)
		}
	case "cancel", "settled":
		isGivingUp := n.kind == "cancel" || n.fact.Means == capture.MeansTimeout
		if isGivingUp && c.uncheckedAnswers[key] {
			n.fact.Tie = capture.BestFit
		} else if n.kind == "settled" {
			delete(c.uncheckedAnswers, key)
		}
	case "request":
		delete(c.uncheckedAnswers, key)
	}
}

// teardowns finds the legs that a DELETE without a line may have ended. Copies of the drop-in logger that name
// their client and do not number their lines write a session_delete only once its response is there. A server can end
// the session's streams and never respond.
type teardowns struct {
	// waiting holds the unanswered calls in a session, and ended those of them whose stream has ended cleanly.
	waiting, ended map[streamKey]bool
}

func (t *teardowns) note(n *entry) {
	e := &n.fact
	if n.client == "" || n.sequence > 0 || e.Session == "" {
		return
	}
	key := streamKey{callKey{e.ID, e.Route}, e.Session}
	switch n.kind {
	case "headers":
		if e.ContentType == capture.EventStream {
			remember(&t.waiting, key)
		}
	case "leg_end":
		if t.waiting[key] && e.End.May(capture.EndEOF) {
			remember(&t.ended, key)
		}
		delete(t.waiting, key)
	case "response":
		delete(t.waiting, key)
		delete(t.ended, key)
	case "cancel", "settled":
		delete(t.waiting, key)
	}
}

// noteDelete takes a session's DELETE, whose line shows when it started. One that names no session is for all.
func (t *teardowns) noteDelete(session capture.Secret) {
	isInSession := func(key streamKey, _ bool) bool { return session == "" || key.session == session }
	maps.DeleteFunc(t.waiting, isInSession)
	maps.DeleteFunc(t.ended, isInSession)
}

func (t *teardowns) mayBeHidden() bool { return len(t.ended) > 0 }
