package wrapper

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/logs/internal/lines"
)

// {"resourceLogs":[{"resource":{"attributes":[...]},"scopeLogs":[{"logRecords":[{"body":{"stringValue":"..."}}]}]}]}
func openOTLP(u *Unwrapper, line *lines.Line) []wrapped {
	if !line.Has("resourceLogs") {
		return nil
	}
	var all []wrapped
	for resource := range line.Elements("resourceLogs") {
		labels := lines.Parse(pairsAsJSON(resource.Object("resource"), "attributes", 0))
		pod := firstText(labels, "k8s.pod.name", "service.instance.id", "host.name")
		process := pod + "/" + joinTexts(labels, "service.name", "k8s.container.name", "process.pid")
		for scope := range resource.Elements("scopeLogs") {
			for record := range scope.Elements("logRecords") {
				w := u.openLogRecord(record)
				w.pod = pod
				w.process = process
				w.fields = labels
				all = append(all, w)
			}
		}
	}
	return all
}

func (u *Unwrapper) openLogRecord(record *lines.Line) wrapped {
	w := wrapped{text: payload(anyValue(record.Object("body"), 0)), time: record.Str("timeUnixNano"), number: record.Number}
	if w.time == "" || w.time == "0" {
		w.time = record.Str("observedTimeUnixNano")
	}
	attributes := lines.Parse(pairsAsJSON(record, "attributes", 0))
	w.file = cmp.Or(attributes.Str("log.file.path"), attributes.Str("log.file.name"))
	// A logger's bridge puts the message into the body, and all else that was logged into the attributes.
	if !lines.StartsWith(w.text, "{") && !u.log.List.Marks(w.text) && u.log.List.Marks(attributes.Text) {
		w.text = attributes.Text
	}
	return w
}

// maxValueDepth bounds the values within values that are kept.
const maxValueDepth = 8

// anyValue returns a value of OTLP as plain JSON.
//
//	{"intValue":"10"}     {"kvlistValue":{"values":[{"key":"id","value":{"intValue":"10"}}]}}
func anyValue(value *lines.Line, depth int) jsontext.Value {
	switch {
	case depth > maxValueDepth:
	case value.Has("stringValue"):
		return value.Raw("stringValue")
	case value.Has("kvlistValue"):
		return pairsAsJSON(value.Object("kvlistValue"), "values", depth+1)
	case value.Has("arrayValue"):
		var elements []jsontext.Value
		for element := range value.Object("arrayValue").Elements("values") {
			elements = append(elements, anyValue(element, depth+1))
		}
		return asJSON(elements)
	default:
		if scalar := jsontext.Value(firstText(value, "intValue", "doubleValue", "boolValue")); scalar.IsValid() {
			return scalar
		}
	}
	return jsontext.Value("null")
}

// pairsAsJSON returns a list of keys and values as an object.
func pairsAsJSON(parent *lines.Line, list string, depth int) jsontext.Value {
	members := map[string]jsontext.Value{}
	for pair := range parent.Elements(list) {
		members[pair.Str("key")] = anyValue(pair.Object("value"), depth)
	}
	return asJSON(members)
}

// asJSON encodes a list or a map of values, which cannot fail since each is JSON already.
func asJSON(values any) jsontext.Value {
	text, _ := json.Marshal(values, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return text
}
