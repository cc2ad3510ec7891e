package mcpremote

import (
	"cmp"
	"fmt"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/literal"
)

// relayed takes a message that has passed the bridge.
func (b *bridge) relayed(sender capture.Side) {
	b.placeFailure()
	brief := lines.FirstLine(b.held.text)
	// [Remote→Local] 3 (asking for more input)
	if printedID, asks := strings.CutSuffix(brief, " (asking for more input)"); asks {
		b.askedForInput(printedID)
		return
	}

	message, hasDetail := b.readDetail(sender)
	switch {
	case hasDetail:
		b.isDebug = true
		b.lane.SetAdvice("")
	case b.isDebug && sender == capture.Server:
		// The log is cut off within this event.
		message.Kind = capture.KindOpaque
	case !b.isDebug:
		message = b.readBrief(sender, lines.FirstWord(brief))
	}
	switch {
	case message.Kind == 0:
		return
	case sender == capture.Server:
		b.serverSent(message)
	case b.answersItself(message):
		b.counter.close(message.ID)
	default:
		b.clientSent(message)
	}
}

// answersItself reports whether a request is of a method that 2026-07-28 has dropped, and so never leaves the bridge.
func (b *bridge) answersItself(message capture.Event) bool {
	switch message.Method {
	case "initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe":
		return b.isModern
	}
	return false
}

// askedForInput takes an input_required result. The bridge goes on with the call by itself, and logs no more of it.
func (b *bridge) askedForInput(printedID string) {
	c, _, found := b.named(printedID, "")
	if !found {
		return
	}
	b.stopWaiting(c.id)
	b.counter.close(c.id)
	b.here().Emit(capture.Server, capture.Event{Kind: capture.KindOpaque, ID: c.id})
}

func (b *bridge) clientSent(message capture.Event) {
	b.posts.sent(message.Kind == capture.KindRequest)
	switch {
	case message.Kind == capture.KindRequest:
		b.hasStart = b.hasStart || message.Method == "initialize"
		b.waiting.Add(call{message.ID, message.Method}, b.held.place.Time)
	case message.Kind == capture.KindCancel && message.ID != "":
		if b.stopWaiting(message.ID) {
			b.posts.abandon(message.ID, b.held.place.Time)
		}
	case message.Kind == capture.KindCancel:
		if c, _, found := b.waiting.Pick(inflight.Clue{Kind: inflight.Timeout, At: b.held.place.Time}, nil); found {
			b.waiting.Remove(c)
			b.posts.abandon(c.id, b.held.place.Time)
		}
	}
	b.here().URL(b.url).Emit(capture.Client, message)
}

func (b *bridge) serverSent(message capture.Event) {
	b.posts.isRetrying = false
	if message.Kind == capture.KindResult || message.Kind == capture.KindError {
		b.stopWaiting(message.ID)
		b.passOnFailure(message)
	}
	b.here().Emit(capture.Server, message)
}

// readDetail reads the record that --debug adds. On stderr Node prints it as an object.
//
//	{"method":"tools/call","id":3,"params":"{\"name\":\"lookup\"}"}
//	{ method: undefined, id: 3, result: 'result-present', error: undefined }
func (b *bridge) readDetail(sender capture.Side) (capture.Event, bool) {
	if !b.held.hasDetail {
		return capture.Event{}, false
	}
	detail := b.held.detail
	if !lines.StartsWith(detail, `{"`) {
		detail = literal.AppendJSON(nil, detail)
	}
	fields := lines.Parse(detail)
	if !fields.IsJSON {
		return capture.Event{}, false
	}
	members := `"result":{}`
	if fields.Str("method") != "" {
		// The params are JSON in a string, cut at 500 characters.
		members = fmt.Sprintf(`"method":%s,"params":%s`, fields.Raw("method"), cmp.Or(fields.Str("params"), "{}"))
	} else if lines.StartsWith(fields.Raw("error"), "{") {
		members = fmt.Sprintf(`"error":%s`, fields.Raw("error"))
	}
	id := cmp.Or(string(fields.Raw("id")), "null")
	return b.stream.Messages(sender, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,%s}`, id, members))[0], true
}

// serverRequest stands for the id of the server's latest request, which a reply is taken to be for.
var serverRequest = capture.StandIn("ask")

// readBrief reads a message's method or, if it has none, its id. Kind is 0 if there is nothing to state yet.
func (b *bridge) readBrief(sender capture.Side, word string) capture.Event {
	isMethod := word == "initialize" || word == "ping" || strings.Contains(word, "/")
	switch {
	case word == "notifications/cancelled":
		if sender == capture.Client {
			b.settleMisfit(false)
		}
		return capture.Event{Kind: capture.KindCancel}
	case word == "notifications/progress":
		return capture.Event{Kind: capture.KindProgress}
	case strings.HasPrefix(word, "notifications/"):
		return capture.Event{Kind: capture.KindNotification, Method: word}
	case isMethod && sender == capture.Client:
		return capture.Event{Kind: capture.KindRequest, ID: b.counter.next(), Method: word}
	case isMethod:
		if word == "ping" {
			b.counter.serverPings++
		}
		return capture.Event{Kind: capture.KindRequest, ID: serverRequest, Method: word}
	case sender == capture.Server:
		return b.answerWithID(word)
	case b.counter.serverPings > 0:
		b.counter.serverPings--
		return capture.Event{Kind: capture.KindResult}
	}
	return capture.Event{Kind: capture.KindResult, ID: serverRequest}
}
