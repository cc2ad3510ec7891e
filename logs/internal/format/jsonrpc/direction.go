package jsonrpc

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// process is one run of the server.
type process struct {
	lane *dialect.Lane
	// calls are the client's waiting requests, and asks the server's.
	calls, asks map[capture.ID]bool
	// pings go both ways, and damaged answers may be the copy's fault. Both are held until something says more.
	pings, damaged map[capture.ID]capture.Event
	// nextID is the id that a client which counts up would use next, if counting is set.
	nextID   int64
	counting bool
	// acknowledged says that the handshake is over.
	acknowledged bool
}

// start begins another process.
func (r *reader) start() {
	info := dialect.LaneInfo{Transport: capture.Stdio, Advice: "Have the relay log the exit of the server's process too."}
	r.process = &process{
		lane:  r.stream.NewLane(info),
		calls: map[capture.ID]bool{}, asks: map[capture.ID]bool{},
		pings: map[capture.ID]capture.Event{}, damaged: map[capture.ID]capture.Event{},
	}
	r.processes = append(r.processes, r.process)
}

// message finds the sender of a message. The result is that of a response, as written.
func (r *reader) message(e capture.Event, result []byte) {
	switch {
	case e.Kind == capture.KindResult || e.Kind == capture.KindError:
		r.response(e, result)
	case e.Kind == capture.KindCancel:
		r.cancel(e)
	case e.Kind == capture.KindInvalid:
		if e.Method == "" {
			r.lane.Emit(capture.Server, e)
		}
	case e.Kind == capture.KindRequest && e.Method == "ping":
		// One that continues the client's count may be the client's.
		if !r.counting || string(e.ID) == strconv.FormatInt(r.nextID, 10) {
			e.From = capture.Client
		}
		r.pings[e.ID] = e
	case wire.IsServerMethod(e.Method):
		r.fromServer = true
		if e.Kind == capture.KindRequest {
			r.asks[e.ID] = true
		}
		r.lane.Emit(capture.Server, e)
	default:
		r.clientMessage(e)
	}
}

func (r *reader) clientMessage(e capture.Event) {
	restarted := e.Method == "initialize" && r.fromClient && (r.acknowledged || r.calls[e.ID])
	if restarted {
		r.flush()
		r.lane.Connected(0)
		r.start()
	}
	r.fromClient = true
	if e.Method == "notifications/initialized" || e.Method == "tools/call" {
		r.acknowledged = true
	}
	if e.Kind == capture.KindRequest {
		r.clientRequest(&e)
	}
	r.lane.Emit(capture.Client, e)
}

func (p *process) clientRequest(e *capture.Event) {
	if ping, held := p.pings[e.ID]; held && e.Method != "ping" {
		// The client would not use the id twice.
		ping.From = capture.Server
		p.pings[e.ID] = ping
	}
	n, err := strconv.ParseInt(string(e.ID), 10, 64)
	if err == nil && (!p.counting || n >= p.nextID) {
		p.nextID = n + 1
		p.counting = true
	}
	p.calls[e.ID] = true
}

func (r *reader) response(e capture.Event, result []byte) {
	isError := e.Kind == capture.KindError
	isEmpty := !isError && len(bytes.Trim(result, "{} ")) == 0
	called := r.calls[e.ID]
	asked := r.asks[e.ID]
	_, pinged := r.pings[e.ID]
	switch {
	case pinged && (isEmpty || (!called && !asked)):
		if !r.releasePing(e.ID) {
			return
		}
	case (asked && (isError || !called)) || isClientReply(result):
		delete(r.asks, e.ID)
		r.lane.Emit(capture.Client, e)
		return
	case !r.fromServer && r.acknowledged && (isEmpty || (isError && e.ID == "0")):
		// In a copy of the client's direction, this is its reply to something unseen.
		return
	default:
		r.fromServer = true
	}
	delete(r.calls, e.ID)
	delete(r.damaged, e.ID)
	r.lane.Emit(capture.Server, e)
}

// releasePing reports whether the held ping was the client's, and if so states it.
func (r *reader) releasePing(id capture.ID) bool {
	ping := r.pings[id]
	delete(r.pings, id)
	if ping.From == capture.Server {
		return false
	}
	r.clientMessage(ping)
	return true
}

// isClientReply reports whether a result is one that only clients give: to roots, elicitation or sampling.
func isClientReply(result []byte) bool {
	for _, name := range [...]string{"roots", "action", "model"} {
		if bytes.Contains(result, []byte(name)) && lines.Parse(result).Has(name) {
			return true
		}
	}
	return false
}

func (r *reader) cancel(e capture.Event) {
	_, pinged := r.pings[e.ID]
	if pinged && !r.calls[e.ID] {
		if !r.releasePing(e.ID) {
			return
		}
	}
	if damaged, held := r.damaged[e.ID]; held {
		// The client did not get the answer, so it was not the copy that broke it.
		r.lane.At(dialect.PlaceOf(&damaged)).Invalid(e.ID)
		delete(r.damaged, e.ID)
	}
	byClient := r.calls[e.ID] || !r.asks[e.ID]
	if !byClient {
		delete(r.asks, e.ID)
		r.lane.Emit(capture.Server, e)
		return
	}
	delete(r.calls, e.ID)
	// Where both sides wait under this id, it may be the server's.
	r.lane.InferredIf(r.asks[e.ID]).Emit(capture.Client, e)
}

// flush states what is still held of the process.
func (r *reader) flush() {
	held := slices.Collect(maps.Values(r.damaged))
	for _, ping := range r.pings {
		if ping.From == capture.Client && r.fromClient {
			held = append(held, ping)
		}
	}
	slices.SortFunc(held, func(a, b capture.Event) int { return cmp.Or(a.Record-b.Record, cmp.Compare(a.ID, b.ID)) })
	for _, e := range held {
		r.lane.Emit(e.From, e)
	}
}
