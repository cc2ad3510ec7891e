package wrapper

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/logs/internal/lines"
)

// {"logStreamName":"ecs/agent/0a1b","timestamp":1793697240100,"message":"...","ingestionTime":1793697241000}
// {"@timestamp":"2026-11-03 09:14:00.100","@logStream":"ecs/agent/0a1b","@message":"..."}
func openCloudWatch(u *Unwrapper, line *lines.Line) (wrapped, bool) {
	if line.Has("nextToken") && line.Has("events") {
		u.coverage.stopsEarly = true
	}
	if line.Has("@message") {
		stream := line.Str("@logStream")
		time := inUTC(line.Str("@timestamp"))
		return wrapped{text: payload(line.Raw("@message")), time: time, process: stream, pod: stream, fields: line}, true
	}
	if !line.Has("message") || !hasAny(line, "ingestionTime", "logStreamName") {
		return wrapped{}, false
	}
	stream := line.Str("logStreamName")
	return wrapped{text: payload(line.Raw("message")), time: line.Str("timestamp"), process: stream, pod: stream}, true
}

// inUTC adds the zone to a time of a platform that writes UTC without saying so.
func inUTC(time string) string {
	_, timeOfDay, found := strings.Cut(time, ":")
	if !found || strings.ContainsAny(timeOfDay, "Z+-") || strings.HasSuffix(time, "UTC") {
		return time
	}
	return time + " UTC"
}

// {"messageType":"DATA_MESSAGE","logStream":"ecs/agent/0a1b","logEvents":[{"timestamp":1793697240100,"message":"..."}]}
func openSubscription(_ *Unwrapper, line *lines.Line) []wrapped {
	if !line.Has("logEvents") {
		return nil
	}
	var all []wrapped
	stream := line.Str("logStream")
	for event := range line.Elements("logEvents") {
		all = append(all, wrapped{
			text: []byte(event.Str("message")), time: event.Str("timestamp"),
			process: stream, pod: stream, number: event.Number,
		})
	}
	return all
}

// {"insertId":"x1","resource":{"labels":{"pod_name":"agent-0"}},"textPayload":"...","timestamp":"2026-11-03T09:14:00.1Z"}
func openGoogle(_ *Unwrapper, line *lines.Line) (wrapped, bool) {
	if !hasAny(line, "insertId", "logName") {
		return wrapped{}, false
	}
	w := wrapped{text: payload(line.Raw("textPayload")), time: line.Str("timestamp"), fields: line}
	if line.Has("jsonPayload") {
		w.text = line.Raw("jsonPayload")
		// An agent puts a plain line into the payload's only member.
		if inner := line.Object("jsonPayload"); inner.Len() == 1 && inner.Has("message") {
			w.text = payload(inner.Raw("message"))
		}
	}
	labels := lines.Parse(line.Path("resource.labels"))
	w.pod = firstText(labels, "pod_name", "revision_name", "instance_id")
	w.process = joinTexts(labels, "service_name", "revision_name", "function_name", "job_name", "instance_id",
		"namespace_name", "pod_name", "container_name") + firstText(line, "labels.instanceId")
	return w, true
}

// {"TimeGenerated":"2026-11-03T09:14:00.1Z","PodName":"agent-0","ContainerName":"agent","LogMessage":"..."}
func openAzure(_ *Unwrapper, line *lines.Line) (wrapped, bool) {
	if !line.Has("TimeGenerated") {
		return wrapped{}, false
	}
	return rowOf(line), slices.ContainsFunc(textColumns, line.Has)
}

// logcli:  {"labels":{"app":"agent"},"line":"...","timestamp":"2026-11-03T09:14:00.1Z"}
// Grafana: {"line":"...","timestamp":"1793697240100000000","date":"2026-11-03T09:14:00.100Z","fields":{"app":"agent"}}
func openLoki(_ *Unwrapper, line *lines.Line) (wrapped, bool) {
	isLoki := hasAny(line, "labels", "fields") || line.Len() == 2
	if !isString(line.Raw("line")) || !line.Has("timestamp") || !isLoki {
		return wrapped{}, false
	}
	labels := line.Object("labels")
	if line.Has("fields") {
		labels = line.Object("fields")
	}
	w := lokiStream(labels)
	w.text = payload(line.Raw("line"))
	w.time = line.Str("timestamp")
	return w, true
}

// lokiLabels name a process. Others, such as level or stream, differ among one process's lines.
var lokiLabels = []string{"namespace", "pod", "container", "host", "instance", "app", "job", "service_name"}

