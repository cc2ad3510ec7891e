package rules

import (
	"net/http"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

var answered = Rule{
	Cause: "answered", Class: ClassOK, Severity: SeverityOK,
	Summary: "The request got its answer.",
	Explanation: "A result or error with the request's id was delivered. A tool error or an ordinary JSON-RPC error is an " +
		"answer. Where the body is hidden, a leg that ended cleanly with nothing to speak against it is taken for answered.",
	NextStep: "Nothing to do.",
	check: func(f *facts) fit {
		a := f.Answer
		switch {
		case a == nil:
			return f.answeredUnseen()
		case f.relayedTimeout() >= likely:
			return ruledOut
		case f.GaveUp == nil:
			return min(tied(a.Tie), atMost(a.Flags&capture.Unfinished != 0 || f.mayDropAnswer() || f.mayHaveLeft(), likely))
		}
		// A caller may well stop a call whose answer is already on its way.
		return min(tied(a.Tie), f.deliberate(), before(f.answerTime(), f.GaveUp.Mark))
	},
}

// mayDropAnswer reports whether the answer is one that this kind of client is known to drop.
func (f *facts) mayDropAnswer() bool {
	typeScript := f.Lane.SDK == capture.TypeScript || f.Lane.SDK == capture.TypeScript1 || f.Lane.SDK == capture.TypeScript2
	return f.Answer != nil && f.Answer.Flags&capture.Irregular != 0 && typeScript && f.Lane.Vantage == capture.AtWire
}

// shortestTimeout is the least that a caller can be expected to wait.
const shortestTimeout = time.Second

// mayHaveLeft reports whether the answer took so long that the caller may have
// timed out before it, unseen: Python sends nothing, and a recorder may miss a closed leg.
func (f *facts) mayHaveLeft() bool {
	traceless := f.Lane.SDK == capture.Python || f.hides(capture.HidesAborts)
	if f.Answer == nil || !traceless || !f.hides(capture.HidesGiveUps) || f.Lane.Vantage != capture.AtWire {
		return false
	}
	at := f.Answer.Time
	if !at.Recorded && !f.legacy() {
		at = f.leg.Ended.Time
	}
	took, ok := at.Since(f.Sent.Time)
	return ok && took > shortestTimeout
}

func (f *facts) answeredUnseen() fit {
	leg := f.leg
	switch {
	case f.Failed != nil && f.Failed.Kind == capture.KindSettled && f.hides(capture.HidesAnswers) && readable(f.post):
		// The error that the caller saw may have been the server's answer.
		return possible
	case f.told() || f.Notification:
		return when(f.hidden() && readable(leg) && f.crossedByCancel(), possible)
	case accepted(f.post) && !f.legacy():
		return when(f.hiddenStream(), unlikely)
	case !f.hidden() || !readable(leg):
		return ruledOut
	case f.Sequel.Acknowledged:
		return likely
	case leg.End == capture.EndError && wire.IsJSON(leg.ContentType):
		// A JSON body is of no use unless it is whole.
		return ruledOut
	}
	clean := leg.End.May(capture.EndEOF) && leg.End.Only(capture.EndEOF|capture.EndError) && leg.Body != capture.BodyBlank
	doubts := f.Invalid != nil || f.Stray != nil || !f.legacy() && f.beforeDelete(leg.Ended) < likely
	return max(possible, when(clean && !doubts, likely))
}

// crossedByCancel reports whether the leg ended so shortly before a deliberate
// cancellation that its answer may not have reached the caller yet.
func (f *facts) crossedByCancel() bool {
	if f.deliberate() < likely || !f.leg.Ended.Before(f.GaveUp.Mark) {
		return false
	}
	gap, ok := f.GaveUp.Time.Since(f.leg.Ended.Time)
	return ok && gap < crossing
}

// hiddenStream reports whether the session's standalone stream may have carried what is not recorded.
func (f *facts) hiddenStream() bool {
	return f.Sequel.HiddenStream || f.hides(capture.HidesOpenLegs) && f.Delete == nil && !f.Stateless()
}

// nextTry is how soon a client follows a declined probe with another handshake.
const nextTry = 2 * time.Second

var expected = Rule{
	Cause: "expected", Class: ClassOK, Severity: SeverityOK,
	Summary: "No answer was due.",
	Explanation: "The protocol leaves some requests unanswered: a server/discover probe that an older server declines or " +
		"ignores, the POST that is refused before a client falls back to HTTP+SSE, and a subscriptions/listen or " +
		"tasks/result that stays open by design.",
	NextStep: "Nothing to do.",
	check: func(f *facts) fit {
		switch {
		case f.Sequel.Replaced:
			return when(f.Answer == nil || f.Answer.Kind == capture.KindError, shown)
		case f.Answer != nil || f.Unreached():
			return ruledOut
		case f.Method == "subscriptions/listen":
			// A server that only ends the stream has disconnected, but the client is free to listen again.
			return when(readable(f.post), atMost(f.leg.End.Only(capture.EndEOF|capture.EndError) && f.lost() == shown, likely))
		case f.Method == "tasks/result":
			return when(!f.told() && f.Delete == nil && f.Disconnect == nil && f.leg.End.May(capture.EndOpen), atMost(f.leg.End != capture.EndOpen, likely))
		case f.Method == "server/discover":
			// The source may stop before the initialize that follows.
			rest, ok := f.sinceEnd(f.post.Headers)
			return when(declined(f.post) && (!ok || rest < nextTry), likely)
		}
		return ruledOut
	},
}

func declined(l *analyze.Leg) bool {
	return l.Status == http.StatusBadRequest || l.Status == http.StatusMethodNotAllowed
}

var undetermined = Rule{
	Cause: "undetermined", Class: ClassOther, Severity: SeverityWarning,
	Summary: "The source fits several causes and favours none.",
	Explanation: "The source hides what would tell the candidates apart. The severity is info if the request may simply " +
		"have been answered, and warning otherwise.",
	NextStep: "Record the call again with a source that shows more, and read about each candidate with `mcpaudit explain CAUSE`.",
	check:    func(*facts) fit { return ruledOut },
}
