package catalog

import (
	"regexp"
	"strings"

	"mcpaudit/internal/wire"
)

// firstFrame finds the start of a JavaScript, Java or .NET stack.
var firstFrame = regexp.MustCompile(`\n(?:\t| {3,})at `)

// Read returns what an error says, if the catalogue knows it. The text is the
// error's message, and perhaps its stack with its properties after that.
func Read(text string) (Reading, bool) {
	if at := firstFrame.FindStringIndex(text); at != nil {
		return ReadWith(text[:at[0]], text[at[0]:])
	}
	return ReadWith(text, "")
}

// ReadWith is [Read] for a message whose context stands apart: its frames, in any
// language's syntax, its class, its properties and its causes.
func ReadWith(message, context string) (Reading, bool) {
	reading, found := readWholeOrCut(message)
	if found {
		reading.unwrapOwnError(message, context)
		reading.applyContext(message, context)
		reading.Inferred = reading.Inferred || reading.statusIsOnlyWords()
	}
	return reading, found
}

// readWholeOrCut reads a message as it stands, unless it is the start of a text that says more.
func readWholeOrCut(message string) (Reading, bool) {
	reading, found := readMessage(message, 0)
	if found && reading.Fact != Answered {
		return reading, true
	}
	var answer *Reading
	if found {
		answer = &reading
	}
	if cut, isCut := readCutShort(message, answer); isCut {
		return cut, true
	}
	return reading, found
}

// HoldsOwnText reports whether text holds an error that is not just a runtime's, anywhere and under any quoting.
// It is much quicker than [Read].
func HoldsOwnText(text string) bool {
	for _, entry := range Entries() {
		if entry.Writer != Anyone && strings.Contains(text, entry.Marker) && entry.expression().MatchString(text) {
			return true
		}
	}
	return false
}

const (
	// maxMessage bounds the search. A known text comes early, and a body's error message too.
	maxMessage = 16 << 10
	// maxNesting bounds errors that wrap errors.
	maxNesting = 6
)

// classNames matches what may stand before an error's own words.
var classNames = regexp.MustCompile(
	`^\s*(?:(?:[\w.$]*(?:Error|Exception)(?: \[\w+\])?|Streamable HTTP error|Protocol error): ?)*$`)

func readMessage(message string, depth int) (Reading, bool) {
	if depth > maxNesting {
		return Reading{}, false
	}
	m, found := bestMatch(message[:min(len(message), maxMessage)])
	if !found {
		return Reading{}, false
	}
	reading := m.reading()
	switch {
	case m.has("reason"):
		reading.readReason(m.group("reason"), depth)
	case reading.Fact == Answered:
		reading.readAnswer(message[m.start():], depth)
	case reading.Fact == Refused || reading.Fact == LateAnswer:
		reading.readBody(m.group("body"))
	}
	return reading, true
}

// clip copies the text, so that a reading does not keep a long message alive.
func clip(text string) string { return wire.Clip([]byte(text)) }
