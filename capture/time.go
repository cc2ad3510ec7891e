package capture

import (
	"math"
	"time"
)

// Time places an event on its source's timeline. A source need not record a
// time to fix an order: the zero Time keeps the order of emission.
type Time struct {
	// Nano is the earliest that the event happened, in Unix nanoseconds.
	Nano int64 `json:"nano,string,omitzero"`
	// Until is the latest that it happened, or 0 if its place in the order is certain.
	Until int64 `json:"until,string,omitzero"`
	// Recorded says that Nano is a clock reading, and not only a bound.
	Recorded bool `json:"recorded,omitzero"`
}

// Forever is the [Time.Until] of an event that has no upper bound.
const Forever = math.MaxInt64

// At returns a recorded time.
func At(t time.Time) Time { return Time{Nano: t.UnixNano(), Recorded: true} }

// Between returns the time of an event that is only known to lie between two others.
func Between(earliest, latest Time) Time {
	return Time{Nano: earliest.Nano, Until: max(latest.Latest(), earliest.Nano)}
}

// Next returns the time of an untimed event that directly follows t.
func (t Time) Next() Time { return Time{Nano: t.Nano} }

// Onward returns the time of an event that happened at any time after t.
func (t Time) Onward() Time { return Time{Nano: t.Nano, Until: Forever} }

// Add returns t moved by d.
func (t Time) Add(d time.Duration) Time {
	t.Nano += int64(d)
	if t.Until != 0 && t.Until != Forever {
		t.Until += int64(d)
	}
	return t
}

// Within returns t as read from a clock that can be early by up to slack.
func (t Time) Within(slack time.Duration) Time {
	if slack > 0 {
		t.Until = max(t.Until, t.Nano+int64(slack))
	}
	return t
}

// Latest returns the latest that the event happened, in Unix nanoseconds.
func (t Time) Latest() int64 { return max(t.Nano, t.Until) }

// Since returns the time from earlier to t, if both were recorded.
func (t Time) Since(earlier Time) (time.Duration, bool) {
	return time.Duration(t.Nano - earlier.Nano), t.Recorded && earlier.Recorded
}
