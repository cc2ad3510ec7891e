// Package rules names the cause of each request's fate, and says how sure that is.
//
// Each cause is one [Rule] with a pure check. A check does not answer yes or no,
// but how well its cause fits: evidence that a source hides leaves a cause open
// where evidence that it shows would rule it in or out.
package rules

import "slices"

// Class is the coarse answer.
type Class string

// The classes. The numbers are issues of modelcontextprotocol/typescript-sdk.
const (
	Class2739  Class = "#2739"
	Class2691  Class = "#2691"
	ClassParse Class = "parse-error"
	ClassOther Class = "other"
	ClassOK    Class = "ok"
)

// Severity says how much a finding matters.
type Severity string

// The severities.
const (
	SeverityOK      Severity = "ok"
	SeverityInfo    Severity = "info"
	SeverityWarning Severity = "warning"
	SeverityError   Severity = "error"
)

// Rule is one cause.
type Rule struct {
	// Cause is the stable id, such as "leg-lost".
	Cause string
	Class Class
	// Severity is the usual one. A finding of severity info can become a warning.
	Severity Severity
	// Summary states the cause in one sentence, and Explanation the evidence for it.
	Summary, Explanation string
	NextStep             string

	check func(*facts) fit
}

// list is in order of precedence: the first cause that the evidence shows ends
// the search, and those before it that still fit keep it from being proven.
var list = []*Rule{
	&expected, &idCollision, &upstreamTimeout,
	&authRejected, &sessionHeaderMissing, &sessionExpired, &proxyTimeout, &parseError, &initFailed, &httpError,
	&answered,
	&connectionFailed, &contentType, &acceptedUnanswered,
	&malformedResponse, &idMismatch, &wrongEventName, &unterminatedEvent,
	&sessionTeardown, &cancelled, &awaitingClient,
	&processExited, &channelLost, &resumeFailed, &legLost, &clientClosed,
	&proxyBuffering, &responseIgnored, &serverSlow, &serverSilent, &stillOpen,
	&undetermined,
}

// All returns every rule, by class.
func All() []Rule {
	classes := []Class{Class2739, Class2691, ClassParse, ClassOther, ClassOK}
	all := make([]Rule, len(list))
	for i, rule := range list {
		all[i] = *rule
	}
	slices.SortStableFunc(all, func(a, b Rule) int { return slices.Index(classes, a.Class) - slices.Index(classes, b.Class) })
	return all
}

// Lookup returns the rule for a cause.
func Lookup(cause string) (Rule, bool) {
	for _, rule := range list {
		if rule.Cause == cause {
			return *rule, true
		}
	}
	return Rule{}, false
}

// mayHaveRun goes with any advice to retry.
const mayHaveRun = " The tool may already have run, so retry only what is safe to repeat."
