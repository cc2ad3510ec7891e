package accesslog

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/proxy"
)

// Caddy is its log, as JSON or as it is written to a terminal: the access lines, and the complaints of its
// reverse proxy that come before some.
var Caddy = dialect.Dialect{
	Name: "Caddy",
	Docs: docs("What a bare `log` writes. Keep it together with Caddy's own log on stderr, "+
		"which says who broke a stream.", "caddy"),
	Markers: []string{"http.log.access", "http.log.error", caddyAborted},
	Samples: []string{
		`{"level":"info","ts":1798521288.3755932,"logger":"http.log.access","msg":"handled request",` +
			`"request":{"remote_ip":"127.0.0.1","remote_port":"54460","proto":"HTTP/1.1","method":"POST",` +
			`"host":"localhost","uri":"/mcp","headers":{"Mcp-Session-Id":["598f10c2"]}},"bytes_read":125,` +
			`"duration":0.062692804,"size":0,"status":200,"resp_headers":{"Content-Type":["text/event-stream"]}}`,
	},
	Writer:     dialect.Proxy,
	Shows:      showsStatuses | showsBodySizes,
	MayShow:    showsMCPHeaders | showsRequestBodies | dialect.Aborts,
	OutOfOrder: true,
	NoTwins:    true,
	NoBodies:   true,
	New:        newCaddyReader,
}

const caddyAborted = "aborting with incomplete response"

var (
	caddyMembers = members{
		duration:    {"duration"},
		requestSize: {"bytes_read"},
		requestBody: {"request_body"},
		status:      {"status"},
		bodySize:    {"size"},
	}
	caddyRequestMembers = members{
		clientAddress: {"client_ip", "remote_ip", "remote_addr"},
		verb:          {"method"},
		target:        {"uri"},
		httpVersion:   {"proto"},
		host:          {"host"},
	}
	caddyRequestHeaders = members{
		userAgent:   {"User-Agent"},
		accept:      {"Accept"},
		requestID:   {"X-Request-Id"},
		sentSession: {"Mcp-Session-Id"},
		mcpProtocol: {"Mcp-Protocol-Version"},
		mcpMethod:   {"Mcp-Method"},
		mcpName:     {"Mcp-Name"},
		lastEventID: {"Last-Event-Id"},
	}
	caddyResponseHeaders = members{
		contentType:   {"Content-Type"},
		issuedSession: {"Mcp-Session-Id"},
	}
)

// caddyReader pairs each complaint with the access line that follows it.
type caddyReader struct {
	*reader
	complaints []complaint
	// entry is the line under way.
	entry caddyEntry
}

// caddyEntry is a line in either of Caddy's encodings.
type caddyEntry struct {
	time, logger, message string
	fields                *lines.Line
	// request and responseHeaders are among the fields.
	request, responseHeaders *lines.Line
}

// parseCaddyEntry reads JSON, or this with tabs between its parts:
//
//	2026/12/29 05:15:58.494  INFO  http.log.access  handled request  {"request": {...}, "status": 200}
func parseCaddyEntry(line *lines.Line) (caddyEntry, bool) {
	var e caddyEntry
	if line.IsJSON {
		e = caddyEntry{time: line.Str("ts"), logger: line.Str("logger"), message: line.Str("msg"), fields: line}
	} else {
		parts := strings.SplitN(line.String(), "\t", 5)
		if len(parts) < 5 {
			return e, false
		}
		e = caddyEntry{time: parts[0], logger: parts[2], message: parts[3], fields: lines.Parse([]byte(parts[4]))}
	}
	e.request = e.fields.Object("request")
	e.responseHeaders = e.fields.Object("resp_headers")
	return e, e.fields.IsJSON
}

// connectionAndVerb tells a request from most others that are under way.
func (e *caddyEntry) connectionAndVerb() string {
	r := e.request
	return r.Str("remote_ip") + r.Str("remote_addr") + " " + r.Str("remote_port") + r.Str("method")
}

func (e *caddyEntry) responseHeader(name string) string {
	if raw := e.responseHeaders.Raw(name); raw != nil {
		return firstScalar(raw)
	}
	return ""
}

