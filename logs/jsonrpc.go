package logs

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"

	"mcpaudit/capture"
	"mcpaudit/internal/jsonwalk"
	"mcpaudit/internal/wire"
)

// bareLog reads JSON-RPC messages, one to a line, as tee or a relay copies them
// from stdio. The lines have no direction, which is worked out from what waits.
type bareLog struct {
	*stream
	// keys are the lanes of the processes, and key the latest. There is none until
	// a message has shown that the protocol is MCP.
	keys []string
	key  string
	// calls are the client's waiting requests, and asks the server's.
	calls, asks map[capture.ID]bool
	// pings go both ways, and damaged answers may be the copy's fault. Both are
	// held until something says more.
	pings, damaged map[capture.ID]capture.Event
	// nextID is the id that a client which counts up would use next, if counting is set.
	nextID   int64
	counting bool
	// fromClient and fromServer say that the file has that direction, and
	// acknowledged that the handshake is over.
	fromClient, fromServer, acknowledged bool
}

func newBareLog(s *stream) reader { return &bareLog{stream: s} }

func (r *bareLog) read(l *line) bool {
	text := bytes.TrimSpace(l.text)
	switch {
	case l.isJSON && l.raw("jsonrpc") == nil:
		if id := idOf(l.raw("id")); !r.calls[id] || l.raw("result") == nil && l.raw("error") == nil {
			return false
		}
	case l.isJSON:
	case r.key == "" && !bytes.HasPrefix(text, []byte(`[{"`)), !bytes.Contains(text, []byte(`"jsonrpc"`)):
		return false
	case text[0] != '[' || r.digester.Digest(text, capture.Server)[0].Kind == capture.KindInvalid:
		return r.key != "" && r.broken(text)
	}
	messages := r.digester.Digest(text, capture.Server)
	if r.key == "" && !r.begin(messages) {
		return false
	}
	for _, e := range messages {
		r.message(e, l.raw("result"))
	}
	return true
}

// begin starts the lane if the messages are MCP's. Other protocols have JSON-RPC lines too.
func (r *bareLog) begin(messages []capture.Event) bool {
	if !slices.ContainsFunc(messages, func(e capture.Event) bool { return wire.IsMCPMethod(e.Method) || bareRevision(e.Protocol) }) {
		return false
	}
	r.reset()
	return true
}

// bareRevision reports whether a protocolVersion is a date, as MCP's are. Others count theirs.
func bareRevision(version string) bool { return len(version) >= len("20251125") }

// reset starts the lane of another process.
func (r *bareLog) reset() {
	r.key = r.lane("json-rpc "+strconv.Itoa(len(r.keys)), capture.Lane{
		Transport: capture.Stdio, Hides: capture.HidesBreaks,
		Advice: "Have the relay log the exit of the server's process too.",
	})
	r.keys = append(r.keys, r.key)
	r.calls, r.asks = map[capture.ID]bool{}, map[capture.ID]bool{}
	r.pings, r.damaged = map[capture.ID]capture.Event{}, map[capture.ID]capture.Event{}
	r.counting, r.acknowledged = false, false
}

func (r *bareLog) tell(e capture.Event) {
	e.Lane = r.key
	r.send(e)
}

func (r *bareLog) message(e capture.Event, result []byte) {
	e.Time, e.Record = r.now, r.line
	switch {
	case e.Kind == capture.KindResult || e.Kind == capture.KindError:
		r.response(e, result)
	case e.Kind == capture.KindCancel:
		r.cancel(e)
	case e.Kind == capture.KindInvalid:
		if e.Method == "" {
			r.tell(e)
		}
	case e.Kind == capture.KindRequest && e.Method == "ping":
		// One that continues the client's count may be the client's.
		if !r.counting || string(e.ID) == strconv.FormatInt(r.nextID, 10) {
			e.From = capture.Client
		}
		r.pings[e.ID] = e
	case wire.IsServerMethod(e.Method):
		if r.fromServer = true; e.Kind == capture.KindRequest {
			r.asks[e.ID] = true
		}
		r.tell(e)
	default:
		r.clientMessage(e)
	}
}

func (r *bareLog) clientMessage(e capture.Event) {
	if e.Method == "initialize" && r.fromClient && (r.acknowledged || r.calls[e.ID]) {
		r.flush()
		r.tell(capture.Event{Kind: capture.KindConnect})
		r.reset()
	}
	e.From, r.fromClient = capture.Client, true
	r.acknowledged = r.acknowledged || e.Method == "notifications/initialized" || e.Method == "tools/call"
	if e.Kind == capture.KindRequest {
		if ping, ok := r.pings[e.ID]; ok && e.Method != "ping" {
			ping.From = capture.Server
			r.pings[e.ID] = ping
		}
		if n, err := strconv.ParseInt(string(e.ID), 10, 64); err == nil && (!r.counting || n >= r.nextID) {
			r.nextID, r.counting = n+1, true
		}
		r.calls[e.ID] = true
	}
	r.tell(e)
}

