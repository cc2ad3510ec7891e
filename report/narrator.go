package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/redact"
	"mcpaudit/internal/wire"
)

// narrator words what one source holds on a request.
type narrator struct {
	*analyze.Request
	p     redact.Policy
	steps []step
	// told counts the steps that earlier sources gave.
	told int
}

func (n *narrator) add(m analyze.Mark, kind, what string) {
	if s := (step{m, kind, what}); m.Happened() && !slices.ContainsFunc(n.steps[:n.told], s.repeats) {
		n.steps = append(n.steps, s)
	}
}

// sign adds a piece of evidence with its text, and says how firmly it belongs here.
func (n *narrator) sign(s *analyze.Sign, kind, what string) {
	n.add(s.Mark, kind, n.quoting(what, s.Text)+doubt(s.Tie, s.Flags))
}

func (n *narrator) quoting(what, text string) string {
	if text == "" {
		return what
	}
	return what + ": " + n.p.Text(text)
}

func doubt(tie analyze.Tie, flags capture.Flags) string {
	switch {
	case tie == analyze.Shared:
		return " (may be another request's)"
	case tie == analyze.Sole:
		return " (names no request)"
	case flags&capture.Inferred != 0:
		return " (inferred)"
	}
	return ""
}

// exchanges tells of the request itself and of each HTTP exchange that it owns.
func (n *narrator) exchanges() {
	legs := slices.Concat(n.Retried, n.Legs)
	sent := cmp.Or(n.p.Name(n.Method), "request") + " sent"
	if !n.Unseen && (len(legs) == 0 || !legs[0].Opened.Happened()) {
		n.add(n.Sent, kindRequest, sent)
	}
	for i, leg := range legs {
		if left := len(legs) - maxLegs; left > 0 && i >= maxLegs/2 && i < maxLegs/2+left {
			if i == maxLegs/2 {
				n.add(leg.Opened, kindOther, plural(left, "further attempt")+", not listed")
			}
			continue
		}
		switch {
		case i == 0:
			n.add(leg.Opened, kindRequest, cmp.Or(labelled("POST", n.path()), sent))
		case i <= len(n.Retried):
			n.add(leg.Opened, kindRequest, "POST repeated")
		default:
			n.add(leg.Opened, kindRequest, "GET with Last-Event-ID, to resume the stream")
		}
		n.response(leg)
	}
	if leg := n.Channel; leg != nil {
		n.ending(leg, "shared stream")
	}
}

func (n *narrator) path() string {
	endpoint := n.p.Endpoint(n.Endpoint)
	_, path, found := strings.Cut(endpoint[len(wire.Origin(endpoint)):], "/")
	return either(found, "/"+path, "")
}

func (n *narrator) response(leg *analyze.Leg) {
	status := ""
	switch {
	case leg.Status == capture.StatusFailed:
		status = "failing HTTP status, number not recorded"
	case leg.Status > 0 && leg.ContentType != capture.TypeUnknown:
		status = strings.TrimSpace(fmt.Sprint(leg.Status, " ", n.p.ContentType(leg.ContentType)))
	case leg.Status > 0:
		status = fmt.Sprint(leg.Status)
	}
	if leg.Refused() {
		if leg.Code != 0 {
			status += fmt.Sprint(", JSON-RPC error ", leg.Code)
		}
		n.add(cmp.Or(leg.Headers, leg.Ended), kindHeaders, n.quoting(status, leg.Text)+doubt(leg.Tie, 0))
		return
	}
	if status != "" {
		n.add(leg.Headers, kindHeaders, status)
	}
	switch {
	case leg.ContentType == capture.EventStream || leg.Flags&capture.CallStream != 0:
		n.ending(leg, "stream")
	case leg.End.May(capture.EndEOF) && (n.Answer != nil || n.Channel != nil):
		// The end of a plain response that has done its job is no news.
	case leg.Headers.Happened():
		n.ending(leg, "response")
	case leg.Flags&capture.NoHeaders != 0 || len(n.Legs) > 0 && leg == n.Legs[0] && n.Unreached():
		n.ending(leg, "connection")
	case leg.End == capture.EndOpen && !n.Lane.Hides.Any(capture.HidesHeaders):
		n.add(leg.Ended, kindOpen, "no response headers when the recording stopped")
	default:
		n.ending(leg, "response")
	}
}

// endings word each set of ways in which a leg may have ended.
var endings = map[capture.End]string{
	capture.EndEOF:                                             "ended cleanly",
	capture.EndError:                                           "broke",
	capture.EndClientAbort:                                     "closed by the client",
	capture.EndOpen:                                            "still open when the recording stopped",
	capture.EndEOF | capture.EndError:                          "ended or broke",
	capture.EndEOF | capture.EndClientAbort:                    "ended, or was closed by the client",
	capture.EndError | capture.EndClientAbort:                  "broke, or was closed by the client",
	capture.EndEOF | capture.EndError | capture.EndClientAbort: "ended in a way that was not recorded",
}

func (n *narrator) ending(leg *analyze.Leg, noun string) {
	what, kind := noun+" "+cmp.Or(endings[leg.End], "has no recorded end"), kindEnd
	if leg.End == 0 || leg.End.May(capture.EndOpen) {
		kind = kindOpen
	}
	if noun == "connection" {
		what = "no response: " + strings.Replace(what, "broke", "failed", 1)
	} else if contents := n.contents(leg); contents != "" {
		what += ", " + contents
	}
	n.add(leg.Ended, kind, n.quoting(what, leg.Text)+doubt(leg.Tie, leg.Flags))
}

