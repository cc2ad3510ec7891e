// Package nginxerror reads nginx's error log. It shows which POSTs failed and how, and nothing of what they held.
package nginxerror

import (
	"net/http"
	"regexp"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/proxy"
)

// Dialect is the log that the error_log directive names.
var Dialect = dialect.Dialect{
	Name: "nginx (error log)",
	Docs: "The file of `error_log`, often `/var/log/nginx/error.log`, names the timer or the upstream failure that " +
		"cut a POST. It shows no sign of MCP, and has whole seconds in local time, so alone it lists failed POSTs " +
		"with no id and proves nothing. Add it to the client's log or a capture with `--join`. " +
		"See [gateways](gateways.md#nginx).",
	Markers: []string{": exiting", draining, ", client: ", " closed keepalive connection", "start worker process", "using the \"epoll\" event"},
	Samples: []string{
		`2026/12/25 19:27:52 [error] 7#7: *3 upstream timed out (110: Connection timed out) while reading upstream, ` +
			`client: 192.0.2.1, server: , request: "POST /mcp HTTP/1.1", upstream: "http://127.0.0.1:8000/mcp", ` +
			`host: "tools.example.com"`,
	},
	Writer:   dialect.Proxy,
	Shows:    proxy.ErrorLogShows,
	NoBodies: true,
	New:      func(s *dialect.Stream) dialect.Reader { return &reader{stream: s} },
}

var (
	// 2026/12/25 19:27:52 [error] 7#7: ...
	prefix = regexp.MustCompile(`^([^\[]+) \[(?:debug|info|notice|warn|error|crit|alert|emerg)\] (\d+)#\d+: `)
	// *3 upstream timed out ..., client: 192.0.2.1, server: , request: "POST /mcp HTTP/1.1", upstream: "...", host: "h"
	aboutPost = regexp.MustCompile(`^\*(\d+) (.+?), client: .*?, request: "POST (\S+) [^"]*"(?:.*?, host: "([^"]*)")?`)
	// , upstream: "http://127.0.0.1:8000/mcp"
	upstreamField = regexp.MustCompile(`, upstream: "([^"]*)"`)
)

// prefixWidth is more than the time, level and process at the start of a line.
const prefixWidth = 64

type reader struct {
	stream *dialect.Stream
	// connecting is the latest POST whose upstream could not be reached. nginx then tries the next, if it has one.
	connecting *attempt
	// drainingSince has the time at which each worker was told to finish its connections, by its process id.
	drainingSince map[string]capture.Time
}

// attempt is the failed connections of one POST.
type attempt struct {
	at              dialect.Place
	connection, url string
	failure         proxy.Failure
	upstreams       map[string]bool
	// hasOthers says that nginx took the upstream out of its rotation, which it does only where there are several.
	hasOthers bool
}

func (r *reader) Read(line *lines.Line) bool {
	if line.IsJSON {
		return false
	}
	head := prefix.FindSubmatch(line.Text[:min(len(line.Text), prefixWidth)])
	if head == nil {
		return false
	}
	r.stream.Recognized()
	r.stream.Stamp(string(head[1]))
	r.stream.Note("nginx's error log shows no sign of MCP, and times in whole seconds. " +
		"It lists failed POSTs; join it with the client's log to name them.")
	rest := line.String()[len(head[0]):]
	if rest == draining || rest == "exiting" {
		return r.takeWorkerNotice(string(head[2]), rest)
	}
	if !strings.Contains(rest, `request: "POST `) {
		return false
	}
	match := aboutPost.FindStringSubmatch(rest)
	if match == nil {
		return false
	}
	connection, message, url := match[1], match[2], urlOf(match[4], match[3])
	if strings.Contains(message, "temporarily disabled") {
		return r.takeDisabled(connection)
	}
	failure, failed := failureOf(message)
	if !failed {
		return false
	}
	r.take(&attempt{
		at: r.stream.Here().WithinTick(time.Second), connection: connection, url: url, failure: failure,
		upstreams: map[string]bool{upstreamField.FindString(rest): true},
	})
	return true
}

func urlOf(host, target string) string {
	if host == "" || !strings.HasPrefix(target, "/") {
		return target
	}
	// The scheme is not logged.
	return "http://" + host + target
}

func (r *reader) takeDisabled(connection string) bool {
	if r.connecting == nil || r.connecting.connection != connection {
		return false
	}
	r.connecting.hasOthers = true
	return true
}

// take counts the tries of one POST on several upstreams as one failure: the last.
func (r *reader) take(next *attempt) {
	if earlier := r.connecting; earlier != nil && earlier.isContinuedBy(next) {
		for upstream := range earlier.upstreams {
			next.upstreams[upstream] = true
		}
		r.connecting = nil
	}
	r.Finish()
	if next.failure.MayBeUnsent {
		r.connecting = next
		return
	}
	r.emit(next)
}

