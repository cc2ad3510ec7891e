package errortext

import (
	"strconv"
	"strings"
	"testing"

	"mcpaudit/logs/internal/dialecttest"
)

const (
	richTimeout = `[12/25/26 10:00:00] ERROR    call failed: McpError: Timed out while      app.py:12
                             waiting for response to ClientRequest.
                             Waited 5.0 seconds.`
	richFrames = `                    ERROR    call failed
                             Traceback (most recent call
                             last):
                               File
                             "/srv/app/lib/python3.12/site-p
                             ackages/mcp/client/session.py",
                             line 401, in call_tool
                                 result = await
                             self.send_request(
                               File
                             "/srv/app/lib/python3.12/site-p
                             ackages/mcp/shared/session.py",
                             line 306, in send_request
                                 raise
                             McpError(response_or_error.erro
                             r)
                             mcp.shared.exceptions.McpError:
                             Connection closed`
	richBox = `╭─── Traceback (most recent call last) ───╮
│ /srv/app/lib/python3.12/site-packages/m │
│ cp/client/session.py:401 in call_tool   │
│                                         │
│ ❱ 401 │   │   result = await self.send_ │
│                                         │
│ /srv/app/lib/python3.12/site-packages/m │
│ cp/shared/session.py:306 in             │
│ send_request                            │
│                                         │
│   305 │   │   │   if isinstance(respons │
│ ❱ 306 │   │   │   │   raise McpError(re │
╰─────────────────────────────────────────╯
McpError: Connection closed`
	richBoxOfAnother = `╭─────────── Traceback (most recent call last) ────────────╮
│ /srv/app/agent.py:31 in turn                             │
│                                                          │
│   30 │   retry_on("MCP error -32001: Request timed out") │
│ ❱ 31 │   return rows[0]                                  │
╰──────────────────────────────────────────────────────────╯
IndexError: list index out of range`
	groupOfFrames = `  + Exception Group Traceback (most recent call last):
  |   File "/srv/app/agent.py", line 31, in turn
  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)
  +-+---------------- 1 ----------------
    | Traceback (most recent call last):
    |   File "/srv/app/mcp/shared/session.py", line 306, in send_request
    | mcp.shared.exceptions.McpError: Connection closed
    +------------------------------------`
)

// underRecord puts a traceback into the column of a record.
func underRecord(traceback string) string {
	const column = "\n                             "
	return "                    ERROR    call failed                                 app.py:12" +
		column + strings.ReplaceAll(traceback, "\n", column)
}

func TestWhatRichPrintsIsReadAsPlainLines(t *testing.T) {
	const timedOut, closed = "undetermined undetermined", "process-exited likely"
	// The first lines of a log are read whatever they hold.
	start := strings.Repeat("[12/25/26 09:00:00] INFO     starting                                    app.py:3\n"+
		"[12/25/26 09:00:00] INFO     still starting                              app.py:4\n", 50)
	for _, c := range []struct{ name, log, want string }{
		{"a message", richTimeout, timedOut},
		{"a message at INFO", strings.Replace(richTimeout, "ERROR", "INFO ", 1), timedOut},
		{"a time of day", "[10:00:00] WARNING  the call to lookup has failed: Timed\n                    out while waiting for response to\n" +
			"                    ClientRequest. Waited 5.0\n                    seconds.", timedOut},
		{"no time", "ERROR    call failed:  app.py:12\n         McpError:\n         Connection\n         closed", closed},
		{"one line", "[12/25/26 10:00:00] ERROR    McpError: Connection closed     app.py:12", closed},
		{"a line end of its own", "ERROR    McpError: Connection closed                  app.py:12\n         retrying", closed},
		{"wrapped frames", richFrames, closed},
		{"a box", underRecord(richBox), closed},
		{"an uncaught exception", richBox, closed},
		{"an error in a box's code", underRecord(richBoxOfAnother), ""},
		{"a plain format with padded levels", "[2026-12-25 10:00:00] ERROR    call failed\n" + groupOfFrames, closed},
		{"a plain exception group", groupOfFrames, closed},
	} {
		if got := verdicts(t, start+c.log+"\ndone"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
		if got := verdicts(t, start+"level=error msg="+strconv.Quote(c.log+"\n")+" user=7"); got != c.want {
			t.Errorf("%s, in a field: got %q, want %q", c.name, got, c.want)
		}
		if got := verdicts(t, start+`{"level":"error","msg":`+dialecttest.Quote(c.log+"\n")+"}"); got != c.want {
			t.Errorf("%s, in a member: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAWrappedErrorThatAResultQuotesIsNoFinding(t *testing.T) {
	if got := verdicts(t, "level=info result="+strconv.Quote(richTimeout)); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestWrappedErrorsKeepTheirTimesAndMethods(t *testing.T) {
	later := strings.Replace(richTimeout, "10:00:00", "10:05:00", 1)
	_, findings := dialecttest.Read(t, richTimeout+"\n"+later+"\n"+richBox+"\n", Dialect)
	if len(findings) != 3 || findings[2].Method != "tools/call" {
		t.Errorf("got %v", findings)
	}
}
