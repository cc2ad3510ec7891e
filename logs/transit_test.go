package logs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpaudit/internal/verdicttest"
	"mcpaudit/logs"
)

func summary(t *testing.T, log string) string {
	t.Helper()
	_, findings := read(t, log, logs.Options{})
	return verdicttest.Summary(findings)
}

// shippers write a line of the file at a path.
var shippers = map[string]func(at time.Time, path, text string) members{
	"Filebeat": func(at time.Time, path, text string) members {
		return members{"@timestamp": at, "agent": members{}, "message": text, "log": members{"file": members{"path": path}}}
	},
	"Vector": func(at time.Time, path, text string) members {
		return members{"timestamp": at, "source_type": "file", "file": path, "message": text}
	},
	"Splunk": func(at time.Time, path, text string) members {
		return members{"_time": at, "source": path, "_raw": text}
	},
	"Loki": func(at time.Time, path, text string) members {
		return members{"timestamp": at, "labels": members{"filename": path}, "line": text}
	},
}

const (
	aRequest  = `{"mcp_event":"request","id":1,"method":"ping"}`
	anAnswer  = `{"mcp_event":"response","id":1}`
	aLostLeg  = `{"mcp_event":"leg_end","id":1,"end":"error"}`
	aResponse = `{"mcp_event":"headers","id":1,"status":200,"content_type":"text/event-stream"}`
)

// ship takes pairs of a path and a line.
func ship(shipper string, pairs ...string) (log string) {
	for i := 0; i < len(pairs); i += 2 {
		at := time.Date(2026, 3, 1, 9, 0, i, 0, time.UTC)
		log += asJSON(shippers[shipper](at, pairs[i], pairs[i+1])) + "\n"
	}
	return log
}

func TestARotationDoesNotSplitAShippedLog(t *testing.T) {
	for _, c := range []struct {
		older, newer string
		isOneLog     bool
	}{
		{"/log/a.log.1", "/log/a.log", true},
		{"/log/a.log-20260301.gz", "/log/a.log", true},
		{"/log/a-2026-02-28.log.3", "/log/a-2026-03-01.log", true},
		{"/log/2026/02/28/a.log", "/log/2026/03/01/a.log", true},
		{"/log/a.1.log", "/log/a.2.log", true},
		{"/log/a-2026-03-01T09-00-01.120.log", "/log/a.log", true},
		{"/log/a.log", "/log/b.log", false},
		{"/log/worker-1.log", "/log/worker-2.log", false},
		{"/pods/a/0.log", "/pods/a/1.log", false},
		{"udp:10.0.0.7", "udp:10.0.0.8", false},
	} {
		for shipper := range shippers {
			got := summary(t, ship(shipper, c.older, aRequest, c.newer, anAnswer))
			if (got == "") != c.isOneLog {
				t.Errorf("%s, %s and %s: got %q", shipper, c.older, c.newer, got)
			}
		}
	}
}

func TestNumberedFilesThatAreWrittenSideBySideStayApart(t *testing.T) {
	for shipper := range shippers {
		log := ship(shipper, "w.1.log", aRequest, "w.2.log", aRequest, "w.1.log", anAnswer, "w.2.log", anAnswer)
		if _, findings := read(t, log, logs.Options{}); len(findings) != 2 || verdicttest.Summary(findings) != "" {
			t.Errorf("%s: got %v, want two answered calls", shipper, findings)
		}
	}
}

func TestWhatShowsTheOrderOfLinesOfEqualTime(t *testing.T) {
	// Each case is groups of lines, a millisecond apart. The last group has a call, which is in no words that show an order.
	for name, groups := range map[string][][]string{
		"their own times": {{"2026-03-01T09:00:00.000100Z a", "2026-03-01T09:00:00.000200Z b"}},
		"a stack trace":   {{"2026-03-01T09:00:00.000Z Error: no", "    at main (app.js:1:1)"}},
		"an object":       {{"2026-03-01T09:00:00.000Z Error: no {", "  code: 504", "}"}},
		"a habit":         {{"dial"}, {"greet"}, {"list"}, {"ready"}, {"idle"}, {"quiet"}, {"dial", "greet", "list", "ready"}},
	} {
		groups = append(groups, []string{aRequest, anAnswer})
		var stable, reversed []members
		for ms, group := range groups {
			var entries []members
			for _, text := range group {
				entries = append(entries, members{"logStreamName": "s", "timestamp": 1772355600000 + ms, "message": text})
			}
			stable = slices.Concat(entries, stable)
			reversed = append(reversed, entries...)
		}
		slices.Reverse(reversed)
		for _, entries := range [][]members{stable, reversed} {
			var log string
			for _, entry := range entries {
				log += asJSON(entry) + "\n"
			}
			source, all := events(t, log, logs.Options{})
			if len(all) != 2 || all[0].Method != "ping" || len(source.Notes) != 0 {
				t.Errorf("%s: got %+v, with the notes %q", name, all, source.Notes)
			}
		}
	}
}

