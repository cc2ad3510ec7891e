package logs

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mcpaudit/capture"
)

// desktopCalls is what it takes to read the messages of one process whose lines
// are shortened or doubled.
type desktopCalls struct {
	// waiting holds the requests that have no answer or cancellation, and twins
	// the same requests as a second process sent them.
	waiting, twins map[capture.ID]capture.Event
	// nextID is the id that the host will use next: it counts up by one.
	nextID int64
	// lastCancel is the latest cancellation without an id, until its twin has come.
	lastCancel capture.Event
}

func (s *desktopServer) message(payload []byte, from capture.Side) {
	if s.flushClose(); s.ended.Kind != 0 && from == capture.Client && bytes.Contains(payload, []byte("tools/call")) {
		// This call is for a second process, or for one that is gone.
		s.hide(capture.HidesBreaks)
	}
	s.running = true
	for _, e := range s.parse(payload, from) {
		if e = s.here(e); from == capture.Client && !s.fromClient(&e) {
			continue
		}
		if from == capture.Server {
			s.fromServer(&e)
		}
		if s.tell(e); e.Method == "initialize" && s.ended.End == capture.EndError {
			// A process that fails at once is gone before the host has logged its first message.
			exit := s.ended
			exit.Time = s.now.Next()
			s.tell(exit)
		}
	}
}

// fromClient notes a message, and reports whether it is no mere twin. A twin that
// shares its original's fault would only repeat the finding.
func (s *desktopServer) fromClient(e *capture.Event) bool {
	switch {
	case e.Kind == capture.KindRequest:
		if first, ok := s.waiting[e.ID]; ok && first.Method == e.Method && first.Name == e.Name && s.justAfter(first.Time) {
			s.twins[e.ID] = *e
			return false
		}
		if s.waiting == nil {
			s.waiting, s.twins = map[capture.ID]capture.Event{}, map[capture.ID]capture.Event{}
		}
		if n, err := strconv.ParseInt(string(e.ID), 10, 64); err == nil {
			s.nextID = n + 1
		}
		s.waiting[e.ID] = *e
	case e.Kind == capture.KindCancel && e.ID != "":
		delete(s.waiting, e.ID)
		delete(s.twins, e.ID)
	case e.Kind == capture.KindCancel:
		if len(s.twins) > 0 && s.lastCancel.Kind != 0 && s.justAfter(s.lastCancel.Time) {
			s.lastCancel = capture.Event{}
			return false
		}
		s.lastCancel = *e
	}
	return true
}

func (s *desktopServer) fromServer(e *capture.Event) {
	if e.Kind != capture.KindResult && e.Kind != capture.KindError {
		return
	}
	delete(s.waiting, e.ID)
	twin, ok := s.twins[e.ID]
	if refused := e.Kind == capture.KindError && twin.Method == "initialize"; ok && !refused && s.lastCancel.Kind == 0 {
		// One process has answered, and the other may not.
		s.tell(twin)
		s.waiting[e.ID] = twin
		delete(s.twins, e.ID)
	}
	s.relayed(e)
}

var (
	desktopGap = regexp.MustCompile(`^\[\d+ chars truncated\]`)
	// desktopLastID matches an id that is among the last members of a message.
	desktopLastID = regexp.MustCompile(`"id":(-?\d+|"[^"\\]*")(?:,"jsonrpc":"2\.0")?\}$`)
)

// desktopTail is enough of a message's end to hold its id.
const desktopTail = 128

func (s *desktopServer) parse(payload []byte, from capture.Side) []capture.Event {
	if len(payload) == 0 || payload[0] != '{' && payload[0] != '[' {
		return desktopCompact(string(payload), from)
	}
	end := bytes.Index(payload, []byte(" chars truncated]"))
	gap := bytes.LastIndexByte(payload[:max(end, 0)], '[')
	if gap < 1 || !desktopGap.Match(payload[gap:]) {
		return s.salvaged(payload, from)
	}
	head := payload[:gap]
	if m := desktopLastID.FindSubmatch(payload[max(gap, len(payload)-desktopTail):]); m != nil {
		head = slices.Concat([]byte(`{"id":`), m[1], []byte(","), head[1:])
	}
	messages := s.salvaged(head, from)
	if len(messages) == 1 {
		s.restoreID(&messages[0], head)
	}
	return messages
}

// restoreID gives an id to a message that has lost its own to the shortening.
func (s *desktopServer) restoreID(e *capture.Event, head []byte) {
	switch {
	case e.Kind == capture.KindRequest && e.From == capture.Client && e.ID == "":
		e.ID = capture.ID(strconv.FormatInt(s.nextID, 10))
	case e.Kind == capture.KindOpaque && e.From == capture.Server && len(s.waiting) == 1 && bytes.Contains(head, []byte(`"result":`)):
		for id := range s.waiting {
			e.Kind, e.ID, e.Flags = capture.KindResult, id, capture.Inferred
		}
	}
}

// desktopFields matches the compact form. Its groups are the method, the id, the
// word result or error, and what follows that.
var (
	desktopFields = regexp.MustCompile(`^(?:method="([^"]+)" ?)?(?:id=("[^"]*"|\S+) ?)?(?:(result|error)(.*))?`)
	desktopCode   = regexp.MustCompile(`-\d{5}\b`)
)

// desktopCompact reads the form that has no payload: `method="tools/call" id=3 params`.
func desktopCompact(text string, from capture.Side) []capture.Event {
	m := desktopFields.FindStringSubmatch(text)
	e := capture.Event{From: from, Method: m[1], ID: desktopID(m[2])}
	switch {
	case e.Method == "notifications/cancelled":
		e.Kind, e.ID = capture.KindCancel, ""
	case e.Method == "notifications/progress":
		e.Kind = capture.KindProgress
	case e.Method != "" && e.ID.Known():
		e.Kind = capture.KindRequest
	case e.Method != "":
		e.Kind, e.ID = capture.KindNotification, ""
	case m[3] == "result":
		e.Kind = capture.KindResult
	case m[3] == "error":
		e.Kind, e.Text = capture.KindError, strings.Trim(m[4], " (){}=:")
		e.Code, _ = strconv.Atoi(desktopCode.FindString(m[4]))
	default:
		e = capture.Event{Kind: capture.KindOpaque, From: from}
	}
	if e.Kind == capture.KindProgress {
		e.ID = ""
	}
	return []capture.Event{e}
}

func desktopID(text string) capture.ID {
	switch _, err := strconv.ParseFloat(text, 64); {
	case text == "" || text == "null" || text == "undefined":
		return capture.NullID
	case err == nil:
		return idOf([]byte(text))
	}
	return capture.StringID(strings.Trim(text, `"`))
}
