package report

import (
	"strings"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/rules"
)

// headline states a verdict with the two clocks, and hedges where it is not proven.
func headline(f *Request, r *analyze.Request, v *rules.Verdict) string {
	text, timed := v.Summary, false
	if f.Class == rules.Class2739 && f.LostMs != nil && strings.Contains(text, " ended without") && len(r.Legs) == 1 {
		text, timed = strings.Replace(text, " ended without", " ended after "+span(*f.LostMs)+" without", 1), true
	}
	if f.Confidence == rules.Likely && text != "" {
		first, rest, _ := strings.Cut(text, " ")
		if first[1:] == strings.ToLower(first[1:]) {
			first = strings.ToLower(first)
		}
		text = "Most likely, " + first + " " + rest
	}
	switch {
	case f.Class == rules.ClassOK:
	case f.WastedWaitMs != nil && timed:
		text += " The caller waited " + span(*f.WastedWaitMs) + " more."
	case f.WastedWaitMs != nil && f.LostMs != nil:
		text += " No answer could come after " + span(*f.LostMs) + ". The caller waited " + span(*f.WastedWaitMs) + " more."
	case f.WastedWaitMs != nil:
		text += " The caller waited " + span(*f.WastedWaitMs) + " after no answer could come."
	case f.GaveUpMs != nil && r.GaveUp.Means == capture.MeansTimeout:
		text += " The call timed out after " + span(*f.GaveUpMs) + "."
	case f.GaveUpMs != nil:
		text += " The wait lasted " + span(*f.GaveUpMs) + "."
	case f.Cause == "still-open" && f.WaitedMs != nil:
		text += " It had waited " + span(*f.WaitedMs) + "."
	case f.Class == rules.Class2739 && r.GaveUp == nil && r.Failed == nil:
		text += " How long the caller went on waiting was not recorded."
	}
	if gap := f.LostBetween; gap != nil {
		text += lostBetween + gap.LastSeen + ", which saw it in time, and " + gap.FirstMissed + ", which did not."
	}
	return text
}

// lostBetween starts the only part of a headline that holds paths.
const lostBetween = " The answer was lost between "
