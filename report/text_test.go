package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/rules"
)

func TestTextLeadsWithTheTwoClocks(t *testing.T) {
	holds(t, write(t, "text", build(Options{}, incident())),
		"incident.har: 3 MCP requests, 1 stuck (a test, protocol 2025-11-25) #2739 leg-lost (proven) tools/call lookup id 3 session ",
		"2026-03-02 12:00:00.200 UTC tools.example.com/mcp x-request-id 7c1e44 "+
			"The response stream ended after 52 ms without an answer. The caller waited 930 ms more. "+
			"0 ms POST /mcp entry 3 2 ms 200 text/event-stream 52 ms stream ended cleanly, 0 events, no id 3 "+
			"982 ms caller gave up: Request timed out entry 4 Not #2691: ",
		"Next: ", "!session-one", "!\x1b")
}

func TestTimeline(t *testing.T) {
	x := call(3, 0)
	event := func(e capture.Event) func(*recording) {
		return func(r *recording) { r.stream(x); r.add(10, e); r.cancel(x, 900, "Request timed out") }
	}
	tests := map[string]struct {
		record func(*recording)
		want   []string
	}{
		"stray":      {event(capture.Event{Kind: capture.KindResult, ID: "103"}), []string{"10 ms response with id 103"}},
		"invalid":    {event(capture.Event{Kind: capture.KindInvalid}), []string{"10 ms data that is no JSON-RPC message"}},
		"unfinished": {event(capture.Event{Kind: capture.KindResult, ID: "3", Flags: capture.Unfinished}), []string{"no closing blank line"}},
		"misnamed":   {event(capture.Event{Kind: capture.KindResult, ID: "3", Flags: capture.Misnamed}), []string{`not named "message"`}},
		"asked":      {event(capture.Event{Kind: capture.KindRequest, ID: "0", Method: "roots/list"}), []string{"server asked the client (roots/list)"}},
		"open":       {event(capture.Event{Kind: capture.KindEnd, End: capture.EndOpen}), []string{"entry 2 ? stream still open"}},
		"hidden body": {
			event(capture.Event{Kind: capture.KindEnd, End: capture.EndError | capture.EndClientAbort, Body: capture.BodyNotCaptured}),
			[]string{"stream broke, or was closed by the client, body not", "!0 events"},
		},
		"long series": {func(r *recording) {
			r.stream(x)
			for i := range 50 {
				r.add(10+i, capture.Event{Kind: capture.KindProgress, ID: "3"})
			}
		}, []string{"10 ms progress notification, 1 of 50 59 ms progress notification, 50 of 50"}},
		"bounded time": {func(r *recording) {
			r.stream(x)
			between := capture.Between(capture.At(noon.Add(20*time.Millisecond)), capture.At(noon.Add(70*time.Millisecond)))
			r.Evidence.Add(capture.Event{Kind: capture.KindEnd, Leg: 1, End: capture.EndEOF, Time: between})
			r.cancel(x, 900, "Request timed out")
		}, []string{"20 to 70 ms stream ended cleanly", "The call timed out after 900 ms.", "!ms more"}},
		"coarse clock": {func(r *recording) {
			r.stream(call(3, 300))
			r.Evidence.Add(capture.Event{Kind: capture.KindEnd, Leg: 1, End: capture.EndError, Time: capture.At(noon.Add(time.Second)).Within(time.Second)})
		}, []string{"700 to 1700 ms stream broke"}},
		"ranges follow the headers": {func(r *recording) {
			r.stream(x)
			r.Evidence.Add(capture.Event{Kind: capture.KindEnd, Leg: 1, End: capture.EndError, Time: capture.At(noon.Add(time.Millisecond)).Within(time.Second)})
		}, []string{"2 ms 200 text/event-stream 1 to 1001 ms stream broke"}},
		"an untimed answer comes last": {func(r *recording) {
			r.stream(x)
			between := capture.Between(capture.At(noon.Add(2*time.Millisecond)), capture.At(noon.Add(1300*time.Millisecond)))
			r.Evidence.Add(capture.Event{Kind: capture.KindResult, ID: "3", Leg: 1, Time: between})
			r.add(1300, capture.Event{Kind: capture.KindEnd, End: capture.EndEOF})
			r.cancel(x, 900, "Request timed out")
		}, []string{"Request timed out entry 2 2 to 1300 ms answer: a result"}},
		"only its timeout": {
			func(r *recording) { r.cancel(x, 900, "Request timed out") },
			[]string{"before 2026-03-02 12:00:00.900 UTC", "12:00:00.900 caller gave up"},
		},
		"teardown": {func(r *recording) {
			r.stream(x)
			r.add(31, capture.Event{Kind: capture.KindEnd, End: capture.EndEOF})
			r.open(x, "DELETE", 30)
			r.add(32, capture.Event{Kind: capture.KindHeaders, Status: 200})
		}, []string{"30 ms DELETE of the session, answered 200 entry 2 31 ms stream ended"}},
		"resumed": {func(r *recording) {
			r.stream(x)
			r.add(3, capture.Event{Kind: capture.KindKeepAlive, EventID: "e1"})
			r.add(4, capture.Event{Kind: capture.KindEnd, End: capture.EndEOF})
			r.legs++
			r.add(50, capture.Event{Kind: capture.KindOpen, Verb: "GET", URL: x.url, Session: "session-one", EventID: "e1"})
			r.add(51, capture.Event{Kind: capture.KindHeaders, Status: 400, Text: "Unknown event id e1"})
		}, []string{"resumable", "50 ms GET with Last-Event-ID", "51 ms 400: Unknown event id …", "!id e1"}},
		"retried": {func(r *recording) {
			r.post(x)
			r.add(1, capture.Event{Kind: capture.KindHeaders, Status: 307})
			r.add(1, capture.Event{Kind: capture.KindEnd, End: capture.EndEOF})
			r.lost(call(3, 20))
		}, []string{"1 ms 307 20 ms POST repeated"}},
		"collision": {func(r *recording) { r.stream(x); r.answered(call(3, 40)) }, []string{"another request in flight with this session and id"}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			r := newRecording("a.har")
			test.record(r)
			holds(t, write(t, "text", build(Options{}, r)), test.want...)
		})
	}
}

