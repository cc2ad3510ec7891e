package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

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

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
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