// contents says what a response held. Only the wire shows every event.
func (n *narrator) contents(leg *analyze.Leg) string {
	switch {
	case leg.Body == capture.BodyNotCaptured:
		return "body not captured"
	case leg.Body == capture.BodyPartial:
		return "body captured in part"
	case leg.Body == capture.BodyBlank:
		return "body empty or not captured"
	case leg.ContentType != capture.EventStream || leg == n.Channel || n.Lane.Vantage != capture.AtWire || n.Lane.Hides.Any(capture.HidesAnswers):
		return ""
	}
	parts := []string{plural(leg.Events, "event")}
	if leg.KeepAlives > 0 {
		parts = append(parts, plural(leg.KeepAlives, "keep-alive"))
	}
	if leg.Resumable {
		parts = append(parts, "resumable")
	}
	if cmp.Or(n.Answer, n.Unfinished, n.Misnamed, n.Invalid) == nil && n.ID.Known() && n.Opaque.Count == 0 {
		parts = append(parts, "no id "+string(idOf(n.ID, n.p)))
	}
	return strings.Join(parts, ", ")
}

// messages tells of what the server sent.
func (n *narrator) messages() {
	n.series(&n.Progress, kindProgress, "progress notification")
	n.series(&n.Opaque, kindOther, "event with its data not captured")
	if s := n.Answer; s != nil {
		what := "answer: a result"
		if s.Kind == capture.KindError {
			what = "answer: error" + errorCode(s.Code)
		}
		if s.Kind == capture.KindSettled {
			what = "answer: the call returned"
		}
		if n.GaveUp != nil && n.GaveUp.Before(s.Mark) {
			what = "late " + what
		}
		n.sign(s, kindAnswer, what)
	}
	if s := n.Stray; s != nil {
		what := "response with id " + string(idOf(s.ID, n.p))
		if s.Kind == capture.KindError {
			what += ", error" + errorCode(s.Code)
		}
		n.sign(s, kindDefect, what)
	}
	if s := n.Invalid; s != nil {
		n.sign(s, kindDefect, "data that is no JSON-RPC message")
	}
	if s := n.Unfinished; s != nil {
		n.sign(s, kindDefect, "answer in an event with no closing blank line")
	}
	if s := n.Misnamed; s != nil {
		n.sign(s, kindDefect, `answer in an event not named "message"`)
	}
	if s := n.Asked; s != nil {
		n.sign(s, kindAsked, "server asked the client ("+cmp.Or(n.p.Name(s.Method), "a request")+"), no reply in time")
	}
}

func errorCode(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(" ", n)
}

// series lists a short series in full, and of a long one the first, the last and
// the last before the caller gave up.
func (n *narrator) series(a *analyze.Activity, kind, noun string) {
	const short = 4
	number := func(m analyze.Mark, i int) {
		if a.Count == 1 {
			n.add(m, kind, noun)
		} else {
			n.add(m, kind, fmt.Sprintf("%s, %d of %d", noun, i, a.Count))
		}
	}
	for i, m := range a.Marks {
		if i == len(a.Marks)-1 {
			number(m, a.Count)
		} else if i == 0 || a.Count <= short {
			number(m, i+1)
		}
	}
	if inTime := a.Count - a.Late; a.Count > short && a.Late > 0 && inTime > 1 && a.Latest != nil {
		number(*a.Latest, inTime)
	}
}

// timedOut is said only of a timeout.
const timedOut = "caller gave up"

// caller tells of what the client did and saw.
func (n *narrator) caller() {
	if s := n.GaveUp; s != nil {
		switch {
		case s.Kind == capture.KindEnd:
			// Its text is the leg's, which has its own line.
			n.add(s.Mark, kindGaveUp, "caller stopped waiting, by closing the stream")
		case s.Means == capture.MeansTimeout:
			n.sign(s, kindGaveUp, timedOut)
		case s.Means == capture.MeansAbort:
			n.sign(s, kindGaveUp, "caller cancelled")
		default:
			n.sign(s, kindGaveUp, "caller cancelled or gave up")
		}
	}
	if s := n.Failed; s != nil {
		n.sign(s, kindFailed, "caller saw an error"+errorCode(s.Code))
	}
	if leg := n.Delete; leg != nil {
		what := "DELETE of the session"
		if leg.Status > 0 {
			what += fmt.Sprint(", answered ", leg.Status)
		}
		n.add(cmp.Or(leg.Opened, leg.Headers, leg.Ended), kindDelete, what)
	}
}

// surroundings tells of what happened to the request's session and transport.
func (n *narrator) surroundings() {
	if s := n.Disconnect; s != nil {
		what := "transport closed"
		switch {
		case s.End == capture.EndClientAbort:
			what = "client closed the transport"
		case s.End == capture.EndError && cmp.Or(s.Transport, n.Lane.Transport) == capture.Stdio:
			what = "server's process ended"
		}
		n.sign(s, kindDisconnect, what)
	}
	if s := n.Collision; s != nil {
		n.sign(s, kindOther, "another request in flight with this session and id")
	}
	if s := n.Issued; s != nil {
		n.sign(s, kindOther, "server issued a session id, which this request lacks")
	}
	if s := n.Gone; s != nil && (len(n.Legs) == 0 || !n.Legs[len(n.Legs)-1].Refused()) {
		n.sign(s, kindOther, "server refused this session's id")
	}
}
