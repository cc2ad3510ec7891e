// Package jsonwalk picks values out of JSON without building what is not needed.
//
// It is lenient where captures demand it: a value of an unexpected type is
// skipped and reads as zero, and repeated names and invalid UTF-8 are allowed.
// The first syntax error sticks, and ends every loop.
package jsonwalk

import (
	"bytes"
	"errors"
	"io"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/internal/limit"
	"mcpaudit/internal/text"
)

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

var errTrailing = errors.New("text after the JSON value")

// Walker reads one JSON text. The zero value is ready for [Walker.Reset].
//
//	for ok := w.Object(); ok && w.More(); {
//		switch string(w.Name()) { ... default: w.Skip() }
//	}
type Walker struct {
	// The text is read by the decoder if it is a stream, and otherwise by the scanner.
	decoder *jsontext.Decoder
	scanner scanner
	scratch []byte
	words   *[1024]string
	err     error
}

// Reset starts on data, which is read in place.
func (w *Walker) Reset(data []byte) {
	w.scanner.reset(data)
	w.decoder = nil
	w.err = nil
}

// Stream starts on r.
func (w *Walker) Stream(r io.Reader) {
	if w.decoder == nil {
		w.decoder = new(jsontext.Decoder)
	}
	w.decoder.Reset(r, lenient)
	w.err = nil
}

// Decoder returns the decoder of a [Walker.Stream], for what it has read ahead.
func (w *Walker) Decoder() *jsontext.Decoder { return w.decoder }

// Offset returns the offset in the text at which the value that was just read ends.
func (w *Walker) Offset() int {
	if w.decoder != nil {
		return int(w.decoder.InputOffset())
	}
	return w.scanner.offset
}

// Err returns the first error.
func (w *Walker) Err() error { return w.err }

// scans reports whether the scanner is reading, and has met no error.
func (w *Walker) scans() bool { return w.decoder == nil && w.err == nil }

// Kind returns the kind of the next value without reading it, or 0 on an error.
func (w *Walker) Kind() jsontext.Kind {
	if w.err != nil {
		return 0
	}
	if w.decoder == nil {
		first, err := w.scanner.peek()
		if err != nil {
			w.err = err
		}
		return kinds[first]
	}
	kind := w.decoder.PeekKind()
	if kind == 0 {
		_, w.err = w.decoder.ReadToken()
	}
	return kind
}

// Object enters the next value if it is an object, and otherwise skips it.
func (w *Walker) Object() bool { return w.enter('{') }

// Array enters the next value if it is an array, and otherwise skips it.
func (w *Walker) Array() bool { return w.enter('[') }

func (w *Walker) enter(kind jsontext.Kind) bool {
	if w.Kind() != kind {
		w.Skip()
		return false
	}
	w.bracket()
	return w.err == nil
}

// More reports whether the current object or array goes on, and leaves it if not.
func (w *Walker) More() bool {
	if w.scans() && w.scanner.toNextItem() {
		return true
	}
	switch w.Kind() {
	case 0:
		return false
	case '}', ']':
		w.bracket()
		return false
	}
	return true
}

// End checks that nothing follows the value in the data of a [Walker.Reset].
func (w *Walker) End() {
	if w.err == nil && len(bytes.TrimSpace(w.scanner.data[w.scanner.offset:])) > 0 {
		w.err = errTrailing
	}
}

// bracket reads the bracket that [Walker.Kind] has found.
func (w *Walker) bracket() {
	if w.decoder == nil {
		w.err = w.scanner.bracket()
		return
	}
	_, w.err = w.decoder.ReadToken()
}

// Raw returns the next value as written. It is valid until the next call.
func (w *Walker) Raw() []byte {
	if w.err != nil {
		return nil
	}
	var value []byte
	var err error
	if w.decoder == nil {
		value, err = w.scanner.value()
	} else {
		value, err = w.decoder.ReadValue()
	}
	if err != nil {
		w.err = err
	}
	return value
}

// SkipKnown drops the element that [Walker.More] has found, if it is written exactly as an object that was read
// earlier. That takes one comparison. It may report false even so, and then reads nothing.
func (w *Walker) SkipKnown(object string) bool {
	isObject := len(object) > 0 && object[0] == '{'
	return isObject && w.scans() && w.scanner.skipKnown(object)
}

// Skip drops the next value.
func (w *Walker) Skip() { w.Raw() }

// Name returns the next member's name. It is valid until the next call.
func (w *Walker) Name() []byte {
	if w.scans() {
		if name, ok := w.scanner.plainName(); ok {
			return name
		}
	}
	return w.Bytes()
}

// Bytes returns the text of a string, number or boolean, and nil for any other
// value. It is valid until the next call.
func (w *Walker) Bytes() []byte {
	if w.scans() {
		if text, ok := w.scanner.plainString(); ok {
			return text
		}
	}
	raw := w.Raw()
	switch {
	case len(raw) == 0 || raw[0] == '{' || raw[0] == '[' || raw[0] == 'n':
		return nil
	case raw[0] != '"':
		return raw
	case bytes.IndexByte(raw, '\\') < 0:
		return raw[1 : len(raw)-1]
	}
	w.scratch = Unquote(w.scratch[:0], raw)
	return w.scratch
}

// Unquote appends the text of a JSON string to dst.
func Unquote(dst, quoted []byte) []byte {
	// The decoder has checked the syntax; what is left to complain of is invalid
	// UTF-8, which is replaced.
	dst, _ = jsontext.AppendUnquote(dst, quoted)
	return dst
}

// String is [Walker.Bytes] as a string.
func (w *Walker) String() string { return string(w.Bytes()) }

// Word is [Walker.String] for short text that repeats, such as a method.
func (w *Walker) Word() string { return w.Intern(w.Bytes()) }

// Intern returns a value as a string, without allocating if it was seen of late.
func (w *Walker) Intern(value []byte) string {
	value = value[:min(len(value), limit.Text)]
	if len(value) == 0 {
		return ""
	}
	if w.words == nil {
		w.words = new([1024]string)
	}
	word := &w.words[text.HashEnds(value)>>22]
	if *word != string(value) {
		*word = string(value)
	}
	return *word
}

// Float reads a number, also one in a string.
func (w *Walker) Float() (float64, bool) { return ParseFloat(w.Bytes()) }

// largest keeps a number within what an int64 holds.
const largest = 1e18

// ParseFloat is [Walker.Float] for the text of a value.
func ParseFloat(text []byte) (float64, bool) {
	f, err := strconv.ParseFloat(string(text), 64)
	return f, err == nil && f > -largest && f < largest
}

// Int reads a whole number, or 0.
func (w *Walker) Int() int {
	text := w.Bytes()
	if n, err := strconv.Atoi(string(text)); err == nil && len(text) <= len("999999999") {
		return n
	}
	if f, ok := ParseFloat(text); ok {
		return int(f)
	}
	return 0
}
