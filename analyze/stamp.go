package analyze

import (
	"time"

	"mcpaudit/capture"
)

// Stamp is when and where something was recorded. The zero Stamp is no event.
type Stamp struct {
	Time         capture.Time
	Source       *capture.Source
	part, record int32
	// seq is the event's position in the time order of its source.
	seq int
}

// Happened reports whether s is the stamp of an event.
func (s Stamp) Happened() bool { return s.Source != nil }

// Where names the place for a person, such as "incident.har entry 5".
func (s Stamp) Where() string { return s.Source.Where(s.Record()) }

// Record returns the event's [capture.Event.Part] and [capture.Event.Record].
func (s Stamp) Record() (part, record int) { return int(s.part), int(s.record) }

// skew is the error left between two sources' clocks once their offset is removed.
const skew = 25 * time.Millisecond

// Before reports whether s certainly came before other.
func (s Stamp) Before(other Stamp) bool {
	switch {
	case !s.Happened() || !other.Happened():
		return false
	case s.Source != other.Source:
		bounded := s.Time.Recorded || s.Time.Until != 0
		return bounded && s.Time.Latest() < other.Time.Nano-int64(skew)
	case s.Time.Latest() == other.Time.Nano && other.Time.Latest() == s.Time.Nano:
		return s.seq < other.seq
	}
	return s.Time.Latest() <= other.Time.Nano
}

// Compare orders stamps for display, where [Stamp.Before] may leave the order open.
func (s Stamp) Compare(other Stamp) int {
	switch {
	case s.Time.Nano < other.Time.Nano:
		return -1
	case s.Time.Nano > other.Time.Nano:
		return 1
	}
	return s.seq - other.seq
}
