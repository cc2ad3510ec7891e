package record

import (
	"bytes"
	"cmp"
	"errors"
	"hash/maphash"
	"io"
	"net/http"
	"slices"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/coding"
	"mcpaudit/internal/limit"
	"mcpaudit/internal/record/journal"
	"mcpaudit/internal/redact"
	"mcpaudit/internal/wire"
)

// leg journals one exchange. Evidence is read from the bytes as they are, and
// only then redacted, so that a verdict does not depend on --reveal. Without
// that flag no byte of a body is written.
type leg struct {
	journal *journal.Journal
	watch   *watch
	number  int
	reveal  bool
	// session is the session id, which is masked where another value repeats it.
	session capture.Secret
	// credentials are those of any exchange, MCP or not, for the headers that are written.
	credentials wire.Credentials
	// ids and preflights are those of all exchanges.
	ids        *seenIDs
	preflights *preflights
	// ownFault says that the recorder may have caused the exchange's failure.
	ownFault bool

	exchange wire.Exchange
	// mayBeMCP says that the exchange is open. Other traffic can be a token exchange or a login.
	mayBeMCP bool
	// preflight is its request, if that is a browser's for a POST of MCP, until its response comes.
	preflight   *wire.Request
	decoder     *coding.Decoder
	started, at capture.Time
	lines       []byte
}

func (r *Recorder) openLeg(at capture.Time, request *http.Request, body []byte, cut bool) *leg {
	l := &leg{journal: r.journal, watch: r.watch, number: int(r.legs.Add(1)), reveal: r.config.Reveal, started: at, at: at}
	l.ids = &r.ids
	l.preflights = &r.preflights
	l.exchange.Emit = l.emit

	sent := wire.Request{Verb: request.Method, URL: request.URL.String(), Header: wireHeader(request.Header)}
	sent.Body, sent.BodyCut = body, cut
	if encoding := sent.Header.ContentEncoding; coding.IsEncoded(encoding) {
		plain, intact := coding.DecodeAll(encoding, body, limit.Record)
		sent.Body, sent.BodyCut = plain, cut || !intact
	}

	l.credentials.SetRequest(&sent)
	l.ids.events.Add(capture.Secret(sent.Header.LastEventID))
	l.note(&note{Request: requestHead(request, l.maskEchoes, l.reveal), Rebuilt: !l.reveal})
	// Some clients put MCP's headers on their OAuth requests too.
	speaksRPC := bytes.Contains(sent.Body, []byte(`"jsonrpc"`))
	if len(body) == 0 || speaksRPC || strings.Contains(sent.Header.Accept, capture.EventStream) {
		l.mayBeMCP = l.exchange.Open(l.number, l.stamp(), &sent)
	}
	l.preflights.see(&sent)
	if sent.AsksToPostMCP() {
		l.preflight = &sent
	}
	if l.reveal {
		for part := range slices.Chunk(sent.Body, maxPiece) {
			l.note(&note{Sent: pieceOf(part)})
		}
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

// sizeOf returns the length of headers as HTTP/1.1 sends them. Their redacted values no longer show it.
func sizeOf(header http.Header) int {
	size := 0
	for name, values := range header {
		for _, value := range values {
			size += len(name) + len(": ") + len(value) + len("\r\n")
		}
	}
	return size
}

func (l *leg) headers(at capture.Time, response *http.Response) {
	l.at = at
	h := wireHeader(response.Header)
	headersSize := sizeOf(response.Header)
	h.Oddities |= wire.OddityOfSize(headersSize)
	if l.mayBeMCP {
		l.exchange.Headers(l.stamp(), response.StatusCode, &h)
	}
	l.settlePreflight(response.StatusCode, &h)
	readsBody := l.mayBeMCP || l.reveal
	if readsBody && coding.IsEncoded(h.ContentEncoding) {
		l.decoder = coding.NewDecoder(h.ContentEncoding, l.decoded)
	}
	l.credentials.AddHeader(&h)
	head := responseHead(response, l.session, l.maskEchoes, l.reveal)
	head.HeadersSize = int64(headersSize)
	l.note(&note{Response: head, Omitted: !readsBody && response.ContentLength != 0})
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
	if l.reveal && len(data) > 0 {
		l.note(&note{Received: pieceOf(data)})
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

func (l *leg) end(at capture.Time, end capture.End, cause error) {
	l.at = at
	ending := wire.Ending{End: end}
	if cause != nil {
		ending.Text = cause.Error()
	}
	if l.decoder != nil {
		// A body that merely stops early was decoded as far as it came.
		err := l.decoder.Close()
		if l.mayBeMCP && coding.IsCorrupt(err) {
			l.exchange.Undecodable(l.stamp())
		} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			ending.Body = capture.BodyPartial
		}
	}
	if l.preflight != nil {
		l.openUnsent(l.preflight)
		l.mayBeMCP = true
	}
	if l.mayBeMCP {
		l.exchange.End(l.stamp(), ending)
	}
	shown := redact.Policy{Reveal: l.reveal}.Text(ending.Text)
	l.note(&note{End: end, Error: shown, Omitted: ending.Body != capture.BodyComplete})
	l.commit()
}

func (l *leg) maskEchoes(value string) string {
	return l.ids.mask(l.credentials.Mask(value))
}

func (l *leg) stamp() wire.Stamp { return wire.Stamp{Time: l.at, Record: l.number} }

// argumentsSeed is random and never stored, so that a recording tells arguments apart and confirms no guess at them.
var argumentsSeed = maphash.MakeSeed()

func (l *leg) emit(e capture.Event) {
	if l.ownFault && (e.Kind == capture.KindHeaders || e.Kind == capture.KindEnd) {
		e.Means = capture.MeansRecorderFault
	}
	if !l.reveal {
		l.session = cmp.Or(e.Session, l.session)
		l.ids.learn(&e)
		e.Trace = l.ids.mask(e.Trace)
		e.ID = l.ids.sessions.MaskID(e.ID)
		session := l.session
		if session == "" {
			session = l.ids.sessions.Within(e.URL, e.Method, e.Name, e.Peer, e.Agent)
		}
		arguments := e.Arguments
		e = redact.Policy{}.Knowing(session).Event(e)
		e.Arguments = arguments.Tagged(maphash.Comparable(argumentsSeed, arguments))
	}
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
		l.journal.Append(l.lines)
	}
	l.lines = l.lines[:0]
	if cap(l.lines) > 4*maxPiece {
		l.lines = nil
	}
}