// marksAborts reports whether the line is of a release that logs an aborted response with the duration 0.
// Those that add a Via header do.
func (e *caddyEntry) marksAborts() bool {
	return bytes.Contains(e.responseHeaders.Raw("Via"), []byte(" Caddy"))
}

// complaint is a line in which Caddy says why a response failed.
type complaint struct {
	at capture.Time
	// request is the connection and the method, or "" in Caddy 2.6, which names no request.
	request string
	// midStream says that the headers had been sent, after headerWait.
	midStream  bool
	headerWait time.Duration
	text       string
}

const (
	// maxComplaints bounds those that wait. A restart breaks many streams at once.
	maxComplaints = 1024
	// complaintLead is the longest that one comes before its access line.
	complaintLead = 100 * time.Millisecond
)

func newCaddyReader(s *dialect.Stream) dialect.Reader {
	c := new(caddyReader)
	c.reader = newReader(s, &product{
		parse: c.parse, ending: c.ending,
		advice: "In Caddy, keep the request's headers in the log." + sessionsAreSecrets,
	})
	return c
}

func (c *caddyReader) Read(line *lines.Line) bool {
	entry, ok := parseCaddyEntry(line)
	if !ok {
		return false
	}
	c.entry = entry
	switch {
	case entry.message == caddyAborted:
		c.addComplaint(complaint{midStream: true, text: entry.fields.Str("error")})
	case strings.HasPrefix(entry.logger, "http.log.error"):
		c.addComplaint(complaint{text: entry.message})
	default:
		return strings.HasPrefix(entry.logger, "http.log.access") && c.reader.Read(line)
	}
	// Its words must not pass for those of an MCP client.
	return entry.request.Object("headers").Has("Mcp-Protocol-Version")
}

func (c *caddyReader) addComplaint(next complaint) {
	next.at, _, _ = c.stamps.read(c.stream, c.entry.time)
	next.headerWait, _ = parseDuration(c.entry.fields.Str("duration"), time.Second)
	if c.entry.request.IsJSON {
		next.request = c.entry.connectionAndVerb()
	}
	if len(c.complaints) == maxComplaints {
		c.complaints = slices.Delete(c.complaints, 0, 1)
	}
	c.complaints = append(c.complaints, next)
}

// takeComplaint returns the complaint about a record, if there is one.
func (c *caddyReader) takeComplaint(r *record) (complaint, bool) {
	c.complaints = slices.DeleteFunc(c.complaints, func(old complaint) bool {
		return time.Duration(r.end.Time.Nano-old.at.Nano) > complaintLead
	})
	i := slices.IndexFunc(c.complaints, func(candidate complaint) bool {
		switch {
		case candidate.midStream != r.succeeded():
			return false
		case candidate.request == "":
			return true
		}
		// The streams of HTTP/2 share a connection, and a healthy one may end in between.
		mayBeHealthy := candidate.midStream && r.took > 0 && c.entry.marksAborts()
		return candidate.request == c.entry.connectionAndVerb() && !mayBeHealthy
	})
	if i < 0 {
		return complaint{}, false
	}
	found := c.complaints[i]
	c.complaints = slices.Delete(c.complaints, i, i+1)
	return found, true
}

// parse reads the entry that Read has found to be an access line.
func (c *caddyReader) parse(p *parser, _ *lines.Line) (timing, bool) {
	request := c.entry.request
	requestHeaders := request.Object("headers")
	p.set(timestamp, c.entry.time)
	caddyMembers.read(c.entry.fields, &p.values)
	caddyRequestMembers.read(request, &p.values)
	caddyRequestHeaders.read(requestHeaders, &p.values)
	caddyResponseHeaders.read(c.entry.responseHeaders, &p.values)
	if requestHeaders.IsJSON {
		// All headers are logged, so one that is missing was not sent.
		p.set(sentSession, "")
		p.set(accept, "")
	}
	if request.Has("tls") {
		p.set(scheme, "https")
	}
	return timing{stampsEnd: true, unit: time.Second}, true
}

