package logs

import (
	"bytes"
	"strings"

	"mcpaudit/capture"
)

// remoteLog reads mcp-remote's stderr and its --debug file. It gathers lines into
// records and merges those that tell of one event, for each process's [bridge].
type remoteLog struct {
	*stream
	bridges roster[bridge]
	// writer is the process that wrote the latest record, and further counts the lines since.
	writer  *bridge
	further int
}

func newRemoteLog(s *stream) reader { return &remoteLog{stream: s} }

// remoteRecord is one event as mcp-remote tells it. On stderr --debug tells it up
// to three times: plainly, with a time, and in detail.
type remoteRecord struct {
	topic remoteTopic
	line  int
	time  capture.Time
	// text is the rest of the message with its further lines, and detail the same of the detailed record.
	text, detail []byte
	// stamped says that the record has its own time, and detailed that further lines belong to detail.
	stamped, detailed bool
}

// maxRemoteRecord bounds what is kept of a record. An error may quote a whole page.
const maxRemoteRecord = 256 << 10

// errorBodyLines is how many lines of a quoted body may stand between an error and its stack.
const errorBodyLines = 500

func (r *remoteLog) read(l *line) bool {
	head, ok := parseRemoteLine(l.text)
	if !ok {
		return r.writer != nil && r.more(l)
	}
	topic, rest := head.topic()
	if !topic.own() && r.bridges.named[string(head.pid)] == nil {
		r.writer = nil
		return false
	}
	b := r.bridges.get(string(head.pid), func() *bridge { return newBridge(r.stream, string(head.pid)) })
	if head.stamp != nil {
		r.stamp(string(head.stamp))
	}
	r.writer, r.further = b, 0
	r.record(b, topic, rest, head.stamp != nil)
	return true
}

// record starts a record, or adds to the one before it if that tells of the same event.
func (r *remoteLog) record(b *bridge, topic remoteTopic, text []byte, stamped bool) {
	held := &b.record
	switch detail, hasDetail := held.topic.detail(); {
	case stamped && !held.stamped && held.line > 0 && topic == held.topic && bytes.HasPrefix(held.text, text):
	case hasDetail && topic == detail && !held.detailed:
		held.detail, held.detailed = append(held.detail, text...), true
		return
	default:
		b.take(held)
	}
	*held = remoteRecord{topic: topic, line: r.line, time: r.now, stamped: stamped, text: append(held.text[:0], text...), detail: held.detail[:0]}
}

// more takes a line without a prefix, and reports whether it is the latest record's.
func (r *remoteLog) more(l *line) bool {
	held := &r.writer.record
	text := &held.text
	if held.detailed {
		text = &held.detail
	}
	own := continuesRecord(l.text) || len(*text) == 0 && strings.HasPrefix(l.String(), shuttingDown)
	failure := held.topic == remoteError || held.topic == remoteUnconnected
	// A body that an error quotes is kept but not claimed, since it can look like anything.
	if r.further++; !own && (!failure || r.further > errorBodyLines || bytes.Contains(*text, []byte(stackFrame))) {
		r.writer = nil
		return false
	}
	if len(*text) < maxRemoteRecord {
		*text = append(append(*text, '\n'), l.text...)
	}
	return own
}

func (r *remoteLog) finish() {
	for _, b := range r.bridges.all {
		b.take(&b.record)
		b.finish()
	}
}
