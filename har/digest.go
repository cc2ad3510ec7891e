package har

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/jsonwalk"
	"mcpaudit/internal/sse"
	"mcpaudit/internal/wire"
)

// digest is an entry with its bodies reduced to events. Nothing in it depends on
// the recorder, whose name may come only after the entries.
type digest struct {
	brief
	// leg is its own number, or that of an earlier entry for the same exchange.
	leg   int
	start capture.Time
	// queued is the wait for a connection, if the recorder is one that leaves it out.
	queued queueWait
	// wholeSeconds says that start was cut to a second.
	wholeSeconds bool
	// verb is the request's method. The others are the response's headers.
	verb, contentType, warning string
	// length is Content-Length, or 0, and size is content.size, or -1.
	length, size int
	// attached says that the body is in a file, and issues that the response starts a session.
	attached, issues bool
	// empty says that Content-Length is 0 and the entry agrees, so no recorder has dropped the body.
	empty bool
	// events have no times yet, but for those that the entry lists with one.
	events []capture.Event
	// body is what the entry holds of the response, whatever that may mean.
	body capture.Body
	// bytes is the length of the response's text, or -1 if it has none.
	bytes int
	// certain says that it shows a sure sign of MCP. A stream whose events are
	// hidden may be the legacy transport's, but is not known to be.
	certain bool
	// refusal is the body of a failing status.
	refusal string
	// unsent says that it is a preflight that failed, and stands for the POST, and blocked that CORS was the reason.
	unsent, blocked bool
	// forbidsCookies says that it is a preflight that fails only a POST with cookies.
	forbidsCookies bool
	// withheld says that CORS keeps its 202 from the page.
	withheld bool
}

func (d *digest) streamed() bool { return d.contentType == capture.EventStream }

// delimited reports whether Content-Length shows that the whole body came.
func (d *digest) delimited() bool {
	return d.empty || (d.length > 0 && max(d.bytes, d.size) >= d.length)
}

// digest fills d from e and its request's body. It reports false for an entry that is not MCP.
func (t *translator) digest(e *entry, d *digest, sent []byte) bool {
	x := &t.exchange
	x.EventTime = nil
	t.events = t.events[:0]
	at := wire.Stamp{Record: d.number}
	if e.request.AsksToPostMCP() && (d.status <= 0 || d.forbidsCookies || !e.request.IsAllowedBy(d.status, &e.header)) {
		e.request = *e.request.UnsentPost()
		d.unsent = true
		d.blocked = d.status > 0 && !wire.IsOutage(d.status)
	}
	if d.blocked {
		e.header = wire.Header{}
		d.status = 0
	}
	e.request.Body = sent
	e.request.BodyCut = len(e.request.Body) == 0 || int(e.request.Header.Length) > len(e.request.Body)
	if e.header.ContentType == "" && d.status > 0 && (e.headers == 0 || e.content.mimeType == capture.EventStream) {
		// Some sanitisers drop the headers, and leave the type in the content.
		e.header.ContentType = cmp.Or(wire.MediaType(e.content.mimeType), capture.TypeUnknown)
	}
	d.verb = e.request.Verb
	d.contentType = e.header.ContentType
	d.warning = e.header.Warning
	d.length = int(e.header.Length)
	d.size = e.content.size
	d.attached = e.content.file != ""
	d.issues = e.header.Session != "" && e.request.Header.Session == ""
	if d.verb == "GET" && d.streamed() {
		e.request.Header.Accept = capture.EventStream
	}
	if !x.Open(d.number, at, &e.request) {
		return false
	}
	t.credentials.AddRequest(&e.request)
	d.bytes = -1
	if d.status > 0 {
		e.header.Oddities |= wire.OddityOfSize(e.headersSize)
		// Retry-After may be a date.
		x.Headers(wire.Stamp{Time: d.start.Add(d.time.Duration), Record: d.number}, d.status, &e.header)
		t.response(e, d, at)
	}
	d.events = t.events
	d.certain = x.IsMCP()
	d.withheld = d.status == http.StatusAccepted && x.IsBlocked()
	return true
}

