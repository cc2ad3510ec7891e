// Package text turns the bytes of a file into UTF-8.
package text

import (
	"bufio"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader returns r as UTF-8. A byte order mark selects UTF-16, and is dropped.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(bufio.NewReaderSize(r, 32<<10), unicode.BOMOverride(transform.Nop))
}
