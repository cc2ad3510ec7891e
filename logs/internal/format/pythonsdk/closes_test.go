package pythonsdk

import (
	"testing"
	"time"

	"mcpaudit/logs/internal/dialecttest"
)

const (
	firstMessages  = "https://example.com/messages/?session_id=a1"
	secondMessages = "https://example.com/messages/?session_id=b2"
	readCancelled  = "receive_response_body.failed exception=CancelledError('Cancelled via cancel scope 7f01')"
	droppedLine    = "Error parsing server message"
)

func posted(url string, id int) []string {
	return []string{call(id), headers(url, 202, "text/plain"), bodyOver}
}

// legacySession has had the answer to its call 0.
func legacySession(url string) []string {
	start := []string{"Connecting to SSE endpoint: https://example.com/sse", "Received endpoint URL: " + url}
	return dialecttest.Lines(start, posted(url, 0), answer(0))
}

func TestClosedChannel(t *testing.T) {
	first, second := legacySession(firstMessages), legacySession(secondMessages)
	waiting := dialecttest.Lines(first, posted(firstMessages, 1))
	const open = "1 still-open likely"
	check(t, []dialecttest.Case{
		{Name: "under a call", Log: dialecttest.Lines(waiting, readCancelled), Want: "1 client-closed likely"},
		{Name: "after the answer", Log: dialecttest.Lines(waiting, answer(1), readCancelled)},
		{Name: "by the error of a timeout", Log: dialecttest.Lines(waiting, readCancelled, timedOut), Want: "1 server-silent likely"},
		{Name: "of an idle session", Log: dialecttest.Lines(waiting, second, readCancelled), Want: open},
		{
			Name: "of both sessions", Want: "1 client-closed likely",
			Log: dialecttest.Lines(waiting, second, readCancelled, readCancelled),
		},
		{
			Name: "another service's stream", Want: open,
			Log: dialecttest.Lines(waiting, headers(modelAPI, 200, "text/event-stream"), readCancelled),
		},
	})
}

func TestACloseLeavesOtherSessionsAlone(t *testing.T) {
	stamped := func(at time.Time, text string) string { return at.Format("2006-01-02 15:04:05,000 ") + text }
	var log []string
	for _, line := range dialecttest.Lines(legacySession(firstMessages), posted(firstMessages, 1), legacySession(secondMessages)) {
		log = append(log, "@1 "+line)
	}
	log = append(log, "@4400 "+call(1), "@4400 "+headers(secondMessages, 202, "text/plain"), bodyOver, "@10003 "+readCancelled)
	checkAs(t, stamped, dialecttest.Case{Log: log, Want: "1 client-closed likely, 1 still-open likely"})
}

func TestDroppedEvents(t *testing.T) {
	waiting := dialecttest.Lines(legacySession(firstMessages), posted(firstMessages, 1), posted(firstMessages, 2))
	const both = "1 malformed-response likely, 2 malformed-response likely"
	check(t, []dialecttest.Case{
		{Name: "one for each call", Log: dialecttest.Lines(waiting, droppedLine, droppedLine), Want: both},
		{Name: "and then a close", Log: dialecttest.Lines(waiting, droppedLine, droppedLine, readCancelled), Want: both},
		{Name: "one for two calls", Log: dialecttest.Lines(waiting, droppedLine), Want: "1 still-open likely, 2 malformed-response likely"},
		{Name: "the other is answered", Log: dialecttest.Lines(waiting, droppedLine, answer(2)), Want: "1 malformed-response proven"},
		{Name: "both are answered", Log: dialecttest.Lines(waiting, droppedLine, answer(1), answer(2))},
	})
}

func TestSourceLinesOfATraceback(t *testing.T) {
	check(t, []dialecttest.Case{{
		Want: "1 channel-lost proven",
		Log: dialecttest.Lines(legacySession(firstMessages), posted(firstMessages, 1), failed("ReadError()"), "Error in sse_reader",
			`                logger.warning(f"Unknown SSE event: {sse.event}")  # pragma: no cover`,
			`                logger.exception("Error parsing server message")`),
	}})
}
