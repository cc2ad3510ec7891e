package har

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"mcpaudit/internal/jsonwalk"
	"mcpaudit/internal/wire"
)

// entry is what is used of a HAR entry, as the recorder wrote it.
type entry struct {
	brief
	// problem says why the entry could not be read.
	problem string

	started  string
	request  wire.Request
	postData content
	// headers counts all that the response had.
	headers int
	header  wire.Header
	// date is the response's Date header.
	date      string
	overHTTP1 bool
	content   content
	// listed is Chrome's _eventSourceMessages.
	listed []listedEvent
	// evidence is the _evidence of mcpaudit's own HARs.
	evidence []byte
	// hash is its [entry.identity].
	hash uint64
}

// brief is the part of an entry whose meaning depends on the recorder.
type brief struct {
	number int
	// exchange is its [entry.exchangeIdentity].
	exchange  uint64
	time      span
	timings   timings
	responded bool
	status    int
	bodySize  int
	// headersSize is that of the response as it was sent, whatever a sanitiser has made of its values.
	headersSize int
	// failure is _error or _failureText, and state is Charles's _charlesStatus.
	failure, state string
}

// span is a duration in a HAR, where -1 and a missing field both mean unknown.
type span struct {
	time.Duration
	known bool
}

type timings struct {
	blocked, dns, connect, send, wait, receive span
	// empty says that the object has no member at all.
	empty bool
}

type content struct {
	// quoted is the text as a JSON string, or nil if there is none.
	quoted         []byte
	size           int
	mimeType, file string
	base64         bool
	// commented says that a comment stands where the text may have been.
	commented bool
}

type listedEvent struct {
	time     float64
	name, id string
	quoted   []byte
}

func (e *entry) read(w *jsonwalk.Walker, text *[]byte, headers *headerReader) {
	e.bodySize = -1
	e.content.size = -1
	for ok := w.Object(); ok && w.More(); {
		switch string(w.Name()) {
		case "startedDateTime":
			e.started = w.String()
		case "time":
			e.time = readSpan(w)
		case "timings":
			e.timings.read(w)
		case "request":
			e.readRequest(w, text, headers)
		case "response":
			e.readResponse(w, text, headers)
		case "_eventSourceMessages":
			for ok := w.Array(); ok && w.More(); {
				e.listed = append(e.listed, readListed(w, text))
			}
		case "_error":
			e.failure = cmp.Or(e.failure, w.Word())
		case "_wasAborted":
			if string(w.Bytes()) == "true" && e.failure == "" {
				e.failure = aborted
			}
		case "_clientAddress":
			e.request.Address = w.Word()
		case "_evidence":
			e.evidence = hold(text, w.Raw())
		default:
			w.Skip()
		}
	}
}

func (e *entry) readRequest(w *jsonwalk.Walker, text *[]byte, headers *headerReader) {
	for ok := w.Object(); ok && w.More(); {
		switch string(w.Name()) {
		case "method":
			e.request.Verb = w.Word()
		case "url":
			e.request.URL = w.Word()
		case "headers":
			headers.read(w, &e.request.Header)
		case "postData", "_content":
			e.postData.read(w, text)
		default:
			w.Skip()
		}
	}
}

func (e *entry) readResponse(w *jsonwalk.Walker, text *[]byte, headers *headerReader) {
	e.responded = w.Object()
	for e.responded && w.More() {
		switch string(w.Name()) {
		case "status":
			e.status = w.Int()
		case "headers":
			e.headers = headers.read(w, &e.header)
			e.date = headers.date
		case "httpVersion":
			version := w.Bytes()
			e.overHTTP1 = bytes.HasPrefix(version, []byte("HTTP/1")) || bytes.HasPrefix(version, []byte("http/1"))
		case "content":
			e.content.read(w, text)
		case "headersSize":
			e.headersSize = w.Int()
		case "bodySize":
			e.bodySize = w.Int()
		case "_error", "_failureText":
			if failure := w.Word(); failure != "" {
				e.failure = failure
			}
		case "_charlesStatus":
			e.state = w.Word()
		default:
			w.Skip()
		}
	}
}

func (c *content) read(w *jsonwalk.Walker, text *[]byte) {
	for ok := w.Object(); ok && w.More(); {
		switch string(w.Name()) {
		case "text":
			if raw := w.Raw(); bytes.HasPrefix(raw, []byte(`"`)) {
				c.quoted = hold(text, raw)
			}
		case "size":
			c.size = w.Int()
		case "mimeType":
			c.mimeType = w.Word()
		case "encoding":
			c.base64 = strings.EqualFold(w.Word(), "base64")
		case "_file":
			c.file = w.String()
		case "comment":
			c.commented = len(w.Bytes()) > 0
		default:
			w.Skip()
		}
	}
}

func readListed(w *jsonwalk.Walker, text *[]byte) (e listedEvent) {
	for ok := w.Object(); ok && w.More(); {
		switch string(w.Name()) {
		case "time":
			e.time, _ = w.Float()
		case "eventName":
			e.name = w.Word()
		case "eventId":
			e.id = w.String()
		case "data":
			if raw := w.Raw(); bytes.HasPrefix(raw, []byte(`"`)) {
				e.quoted = hold(text, raw)
			}
		default:
			w.Skip()
		}
	}
	return e
}

func (t *timings) read(w *jsonwalk.Walker) {
	ok := w.Object()
	t.empty = ok
	for ok && w.More() {
		t.empty = false
		switch string(w.Name()) {
		case "blocked":
			t.blocked = readSpan(w)
		case "dns":
			t.dns = readSpan(w)
		case "connect":
			t.connect = readSpan(w)
		case "send":
			t.send = readSpan(w)
		case "wait":
			t.wait = readSpan(w)
		case "receive":
			t.receive = readSpan(w)
		default:
			w.Skip()
		}
	}
}

// longestSpan keeps the sum of an entry's timings from overflowing.
const longestSpan = 365 * 24 * time.Hour

func readSpan(w *jsonwalk.Walker) span {
	text := w.Bytes()
	if bytes.HasPrefix(text, []byte("-")) {
		return span{}
	}
	if duration, ok := plainMilliseconds(text); ok {
		return span{duration, true}
	}
	ms, ok := jsonwalk.ParseFloat(text)
	if !ok || ms > float64(longestSpan/time.Millisecond) {
		return span{}
	}
	return span{time.Duration(ms * float64(time.Millisecond)), true}
}

// plainMilliseconds reads a number such as 6.465673446655273. An entry has six of them, and reading each as a
// float takes several times as long.
func plainMilliseconds(text []byte) (time.Duration, bool) {
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	if len(whole) == 0 || len(whole) > len("999999999") {
		return 0, false
	}
	var total time.Duration
	for _, digit := range whole {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		total = total*10 + time.Duration(digit-'0')*time.Millisecond
	}
	units := [...]time.Duration{1e5, 1e4, 1e3, 100, 10, 1}
	for place, digit := range fraction {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		if place < len(units) {
			total += time.Duration(digit-'0') * units[place]
		}
	}
	return total, true
}

// hold copies data to the end of text, and returns the copy.
func hold(text *[]byte, data []byte) []byte {
	start := len(*text)
	*text = append(*text, data...)
	return (*text)[start:]
}
