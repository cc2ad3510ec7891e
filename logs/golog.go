package logs

import (
	"bytes"
	"slices"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// goLog reads what the Go SDK's LoggingTransport writes, in a client or in a server.
type goLog struct {
	*stream
	key string
	// writer is the side whose log this is.
	writer capture.Side
	// waiting holds the latest requests that have no answer or cancellation.
	waiting []goCall
	// overtook holds the latest answers that named no request. A request is
	// logged once its POST has returned, which can be after its answer.
	overtook []capture.ID
	// aborted holds the requests whose caller gave up before any response. Only their cancellation has their id.
	aborted []capture.Event
	// refusal is the latest write error, which the connection repeats as a read error.
	refusal string
	// deadline is the line on which the application last reported a deadline, with no message since.
	deadline int
}

type goCall struct {
	id     capture.ID
	method string
}

func newGoLog(s *stream) reader { return &goLog{stream: s, writer: capture.Client} }

func (r *goLog) read(l *line) bool {
	text := l.text
	rest, wrote := bytes.CutPrefix(text, []byte("write"))
	if !wrote {
		var ok bool
		if rest, ok = bytes.CutPrefix(text, []byte("read")); !ok {
			if len(r.waiting) > 0 && bytes.HasSuffix(text, []byte(goDeadline)) {
				r.deadline = l.number
			}
			return false
		}
	}
	if bytes.HasPrefix(rest, []byte(`: {"jsonrpc":`)) {
		r.messages(rest[len(": "):], wrote)
		return true
	}
	failure, ok := bytes.CutPrefix(rest, []byte(" error: "))
	if !ok || r.key == "" && !bytes.Contains(failure, []byte(goSending)) {
		return false
	}
	if text := strings.TrimSpace(string(failure)); wrote {
		r.writeFailed(text)
	} else {
		r.readFailed(text)
	}
	return true
}

// put emits an event in the log's one lane.
func (r *goLog) put(e capture.Event) {
	if r.key == "" {
		// The client fails a call whose leg ends, so one that is still waiting has its leg.
		r.key = r.lane("go-sdk", capture.Lane{
			Vantage: capture.AtClient, SDK: capture.Go,
			Hides: capture.HidesHeaders | capture.HidesDeletes | capture.HidesSessions | capture.HidesEventNames,
		})
	}
	e.Lane = r.key
	r.send(e)
}

func (r *goLog) messages(data []byte, wrote bool) {
	r.deadline = 0
	for _, e := range r.digester.Salvage(data, capture.Server) {
		if e.Kind == capture.KindRequest && !wrote && r.writer == capture.Client && isClientMethod(e.Method) {
			r.becomeServer()
		}
		if wrote == (r.writer == capture.Client) {
			e.From = capture.Client
			r.sent(e)
		} else {
			r.received(e)
		}
	}
}

func isClientMethod(method string) bool {
	return method == "initialize" || wire.IsMCPMethod(method) && !wire.IsServerMethod(method)
}

// becomeServer moves on to a lane that sees nothing of what the client receives.
func (r *goLog) becomeServer() {
	r.writer = capture.Server
	r.key = r.lane("go-sdk server", capture.Lane{Hides: capture.HidesHTTP, Advice: "This is the server's log. Add the client's with --join."})
}

func (r *goLog) sent(e capture.Event) {
	switch e.Kind {
	case capture.KindOpaque:
		return
	case capture.KindRequest:
		if n := slices.Index(r.overtook, e.ID); n >= 0 {
			r.overtook = slices.Delete(r.overtook, n, n+1)
		} else {
			r.waiting = append(r.waiting[max(0, len(r.waiting)-maxWaiting):], goCall{e.ID, e.Method})
		}
	case capture.KindCancel:
		if !r.settle(e.ID) && len(r.aborted) > 0 && e.ID.Known() {
			request := r.aborted[0]
			request.ID, request.Text, r.aborted = e.ID, "", r.aborted[1:]
			r.put(request)
		}
	}
	r.put(e)
}

// overtaking is how many answers are remembered for requests that may yet be logged.
const overtaking = 16

func (r *goLog) received(e capture.Event) {
	if e.Kind != capture.KindResult && e.Kind != capture.KindError {
		r.put(e)
		return
	}
	awaited := r.settle(e.ID)
	if !awaited {
		r.overtook = append(r.overtook[max(0, len(r.overtook)-overtaking):], e.ID)
	}
	// The client hands its own failures to the caller as errors with code 0.
	own := e.Kind == capture.KindError && e.Code == 0 && r.writer == capture.Client
	switch method, reason, ok := cutSending(e.Text); {
	case r.writer == capture.Server:
		e.Flags |= capture.Inferred
	case own && ok && method != "":
		r.legFailed(capture.Event{ID: e.ID}, reason)
		return
	case own && e.Text == "":
		e = capture.Event{Kind: capture.KindOpaque}
	}
	r.put(e)
	if awaited && !own && r.writer == capture.Client {
		r.put(capture.Event{Kind: capture.KindEnd, ID: e.ID, End: capture.EndEOF | capture.EndClientAbort})
	}
}

// settle takes a request off the waiting list, and reports whether it was there.
func (r *goLog) settle(id capture.ID) bool {
	n := slices.IndexFunc(r.waiting, func(c goCall) bool { return c.id == id })
	if n >= 0 {
		r.waiting = slices.Delete(r.waiting, n, n+1)
	}
	return n >= 0
}

// finish lists the aborted requests that no cancellation named.
func (r *goLog) finish() {
	for _, request := range r.aborted {
		stop := capture.Event{Kind: capture.KindSettled, ID: request.ID, Record: request.Record, Time: request.Time, Text: request.Text}
		request.Text = ""
		r.put(request)
		r.put(stop)
	}
	r.aborted = nil
}
