package logs_test

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/verdicttest"
	"mcpaudit/logs"
	"mcpaudit/rules"
)

func read(t testing.TB, text string, opts logs.Options) (*capture.Source, []verdicttest.Finding) {
	t.Helper()
	in := verdicttest.Read(t, func(emit func(capture.Event)) (capture.Source, error) {
		return logs.Read(strings.NewReader(text), opts, emit)
	})
	return in.Source, verdicttest.Judge(in)
}

// stored is a line as a platform gets it.
type stored struct {
	at            time.Time
	process, text string
}

// twoProcesses have no times of their own, use the same ids, and one loses its leg.
func twoProcesses() (lines []stored) {
	for i, line := range []string{
		`a {"mcp_event":"request","id":1,"method":"ping","note":"` + strings.Repeat("é", 40) + `"}`,
		`b {"mcp_event":"request","id":1,"method":"ping"}`,
		`a {"mcp_event":"headers","id":1,"status":200,"content_type":"text/event-stream"}`,
		`a {"mcp_event":"leg_end","id":1,"end":"error"}`,
		`b {"mcp_event":"response","id":1}`,
		`a an application's own line`,
		`a {"mcp_event":"settled","id":1,"outcome":"timeout"}`,
	} {
		lines = append(lines, stored{time.Date(2026, 3, 1, 9, 0, i, 0, time.UTC), line[:1], line[2:]})
	}
	return lines
}

func asJSON(v any, options ...jsontext.Options) string {
	text, _ := json.Marshal(v, append(options, json.Deterministic(true))...)
	return string(text)
}

func inPieces(text string, write func(piece string, last bool) string) (out string) {
	pieces := slices.Collect(slices.Chunk([]rune(text), 30))
	for i, piece := range pieces {
		out += write(string(piece), i == len(pieces)-1) + "\n"
	}
	return out
}

func eachLine(write func(stored) string) func([]stored) string {
	return func(lines []stored) (out string) {
		for _, l := range lines {
			out += write(l)
		}
		return out
	}
}

type members = map[string]any

func cloudWatchEvents(lines []stored) (events []members) {
	for _, l := range lines {
		events = append(events, members{"logStreamName": l.process, "timestamp": l.at.UnixMilli(), "message": l.text})
	}
	return events
}

func googleEntries(lines []stored) (entries []members) {
	for _, l := range slices.Backward(lines) {
		entry := members{"insertId": "x", "timestamp": l.at, "resource": members{"labels": members{"pod_name": l.process}}, "textPayload": l.text}
		if l.text[0] == '{' {
			entry["jsonPayload"] = jsontext.Value(l.text)
		}
		entries = append(entries, entry)
	}
	return entries
}

func criLines(l stored) string {
	stamp := l.at.Format(time.RFC3339Nano)
	return inPieces(l.text, func(piece string, last bool) string {
		return stamp + " stderr F noise\n" + stamp + map[bool]string{false: " stdout P ", true: " stdout F "}[last] + piece
	})
}

const (
	milliseconds = "2006-01-02T15:04:05.000Z"
	microseconds = "2006-01-02T15:04:05.000000-07:00"
)

func backwards(write func([]stored) string) func([]stored) string {
	return func(lines []stored) string {
		slices.Reverse(lines)
		return write(lines)
	}
}

func jsonLines(record func(stored) members) func([]stored) string {
	return eachLine(func(l stored) string { return asJSON(record(l)) + "\n" })
}

// jsonList writes a list of records into a document.
func jsonList(document string, record func(stored) any) func([]stored) string {
	return func(lines []stored) string {
		var list []any
		for _, l := range lines {
			list = append(list, record(l))
		}
		return fmt.Sprintf(document, asJSON(list)) + "\n"
	}
}

func beat(l stored) members {
	return members{"@timestamp": l.at, "agent": members{"type": "filebeat"}, "host": members{"name": l.process}, "message": l.text}
}

func cells(l stored) any { return []any{l.at, l.process, l.text} }

