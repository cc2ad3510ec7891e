package logs

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
)

// wrapped is a line as a log platform stores it.
type wrapped struct {
	text []byte
	time string
	// process tells apart the programs whose lines share the file, and pipe the
	// outputs of one, whose pieces are joined separately.
	process, pipe string
	// partial says that the line goes on in the next record of its pipe.
	partial bool
	// lost says that the platform left the text out.
	lost bool
}

// wrapper is one platform's way of storing lines.
type wrapper struct {
	name string
	// unordered says that its exports need not be in time order.
	unordered bool
	peel      func(*file, *line) (wrapped, bool)
}

var wrappers = []wrapper{
	{"Docker json-file", false, peelDocker},
	{"journald", true, peelJournal},
	{"CloudWatch", true, peelCloudWatch},
	{"Google Cloud Logging", true, peelGoogle},
	{"Kubernetes CRI", false, peelCRI},
	{"container prefixes", false, peelContainer},
	{"syslog", false, peelSyslog},
	{timePrefix, true, peelTime},
}

func peelDocker(_ *file, l *line) (w wrapped, ok bool) {
	if !l.isJSON || l.raw("log") == nil || l.raw("log")[0] != '"' || l.raw("stream") == nil && l.raw("source") == nil {
		return w, false
	}
	w = wrapped{text: []byte(l.str("log")), time: l.str("time"), pipe: l.str("stream"), process: string(l.raw("attrs")) + l.str("container_id")}
	if pod := l.raw("kubernetes"); pod != nil {
		// A log shipper has joined the pieces, and may have dropped the line end.
		meta := object(pod)
		w.process = meta.str("pod_name") + "/" + meta.str("container_name")
	} else if l.raw("container_id") == nil {
		w.partial = !bytes.HasSuffix(w.text, []byte("\n"))
	}
	return w, true
}

func peelJournal(_ *file, l *line) (w wrapped, ok bool) {
	if !l.isJSON || l.raw("__REALTIME_TIMESTAMP") == nil {
		return w, false
	}
	w = wrapped{time: l.str("__REALTIME_TIMESTAMP"), process: l.str("_HOSTNAME") + "/" + l.str("CONTAINER_ID"), pipe: l.str("PRIORITY")}
	if l.raw("CONTAINER_ID") == nil {
		w.process += l.str("_SYSTEMD_UNIT") + "/" + l.str("_PID")
	}
	w.partial = l.str("CONTAINER_PARTIAL_MESSAGE") == "true" || l.str("_LINE_BREAK") == "line-max"
	switch message := l.raw("MESSAGE"); {
	case bytes.HasPrefix(message, []byte("[")):
		// Text that is not printable is a list of bytes.
		var numbers []int
		w.lost = json.Unmarshal(message, &numbers) != nil
		for _, n := range numbers {
			w.text = append(w.text, byte(n))
		}
	default:
		w.text, w.lost = []byte(scalar(message)), string(message) == "null"
	}
	return w, true
}

func peelCloudWatch(f *file, l *line) (w wrapped, ok bool) {
	if !l.isJSON {
		return w, false
	}
	if l.raw("nextToken") != nil && l.raw("events") != nil {
		f.morePages = true
		f.note("The export has a nextToken, so later pages are missing from it.")
	}
	if l.raw("ingestionTime") == nil && l.raw("logStreamName") == nil || l.raw("message") == nil {
		return w, false
	}
	return wrapped{text: []byte(l.str("message")), time: l.str("timestamp"), process: l.str("logStreamName")}, true
}

func peelGoogle(_ *file, l *line) (w wrapped, ok bool) {
	if !l.isJSON || l.raw("insertId") == nil && l.raw("logName") == nil {
		return w, false
	}
	w = wrapped{text: []byte(l.str("textPayload")), time: l.str("timestamp")}
	if payload := l.raw("jsonPayload"); payload != nil {
		// An agent puts a plain line into the payload's only member.
		if inner := object(payload); len(inner.members) == 1 && inner.raw("message") != nil {
			w.text = []byte(inner.str("message"))
		} else {
			w.text = payload
		}
	}
	resource := object(object(l.raw("resource")).raw("labels"))
	for _, label := range []string{"service_name", "revision_name", "function_name", "job_name", "instance_id", "namespace_name", "pod_name", "container_name"} {
		w.process += resource.str(label) + "/"
	}
	w.process += object(l.raw("labels")).str("instanceId")
	return w, true
}

