package wire

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/jsonwalk"
	"mcpaudit/internal/limit"
)

// Digester reduces JSON-RPC messages to events, and drops their payloads. The
// zero value is ready to use.
type Digester struct {
	walk   jsonwalk.Walker
	events []capture.Event
	// Outlines asks for [capture.Event.Arguments], which only matter where a POST can be repeated.
	Outlines bool
	// Client is the library that reads the answers, if that is known. They differ in what is [capture.Misshapen].
	Client capture.SDK
	// Stateless says that the client speaks 2026-07-28 or later. Digesting such a request sets it.
	Stateless bool
}

// Digest returns one event per message in data, which may be a batch. What is
// no JSON-RPC message gives one KindInvalid. The slice is valid until the next call.
func (d *Digester) Digest(data []byte, from capture.Side) []capture.Event {
	return d.digest(data, from, false)
}

// Salvage is Digest for data that a logger or a recorder may have cut short. A
// message counts if its start shows what it is; otherwise it is a KindOpaque.
func (d *Digester) Salvage(data []byte, from capture.Side) []capture.Event {
	return d.digest(data, from, true)
}

func (d *Digester) digest(data []byte, from capture.Side, cut bool) []capture.Event {
	if cut {
		// A number at the cut may have lost digits.
		data = bytes.TrimRight(data, "0123456789")
	}
	w := &d.walk
	w.Reset(data)
	d.events = d.events[:0]
	var m message
	var flags capture.Flags
	one := func() {
		m = message{Event: capture.Event{From: from}, outlines: d.Outlines, client: d.Client, stateless: d.Stateless}
		m.read(w)
		if w.Err() == nil {
			e := m.event()
			e.Flags |= flags
			d.Stateless = d.Stateless || IsStatelessCall(&e)
			d.events = append(d.events, e)
			m = message{}
		}
	}
	if w.Kind() == '[' {
		flags = capture.InList
		for w.Array(); w.More(); {
			one()
		}
	} else {
		one()
	}
	w.End()
	if w.Err() == nil && len(d.events) > 0 {
		// A client parses a list as a whole.
		hasInvalid := slices.ContainsFunc(d.events, func(e capture.Event) bool { return e.Kind == capture.KindInvalid })
		if hasInvalid || (d.Client.Habits().NeedsUnicode && pydanticRefuses(data)) {
			markAnswers(d.events, capture.Misshapen)
		}
		return d.events
	}
	if d.Client.Habits().TakesNaN && nonFinite.Match(data) {
		return d.digest(nonFinite.ReplaceAll(data, []byte("${1}0")), from, cut)
	}
	if cut {
		m.From = from
		d.events = append(d.events, m.salvaged())
	} else {
		m.From = from
		d.events = append(d.events[:0], m.invalid())
	}
	return d.events
}

// nonFinite matches what Python's json.dumps writes for a number that JSON does not have:
//
//	{"mean": NaN, "range": [-Infinity, Infinity]}
var nonFinite = regexp.MustCompile(`([:,\[]\s*)(?:NaN|-?Infinity)\b`)

// IsStatelessCall reports whether e is a client's request of 2026-07-28 or later, other than the probe for that.
func IsStatelessCall(e *capture.Event) bool {
	isProbe := e.Method == "server/discover" || e.Method == "initialize"
	return e.Kind == capture.KindRequest && e.From == capture.Client && e.Protocol >= FirstStateless && !isProbe
}

func markAnswers(events []capture.Event, flags capture.Flags) {
	for i := range events {
		if e := &events[i]; e.Kind == capture.KindResult || e.Kind == capture.KindError {
			e.Flags |= flags
		}
	}
}

// salvaged returns the event of a message whose end is missing.
func (m *message) salvaged() capture.Event {
	m.versioned = true
	e := m.event()
	e.Flags &^= capture.Misshapen | capture.OddMeta | capture.Mistyped | capture.BadHandshake | capture.ResultDefects
	if e.Kind == capture.KindInvalid || e.ID == capture.NullID {
		return capture.Event{Kind: capture.KindOpaque, From: m.From}
	}
	// Some SDKs write the id last, so a cut message without one is no notification.
	if e.Kind == capture.KindNotification && !strings.HasPrefix(e.Method, "notifications/") {
		e.Kind = capture.KindRequest
	}
	return e
}

// message collects the members of one JSON-RPC message, in any order.
type message struct {
	capture.Event
	// target and reason are a cancellation's.
	target capture.ID
	reason string
	// resultType and status say whether a result, or a task, is finished.
	resultType, status string
	// bringsInput says that a request continues one whose result asked for input.
	bringsInput bool
	// outlines, stateless and client are those of its Digester.
	outlines, stateless bool
	client              capture.SDK
	shape               resultShape
	// versioned says that it names JSON-RPC 2.0, and failed that it has an error object.
	versioned, failed bool
	form              form
	handshake         handshake
}

