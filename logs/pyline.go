package logs

import (
	"bytes"
	"regexp"
)

// pyMessage is a message of the Python SDK, httpx or httpcore, and what to do with the rest of it.
type pyMessage struct {
	start string
	// opens says that the message shows an MCP client by itself. The others count only after one that does.
	opens bool
	take  func(r *pythonLog, rest []byte)
}

var pyMessages = []pyMessage{
	{"Connecting to StreamableHTTP endpoint: ", true, (*pythonLog).connecting},
	{"Connecting to SSE endpoint: ", true, (*pythonLog).connectingLegacy},
	{"Received endpoint URL: ", true, (*pythonLog).endpointNamed},
	{"Received session ID: ", true, (*pythonLog).sessionNamed},
	{"Negotiated protocol version: ", true, (*pythonLog).negotiated},
	{"Sending client message: ", true, (*pythonLog).sending},
	{"SSE message: ", false, (*pythonLog).receiving},
	{"Received server message: ", false, (*pythonLog).receiving},
	{"Received 202 Accepted", false, (*pythonLog).accepted},
	{"Unexpected content type: ", false, (*pythonLog).wrongType},
	{"Error parsing SSE message", true, (*pythonLog).invalidEvent},
	{"Error parsing server message", false, (*pythonLog).invalidEvent},
	{"Error parsing JSON response", false, (*pythonLog).invalidBody},
	{"Unknown SSE event: ", false, (*pythonLog).misnamed},
	{"SSE stream ended:", false, (*pythonLog).callStreamBroke},
	{"SSE stream disconnected, reconnecting...", true, (*pythonLog).resuming},
	{"Reconnected to SSE stream", false, (*pythonLog).resumed},
	{"Reconnection failed:", false, (*pythonLog).resumeFailed},
	{"Error in sse_reader", true, (*pythonLog).channelBroke},
	{"GET SSE connection established", false, (*pythonLog).getOpened},
	{"GET stream error:", false, (*pythonLog).getFailed},
	{"GET stream disconnected, reconnecting", true, (*pythonLog).getEnded},
	{"Session termination failed:", false, (*pythonLog).deleteFailed},

	{httpxRequest, false, (*pythonLog).responded},
	{"httpx.HTTPStatusError: ", false, (*pythonLog).raisedStatus},
	{"httpx.ConnectError", false, (*pythonLog).raisedFailure},
	{"httpx.ConnectTimeout", false, (*pythonLog).raisedFailure},
	{"httpx.ReadError", false, (*pythonLog).raisedFailure},
	{"httpx.RemoteProtocolError: Server disconnected", false, (*pythonLog).raisedFailure},

	{"send_request_headers.started ", false, (*pythonLog).requestStarted},
	{"receive_response_headers.complete ", false, (*pythonLog).headersRead},
	{"receive_response_body.started ", false, (*pythonLog).bodyStarted},
	{"receive_response_body.complete", false, (*pythonLog).bodyEnded},
	{"receive_response_body.failed ", false, (*pythonLog).bodyFailed},
	{"response_closed.complete", false, (*pythonLog).responseClosed},
	{"connect_tcp.failed ", false, (*pythonLog).requestFailed},
	{"start_tls.failed ", false, (*pythonLog).requestFailed},
	{"send_request_headers.failed ", false, (*pythonLog).requestFailed},
	{"receive_response_headers.failed ", false, (*pythonLog).requestFailed},
}

const httpxRequest = "HTTP Request: "

// pyIndex finds the messages by their first two bytes, folded into one.
var pyIndex = func() (index [256][]*pyMessage) {
	for i := range pyMessages {
		m := &pyMessages[i]
		index[fold(m.start[0], m.start[1])] = append(index[fold(m.start[0], m.start[1])], m)
	}
	return index
}()

func fold(a, b byte) byte { return a*31 + b }

// maxPyPrefix is how much a logging format may put before the message.
const maxPyPrefix = 200

// findPyMessage returns the known message that starts first in a line, and where.
// The application chooses the logging format, so nothing before it is relied on.
func findPyMessage(text []byte) (*pyMessage, int) {
	previous := byte(' ')
	for i := range min(len(text)-1, maxPyPrefix) {
		if candidates := pyIndex[fold(text[i], text[i+1])]; candidates != nil && !isWordByte(previous) {
			for _, m := range candidates {
				if end := i + len(m.start); end <= len(text) && string(text[i:end]) == m.start {
					return m, i
				}
			}
		}
		previous = text[i]
	}
	return nil, 0
}

// pyRecord returns the text in which to look for a message, and its time if the line is JSON.
func pyRecord(l *line) (text []byte, stamp string) {
	if !l.isJSON {
		return l.text, ""
	}
	for _, name := range [...]string{"message", "msg", "event", "text"} {
		if raw := l.raw(name); len(raw) > 0 && raw[0] == '"' {
			// Quotes are all that JSON escapes in the words that are looked for.
			if m, _ := findPyMessage(raw); m == nil && !bytes.Contains(raw, []byte(pyTimedOut)) {
				return nil, ""
			}
			text = []byte(scalar(raw))
			break
		}
	}
	if text == nil {
		return nil, ""
	}
	for _, name := range [...]string{"asctime", "timestamp", "time", "ts", "@timestamp", "created"} {
		if stamp = l.str(name); stamp != "" {
			break
		}
	}
	return text, stamp
}

var pyStamp = regexp.MustCompile(`(?i)(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](?:\d\d?|[a-z]{3})[-/. ]\d{4}|\b[a-z]{3} \d\d?,? \d{4})` +
	`(?:T|,? +|:)\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: ?[AP]M\b)?(?:Z\b| UTC\b| ?[+-]\d\d:?\d\d\b)?|^\d{10}\.\d+`)

// findStamp returns the date and time in what a logging format put before a message.
func findStamp(prefix []byte) []byte {
	// The default of %(asctime)s is by far the most common.
	const n = len("2006-01-02 15:04:05,000")
	if len(prefix) > n+2 && prefix[4] == '-' && prefix[19] == ',' && prefix[n] == ' ' && !isDigit(prefix[n+2]) {
		return prefix[:n]
	}
	return pyStamp.Find(prefix)
}