// cutTime splits off a leading RFC 3339 time and the space after it.
func cutTime(text []byte) (time, rest []byte, ok bool) {
	if len(text) < len("2006-01-02T15:04:05Z") || text[4] != '-' || text[10] != 'T' {
		return nil, nil, false
	}
	time, rest, _ = bytes.Cut(text, []byte(" "))
	return time, rest, rfc3339.Match(time)
}

var rfc3339 = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$`)

func peelCRI(_ *file, l *line) (w wrapped, ok bool) {
	if !bytes.Contains(l.text[:min(len(l.text), 48)], []byte(" std")) {
		return w, false
	}
	time, rest, ok := cutTime(l.text)
	pipe, rest, _ := bytes.Cut(rest, []byte(" "))
	tags, text, _ := bytes.Cut(rest, []byte(" "))
	tag, _, _ := strings.Cut(string(tags[:min(len(tags), 2)]), ":")
	if !ok || string(pipe) != "stdout" && string(pipe) != "stderr" || tag != "F" && tag != "P" {
		return w, false
	}
	return wrapped{text: text, time: string(time), pipe: string(pipe), partial: tag == "P"}, true
}

// container is the prefix of kubectl logs --prefix, and that of docker compose logs.
var container = regexp.MustCompile(`^(?:\[(pod/[^\] ]+)\]|([\w.-]+[-_]\d+) +\|) ?`)

func peelContainer(_ *file, l *line) (w wrapped, ok bool) {
	head := l.text[:min(len(l.text), 160)]
	if l.isJSON || !bytes.HasPrefix(head, []byte("[pod/")) && !bytes.Contains(head, []byte(" |")) {
		return w, false
	}
	m := container.FindSubmatch(head)
	if m == nil {
		return w, false
	}
	return wrapped{text: l.text[len(m[0]):], process: string(m[1]) + string(m[2])}, true
}

// syslog is the prefix of rsyslog's files and of journalctl's text. The older form of its time has no year.
var syslog = regexp.MustCompile(`^(?:[A-Z][a-z]{2} [ \d]\d [\d:.]{8,15}|(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]{4,5}))) ([a-z\d][\w.-]* [\w./@-]+\[\d+\]): ?`)

func peelSyslog(_ *file, l *line) (w wrapped, ok bool) {
	head := l.text[:min(len(l.text), 160)]
	if l.isJSON || !bytes.Contains(head, []byte("]:")) {
		return w, false
	}
	m := syslog.FindSubmatch(head)
	if m == nil {
		return w, false
	}
	w = wrapped{text: l.text[len(m[0]):], process: string(m[2])}
	// Whole seconds would pass for exact times.
	if bytes.ContainsRune(m[1], '.') {
		w.time = string(m[1])
	}
	return w, true
}

// timePrefix is CloudWatch's export to S3, and what docker and kubectl add with --timestamps.
const timePrefix = "timestamp prefixes"

// ownTime is what follows the time in the lines of hosts that write one themselves.
var ownTime = regexp.MustCompile(`(?i)^(\[[^\]]*\] )?\[(trace|debug|info|warn|warning|error)\]`)

func peelTime(f *file, l *line) (w wrapped, ok bool) {
	// Where lines without the prefix were understood, it is some program's own.
	if f.source.Understood > 0 && !f.hasFound(timePrefix) {
		return w, false
	}
	time, text, ok := cutTime(l.text)
	if !ok || ownTime.Match(text[:min(len(text), 160)]) {
		return w, false
	}
	return wrapped{text: text, time: string(time)}, true
}
