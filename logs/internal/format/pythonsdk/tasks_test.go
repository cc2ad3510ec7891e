package pythonsdk

import (
	"fmt"
	"testing"

	"mcpaudit/logs/internal/dialecttest"
)

func TestADeadlineOverThePollingOfATask(t *testing.T) {
	const sent = "Sending client message: root=JSONRPCRequest(method='%s', params=%s, jsonrpc='2.0', id=%d)"
	const received = "SSE message: root=JSONRPCResponse(jsonrpc='2.0', id=%d, result=%s)"
	start := func(id int, task string) []string {
		return []string{call(id), served, fmt.Sprintf(received, id, "{'task': {'taskId': '"+task+"', 'status': 'working'}}")}
	}
	poll := func(id int, task, status string) []string {
		return []string{
			fmt.Sprintf(sent, "tasks/get", "{'taskId': '"+task+"'}", id), served,
			fmt.Sprintf(received, id, "{'taskId': '"+task+"', 'status': '"+status+"'}"),
		}
	}
	const (
		polling   = `  File "/app/site-packages/mcp/client/experimental/tasks.py", line 223, in poll_task`
		sending   = `  File "/app/site-packages/mcp/shared/session.py", line 292, in send_request`
		cancelled = "asyncio.exceptions.CancelledError"
	)
	log := dialecttest.Lines
	working := log(withSession(), start(1, "a"), poll(2, "a", "working"))
	deadline := []string{polling, cancelled, "TimeoutError"}
	check(t, []dialecttest.Case{
		{Name: "between two polls", Log: log(working, deadline, deletion), Want: "1 server-slow likely"},
		{Name: "in a poll", Log: log(working, polling, sending, cancelled, "TimeoutError"), Want: "1 server-slow likely"},
		{
			Name: "beside a task that has finished", Want: "1 server-slow likely",
			Log: log(working, start(3, "b"), poll(4, "b", "completed"), deadline),
		},
		{Name: "a cancellation that is no deadline", Log: log(working, polling, cancelled), Want: "1 still-open likely"},
		{Name: "another library's timeout", Log: log(working, cancelled, "TimeoutError", poll(3, "a", "completed"))},
	})
}
