package bundle

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/martian/v3/har"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// harFile is a copy of redacted evidence for HAR viewers. Its standard fields can
// say less than the evidence, so mcpaudit itself reads the fields that start with _.
type harFile struct {
	Log struct {
		Version string          `json:"version"`
		Creator har.Creator     `json:"creator"`
		Comment string          `json:"comment"`
		Source  *capture.Source `json:"_source"`
		Entries []*harEntry     `json:"entries"`
	} `json:"log"`
}

type harEntry struct {
	har.Entry
	Comment  string          `json:"comment"`
	Evidence []capture.Event `json:"_evidence"`

	start          capture.Time
	sent, received []string
}

const harComment = "A redacted copy. Messages are rebuilt from their ids, methods and names, and session ids are hashes. " +
	"A time that the original did not record is 0."

// harOf returns nil for a source that shows no HTTP exchange.
func harOf(in analyze.Input, version string) *harFile {
	file := new(harFile)
	log := &file.Log
	log.Version, log.Creator, log.Comment, log.Source = "1.2", har.Creator{Name: "mcpaudit bundle", Version: version}, harComment, in.Source
	legs := map[exchange]*harEntry{}
	var early []capture.Event
	for e := range in.Evidence.Events() {
		x := exchange{e.Lane, e.Leg}
		if e.Kind == capture.KindOpen && e.Leg != 0 && wire.Origin(e.URL) != "" {
			legs[x] = newEntry(len(log.Entries)+1, &e, in.Source)
			log.Entries = append(log.Entries, legs[x])
		}
		switch entry := legs[x]; {
		case entry != nil:
			entry.take(&e)
			entry.Evidence, early = append(append(entry.Evidence, early...), e), nil
		case len(log.Entries) > 0:
			// What belongs to no exchange still bears on the verdicts.
			last := log.Entries[len(log.Entries)-1]
			last.Evidence = append(last.Evidence, e)
		default:
			early = append(early, e)
		}
	}
	if len(log.Entries) == 0 {
		return nil
	}
	for _, entry := range log.Entries {
		entry.finish()
	}
	return file
}

func newEntry(number int, open *capture.Event, source *capture.Source) *harEntry {
	const version, unknown = "HTTP/1.1", -1
	return &harEntry{start: open.Time, Comment: "From " + source.Where(open.Part, open.Record), Entry: har.Entry{
		ID: strconv.Itoa(number), StartedDateTime: time.Unix(0, open.Time.Nano).UTC(), Cache: &har.Cache{}, Timings: &har.Timings{},
		Request: &har.Request{
			Method: open.Verb, URL: open.URL, HTTPVersion: version, Headers: headersOf(open), HeadersSize: unknown, BodySize: unknown,
		},
		// Browsers write status 0 where no response came, so viewers know that form.
		Response: &har.Response{HTTPVersion: version, Content: &har.Content{}, HeadersSize: unknown, BodySize: unknown},
	}}
}

func headersOf(e *capture.Event) []har.Header {
	var headers []har.Header
	add := func(name, value string) {
		if value != "" && value != capture.TypeUnknown {
			headers = append(headers, har.Header{Name: name, Value: value})
		}
	}
	add("content-type", e.ContentType)
	add("mcp-session-id", e.Session.Hash())
	add("mcp-protocol-version", e.Protocol)
	add("last-event-id", e.EventID.Hash())
	for line := range strings.Lines(e.Trace) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		add(name, value)
	}
	return headers
}

func (h *harEntry) take(e *capture.Event) {
	if since, ok := e.Time.Since(h.start); ok {
		h.Time = max(h.Time, since.Milliseconds())
	}
	switch message := skeleton(e); {
	case e.Kind == capture.KindHeaders:
		r := h.Response
		r.Status, r.StatusText, r.Headers, r.Content.MimeType = max(e.Status, 0), http.StatusText(e.Status), headersOf(e), e.ContentType
		h.Timings.Wait = h.Time
	case e.Kind == capture.KindEnd:
		h.Comment += fmt.Sprintf(". End: %s. Body in the original: %s.", strings.ReplaceAll(e.End.String(), ",", " or "), e.Body)
	case message == "":
	case e.From == capture.Client:
		h.sent = append(h.sent, message)
	case h.Response.Content.MimeType != capture.EventStream:
		h.received = append(h.received, message)
	case e.Flags&capture.Unfinished != 0:
		h.received = append(h.received, "data: "+message+"\n")
	case e.Flags&capture.Misnamed != 0:
		h.received = append(h.received, "event: redacted\ndata: "+message+"\n\n")
	default:
		h.received = append(h.received, "data: "+message+"\n\n")
	}
}

func (h *harEntry) finish() {
	if h.Response.Status == 0 {
		h.Timings.Wait = h.Time
	}
	h.Timings.Receive = h.Time - h.Timings.Wait
	if len(h.sent) > 0 {
		h.Request.PostData = &har.PostData{MimeType: "application/json", Text: batch(h.sent), Params: []har.Param{}}
	}
	content := h.Response.Content
	if content.Text = []byte(batch(h.received)); content.MimeType == capture.EventStream {
		content.Text = []byte(strings.Join(h.received, ""))
	}
	content.Size = int64(len(content.Text))
}

func batch(messages []string) string {
	if len(messages) > 1 {
		return "[" + strings.Join(messages, ",") + "]"
	}
	return strings.Join(messages, "")
}

type object = map[string]any

// skeleton rebuilds a JSON-RPC message without its payload. It returns "" for another kind of event.
func skeleton(e *capture.Event) string {
	var id any
	if e.ID.IsString() {
		id = e.ID.Text()
	} else if number := jsontext.Value(e.ID.Text()); number.IsValid() {
		id = number
	}
	var message object
	switch e.Kind { //nolint:exhaustive // The other kinds are no messages.
	case capture.KindRequest:
		if message = (object{"id": id, "method": e.Method}); e.Name != "" {
			message["params"] = object{"name": e.Name}
		}
	case capture.KindNotification:
		message = object{"method": e.Method}
	case capture.KindCancel:
		message = object{"method": "notifications/cancelled", "params": object{"requestId": id, "reason": e.Text}}
	case capture.KindProgress:
		message = object{"method": "notifications/progress", "params": object{"progressToken": e.Token.Hash()}}
	case capture.KindResult:
		message = object{"id": id, "result": object{}}
	case capture.KindError:
		message = object{"id": id, "error": object{"code": e.Code, "message": e.Text}}
	case capture.KindInvalid:
		return "(not a JSON-RPC message)"
	default:
		return ""
	}
	message["jsonrpc"] = "2.0"
	text, _ := json.Marshal(message, jsonOptions)
	return string(text)
}
