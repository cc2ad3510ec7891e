package logs

import (
	"strconv"

	"mcpaudit/capture"
)

// Helpers for dialects whose lines name no request, and so are placed only once later lines have been read.

// maxWaiting bounds the requests among which a line that names none is placed.
const maxWaiting = 256

// sendEarlier emits an event that has its own Record and Time. One from before
// the log's first timestamp stays without a time, and ahead of all that have one.
func (s *stream) sendEarlier(e capture.Event) {
	if e.Time.Nano == 0 && s.now.Nano != 0 {
		e.Time.Nano = 1
	}
	s.send(e)
}

// hiddenEventID stands for an event id that the log shows to exist.
const hiddenEventID capture.Secret = "hidden"

// standIn names the request of a line that shows no id.
func standIn(line int) capture.ID { return capture.StandIn("line " + strconv.Itoa(line)) }

// inferredIf returns the flag for a line that may be about something else.
func inferredIf(doubt bool) capture.Flags {
	if doubt {
		return capture.Inferred
	}
	return 0
}