func TestAnUnknownOrderOfEqualTimesListsAFailureOnce(t *testing.T) {
	entry := func(ms int, text string) string {
		message := `2026-03-01T09:00:00.000Z [DEBUG] MCP server "a": ` + text
		return asJSON(members{"logStreamName": "s", "timestamp": 1772355600000 + ms, "message": message}) + "\n"
	}
	const refusal = "Streamable HTTP error: Error POSTing to endpoint (HTTP 403): Forbidden"
	log := entry(20, "Connection error: "+refusal) + entry(20, "Tool 'lookup' failed after 0s: "+refusal) +
		entry(10, "Calling MCP tool: lookup") + entry(0, "Successfully connected (transport: http) in 9ms")
	if got := summary(t, log); got != "auth-rejected likely" {
		t.Errorf("got %q", got)
	}
}

// anchoredLogs are of programs whose lines are known by how they start.
var anchoredLogs = map[string][]string{
	"the Go SDK": {
		`write error: sending "server/discover": Bad Request: rejected by transport`,
		`write: {"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"lookup"}}`,
		`write: {"jsonrpc":"2.0","method":"notifications/cancelled","params":{"reason":"context deadline exceeded","requestId":5}}`,
	},
	"Codex": {
		"2026-12-29T05:18:57.870235Z  WARN codex_core::mcp_tool_call: MCP tool call error: \"tool call error: " +
			"tool call failed for `inventory/lookup`\\n\\nCaused by:\\n    timed out awaiting tools/call after 3s\"",
	},
	"Claude Desktop": {
		`2025-12-02T14:03:37.140Z [notes] [info] Message from client: {"method":"tools/call","jsonrpc":"2.0","id":3}`,
		`[812] Error from remote server: Error: SSE stream disconnected: TypeError: terminated`,
		`2025-12-02T14:04:37.140Z [notes] [info] Message from client: {"method":"notifications/cancelled","jsonrpc":"2.0",` +
			`"params":{"requestId":3,"reason":"McpError: MCP error -32001: Request timed out"}}`,
	},
}

// behind puts a prefix before each line. A # in it stands for the line's number.
func behind(prefix string, lines []string) (log string) {
	for i, line := range lines {
		log += strings.ReplaceAll(prefix, "#", fmt.Sprintf("%6d", i+1)) + line + "\n"
	}
	return log
}

func TestALogBehindARunnersPrefixIsReadAsTheBareLog(t *testing.T) {
	for name, lines := range anchoredLogs {
		lines = slices.Concat(strings.Fields("one two three four five six seven"), lines)
		want := summary(t, behind("", lines))
		for _, prefix := range []string{
			"0|agent    | ", "09:14:02 web.1  | ", "test\tRun agent\t2025-12-02T14:03:40.8980510Z ", "#\t", "[0] ", "[api] ",
			"agent-5c7b9d8f6-x2k4p app ", "prod agent-0 app ", "agent:dev: ", "<agent> ", "(job one) ",
		} {
			source, findings := read(t, behind(prefix, lines), logs.Options{})
			if got := verdicttest.Summary(findings); got != want || want == "" || source.Damaged() {
				t.Errorf("%s behind %q: got %q, want %q; the warnings are %q", name, prefix, got, want, source.Warnings)
			}
		}
	}
}

