package eventlog

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/jsonwalk"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// events turns the events of one process into facts, whether they were written as such or mapped.
type events struct {
	stream   *dialect.Stream
	coverage coverage
	clients  map[string]*client
	// order has them as they came.
	order []*client
	// key is room for the key of a client.
	key []byte
	// fields is room for those of the current event.
	fields fields
	words  jsonwalk.Walker
	// url is the latest event's.
	url address
	// time is the latest event's, as written and as text.
	time struct {
		raw  []byte
		text string
	}
}

// address is a URL, and what events keep of it.
type address struct {
	whole, endpoint string
	route           capture.Secret
}

func newEvents(s *dialect.Stream) *events { return &events{stream: s, clients: map[string]*client{}} }

// take states what one event says.
func (r *events) take(kind string, f *fields) {
	kind = strings.ToLower(kind)
	c := r.clientOf(f)
	switch kind {
	case "logger":
		r.logger(c, f)
		return
	case "session_delete":
		r.sessionDelete(c, f)
		return
	}
	if at := r.timeOf(f); at != "" {
		r.stream.StampOn(&c.timeline, at)
	}
	e := capture.Event{ID: lines.ID(f.id)}
	switch kind {
	case "request":
		r.request(&e, f)
	case "headers":
		r.headers(&e, f)
	case "progress":
		e.Kind = capture.KindProgress
	case "response":
		r.response(&e, f)
	case "dropped":
		r.dropped(&e, f)
	case "leg_end":
		r.legEnd(&e, f)
	case "transport_error":
		r.transportError(&e, f)
	case "cancel":
		e.Kind = capture.KindCancel
		e.From = capture.Client
		e.Text = r.word(f.reason)
	case "settled":
		r.settled(&e, f)
	default:
		r.stream.Note("Some lines have an mcp_event that this version does not know. `mcpaudit validate` lists them.")
		e.Kind = capture.KindOpaque
	}
	if e.Kind == 0 {
		return
	}
	r.coverage.add(kind)
	r.locate(&e, f)
	place := c.tick.place(r.stream.Here(), e.Kind)
	c.last = r.stream.Here()
	c.lastIsEnd = e.Kind == capture.KindEnd
	e.Record = place.Line
	e.Time = place.Time
	r.laneOf(c, &e).Emit(e.From, e)
}

// timeOf returns the text of an event's time, which in a busy log is often that of the event before.
func (r *events) timeOf(f *fields) string {
	if !bytes.Equal(f.time, r.time.raw) {
		r.time.raw = append(r.time.raw[:0], f.time...)
		r.time.text = lines.Scalar(f.time)
	}
	return r.time.text
}

// locate gives an event its session and its server's URL.
func (r *events) locate(e *capture.Event, f *fields) {
	if url := r.word(f.url); url != r.url.whole {
		r.url = address{url, wire.Endpoint(url), wire.QueryRoute(url)}
	}
	e.Session = capture.Secret(r.word(f.session))
	e.URL = r.url.endpoint
	if e.Session == "" {
		e.Route = r.url.route
	}
}

func (r *events) request(e *capture.Event, f *fields) {
	e.Kind = capture.KindRequest
	e.From = capture.Client
	e.Method = r.word(f.method)
	e.Protocol = r.word(f.protocol)
	if wire.HasName(e.Method) {
		e.Name = r.word(f.name)
	}
}

func (r *events) headers(e *capture.Event, f *fields) {
	e.Kind = capture.KindHeaders
	e.Status = r.number(f.status)
	e.ContentType = capture.TypeUnknown
	if f.contentType != nil {
		e.ContentType = wire.MediaType(r.word(f.contentType))
	}
	if wire.IsFailing(e.Status) {
		// Why it failed is in the body, of which the log has at most the error's code and a known message.
		e.Code = r.number(f.code)
		e.Text = errorText(f.error)
		if e.Text == "" {
			e.Body = capture.BodyNotCaptured
		}
	}
}

func (r *events) response(e *capture.Event, f *fields) {
	e.Kind = capture.KindResult
	e.ID = cmp.Or(e.ID, capture.NullID)
	code := f.code
	if code == nil && bytes.HasPrefix(f.error, []byte("{")) {
		code = lines.Parse(f.error).Raw("code")
	}
	// Some loggers write "error": false.
	text := errorText(f.error)
	if r.word(code) != "" || (text != "" && text != "false") {
		e.Kind = capture.KindError
		e.Code = r.number(code)
		e.Text = text
	}
}

// dropped is something that came on a request's leg, and that clients ignore.
func (r *events) dropped(e *capture.Event, f *fields) {
	switch strings.ToLower(r.word(f.why)) {
	case "unterminated":
		e.Kind = capture.KindResult
		e.Flags = capture.Unfinished
	case "event-name":
		e.Kind = capture.KindResult
		e.Flags = capture.Misnamed
	case "invalid":
		e.Kind = capture.KindInvalid
	default:
		e.Kind = capture.KindOpaque
	}
}

func (r *events) legEnd(e *capture.Event, f *fields) {
	e.Kind = capture.KindEnd
	e.Text = errorText(f.error)
	e.EventID = capture.Secret(r.word(f.lastEventID))
	switch strings.ToLower(r.word(f.end)) {
	case "eof":
		e.End = capture.EndEOF
	case "error":
		e.End = capture.EndError
		r.coverage.namesBreaks = true
	case "client-abort":
		e.End = capture.EndClientAbort
	default:
		e.End = capture.EndEOF | capture.EndError | capture.EndClientAbort
	}
}

