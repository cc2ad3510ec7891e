// Package text turns the bytes of a file into UTF-8.
package text

import (
	"bufio"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode is [NewReader] for the start of a file. A character that its end cuts in two is replaced.
// The result may be start itself.
func Decode(start []byte) []byte {
	if isUnmarked(start) {
		return start
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), start) // Neither decoder fails.
	return decoded
}

// NewReader returns r as UTF-8. A byte order mark selects UTF-16, and is dropped.
func NewReader(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	if first, _ := buffered.Peek(1); isUnmarked(first) {
		return buffered
	}
	return transform.NewReader(bufio.NewReaderSize(buffered, 32<<10), unicode.BOMOverride(transform.Nop))
}

// isUnmarked spares most files the transformer, which would only copy them. No byte order mark starts with ASCII.
func isUnmarked(start []byte) bool { return len(start) > 0 && start[0] < utf8.RuneSelf }
