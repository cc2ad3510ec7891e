package errortext

import (
	"regexp"
	"strings"
	"unicode"

	"mcpaudit/internal/catalog"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/pylog"
)

// record is one error as a logger wrote it: a first line, and the frames, properties and causes under it.
type record struct {
	// head is the first line. The others are in rest, without the margin that they share with it.
	head     string
	rest     []string
	start    moment
	lastLine int
	size     int
	// rich, if set, collects the lines instead, until the record is closed.
	rich *pylog.RichRecord

	// hasOpenBody says that the error quotes a response body which may go on in lines of any shape.
	hasOpenBody bool
	// inTraceback says that Python's frames have begun, and their exception is still to come.
	inTraceback bool
	// isRaised says that their exception has come, and that no line has chained another to it.
	isRaised bool
	// isSourceLine says that the record is only the code that threw, as Node prints it above an uncaught error.
	isSourceLine bool
}

const (
	// maxRecordSize bounds what is kept of a record. Python's exception groups are the longest.
	maxRecordSize = 256 << 10
	// maxBodyLines bounds a quoted error page.
	maxBodyLines = 200
)

func newRecord(head string, start moment) *record {
	return &record{head: head, start: start, lastLine: start.Line, inTraceback: startsTraceback(head)}
}

var (
	//     at Timeout.timeoutHandler (file:///srv/app/protocol.js:741:58)
	// 	at reactor.core.publisher.Mono.block(Mono.java:1779)
	frameLine = regexp.MustCompile(`^\s*at (?:async |new )?(?:\S+ ?(?:\[as \w+\] )?\(|\S+:\d+)`)
	// Caused by: java.util.concurrent.TimeoutException: ...
	// During handling of the above exception, another exception occurred:
	continuation = regexp.MustCompile(`^\s*(?:[Cc]aused by\b|Suppressed:|\[?cause\]?:|[}\]]|\.\.\. \d+ |-{3,}|Stack ?[Tt]race:|` +
		`During handling of the above|The above exception was|For more information check|\+[-+]{2})`)
	//                ^
	caretLine = regexp.MustCompile(`^\s*\^+\s*$`)
	// McpError: MCP error -32001: Request timed out
	errorLine = regexp.MustCompile(`^\w*Error: `)
	// reactor.core.Exceptions$ReactiveException: java.util.concurrent.TimeoutException: ...
	exceptionLine = regexp.MustCompile(`^\s*(?:[\w$]+\.)+[\w$]*(?:Exception|Error)\b`)
)

// take adds a line that continues the record, and reports whether it does.
func (r *record) take(line string, number int) bool {
	if r.rich != nil {
		if r.rich.Take(line) {
			r.lastLine = number
			return true
		}
		if r.rich.SpansLines() || pylog.StartRich(line) != nil {
			return false
		}
		// Plain formats pad their levels as rich does, and print the frames at the margin.
		r.head = r.rich.WithoutPath(r.head)
		r.rich = nil
	}
	text := withoutMargin(line, r.head)
	inner := withoutGutter(text)
	isFrame := frameLine.MatchString(text)
	switch {
	case strings.TrimSpace(text) == "":
		return true
	case len(r.rest) <= 1 && !r.inTraceback && caretLine.MatchString(text) && !errorLine.MatchString(r.head):
		r.isSourceLine = true
	case r.isSourceLine, r.isRaised && strings.HasPrefix(text, tracebackTitle):
		return false
	case startsTraceback(text):
		r.inTraceback = true
	case r.inTraceback:
		// The first line that is not indented is the exception.
		r.inTraceback = isIndented(inner) || !pythonException.MatchString(inner)
		r.isRaised = !r.inTraceback
		if r.inTraceback && !isIndented(text) && hasTime(text) {
			return false
		}
	case isFrame || isIndented(text) || continuation.MatchString(text):
		r.hasOpenBody = r.hasOpenBody && !isFrame
		r.isRaised = r.isRaised && !continuation.MatchString(text)
	case len(r.rest) == 0 && !hasTime(text) && r.expectsMore(text):
		// The error is on this line, which the end of the file may have cut.
		r.start.Line = number
	case r.hasOpenBody && len(r.rest) < maxBodyLines && !hasTime(line):
		r.hasOpenBody = !endsBody(text)
	default:
		return false
	}
	r.lastLine = number
	r.size += len(text)
	if r.size < maxRecordSize {
		r.rest = append(r.rest, text)
	}
	return true
}

