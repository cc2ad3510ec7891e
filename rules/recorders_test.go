package rules_test

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/capture"
	"mcpaudit/har"
	"mcpaudit/internal/sse"
	. "mcpaudit/internal/verdicttest"
	"mcpaudit/rules"
)

type object = map[string]any

// draft is the entry that a faithful recorder would write, for another to spoil.
type draft struct {
	*Exchange
	entry, response, content, timings object
	text                              string
}

func (d draft) netError() any {
	return map[capture.End]any{reset: "net::ERR_CONNECTION_RESET", abort: "net::ERR_ABORTED"}[d.End]
}

func chrome(sensitive bool) func(draft) bool {
	return func(d draft) bool {
		var events []object
		var parser sse.Parser
		for _, chunk := range d.Chunks {
			parser.Feed([]byte(chunk.Text), func(e *sse.Event) {
				if event := (object{"time": float64(At(chunk.Ms).Nano) / 1e9, "eventName": cmp.Or(e.Name, "message"), "eventId": e.ID}); e.HasData {
					if events = append(events, event); sensitive {
						event["data"] = string(e.Data)
					}
				}
			})
		}
		if d.entry["_eventSourceMessages"], d.response["_error"] = events, d.netError(); d.End != eof {
			delete(d.content, "text")
		}
		return d.End != open || len(events) > 0
	}
}

func mitmproxy(stores bool) func(draft) bool {
	return func(d draft) bool {
		if d.timings["receive"] = d.EndMs - d.HeadersMs + 0.01; d.End != eof || !stores {
			d.content["text"], d.content["size"] = "", 0
		}
		if d.End != eof {
			d.timings["receive"], d.response["_error"] = 0, map[bool]any{true: map[capture.End]string{reset: "server closed connection", abort: "Client disconnected."}[d.End]}[d.Status == 0]
		}
		return d.End != open
	}
}

// recorders imitate what each program was measured to write. Each reports whether it writes the entry at all.
var recorders = map[string]func(draft) bool{
	"WebInspector sanitised": chrome(false),
	"WebInspector sensitive": chrome(true),
	"mitmproxy storing":      mitmproxy(true),
	"mitmproxy not storing":  mitmproxy(false),
	"Playwright": func(d draft) bool {
		if d.End != eof {
			d.response["content"], d.response["_failureText"], d.timings["receive"] = object{"size": -1}, d.netError(), -1
		}
		return true
	},
	"Firefox": func(d draft) bool {
		if d.response["bodySize"] = 400; d.text == "" && d.End != eof {
			d.response["status"], d.response["headers"], d.response["bodySize"] = 0, nil, map[bool]int{true: -1, false: 400}[d.End == open]
		}
		if d.End == open {
			clear(d.timings)
		}
		return true
	},
	"martian": func(d draft) bool {
		if clear(d.timings); d.Status == 0 && d.End == reset {
			d.response["status"], d.response["headers"] = 502, []object{{"name": "Warning", "value": `199 "martian" "EOF"`}}
		} else if d.End != eof {
			delete(d.entry, "response")
		}
		return true
	},
	"unknown": func(draft) bool { return true },
}

func headers(pairs ...string) (list []object) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			list = append(list, object{"name": pair[0], "value": pair[1]})
		}
	}
	return list
}

