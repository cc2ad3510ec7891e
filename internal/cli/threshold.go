package cli

import (
	"errors"
	"slices"
	"strings"

	"mcpaudit/report"
	"mcpaudit/rules"
)

// threshold is the value of --fail-on. The zero value is severity error.
type threshold struct {
	// counts each return how many requests of a report are past it.
	counts []func(report.Summary) int
	none   bool
}

// severities are in falling order.
var severities = []rules.Severity{rules.SeverityError, rules.SeverityWarning, rules.SeverityInfo}

func thresholdNames() []string {
	return append([]string{"error", "warning", "info", "none", "2739", "2691", "other"}, causeNames()...)
}

// add takes a list with commas. A name that is both a class and a cause is the class.
func (t *threshold) add(list string) error {
	for name := range strings.SplitSeq(strings.ToLower(list), ",") {
		name = strings.TrimSpace(name)
		class, isClass := classNamed(name)
		_, isCause := rules.Lookup(name)
		switch level := slices.Index(severities, rules.Severity(name)); {
		case name == "none":
			t.none = true
		case level >= 0:
			for _, severity := range severities[:level+1] {
				t.counts = append(t.counts, func(s report.Summary) int { return s.BySeverity[severity] })
			}
		case isClass:
			t.counts = append(t.counts, func(s report.Summary) int { return s.ByClass[class] })
		case isCause:
			t.counts = append(t.counts, func(s report.Summary) int { return s.ByCause[name] })
		default:
			return unknownChoice("severity, class or cause", name, thresholdNames(), "use error, warning, none, or a name from mcpaudit explain")
		}
	}
	if t.none && len(t.counts) > 0 {
		return errors.New("none goes with nothing else")
	}
	return nil
}

func (t *threshold) reached(s report.Summary) bool {
	if !t.none && len(t.counts) == 0 {
		return s.BySeverity[rules.SeverityError] > 0
	}
	return slices.ContainsFunc(t.counts, func(count func(report.Summary) int) bool { return count(s) > 0 })
}
