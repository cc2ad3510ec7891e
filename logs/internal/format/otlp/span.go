package otlp

import (
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/jsonwalk"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// span is what matters of a span of MCP.
type span struct {
	trace, self, parent string
	name                string
	start, end          dialect.Place
	// hasSide says that its kind is client or server, and isSender that it is of the side that sent the message.
	hasSide, isSender bool
	isPythonSDK       bool
	// tracerMarksAnswers says that other spans show how it would be marked if an error answer had ended it.
	tracerMarksAnswers bool
	// partner is the other side's span of the same message.
	partner *span

	method, id, tool, session, protocol string
	transport, address, port            string
	// failed and statusMessage are its status. errorCode is set only for an error response.
	failed                              bool
	statusMessage, errorType, errorCode string
	// exceptionType and exceptionMessage are those of its last exception event.
	exceptionType, exceptionMessage string
}

func (s *span) length() time.Duration { return time.Duration(s.end.Time.Nano - s.start.Time.Nano) }

// standIn returns an id for the span's request. The conventions write every id as a string, so its type is lost.
func (s *span) standIn() capture.ID {
	// Both sides send pings.
	if s.session == "" || s.id == "" || s.method == "ping" {
		return capture.StandIn(s.trace + s.self)
	}
	return capture.StandIn(s.id)
}

// readLevel walks down the levels of a document to its spans.
func (r *reader) readLevel(w *jsonwalk.Walker) {
	first := len(r.spans)
	var scope string
	for ok := w.Object(); ok && w.More(); {
		switch string(w.Name()) {
		case "resourceSpans", "scopeSpans", "instrumentationLibrarySpans":
			for ok := w.Array(); ok && w.More(); {
				r.readLevel(w)
			}
		case "scope":
			scope = lines.Parse(w.Raw()).Str("name")
		case "spans":
			for ok := w.Array(); ok && w.More(); {
				r.readSpan(w)
			}
		default:
			w.Skip()
		}
	}
	if scope == "mcp-python-sdk" {
		for _, s := range r.spans[first:] {
			s.isPythonSDK = true
		}
	}
}

func (r *reader) readSpan(w *jsonwalk.Walker) {
	var s span
	var start, end string
	for ok := w.Object(); ok && w.More(); {
		switch string(w.Name()) {
		case "traceId":
			s.trace = w.Word()
		case "spanId":
			s.self = w.String()
		case "parentSpanId":
			s.parent = w.String()
		case "name":
			s.name = w.Word()
		case "kind":
			kind := w.Word()
			s.isSender = kind == "3" || kind == "SPAN_KIND_CLIENT"
			s.hasSide = s.isSender || kind == "2" || kind == "SPAN_KIND_SERVER"
		case "startTimeUnixNano":
			start = w.String()
		case "endTimeUnixNano":
			end = w.String()
		case "attributes":
			for ok := w.Array(); ok && w.More(); {
				s.readAttribute(w)
			}
		case "events":
			for ok := w.Array(); ok && w.More(); {
				s.readEvent(w)
			}
		case "status":
			s.readStatus(w)
		default:
			w.Skip()
		}
	}
	if s.method != "" && w.Err() == nil {
		r.keep(s, start, end)
	}
}

func (r *reader) keep(s span, start, end string) {
	s.start.Line = r.stream.Here().Line
	s.start.Time, _ = r.stream.ParseTime(start)
	s.end = s.start.Onward()
	if end != "" && end != "0" {
		s.end.Time, _ = r.stream.ParseTime(end)
	}
	s.end.Time.Nano = max(s.end.Time.Nano, s.start.Time.Nano)
	r.spans = append(r.spans, &s)
}

// {"name":"exception","attributes":[{"key":"exception.type","value":{"stringValue":"McpError"}}]}
func (s *span) readEvent(w *jsonwalk.Walker) {
	var event span
	for ok := w.Object(); ok && w.More(); {
		if string(w.Name()) != "attributes" {
			w.Skip()
			continue
		}
		for ok := w.Array(); ok && w.More(); {
			event.readAttribute(w)
		}
	}
	if event.exceptionType != "" || event.exceptionMessage != "" {
		s.exceptionType = event.exceptionType
		s.exceptionMessage = event.exceptionMessage
	}
}

// {"code":2,"message":"Request timed out"}
func (s *span) readStatus(w *jsonwalk.Walker) {
	for ok := w.Object(); ok && w.More(); {
		switch string(w.Name()) {
		case "code":
			code := w.Word()
			s.failed = lines.Int([]byte(code)) == 2 || code == "STATUS_CODE_ERROR"
		case "message":
			s.statusMessage = w.Word()
		default:
			w.Skip()
		}
	}
}

// {"key":"mcp.method.name","value":{"stringValue":"tools/call"}}
func (s *span) readAttribute(w *jsonwalk.Walker) {
	var key, value string
	for ok := w.Object(); ok && w.More(); {
		name := string(w.Name())
		mayBeKept := key == "" || s.field(key) != nil
		switch {
		case name == "key":
			key = w.Word()
		case name == "value" && mayBeKept:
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
func (s *span) field(key string) *string {
	switch key {
	case "mcp.method.name":
		return &s.method
	case "jsonrpc.request.id":
		return &s.id
	case "gen_ai.tool.name", "gen_ai.prompt.name":
		return &s.tool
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
		return &s.errorType
	case "exception.type":
		return &s.exceptionType
	case "exception.message":
		return &s.exceptionMessage
	case "rpc.response.status_code":
		return &s.errorCode
	}
	return nil
}
