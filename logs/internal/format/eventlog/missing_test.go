package eventlog

import (
	"fmt"
	"testing"

	"mcpaudit/logs/internal/dialecttest"
)

func numbered(number int, line string) string {
	return fmt.Sprintf(`%s%s,"mcp_seq":%d`, line, named, number)
}

func TestMissingLinesProveNothing(t *testing.T) {
	const (
		declared      = `@0 "logger","events":["headers","progress","response","leg_end","session_delete","settled","server_request"]`
		earlier       = `@100 "request","id":0,"method":"ping"`
		earlierResult = `@200 "settled","id":0,"outcome":"result"`
		earlierStart  = `@110 "headers","id":0,"status":200,"content_type":"application/json"`
		earlierAnswer = `@190 "response","id":0`
		earlierEnd    = `@195 "leg_end","id":0,"end":"eof"`
		toolCall      = `@1000 "request","id":1,"method":"tools/call"`
		other         = `,"client":"b","mcp_seq":`
	)
	dialecttest.Run(t, Dialect, format, []dialecttest.Case{
		{
			Name: "all are there", Want: "1 server-silent proven",
			Log: []string{numbered(1, declared), numbered(2, request), numbered(3, streamed), numbered(4, timedOut)},
		},
		{
			Name: "one is missing from the wait", Want: "1 undetermined undetermined", Fits: []string{"leg-lost", "server-silent"},
			Log: []string{numbered(1, declared), numbered(2, request), numbered(3, streamed), numbered(5, timedOut)},
		},
		{
			Name: "it may have been a DELETE", Want: "1 leg-lost likely",
			Log: []string{numbered(1, declared), numbered(2, request), numbered(3, streamed), numbered(4, ended), numbered(6, timedOut)},
		},
		{
			Name: "some are missing before the call", Want: "1 server-silent proven",
			Log: []string{numbered(1, declared), numbered(7, request), numbered(8, streamed), numbered(9, timedOut)},
		},
		{
			Name: "an early loss hides no later hang", Want: "1 still-open likely",
			Log: []string{
				numbered(1, declared), numbered(3, earlier), numbered(4, `@200 "response","id":0`), numbered(5, request),
				numbered(6, streamed), `@600000 "logger","events":[]` + other + "1",
			},
		},
		{
			Name: "one comes late and one twice", Want: "1 server-silent proven",
			Log: []string{
				numbered(2, request), numbered(1, declared), numbered(3, streamed), numbered(1, declared), numbered(4, timedOut),
			},
		},
		{
			Name: "another client's are missing", Want: "1 server-silent proven",
			Log: []string{
				numbered(1, declared), numbered(2, request), numbered(3, streamed),
				`@2000 "request","id":5` + other + "1", `@2100 "response","id":5` + other + "3", numbered(4, timedOut),
			},
		},
		{
			Name: "numbers with a point", Want: "1 undetermined undetermined",
			Log: []string{numbered(1, declared), numbered(2, request) + ".0", numbered(3, streamed) + ".0", numbered(5, timedOut) + ".0"},
		},
		{
			Name: "without numbers, no call has settled", Want: "1 still-open likely",
			Log: []string{declared, earlier, earlierStart, earlierAnswer, earlierEnd, request, streamed},
		},
		{
			Name: "no leg has ended", Want: "1 undetermined undetermined", Fits: []string{"leg-lost"},
			Log: []string{declared, earlier, earlierStart, earlierAnswer, earlierResult, request, streamed, timedOut},
		},
		{
			Name: "no request was sent", Want: "1 undetermined undetermined", Fits: []string{"client-closed", "server-silent"},
			Log: []string{allKinds, streamed, `@2000 "leg_end","id":1,"end":"client-abort"`},
		},
		{
			Name: "a handshake that worked has no response", Requests: 2,
			Log: inSession("a", declared, `@100 "request","id":0,"method":"initialize"`, earlierStart, earlierEnd, toolCall, streamed, ended),
		},
		{
			Name: "without numbers, an earlier answer lacks its lines", Want: "1 undetermined undetermined",
			Log: []string{declared, earlier, earlierResult, request, timedOut},
		},
	})
}

func TestAStatusOfACallFromBeforeTheLog(t *testing.T) {
	status := func(ms, code int) string {
		return fmt.Sprintf(`@%d "headers","id":1,"status":%d,"content_type":"text/plain"`, ms, code)
	}
	dialecttest.Run(t, Dialect, format, []dialecttest.Case{
		{Name: "it may be a resuming GET's", Want: "1 http-error likely", Log: inSession("a", status(3000, 500), timedOut)},
		{
			Name: "a POST is not refused twice", Want: "1 resume-failed likely",
			Log: inSession("a", status(3000, 404), status(4000, 404), timedOut),
		},
		{
			Name: "another call from before the log is answered", Want: "1 resume-failed likely",
			Log: inSession("a", status(3000, 404), status(4000, 404), `@5000 "response","id":2`, timedOut),
		},
		{
			Name: "unless its client tries again", Want: "1 auth-rejected likely",
			Log: inSession("a", status(3000, 401), status(4000, 401), timedOut),
		},
		{Name: "the log has its request", Want: "1 http-error proven", Log: inSession("a", request, status(3000, 500), timedOut)},
	})
}
