package report

import (
	"cmp"
	"fmt"
	"slices"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/redact"
	"mcpaudit/report/internal/words"
)

// narrator words what one source holds on a request.
type narrator struct {
	*analyze.Request
	redactor *redactor
	policy   redact.Policy
	steps    []step
}

func (n *narrator) narrate() []step {
	n.exchanges()
	n.messages()
	n.surroundings()
	n.caller()
	return n.steps
}

func (n *narrator) add(m analyze.Stamp, kind EvidenceKind, what string) {
	if m.Happened() {
		n.steps = append(n.steps, step{Stamp: m, kind: kind, what: what})
	}
}

// observation adds a piece of evidence, if there is one, with its text and how firmly it belongs here.
func (n *narrator) observation(s *analyze.Observation, kind EvidenceKind, what string) {
	if s != nil {
		n.add(s.Stamp, kind, n.quoting(what, s.Text)+doubt(s.Tie, s.Flags))
	}
}

func (n *narrator) quoting(what, text string) string {
	if text == "" {
		return what
	}
	return what + ": " + n.redactor.text(text)
}

func doubt(tie capture.Tie, flags capture.Flags) string {
	switch {
	case tie == capture.Shared:
		return " (may be another call's)"
	case flags.Has(capture.Undelivered):
		return " (never acknowledged)"
	case flags.Has(capture.Inferred):
		return " (inferred)"
	case tie == capture.BestFit:
		return " (probably this call's)"
	}
	return ""
}

// messages tells of what the server sent.
func (n *narrator) messages() {
	n.series(&n.Progress, KindProgress, "progress notification")
	n.series(&n.Notices, KindProgress, "notification from the server")
	n.series(&n.Pieces, KindOther, "part of a message that never arrived whole")
	n.series(&n.Opaque, KindOther, "something that was not captured, or not understood")
	n.series(&n.FollowUps, KindOther, "client followed the call up")
	if n.Answer != nil {
		n.observation(n.Answer, KindAnswer, n.answer())
	}
	if stray := n.Stray; stray != nil {
		what := "response with id " + string(idOf(n.redactor.sessions.MaskID(stray.ID), n.policy))
		if stray.ID == n.ID && n.Channel != nil {
			what += " on another client's stream"
		}
		if stray.Kind == capture.KindError {
			what += ", " + errorWithCode(stray.Code)
		}
		n.observation(stray, KindDefect, what)
	}
	n.observation(n.Invalid, KindDefect, "data that is no JSON-RPC message")
	n.observation(n.Unfinished, KindDefect, "answer in an event with no closing blank line")
	n.observation(n.Misnamed, KindDefect, `answer in an event not named "message"`)
	if n.Interim != nil && n.Interim.Flags.Has(capture.TaskRunning) && !n.Interim.Flags.Has(capture.InputRequired) {
		n.observation(n.Interim, KindServerRequest, "call not finished: its task is still working")
	} else {
		n.observation(n.Interim, KindServerRequest, "call not finished: it is the client's turn")
	}
	if n.Asked != nil {
		method := cmp.Or(n.policy.Name(n.redactor.sessions.MaskSessions(n.Asked.Method)), "a request")
		n.observation(n.Asked, KindServerRequest, "server asked the client ("+method+"), no reply in time")
	}
}

func (n *narrator) answer() string {
	what := "answer: a result"
	switch n.Answer.Kind {
	case capture.KindError:
		what = "answer: " + errorWithCode(n.Answer.Code)
	case capture.KindSettled:
		what = "answer: the call returned"
	}
	if n.Interim != nil {
		what = "first answer: a task, or a request for input"
	}
	if n.GaveUp != nil && n.GaveUp.Before(n.Answer.Stamp) {
		return "late " + what
	}
	return what
}

func errorWithCode(code int) string {
	if code == 0 {
		return "error"
	}
	return fmt.Sprint("error ", code)
}

// shortSeries is the length up to which a series is listed in full.
const shortSeries = 4

