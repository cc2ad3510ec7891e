// Package jsonwalk picks values out of JSON without building what is not needed.
//
// It is lenient where captures demand it: a value of an unexpected type is
// skipped and reads as zero, and repeated names and invalid UTF-8 are allowed.
// The first syntax error sticks, and ends every loop.
package jsonwalk

import (
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/internal/limit"
)

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

var errTrailing = errors.New("text after the JSON value")

// Walker reads one JSON text. The zero value is ready for [Walker.Reset].
//
//	for ok := w.Object(); ok && w.More(); {
//		switch string(w.Name()) { ... default: w.Skip() }
//	}
type Walker struct {
	dec     jsontext.Decoder
	buffer  bytes.Buffer
	scratch []byte
	words   *[256]string
	err     error
}

// Reset starts on data, which is read in place.
func (w *Walker) Reset(data []byte) {
	w.buffer = *bytes.NewBuffer(data)
	w.Stream(&w.buffer)
}

// Stream starts on r.
func (w *Walker) Stream(r io.Reader) {
	w.dec.Reset(r, lenient)
	w.err = nil
}

// Decoder returns the decoder underneath, for its position.
func (w *Walker) Decoder() *jsontext.Decoder { return &w.dec }

// Err returns the first error.
func (w *Walker) Err() error { return w.err }

// Kind returns the kind of the next value without reading it, or 0 on an error.
func (w *Walker) Kind() jsontext.Kind {
	if w.err != nil {
		return 0
	}
	kind := w.dec.PeekKind()
	if kind == 0 {
		w.token()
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
	w.token()
	return w.err == nil
}

// More reports whether the current object or array goes on, and leaves it if not.
func (w *Walker) More() bool {
	switch w.Kind() {
	case 0:
		return false
	case '}', ']':
		w.token()
		return false
	}
	return true
}

// End checks that nothing follows the value.
func (w *Walker) End() {
	if w.err == nil && len(bytes.TrimSpace(w.dec.UnreadBuffer()))+w.buffer.Len() > 0 {
		w.err = errTrailing
	}
}

func (w *Walker) token() { _, w.err = w.dec.ReadToken() }

// Raw returns the next value as written. It is valid until the next call.
func (w *Walker) Raw() []byte {
	if w.err != nil {
		return nil
	}
	var value []byte
	value, w.err = w.dec.ReadValue()
	return value
}

// Skip drops the next value.
func (w *Walker) Skip() { w.Raw() }

// Name returns the next member's name. It is valid until the next call.
func (w *Walker) Name() []byte { return w.Bytes() }

// Bytes returns the text of a string, number or boolean, and nil for any other
// value. It is valid until the next call.
func (w *Walker) Bytes() []byte {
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

// Intern returns text as a string, without allocating if it was seen of late.
func (w *Walker) Intern(text []byte) string {
	if text = text[:min(len(text), limit.Text)]; len(text) == 0 {
		return ""
	}
	if w.words == nil {
		w.words = new([256]string)
	}
	word := &w.words[uint8(maphash.Bytes(seed, text))]
	if *word != string(text) {
		*word = string(text)
	}
	return *word
}

var seed = maphash.MakeSeed()

// Float reads a number, also one in a string.
func (w *Walker) Float() (float64, bool) {
	f, err := strconv.ParseFloat(string(w.Bytes()), 64)
	return f, err == nil && f > -1e18 && f < 1e18
}

// Int reads a whole number, or 0.
func (w *Walker) Int() int {
	if f, ok := w.Float(); ok {
		return int(f)
	}
	return 0
}
