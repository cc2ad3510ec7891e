package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

// appLog describes the log of an ordinary web service, in which a few lines are MCP events.
type appLog struct {
	// text picks plain lines with an RFC 3339 time, and not pino's JSON.
	text bool
	// noise is the number of other lines for each call.
	noise int
	// loseEvery is the interval of the calls that lose their leg.
	loseEvery int
}

var serviceMessages = []string{
	"cart priced", "stock reserved in the warehouse", "invoice rendered", "webhook delivered on the second try",
	"session refreshed", "export streamed to the bucket", "search index queried",
}

// serviceFailures are the service's own troubles, which must not count as findings.
var serviceFailures = []string{"database statement timeout", "connection reset by the cache", "download aborted"}

// write writes calls until size bytes are reached, and returns their counts.
func (a appLog) write(w io.Writer, size int) counts {
	random := rand.New(rand.NewPCG(27, 39))
	now := epoch
	written := 0
	line := func(jsonFields, text string) {
		now = now.Add(time.Duration(1+random.IntN(4)) * time.Millisecond)
		var n int
		if a.text {
			n, _ = fmt.Fprintf(w, "%s INFO %s\n", now.Format("2006-01-02T15:04:05.000Z"), text)
		} else {
			n, _ = fmt.Fprintf(w, `{"level":30,"time":%d,"pid":1,"hostname":"shop-0",%s}`+"\n", now.UnixMilli(), jsonFields)
		}
		written += n
	}
	event := func(fields string) { line(fields+`,"msg":"mcp"`, "shop.tools {"+fields+"}") }
	other := func() {
		message := serviceMessages[random.IntN(len(serviceMessages))]
		if random.IntN(200) == 0 {
			message = serviceFailures[random.IntN(len(serviceFailures))]
		}
		trace := random.Uint64()
		order := random.IntN(100_000)
		took := random.IntN(400)
		line(fmt.Sprintf(`"trace":"%016x","route":"/v2/orders/%d","status":200,"took_ms":%d,"msg":%q`, trace, order, took, message),
			fmt.Sprintf("shop.web %s trace=%016x route=/v2/orders/%d status=200 took_ms=%d", message, trace, order, took))
	}

	total := counts{}
	event(`"mcp_event":"logger","events":["request","headers","progress","response","leg_end","transport_error","cancel","session_delete","settled"]`)
	for call := 0; written < size; call++ {
		cause := "answered"
		if call%a.loseEvery == 0 {
			cause = "leg-lost"
		}
		total[cause]++
		for _, fields := range callEvents(cause) {
			for range a.noise / 5 {
				other()
			}
			event(fmt.Sprintf(`%s,"session":%q,"id":%d`, fields, sessionID(call/10), call%10))
		}
	}
	return total
}

func callEvents(cause string) []string {
	const (
		request = `"mcp_event":"request","method":"tools/call","name":"lookup"`
		headers = `"mcp_event":"headers","status":200,"content_type":"text/event-stream"`
		end     = `"mcp_event":"leg_end","end":"eof"`
	)
	if cause == "leg-lost" {
		return []string{request, headers, end, `"mcp_event":"settled","outcome":"timeout"`}
	}
	return []string{request, headers, `"mcp_event":"response"`, end, `"mcp_event":"settled","outcome":"result"`}
}
