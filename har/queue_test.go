package har_test

import (
	"fmt"
	"testing"

	"mcpaudit/har"
	. "mcpaudit/internal/verdicttest"
)

func TestPlaywrightLeavesOutTheWaitForAConnection(t *testing.T) {
	// slowCall takes 4 s by its timings. Its Date has the given second, or is missing if that is negative.
	slowCall := func(id int, version string, dateSecond int, more string) string {
		date := ""
		if dateSecond >= 0 {
			date = fmt.Sprintf(`,{"name":"Date","value":"Mon, 05 Jan 2026 03:00:%02d GMT"}`, dateSecond)
		}
		return entry(100, Request(id, "tools/call"), `"time":4000,"timings":{"send":0,"wait":5,"receive":3995},`+
			`"response":{"status":200,"httpVersion":"`+version+`","headers":[{"name":"Content-Type","value":"text/event-stream"}`+
			date+`],"content":{`+text(answer(id))+`}`+more+`}`)
	}
	const broke = `,"_failureText":"net::ERR_CONNECTION_RESET"`
	timeoutAt6s := entry(6100, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":3,"reason":"Request timed out"}}`,
		`"time":1,"timings":{"receive":1},"response":{"status":202}`)
	for _, tc := range []struct {
		name, creator, version string
		others, dateSecond     int
		othersEnd              string
		want                   string
	}{
		{"six are open", "Playwright", "HTTP/1.1", 6, 4, "", "server-slow proven"},
		{"six are open, and there is no Date", "Playwright", "HTTP/1.1", 6, -1, "", "server-slow proven"},
		{"six broke, and the Date is late", "Playwright", "HTTP/1.1", 6, 8, broke, "server-slow proven"},
		{"five are open", "Playwright", "HTTP/1.1", 5, 0, "", "response-ignored proven"},
		{"HTTP/2 has no queue", "Playwright", "HTTP/2.0", 6, 0, "", "response-ignored proven"},
		{"Chrome counts the wait", "WebInspector", "HTTP/1.1", 6, 4, "", "response-ignored likely"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var entries []string
			for n := range tc.others {
				entries = append(entries, slowCall(10+n, tc.version, 0, tc.othersEnd))
			}
			entries = append(entries, slowCall(3, tc.version, tc.dateSecond, ""), timeoutAt6s)
			findings := Judge(read(t, file(tc.creator, entries...), har.Options{}))
			if got := findings[len(findings)-1]; got.String() != tc.want {
				t.Errorf("got %v %v, want %s", got, got.Candidates, tc.want)
			}
		})
	}
}
