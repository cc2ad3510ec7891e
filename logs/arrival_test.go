package logs_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/verdicttest"
	"mcpaudit/logs"
)

func event(at, kind string, id int) string {
	return fmt.Sprintf(`{"time":%q,"mcp_event":%q,"session":"s","id":%d}`+"\n", at, kind, id)
}

// events reads a log, and returns its source and its events in the order stated.
func events(t *testing.T, text string, opts logs.Options) (capture.Source, []capture.Event) {
	t.Helper()
	var all []capture.Event
	source, err := logs.Read(strings.NewReader(text), opts, func(e capture.Event) { all = append(all, e) })
	if err != nil {
		t.Fatal(err)
	}
	return source, all
}

func TestTheOrderOfLinesOutranksTheClock(t *testing.T) {
	newYork, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for name, tc := range map[string]struct {
		zone *time.Location
		// written follows four lines that rise by a second each up to its first time, and want is in UTC.
		day, written, want string
	}{
		"a short step":                      {nil, "11-03", "09:00:10 09:00:09 09:00:11", "09:00:10 09:00:10 09:00:11"},
		"a long step":                       {nil, "11-03", "09:00:40 09:00:10 09:01:10", "09:00:40 09:00:40 09:01:40"},
		"a pause after it":                  {nil, "11-03", "09:00:40 09:00:10 10:00:00", "09:00:40 09:00:40 10:00:00"},
		"an older file after":               {nil, "11-03", "09:00:40 07:00:00 07:00:01", "09:00:40 07:00:00 07:00:01"},
		"the repeated hour, without a zone": {nil, "11-01", "01:59:50 01:00:05 01:00:50", "01:59:50 02:00:05 02:00:50"},
		"the repeated hour in New York":     {newYork, "11-01", "01:59:50 01:00:05 02:00:00", "05:59:50 06:00:05 07:00:00"},
		"the repeated hour in Berlin":       {berlin, "10-25", "02:59:50 02:00:05 03:00:00", "00:59:50 01:00:05 02:00:00"},
	} {
		times := strings.Fields(tc.written)
		first, _ := time.Parse(time.TimeOnly, times[0])
		for i := range 4 {
			times = slices.Insert(times, 0, first.Add(-time.Duration(i+1)*time.Second).Format(time.TimeOnly))
		}
		log := ""
		for i, at := range times {
			log += event("2026-"+tc.day+" "+at, "request", i)
		}
		_, all := events(t, log, logs.Options{Zone: tc.zone})
		var got []string
		for _, e := range all[4:] {
			got = append(got, time.Unix(0, e.Time.Nano).UTC().Format(time.TimeOnly))
		}
		if strings.Join(got, " ") != tc.want {
			t.Errorf("%s: got %v, want %s", name, got, tc.want)
		}
	}
}

// calls returns a log of healthy calls, a second apart.
func calls(from, to int) []string {
	var lines []string
	for id := from; id < to; id++ {
		at := time.Unix(1800000000+int64(id), 0).UTC()
		lines = append(lines, event(at.Format(milliseconds), "request", id))
		lines = append(lines, event(at.Add(time.Second/2).Format(milliseconds), "response", id))
	}
	return lines
}

func TestALargeLogNewestFirstKeepsItsLineNumbers(t *testing.T) {
	lines := calls(0, 5000)
	slices.Reverse(lines)
	_, all := events(t, strings.Join(lines, ""), logs.Options{})
	if len(all) != len(lines) {
		t.Fatalf("got %d events of %d", len(all), len(lines))
	}
	for i, e := range all {
		if e.Record != len(lines)-i || string(e.ID) != fmt.Sprint(i/2) {
			t.Fatalf("event %d has the id %s and the line %d", i, e.ID, e.Record)
		}
	}
}

func TestAShuffledLogIsReadByItsTimes(t *testing.T) {
	lines := calls(0, 6)
	var shuffled string
	for _, i := range []int{3, 0, 7, 2, 1, 11, 5, 4, 9, 6, 10, 8} {
		shuffled += lines[i]
	}
	if _, findings := read(t, shuffled, logs.Options{}); verdicttest.Summary(findings) != "" || len(findings) != 6 {
		t.Errorf("got %v", findings)
	}
}

