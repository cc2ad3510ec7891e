package rules

import (
	"slices"

	"mcpaudit/capture"
)

// Exclusion is a class of causes that the evidence rules out.
type Exclusion struct {
	Class Class
	// Why is a clause without a full stop, such as "the server sent a response".
	Why string
}

// exclude says why the finding is not of a class that looks like it.
func (v *Verdict) exclude(f *facts) {
	// A full list may have lost a candidate, and a damaged source some evidence.
	if len(v.Candidates) == maxCandidates || f.damaged() || f.RestOfSession.SpansGap || f.hides(capture.HidesProtocol) {
		return
	}
	add := func(class Class, why string) {
		if why != "" && !v.fitsClass(class) {
			v.Excluded = append(v.Excluded, Exclusion{class, why})
		}
	}
	// Both issues are about a call that hangs on Streamable HTTP, so nobody suspects them elsewhere.
	hung := f.timedOut() >= likely || (f.streamed() == shown && f.leg.Over())
	if !hung || f.stdio || f.legacy() || f.post.Refused() || f.Unreached() {
		return
	}
	add(Class2739, f.whyNotLost(v))
	if v.Class == Class2739 || f.Delete != nil {
		add(Class2691, f.whyNotTornDown())
	}
}

func (v *Verdict) fitsClass(class Class) bool {
	return v.Class == class || slices.ContainsFunc(v.Candidates, func(cause string) bool {
		rule, _ := Lookup(cause)
		return rule.Class == class
	})
}

func (f *facts) whyNotLost(v *Verdict) string {
	responded := f.Answer != nil || f.Invalid != nil || f.Stray != nil || f.Unfinished != nil || f.Misnamed != nil
	switch {
	case f.streamed() == ruledOut:
		return "the request got no event stream"
	case responded:
		return "the server sent a response"
	case v.Class == Class2691 && f.deleted() >= likely:
		return "the DELETE started before the stream ended"
	case v.Class == Class2691 && f.GaveUp != nil && f.leg.Ended.Happened():
		return "the cancellation came before the stream ended"
	case f.GaveUp != nil && f.openAt(f.GaveUp.Stamp) == shown:
		return "the stream was still open when the caller gave up"
	case f.leg.End == capture.EndClientAbort:
		return "it was the client that closed the stream"
	}
	return ""
}

func (f *facts) whyNotTornDown() string {
	if f.hides(capture.HidesDeletes) || f.Unseen || f.Stateless() {
		return ""
	}
	if lost, ok := f.LostAt(); ok && f.first(lost) == shown && f.streamed() == shown {
		return "no DELETE or cancellation came first"
	}
	if f.expired() == shown {
		return "the DELETE came only after the timeout"
	}
	return ""
}
