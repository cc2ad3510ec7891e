package echo

import (
	"strings"

	"mcpaudit/capture"
)

// minRespelled is the length from which an id is also found in another case, and with or without dashes:
// a traceparent holds a UUID as 32 digits, and a host's name is in lower case.
const minRespelled = 16

// HoldsSession reports whether a session's id is part of a text, in any spelling.
func HoldsSession(text string, id capture.Secret) bool {
	start, _ := find(text, string(id))
	return start >= 0
}

// MaskSession is [Mask] for a session's id, which is worth the slower search for its other spellings.
func MaskSession(text string, id capture.Secret) string {
	start, end := find(text, string(id))
	if start < 0 {
		return text
	}
	var masked strings.Builder
	for start >= 0 {
		masked.WriteString(text[:start] + standIn(id))
		text = text[end:]
		start, end = find(text, string(id))
	}
	return masked.String() + text
}

// find returns where an id first stands in a text. The start is -1 if it does not.
func find(text, id string) (start, end int) {
	if len(id) < minID {
		return -1, 0
	}
	if len(id) < minRespelled || isDash(id[0]) {
		start = strings.Index(text, id)
		return start, start + len(id)
	}
	const dashesOfUUID = 4
	first := lower(id[0])
	for start := range len(text) - (len(id) - dashesOfUUID) + 1 {
		if lower(text[start]) != first {
			continue
		}
		if length := spelledLength(text[start:], id); length > 0 {
			return start, start + length
		}
	}
	return -1, 0
}

// spelledLength returns the length of the id with which a text starts, in any case and with any dashes, or 0.
func spelledLength(text, id string) int {
	at := 0
	for i := range len(id) {
		switch {
		case at < len(text) && lower(text[at]) == lower(id[i]):
			at++
		case isDash(id[i]):
			// The text leaves it out.
		case at+1 < len(text) && isDash(text[at]) && lower(text[at+1]) == lower(id[i]):
			at += 2
		default:
			return 0
		}
	}
	return at
}

func isDash(c byte) bool { return c == '-' || c == '_' }

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