func (t *translator) response(e *entry, d *digest, at wire.Stamp) {
	x := &t.exchange
	body, ok := t.text(&e.content)
	if ok {
		d.bytes = len(body)
	}
	// Sizes are of the encoded body where there is an encoding.
	size := max(d.size, d.length)
	isKnownToHaveOne := size > 0 || e.content.commented || (d.attached && !ok)
	d.empty = e.header.SaysEmpty && len(body) == 0 && !isKnownToHaveOne
	switch {
	case d.empty:
		d.body = capture.BodyComplete
	case len(body) == 0 && isKnownToHaveOne:
		d.body = capture.BodyNotCaptured
	case len(body) == 0 && size < 0:
		d.body = capture.BodyBlank
	case len(body) < d.size && e.header.ContentEncoding == "" && !t.wholeJSON(d, body):
		d.body = capture.BodyPartial
	}
	if len(body) == 0 && len(e.listed) > 0 && d.streamed() {
		t.listed(e.listed, d)
		return
	}
	if d.streamed() && len(e.listed) > 0 && len(e.listed) == countEvents(body) {
		x.EventTime = func(n int) capture.Time { return epoch(e.listed[n].time) }
	}
	// A byte order mark that the recorder misread would hide the first field.
	x.Chunk(at, bytes.TrimPrefix(body, []byte("\u00ef\u00bb\u00bf")))
	ending := wire.Ending{End: capture.EndEOF, Body: d.body}
	x.Flush(at, &ending)
	d.body = ending.Body
	d.refusal = ending.Text
}

// wholeJSON reports whether a body that is shorter than its size is whole all the
// same, as where the size counts bytes before some re-encoding.
func (t *translator) wholeJSON(d *digest, body []byte) bool {
	if d.streamed() {
		return false
	}
	t.check.Reset(body)
	t.check.Skip()
	return t.check.Err() == nil
}

func countEvents(body []byte) (n int) {
	var parser sse.Parser
	parser.Feed(body, func(e *sse.Event) {
		if e.HasData {
			n++
		}
	})
	return n
}

// listed takes a stream from Chrome's list of its events, where the text is missing.
func (t *translator) listed(events []listedEvent, d *digest) {
	accounted, lastID := 0, ""
	d.body = capture.BodyComplete
	for _, listed := range events {
		at := wire.Stamp{Time: epoch(listed.time), Record: d.number}
		// The id is repeated on every later event that has none.
		e := sse.Event{HasData: true}
		if listed.id != lastID {
			e.ID = listed.id
			e.HasID = true
			lastID = listed.id
			accounted += len("id: \r\n") + len(e.ID)
		}
		if listed.name != "message" {
			e.Name = listed.name
		}
		if listed.quoted == nil {
			d.body = capture.BodyNotCaptured
			t.collect(capture.Event{
				Kind: capture.KindOpaque, Time: at.Time, Record: d.number, Leg: d.number, EventID: capture.Secret(e.ID),
			})
			continue
		}
		t.buffer = jsonwalk.Unquote(t.buffer[:0], listed.quoted)
		e.Data = t.buffer
		accounted += len("event: \r\ndata: \r\n\r\n") + len(listed.name) + len(e.Data)
		t.exchange.Event(at, &e)
	}
	// What is left over may be comments, or an unfinished answer.
	if d.body == capture.BodyComplete && d.size-accounted >= len(`data:{"jsonrpc":"2.0","id":1,"result":{}}`) {
		d.body = capture.BodyPartial
	}
}

func epoch(seconds float64) capture.Time {
	if seconds <= 0 || seconds > 7e9 {
		return capture.Time{}
	}
	return capture.At(time.UnixMicro(int64(seconds * 1e6)))
}

// text returns a body, valid until the next call, and whether the entry has it.
func (t *translator) text(c *content) ([]byte, bool) {
	if c.file != "" && len(c.quoted) <= len(`""`) {
		return t.attached(c.file)
	}
	if c.quoted == nil {
		return nil, false
	}
	t.buffer = jsonwalk.Unquote(t.buffer[:0], c.quoted)
	if !c.base64 {
		return t.buffer, true
	}
	var err error
	t.decoded, err = base64.StdEncoding.AppendDecode(t.decoded[:0], t.buffer)
	if err != nil {
		// A sanitiser may have put its own words in the text's place.
		c.commented = true
		return nil, false
	}
	return t.decoded, true
}

// attached reads a body from Options.Files, which refuses any path that leaves it.
func (t *translator) attached(name string) ([]byte, bool) {
	if t.opts.Files == nil {
		t.detached = true
		return nil, false
	}
	file, err := t.opts.Files.Open(strings.TrimPrefix(name, "./"))
	if err != nil {
		t.detached = true
		return nil, false
	}
	defer file.Close()
	body, err := io.ReadAll(io.LimitReader(file, int64(t.opts.MaxRecord)+1))
	if err != nil || len(body) > t.opts.MaxRecord {
		t.source.Skip("entry %d: an attached body is damaged, or larger than the limit of %d bytes (--max-record)",
			t.source.Records, t.opts.MaxRecord)
		return nil, false
	}
	return body, true
}
