package wrapper

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"mcpaudit/logs/internal/lines"
)

// The columns of log viewers' CSV exports, the most telling first. Letter case does not count.
//
//	Datadog      Date,Host,Service,Content
//	CloudWatch   @timestamp,@logStream,@message   or   timestamp,message,logStreamName
//	Grafana      Date,labels,Time,Line,tsNs,id
//	Splunk       _raw,_time,host,source
//	Kibana       @timestamp,host.name,message
//	Google       insertId,resource.labels.pod_name,textPayload,timestamp
//	Azure        TimeGenerated [UTC],PodName,LogMessage
var (
	textColumns = []string{
		"_raw", "@message", "textPayload", "LogMessage", "LogEntry", "Log_s", "Content", "Line", "message", "log", "msg",
		"body", "body.text", "ResultDescription",
	}
	// Kibana may put an apostrophe before a cell that a spreadsheet would take for a formula.
	timeColumns = []string{
		"tsNs", "@timestamp", "'@timestamp", "timestamp", "_time", azureTime, "TimeGenerated", "Date", "Time",
	}
	podColumns = []string{
		"pod", "pod_name", "PodName", "kubernetes.pod_name", "kubernetes.pod.name", "resource.labels.pod_name",
		"labels.instanceId", "@logStream", "logStreamName", "ContainerGroupName_s", "ContainerGroupName", "ContainerID", "AppRoleInstance",
		"Host", "host.name",
	}
	programColumns = []string{
		"container", "container_name", "ContainerName", "ContainerName_s", "kubernetes.container_name",
		"kubernetes.container.name", "container.name", "Service",
	}
)

const azureTime = "TimeGenerated [UTC]"

// IsHeader reports whether these are the columns of a table of log lines.
func IsHeader(columns []string) bool {
	hasOne := func(names []string) bool {
		return slices.ContainsFunc(columns, func(column string) bool {
			column = strings.TrimSpace(column)
			return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, column) })
		})
	}
	return hasOne(textColumns) && hasOne(timeColumns)
}

func openRow(_ *Unwrapper, line *lines.Line) (wrapped, bool) {
	if !line.IsRow {
		return wrapped{}, false
	}
	w := rowOf(line)
	// Datadog puts quotation marks around a text within its cell.
	if quoted := w.text; isString(quoted) && len(quoted) > 1 && quoted[len(quoted)-1] == '"' {
		w.text = quoted[1 : len(quoted)-1]
	}
	if lines.StartsWith(w.text, "'=", "'+", "'-", "'@") {
		w.text = w.text[1:]
	}
	return w, true
}

// rowOf returns the line in a row. Its text is nil if no column has one.
func rowOf(row *lines.Line) wrapped {
	w := wrapped{time: rowTime(row), fields: row}
	if text := firstCell(row, textColumns); text != nil {
		w.text = payload(text)
	}
	w.pod = strings.TrimSpace(lines.Scalar(firstCell(row, podColumns)))
	// Grafana has all labels in one cell: {"pod":"agent-7d9f","container":"app"}
	if labels := row.Str("labels"); w.pod == "" && strings.HasPrefix(labels, "{") {
		row = lines.Parse([]byte(labels))
		w.pod = lines.Scalar(firstCell(row, podColumns))
	}
	program := strings.TrimSpace(lines.Scalar(firstCell(row, programColumns)))
	w.process = strings.ToLower(w.pod + "/" + program)
	switch {
	case row.Has("_raw"):
		// Splunk's source is the file. Elsewhere that column may be the pipe.
		w.file = row.Str("source")
	case program == "":
		w.file = lines.Scalar(firstCell(row, []string{"log.file.path"}))
	}
	return w
}

// firstCell returns the first of these columns that has a value, as written, or nil.
func firstCell(row *lines.Line, columns []string) []byte {
	for _, column := range columns {
		switch value := row.Raw(column); string(value) {
		// The last two are Kibana's for a field that a document lacks.
		case "", `""`, "null", `"-"`, `"'-"`:
		default:
			return value
		}
	}
	return nil
}

// Nov 3, 2026 @ 09:14:00.100
var kibanaTime = regexp.MustCompile(`^([A-Z][a-z]{2} \d+, \d{4}) @`)

func rowTime(row *lines.Line) string {
	if text := row.Str(azureTime); text != "" {
		// Azure's portal writes the month first.
		if t, err := time.Parse("1/2/2006, 3:04:05 PM", text); err == nil {
			return t.Format(time.RFC3339Nano)
		}
		return inUTC(text)
	}
	text := lines.Scalar(firstCell(row, timeColumns))
	if row.Has("@message") {
		return inUTC(text)
	}
	return splunkTime(kibanaTime.ReplaceAllString(text, "$1"))
}