func lokiStream(labels *lines.Line) wrapped {
	return wrapped{
		process: joinTexts(labels, lokiLabels...), file: labels.Str("filename"),
		pod: firstText(labels, "pod", "instance", "host"), fields: labels,
	}
}

// {"status":"success","data":{"resultType":"streams","result":[{"stream":{...},"values":[["1793697240100000000","..."]]}]}}
func openLokiResponse(_ *Unwrapper, line *lines.Line) []wrapped {
	if !line.Has("status") || firstText(line, "data.resultType") != "streams" {
		return nil
	}
	var all []wrapped
	for stream := range line.Object("data").Elements("result") {
		w := lokiStream(lines.Parse(bytes.Clone(stream.Raw("stream"))))
		for entry := range stream.Elements("values") {
			var pair []jsontext.Value
			if json.Unmarshal(entry.Text, &pair) == nil && len(pair) >= 2 {
				w.time = lines.Scalar(pair[0])
				w.text = payload(pair[1])
				w.number = entry.Number
				all = append(all, w)
			}
		}
	}
	return all
}

// {"preview":false,"offset":0,"result":{"_raw":"...","_time":"2026-11-03T09:14:00.100+00:00","host":"web-1","source":"..."}}
func openSplunk(_ *Unwrapper, line *lines.Line) (wrapped, bool) {
	if line.Has("preview") {
		line = line.Object("result")
	}
	if !line.Has("_raw") {
		return wrapped{}, false
	}
	return wrapped{
		text: payload(line.Raw("_raw")), time: splunkTime(line.Str("_time")),
		process: joinTexts(line, "host"), file: line.Str("source"), pod: line.Str("host"), fields: line,
	}, true
}

// splunkTime drops a time in a zone that is known only by its letters, as in "2026-11-03 09:14:00.100 CST".
func splunkTime(time string) string {
	hasLetters := strings.TrimRight(time, "ABCDEFGHIJKLMNOPQRSTUVWXY") != time
	if hasLetters && !strings.HasSuffix(time, "UTC") && !strings.HasSuffix(time, "GMT") {
		return ""
	}
	return time
}

// {"id":"AQAA...","type":"log","attributes":{"timestamp":"...","host":"web-1","service":"agent","message":"...","attributes":{}}}
func openDatadog(u *Unwrapper, line *lines.Line) (wrapped, bool) {
	if !line.Has("attributes") || line.Str("type") != "log" {
		return wrapped{}, false
	}
	entry := line.Object("attributes")
	w := wrapped{
		text: payload(entry.Raw("message")), time: entry.Str("timestamp"),
		process: joinTexts(entry, "host", "service"), pod: entry.Str("host"), fields: entry,
	}
	if match := podTag.FindSubmatch(entry.Raw("tags")); match != nil {
		w.pod = string(match[1])
		w.process += w.pod
	}
	// Datadog parses a JSON line into attributes, and keeps only its message apart.
	if parsed := entry.Raw("attributes"); u.log.List.Marks(parsed) {
		w.text = parsed
		if message := entry.Raw("message"); isString(message) && !entry.Object("attributes").Has("message") {
			w.text = slices.Concat([]byte(`{"message":`), message, []byte(","), parsed[1:])
		}
	}
	return w, true
}

// "tags":["env:prod","pod_name:agent-7d9f"]
var podTag = regexp.MustCompile(`"pod_name:([^"]+)"`)

// {"_index":"logs","_id":"x1","_source":{"@timestamp":"2026-11-03T09:14:00.100Z","message":"..."}}
// {"_index":"logs","_id":"x1","fields":{"@timestamp":["2026-11-03T09:14:00.100Z"],"message":["..."]}}
func openElastic(u *Unwrapper, line *lines.Line) (wrapped, bool) {
	if !line.Has("_source") {
		return openElasticFields(line)
	}
	source := line.Object("_source")
	time := source.Str("@timestamp")
	if w, ok := u.openShipped(source, time); ok && !u.log.List.Owns(source) {
		return w, true
	}
	w := wrapped{text: source.Text, time: time, fields: source}
	w.setOrigin(source)
	return w, true
}

// openElasticFields opens a hit as Kibana asks for it, in which each value is a list.
func openElasticFields(hit *lines.Line) (wrapped, bool) {
	var fields map[string][]jsontext.Value
	if !hit.Has("_index") || hit.Object("fields").Decode(&fields) != nil {
		return wrapped{}, false
	}
	cells := map[string]jsontext.Value{}
	for name, values := range fields {
		if len(values) > 0 {
			cells[name] = values[0]
		}
	}
	return openCells(cells, 0), true
}