func otlpLog(l stored, record members) members {
	record["timeUnixNano"] = fmt.Sprint(l.at.UnixNano())
	resource := members{"attributes": []members{{"key": "k8s.pod.name", "value": members{"stringValue": l.process}}}}
	return members{"resourceLogs": []members{{"resource": resource, "scopeLogs": []members{{"logRecords": []members{record}}}}}}
}

// otlpPairs returns the members of a JSON line as OTLP has them.
func otlpPairs(text string) (pairs []members) {
	var parsed members
	_ = json.Unmarshal([]byte(text), &parsed)
	for key, value := range parsed {
		kind := "intValue"
		if _, isText := value.(string); isText {
			kind = "stringValue"
		}
		pairs = append(pairs, members{"key": key, "value": members{kind: fmt.Sprint(value)}})
	}
	return pairs
}

// table writes the time, the process and the text as CSV.
func table(separator rune, header, layout string) func([]stored) string {
	return func(lines []stored) string {
		var out strings.Builder
		out.WriteString(header + "\r\n")
		w := csv.NewWriter(&out)
		w.Comma = separator
		for _, l := range lines {
			_ = w.Write([]string{l.at.Format(layout), l.process, l.text + "\n  a further line"})
		}
		w.Flush()
		return out.String()
	}
}