func TestJoinedSourcesSayWhereTheAnswerWasLost(t *testing.T) {
	server, client := newRecording("server.har").answered(call(3, 0)), newRecording("client.har").lost(call(3, 0))
	inputs := []analyze.Input{server.Input, client.Input}
	requests, offsets := analyze.Join(inputs)
	b := NewBuilder(Options{})
	for i, in := range inputs {
		b.SetOffset(in.Source, offsets[i])
	}
	for _, r := range requests {
		b.Add(r, rules.Judge(r, rules.Options{}))
	}
	text := write(t, "text", b.Report())
	holds(t, text, "1 MCP request, 1 stuck, in 2 sources", "1 request joined", "lost between server.har, which saw it in time, and client.har", "server.har entry 1")
	for _, fact := range []string{"POST /mcp", "200 text/event-stream", "caller gave up:"} {
		if n := strings.Count(text, fact); n != 1 {
			t.Errorf("%q is told %d times:\n%s", fact, n, text)
		}
	}
}

func TestNoTrafficIsNoCleanBillOfHealth(t *testing.T) {
	r := newRecording("app.log")
	r.Source.Unit, r.Source.Records, r.Source.Zone = "line", 1200, "UTC"
	report := build(Options{}, r)
	holds(t, write(t, "text", report), "app.log: no MCP traffic found", "0 of 1,200 lines understood", "read as UTC", "!stuck")
	for _, format := range []string{"text", "markdown", "html", "sarif"} {
		holds(t, write(t, format, report), "does not mean that all is well")
	}
	holds(t, write(t, "junit", report), `<skipped message="no MCP request found">`)
}

