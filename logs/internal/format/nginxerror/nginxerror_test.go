package nginxerror

import (
	"fmt"
	"strings"
	"testing"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialecttest"
)

func TestContract(t *testing.T) { dialecttest.Check(t, Dialect) }

func errorLine(message, verb string, port int) string {
	return fmt.Sprintf(`2026/03/17 13:00:00 [error] 7#7: *3 %s, client: 192.0.2.1, server: , `+
		`request: "%s /mcp?key=SECRET HTTP/1.1", upstream: "http://127.0.0.1:%d/mcp", host: "example.com"`, message, verb, port)
}

func post(message string) []string { return []string{errorLine(message, "POST", 8000)} }

const (
	timedOut = "upstream timed out (110: Connection timed out) while "
	left     = "epoll_wait() reported that client prematurely closed connection, so upstream connection is closed too while "
	refused  = "connect() failed (111: Connection refused) while connecting to upstream"
	disabled = "upstream server temporarily disabled while connecting to upstream"
)

func TestFailures(t *testing.T) {
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{
		{Name: "before the headers", Log: post(timedOut + "reading response header from upstream"), Want: "proxy-timeout likely"},
		{Name: "in a stream", Log: post(timedOut + "reading upstream"), Want: "undetermined undetermined", Fits: []string{"leg-lost"}},
		{Name: "in a GET", Log: []string{errorLine(timedOut+"reading upstream", "GET", 8000)}},
		{Name: "no upstream", Log: post(refused), Want: "http-error likely"},
		{Name: "passed on to another upstream", Log: dialecttest.Lines(post(refused), post(disabled))},
		{
			Name: "refused by both upstreams", Want: "http-error likely",
			Log: dialecttest.Lines(post(refused), post(disabled), errorLine(refused, "POST", 8001), errorLine(disabled, "POST", 8001)),
		},
		{Name: "two POSTs on one connection", Log: dialecttest.Lines(post(refused), post(left+"sending request to upstream")),
			Want: "http-error likely, client-closed likely"},
		{Name: "a client that may have its answer", Log: post(left + "reading upstream")},
		{Name: "a warning", Log: post("an upstream response is buffered to a temporary file /tmp/1 while reading upstream")},
	})
}

func TestTriggers(t *testing.T) {
	for message, want := range map[string]string{
		timedOut + "reading upstream":                      "nginx's proxy_read_timeout cut the response stream",
		timedOut + "reading response header from upstream": "nginx's proxy_read_timeout ran out before the response began",
		timedOut + "connecting to upstream":                "nginx's proxy_connect_timeout ran out before the response began",

		"recv() failed (104: Connection reset by peer) while reading upstream": "the server broke off its response to nginx",
	} {
		_, events := dialecttest.Events(t, post(message)[0]+"\n", Dialect)
		// The POST's two events come first, and a stream has no status.
		failure := events[2]
		if failure.Trigger == nil || failure.Trigger.What != want {
			t.Errorf("%s: got %+v", message, failure.Trigger)
		}
		if (failure.Kind == capture.KindHeaders) == (len(events) == 3) {
			t.Errorf("%s: got %+v", message, events)
		}
	}
}

func FuzzRead(f *testing.F) { dialecttest.Fuzz(f, Dialect, post(refused)[0]+"\n"+post(disabled)[0]) }

func TestALegacyPostShowsMCP(t *testing.T) {
	for target, want := range map[string]bool{"/messages?sessionId=1&": true, "/cart?sessionId=1&": false, "/messages?": false} {
		line := errorLine("upstream prematurely closed connection while reading response header from upstream", "POST", 8000)
		source, events := dialecttest.Events(t, strings.Replace(line, "/mcp?", target, 1)+"\n", Dialect)
		if got := !source.Lanes[events[0].Lane].AnyTraffic; got != want {
			t.Errorf("%s: got %t", target, got)
		}
	}
}

func TestAWorkerThatWaitedBeforeItsExit(t *testing.T) {
	const told = "2027/01/01 10:40:34 [notice] 7#7: gracefully shutting down\n"
	for exit, want := range map[string]int{"10:40:35 [notice] 7#7": 1, "10:40:34 [notice] 7#7": 0, "10:40:35 [notice] 8#8": 0} {
		if _, events := dialecttest.Events(t, told+"2027/01/01 "+exit+": exiting\n", Dialect); len(events) != want {
			t.Errorf("%s: got %+v", exit, events)
		}
	}
}