func TestAViewerKeepsTheLinesOfARecordInOrder(t *testing.T) {
	records := []string{
		"2026-03-01 09:00:00,000 INFO app: calling\n",
		"2026-03-01 09:00:01,000 INFO app: waiting\n",
		"2026-03-01 09:00:08,000 ERROR app: the call failed\nTraceback (most recent call last):\n" +
			"  File \"/srv/lib/mcp/shared/session.py\", line 294, in send_request\n" +
			"mcp.shared.exceptions.McpError: Timed out while waiting for response to ClientRequest. Waited 8.0 seconds.\n",
		"2026-03-01 09:00:30,000 INFO app: done\n",
	}
	_, want := read(t, strings.Join(records, ""), logs.Options{})
	everyLine := slices.Collect(strings.Lines(strings.Join(records, "")))
	slices.Reverse(everyLine)
	slices.Reverse(records)
	for _, log := range [][]string{records, everyLine} {
		_, got := read(t, strings.Join(log, ""), logs.Options{})
		if len(got) != 1 || !got[0].Sent.Time.Recorded || got[0].Sent.Time != want[0].Sent.Time {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestLinesThatWereSentAgainCountOnce(t *testing.T) {
	lines := calls(0, 3000)
	source, all := events(t, strings.Join(slices.Concat(lines[:5001], lines[200:]), ""), logs.Options{})
	if len(all) != len(lines) || len(source.Notes) != 1 {
		t.Errorf("got %d events of %d, and the notes %q", len(all), len(lines), source.Notes)
	}
}

func TestAProgramWithoutAClockMayRepeatItself(t *testing.T) {
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}` + "\n" + `{"jsonrpc":"2.0","id":1,"result":{"tools":[]}}` + "\n"
	if _, findings := read(t, call+call, logs.Options{}); len(findings) != 2 {
		t.Errorf("got %v, want both calls", findings)
	}
}

func part(name string, lines ...string) logs.Part {
	return logs.Part{Name: name, Open: func() (io.Reader, error) { return strings.NewReader(strings.Join(lines, "")), nil }}
}

func TestParts(t *testing.T) {
	lines := calls(0, 4)
	reversed := slices.Clone(lines[4:])
	slices.Reverse(reversed)
	locked := logs.Part{Name: "b", Open: func() (io.Reader, error) { return nil, errors.New("permission denied") }}
	afterGap := part("b", lines[6:]...)
	afterGap.AfterGap = true
	hourly := func(lines ...string) logs.Part {
		p := part("b", lines...)
		p.Period = time.Hour
		return p
	}
	const gapWarning = "a part before b may be missing, so nothing is proven across the gap"
	for name, tc := range map[string]struct {
		later []logs.Part
		// places has the part and the line of each event after those of the first part.
		places, warning string
		gaps            []capture.Gap
	}{
		"an overlap":    {later: []logs.Part{part("b", lines[2:6]...)}, places: "b:3 b:4"},
		"newest first":  {later: []logs.Part{part("b", reversed...)}, places: "b:4 b:3 b:2 b:1"},
		"an empty part": {later: []logs.Part{part("b"), part("c", lines[4])}, places: "c:1"},
		"a broken line": {
			later: []logs.Part{part("b", `{"level":30,"mc`+"\n", lines[4])}, places: "b:2", warning: "line 1 of b: invalid JSON",
		},
		"a missing part": {later: []logs.Part{afterGap}, places: "b:1 b:2", warning: gapWarning, gaps: []capture.Gap{{Part: 1}}},
		"a short pause":  {later: []logs.Part{hourly(calls(3000, 3001)...)}, places: "b:1 b:2"},
		"a long pause": {
			later: []logs.Part{hourly(calls(4000, 4001)...)}, places: "b:1 b:2", warning: gapWarning, gaps: []capture.Gap{{Part: 1}},
		},
		"a part that cannot be opened": {
			later: []logs.Part{locked, part("c", lines[6])}, places: "c:1", warning: "b: permission denied", gaps: []capture.Gap{{Part: 2}},
		},
	} {
		var all []capture.Event
		parts := append([]logs.Part{part("a", lines[:4]...)}, tc.later...)
		source, err := logs.ReadParts(parts, logs.Options{}, func(e capture.Event) { all = append(all, e) })
		if err != nil {
			t.Fatal(err)
		}
		var places []string
		for _, e := range all[4:] {
			if e.Kind != capture.KindOpaque {
				places = append(places, source.Where(e.Part, e.Record))
			}
		}
		warning := strings.Join(source.Warnings, "; ")
		if strings.Join(places, " ") != tc.places || warning != tc.warning || !slices.Equal(source.Gaps, tc.gaps) {
			t.Errorf("%s: got %v, the gaps %v and the warning %q", name, places, source.Gaps, warning)
		}
	}
}

func TestGroups(t *testing.T) {
	const (
		request = `{"mcp_event":"request","id":1,"hostname":"web-1","app":{"version":"2.4.0"}}`
		kubelet = "pods/prod_agent-5c7b-x2k4p_0b1c2d3e-1f2e-4c3d-9a8b-0123456789ab/agent/0.log"
	)
	shipped := asJSON(members{"log": request, "kubernetes": members{"pod_name": "agent-0", "labels": members{"team": "search"}}})
	for _, tc := range []struct{ by, path, line, want string }{
		{"app.version", "", request, "2.4.0"},
		{"app.version", "", "INFO app " + request, "2.4.0"},
		{"region", "", `INFO region="eu west" ` + request, "eu west"},
		{"region", "", request, ""},
		{"team", "", shipped, "search"},
		{"file", "app.log", request, "app.log"},
		{"pod", "app.log", request, "web-1"},
		{"pod", kubelet, request, "agent-5c7b-x2k4p"},
		{"pod", "", shipped, "agent-0"},
		{"pod", "", "[pod/agent-1/app] " + request, "agent-1"},
	} {
		if _, all := events(t, tc.line+"\n", logs.Options{GroupBy: tc.by, Path: tc.path}); all[0].Group != tc.want {
			t.Errorf("by %s, %s: got %q, want %q", tc.by, tc.line, all[0].Group, tc.want)
		}
	}
}

func TestWhatALineQuotesOfACallIsNoGroup(t *testing.T) {
	const (
		timeout = "McpError: MCP error -32001: Request timed out"
		call    = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"arguments":{"version":"SECRET","q":"a version=SECRET b"}}}`
	)
	for _, tc := range []struct{ by, line, want string }{
		{"version", `Error calling tool fetch with {"version":"SECRET"}: ` + timeout, ""},
		{"version", `version=2.4.0 Error calling tool fetch with {"version":"SECRET"}: ` + timeout, "2.4.0"},
		{"version", timeout + ` in tool fetch {"version":"SECRET"}`, ""},
		{"version", timeout + `, arguments {"version":"SECRET"}`, ""},
		{"version", timeout + ` fetch: {"version":"SECRET"}`, ""},
		{"version", timeout + ` args={'q': '} version=SECRET'} version=2.4.0`, "2.4.0"},
		{"version", timeout + ` args="a \" version=SECRET" version=2.4.0`, "2.4.0"},
		{"version", timeout + ` in fetch(url='a', version=SECRET)`, ""},
		{"version", timeout + ` with arguments: url=a version=SECRET`, ""},
		{"version", timeout + ` {"service":"agent","version":"2.4.0"}`, "2.4.0"},
		{"version", `[agent version=2.4.0 ] it's ` + timeout, "2.4.0"},
		{"version", "write: " + call, ""},
		{"params.arguments.version", "write: " + call, ""},
		{"args.version", asJSON(members{"msg": timeout, "args": members{"version": "SECRET"}}), ""},
	} {
		_, all := events(t, tc.line+"\n", logs.Options{GroupBy: tc.by})
		if len(all) == 0 || all[0].Group != tc.want {
			t.Errorf("by %s, %s: got %+v, want the group %q", tc.by, tc.line, all, tc.want)
		}
	}
}