func TestAnUnreadableInputIsNotCalledFreeOfTraffic(t *testing.T) {
	r := newRecording("missing.har")
	r.Source.Format, r.Source.Recorder = "unknown", ""
	r.Source.Stop("no such file")
	holds(t, write(t, "text", build(Options{}, r)), "missing.har: could not be read ! no such file", "no input could be read", "!traffic")
}

func TestChecklistOfARefusedPost(t *testing.T) {
	r := newRecording("a.har")
	r.post(call(3, 0))
	r.add(4, capture.Event{Kind: capture.KindHeaders, Status: 401, ContentType: "application/json"})
	r.add(4, capture.Event{Kind: capture.KindEnd, End: capture.EndEOF})
	holds(t, write(t, "markdown", build(Options{}, r)), "the POST was refused (4 ms)", "end cleanly? | does not apply", "come first? | none of them was recorded", "!JSON already")
}

func TestWrappingKeepsAUnitWithItsNumber(t *testing.T) {
	if got := wrap("it waited 930 ms. 2 hours", 14); !slices.Equal(got, []string{"it waited", "930 ms. 2", "hours"}) {
		t.Errorf("got %q", got)
	}
}

func TestBlindSpotsAreSaidOnceAndWhereTheyMatter(t *testing.T) {
	const note = "Open streams are left out."
	blind := func(r *recording) *recording { r.Source.Notes = []string{note}; return r }
	unsure := blind(incident())
	unsure.Source.Lanes = map[string]capture.Lane{"": {Hides: capture.HidesDeletes}}
	for name, test := range map[string]struct {
		report *Report
		want   int
	}{
		"proven":     {build(Options{}, blind(incident())), 0},
		"not proven": {build(Options{}, unsure), 1},
		"no finding": {build(Options{}, blind(newRecording("a").answered(call(1, 0))), blind(newRecording("b").answered(call(2, 0)))), 1},
	} {
		if got := strings.Count(write(t, "text", test.report), note); got != test.want {
			t.Errorf("%s: said %d times, want %d", name, got, test.want)
		}
	}
}

func TestTextOfManyFilesFitsTwoScreens(t *testing.T) {
	var reports []*Report
	for i := range 2000 {
		x := call(1, i*60_000)
		x.url, x.tool = fmt.Sprintf("https://tools%d.example.com/mcp", i%40), fmt.Sprint("tool", i%30)
		reports = append(reports, build(Options{}, newRecording(fmt.Sprint(i, ".har")).lost(x)))
	}
	text := write(t, "text", Merge(reports...))
	holds(t, text, "2,000 MCP requests, 2,000 stuck", "Callers waited 31 min in all", "Incidents (6 of 40", "50 x #2739 leg-lost (proven)", "Stuck per hour")
	if lines := strings.Count(text, "\n"); lines > 80 {
		t.Errorf("%d lines:\n%s", lines, text)
	}
}

func TestAFewFoldedFindingsStillGetALineEach(t *testing.T) {
	holds(t, write(t, "text", build(Options{}, crowd(12, 1))), "12 x #2739 leg-lost (proven)", "982 ms crowd.har entry 23")
}

func TestColorAddsOnlyColor(t *testing.T) {
	report := build(Options{All: true}, incident())
	var colored strings.Builder
	if err := report.WriteText(&colored, Style{Color: true}); err != nil {
		t.Fatal(err)
	}
	holds(t, colored.String(), "\x1b[1;31m#2739 leg-lost (proven)\x1b[0m")
	stripped := strings.NewReplacer("\x1b[0m", "", "\x1b[1m", "", "\x1b[2m", "", "\x1b[1;31m", "", "\x1b[32m", "").Replace(colored.String())
	if plain := write(t, "text", report); stripped != plain {
		t.Errorf("with color:\n%s\nwithout:\n%s", stripped, plain)
	}
}