func (r *events) transportError(e *capture.Event, f *fields) {
	id := e.ID
	text := errorText(f.error)
	said, known := catalog.TransportError(text)
	if !known {
		said = otherError(text)
	}
	*e = said
	e.ID = cmp.Or(id, said.ID)
	if e.Kind == capture.KindEnd && e.ID == "" {
		r.coverage.unnamedBreak = true
	}
}

// otherError reads an error that no transport is known to report by itself.
func otherError(text string) capture.Event {
	reading, _ := catalog.Read(text)
	switch reading.Fact {
	case catalog.TimedOut, catalog.Closed, catalog.NotSent, catalog.UpstreamFailed, catalog.UpstreamTimedOut:
		// An application may log its calls' errors in the same way.
		return reading.Event()
	}
	// Another SDK's words. With an id it is the end of that request's leg.
	return capture.Event{Kind: capture.KindEnd, End: capture.EndError, Text: text}
}

func (r *events) settled(e *capture.Event, f *fields) {
	switch strings.ToLower(r.word(f.outcome)) {
	case "result":
		e.Means = capture.MeansResult
	case "error":
		e.Means = capture.MeansFailure
		r.coverage.callFailed = true
		// A logger may call every rejection an error, and give its words.
		if said := catalog.CallError(errorText(f.error)); said.Kind == capture.KindSettled {
			said.ID = e.ID
			*e = said
		}
	case "timeout":
		e.Means = capture.MeansTimeout
	case "abort":
		e.Means = capture.MeansAbort
	default:
		r.stream.Skip("outcome is none of result, error, timeout and abort")
		e.Kind = capture.KindOpaque
		return
	}
	e.Kind = capture.KindSettled
}

// sessionDelete has the time of its start, and is written once its status is known. So it is the one line whose
// place in the log says nothing.
func (r *events) sessionDelete(c *client, f *fields) {
	if at := r.timeOf(f); at != "" {
		if t, ok := r.stream.ParseTime(at); ok {
			r.stream.SetTime(c.timeline.Shift(t))
		}
	}
	r.coverage.add("session_delete")
	c.lastIsEnd = false
	here := r.stream.Here()
	leg := r.mainLane(c).Leg(r.stream.NewLeg())
	open := capture.Event{Kind: capture.KindOpen, Verb: http.MethodDelete}
	r.locate(&open, f)
	leg.At(c.tick.placeDelete(here)).Emit(capture.Client, open)
	leg = leg.At(c.tick.placeAfterAll(here))
	leg.Headers("", r.number(f.status), "")
	leg.Ended("", capture.EndEOF, "")
}

func (r *events) logger(c *client, f *fields) {
	if at := r.timeOf(f); at != "" {
		r.stream.StampOn(&c.timeline, at)
	}
	var kinds []string
	// A list that cannot be read declares nothing.
	_ = json.Unmarshal(f.events, &kinds)
	for _, kind := range kinds {
		r.coverage.add(kind)
	}
	if slices.Contains(kinds, "leg_end") {
		r.coverage.namesBreaks = true
	}
	c.starts++
}

// Finish declares what the log shows, which is known only once all of it has been read.
func (r *events) Finish() {
	shows, advice := r.coverage.shows()
	for _, c := range r.order {
		r.doubtLastEnd(c)
		for _, lane := range c.lanes {
			lane.Show(shows)
			lane.SetAdvice(advice)
			if c.crowded {
				// Any line may have been given to another request with its id. That leaves as many
				// unanswered as there were, but perhaps not the one that was cancelled.
				lane.Hide(dialect.Cancels)
			}
		}
	}
}

// doubtLastEnd is for a log that stops in the second in which a leg ended, by a clock that counts no finer. A DELETE
// may have started before that end, and its line be still to come.
func (r *events) doubtLastEnd(c *client) {
	at := c.last.Time
	isWholeSecond := at.Recorded && at.Nano%int64(time.Second) == 0
	if c.lastIsEnd && isWholeSecond && c.tick.hasRequest && at.Nano == r.stream.Last().Nano {
		r.mainLane(c).At(c.tick.placeDelete(c.last)).Unreadable()
	}
}

// errorText reads an error that is a text, or an object with a message.
func errorText(raw []byte) string {
	if bytes.HasPrefix(raw, []byte("{")) {
		return lines.Parse(raw).Str("message")
	}
	return lines.Scalar(raw)
}

func (r *events) number(raw []byte) int {
	digits := r.word(raw)
	if digits == "" {
		return 0
	}
	n, _ := strconv.ParseFloat(digits, 64)
	return int(n)
}

// word is [lines.Scalar] for values that repeat from line to line.
func (r *events) word(raw []byte) string {
	switch {
	case len(raw) == 0:
		return ""
	case raw[0] >= '0' && raw[0] <= '9':
		return r.words.Intern(raw)
	case raw[0] != '"' || bytes.IndexByte(raw, '\\') >= 0:
		return lines.Scalar(raw)
	}
	return r.words.Intern(raw[1 : len(raw)-1])
}
