package pylog

import "testing"

func TestSourceCodeIsNoMessage(t *testing.T) {
	table := NewTable(map[string]bool{"Unknown SSE event: ": true})
	for text, want := range map[string]bool{
		`WARNING:mcp.client.sse:Unknown SSE event: result`:                  true,
		`level=warning msg="Unknown SSE event: result"`:                     true,
		`1798226825.639 "Unknown SSE event: result"`:                        true,
		`    "message": "Unknown SSE event: result",`:                       true,
		`        logger.warning(f"Unknown SSE event: {sse.event}")`:         false,
		`web-1  |     logger.warning("Unknown SSE event: %s", sse.event)`:   false,
		`    |     f"Unknown SSE event: {sse.event}"`:                       false,
		`   │ ❱ 124 │   │   logger.warning(f"Unknown SSE event: {sse.eve │`: false,
	} {
		if _, found := table.Find([]byte(text)); found != want {
			t.Errorf("%s: found is %t", text, found)
		}
	}
}