var platforms = map[string]struct {
	// single says that a file holds only one process.
	single bool
	write  func([]stored) string
}{
	"Docker": {true, eachLine(func(l stored) string {
		return inPieces(l.text+"\n", func(piece string, _ bool) string {
			return asJSON(members{"log": piece, "stream": "stdout", "time": l.at})
		})
	})},
	"CRI": {true, eachLine(criLines)},
	"S3 export, unsorted": {true, func(lines []stored) string {
		lines[0], lines[1] = lines[1], lines[0]
		return eachLine(func(l stored) string {
			return l.at.Format("2006-01-02T15:04:05.000Z") + " " + l.text + "\n  a further line\n"
		})(lines)
	}},
	"journald, as bytes": {false, eachLine(func(l stored) string {
		return inPieces(l.text, func(piece string, last bool) string {
			numbers := strings.ReplaceAll(fmt.Sprintf("%d", []byte(piece)), " ", ",")
			return asJSON(members{"__REALTIME_TIMESTAMP": fmt.Sprint(l.at.UnixMicro()), "_PID": l.process, "MESSAGE": jsontext.Value(numbers), "CONTAINER_PARTIAL_MESSAGE": fmt.Sprint(!last)})
		})
	})},
	"CloudWatch": {false, func(lines []stored) string {
		return asJSON(members{"events": cloudWatchEvents(lines)}, jsontext.WithIndent("    "))
	}},
	"CloudWatch, minified": {false, func(lines []stored) string { return asJSON(members{"events": cloudWatchEvents(lines)}) }},
	"CloudWatch around CRI": {false, func(lines []stored) string {
		for i := range lines {
			lines[i].text = criLines(lines[i])
		}
		return asJSON(members{"events": cloudWatchEvents(lines)})
	}},
	"gcloud": {false, func(lines []stored) string { return asJSON(googleEntries(lines), jsontext.WithIndent("  ")) }},
	"kubectl --prefix --timestamps": {false, eachLine(func(l stored) string {
		return "[pod/" + l.process + "/app] " + l.at.Format(time.RFC3339) + " " + l.text + "\n"
	})},
	"rsyslog": {false, eachLine(func(l stored) string {
		return l.at.Format("2006-01-02T15:04:05.000000-07:00") + " web-1 " + l.process + "[412]: " + l.text + "\n"
	})},
	"docker compose with a container_name": {false, eachLine(func(l stored) string {
		return l.process + "  | " + l.at.Format(time.RFC3339) + " " + l.text + "\n"
	})},
	"Heroku": {false, eachLine(func(l stored) string {
		return l.at.Format(microseconds) + " app[web." + l.process + "]: " + l.text + "\n"
	})},
	"aws logs tail": {false, eachLine(func(l stored) string {
		return l.at.Format(microseconds) + " ecs/agent/" + l.process + " " + l.text + "\n"
	})},
	"aws logs tail --format short": {true, eachLine(func(l stored) string {
		return l.at.Format("2006-01-02T15:04:05 ") + l.text + "\n"
	})},
	"logcli": {false, backwards(eachLine(func(l stored) string {
		return fmt.Sprintf("%s {level=%q, pod=%q}   %s\n", l.at.Format(time.RFC3339), l.at.Format("5"), l.process, l.text)
	}))},
	"logcli -o jsonl": {false, backwards(jsonLines(func(l stored) members {
		return members{"labels": members{"pod": l.process}, "line": l.text, "timestamp": l.at}
	}))},
	"Grafana's JSON": {false, backwards(jsonList("%s", func(l stored) any {
		return members{"fields": members{"pod": l.process}, "line": l.text, "timestamp": fmt.Sprint(l.at.UnixNano())}
	}))},
	"Grafana's text": {true, eachLine(func(l stored) string {
		return fmt.Sprintf("%d\t%s\t%s\n", l.at.UnixMilli(), l.at.Format(milliseconds), l.text)
	})},
	"Loki's API": {false, backwards(jsonList(`{"status":"success","data":{"resultType":"streams","result":%s}}`, func(l stored) any {
		return members{"stream": members{"pod": l.process}, "values": [][]string{{fmt.Sprint(l.at.UnixNano()), l.text}}}
	}))},
	"Fluent Bit, tailing a file": {true, jsonLines(func(l stored) members { return members{"date": l.at.Unix(), "log": l.text} })},
	"Fluent Bit, with its CRI parser": {false, eachLine(func(l stored) string {
		return inPieces(l.text, func(piece string, last bool) string {
			tag := map[bool]string{false: "P", true: "F"}[last]
			return asJSON(members{"time": l.at, "stream": "stdout", "_p": tag, "log": piece, "kubernetes": members{"pod_name": l.process}})
		})
	})},
	"Docker's fluentd driver": {false, eachLine(func(l stored) string {
		return inPieces(l.text, func(piece string, last bool) string {
			return asJSON(members{
				"date": l.at.Unix(), "container_id": l.process, "source": "stdout", "log": piece,
				"partial_message": "true", "partial_last": fmt.Sprint(last),
			})
		})
	})},
	"Vector": {false, jsonLines(func(l stored) members {
		return members{"source_type": "kubernetes_logs", "kubernetes": members{"pod_name": l.process}, "message": l.text, "timestamp": l.at}
	})},
	"Filebeat": {false, jsonLines(beat)},
	"Elasticsearch": {false, backwards(jsonList(`{"took":3,"hits":{"hits":%s}}`, func(l stored) any {
		return members{"_index": "logs", "_source": beat(l)}
	}))},
	"Splunk": {false, backwards(jsonLines(func(l stored) members {
		return members{"preview": false, "result": members{"_raw": l.text, "_time": l.at.Format("2006-01-02 15:04:05.000 UTC"), "host": l.process}}
	}))},
	"Datadog's API": {false, backwards(jsonList(`{"data":%s,"meta":{}}`, func(l stored) any {
		attributes := members{"timestamp": l.at, "host": l.process, "message": l.text}
		if l.text[0] == '{' {
			attributes = members{"timestamp": l.at, "host": l.process, "attributes": jsontext.Value(l.text)}
		}
		return members{"type": "log", "attributes": attributes}
	}))},
	"CloudWatch Logs Insights": {false, backwards(jsonList(`{"results":%s,"status":"Complete"}`, func(l stored) any {
		return []members{
			{"field": "@timestamp", "value": l.at.Format("2006-01-02 15:04:05.000")},
			{"field": "@logStream", "value": l.process}, {"field": "@message", "value": l.text},
		}
	}))},
	"a CloudWatch subscription": {false, jsonLines(func(l stored) members {
		return members{"logStream": l.process, "logEvents": []members{{"timestamp": l.at.UnixMilli(), "message": l.text}}}
	})},
	"Azure Monitor": {false, jsonList("%s", func(l stored) any {
		return members{"TimeGenerated": l.at, "PodName": l.process, "LogMessage": l.text}
	})},
	"OpenTelemetry": {false, jsonLines(func(l stored) members {
		resource := members{"attributes": []members{{"key": "k8s.pod.name", "value": members{"stringValue": l.process}}}}
		record := members{"timeUnixNano": fmt.Sprint(l.at.UnixNano()), "body": members{"stringValue": l.text}}
		return members{"resourceLogs": []members{{"resource": resource, "scopeLogs": []members{{"logRecords": []members{record}}}}}}
	})},
	"OpenTelemetry, from a logger's bridge": {false, jsonLines(func(l stored) members {
		return otlpLog(l, members{"body": members{"stringValue": "mcp"}, "attributes": otlpPairs(l.text)})
	})},
	"OpenTelemetry, with a parsed body": {false, jsonLines(func(l stored) members {
		return otlpLog(l, members{"body": members{"kvlistValue": members{"values": otlpPairs(l.text)}}})
	})},
	"a Heroku drain": {false, eachLine(func(l stored) string {
		return "71 <190>1 " + l.at.Format(microseconds) + " host app web." + l.process + " - " + l.text + "\n"
	})},
	"RFC 5424": {false, eachLine(func(l stored) string {
		return "<14>1 " + l.at.Format(microseconds) + " " + l.process + ` agent 412 - [origin ip="10.0.0.7"] ` + l.text + "\n"
	})},
	"Fluent Bit's file": {false, eachLine(func(l stored) string {
		return fmt.Sprintf("kube.%s: [%d.000000000, %s] \n", l.process, l.at.Unix(), asJSON(members{"log": l.text}))
	})},
	"Fluentd's file": {false, eachLine(func(l stored) string {
		return l.at.Format(microseconds) + "\tapp." + l.process + "\t" + asJSON(members{"message": l.text}) + "\n"
	})},
	"Fluent Bit's format json": {true, eachLine(func(l stored) string {
		return asJSON([]members{{"date": l.at.Format("2006-01-02 15:04:05.000000"), "log": l.text}}) + "\n"
	})},
	"Fluent Bit, reading the journal": {false, jsonLines(func(l stored) members {
		return members{"date": l.at.Unix(), "_BOOT_ID": "b", "_PID": l.process, "MESSAGE": l.text}
	})},
	"Vector, reading the journal": {false, jsonLines(func(l stored) members {
		return members{"__REALTIME_TIMESTAMP": fmt.Sprint(l.at.UnixMicro()), "host": l.process, "_PID": "1", "message": l.text}
	})},
	"Filebeat without its agent": {false, jsonLines(func(l stored) members {
		return members{"@timestamp": l.at, "@metadata": members{"beat": "filebeat"}, "log": members{"file": members{"path": l.process}}, "message": l.text}
	})},
	"Elasticsearch's fields": {false, backwards(jsonList(`{"hits":{"total":{"value":7},"hits":%s}}`, func(l stored) any {
		return members{"_index": "logs", "fields": members{"@timestamp": []any{l.at}, "host.name": []any{l.process}, "message": []any{l.text}}}
	}))},
	"ES|QL":               {false, backwards(jsonList(`{"columns":[{"name":"@timestamp"},{"name":"host.name"},{"name":"message"}],"values":%s}`, cells))},
	"Splunk's json_rows":  {false, backwards(jsonList(`{"fields":["_time","host","_raw"],"rows":%s}`, cells))},
	"Azure Monitor's API": {false, jsonList(`{"tables":[{"columns":[{"name":"TimeGenerated"},{"name":"PodName"},{"name":"LogMessage"}],"rows":%s}]}`, cells)},
	"Kibana's CSV, with formulas escaped": {false, func(lines []stored) string {
		rows := table(',', `"'@timestamp",message,pod,log`, "Jan 2, 2006 @ 15:04:05.000")(lines)
		return strings.NewReplacer(`",a,`, `",'-,a,`, `",b,`, `",'-,b,`).Replace(rows)
	}},
	"JSON in a message field":      {true, jsonLines(func(l stored) members { return members{"time": l.at.UnixMilli(), "msg": l.text} })},
	"Datadog's CSV":                {false, backwards(table(',', "Date,Host,Content", milliseconds))},
	"Kibana's CSV":                 {false, backwards(table(',', "@timestamp,host.name,message", "Jan 2, 2006 @ 15:04:05.000"))},
	"Azure's CSV":                  {false, table(',', "TimeGenerated [UTC],PodName,LogMessage", "1/2/2006, 3:04:05.000 PM")},
	"a CSV saved by a spreadsheet": {false, table(';', "TIMESTAMP;HOST;MESSAGE", "02.01.2006 15:04:05")},
	"docker compose --timestamps":  {false, eachLine(func(l stored) string { return l.process + "-1  | " + l.at.Format(time.RFC3339) + " " + l.text + "\n" })},
}

