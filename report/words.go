package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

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
	stopped := "gave up"
	if r.GaveUp != nil && r.GaveUp.Means != capture.MeansTimeout {
		stopped = "stopped waiting"
	}
	switch {
	case f.Class == rules.ClassOK:
	case f.WastedWaitMs != nil && timed:
		text += " The caller waited " + span(*f.WastedWaitMs) + " more."
	case f.WastedWaitMs != nil && f.LostMs != nil:
		text += " No answer could come after " + span(*f.LostMs) + ". The caller waited " + span(*f.WastedWaitMs) + " more."
	case f.WastedWaitMs != nil:
		text += " The caller waited " + span(*f.WastedWaitMs) + " after no answer could come."
	case f.GaveUpMs != nil:
		text += " The caller " + stopped + " after " + span(*f.GaveUpMs) + "."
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

// span words a length of time, to about three digits.
func span(ms float64) string {
	switch size := math.Abs(ms); {
	case size < 10:
		return strconv.FormatFloat(math.Round(ms*10)/10, 'f', -1, 64) + " ms"
	case size < 9999.5:
		return fmt.Sprintf("%.0f ms", ms)
	case size < 600e3:
		return strconv.FormatFloat(math.Round(ms/100)/10, 'f', -1, 64) + " s"
	case size < 7200e3:
		return fmt.Sprintf("%.0f min", ms/60e3)
	}
	return fmt.Sprintf("%.1f h", ms/3600e3)
}

// number writes n with a comma after its thousands.
func number(n int) string {
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; at > 0 && n > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func plural(n int, noun string) string {
	switch {
	case n == 1:
	case noun == "entry":
		noun = "entries"
	default:
		noun += "s"
	}
	return number(n) + " " + noun
}

func percent(part, whole int) string {
	switch share := 100 * float64(part) / float64(max(whole, 1)); {
	case part == 0 || part == whole:
		return fmt.Sprintf("%.0f%%", share)
	case share < 0.1:
		return "<0.1%"
	default:
		return fmt.Sprintf("%.1f%%", min(share, 99.9))
	}
}

func wallClock(t time.Time) string { return t.Format("2006-01-02 15:04:05.000 UTC") }

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

// labelled puts a label before a value, unless there is no value.
func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}

func first[T any](list []T, n int) []T { return list[:min(n, len(list))] }

// some names the first n of a list, each through quote, and counts the rest.
func some(list []string, n int, quote func(string) string) string {
	var names []string
	for _, name := range first(list, n) {
		names = append(names, quote(name))
	}
	if len(list) > n {
		return strings.Join(names, ", ") + " and " + number(len(list)-n) + " more"
	}
	return strings.Join(names, ", ")
}

func asIs(s string) string { return s }

// short leaves out a URL's scheme.
func short[T ~string](endpoint T) string {
	return strings.TrimPrefix(strings.TrimPrefix(string(endpoint), "https://"), "http://")
}
