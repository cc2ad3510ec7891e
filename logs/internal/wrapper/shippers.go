package wrapper

import (
	"bytes"
	"cmp"
	"regexp"

	"mcpaudit/logs/internal/lines"
)

const fluentName = "Fluent Bit or Fluentd"

// {"date":1793697240.1,"log":"listening on :8080"}
// {"date":1793697240.1,"time":"2026-11-03T09:14:00.1Z","stream":"stderr","_p":"F","log":"...","kubernetes":{...}}
// {"time":"2026-11-03T09:14:00.1Z","stream":"stderr","logtag":"F","message":"..."}
// {"container_id":"4f1c...","container_name":"/web","source":"stdout","log":"...","partial_message":"true"}
func openFluent(_ *Unwrapper, line *lines.Line) (wrapped, bool) {
	tag := firstText(line, "_p", "logtag")
	text := line.Raw("log")
	if text == nil && tag != "" {
		text = line.Raw("message")
	}
	isShipped := tag != "" || line.Len() == 1 || hasAny(line, "stream", "source", "date", "@timestamp", "kubernetes")
	if !isString(text) || !isShipped {
		return wrapped{}, false
	}
	w := wrapped{
		text: payload(text), time: fluentTime(line), pipe: firstText(line, "stream", "source"), fields: line,
	}
	// Docker's driver marks every piece as partial, the last one too.
	w.partial = tag == "P" || (line.Str("partial_message") == "true" && line.Str("partial_last") == "false")
	w.setOrigin(line)
	return w, true
}

// fluentTime returns a record's time. Fluent Bit's java_sql_timestamp is in UTC, and does not say so.
func fluentTime(line *lines.Line) string {
	return cmp.Or(firstText(line, "time", "@timestamp"), inUTC(line.Str("date")))
}

// Fluent Bit's file output:  kube.agent: [1793697240.100000000, {"log":"listening on :8080"}]
// Fluentd's:                 2026-11-03T09:14:00+00:00	kube.agent	{"log":"listening on :8080"}
var (
	fluentBitFile = regexp.MustCompile(`^(?P<tag>\S+): \[(?P<time>\d{10}(?:\.\d+)?), \{`)
	fluentdFile   = regexp.MustCompile(`^(?P<time>\d{4}-\d\d-\d\dT\S+)\t(?P<tag>[^\s{]+)\t\{`)
)

func openFluentFile(u *Unwrapper, line *lines.Line) (wrapped, bool) {
	pattern := fluentdFile
	record, isFluentBits := bytes.CutSuffix(bytes.TrimRight(line.Text, " \t"), []byte("}]"))
	switch {
	case isFluentBits:
		pattern = fluentBitFile
		record = line.Text[:len(record)+1]
	case !bytes.Contains(head(record), []byte("\t{")):
		return wrapped{}, false
	}
	m := pattern.FindSubmatch(record)
	if m == nil {
		return wrapped{}, false
	}
	fields := lines.Parse(record[len(m[0])-1:])
	w, hasLine := openFluent(u, fields)
	switch {
	case hasLine:
	case fields.Len() == 1 && fields.Has("message"):
		// Fluentd's name for a line that it has not parsed.
		w.text = payload(fields.Raw("message"))
	default:
		w.text = fields.Text
	}
	w.process += string(m[pattern.SubexpIndex("tag")])
	w.time = cmp.Or(w.time, exactTime(m[pattern.SubexpIndex("time")]))
	return w, fields.IsJSON
}

// setOrigin takes the pod, the process and the file that a shipper has named.
func (w *wrapped) setOrigin(record *lines.Line) {
	if record.Has("kubernetes") {
		meta := record.Object("kubernetes")
		w.pod = firstText(meta, "pod_name", "pod.name")
		w.process = w.pod + "/" + firstText(meta, "container_name", "container.name")
		return
	}
	w.pod = firstText(record, "container_name", "container.name", "host.name", "host")
	containerID := firstText(record, "container_id", "container.id")
	w.process = w.pod + "/" + containerID
	if containerID == "" {
		w.file = firstText(record, "log.file.path", "file", "path")
	}
}

// {"file":"/var/log/app.log","host":"web-1","message":"...","source_type":"file","timestamp":"2026-11-03T09:14:00.1Z"}
func openVector(u *Unwrapper, line *lines.Line) (wrapped, bool) {
	if !line.Has("source_type") {
		return wrapped{}, false
	}
	return u.openShipped(line, line.Str("timestamp"))
}

// {"@timestamp":"2026-11-03T09:14:00.100Z","agent":{"type":"filebeat"},"log":{"file":{"path":"..."}},"message":"..."}
func openFilebeat(u *Unwrapper, line *lines.Line) (wrapped, bool) {
	if !line.Has("@timestamp") {
		return wrapped{}, false
	}
	// A processor may have dropped the agent, but cannot drop the metadata.
	if !lines.StartsWith(line.Raw("agent"), "{") && !lines.StartsWith(line.Raw("@metadata"), "{") {
		return wrapped{}, false
	}
	return u.openShipped(line, line.Str("@timestamp"))
}

// openShipped opens a record that has the line in its message. A shipper that has parsed the line puts the line's
// fields beside its own, and the record is then the line.
func (u *Unwrapper) openShipped(line *lines.Line, time string) (wrapped, bool) {
	message := line.Raw("message")
	if message == nil || u.isMarkedBeside(line, "message") {
		return wrapped{}, false
	}
	w := wrapped{text: payload(message), time: time, pipe: line.Str("stream"), fields: line}
	w.setOrigin(line)
	return w, true
}

// isMarkedBeside reports whether a member other than the named one holds a dialect's marker.
func (u *Unwrapper) isMarkedBeside(line *lines.Line, name string) bool {
	for other, value := range line.Members() {
		// Logstash keeps a copy of the line in event.original.
		if string(other) != name && string(other) != "event" && u.log.List.Marks(value) {
			return true
		}
	}
	return false
}

// {"level":30,"time":1793697240100,"msg":"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}"}
func openMessage(u *Unwrapper, line *lines.Line) (wrapped, bool) {
	for _, name := range [...]string{"message", "msg"} {
		raw := line.Raw(name)
		if !lines.StartsWith(raw, `"{\"`) || u.isMarkedBeside(line, name) {
			continue
		}
		if text := payload(raw); u.log.List.Marks(text) && lines.Parse(text).IsJSON {
			return wrapped{text: text, time: line.Timestamp(), fields: line}, true
		}
	}
	return wrapped{}, false
}

func hasAny(line *lines.Line, names ...string) bool {
	for _, name := range names {
		if line.Has(name) {
			return true
		}
	}
	return false
}