// https://caddyserver.com/docs/caddyfile/directives/reverse_proxy#the-http-transport
var (
	caddyReadTimeout   = proxy.Timer{Product: "Caddy", Name: "read_timeout", Kind: capture.TimerIdle}
	caddyHeaderTimeout = proxy.Timer{Product: "Caddy", Name: "response_header_timeout", Kind: capture.TimerHeaders}
	caddyDialTimeout   = proxy.Timer{
		Product: "Caddy", Name: "dial_timeout", Default: 3 * time.Second, Kind: capture.TimerConnect,
	}
)

func (c *caddyReader) ending(r *record) ending {
	said, complained := c.takeComplaint(r)
	if r.status == 0 && r.text[duration] == "0" {
		// The "abort" directive closes the connection. For a client that left, Caddy logs how long it had waited.
		return ending{ways: capture.EndError, empty: true, doubtful: true}
	}
	if r.status == statusClientClosed {
		return endingOf499(r)
	}
	if r.status == 0 {
		return leftBeforeHeaders(r)
	}
	empty := r.number(bodySize) == 0
	aborted := r.succeeded() && r.text[duration] == "0"
	if aborted {
		c.estimateStart(r, said.headerWait)
	}
	// The default logger is the one that also has the complaints.
	wouldComplain := c.entry.logger == "http.log.access"
	var e ending
	switch {
	case complained:
		e = caddyFailure(said.text)
		e.doubtful = e.doubtful || said.request == ""
	case aborted:
		e.ways = capture.EndError | capture.EndClientAbort
	case r.status == http.StatusGatewayTimeout && empty:
		e = ending{ways: capture.EndEOF, timer: &caddyHeaderTimeout, likelyTrigger: true}
	case c.entry.marksAborts() || wouldComplain:
		e.ways = capture.EndEOF
	default:
		return endedSomehow(empty)
	}
	e.empty = empty
	return e
}

// estimateStart places a request whose duration is lost, by the second in which the server sent its headers.
func (c *caddyReader) estimateStart(r *record, headerWait time.Duration) {
	latest := r.end.Ago(headerWait).JustBefore()
	date, err := http.ParseTime(c.entry.responseHeader("Date"))
	if err == nil && date.UnixNano() <= r.end.Time.Nano && r.end.Time.Nano-date.UnixNano() < int64(longestExchange) {
		r.start.Time = capture.At(date.Add(-headerWait)).Within(time.Second)
		r.start.Time.Until = max(min(r.start.Time.Until, latest.Time.Nano), r.start.Time.Nano)
		return
	}
	r.start = latest.Untimed()
	if r.text[requestBody] != "" {
		// Its cancellation names it, and may be any earlier line.
		r.start.Time = capture.Between(capture.Time{Nano: c.events.ends.first}, latest.Time)
		r.start.Time.Nano = max(min(r.start.Time.Nano, latest.Time.Nano), 1)
	}
}

// caddyFailure reads the error of a complaint, such as:
//
//	reading: read tcp 127.0.0.1:39212->127.0.0.1:19110: read: connection reset by peer
func caddyFailure(text string) ending {
	has := func(part string) bool { return strings.Contains(text, part) }
	writing := lines.StartsWith(text, "writing: ", "write tcp", "flush")
	switch {
	case writing && has("timeout"), writing && has("deadline exceeded"):
		// The server's own "timeouts write" and a client that does not read look the same.
		return ending{ways: capture.EndError | capture.EndClientAbort}
	case writing, has("context canceled"), has("client disconnected"), has("stream closed"):
		return ending{ways: capture.EndClientAbort}
	case has("timeout awaiting response headers"):
		return ending{ways: capture.EndError, timer: &caddyHeaderTimeout}
	case has("dial ") && has("timeout"):
		return ending{ways: capture.EndError, timer: &caddyDialTimeout}
	case has("i/o timeout"):
		return ending{ways: capture.EndError, timer: &caddyReadTimeout}
	case has("dial "), has("no upstreams available"):
		return ending{ways: capture.EndError, trigger: proxy.UpstreamUnreachable("Caddy")}
	case has("connection reset by peer"), has("EOF"), has("received from peer"), has("forcibly closed"):
		return ending{ways: capture.EndError, trigger: proxy.UpstreamBroke("Caddy")}
	}
	return ending{ways: capture.EndError | capture.EndClientAbort, doubtful: true}
}
