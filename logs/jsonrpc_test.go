package logs

import (
	"fmt"
	"testing"

	"mcpaudit/internal/verdicttest"
)

func bareCases() []hostCase {
	start := []string{hostInit(0), hostResult(0), hostInitialized}
	call, timeout := hostCall(1), hostCancel(1, hostTimedOut)
	ping := func(id int) string { return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"ping"}`, id) }
	return []hostCase{
		{name: "healthy", log: hostLines(start, call, "SECRET on stdout", hostAsk(1), `{"jsonrpc":"2.0","id":1,"result":{"action":"accept"}}`, ping(0), verdicttest.Result(0), hostResult(1))},
		{name: "batch", log: hostLines(start, "["+call+","+hostCall(2)+"]", "["+hostResult(2)+","+hostResult(1)+"]")},
		{name: "silent", log: hostLines(start, call, timeout, hostCall(2), hostResult(2)), want: "1 server-silent proven"},
		{name: "silent, or gone", log: hostLines(start, call, timeout), want: "1 server-silent likely", fits: []string{"process-exited"}},
		{name: "late answer", log: hostLines(start, call, timeout, hostResult(1)), want: "1 server-slow proven"},
		{name: "a ping's reply has the call's id", log: hostLines(start, call, ping(1), verdicttest.Result(1), timeout, hostCall(2), hostResult(2)), want: "1 server-silent proven"},
		{name: "the client's ping times out", log: hostLines(start, ping(1), timeout), want: "1 server-silent likely"},
		{name: "the server's ping is not answered", log: hostLines(start, ping(1), call, hostResult(1))},
		{name: "elicitation", log: hostLines(start, call, hostAsk(0), timeout), want: "1 awaiting-client proven"},
		{name: "the server cancels its own request", log: hostLines(start, call, hostAsk(0), hostCancel(0, hostTimedOut), hostResult(1))},
		{name: "a cancellation of either side", log: hostLines(start, call, hostAsk(1), timeout, hostResult(1)), want: "1 awaiting-client likely"},
		{name: "restart", log: hostLines(start, call, start, call, hostResult(1)), want: "1 process-exited likely"},
		{name: "parse error", log: hostLines(start, call, hostUnreadable, timeout), want: "1 parse-error likely"},
		{name: "no result", log: hostLines(start, call, `{"jsonrpc":"2.0","id":1,"params":{}}`, timeout), want: "1 malformed-response proven"},
		{name: "broken answer", log: hostLines(start, call, `{"jsonrpc":"2.0","id":1,"result":{"x":NaN}}`, timeout), want: "1 malformed-response proven"},
		{name: "answer after stray output", log: hostLines(start, call, "Loading..."+hostResult(1)), want: "1 malformed-response likely"},
		{name: "shortened answer", log: hostLines(start, call, hostResult(1)[:45], hostCall(2), hostResult(2))},
		{name: "the client's direction", log: hostLines(start[0], start[2], verdicttest.Error(0, -32601, ""), call), want: "1 undetermined undetermined", fits: []string{"answered"}},
		{name: "the server's direction", log: hostLines(verdicttest.Progress(1), hostAsk(0), hostCancel(0, hostTimedOut), hostResult(1))},
	}
}

func TestBareJSONRPC(t *testing.T) { runHostCases(t, "bare JSON-RPC", hostPlain, bareCases()) }
func FuzzBareJSONRPC(f *testing.F) { fuzzHost(f, hostPlain, bareCases()) }
