package lines

import (
	"regexp"
	"strconv"
)

// A log without times shows its direction by the protocol: a client sends initialize, then
// notifications/initialized, then its calls, and counts their ids up.

var (
	// {"jsonrpc":"2.0","id":3,"method":"tools/call"}     Request(method='tools/call', id=3)     [Local→Remote] tools/call
	sentMethod = regexp.MustCompile(`(?:method\W{1,5}|→Remote\] )(?:(initialize)|(notifications/initialized)|` +
		`((?:tools|resources|prompts)/))`)
	// "id":3     id=3
	sentID = regexp.MustCompile(`\bid\\?"?[:=] ?(\d+)`)
)

// directionLines is how far a log without times is searched for its direction.
const directionLines = 256

// steps counts how often a series goes up or down by one.
type steps struct {
	rises, falls int
	latest       int
	hasBegun     bool
}

func (s *steps) add(value int) {
	if s.hasBegun && value == s.latest+1 {
		s.rises++
	}
	if s.hasBegun && value == s.latest-1 {
		s.falls++
	}
	s.latest = value
	s.hasBegun = true
}

// protocolSteps follows the phases and the ids of the client's messages at the start of a file.
func protocolSteps(b *batch) (phases, ids steps) {
	for i := range min(len(b.records), directionLines) {
		const reach = 1 << 10
		text := b.textOf(&b.records[i])
		text = text[:min(len(text), reach)]
		match := sentMethod.FindSubmatch(text)
		for phase := 1; phase < len(match); phase++ {
			if match[phase] != nil {
				phases.add(phase)
			}
		}
		if match == nil {
			continue
		}
		if id := sentID.FindSubmatch(text); id != nil {
			// A number that is too long is no step from any other.
			number, _ := strconv.Atoi(string(id[1]))
			ids.add(number)
		}
	}
	return phases, ids
}

// protocolRunsBackwards reports whether the client's messages at the start of a file are in the opposite order.
func protocolRunsBackwards(b *batch) bool {
	phases, ids := protocolSteps(b)
	// Concurrent calls may be logged in any order, so ids alone must be very clear.
	if phases.falls == 0 {
		return ids.falls >= 3 && ids.rises+phases.rises == 0
	}
	falls := phases.falls + ids.falls
	return falls >= 2 && falls > 2*(phases.rises+ids.rises)
}

// protocolRunsForwards reports whether they show a whole handshake in its order, and nothing against that.
func protocolRunsForwards(b *batch) bool {
	phases, ids := protocolSteps(b)
	return phases.rises >= 2 && phases.falls == 0 && ids.rises > ids.falls
}