func (m *message) read(w *jsonwalk.Walker) {
	if !w.Object() {
		return
	}
	for w.More() {
		switch string(w.Name()) {
		case "jsonrpc":
			m.versioned = string(w.Bytes()) == "2.0"
		case "id":
			m.ID = ReadID(w)
		case "method":
			m.form.method = byte(w.Kind())
			m.Method = w.Word()
		case "params":
			m.form.hasParams = true
			m.params(w)
		case "result":
			m.form.result = byte(w.Kind())
			m.outcome(w)
		case "error":
			m.form.failure = byte(w.Kind())
			m.failure(w)
		default:
			m.form.hasUnknownMember = true
			w.Skip()
		}
	}
}

func (m *message) params(w *jsonwalk.Walker) {
	for ok := w.Object(); ok && w.More(); {
		name := w.Name()
		switch string(name) {
		case "name":
			m.Name = w.Word()
		case "arguments", "uri":
			if value := w.Raw(); m.outlines {
				m.Arguments = capture.OutlineOf(value)
			}
		case "requestId":
			m.target = ReadID(w)
		case "reason":
			m.reason = Clip(w.Bytes())
		case "progressToken":
			m.Token = capture.Secret(ReadID(w))
		case "protocolVersion":
			m.Protocol = w.Word()
		case "clientInfo":
			m.handshake.client, _ = peer(w)
		case "_meta":
			m.meta(w)
		case "inputResponses", "requestState":
			m.bringsInput = true
			w.Skip()
		default:
			m.taskMember(name, w)
		}
	}
}

func (m *message) meta(w *jsonwalk.Walker) {
	for ok := w.Object(); ok && w.More(); {
		name := w.Name()
		m.form.checkReservedKey(name, w)
		switch string(name) {
		case "progressToken":
			m.Token = capture.Secret(ReadID(w))
		case "io.modelcontextprotocol/protocolVersion":
			m.Protocol = w.Word()
		case "io.modelcontextprotocol/clientInfo", "io.modelcontextprotocol/serverInfo":
			m.Peer, _ = peer(w)
		default:
			w.Skip()
		}
	}
}

func (m *message) outcome(w *jsonwalk.Walker) {
	for ok := w.Object(); ok && w.More(); {
		name := w.Name()
		m.shape.noteMember(name, w)
		switch string(name) {
		case "content":
			m.handshake.hasContent = true
			m.shape.ofCall.readList(w, (*defects).readBlock)
		case "tools":
			m.shape.ofList.readList(w, (*defects).readTool)
		case "protocolVersion":
			m.handshake.note(hasVersion, w.Kind() == '"')
			m.Protocol = w.Word()
		case "serverInfo":
			var isWhole bool
			m.handshake.server, isWhole = peer(w)
			m.handshake.note(hasServer, isWhole)
		case "capabilities":
			m.handshake.note(hasCapabilities, hasValidCapabilities(w))
		case "contents", "structuredContent", "messages":
			m.handshake.hasContent = true
			w.Skip()
		case "instructions":
			m.handshake.hasOddInstructions = w.Kind() != '"'
			w.Skip()
		case "_meta":
			m.form.meta = byte(w.Kind())
			m.meta(w)
		case "resultType":
			m.resultType = w.Word()
		case "task":
			m.task(w)
		default:
			m.taskMember(name, w)
		}
	}
}

// task reads the handle that stands in for a result:
//
//	{"task":{"taskId":"786512e2","status":"working"}}
func (m *message) task(w *jsonwalk.Walker) {
	for ok := w.Object(); ok && w.More(); {
		m.taskMember(w.Name(), w)
	}
}

// taskMember reads a member that may describe a task, and skips any other.
func (m *message) taskMember(name []byte, w *jsonwalk.Walker) {
	switch string(name) {
	case "taskId":
		m.Task = capture.Secret(Clip(w.Bytes()))
	case "status":
		m.status = w.Word()
	default:
		w.Skip()
	}
}

// unfinished returns the flags of a result or a task status that does not end its call.
func (m *message) unfinished() capture.Flags {
	switch {
	case m.resultType == "input_required":
		return capture.InputRequired
	case m.Task != "" && m.status == "input_required":
		return capture.TaskRunning | capture.InputRequired
	case m.Task != "" && m.status == "working":
		return capture.TaskRunning
	}
	return 0
}

