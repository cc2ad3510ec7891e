package jsonwalk

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

// transcript walks a value, entering it down to a depth and skipping what lies below, and lists what it read.
func transcript(w *Walker, depth int, out *strings.Builder) {
	isObject := w.Kind() == '{'
	isArray := w.Kind() == '['
	if depth == 0 || (!isObject && !isArray) {
		fmt.Fprintf(out, "%q ", w.Raw())
		return
	}
	for ok := w.enter(w.Kind()); ok && w.More(); {
		if isObject {
			fmt.Fprintf(out, "%q:", w.Name())
		}
		transcript(w, depth-1, out)
	}
}

func checkMembersAgainstScanner(t *testing.T, data []byte) {
	var w Walker
	var want []string
	w.Reset(data)
	isObject := w.Object()
	for isObject && w.More() {
		member := string(w.Raw()) + string(w.Raw())
		if w.Err() == nil {
			want = append(want, member)
		}
	}
	w.End()

	members, isWhole := AppendMembers(nil, data)
	var got []string
	for _, m := range members {
		got = append(got, string(data[m.Name-1:m.NameEnd+1])+string(data[m.Value:m.ValueEnd]))
	}
	if !slices.Equal(got, want) || isWhole != (isObject && w.Err() == nil) {
		t.Fatalf("%q: got the members %q (whole: %v), want %q (%v)", data, got, isWhole, want, w.Err())
	}
}

func checkScannerAgainstDecoder(t *testing.T, data []byte) {
	checkMembersAgainstScanner(t, data)
	for _, depth := range []int{0, 1, 100} {
		var scanned, decoded Walker
		var got, want strings.Builder
		scanned.Reset(data)
		transcript(&scanned, depth, &got)
		decoded.Stream(bytes.NewReader(data))
		transcript(&decoded, depth, &want)

		// The two may notice an error one token apart, and what cannot be read is empty.
		trim := func(s string) string { return strings.TrimRight(s, `": `) }
		sameValues := trim(got.String()) == trim(want.String())
		sameFailure := (scanned.Err() == nil) == (decoded.Err() == nil)
		if !sameValues || !sameFailure {
			t.Fatalf("%q at depth %d:\ngot  %s (%v)\nwant %s (%v)", data, depth, &got, scanned.Err(), &want, decoded.Err())
		}
		if scanned.Err() == nil && scanned.Offset() != decoded.Offset() {
			t.Fatalf("%q: the offset is %d, want %d", data, scanned.Offset(), decoded.Offset())
		}
	}
}

const everyToken = ` {"a": [1, -0.5e+3, 20E1, true, false, null, {}, [ ]], "long enough é\u00e9\ud800\n\"": {"b":"` + "\xff" + `"}}`

func TestEveryCutIsAnUnexpectedEnd(t *testing.T) {
	for end := 2; end < len(everyToken); end++ {
		checkMembersAgainstScanner(t, []byte(everyToken[:end]))
		for _, depth := range []int{0, 100} {
			var w Walker
			w.Reset([]byte(everyToken[:end]))
			transcript(&w, depth, new(strings.Builder))
			if !errors.Is(w.Err(), io.ErrUnexpectedEOF) {
				t.Errorf("%q: got %v", everyToken[:end], w.Err())
			}
		}
	}
}

func TestScannerAgreesOnEveryChangedByte(t *testing.T) {
	for at := range len(everyToken) {
		for _, b := range []byte("{}[]\",:\\ 0-.ex\n\x00\x80") {
			data := []byte(everyToken)
			data[at] = b
			checkScannerAgainstDecoder(t, data)
		}
	}
}

func TestSkipKnown(t *testing.T) {
	var w Walker
	w.Reset([]byte(`[{"a":1}, {"a":2}]`))
	w.Array()
	if !w.More() || !w.SkipKnown(`{"a":1}`) {
		t.Error("the first element was not skipped")
	}
	if !w.More() || w.SkipKnown(`{"a":1}`) || string(w.Raw()) != `{"a":2}` {
		t.Error("the second element was not left to read")
	}
}

func FuzzScanner(f *testing.F) {
	f.Add([]byte(everyToken))
	for _, depth := range []int{maxDepth, maxDepth + 1} {
		f.Add([]byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)))
	}
	f.Fuzz(checkScannerAgainstDecoder)
}
