package report

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/rules"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var noon = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

// recording builds the evidence of one source.
type recording struct {
	analyze.Input
	legs int
}

func newRecording(path string) *recording {
	source := &capture.Source{Path: path, Format: "har", Recorder: "a test", Unit: "entry"}
	return &recording{Input: analyze.Input{Source: source, Evidence: new(analyze.Evidence)}}
}

// exchange is one POST of a tools/call, with times in ms after noon.
type exchange struct {
	session, url, tool string
	id                 capture.ID
	at                 int
}

func call(id, at int) exchange {
	return exchange{"session-one", "https://tools.example.com/mcp", "lookup", capture.ID(fmt.Sprint(id)), at}
}

func (r *recording) add(ms int, e capture.Event) {
	e.Time, e.Leg, e.Record = capture.At(noon.Add(time.Duration(ms)*time.Millisecond)), r.legs, r.legs
	r.Evidence.Add(e)
}

func (r *recording) open(x exchange, verb string, ms int) {
	r.legs++
	r.Source.Records, r.Source.Understood = r.legs, r.legs
	r.add(ms, capture.Event{Kind: capture.KindOpen, Verb: verb, URL: x.url, Session: capture.Secret(x.session), Protocol: "2025-11-25"})
}

func (r *recording) post(x exchange) {
	r.open(x, "POST", x.at)
	r.add(x.at, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: x.id, Method: "tools/call", Name: x.tool})
}

func (r *recording) stream(x exchange) {
	r.post(x)
	r.add(x.at+2, capture.Event{Kind: capture.KindHeaders, Status: 200, ContentType: capture.EventStream, Trace: "x-request-id: 7c1e44\n"})
}

func (r *recording) answered(x exchange) *recording {
	r.stream(x)
	r.add(x.at+5, capture.Event{Kind: capture.KindResult, ID: x.id})
	r.add(x.at+5, capture.Event{Kind: capture.KindEnd, End: capture.EndEOF})
	return r
}

func (r *recording) cancel(x exchange, after int, reason string) *recording {
	r.open(x, "POST", x.at+after)
	r.add(x.at+after, capture.Event{Kind: capture.KindCancel, From: capture.Client, ID: x.id, Text: reason})
	r.add(x.at+after, capture.Event{Kind: capture.KindHeaders, Status: 202})
	r.add(x.at+after, capture.Event{Kind: capture.KindEnd, End: capture.EndEOF})
	return r
}

// lost is #2739: the stream ends after 52 ms, and the caller gives up 930 ms later.
func (r *recording) lost(x exchange) *recording {
	r.stream(x)
	r.add(x.at+52, capture.Event{Kind: capture.KindEnd, End: capture.EndEOF})
	return r.cancel(x, 982, "Request timed out")
}

func build(opts Options, recordings ...*recording) *Report {
	b := NewBuilder(opts)
	for _, r := range recordings {
		b.AddSource(r.Source)
		for request := range r.Evidence.Requests(r.Source) {
			b.Add(request, rules.Judge(request, rules.Options{}))
		}
	}
	return b.Report()
}

func incident() *recording {
	return newRecording("incident.har").answered(call(1, 0)).answered(call(2, 100)).lost(call(3, 200))
}

// crowd has n lost calls, each in a session of its own, at a number of endpoints.
func crowd(n, endpoints int) *recording {
	r := newRecording("crowd.har")
	for i := range n {
		x := call(1, i*60_000)
		x.session, x.url, x.tool = fmt.Sprint("session-", i), fmt.Sprintf("https://tools%d.example.com/mcp", i%endpoints), fmt.Sprint("tool", i%3)
		r.lost(x)
	}
	return r
}

func write(t testing.TB, name string, r *Report) string {
	t.Helper()
	format, ok := FormatNamed(name)
	if !ok {
		t.Fatalf("no format %s", name)
	}
	var out strings.Builder
	if err := format.Write(&out, r, Style{}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil || strings.ReplaceAll(string(want), "\r\n", "\n") != got {
		t.Errorf("%s differs (%v); go test ./report -update rewrites it. Got:\n%s", path, err, got)
	}
}

// holds checks for phrases, wherever lines are wrapped. One that starts with ! must be absent.
func holds(t *testing.T, text string, phrases ...string) {
	t.Helper()
	flat := strings.Join(strings.Fields(text), " ")
	for _, phrase := range phrases {
		if phrase, absent := strings.CutPrefix(phrase, "!"); strings.Contains(flat, phrase) == absent {
			t.Errorf("%q: want absent = %v, in:\n%.3000s", phrase, absent, text)
		}
	}
}
