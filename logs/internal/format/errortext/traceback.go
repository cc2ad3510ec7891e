package errortext

import (
	"regexp"
	"slices"
	"strings"

	"mcpaudit/capture"
)

const (
	tracebackTitle = "Traceback (most recent call last)"
	frameMarker    = `.py", line `
)

// A paste may start at any frame.
var tracebackMarkers = []string{tracebackTitle, frameMarker}

func startsTraceback(text string) bool { return containsAny(text, tracebackMarkers) }

var (
	//     |   File "/srv/app/planner.py", line 31, in turn
	gutter = regexp.MustCompile(`^\s*[|+] `)
	// mcp.shared.exceptions.McpError: Connection closed
	// anyio.WouldBlock
	pythonException = regexp.MustCompile(`^(?:\w+\.)*[A-Z]\w*(?:: |:?\s*$)`)
	// Servers share this loop, so it is the frame above it that shows whether a client was polling a task.
	//   File "/srv/app/site-packages/mcp/shared/experimental/tasks/polling.py", line 45, in poll_until_terminal
	pollingLoop = regexp.MustCompile(`.*[/\\]mcp[/\\]shared[/\\].*, in poll_until_terminal\b.*\n`)
)

// withoutGutter removes the bar that an exception group draws beside its tracebacks.
func withoutGutter(text string) string { return text[len(gutter.FindString(text)):] }

// exceptions splits chained and grouped tracebacks into their exceptions, the last one first. Each has
// only its own frames as context, since those of the others say nothing about who raised it.
func exceptions(texts []string) []candidate {
	var all []candidate
	var frames strings.Builder
	cancelled := ""
	for _, text := range texts {
		text = withoutGutter(text)
		if strings.Contains(text, frameMarker) {
			frames.WriteString(text + "\n")
			continue
		}
		if frames.Len() == 0 || !pythonException.MatchString(text) {
			continue
		}
		exception := candidate{message: text, context: frames.String()}
		frames.Reset()
		switch {
		case strings.Contains(text, "CancelledError"):
			cancelled = pollingLoop.ReplaceAllString(exception.context, "")
		case strings.HasSuffix(strings.TrimSpace(text), "TimeoutError") && cancelled != "":
			// A timer cancels what waits, so the frames of the cancellation show what that was.
			exception.context = cancelled
		}
		all = append(all, exception)
	}
	slices.Reverse(all)
	return all
}

// lastDetails returns the last exception of a traceback, with the lines under it.
func lastDetails(texts []string) []string {
	for i, text := range slices.Backward(texts) {
		if startsTraceback(text) {
			return texts[i+1:]
		}
	}
	return nil
}

// pythonTransport names the transport whose "async with" an error has passed through, or returns 0.
func pythonTransport(texts []string) capture.Transport {
	for _, text := range texts {
		switch {
		case strings.Contains(text, ", in streamable"):
			return capture.Streamable
		case strings.Contains(text, ", in sse_client"):
			return capture.Legacy
		}
	}
	return 0
}
