package catalog

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A pager cuts a line at the screen's edge, and a terminal wraps it there. What is left of a client's own error would
// then pass for a server's answer in unknown words.

// factsWithoutDetails hold whatever stood in the part of a text that is cut off.
var factsWithoutDetails = []Fact{TimedOut, Closed, LegEnded, ResumeFailed, Accepted, WrongType}

// wholeText is an entry's sample, from where its pattern starts to match.
type wholeText struct {
	entry *Entry
	text  string
	// start is the least of text that tells it from other errors.
	start string
}

// McpError: Connection closed
// MCP error -32000: Connection closed
var classOrCode = regexp.MustCompile(`^(?:\w+Error: |MCP error -?\d+: )?`)

// identifyingLength is how much of its own words an error needs: "Connection c" or "Timed out wh".
const identifyingLength = 12

var wholeTexts = sync.OnceValue(func() []wholeText {
	var all []wholeText
	for _, entry := range Entries() {
		if entry.Writer != OnlyMCP || !slices.Contains(factsWithoutDetails, entry.Fact) {
			continue
		}
		text := entry.Sample[entry.expression().FindStringIndex(entry.Sample)[0]:]
		length := len(classOrCode.FindString(text)) + identifyingLength
		if length >= len(text) {
			continue
		}
		all = append(all, wholeText{entry: entry, text: text, start: text[:length]})
		if rest, found := strings.CutPrefix(text, "McpError: "); found && entry.SDK == python.sdk {
			// Version 2 of the Python SDK spells the class in capitals.
			text = "MCPError: " + rest
			all = append(all, wholeText{entry: entry, text: text, start: text[:length]})
		}
	}
	return all
})

// cutSigns are what less, nano and log viewers put at the end of a line that they have cut.
var cutSigns = []string{">", "$", "…", "..."}

func withoutCutSign(line string) (rest string, hadSign bool) {
	for _, sign := range cutSigns {
		if rest, found := strings.CutSuffix(line, sign); found {
			return strings.TrimRight(rest, " "), true
		}
	}
	return line, false
}

// readCutShort reads a message that ends within a known text. Answer is what the message is otherwise taken for, or nil.
//
//	mcp.shared.exceptions.McpError: Timed out while waiting for response to ClientR>
func readCutShort(message string, answer *Reading) (Reading, bool) {
	line, _, _ := strings.Cut(message, "\n")
	line, hadSign := withoutCutSign(strings.TrimRight(line, " \r"))
	for _, whole := range wholeTexts() {
		start := strings.LastIndex(line, whole.start)
		if start < 0 {
			continue
		}
		left := line[start:]
		lost, isStart := strings.CutPrefix(whole.text, left)
		if !isStart || lost == "" {
			continue
		}
		// Other programs may have the same start, but hardly the words after the marker too.
		passesMarker := strings.Contains(left[:len(left)-1], whole.entry.Marker)
		// A server's own message may be the first few words of the client's.
		showsCut := hadSign || isWithinWord(left, lost) || danglingWord.MatchString(left)
		isWholeAnswer := answer != nil && start >= answer.Start && classNames.MatchString(line[answer.Start:start])
		if (answer == nil && passesMarker) || (isWholeAnswer && (passesMarker || showsCut)) {
			reading := whole.entry.readingOfStart(line, start)
			reading.Inferred = reading.Inferred || !passesMarker
			return reading, true
		}
	}
	return Reading{}, false
}

// danglingWord matches a last word that ends no sentence:
//
//	Timed out while waiting for
var danglingWord = regexp.MustCompile(` (?:a|and|for|to|while|with|without)$`)

func isWithinWord(before, after string) bool {
	return unicode.IsLetter(rune(before[len(before)-1])) && unicode.IsLetter(rune(after[0]))
}

// readingOfStart returns what the entry says without its variable parts, for a line that has its first words at start.
func (e *Entry) readingOfStart(line string, start int) Reading {
	return Reading{
		Entry: e, Fact: e.Fact, Writer: e.Writer, Inferred: e.Inferred,
		Start: start, Leads: classNames.MatchString(line[:start]), Text: clip(line[start:]),
		Method: e.Method, SDK: e.SDK, Transport: e.Transport, Status: e.Status, Code: e.Code,
	}
}
