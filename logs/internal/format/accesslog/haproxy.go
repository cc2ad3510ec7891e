package accesslog

import (
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/proxy"
)

// HAProxy is the format of "option httplog", or the JSON that the manual sets up.
var HAProxy = dialect.Dialect{
	Name: "HAProxy",
	Docs: docs("The lines of `option httplog` or `option httpslog`, with or without syslog's prefix, and JSON "+
		"with a `termination_state`. Its times have no zone: pass `--tz` unless they are UTC.", "haproxy"),
	Markers: append([]string{`"termination_state"`}, requestLineMarkers...),
	Samples: []string{
		`127.0.0.1:56926 [29/Dec/2026:05:12:43.861] public~ orders/app1 0/0/0/9/63 200 211 - - SD-- 3/3/1/1/0 0/0 ` +
			`"POST /mcp HTTP/1.1"`,
		`{"request_date":"29/Dec/2026:05:13:34.330","http_method":"POST","path":"/mcp","http_version":"HTTP/2.0",` +
			`"status":504,"Tr":-1,"Ta":401,"termination_state":"sH--","mcp_session_id":"06cdd5be"}`,
	},
	Writer: dialect.Proxy,
	// A request whose reused upstream connection is reset before the headers gets no line at all.
	Shows:      showsStatuses,
	MayShow:    showsBodySizes | showsMCPHeaders | showsRequestBodies,
	OutOfOrder: true,
	NoTwins:    true,
	NoBodies:   true,
	New:        haproxy.reader,
}

var haproxy = product{
	parse: parseHAProxy, ending: haproxyEnding,
	advice: "In HAProxy, use the log-format of docs/gateways.md." + sessionsAreSecrets,
}

// https://docs.haproxy.org/2.6/configuration.html#8.2.3
var haproxyColumns = columns{timestamp, ignored, upstream, ignored, status, ignored, ignored, ignored, endFlags}

var haproxyMembers = members{
	timestamp:     {"request_date"},
	duration:      {"Ta"},
	clientAddress: {"client_ip"},
	requestLine:   {"http_request"},
	verb:          {"http_method"},
	target:        {"path", "http_uri"},
	httpVersion:   {"http_version"},
	host:          {"host"},
	userAgent:     {"user_agent"},
	requestSize:   {"content_length"},
	requestBody:   {"request_body"},
	sentSession:   {"mcp_session_id"},
	mcpProtocol:   {"mcp_protocol_version"},
	mcpMethod:     {"mcp_method"},
	mcpName:       {"mcp_name"},
	status:        {"status", "status_code"},
	contentType:   {"content_type"},
	issuedSession: {"issued_mcp_session_id"},
	endFlags:      {"termination_state"},
}

var haproxyTiming = timing{unit: time.Millisecond}

func parseHAProxy(p *parser, line *lines.Line) (timing, bool) {
	if !line.IsJSON {
		return haproxyTiming, parseHTTPLog(p, line.String())
	}
	if !line.Has("termination_state") {
		return timing{}, false
	}
	haproxyMembers.read(line, &p.values)
	// A format with one member for the session has the issued one in it, for an initialize.
	if !p.logged[issuedSession] && lines.Parse([]byte(p.text[requestBody])).Str("method") == "initialize" {
		p.set(issuedSession, p.text[sentSession])
		p.text[sentSession] = ""
	}
	return haproxyTiming, true
}

// parseHTTPLog reads, after any prefix:
//
//	127.0.0.1:52416 [29/Dec/2026:05:14:12.199] public~ orders/app1 0/0/0/11/63 200 211 - - SD-- 3/3/1/1/0 0/0
//	{captured|request headers} {text/event-stream} "POST /mcp HTTP/1.1"
func parseHTTPLog(p *parser, line string) bool {
	const timersColumn, firstCapture = 3, 11
	before, rest, found := cutAtDate(line)
	if !found || strings.Contains(before, " - ") {
		return false
	}
	texts := p.split(rest)
	if len(texts) <= firstCapture || strings.Count(texts[timersColumn], "/") != 4 {
		return false
	}
	haproxyColumns.read(texts, &p.values)
	address := lastWord(before)
	p.set(clientAddress, address[:max(strings.LastIndexByte(address, ':'), 0)])
	// The last timer is the whole exchange. With "option logasap" it starts with +, and stops at the headers.
	timers := texts[timersColumn]
	if total := timers[strings.LastIndexByte(timers, '/')+1:]; !strings.HasPrefix(total, "+") {
		p.set(duration, total)
	}
	var captured string
	for _, text := range texts[firstCapture:] {
		if !strings.HasPrefix(text, "{") {
			p.set(requestLine, text)
			break
		}
		captured = text
	}
	// Captured headers have no names. Only this value can be told: a request's Accept would have more in it.
	for value := range strings.SplitSeq(strings.Trim(captured, "{}"), "|") {
		if value == capture.EventStream && strings.HasPrefix(p.text[requestLine], "POST ") {
			p.set(contentType, value)
		}
	}
	return true
}

// None of HAProxy's timers has a default. Debian's configuration sets the first two to 50 s.
var (
	haproxyServerTimeout  = proxy.Timer{Product: "HAProxy", Name: "timeout server", Kind: capture.TimerIdle}
	haproxyClientTimeout  = proxy.Timer{Product: "HAProxy", Name: "timeout client", Kind: capture.TimerIdle}
	haproxyConnectTimeout = proxy.Timer{Product: "HAProxy", Name: "timeout connect", Kind: capture.TimerConnect}
	haproxyQueueTimeout   = proxy.Timer{Product: "HAProxy", Name: "timeout queue", Kind: capture.TimerConnect}
)

var haproxyStopped = &capture.Trigger{
	Kind: capture.TriggerServerRestart, What: "HAProxy was stopped or reloaded, and cut the response",
}

// haproxyStates has the termination states: who ended the exchange, and in which phase. A state that is not here
// counts by its first letter alone.
//
// https://docs.haproxy.org/2.6/configuration.html#8.5
var haproxyStates = map[string]ending{
	"-":  {ways: capture.EndEOF},
	"L":  {ways: capture.EndEOF},
	"C":  {ways: capture.EndClientAbort},
	"c":  {ways: capture.EndError},
	"cD": {ways: capture.EndError, timer: &haproxyClientTimeout},
	"S":  {ways: capture.EndError, trigger: proxy.UpstreamBroke("HAProxy")},
	"SC": {ways: capture.EndError, trigger: proxy.UpstreamUnreachable("HAProxy")},
	"s":  {ways: capture.EndError, timer: &haproxyServerTimeout},
	"sC": {ways: capture.EndError, timer: &haproxyConnectTimeout},
	"sQ": {ways: capture.EndError, timer: &haproxyQueueTimeout},
	"K":  {ways: capture.EndError, trigger: haproxyStopped},
	"D":  {ways: capture.EndError},
	"U":  {ways: capture.EndError},
	"P":  {ways: capture.EndError},
	"R":  {ways: capture.EndError},
	"I":  {ways: capture.EndError},
}

func haproxyEnding(r *record) ending {
	state := r.text[endFlags]
	if len(state) < 2 || r.text[duration] == "" {
		return endedSomehow(false)
	}
	e, known := haproxyStates[state[:2]]
	if !known {
		e, known = haproxyStates[state[:1]]
	}
	if !known {
		return endedSomehow(false)
	}
	// Before the data phase, the status of a client that left is only HAProxy's note of that.
	inData := state[1] == 'D' || state[1] == 'L'
	if e.ways == capture.EndClientAbort && !inData {
		return leftBeforeHeaders(r)
	}
	return e
}
