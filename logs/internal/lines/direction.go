package lines

import (
	"bytes"
	"iter"
	"regexp"
	"strconv"
)

// A log without times shows its direction by the protocol: a client sends initialize, then
// notifications/initialized, then its calls, and counts their ids up. Each call begins before it goes on.

var (
	// {"jsonrpc":"2.0","id":3,"method":"tools/call"}     Request(method='tools/call', id=3)     [Local→Remote] tools/call
	sentMethod = regexp.MustCompile(`(?:method\W{1,5}|→Remote\] )(?:(initialize)|(notifications/initialized)|` +
		`((?:tools|resources|prompts)/))`)
	// "id":3     id=3
	sentID = regexp.MustCompile(`\bid\\?"?[:=] ?(\d+)`)
	// {"jsonrpc":"2.0","id":3,"result":{}}
	answerMember = regexp.MustCompile(`"(?:result|error)\\?": ?\{`)
	// {"mcp_event":"request","id":3,"method":"ping"}     {"mcp_event":"leg_end","id":3,"end":"eof"}
	callEvent = regexp.MustCompile(`"mcp_event": ?"(?:(request)|headers|response|leg_end|settled)"`)
	// Gemini CLI's updates:  "toolCalls":[{"status":"validating","request":{"callId":"lookup_0"
	// and the later ones:    "toolCalls":[{"request":{"callId":"lookup_0"
	callUpdate = regexp.MustCompile(`"toolCalls":\[\{("status":"validating",)?"request":\{"callId":"([^"]+)"`)
)

// directionLines is how far a log without times is searched for its direction.
const directionLines = 256

// directionReach is how much of a line is searched.
const directionReach = 1 << 10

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

// firstTexts yields the start of each of a file's first lines.
func firstTexts(b *batch) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i := range min(len(b.records), directionLines) {
			text := b.textOf(&b.records[i])
			if !yield(text[:min(len(text), directionReach)]) {
				return
			}
		}
	}
}

// callOf returns the call that a line is about, or "", and whether the line is its beginning.
func callOf(text []byte) (call string, begins bool) {
	if update := callUpdate.FindSubmatch(text); update != nil {
		return string(update[2]), update[1] != nil
	}
	event := callEvent.FindSubmatch(text)
	begins = sentMethod.Match(text)
	if event != nil {
		begins = event[1] != nil
	}
	if !begins && event == nil && !answerMember.Match(text) {
		return "", false
	}
	id := sentID.FindSubmatch(text)
	if id == nil {
		return "", false
	}
	return string(id[1]), begins
}

// callsEndFirst reports whether several calls have a later line before their beginning, and none after it. One such
// call says nothing: a log may start with an answer whose id the next run uses again.
func callsEndFirst(b *batch) bool {
	hasBegun := map[string]bool{}
	backwards := 0
	for text := range firstTexts(b) {
		call, begins := callOf(text)
		if call == "" {
			continue
		}
		begun, seen := hasBegun[call]
		switch {
		case begun && !begins:
			return false
		case seen && !begun && begins:
			backwards++
		}
		hasBegun[call] = begins
	}
	return backwards >= 2
}

// protocolSteps follows the phases and the ids of the client's messages at the start of a file.
func protocolSteps(b *batch) (phases, ids steps) {
	for text := range firstTexts(b) {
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
	if phases.rises+ids.rises == 0 && callsEndFirst(b) {
		return true
	}
	// Concurrent calls may be logged in any order, so ids alone must be very clear.
	if phases.falls == 0 {
		return ids.falls >= 3 && ids.rises+phases.rises == 0
	}
	falls := phases.falls + ids.falls
	return falls >= 2 && falls > 2*(phases.rises+ids.rises)
}

// countObjects counts the objects of several lines at the start of a file: those that are upright, and those whose
// last line comes first.
//
//	[supergateway] Response: {
//	  id: 0,
//	}
func countObjects(b *batch) (v votes) {
	// above is the latest line that has no indent.
	var above []byte
	hasMembers := false
	for text := range firstTexts(b) {
		if StartsWith(text, " ", "\t") {
			hasMembers = true
			continue
		}
		text = bytes.TrimSpace(text)
		if hasMembers && bytes.HasSuffix(above, []byte("{")) && StartsWith(text, "}") {
			v.forwards++
		}
		if hasMembers && string(above) == "}" && bytes.HasSuffix(text, []byte("{")) {
			v.backwards++
		}
		above = text
		hasMembers = false
	}
	return v
}

// protocolRunsForwards reports whether they show a whole handshake in its order, and nothing against that.
func protocolRunsForwards(b *batch) bool {
	phases, ids := protocolSteps(b)
	return phases.rises >= 2 && phases.falls == 0 && ids.rises > ids.falls
}