func TestFirstTime(t *testing.T) {
	want := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	for head, want := range map[string]time.Time{
		"    at main (app.js:1:1)\n2026-03-01 09:00:00,000 INFO a\n2026-03-01 09:00:01,000 INFO b\n": want,
		`{"time":1772355600000,"msg":"a"}` + "\n" + `{"time":17723`:                                  want,
		"Mar  1 09:00:00 web-1 agent[412]: a\n":                                                      {},
		"no time\n":                                                                                  {},
	} {
		if got := logs.FirstTime([]byte(head), logs.Options{}); !got.Equal(want) {
			t.Errorf("%q: got %v", head, got)
		}
	}
}

func TestLinesOfEqualTimeInAnExportThatRunsNewestFirst(t *testing.T) {
	entry := func(ms int, event string, id int) members {
		messages := map[string]string{
			"request": `StreamableHttp → Child: {"jsonrpc":"2.0","id":%d,"method":"tools/call"}`,
			"answer":  `Child → StreamableHttp: {"jsonrpc":"2.0","id":%d,"result":{}}`,
		}
		text := "[supergateway] " + fmt.Sprintf(messages[event], id)
		return members{"logStreamName": "s", "timestamp": 1798775000000 + ms, "message": text}
	}
	for name, entries := range map[string][]members{
		"reversed":      {entry(9, "answer", 2), entry(9, "request", 2), entry(1, "answer", 1), entry(1, "request", 1)},
		"sorted stably": {entry(9, "request", 2), entry(9, "answer", 2), entry(1, "request", 1), entry(1, "answer", 1)},
	} {
		_, all := events(t, asJSON(members{"events": entries})+"\n", logs.Options{})
		var kinds []capture.Kind
		for _, e := range all {
			if e.Kind != capture.KindOpen {
				kinds = append(kinds, e.Kind)
			}
		}
		if want := []capture.Kind{capture.KindRequest, capture.KindResult, capture.KindRequest, capture.KindResult}; !slices.Equal(kinds, want) {
			t.Errorf("%s: got %v, want %v", name, kinds, want)
		}
	}
}

func TestAnEventThatAShipperStampsAnewCountsOnce(t *testing.T) {
	const record = `{"date":%d.5,"log":"{\"mcp_time\":1798801141559.5,\"mcp_event\":\"request\",\"id\":1,\"method\":\"ping\"}"}` + "\n"
	if _, findings := read(t, fmt.Sprintf(record+record, 1798801142, 1798801200), logs.Options{}); len(findings) != 1 {
		t.Errorf("got %v, want one request", findings)
	}
}
