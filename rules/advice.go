package rules

import (
	"math/bits"
	"slices"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// advise adds to a verdict what it rules out, what would settle it, and its notes.
func (v *Verdict) advise(f *facts) {
	if v.Confidence != Proven {
		v.ToSettle = f.toSettle(v)
	}
	if a := f.Answer; a != nil {
		if a.ID.Known() && f.ID.Known() && a.ID != f.ID {
			v.Notes = append(v.Notes, "The answer's id has another JSON type than the request's. Not every client converts it.")
		}
		if a.Flags&capture.Unfinished != 0 {
			v.Notes = append(v.Notes, "The answer's event has no blank line. The Go client accepts that; the others drop it.")
		}
		if a.Flags&capture.Irregular != 0 {
			v.Notes = append(v.Notes, "The answer has a member that JSON-RPC does not define. The TypeScript clients drop such a message.")
		}
	}
	if v.Class == ClassOK {
		return
	}
	if v.Cause == legLost.Cause {
		if f.leg.Means == capture.MeansProxyTimeout {
			v.Notes = append(v.Notes, "A proxy's read timeout cut the stream. Keep-alives from the server defeat that timer.")
		}
		if habit := onLostLeg[f.Lane.SDK]; habit != "" {
			v.Notes = append(v.Notes, habit)
		}
	}
	if v.Cause == connectionFailed.Cause && wire.IsJSON(f.post.ContentType) {
		v.Notes = append(v.Notes, "The headers did come, and the JSON body then broke off.")
	}
	if v.Cause == clientClosed.Cause && f.Lane.SDK == capture.Go {
		v.Notes = append(v.Notes, "The Go SDK also closes the leg when it gives up, and drops the cancellation if the session is closed at once.")
	}
	v.ruleOut(f)
}

// onLostLeg is what each client was measured to do. Its version is not on the wire.
var onLostLeg = map[capture.SDK]string{
	capture.TypeScript1: "The TypeScript SDK waits out its timeout after a lost leg (measured on 1.26.0, 1.29.0, 1.30.0 and 1.32.3).",
	capture.TypeScript2: "The TypeScript client waits out its timeout after a lost leg (measured on 2.0.0 and 2.6.0).",
	capture.Python:      "If this client is the Python SDK, it waits out its timeout after a lost leg (measured on 1.28.1).",
	capture.Go:          "If this client is the Go SDK, it fails the call at once after a lost leg (measured on 1.9.1).",
}

// ruleOut says why the finding is not of the classes that users ask about first.
func (v *Verdict) ruleOut(f *facts) {
	fits := func(class Class) bool {
		return v.Class == class || slices.ContainsFunc(v.Candidates, func(cause string) bool {
			rule, _ := Lookup(cause)
			return rule.Class == class
		})
	}
	// A full list may have lost a candidate, and a damaged source some evidence.
	if len(v.Candidates) == maxCandidates || f.Sent.Happened() && f.Sent.Source.Damaged() || f.hides(capture.HidesProtocol) {
		return
	}
	if why := f.not2739(v.Cause); why != "" && !fits(Class2739) {
		v.RuledOut = append(v.RuledOut, "Not #2739: "+why+".")
	}
	if why := f.not2691(); why != "" && !fits(Class2691) {
		v.RuledOut = append(v.RuledOut, "Not #2691: "+why+".")
	}
	if v.Class == Class2739 && !fits(ClassParse) && !f.hidden() && !f.hides(capture.HidesInvalid|capture.HidesUnfinished|capture.HidesEventNames) && f.Lane.Vantage == capture.AtWire {
		v.RuledOut = append(v.RuledOut, "Not a parse error: the stream held no invalid, unfinished or misnamed message.")
	}
}

func (f *facts) not2739(cause string) string {
	switch {
	case f.stdio:
		return "stdio has no response streams"
	case f.legacy():
		return "on HTTP+SSE a request has no stream of its own"
	case f.streamed() == ruledOut:
		return "the POST got no SSE stream"
	case f.Answer != nil || f.Invalid != nil || f.Stray != nil || f.Unfinished != nil || f.Misnamed != nil:
		return "the server sent a response"
	case cause == sessionTeardown.Cause && f.Delete != nil:
		return "the DELETE started before the stream ended"
	case cause == cancelled.Cause && f.leg.Ended.Happened():
		return "the cancellation came before the stream ended"
	case f.leg.End == capture.EndClientAbort:
		return "it was the client that closed the stream"
	case f.GaveUp != nil && f.openAt(f.GaveUp.Mark) == shown:
		return "the stream was still open when the caller gave up"
	case f.leg.End == capture.EndOpen:
		return "the stream has not ended"
	}
	return ""
}

func (f *facts) not2691() string {
	lost, ok := f.LostAt()
	switch {
	case f.stdio || f.hides(capture.HidesDeletes) || f.Unseen:
		return ""
	case ok && f.first(lost) == shown && f.streamed() == shown:
		return "no DELETE or cancellation before the stream ended"
	case f.expired() == shown:
		return "no DELETE or cancellation before the timeout"
	}
	return ""
}

// toSettle names the recording that would show what this source hides.
func (f *facts) toSettle(v *Verdict) string {
	const (
		record = "Put `mcpaudit record --upstream URL -o FILE.har` between the client and the server, and repeat the call: it " +
			"keeps each event's time and how each stream ended."
		logCaller = "Log when and why the call settles (the event log's `settled` line), and scan that log and the capture " +
			"with --join: the wire does not show it."
	)
	// A stateless caller gives up by closing its leg, which does not say why.
	mute := f.GaveUp == nil && f.hides(capture.HidesGiveUps) || !f.told() && f.Stateless() && f.leg.End.May(capture.EndClientAbort)
	var advice string
	switch {
	case f.Sent.Happened() && f.Sent.Source.Damaged():
		return "Scan an undamaged copy of this input: what is missing from it may change the verdict."
	case f.stdio:
		advice = "Log each JSON-RPC message with its time, at the client's debug level or with a relay around the server, and repeat the call."
	case v.Cause == proxyBuffering.Cause:
		advice = "Capture on both sides of the proxy at once, and scan both files with --join: only the server's side shows when the events were sent."
	case !f.seenWhole() && mute:
		advice = record + " " + logCaller
	case !f.seenWhole():
		advice = record
	case f.GaveUp == nil && (v.Cause == stillOpen.Cause || v.Cause == resumeFailed.Cause):
		advice = "Capture until the caller has its answer or gives up: this source stops too early to show how the call ended."
	case v.Cause == sessionTeardown.Cause && f.Delete == nil:
		advice = "Look in the server's log for the session's end, or capture at the server: a DELETE from another client is not in this source."
	case v.Cause == connectionFailed.Cause:
		advice = "Look the request up in the server's and the proxy's logs: the wire shows that the body broke off, but not why."
	default:
		advice = logCaller
	}
	if f.Lane.Advice != "" {
		return f.Lane.Advice + " " + advice
	}
	return advice
}

// seenWhole reports whether the source shows all that crossed the wire for the
// request, so that recording it again would add nothing.
func (f *facts) seenWhole() bool {
	leg := f.leg
	untimed := func(m analyze.Mark) bool { return m.Happened() && (!m.Time.Recorded || slack(m) > 0) }
	return f.Lane.Hides&^capture.HidesGiveUps == 0 && f.Lane.Vantage == capture.AtWire &&
		!f.hidden() && leg.Body == capture.BodyComplete && bits.OnesCount8(uint8(leg.End)) == 1 && leg.Tie == analyze.Certain &&
		!untimed(leg.Ended) && !slices.ContainsFunc(f.Progress.Marks, untimed) && (f.Answer == nil || !untimed(f.Answer.Mark))
}