func platformLog(name string) (text string, requests int) {
	lines := twoProcesses()
	if !platforms[name].single {
		return platforms[name].write(lines), 2
	}
	return platforms[name].write(slices.DeleteFunc(lines, func(l stored) bool { return l.process == "b" })), 1
}

func TestWrappers(t *testing.T) {
	for name := range platforms {
		text, requests := platformLog(name)
		source, findings := read(t, text, logs.Options{})
		if got := verdicttest.Summary(findings); got != "1 leg-lost proven" || len(findings) != requests || source.Damaged() {
			t.Errorf("%s: got %q among %d requests, with the warnings %q", name, got, len(findings), source.Warnings)
		} else if wasted, _ := findings[0].WastedWait(); wasted != 3*time.Second {
			t.Errorf("%s: the wrapper's times give a wasted wait of %v, want 3s", name, wasted)
		}
	}
}

func TestAWrapperShowsTheZoneOfALine(t *testing.T) {
	source, findings := read(t, `2026-03-01T09:00:00.5Z stdout F {"mcp_event":"request","id":1,"time":"2026-03-01 14:30:00.25"}`, logs.Options{})
	if want := capture.At(time.Date(2026, 3, 1, 9, 0, 0, 250e6, time.UTC)); findings[0].Sent.Time != want || source.Zone != "" {
		t.Errorf("got %v in the zone %q, want %v", findings[0].Sent.Time, source.Zone, want)
	}
}

