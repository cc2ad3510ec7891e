package errortext

import (
	"strings"
	"testing"

	"mcpaudit/logs/internal/dialecttest"
)

func TestADeadlineOverThePollingOfATask(t *testing.T) {
	const log = `2026-11-03 11:17:15,398 app ERROR call failed
Traceback (most recent call last):
  File "/app/site-packages/mcp/client/experimental/tasks.py", line 223, in poll_task
  File "/app/site-packages/mcp/shared/experimental/tasks/polling.py", line 45, in poll_until_terminal
  File "/usr/lib/python3.12/asyncio/tasks.py", line 665, in sleep
asyncio.exceptions.CancelledError

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "/usr/lib/python3.12/asyncio/timeouts.py", line 115, in __aexit__
TimeoutError
`
	for side, want := range map[string]int{"client": 1, "server": 0} {
		_, findings := dialecttest.Read(t, strings.Replace(log, "client", side, 1), Dialect)
		if len(findings) != want {
			t.Errorf("a %s polls: got %d findings, want %d", side, len(findings), want)
		}
	}
}
