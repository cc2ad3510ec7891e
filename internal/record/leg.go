package record

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/coding"
	"mcpaudit/internal/limit"
	"mcpaudit/internal/wire"
)

// leg journals one exchange. Evidence is read from the bytes as they are, and
// only then censored, so that a verdict does not depend on --reveal.
type leg struct {
	journal *journal
	watch   *watch
	censor  *censor
	number  int

	exchange wire.Exchange
	// mayBeMCP says that the exchange is open, and keepsBody that the response
	// body is written. Other traffic can be a token exchange or a login.
	mayBeMCP, keepsBody bool
	request             *http.Request
	decoder             *coding.Decoder
	at                  capture.Time
	lines               []byte
}

func (r *Recorder) openLeg(at capture.Time, request *http.Request, body []byte, cut bool) *leg {
	l := &leg{journal: r.journal, watch: r.watch, number: int(r.legs.Add(1)), request: request, at: at}
	l.censor = &censor{off: r.config.Reveal}
	l.exchange.Emit = l.emit
	l.censor.learn(request.URL, request.Header)

	sent := wire.Request{Verb: request.Method, URL: request.URL.String(), Header: wireHeader(request.Header)}
	sent.Body, sent.BodyCut = body, cut
	if encoding := sent.Header.ContentEncoding; coding.IsEncoded(encoding) {
		plain, intact := coding.DecodeAll(encoding, body, limit.Record)
		sent.Body, sent.BodyCut = plain, cut || !intact
	}
	speaksRPC := bytes.Contains(sent.Body, []byte(`"jsonrpc"`))

	l.note(&note{Request: l.censor.request(request)})
	l.keepsBody = speaksRPC
	// Some clients put MCP's headers on their OAuth requests too.
	if len(body) == 0 || speaksRPC || strings.Contains(sent.Header.Accept, capture.EventStream) {
		l.mayBeMCP = l.exchange.Open(l.number, l.stamp(), &sent)
	}
	if l.keepsBody = l.censor.off || l.mayBeMCP && speaksRPC; l.keepsBody {
		for part := range slices.Chunk(l.censor.text(sent.Body), maxPiece) {
			l.note(&note{Sent: pieceOf(part)})
		}
	} else if len(body) > 0 {
		l.note(&note{Omitted: true})
	}
	l.commit()
	return l
}

func wireHeader(header http.Header) (h wire.Header) {
	for name, values := range header {
		for _, value := range values {
			h.Add(name, value)
		}
	}
	return h
}

func (l *leg) headers(at capture.Time, response *http.Response) {
	l.at = at
	h := wireHeader(response.Header)
	l.censor.learn(nil, response.Header)
	l.censor.stream = h.ContentType == capture.EventStream
	if l.mayBeMCP {
		l.exchange.Headers(l.stamp(), response.StatusCode, &h)
		l.keepsBody = l.keepsBody || l.request.ContentLength == 0 && (l.censor.stream || response.StatusCode >= http.StatusBadRequest)
	}
	// A redirect's body repeats its URL.
	l.keepsBody = l.censor.off || l.keepsBody && response.StatusCode/100 != 3
	if coding.IsEncoded(h.ContentEncoding) && (l.mayBeMCP || l.keepsBody) {
		l.decoder = coding.NewDecoder(h.ContentEncoding, l.decoded)
	}
	l.note(&note{Response: l.censor.response(response), Omitted: !l.keepsBody && response.ContentLength != 0})
	l.commit()
}

func (l *leg) chunk(at capture.Time, data []byte) {
	l.at = at
	l.note(&note{Size: len(data)})
	if l.decoder != nil {
		l.decoder.Feed(data)
	} else {
		l.decoded(data)
	}
	l.commit()
}

func (l *leg) decoded(data []byte) {
	if l.mayBeMCP {
		l.exchange.Chunk(l.stamp(), data)
		if mayEndMessage(data) {
			l.exchange.Peek()
		}
	}
	if l.keepsBody {
		l.received(l.censor.body(data, false))
	}
	// A small compressed chunk can hold any amount.
	if len(l.lines) > maxPiece {
		l.commit()
	}
}

// mayEndMessage reports whether a chunk stops where a whole message can, but
// short of the blank line. A journal must show that before the leg has ended.
func mayEndMessage(data []byte) bool {
	data = bytes.TrimSuffix(bytes.TrimSuffix(data, []byte("\n")), []byte("\r"))
	return bytes.HasSuffix(data, []byte("}")) || bytes.HasSuffix(data, []byte("]"))
}

func (l *leg) received(data []byte) {
	if len(data) > 0 {
		l.note(&note{Received: pieceOf(data)})
	}
}

func (l *leg) end(at capture.Time, end capture.End, cause error) {
	l.at = at
	ending := wire.Ending{End: end}
	if cause != nil {
		ending.Text = cause.Error()
	}
	if l.decoder != nil {
		// A body that merely stops early was decoded as far as it came.
		if err := l.decoder.Close(); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			ending.Body = capture.BodyPartial
		}
	}
	l.received(l.censor.body(nil, true))
	if l.mayBeMCP {
		l.exchange.End(l.stamp(), ending)
	}
	l.note(&note{End: end, Error: string(l.censor.text([]byte(ending.Text))), Omitted: ending.Body != capture.BodyComplete})
	l.commit()
}

func (l *leg) stamp() wire.Stamp { return wire.Stamp{Time: l.at, Record: l.number} }

func (l *leg) emit(e capture.Event) {
	l.censor.event(&e, l.keepsBody)
	l.lines = capture.AppendEvent(l.lines, e)
	l.watch.see(&e)
}

func (l *leg) note(n *note) {
	n.Leg = l.number
	l.lines = appendNote(l.lines, l.at, n)
}

// commit writes the lines of one step together.
func (l *leg) commit() {
	if len(l.lines) > 0 {
		l.journal.append(l.lines)
	}
	if l.lines = l.lines[:0]; cap(l.lines) > 4*maxPiece {
		l.lines = nil
	}
}
