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
func Decode(start []byte) []byte {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), start) // Neither decoder fails.
	return decoded
}

// NewReader returns r as UTF-8. A byte order mark selects UTF-16, and is dropped.
func NewReader(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	if first, err := buffered.Peek(1); err == nil && first[0] < utf8.RuneSelf {
		// No mark starts so, and the transformer would copy every byte twice.
		return buffered
	}
	return transform.NewReader(bufio.NewReaderSize(buffered, 32<<10), unicode.BOMOverride(transform.Nop))
}