func (r *bareLog) response(e capture.Event, result []byte) {
	empty := e.Kind == capture.KindResult && len(bytes.Trim(result, "{} ")) == 0
	ping, pinged := r.pings[e.ID]
	switch {
	case pinged && (empty || !r.calls[e.ID] && !r.asks[e.ID]):
		if delete(r.pings, e.ID); ping.From == capture.Server {
			return
		}
		r.clientMessage(ping)
	case r.asks[e.ID] && (e.Kind == capture.KindError || !r.calls[e.ID]), isClientReply(result):
		delete(r.asks, e.ID)
		e.From = capture.Client
		r.tell(e)
		return
	case !r.fromServer && r.acknowledged && (empty || e.Kind == capture.KindError && string(e.ID) == "0"):
		// In a copy of the client's direction, this is its reply to something unseen.
		return
	default:
		r.fromServer = true
	}
	delete(r.calls, e.ID)
	delete(r.damaged, e.ID)
	r.tell(e)
}

// isClientReply reports whether a result is one that only clients give: to roots, elicitation or sampling.
func isClientReply(result []byte) bool {
	if !bytes.Contains(result, []byte(`"roots"`)) && !bytes.Contains(result, []byte(`"action"`)) && !bytes.Contains(result, []byte(`"model"`)) {
		return false
	}
	o := object(result)
	return o.raw("roots") != nil || o.raw("action") != nil || o.raw("model") != nil
}

func (r *bareLog) cancel(e capture.Event) {
	if ping, ok := r.pings[e.ID]; ok && !r.calls[e.ID] {
		if delete(r.pings, e.ID); ping.From == capture.Server {
			return
		}
		r.clientMessage(ping)
	}
	if damaged, ok := r.damaged[e.ID]; ok {
		// The client did not get the answer, so it was not the copy that broke it.
		r.tell(capture.Event{Kind: capture.KindInvalid, ID: e.ID, Time: damaged.Time, Record: damaged.Record})
		delete(r.damaged, e.ID)
	}
	if r.calls[e.ID] || r.fromClient && !r.asks[e.ID] {
		// Where both sides wait under this id, it may be the server's.
		e.From, e.Flags = capture.Client, inferredIf(r.asks[e.ID])
		delete(r.calls, e.ID)
	} else {
		delete(r.asks, e.ID)
	}
	r.tell(e)
}

// broken takes a line that holds a message and is not JSON, and reports whether anything is left of it.
func (r *bareLog) broken(text []byte) bool {
	start := bytes.IndexByte(text, '{')
	if start < 0 {
		return false
	}
	e := r.digester.Salvage(text[start:], capture.Server)[0]
	switch {
	case e.Method != "" && start == 0:
		r.message(e, nil)
	case e.Method == "" && r.calls[e.ID]:
		var w jsonwalk.Walker
		w.Reset(text)
		// A message that only stops early, or says that it was shortened, arrived whole as far as is known.
		if w.Skip(); start > 0 || !errors.Is(w.Err(), io.ErrUnexpectedEOF) && !bytes.Contains(text, []byte("truncated")) {
			e.Kind = capture.KindInvalid
		}
		e.Time, e.Record, e.Flags = r.now, r.line, capture.Inferred
		r.damaged[e.ID], r.fromServer = e, true
	case start == 0:
		r.tell(capture.Event{Kind: capture.KindOpaque})
	default:
		return false
	}
	return true
}

func (r *bareLog) flush() {
	held := slices.AppendSeq(slices.Collect(maps.Values(r.damaged)), maps.Values(r.pings))
	slices.SortFunc(held, func(a, b capture.Event) int { return cmp.Or(a.Record-b.Record, cmp.Compare(a.ID, b.ID)) })
	for _, e := range held {
		if e.Method != "ping" || e.From == capture.Client && r.fromClient {
			r.tell(e)
		}
	}
}

func (r *bareLog) finish() {
	if r.key == "" {
		return
	}
	if r.flush(); r.fromClient && r.fromServer {
		return
	}
	const advice = "Copy both directions of the server's stdio into one file."
	r.note("The JSON-RPC lines seem to be of one direction only, which says nothing about answers. " + advice)
	for _, key := range r.keys {
		r.amend(key, func(lane *capture.Lane) {
			lane.Hides, lane.Advice = lane.Hides|capture.HidesAnswers|capture.HidesProgress|capture.HidesServerRequests, advice
		})
	}
}
