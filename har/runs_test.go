package har_test

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"mcpaudit/capture"
	"mcpaudit/har"
	. "mcpaudit/internal/verdicttest"
)

// A space before each comma keeps a file from being read in runs, and moves no entry.
func TestRunsReadWhatTheWalkerReads(t *testing.T) {
	const count = 3000
	padding := `"comment":"` + strings.Repeat("x", 400) + `",`
	decoy := `"_parts":[{},` + "\n" + `{"startedDateTime":1}],`
	same := func(data string) string { return data }
	for name, tc := range map[string]struct {
		// middle replaces one entry, in which ENTRY stands for it.
		middle  string
		change  func(string) string
		failure error
		records int
	}{
		"whole":             {"ENTRY", same, io.EOF, count},
		"a broken entry":    {`{"time":fifty}`, same, io.EOF, count},
		"a lost brace":      {`{"request":{}`, same, io.EOF, count},
		"no entry":          {`17`, same, io.EOF, count},
		"larger than a run": {entry(1, strings.Repeat("x", 600_000), stream("", "")), same, io.EOF, count},
		"past the limit":    {entry(1, strings.Repeat("x", 1_100_000), stream("", "")), same, io.EOF, count},
		"a second list":     {`ENTRY],` + decoy + `"entries":[{}`, same, io.EOF, count + 1},
		"cut":               {"ENTRY", func(s string) string { return s[:len(s)-100] }, io.EOF, count - 1},
		"a failing reader": {`{"time":fifty}`, func(s string) string { return s[:len(s)-100] },
			errors.New("bad sector"), count - 1},
		"misleading seams": {"ENTRY", strings.NewReplacer(`"time":50,`, decoy).Replace, io.EOF, count},
		"the creator at end": {"ENTRY", strings.NewReplacer(`"creator"`, `"browser"`, "]}}",
			`],"creator":{"name":"Firefox"}}}`).Replace, io.EOF, count},
	} {
		t.Run(name, func(t *testing.T) {
			entries := make([]string, count)
			for i := range entries {
				entries[i] = strings.Replace(call(i), `"request":`, padding+`"request":`, 1)
			}
			entries[count/2] = strings.Replace(tc.middle, "ENTRY", entries[count/2], 1)
			data := tc.change(file("mitmproxy", entries...))
			read := func(data string) (events []capture.Event, source capture.Source) {
				r := io.MultiReader(strings.NewReader(data), iotest.ErrReader(tc.failure))
				source, err := har.Read(r, har.Options{MaxRecord: 1 << 20},
					func(e capture.Event) { events = append(events, e) })
				if err != nil {
					t.Fatal(err)
				}
				return events, source
			}
			got, gotSource := read(data)
			want, wantSource := read(strings.ReplaceAll(data, ",\n", " ,"))
			if gotSource.Records != tc.records || !reflect.DeepEqual(gotSource, wantSource) ||
				!reflect.DeepEqual(got, want) {
				t.Errorf("got %d events from %+v, want %d from %d entries: %+v", len(got), gotSource, len(want),
					tc.records, wantSource)
			}
		})
	}
}

// The events of a shared stream have no times in a HAR, so its answer is sorted before both tries.
func TestARepeatedPostKeepsItsAnswerOnASharedStream(t *testing.T) {
	get := `{"startedDateTime":"2026-01-05T00:00:00.000Z","request":{"method":"GET","url":"http://tools.test/sse"},` +
		strings.NewReplacer(`"time":50`, `"time":9000`, `"receive":48`, `"receive":8998`).
			Replace(stream(text("event: endpoint\ndata: /in?sessionId=a\n\n"+answer(3)), "")) + `}`
	post := func(ms, status int) string {
		return fmt.Sprintf(`{"startedDateTime":"2026-01-05T00:00:00.%03dZ","request":{"method":"POST",`+
			`"url":"http://tools.test/in?sessionId=a","postData":{"text":%q}},"time":5,"timings":{"wait":5},`+
			`"response":{"status":%d}}`, ms, Request(3, "tools/call"), status)
	}
	for _, status := range []int{307, 401, 429, 503} {
		findings := Judge(read(t, file("mitmproxy", get, post(100, status), post(400, 202)), har.Options{}))
		if len(findings) != 1 || findings[0].Cause != "answered" {
			t.Errorf("after a %d: got %v", status, findings)
		}
	}
}
