package logs

import (
	"mcpaudit/capture"
	"mcpaudit/internal/jsonwalk"
)

// otlpSpan is what matters of a span with the MCP semantic conventions.
type otlpSpan struct {
	line                int
	trace, self, parent string
	// sender says that it is the span of the side that sent the message, and
	// sideless that its kind is neither client nor server.
	sender, sideless bool
	start, end       capture.Time

	method, id, name, session, protocol string
	transport, address, port            string
	// failed is its status, failure its error.type, and code that of an error response.
	failed                 bool
	failure, code, message string
}

// spansOf walks down the levels of a document to its spans.
func (r *otlp) spansOf(w *jsonwalk.Walker) {
	for ok := w.Object(); ok && w.More(); {
		switch string(w.Name()) {
		case "resourceSpans", "scopeSpans", "instrumentationLibrarySpans":
			for ok := w.Array(); ok && w.More(); {
				r.spansOf(w)
			}
		case "spans":
			for ok := w.Array(); ok && w.More(); {
				if s := r.span(w); s.method != "" && w.Err() == nil {
					r.spans = append(r.spans, &s)
				}
			}
		default:
			w.Skip()
		}
	}
}

func (r *otlp) span(w *jsonwalk.Walker) otlpSpan {
	s := otlpSpan{line: r.line, sideless: true}
	var start, end string
	for ok := w.Object(); ok && w.More(); {
		switch string(w.Name()) {
		case "traceId":
			s.trace = w.Word()
		case "spanId":
			s.self = w.String()
		case "parentSpanId":
			s.parent = w.String()
		case "kind":
			kind := w.Word()
			s.sender = kind == "3" || kind == "SPAN_KIND_CLIENT"
			s.sideless = !s.sender && kind != "2" && kind != "SPAN_KIND_SERVER"
		case "startTimeUnixNano":
			start = w.String()
		case "endTimeUnixNano":
			end = w.String()
		case "attributes":
			for ok := w.Array(); ok && w.More(); {
				s.attribute(w)
			}
		case "status":
			s.status(w)
		default:
			w.Skip()
		}
	}
	if s.method != "" && w.Err() == nil {
		s.start, _ = r.parseTime(start)
		if s.end = s.start.Onward(); end != "" && end != "0" {
			s.end, _ = r.parseTime(end)
		}
		s.end.Nano = max(s.end.Nano, s.start.Nano)
	}
	return s
}

func (s *otlpSpan) status(w *jsonwalk.Walker) {
	for ok := w.Object(); ok && w.More(); {
		switch string(w.Name()) {
		case "code":
			code := w.Word()
			s.failed = recordNumber([]byte(code)) == 2 || code == "STATUS_CODE_ERROR"
		case "message":
			s.message = w.Word()
		default:
			w.Skip()
		}
	}
}

func (s *otlpSpan) attribute(w *jsonwalk.Walker) {
	var key, value string
	for ok := w.Object(); ok && w.More(); {
		switch name := string(w.Name()); {
		case name == "key":
			key = w.Word()
		case name == "value" && (key == "" || s.field(key) != nil):
			for ok := w.Object(); ok && w.More(); {
				w.Name()
				value = w.Word()
			}
		default:
			w.Skip()
		}
	}
	if field := s.field(key); field != nil {
		*field = value
	}
}

// field returns the place for an attribute, or nil for one that is not kept.
func (s *otlpSpan) field(key string) *string {
	switch key {
	case "mcp.method.name":
		return &s.method
	case "jsonrpc.request.id":
		return &s.id
	case "gen_ai.tool.name", "gen_ai.prompt.name":
		return &s.name
	case "mcp.session.id":
		return &s.session
	case "mcp.protocol.version":
		return &s.protocol
	case "network.transport":
		return &s.transport
	case "server.address":
		return &s.address
	case "server.port":
		return &s.port
	case "error.type":
		return &s.failure
	case "rpc.response.status_code":
		return &s.code
	}
	return nil
}