// maxUpstreams bounds the tries that are taken for one POST's.
const maxUpstreams = 64

func (a *attempt) isContinuedBy(next *attempt) bool {
	for upstream := range next.upstreams {
		if a.upstreams[upstream] {
			// nginx tries no upstream twice, so this is the connection's next POST.
			return false
		}
	}
	gap, timed := next.at.Time.Since(a.at.Time)
	soon := timed && gap <= time.Second
	return soon && a.connection == next.connection && a.url == next.url && len(a.upstreams) < maxUpstreams
}

// Finish emits the POST whose next try may have been still to come.
func (r *reader) Finish() {
	last := r.connecting
	r.connecting = nil
	if last == nil {
		return
	}
	if last.hasOthers && len(last.upstreams) == 1 {
		r.stream.Note("nginx could not reach one of several upstreams, and passed the POST on to another.")
		return
	}
	r.emit(last)
}

func (r *reader) emit(a *attempt) {
	lane := r.laneOf(a.url)
	if a.failure.MayBeUnsent {
		// Another upstream may have served it, so it counts no sooner than any other POST.
		lane = r.laneOf("")
	}
	a.failure.Emit(r.stream, lane, a.at, a.url)
}

// POST /messages?sessionId=617aabd3, /orders/messages/?session_id=617aabd3
var messagesPath = regexp.MustCompile(`/messages?/?\?`)

// laneOf keeps the POSTs of HTTP+SSE apart, since their URL shows that they are MCP.
func (r *reader) laneOf(url string) *dialect.Lane {
	const advice = "Add the client's log or nginx's JSON access log with --join."
	if wire.LegacySession(url) != "" && messagesPath.MatchString(url) {
		return r.stream.Lane("nginx errors of HTTP+SSE", dialect.LaneInfo{Advice: advice})
	}
	return r.stream.Lane("nginx errors", dialect.LaneInfo{AnyTraffic: true, Advice: advice})
}

// https://nginx.org/en/docs/http/ngx_http_proxy_module.html
var (
	readTimeout = proxy.Timer{
		Product: "nginx", Name: "proxy_read_timeout", Default: time.Minute, Kind: capture.TimerIdle,
	}
	sendTimeout = proxy.Timer{
		Product: "nginx", Name: "proxy_send_timeout", Default: time.Minute, Kind: capture.TimerHeaders,
	}
	connectTimeout = proxy.Timer{
		Product: "nginx", Name: "proxy_connect_timeout", Default: time.Minute, Kind: capture.TimerConnect,
	}
)

// failureOf returns what the client got, and whether the message is about a failure at all.
func failureOf(message string) (proxy.Failure, bool) {
	has := func(text string) bool { return strings.Contains(message, text) }
	// upstream timed out (110: Connection timed out) while reading response header from upstream
	_, phase, _ := strings.Cut(message, " while ")
	midStream := phase == "reading upstream" || phase == "sending to client"
	connecting := phase == "connecting to upstream" || phase == "SSL handshaking to upstream"
	timedOut := has("upstream timed out")
	// recv() failed (104: Connection reset by peer) while reading upstream
	broke := has("failed (") || has("upstream prematurely closed")

	f := proxy.Failure{Text: message}
	switch {
	case has("client prematurely closed"):
		// Many clients close a stream as soon as they have its answer.
		f.End = capture.EndClientAbort
		return f, !midStream && has("upstream connection is closed too")
	case has("buffered to a temporary file"):
		return f, false
	case midStream:
		f.End = capture.EndError
		if timedOut {
			f.Trigger = readTimeout.Trigger(true, 0)
		} else if phase == "reading upstream" {
			f.Trigger = proxy.UpstreamBroke("nginx")
		}
		return f, timedOut || broke
	case timedOut:
		f.Status = http.StatusGatewayTimeout
		f.Trigger = timerBeforeHeaders(phase, connecting).Trigger(false, 0)
		f.MayBeUnsent = connecting
	case connecting:
		f.Status = http.StatusBadGateway
		f.Trigger = proxy.UpstreamUnreachable("nginx")
		f.MayBeUnsent = !has("no live upstreams")
	case strings.HasSuffix(message, " upstream"):
		f.Status = http.StatusBadGateway
		if broke {
			f.Trigger = proxy.UpstreamBroke("nginx")
		}
	case has("client intended to send too large"):
		f.Status = http.StatusRequestEntityTooLarge
	case strings.HasPrefix(message, "limiting ") && !has("dry run"):
		f.Status = capture.StatusFailed
	}
	return f, f.Status != 0
}

func timerBeforeHeaders(phase string, connecting bool) *proxy.Timer {
	switch {
	case connecting:
		return &connectTimeout
	case phase == "sending request to upstream":
		return &sendTimeout
	}
	return &readTimeout
}
