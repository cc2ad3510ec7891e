package logs

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// bridge turns the records of one mcp-remote process into events.
type bridge struct {
	*stream
	key, url string
	// record is the latest one, which later lines may add to.
	record remoteRecord
	calls  callCounter
	// waiting holds the latest requests that have no answer, failure or cancellation.
	waiting []capture.ID
	// notified says that the latest message sent was no request, and has not failed.
	notified bool
	// failure is that of a POST. It is held until the next record shows whose it was.
	failure capture.Event
	// refused is the latest request whose POST failed. The bridge may send it again.
	refused capture.ID
	// retrying says that it is doing so, in a new session.
	retrying bool
	// broke says that a stream has broken since the latest request.
	broke bool
	// detailed says that the process ran with --debug.
	detailed bool
}

const shuttingDown = "Shutting down..."

func newBridge(s *stream, pid string) *bridge {
	return &bridge{stream: s, key: s.lane("mcp-remote "+pid, capture.Lane{
		Vantage: capture.AtClient, SDK: capture.TypeScript, Hides: capture.HidesHTTP &^ capture.HidesFailures,
		Advice: "Run mcp-remote with --debug for ids, times and the reason of a cancellation, and read its log under ~/.mcp-auth/.",
	})}
}

func (b *bridge) take(rec *remoteRecord) {
	if rec.line == 0 {
		return
	}
	e := capture.Event{Lane: b.key, Record: rec.line, Time: rec.time}
	switch rec.topic {
	case remoteSent, remoteReceived:
		b.placeFailure()
		b.relayed(e, rec)
	case remoteError:
		b.failed(e, errorText(rec))
	case remotePingFailed:
		b.failure.Kind = 0
	case remoteExpired:
		if b.failure.Kind == capture.KindHeaders {
			// The bridge sends the message again, so this need not be its fate.
			b.failure.Status, b.failure.Means, b.failure.Flags = http.StatusNotFound, capture.MeansSessionUnknown, capture.Inferred
		}
		b.refused = ""
		b.placeFailure()
		b.retrying = b.refused != ""
	case remoteConnecting:
		b.url = wire.Endpoint(firstLine(rec.text))
	case remoteConnected:
		b.finish()
		e.Kind, e.Transport, b.waiting = capture.KindConnect, remoteTransport(string(rec.text)), nil
		b.sendEarlier(e)
	case remoteUnconnected:
		b.unconnected(e, errorText(rec))
	default:
		b.other(e, bytes.TrimSpace(rec.text))
	}
}

func (b *bridge) other(e capture.Event, text []byte) {
	switch {
	case bytes.HasPrefix(text, []byte(shuttingDown)):
		b.finish()
		e.Kind, e.End = capture.KindDisconnect, capture.EndClientAbort
		b.sendEarlier(e)
	case bytes.HasPrefix(text, []byte("{")) && !b.detailed:
		// The initialize request is printed in full.
		if m := b.digester.Salvage(text, capture.Client)[0]; m.Method == "initialize" {
			b.calls.anchor(m.ID)
		}
	}
}

// relayed takes a message that passed the bridge in either direction.
func (b *bridge) relayed(e capture.Event, rec *remoteRecord) {
	if rec.topic == remoteSent {
		e.From, e.URL = capture.Client, b.url
	}
	text := firstLine(rec.text)
	switch {
	case strings.HasSuffix(text, "(asking for more input)"):
		return
	case rec.detailed && b.inDetail(&e, rec.detail):
	case b.detailed:
		// The log is cut off within this event.
		if e.Kind = capture.KindOpaque; e.From == capture.Client {
			return
		}
	case !b.inBrief(&e, firstWord(text)):
		return
	}
	b.track(&e)
	b.sendEarlier(e)
}

// inDetail fills in e from {method, id, params} or {method, id, result, error}.
func (b *bridge) inDetail(e *capture.Event, detail []byte) bool {
	if !bytes.HasPrefix(detail, []byte(`{"`)) {
		detail = appendLiteral(nil, detail)
	}
	fields := object(detail)
	if !fields.isJSON {
		return false
	}
	if !b.detailed {
		b.detailed = true
		b.amend(b.key, func(lane *capture.Lane) { lane.Advice = "" })
	}
	message := append([]byte(`{"jsonrpc":"2.0","id":`), orNull(fields.raw("id"))...)
	switch failure := fields.raw("error"); {
	case fields.str("method") != "":
		// The params are JSON in a string, cut at 500 characters.
		message = append(append(message, `,"method":`...), fields.raw("method")...)
		message = append(append(message, `,"params":`...), cmp.Or(fields.str("params"), "{}")...)
	case bytes.HasPrefix(failure, []byte("{")):
		message = append(append(message, `,"error":`...), failure...)
	default:
		message = append(message, `,"result":{}`...)
	}
	m := b.digester.Salvage(append(message, '}'), e.From)[0]
	m.Lane, m.Record, m.Time, m.URL = e.Lane, e.Record, e.Time, e.URL
	*e = m
	return true
}

func orNull(value []byte) []byte {
	if value == nil {
		return []byte("null")
	}
	return value
}

// inBrief fills in e from a message's method or, if it has none, its id. It
// reports whether there is anything to emit yet.
func (b *bridge) inBrief(e *capture.Event, word string) bool {
	client := e.From == capture.Client
	switch {
	case word == "notifications/cancelled":
		if e.Kind = capture.KindCancel; client {
			b.settleDoubt(false)
		}
	case word == "notifications/progress":
		e.Kind = capture.KindProgress
	case strings.HasPrefix(word, "notifications/"):
		e.Kind, e.Method = capture.KindNotification, word
	case word == "initialize" || word == "ping" || strings.Contains(word, "/"):
		if e.Kind, e.Method, e.ID = capture.KindRequest, word, serverAsk; client {
			e.ID = b.calls.sent()
		} else if word == "ping" {
			b.calls.pings++
		}
	case client:
		if e.Kind, e.ID = capture.KindResult, serverAsk; b.calls.pings > 0 {
			e.ID, b.calls.pings = "", b.calls.pings-1
		}
	default:
		// A result and an error look the same.
		e.Kind = capture.KindResult
		return b.answer(e, word)
	}
	return true
}

// serverAsk stands for the id of the server's latest request, which a reply is taken to be for.
var serverAsk = capture.StandIn("ask")

// track keeps up with which messages a failed POST could have carried.
func (b *bridge) track(e *capture.Event) {
	client := e.From == capture.Client
	b.retrying = false
	if client {
		b.notified = e.Kind != capture.KindRequest
	}
	switch {
	case client && e.Kind == capture.KindRequest:
		b.waiting, b.broke = append(b.waiting[max(0, len(b.waiting)-maxWaiting):], e.ID), false
	case client && e.Kind == capture.KindCancel && e.ID == "":
		b.waiting = b.waiting[min(1, len(b.waiting)):]
	case client && e.Kind == capture.KindCancel, !client && (e.Kind == capture.KindResult || e.Kind == capture.KindError):
		b.stopWaiting(e.ID)
	}
}

func (b *bridge) stopWaiting(id capture.ID) {
	if n := slices.Index(b.waiting, id); n >= 0 {
		b.waiting = slices.Delete(b.waiting, n, n+1)
	}
}

func (b *bridge) finish() {
	// A failure that stands is logged twice.
	b.failure.Flags |= capture.Inferred
	b.placeFailure()
	b.settleDoubt(true)
}
