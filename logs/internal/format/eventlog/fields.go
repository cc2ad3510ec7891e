package eventlog

import (
	"bytes"
	"strconv"

	"mcpaudit/logs/internal/lines"
)

// fields holds the values of an event's fields as JSON. One that the event lacks is nil.
type fields struct {
	line                                                          *lines.Line
	kind, time, id, session, url, client, server, pid, hostname   []byte
	method, name, protocol, status, contentType, code, error      []byte
	end, lastEventID, reason, outcome, why, events, task, pending []byte
	post, unread, followUp, oddMeta, sequence                     []byte
	rejected, unanswered                                          []byte
}

// named returns the field with a name, or nil if events have none such.
func (f *fields) named(name []byte) *[]byte {
	switch string(name) {
	case kindField:
		return &f.kind
	case "time":
		return &f.time
	case "id":
		return &f.id
	case "session":
		return &f.session
	case "url":
		return &f.url
	case "client":
		return &f.client
	case "server":
		return &f.server
	case "pid":
		return &f.pid
	case "hostname":
		return &f.hostname
	case "method":
		return &f.method
	case "name":
		return &f.name
	case "protocol":
		return &f.protocol
	case "status":
		return &f.status
	case "content_type":
		return &f.contentType
	case "code":
		return &f.code
	case "error":
		return &f.error
	case "end":
		return &f.end
	case "last_event_id":
		return &f.lastEventID
	case "reason":
		return &f.reason
	case "outcome":
		return &f.outcome
	case "why":
		return &f.why
	case "task":
		return &f.task
	case "pending":
		return &f.pending
	case "unread":
		return &f.unread
	case "follow_up":
		return &f.followUp
	case "odd_meta":
		return &f.oddMeta
	case "rejected":
		return &f.rejected
	case "unanswered":
		return &f.unanswered
	case "mcp_seq":
		return &f.sequence
	case "post":
		return &f.post
	case "events":
		return &f.events
	}
	return nil
}

// read takes the fields from a line, in one pass. A name in another letter case counts if there is no exact one.
func (f *fields) read(line *lines.Line) {
	*f = fields{line: line}
	for name, value := range line.Members() {
		if field := f.named(name); field != nil {
			*field = value
		} else if hasCapital(name) {
			if field := f.named(bytes.ToLower(name)); field != nil && *field == nil {
				*field = value
			}
		}
	}
	// A logging library may add a time of its own, which is coarser.
	if own := line.Raw("mcp_time"); own != nil {
		f.time = own
	}
	for _, name := range [...]string{"ts", "timestamp", "@timestamp"} {
		if f.time == nil {
			f.time = line.Raw(name)
		}
	}
}

// word returns the text of a field whose values repeat from line to line.
func (f *fields) word(raw []byte) string { return f.line.Word(raw) }

func (f *fields) number(raw []byte) int {
	digits := f.word(raw)
	if digits == "" {
		return 0
	}
	n, _ := strconv.ParseFloat(digits, 64)
	return int(n)
}

func hasCapital(name []byte) bool {
	for _, c := range name {
		if c >= 'A' && c <= 'Z' {
			return true
		}
	}
	return false
}