func export(t *testing.T, s *Scene, creator string) []Finding {
	var entries []object
	for _, x := range slices.SortedStableFunc(slices.Values(s.Exchanges), func(a, b *Exchange) int { return cmp.Compare(a.EndMs, b.EndMs) }) {
		d, h := draft{Exchange: x}, x.Header
		for _, chunk := range x.Chunks {
			d.text += chunk.Text
		}
		d.content = object{"size": len(d.text), "text": d.text}
		d.response = object{"status": x.Status, "content": d.content, "headers": headers("date", "today", "content-type", x.Response.ContentType, "mcp-session-id", x.Response.Session)}
		d.timings = object{"send": 0, "wait": max(0, x.HeadersMs-x.StartMs), "receive": max(0, x.EndMs-max(x.HeadersMs, x.StartMs))}
		d.entry = object{
			"startedDateTime": time.Unix(0, At(x.StartMs).Nano), "time": max(0, x.EndMs-x.StartMs), "timings": d.timings, "response": d.response,
			"request": object{"method": x.Verb, "url": x.URL, "postData": object{"text": string(x.Body)}, "headers": headers(
				"mcp-session-id", h.Session, "mcp-protocol-version", h.Protocol, "user-agent", h.Agent, "accept", h.Accept, "last-event-id", h.LastEventID)},
		}
		if recorders[creator](d) {
			entries = append(entries, d.entry)
		}
	}
	data, err := json.Marshal(object{"log": object{"creator": object{"name": creator}, "entries": entries}}, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		t.Fatal(err)
	}
	return Judge(Read(t, func(emit func(capture.Event)) (capture.Source, error) {
		return har.Read(bytes.NewReader(data), har.Options{}, emit)
	}))
}

// Whatever a recorder loses, the true cause stays in sight, and no other is proven.
func TestEveryScenarioThroughEveryRecorder(t *testing.T) {
	for cause, list := range scenarios {
		for _, sc := range list {
			s := NewScene()
			s.Session = "warm-up"
			s.Call(-900, 1).Stream(-899).Event(-898, Result(1)).End(-897, eof)
			s.Send(-800, 2, "ping").Reply(-799, 200, Result(2))
			s.Send(-700, 4, "ping").Stream(-699).Event(-698, Result(4)).End(-697, eof)
			s.Send(-600, 5, "ping").Stream(-599).Event(-598, Result(5)).End(-597, eof)
			s.Session = "s1"
			sc.play(s)
			truth := verdictOf(sc.play)
			vague := slices.ContainsFunc(s.Exchanges, func(x *Exchange) bool { return x.Hidden || bits.OnesCount8(uint8(x.End)) > 1 })
			if vague || s.Source.Lanes != nil || s.Source.Cut || truth.Confidence != rules.Proven {
				continue
			}
			for creator := range recorders {
				findings := slices.DeleteFunc(export(t, s, creator), func(f Finding) bool { return f.ID != truth.ID || f.Session == "warm-up" })
				if len(findings) == 0 {
					continue
				}
				got := findings[len(findings)-1]
				alarm := truth.Class == rules.ClassOK && (got.Severity == rules.SeverityError || got.Severity == rules.SeverityWarning)
				excused := slices.Contains(beyond[creator], cause+"/"+sc.name) && got.Confidence != rules.Proven
				if (!got.Fits(truth.Cause) || alarm) && !excused {
					t.Errorf("%s: %s/%s: %v becomes %v %v", creator, cause, sc.name, truth, got, got.Candidates)
				}
			}
		}
	}
}

// The standalone stream has no entry while it is open, and a server must not answer there.
const answeredOffTheRecord = "accepted-unanswered/answered on the standalone stream"

// beyond lists what a recorder cannot tell from a commoner case. Nothing is proven of these either.
var beyond = map[string][]string{
	// An error in a hidden body is taken for an answer if the status is 200, and for a refusal if not.
	"mitmproxy not storing": {
		"parse-error/on the stream", "parse-error/under its own id", "upstream-timeout/as it is", "upstream-timeout/relayed",
		"http-error/with its own error", "session-expired/stateless unknown method", "init-failed/already initialized",
		"upstream-failed/its child is gone", "upstream-failed/on a stream", "expected/any request as the probe",
		"awaiting-client/a timeout long after the reply",
		// One twin has no entry, and the other no body.
		"id-collision/in flight together",
		// The event id is in a hidden body, and the GET that used it has no entry.
		"resume-failed/resumed, and silent after that",
		answeredOffTheRecord,
	},
	"mitmproxy storing": {answeredOffTheRecord},
	// So many causes fit an entry without a response that these are not among the first six.
	"martian": {"client-closed/its own timer", "unterminated-event/left open"},
	"unknown": {"client-closed/its own timer"},
	// That error is made up inside the client, and is never on the wire.
	"Playwright": {"answered/the Go client's made-up error"},
}
