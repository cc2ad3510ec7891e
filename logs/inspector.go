package logs

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// inspector reads the two exports of MCP Inspector that hold traffic: that of
// the protocol panel, and that of the network panel.
type inspector struct {
	*stream
	exchange wire.Exchange
}

func newInspector(s *stream) reader { return &inspector{stream: s} }

func (r *inspector) read(l *line) bool {
	switch {
	case !l.isJSON || l.raw("timestamp") == nil:
		return false
	case l.raw("requestHeaders") != nil && l.raw("url") != nil && l.raw("method") != nil:
		return r.fetch(l)
	}
	direction, message := l.str("direction"), l.raw("message")
	if direction != "request" && direction != "response" && direction != "notification" || len(message) == 0 || message[0] != '{' {
		return false
	}
	r.message(l)
	return true
}

// after returns the time at which the entry's duration is over.
func (r *inspector) after(l *line) capture.Time {
	ms, err := strconv.ParseFloat(l.str("duration"), 64)
	if err != nil || !(ms >= 0 && ms < 1e12) {
		return r.now.Onward()
	}
	end, now := r.now.Add(time.Duration(ms*float64(time.Millisecond))), r.now
	if end.Recorded {
		r.setTime(end)
		r.now = now
	}
	return end
}

// message takes an entry of the protocol panel, into which its answer is folded.
func (r *inspector) message(l *line) {
	lane := r.lane("inspector protocol", capture.Lane{
		Vantage: capture.AtClient, Hides: capture.HidesHTTP | capture.HidesInvalid,
		Advice: "Export the Inspector's network panel too, and scan both files with --join.",
	})
	r.stamp(l.str("timestamp"))
	e := r.digester.Digest(l.raw("message"), capture.Server)[0]
	origin := l.str("origin")
	if origin == "client" || origin == "" && e.Method != "" && !wire.IsServerMethod(e.Method) {
		e.From = capture.Client
	}
	e.Lane = lane
	r.send(e)
	response := l.raw("response")
	if len(response) == 0 || response[0] != '{' {
		return
	}
	answer := r.digester.Digest(response, capture.Client)[0]
	// The Inspector folds by id alone, so a tool's result can land in a request of the server's.
	result := object(response).raw("result")
	if answer.Lane, answer.Time = lane, r.after(l); e.From == capture.Client || object(result).raw("content") != nil && !isClientReply(result) {
		answer.From = capture.Server
	}
	if l.str("clientError") != "" {
		r.note("The Inspector rejected some answers that it had received. Their entries say why, under clientError.")
	}
	r.send(answer)
}

// fetch takes an entry of the network panel, which is written when the headers come.
func (r *inspector) fetch(l *line) bool {
	if l.str("category") == "auth" {
		return true
	}
	x := &r.exchange
	if x.Emit == nil {
		x.Emit, x.Limit = r.send, r.opts.MaxRecord
		x.Lane = r.lane("inspector network", capture.Lane{
			Vantage: capture.AtClient, Hides: capture.HidesOpenLegs,
			Advice: "Export the Inspector's protocol panel too, which times each message, and scan both files with --join.",
		})
	}
	r.stamp(l.str("timestamp"))
	request := wire.Request{Verb: l.str("method"), URL: l.str("url"), Header: *recordHeaders(l.raw("requestHeaders")), Body: []byte(l.str("requestBody"))}
	request.BodyCut = len(request.Body) == 0
	if !x.Open(r.newLeg(), wire.Stamp{Time: r.now, Record: r.line}, &request) {
		return false
	}
	at, status := wire.Stamp{Time: r.after(l), Record: r.line}, recordNumber(l.raw("responseStatus"))
	if status == 0 {
		x.End(at, inspectorFailure(l.str("error")))
		return true
	}
	h := recordHeaders(l.raw("responseHeaders"))
	x.Headers(at, status, h)
	ending, body := wire.Ending{End: capture.EndEOF}, l.raw("responseBody")
	streams := status == http.StatusOK && (h.ContentType == capture.EventStream || wire.IsJSON(h.ContentType))
	switch kept := len(body) > 0 && body[0] == '"'; {
	case !kept && streams:
		// A body is added only after a clean end, and never for a GET.
		at.Time, ending = at.Time.Onward(), wire.Ending{End: capture.EndAny, Body: capture.BodyNotCaptured}
		if request.Verb != http.MethodGet {
			ending.End &^= capture.EndEOF
		}
	case !kept && status >= 300:
		at.Time, ending.Body = at.Time.Next(), capture.BodyNotCaptured
	case h.ContentType == capture.EventStream:
		at.Time = at.Time.Onward()
	default:
		at.Time = at.Time.Next()
	}
	x.Chunk(at, []byte(scalar(body)))
	x.End(at, ending)
	return true
}

func (r *inspector) finish() {
	if r.exchange.Emit != nil {
		r.note("The Inspector lists an exchange once its headers have come, so a call that was waiting for them is missing.")
	}
}

func inspectorFailure(text string) wire.Ending {
	switch {
	case text == "":
		return wire.Ending{End: capture.EndAny, Body: capture.BodyNotCaptured}
	case strings.Contains(strings.ToLower(text), "abort"):
		return wire.Ending{End: capture.EndClientAbort, Text: text}
	}
	return wire.Ending{End: capture.EndError, Text: text}
}