func (m *message) failure(w *jsonwalk.Walker) {
	if !w.Object() {
		return
	}
	m.failed = true
	for w.More() {
		switch string(w.Name()) {
		case "code":
			m.Code = m.form.readCode(w)
		case "message":
			m.form.text = byte(w.Kind())
			m.Text = Clip(w.Bytes())
		default:
			w.Skip()
		}
	}
}

func (m *message) event() capture.Event {
	e := capture.Event{From: m.From, ID: m.ID, Method: m.Method}
	if HasName(m.Method) {
		e.Name = m.Name
	}
	switch {
	case !m.versioned || (m.Method == "" && m.form.result == 0 && !m.failed):
		return m.invalid()
	case m.Method != "" && m.From == capture.Server && (m.form.result == '{' || m.failed):
		// A server that copies the request and adds its result has sent neither a request nor an answer.
		return m.invalid()
	case m.Method == "":
		m.response(&e)
	case m.Method == "notifications/cancelled":
		e.Kind = capture.KindCancel
		e.ID = m.target
		e.Text = m.reason
	case m.Method == "notifications/progress":
		e.Kind = capture.KindProgress
		e.ID = ""
		e.Token = m.Token
	case !m.ID.Known():
		e.Kind = capture.KindNotification
		e.ID = ""
		if strings.HasPrefix(m.Method, "notifications/tasks") {
			e.Task = m.Task
			e.Flags = m.unfinished()
		}
	default:
		m.request(&e)
	}
	return e
}

// invalid returns the event of what is no JSON-RPC message. Where nothing shows that it was meant as one,
// it may be a tool's bare result, whose members "id" and "method" are its own data.
func (m *message) invalid() capture.Event {
	e := capture.Event{Kind: capture.KindInvalid, From: m.From}
	if m.versioned || !m.form.hasStrangeMember() {
		e.ID = m.ID
		e.Method = m.Method
	}
	return e
}

func (m *message) request(e *capture.Event) {
	e.Kind = capture.KindRequest
	e.Arguments = m.Arguments
	e.Token = m.Token
	e.Peer = m.Peer
	if m.Method == "initialize" {
		e.Peer = cmp.Or(m.handshake.client, m.Peer)
	}
	e.Protocol = m.Protocol
	if strings.HasPrefix(m.Method, "tasks/") {
		e.Task = m.Task
	} else if m.bringsInput && m.From == capture.Client {
		e.Flags = capture.FollowUp
	}
}

func (m *message) response(e *capture.Event) {
	e.ID = cmp.Or(e.ID, capture.NullID)
	e.Flags = m.form.flags(m.client)
	if m.failed {
		e.Kind = capture.KindError
		e.Code = m.Code
		e.Text = m.Text
		return
	}
	e.Kind = capture.KindResult
	e.Peer = m.Peer
	// A member serverInfo may be a tool's own data.
	if m.handshake.seen&(hasVersion|hasCapabilities) != 0 && !m.handshake.hasContent {
		e.Peer = cmp.Or(m.handshake.server, m.Peer)
	}
	e.Protocol = m.Protocol
	e.Task = m.Task
	e.Flags |= m.unfinished()
	if m.From == capture.Server {
		e.Flags |= m.shape.flags(m.stateless)
	}
	hasOddMeta := m.form.meta != 0 && m.form.meta != '{'
	// The result of server/discover has a resultType, and other members.
	if (m.handshake.isBad() || (hasOddMeta && m.Protocol != "")) && m.resultType == "" {
		e.Flags |= capture.BadHandshake
	}
}

// HasName reports whether a method's name parameter is a tool's or a prompt's.
// For other methods the same place can hold a resource URI or an argument.
func HasName(method string) bool { return method == "tools/call" || method == "prompts/get" }

// MayStayOpen reports whether a healthy server may leave a request of this method unanswered for any time.
func MayStayOpen(method string) bool {
	return method == "subscriptions/listen" || method == "tasks/result"
}

// ReadID reads the next value as a JSON-RPC id.
func ReadID(w *jsonwalk.Walker) capture.ID {
	switch w.Kind() {
	case '"':
		return capture.StringID(Clip(w.Bytes()))
	case '0':
		return NumberID(w.Bytes())
	}
	w.Skip()
	return capture.NullID
}

// NumberID returns the ID of a JSON number. 3.0 and 3e0 are 3 to every client,
// while integers past 2^53 keep all their digits.
func NumberID(number []byte) capture.ID {
	if bytes.ContainsAny(number, ".eE") {
		if f, err := strconv.ParseFloat(string(number), 64); err == nil && f > -1e21 && f < 1e21 {
			return capture.ID(strconv.FormatFloat(f, 'f', -1, 64))
		}
	}
	return capture.ID(Clip(number))
}

// Clip returns as much of a free text as is worth keeping.
func Clip(text []byte) string { return string(text[:min(len(text), limit.Text)]) }
