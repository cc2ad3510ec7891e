package logs

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// mcpTrace reads the recordings of mcp-trace, a proxy that writes one line for
// each HTTP exchange when it ends.
type mcpTrace struct {
	*stream
	exchange wire.Exchange
	// described is the message of a request without a body, and masked says
	// that the recorder has changed the response's.
	described capture.Event
	masked    bool
}

type mcpTraceRecord struct {
	StartedAt   string `json:"startedAt"`
	CompletedAt string `json:"completedAt"`
	Upstream    string `json:"upstream"`
	Request     struct {
		mcpTraceMessage `json:",inline"`
		Verb            string `json:"httpMethod"`
		Path            string `json:"path"`
		Metadata        struct {
			Method      string         `json:"method"`
			ID          jsontext.Value `json:"id"`
			Name        string         `json:"name"`
			Protocol    string         `json:"protocolVersion"`
			SessionHash string         `json:"sessionHash"`
		} `json:"metadata"`
	} `json:"request"`
	Response struct {
		mcpTraceMessage `json:",inline"`
		Status          jsontext.Value `json:"status"`
	} `json:"response"`
	Error *struct {
		Message string `json:"message"`
	} `json:"error"`
}

type mcpTraceMessage struct {
	Bytes   jsontext.Value `json:"bytes"`
	Headers jsontext.Value `json:"headers"`
	Body    *struct {
		Format    string         `json:"format"`
		Value     jsontext.Value `json:"value"`
		Truncated bool           `json:"truncated"`
	} `json:"body"`
}

// body returns as much of the body as was kept, and how much that is.
func (m *mcpTraceMessage) body() ([]byte, capture.Body) {
	b, kept := m.Body, capture.BodyComplete
	switch {
	case b == nil && m.Bytes != nil && recordNumber(m.Bytes) == 0:
		return nil, kept
	case b == nil:
		return nil, capture.BodyNotCaptured
	case b.Truncated:
		kept = capture.BodyPartial
	}
	switch b.Format {
	case "json":
		return b.Value, kept
	case "base64":
		data, err := base64.StdEncoding.DecodeString(scalar(b.Value))
		if err != nil {
			kept = capture.BodyPartial
		}
		return data, kept
	}
	return []byte(scalar(b.Value)), kept
}

func newMCPTrace(s *stream) reader { return &mcpTrace{stream: s} }

func (r *mcpTrace) read(l *line) bool {
	if !l.isJSON || l.raw("schemaVersion") == nil || l.raw("startedAt") == nil || l.raw("request") == nil {
		return false
	}
	var record mcpTraceRecord
	if recordNumber(l.raw("schemaVersion")) != 1 {
		r.source.Skip("line %d: only schemaVersion 1 of mcp-trace is known", l.number)
	} else if r.decodeRecord(l, &record) {
		r.take(&record)
	}
	return true
}

func (r *mcpTrace) take(record *mcpTraceRecord) {
	x := &r.exchange
	if x.Emit == nil {
		x.Emit, x.Limit = r.adjust, r.opts.MaxRecord
		x.Lane = r.lane("mcp-trace", capture.Lane{Hides: capture.HidesOpenLegs})
	}
	r.stamp(record.StartedAt)
	start := wire.Stamp{Time: r.now, Record: r.line}
	r.stamp(record.CompletedAt)
	end := wire.Stamp{Time: r.now, Record: r.line}
	if !x.Open(r.newLeg(), start, r.request(record)) {
		return
	}
	ending := mcpTraceEnding(record)
	// Without a response, the proxy notes a 502 of its own.
	if response, status := &record.Response, recordNumber(record.Response.Status); status != 0 && (record.Error == nil || status != http.StatusBadGateway) {
		var body []byte
		body, ending.Body = response.body()
		r.masked = bytes.Contains(body, []byte("[REDACTED]"))
		h, during := recordHeaders(response.Headers), wire.Stamp{Time: capture.Between(start.Time, end.Time), Record: r.line}
		if h.ContentType != capture.EventStream {
			during = end
		}
		x.Headers(during, status, h)
		x.Chunk(during, body)
	}
	x.End(end, ending)
	if ending.Body == capture.BodyNotCaptured {
		r.amend(x.Lane, func(lane *capture.Lane) { lane.Advice = "Run mcp-trace with --record-bodies." })
	}
}

func (r *mcpTrace) request(record *mcpTraceRecord) *wire.Request {
	q, about := &record.Request, &record.Request.Metadata
	request := &wire.Request{Verb: q.Verb, URL: cmp.Or(record.Upstream, q.Path), Header: *recordHeaders(q.Headers)}
	if _, query, ok := strings.Cut(q.Path, "?"); ok {
		request.URL = wire.Endpoint(request.URL) + "?" + query
	}
	request.Header.Session = string(capture.Hashed(about.SessionHash))
	// Whatever passes this proxy is MCP, which a method among the headers says.
	request.Header.Method = about.Method
	request.Header.Protocol = cmp.Or(request.Header.Protocol, about.Protocol)

	var kept capture.Body
	request.Body, kept = q.body()
	request.BodyCut, r.described = kept != capture.BodyComplete, capture.Event{}
	if request.BodyCut && about.Method != "unknown" && about.Method != "batch" {
		r.described = capture.Event{Method: about.Method, ID: idOf(about.ID), Name: about.Name}
	}
	return request
}

// adjust completes an event from what the record says beside its bodies, and emits it.
func (r *mcpTrace) adjust(e capture.Event) {
	switch d := &r.described; {
	case e.Kind == capture.KindInvalid && r.masked:
		// Masking the text of a stream can break its JSON.
		e.Kind = capture.KindOpaque
	case e.From != capture.Client:
	case e.Method == "unknown" || e.Method == "batch":
		e.Method = ""
	case e.Kind == capture.KindNotification && d.Method == "notifications/cancelled":
		e.Kind = capture.KindCancel
	case e.Kind == capture.KindRequest && d.Method != "":
		if e.ID = cmp.Or(e.ID, d.ID); wire.HasName(e.Method) {
			e.Name = cmp.Or(e.Name, d.Name)
		}
	}
	r.send(e)
}

func (r *mcpTrace) finish() {
	if r.exchange.Emit != nil {
		r.note("mcp-trace writes an exchange when it ends, so a call that was still open is missing.")
	}
}

func mcpTraceEnding(record *mcpTraceRecord) wire.Ending {
	switch failure := record.Error; {
	case failure == nil || recordNumber(record.Response.Status) == http.StatusRequestEntityTooLarge:
		return wire.Ending{End: capture.EndEOF}
	case startsWith(failure.Message, "Client disconnected", "Client aborted"):
		return wire.Ending{End: capture.EndClientAbort}
	case startsWith(failure.Message, "Gateway is shutting down"):
		// It cut the leg, but only because the recording was over.
		return wire.Ending{End: capture.EndError | capture.EndOpen}
	default:
		return wire.Ending{End: capture.EndError, Text: failure.Message}
	}
}