// series lists a short series in full, and of a long one the first, the last and
// the last before the caller gave up.
func (n *narrator) series(a *analyze.Activity, kind EvidenceKind, noun string) {
	addNumbered := func(m analyze.Stamp, number int) {
		if a.Count == 1 {
			n.add(m, kind, noun)
		} else {
			n.add(m, kind, fmt.Sprintf("%s, %d of %d", noun, number, a.Count))
		}
	}
	for i, m := range a.Stamps {
		switch {
		case i == len(a.Stamps)-1:
			addNumbered(m, a.Count)
		case i == 0 || a.Count <= shortSeries:
			addNumbered(m, i+1)
		}
	}
	inTime := a.Count - a.Late
	if a.Count > shortSeries && a.Late > 0 && inTime > 1 && a.Latest != nil {
		addNumbered(*a.Latest, inTime)
	}
}

// caller tells of what the client did and saw.
func (n *narrator) caller() {
	if n.GaveUp != nil {
		n.givingUp(n.GaveUp)
	}
	if failed := n.Failed; failed != nil && !n.addsNothing(failed) {
		what := "caller saw an " + errorWithCode(failed.Code)
		if failed.Flags.Has(capture.MadeUp) {
			what = errorWithCode(failed.Code) + " made up by a bridge, a gateway or the SDK"
		}
		n.observation(failed, KindFailed, what)
	}
	if leg := n.Delete; leg != nil {
		what := "client ended the session (DELETE)"
		if leg.Status > 0 {
			what = fmt.Sprintf("client ended the session (DELETE, answered %d)", leg.Status)
		}
		n.add(cmp.Or(leg.Opened, leg.Headers, leg.Ended), KindDelete, what)
	}
}

// addsNothing reports whether an error has no words of its own, and its record is on the timeline already.
func (n *narrator) addsNothing(failed *analyze.Observation) bool {
	sameRecord := func(s step) bool { return placeOf(s.Stamp) == placeOf(failed.Stamp) }
	return failed.Text == "" && failed.Code == 0 && n.Unseen && slices.ContainsFunc(n.steps, sameRecord)
}

func (n *narrator) givingUp(s *analyze.Observation) {
	if s.Kind == capture.KindEnd {
		// Its text is the leg's, which has its own line.
		n.add(s.Stamp, KindGaveUp, "caller stopped waiting, by closing the stream")
		return
	}
	switch reasonOf(s.Means) {
	case ReasonTimeout:
		n.observation(s, KindGaveUp, "caller gave up")
	case ReasonCancelled:
		n.observation(s, KindGaveUp, "caller cancelled")
	default:
		n.observation(s, KindGaveUp, "caller cancelled or gave up")
	}
}

// surroundings tells of what happened to the request's session and transport.
func (n *narrator) surroundings() {
	if stderr := n.Stderr; stderr != nil {
		n.add(stderr.First, KindOther, "server wrote "+words.Plural(stderr.Lines, "line")+" to stderr"+upTo(stderr))
	}
	if closed := n.Disconnect; closed != nil {
		what := "connection to the server closed"
		switch {
		case closed.End == capture.EndClientAbort:
			what = "client closed its connection to the server"
		case closed.End == capture.EndError && cmp.Or(closed.Transport, n.Lane.Transport) == capture.Stdio:
			what = "server's process ended"
		}
		n.observation(closed, KindDisconnect, what)
	}
	n.observation(n.Collision, KindOther, "another request in flight with this session and id")
	n.observation(n.Issued, KindOther, "server issued a session id, which this request lacks")
	toldAlready := len(n.Legs) > 0 && n.Legs[len(n.Legs)-1].Refused()
	if !toldAlready {
		n.observation(n.Gone, KindOther, "server refused this session's id")
	}
}

// upTo says where the server's last words end, since the report does not hold them.
func upTo(stderr *analyze.Stderr) string {
	if stderr.Lines == 1 {
		return ": read it there"
	}
	last := placeOf(stderr.Last)
	return fmt.Sprintf(": read from there to %s %d", last.Unit, last.Record)
}