func TestALostLineMayHaveBeenTheAnswer(t *testing.T) {
	const journal = `{"__REALTIME_TIMESTAMP":"177235560%d000000","MESSAGE":%s}` + "\n"
	text := fmt.Sprintf(journal, 0, asJSON(`{"mcp_event":"request","id":1}`)) + fmt.Sprintf(journal, 1, "null") +
		fmt.Sprintf(journal, 2, asJSON(`{"mcp_event":"leg_end","id":1,"end":"eof"}`)) + fmt.Sprintf(journal, 3, asJSON(`{"mcp_event":"response","id":0}`))
	if source, findings := read(t, text, logs.Options{}); !findings[0].Fits("answered") || !strings.Contains(source.Notes[0], "--all") {
		t.Errorf("got %v with the notes %q", findings, source.Notes)
	}
}

// withoutAnswer is twoProcesses with the answer given to a call from before the log.
func withoutAnswer() []stored {
	lines := twoProcesses()
	lines[4].text = `{"mcp_event":"response","id":0}`
	return lines
}

func TestAMissingPageMayHoldTheAnswer(t *testing.T) {
	_, findings := read(t, asJSON(members{"events": cloudWatchEvents(withoutAnswer()), "nextToken": "t"})+"\n", logs.Options{})
	if got := verdicttest.Summary(findings); got != "1 leg-lost proven, 1 undetermined undetermined" || !findings[1].Fits("answered") {
		t.Errorf("got %q", got)
	}
}

