package logs

import (
	"bytes"
	"strings"
	"unicode"
)

// startsWith reports whether text starts with one of phrases.
func startsWith[T string | []byte](text T, phrases ...string) bool {
	for _, phrase := range phrases {
		if len(text) >= len(phrase) && string(text[:len(phrase)]) == phrase {
			return true
		}
	}
	return false
}

func firstLine(text []byte) string {
	first, _, _ := bytes.Cut(text, []byte("\n"))
	return string(bytes.TrimSpace(first))
}

// firstWord returns a method or a tool's name without what other output has
// added to its line. Reports show such names, so the rest must not pass for one.
func firstWord(text string) string {
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end]
	}
	return text
}
