// Package mcpremote reads mcp-remote's stderr and its --debug file. It gathers lines into records, merges those that
// tell of one event, and hands them to each process's bridge. It was checked against mcp-remote 0.15.1 and 0.18.3.
package mcpremote

import (
	"bytes"

	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/mcpremoteline"
)

// Dialect is mcp-remote's log.
var Dialect = dialect.Dialect{
	Name: "mcp-remote",
	Docs: "mcp-remote writes to stderr, which the host keeps in its own log. With `--debug` after the server's URL it " +
		"also writes `HASH_debug.log` under `~/.mcp-auth/`. Either can be scanned, and so can stderr with `--debug` on." + `

| | stderr | with --debug |
|---|---|---|
| request ids and tool names | no; answers are paired by counting | yes |
| times | no | UTC, in ms |
| a timeout or a deliberate cancellation | look the same | told apart |
| a failed POST | proven if one message was out | the same |
| a broken stream, an invalid event | likely for the one call left unanswered | the same, with the wasted wait |

` + "Release 0.18.3 logs a call's stream that ended without its answer, and fails the call at once. In 0.15.1 a stream " +
		"that ends cleanly leaves no line: that, a silent server, a 202, an unfinished event and another event name " +
		"all give `undetermined`. `mcpaudit record` tells them apart.\n\n" +
		"In a log that lacks the bridge's start, a failed POST that fits no call is listed as a request with no id.\n\n" +
		"With `--protocol auto` and a 2026-07-28 server, the bridge answers `initialize` and `ping` itself, and logs " +
		"no answer to a call that asked for more input.",
	Markers: mcpremoteline.Markers(),
	Samples: []string{
		"[6981] [Local→Remote] tools/call\n" +
			"[6981] The remote server's response stream for 'tools/call' (2) ended without an answer",
		"[2026-12-25T19:27:08.807Z][6049] [Local→Remote] tools/list\n" +
			`[2026-12-25T19:27:08.807Z][6049] Local → Remote message {"method":"tools/list","id":1}`,
	},
	Writer: dialect.Client,
	Shows:  dialect.Messages | dialect.Failures | dialect.Aborts,
	New:    func(s *dialect.Stream) dialect.Reader { return &reader{stream: s} },
}

type reader struct {
	stream  *dialect.Stream
	bridges dialect.Roster[bridge]
	// writer is the process that wrote the latest record, and furtherLines counts the lines since.
	writer       *bridge
	furtherLines int
}

// record is one event as mcp-remote tells it. On stderr --debug tells it up to three times: plainly, with a time,
// and in detail.
type record struct {
	topic mcpremoteline.Topic
	place dialect.Place
	// text is the rest of the message with its further lines, and detail the same of the detailed record.
	text, detail []byte
	// isTimed says that the record has its own time, and hasDetail that further lines belong to detail.
	isTimed, hasDetail bool
}

const (
	// maxRecord bounds what is kept of a record. An error may quote a whole page.
	maxRecord = 256 << 10
	// maxBodyLines is how many lines of a quoted body may stand between an error and its stack.
	maxBodyLines = 500
	// stackFrame starts each line of a JavaScript stack.
	stackFrame = "\n    at "
	// shuttingDown stands on a line of its own, below an empty record.
	shuttingDown = "Shutting down..."
)

func (r *reader) Read(line *lines.Line) bool {
	head, hasPrefix := mcpremoteline.Parse(line.Text)
	if !hasPrefix {
		return r.writer != nil && r.continueRecord(line.Text)
	}
	pid := string(head.PID)
	if !head.Topic.IsOwn() && r.bridges.Find(pid) == nil {
		r.writer = nil
		return false
	}
	r.stream.FollowAll()
	if head.Time != nil {
		r.stream.Stamp(string(head.Time))
	}
	r.writer = r.bridges.Get(pid, func() *bridge { return newBridge(r.stream, pid) })
	r.furtherLines = 0
	r.startRecord(head)
	return true
}

// startRecord starts a record, or adds to the one before it if that tells of the same event.
func (r *reader) startRecord(head mcpremoteline.Line) {
	held := &r.writer.held
	isTimed := head.Time != nil

	detailTopic, expectsDetail := held.topic.Detail()
	if expectsDetail && head.Topic == detailTopic && !held.hasDetail {
		held.detail = append(held.detail, head.Rest...)
		held.hasDetail = true
		return
	}
	isTimedCopy := isTimed && !held.isTimed && head.Topic == held.topic && bytes.HasPrefix(held.text, head.Rest)
	if !isTimedCopy {
		r.writer.takeHeld()
	}
	*held = record{
		topic: head.Topic, place: r.stream.Here(), isTimed: isTimed,
		text: append(held.text[:0], head.Rest...), detail: held.detail[:0],
	}
	for _, topic := range [...]mcpremoteline.Topic{mcpremoteline.Sent, mcpremoteline.Received} {
		if detail, _ := topic.Detail(); detail == head.Topic {
			// The line before it is missing, as after a cut or a grep, and this one says all.
			held.topic = topic
			held.detail = append(held.detail, head.Rest...)
			held.hasDetail = true
		}
	}
}

// continueRecord takes a line without a prefix, and reports whether it is the latest record's.
func (r *reader) continueRecord(line []byte) bool {
	if len(bytes.TrimSpace(line)) == 0 {
		return false
	}
	held := &r.writer.held
	text := &held.text
	if held.hasDetail {
		text = &held.detail
	}
	r.furtherLines++

	isOwn := mcpremoteline.Continues(line) || (len(*text) == 0 && lines.StartsWith(line, shuttingDown))
	// A body that an error quotes is kept but not claimed, since it can look like anything.
	isError := held.topic == mcpremoteline.Error || held.topic == mcpremoteline.ConnectFailed
	mayBeBody := isError && r.furtherLines <= maxBodyLines && !bytes.Contains(*text, []byte(stackFrame))
	if !isOwn && !mayBeBody {
		r.writer = nil
		return false
	}
	if len(*text) < maxRecord {
		*text = append(*text, '\n')
		*text = append(*text, line...)
	}
	return isOwn
}

func (r *reader) Finish() {
	for _, b := range r.bridges.All() {
		b.takeHeld()
		b.flush()
	}
}
