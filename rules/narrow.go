package rules

import (
	"slices"

	"mcpaudit/capture"
)

// narrow applies an error that the caller saw, whose text stands for a set of
// failures. A cause that other evidence favours stays. Otherwise that set decides.
func (f *facts) narrow(matches []match) []match {
	failure := f.failure()
	if failure == 0 {
		return matches
	}
	if !failure.May(capture.FailedByAnswer) {
		matches = slices.DeleteFunc(matches, func(m match) bool { return m.rule == &answered })
	}
	if slices.ContainsFunc(matches, func(m match) bool { return m.fit >= likely }) {
		return matches
	}
	matches = matches[:0]
	for _, rule := range list {
		if fit := f.fitByError(rule, failure); fit > ruledOut {
			matches = append(matches, match{rule, fit})
		}
	}
	return matches
}

// The failures that each kind of transport cannot have.
const (
	onlyOverHTTP = capture.FailedConnection | capture.FailedAuth | capture.FailedSession | capture.FailedStatus |
		capture.FailedContentType | capture.FailedStream | capture.FailedResume
	onlyOnStdio = capture.FailedProcess
)

// failure returns what the caller's error can stand for on this transport, or 0.
func (f *facts) failure() capture.Failure {
	if f.Failed == nil || f.Answer != nil || f.inTime(f.Failed.Stamp) == ruledOut {
		return 0
	}
	stated := f.Failed.Failure
	if stated == 0 && f.Failed.Kind == capture.KindError {
		stated = failureByMeaning[f.Failed.Means]
	}
	var impossible capture.Failure
	if f.stdio {
		impossible = onlyOverHTTP
	} else if f.Lane.Transport != 0 {
		impossible = onlyOnStdio
	}
	if stated&^impossible == 0 {
		// There is a bridge in between.
		return stated
	}
	return stated &^ impossible
}

// failureByMeaning is for a made-up error that names what happened.
var failureByMeaning = map[capture.Meaning]capture.Failure{
	capture.MeansUnauthorized:   capture.FailedAuth,
	capture.MeansSessionUnknown: capture.FailedSession,
	capture.MeansNoValidSession: capture.FailedSession,
}

// unusual are the failures that are seldom the one, where an error stands for others too.
const unusual = capture.FailedMessage | capture.FailedByClient | capture.FailedResume | capture.FailedContentType

// fitByError is the fit of a cause of which only the caller's error speaks.
func (f *facts) fitByError(rule *Rule, failure capture.Failure) fit {
	usual := rule.usualFor
	also := rule.alsoFor
	switch rule {
	case &answered, &initFailed:
		// An error in answer to initialize is a fault.
		if isInitialize := f.Method == "initialize"; isInitialize != (rule == &initFailed) {
			return ruledOut
		}
	case &legLost, &resumeFailed, &sessionTeardown:
		if f.legacy() {
			return ruledOut
		}
	case &channelLost:
		if f.Lane.Transport == capture.Streamable {
			return ruledOut
		}
		if f.legacy() {
			usual = also
		}
	}
	if failure&^unusual != 0 {
		also |= usual & unusual
		usual &^= unusual
	}
	if f.crashed() && failure.May(capture.FailedProcess) && rule != &processExited {
		also |= usual
		usual = 0
	}
	return max(when(failure.May(usual), possible), when(failure.May(also), unlikely))
}