// expectsMore reports whether the head only announces the error that text holds.
func (r *record) expectsMore(text string) bool {
	endsInColon := strings.HasSuffix(strings.TrimSpace(r.head), ":")
	return (endsInColon && !areTwoErrors(r.head, text)) || (hasTime(r.head) && exceptionLine.MatchString(text))
}

// areTwoErrors reports whether a head is an error by itself, and the next line another one behind a logger's words.
// The time of that line may have passed for the margin.
//
//	mcp.client.streamable_http ERROR Error reading SSE stream:
//	agent ERROR lookup failed: Timed out while waiting for response to ClientRequest. Waited 1.0 seconds.
func areTwoErrors(head, next string) bool {
	_, isHeadKnown := catalog.Read(head)
	reading, isNextKnown := catalog.Read(next)
	return isHeadKnown && isNextKnown && !reading.Leads
}

// endsBody reports whether a quoted body has no further line after this one.
func endsBody(line string) bool {
	line = strings.TrimSpace(line)
	opensMore := strings.HasSuffix(line, ">") || strings.HasSuffix(line, "{") || strings.HasSuffix(line, ",")
	return strings.HasSuffix(strings.ToLower(line), "</html>") || (!opensMore && !strings.Contains(line, "<"))
}

// withoutMargin removes the prefix that a line shares with the head of its record: a container's name, a
// process manager's time, a quotation mark or a frame. Numbers and ids may differ.
func withoutMargin(line, head string) string {
	// A blank line may have lost the space after its prefix.
	padded := line + " "
	margin := 0
	for at := 0; at < len(padded) && head != ""; {
		token := firstToken(padded[at:])
		headsToken := firstToken(head)
		if token != headsToken && (!hasDigit(token) || !hasDigit(headsToken)) {
			break
		}
		if token == " " && !endsInWord(padded[:at]) {
			margin = min(at+1, len(line))
		}
		at += len(token)
		head = head[len(headsToken):]
	}
	// A frame under a frame shares "    at " with it, which is no margin.
	if frameLine.MatchString(line) || strings.HasPrefix(strings.TrimSpace(withoutGutter(line)), "File ") {
		return line
	}
	return line[margin:]
}

// firstToken returns the letters and digits with which a text starts, or else its first byte.
func firstToken(text string) string {
	end := strings.IndexFunc(text, func(c rune) bool { return !isAlphanumeric(c) })
	if end < 0 {
		return text
	}
	return text[:max(end, 1)]
}

// endsInWord tells a first word that two lines share by chance from a prefix. An id or the end of a time is no word.
func endsInWord(text string) bool {
	last := text[len(strings.TrimRightFunc(text, isAlphanumeric)):]
	return last != "" && !hasDigit(last)
}

func isAlphanumeric(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

// One space is a logger's padding.
func isIndented(text string) bool { return lines.StartsWith(text, "  ", "\t") }

func hasTime(text string) bool { return lines.Parse([]byte(text)).Timestamp() != "" }

// startsException reports whether a line is part of an exception that a logger printed under its own line.
func startsException(text string) bool {
	return startsTraceback(text) || exceptionLine.MatchString(text) || frameLine.MatchString(text) ||
		continuation.MatchString(text) || strings.HasPrefix(text, "      ")
}

func containsAny(text string, parts []string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