func TestALevelOrAThreadIsNoProcess(t *testing.T) {
	for _, labels := range [][2]string{{"[DEBUG] ", "[ERROR] "}, {"[pool-1] ", "[pool-2] "}} {
		log := labels[0] + `write: {"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n" +
			labels[1] + `read: {"jsonrpc":"2.0","id":1,"result":{}}` + "\n"
		if _, findings := read(t, log, logs.Options{}); len(findings) != 1 || findings[0].Cause != "answered" {
			t.Errorf("behind %q: got %v, want one answered call", labels, findings)
		}
	}
}

func TestALaterGapHidesNothingOfAGatewaysLine(t *testing.T) {
	const cut = `[2026-11-27T15:01:48.520Z] "POST /mcp HTTP/1.1" 200 UT 154 0 15000 2 "-" "node" "id-1" "tools.test" "10.0.0.9:8080"` + "\n"
	want := summary(t, cut)
	if _, findings := read(t, cut+"...\n", logs.Options{}); verdicttest.Summary(findings) != want || want != "leg-lost likely" {
		t.Errorf("got %v, want %q", findings, want)
	}
}

func TestALabelIsTakenOffJSONRecords(t *testing.T) {
	source, _ := read(t, behind("<agent> ", slices.Repeat([]string{aRequest, anAnswer}, 4)), logs.Options{})
	if !strings.HasPrefix(source.Recorder, "process labels") {
		t.Errorf("it is read as %s", source.Recorder)
	}
}

func TestEachLabelHasIDsOfItsOwn(t *testing.T) {
	call := []string{`write: {"jsonrpc":"2.0","id":1,"method":"ping"}`, `read: {"jsonrpc":"2.0","id":1,"result":{}}`}
	log := "[0] " + call[0] + "\n[1] " + call[0] + "\n[0] " + call[1] + "\n[1] " + call[1] + "\n"
	if _, findings := read(t, log, logs.Options{}); len(findings) != 2 || verdicttest.Summary(findings) != "" {
		t.Errorf("got %v, want two answered calls", findings)
	}
}

func TestAThreadsNameIsNoLabel(t *testing.T) {
	if got := summary(t, "[main] "+aRequest+"\n[pool-1] "+anAnswer+"\n"); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestALogBehindAnUnknownPrefixIsDamaged(t *testing.T) {
	for name, lines := range anchoredLogs {
		source, findings := read(t, behind("<#> ", lines), logs.Options{})
		if got := verdicttest.Summary(findings); !source.Damaged() || len(source.Warnings) != 1 || strings.Contains(got, "proven") {
			t.Errorf("%s: got %q, with the warnings %q", name, got, source.Warnings)
		}
		if _, bare := read(t, behind("", lines), logs.Options{}); len(findings) != len(bare) || findings[0].Cause != bare[0].Cause {
			t.Errorf("%s: got %v, want the cause of %v", name, findings, bare)
		}
	}
}

func TestAQuotedResultIsNoUnknownPrefix(t *testing.T) {
	const log = `2026-03-01 09:00:00,000 app INFO search_logs returned: 2026/02/28 10:00:00 [error] 12#12: *5 upstream timed out ` +
		`(110: Connection timed out) while reading response header from upstream, client: 10.0.0.1, server: x, ` +
		`request: "POST /api/orders HTTP/1.1", upstream: "http://10.0.0.2/api", host: "x"` + "\n" +
		`{"time":"2026-03-01T09:00:01Z","mcp_event":"request","id":1,"method":"ping"}` + "\n"
	if source, findings := read(t, log, logs.Options{}); source.Damaged() || len(findings) != 1 {
		t.Errorf("got %v, with the warnings %q", findings, source.Warnings)
	}
}

func TestAHostsLabelForStderrIsNoUnknownPrefix(t *testing.T) {
	const log = "2026-03-01T09:00:00.000Z DEBUG [context_server] context server stderr: [812] [Local→Remote] tools/call\n"
	if source, _ := read(t, log, logs.Options{}); source.Damaged() {
		t.Errorf("got the warnings %q", source.Warnings)
	}
}

func TestARolloutBehindAnUnknownPrefixIsDamaged(t *testing.T) {
	const record = `{"timestamp":"2026-03-01T09:00:00.000Z","type":"event_msg","payload":{"type":"task_started"}}`
	if source, _ := read(t, "<w1:4f> "+record+"\n", logs.Options{}); !source.Damaged() {
		t.Errorf("got the warnings %q", source.Warnings)
	}
}

func TestANoticeOfLostLinesIsAGap(t *testing.T) {
	const syslog = "Mar  1 09:00:00 web-1 agent[77]: "
	const suppressed = "Mar  1 09:00:00 web-1 systemd-journald[301]: Suppressed 412 messages from "
	for _, c := range []struct {
		prefix, notice string
		isGap          bool
	}{
		{syslog, "Mar  1 09:00:00 web-1 systemd-journald[301]: Suppressed 412 messages from agent.service", true},
		{syslog, "Mar  1 09:00:00 web-1 rsyslogd: imjournal: 63528 messages lost due to rate-limiting", true},
		{"", `{"__REALTIME_TIMESTAMP":"1772355600000000","MESSAGE":"Suppressed 412 messages from agent.service"}`, true},
		{"", "2026-03-01T09:00:00.000000+00:00 heroku[logplex]: Error L10 (output buffer overflow): 500 messages dropped", true},
		{"", "2026-03-01T09:00:00+00:00 heroku[logplex]: L11 (Tail buffer overflow) -> This tail session dropped 9 messages", true},
		{"", "2026-03-01T09:00:00+00:00 app[log-shuttle]: Error L12: 222 messages dropped since 2026-03-01T08:59:00+00:00.", true},
		{"", "135 <172>1 2026-03-01T09:00:00.000000+00:00 heroku token log-shuttle - - Error L13: 5 messages lost since 08:59", true},
		{syslog, suppressed + "nginx.service\nMar  1 09:00:00 web-1 nginx[12]: reloaded", false},
		{syslog, suppressed + "/system.slice/nginx.service\nMar  1 09:00:00 web-1 nginx[12]: reloaded", false},
		{syslog, suppressed + "agent.service\nMar  1 09:00:00 web-1 agent[78]: working", true},
		{syslog, suppressed + "billing.service\nMar  1 09:00:00 web-1 nginx[12]: reloaded", true},
		{syslog, suppressed + "/system.slice\nMar  1 09:00:00 web-1 nginx[12]: reloaded", true},
		{"", "[... 200 lines omitted ...]", true},
		{syslog, "-- 1,200 more lines skipped --", true},
		{"", "...", true},
		{"", "<snip>", true},
		{"", "... snip ...", true},
		{"", "--- cut ---", true},
		{"", "[truncated]", true},
		{"", "# ... many lines ...", true},
		{"", "[200 more lines]", true},
		{"", "... a minute later ...", true},
		{"", "(rest of the log omitted for brevity)", true},
		{"", "-----8<-----", true},
		{"", "--", true},
		{syslog, "--", true},
		{"12:", "--", true},
		{"app.log:", "--", true},
		{"", "---", false},
		{"", "==========", false},
		{"", "skipped", false},
		{"", "... 12 more", false},
		{"", "[INFO] loading...", false},
		{"", "    ...", false},
		{"", "import: 200 lines skipped", false},
		{syslog, syslog + "[... 200 lines omitted ...]", false},
	} {
		// The first lines of a log are read whatever they hold.
		log := behind(c.prefix, append(slices.Repeat([]string{"starting up", "still starting up"}, 40), aRequest, aResponse)) +
			c.notice + "\n" + behind(c.prefix, []string{aLostLeg, `{"mcp_event":"response","id":0}`})
		source, findings := read(t, log, logs.Options{})
		isProven := verdicttest.Summary(findings) == "1 leg-lost proven"
		if isProven == c.isGap || (len(source.Warnings) == 1) != c.isGap || source.Damaged() {
			t.Errorf("%s: got %v, with the warnings %q", c.notice, findings, source.Warnings)
		}
	}
}

func TestWhatJournaldDropsOfAnotherUnitHidesNoHang(t *testing.T) {
	entry := func(second int, unit, message string) string {
		at := fmt.Sprint(1772355600+second, "000000")
		return asJSON(members{"__REALTIME_TIMESTAMP": at, "_SYSTEMD_UNIT": unit, "MESSAGE": message}) + "\n"
	}
	otherCall := strings.NewReplacer(`"id":1`, `"id":2`)
	for unit, wantGaps := range map[string]int{"agent.service": 1, "nginx.service": 0} {
		log := entry(0, "agent.service", aRequest) + entry(1, "systemd-journald.service", "Suppressed 412 messages from "+unit) +
			entry(90, "agent.service", otherCall.Replace(aRequest)) + entry(91, "agent.service", otherCall.Replace(anAnswer))
		source, findings := read(t, log, logs.Options{})
		if len(source.Gaps) != wantGaps || strings.Contains(verdicttest.Summary(findings), "still-open") != (wantGaps == 0) {
			t.Errorf("%s: got %v, with the gaps %v", unit, findings, source.Gaps)
		}
	}
}

func TestAFileWithoutAWrapperMayKeepItsTiesInOrder(t *testing.T) {
	var log string
	for id := 4; id > 0; id-- {
		for _, event := range []string{`"request","method":"tools/list"`, `"response","result":{}`} {
			log += fmt.Sprintf(`{"time":"2026-03-01T09:00:0%d.000Z","mcp_event":%s,"id":%d}`+"\n", id, event, id)
		}
	}
	_, all := events(t, log, logs.Options{})
	if len(all) != 8 || all[0].Method != "tools/list" || all[0].ID != "1" {
		t.Errorf("got %+v", all)
	}
}

func TestTiesOfUnknownOrderLoseNoFailureInAFileWithoutAWrapper(t *testing.T) {
	const server = ` [DEBUG] MCP server "notes": `
	all := []string{
		"2026-03-17T13:00:00.000Z" + server + "Starting connection with timeout of 30000ms\n",
		"2026-03-17T13:00:00.090Z" + server + "Successfully connected (transport: http) in 90ms\n",
		"2026-03-17T13:00:01.000Z" + server + "Calling MCP tool: find\n",
		"2026-03-17T13:00:01.100Z" + server + "Connection error: fetch failed\n",
		"2026-03-17T13:00:01.100Z" + server + "Tool 'find' failed after 0s: fetch failed\n",
	}
	for _, tie := range []string{all[3] + all[4], all[4] + all[3]} {
		if got := summary(t, tie+all[2]+all[1]+all[0]); got != "connection-failed likely" {
			t.Errorf("got %q for the tie\n%s", got, tie)
		}
	}
}

func TestNothingRestsOnTheUnknownOrderOfATie(t *testing.T) {
	type event struct {
		second int
		text   string
	}
	incident := []event{
		{5000, aRequest}, {5001, aResponse},
		{5005, `{"mcp_event":"session_delete","status":200}`}, {5005, `{"mcp_event":"leg_end","id":1,"end":"eof"}`},
		{5060, `{"mcp_event":"settled","id":1,"outcome":"timeout"}`},
	}
	// These are more lines without a tie than are searched for a sign of the order.
	healthyFrom := func(second int) (all []event) {
		for id := range 600 {
			ofCall := strings.NewReplacer(`"id":1`, fmt.Sprintf(`"id":%d,"client":"other"`, id))
			all = append(all, event{second + 2*id, ofCall.Replace(aRequest)}, event{second + 2*id + 1, ofCall.Replace(anAnswer)})
		}
		return all
	}
	for name, all := range map[string][]event{
		"alone": incident, "among other calls": slices.Concat(healthyFrom(0), incident, healthyFrom(6000)),
	} {
		var bare, wrapped string
		for _, e := range slices.Backward(all) {
			at := time.Date(2026, 3, 1, 9, 0, e.second, 0, time.UTC)
			line := `{"time":"` + at.Format("2006-01-02T15:04:05.000Z") + `",` + e.text[1:]
			bare += line + "\n"
			wrapped += asJSON(shippers["Loki"](at, "/log/a.log", line)) + "\n"
		}
		for _, log := range []string{bare, wrapped} {
			if got := summary(t, log); got == "" || strings.Contains(got, "proven") {
				t.Errorf("%s: got %q for %.40s", name, got, log)
			}
		}
	}
}

func TestAGapLeavesOtherCallsProven(t *testing.T) {
	call := behind("", []string{aRequest, aResponse, aLostLeg, `{"mcp_event":"settled","id":1,"outcome":"timeout"}`})
	got := summary(t, call+"[...]\n"+strings.ReplaceAll(call, `"id":1`, `"id":2`))
	if got != "1 leg-lost proven, 2 leg-lost proven" {
		t.Errorf("got %q", got)
	}
}

func TestAGapInAFileThatRunsNewestFirstDoubtsAllOfIt(t *testing.T) {
	lines := slices.Insert(calls(0, 4), 3, "[...]\n")
	slices.Reverse(lines)
	if source, _ := read(t, strings.Join(lines, ""), logs.Options{}); !source.Damaged() {
		t.Errorf("got the warnings %q", source.Warnings)
	}
}

func TestABrokenFirstRecordIsDamage(t *testing.T) {
	const log = `{"mcp_event":"request","id":NaN,"method":"ping"}` + "\n" + aRequest + "\n" + anAnswer + "\n"
	const access = `{"msec":"1798226821.012","request":"POST /mcp HTTP/1.1","status":"200","request_time":"0.012",` +
		`"body_bytes_sent":"80","http_mcp_session_id":"s1"}` + "\n"
	for _, log := range []string{log, strings.Replace(access, `"200"`, "NaN", 1) + access} {
		if source, _ := read(t, log, logs.Options{}); len(source.Warnings) != 1 {
			t.Errorf("got the warnings %q for %s", source.Warnings, log)
		}
	}
}

func TestALegMayHaveBeenLostInAGap(t *testing.T) {
	log := strings.Join([]string{
		`{"mcp_event":"logger","events":["request","headers","response","leg_end","cancel"]}`,
		`{"mcp_event":"request","id":1,"method":"tools/call"}`, "... snip ...",
		`{"mcp_event":"cancel","id":1,"reason":"Request timed out"}`, "",
	}, "\n")
	if _, findings := read(t, log, logs.Options{}); len(findings) != 1 || !findings[0].Fits("leg-lost") {
		t.Errorf("got %v, want leg-lost to fit", findings)
	}
}