func TestAResponseMayLackLines(t *testing.T) {
	sorted := func(l stored) any { return members{"_source": beat(l), "sort": []int{1}} }
	unsorted := func(l stored) any { return members{"_source": beat(l)} }
	insights := func(l stored) any {
		return []members{{"field": "@logStream", "value": l.process}, {"field": "@message", "value": l.text}}
	}
	const stopsEarly = "1 leg-lost proven, 1 undetermined undetermined"
	for _, c := range []struct {
		document string
		record   func(stored) any
		want     string
	}{
		{`{"hits":{"total":{"value":7},"hits":%s}}`, unsorted, "1 leg-lost proven, 1 still-open likely"},
		{`{"hits":{"total":{"value":8},"hits":%s}}`, sorted, stopsEarly},
		{`{"hits":{"total":8,"hits":%s}}`, unsorted, "1 leg-lost likely, 1 undetermined undetermined"},
		{`{"results":%s,"statistics":{"recordsMatched":8.0},"status":"Complete"}`, insights, stopsEarly},
		{`{"results":%s,"status":"Running"}`, insights, stopsEarly},
	} {
		_, findings := read(t, jsonList(c.document, c.record)(withoutAnswer()), logs.Options{})
		if got := verdicttest.Summary(findings); got != c.want {
			t.Errorf("%s: got %q, want %q", c.document, got, c.want)
		}
	}
}

func FuzzWrappers(f *testing.F) {
	for name := range platforms {
		text, _ := platformLog(name)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		evidence := new(analyze.Evidence)
		source, _ := logs.Read(strings.NewReader(text), logs.Options{MaxRecord: 1 << 14}, evidence.Add)
		if len(source.Gaps) == 0 && source.Damaged() != (len(source.Warnings) > 0) {
			t.Errorf("damage and warnings disagree: %+v", source)
		}
		verdicttest.Judge(analyze.Input{Source: &source, Evidence: evidence})
	})
}

func TestAProgramsOwnPrefixIsNoWrapper(t *testing.T) {
	for _, line := range []string{
		"info  | starting",
		"mcp.client  | DEBUG | starting",
		"2026-03-01T09:00:00.123000+00:00 INFO starting",
		"2026-03-01T09:00:00.123456+00:00 app/web starting",
		`{"line":12,"timestamp":1,"fields":{}}`,
		`{"data":[{"type":"order"}],"results":[1],"status":"ok"}`,
		"time,amount",
	} {
		source, _ := read(t, line+"\n"+line+"!\n", logs.Options{})
		if source.Recorder != "" && source.Recorder != "timestamp prefixes" {
			t.Errorf("%s is read as %s", line, source.Recorder)
		}
	}
}

func TestABrokenRecordMayHaveBeenTheAnswer(t *testing.T) {
	for _, name := range []string{"Docker", "Vector"} {
		text, _ := platformLog(name)
		records := strings.SplitAfter(text, "\n")
		broken := slices.IndexFunc(records, func(record string) bool { return strings.Contains(record, "an application") })
		records[broken] = records[broken][:20] + "\n"
		source, findings := read(t, strings.Join(records, ""), logs.Options{})
		if len(source.Warnings) != 1 || findings[0].Confidence == rules.Proven {
			t.Errorf("%s: got %v with the warnings %q", name, findings, source.Warnings)
		}
	}
}

func TestABrokenFirstRecordIsNamed(t *testing.T) {
	text, _ := platformLog("Vector")
	source, _ := read(t, strings.Replace(text, "}\n", ",}\n", 1), logs.Options{})
	if !slices.Equal(source.Warnings, []string{"line 1: invalid JSON"}) {
		t.Errorf("got the warnings %q", source.Warnings)
	}
}
