package accesslog

import (
	"net/http"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/proxy"
)

// Nginx is an access log in JSON whose members have the names of nginx's variables.
var Nginx = dialect.Dialect{
	Name:    "nginx (JSON access log)",
	Docs:    docs("Any `log_format` in JSON is read whose members have the names of nginx's variables.", "nginx"),
	Markers: []string{`"body_bytes_sent"`, `"request_time"`},
	Samples: []string{
		`{"msec":"1798522034.561","request":"POST /mcp HTTP/1.1","status":"200","request_time":"0.060",` +
			`"body_bytes_sent":"5","request_completion":"OK","sent_http_content_type":"text/event-stream",` +
			`"http_user_agent":"node","http_mcp_session_id":"5a30d0e4","sent_http_mcp_session_id":""}`,
	},
	Writer:     dialect.Proxy,
	Shows:      showsStatuses,
	MayShow:    showsBodySizes | showsMCPHeaders | showsRequestBodies | dialect.Aborts,
	OutOfOrder: true,
	NoBodies:   true,
	New:        nginx.reader,
}

var nginx = product{parse: parseNginx, ending: nginxEnding, advice: nginxAdvice}

const nginxAdvice = "In nginx, log JSON with $msec, $request_time, $request_completion, $sent_http_content_type " +
	"and $http_mcp_session_id, as docs/gateways.md shows." + sessionsAreSecrets

// https://nginx.org/en/docs/varindex.html
var nginxMembers = members{
	timestamp:     {"msec", "time_iso8601", "time", "timestamp", "@timestamp", "time_local"},
	duration:      {"request_time"},
	clientAddress: {"http_x_forwarded_for", "remote_addr"},
	requestLine:   {"request"},
	verb:          {"request_method", "method"},
	target:        {"request_uri", "uri", "path"},
	httpVersion:   {"server_protocol"},
	scheme:        {"scheme"},
	host:          {"http_host", "host"},
	userAgent:     {"http_user_agent"},
	requestID:     {"http_x_request_id", "request_id", "req_id"},
	requestSize:   {"content_length"},
	requestBody:   {"request_body"},
	sentSession:   {"http_mcp_session_id"},
	mcpProtocol:   {"http_mcp_protocol_version"},
	mcpMethod:     {"http_mcp_method"},
	mcpName:       {"http_mcp_name"},
	lastEventID:   {"http_last_event_id"},
	status:        {"status"},
	contentType:   {"sent_http_content_type", "upstream_http_content_type"},
	issuedSession: {"sent_http_mcp_session_id", "upstream_http_mcp_session_id"},
	bodySize:      {"body_bytes_sent"},
	endFlags:      {"request_completion"},
}

var nginxTiming = timing{stampsEnd: true, unit: time.Second}

func parseNginx(p *parser, line *lines.Line) (timing, bool) {
	if !line.IsJSON || (!line.Has("body_bytes_sent") && !line.Has("request_time")) {
		return timing{}, false
	}
	nginxMembers.read(line, &p.values)
	p.mayBeErrorPage = true
	p.mayHavePagePath = !line.Has("request_uri")
	// $request is as the client sent it, while an error page changes $request_method and $uri.
	if strings.HasPrefix(p.text[requestLine], "POST ") && p.text[verb] == http.MethodGet {
		p.text[verb] = ""
		p.text[target] = ""
	}
	// $content_type is the request's, which for MCP is JSON or nothing. Formats also give that name to the response's.
	if either := wire.MediaType(line.Str("content_type")); either != "" && either != "-" && !wire.IsJSON(either) {
		p.set(contentType, either)
	}
	return nginxTiming, p.number(status) != unknown
}

// statusClientClosed is nginx's own status for a client that left before the headers. Other products use it too.
const statusClientClosed = 499

// lastChunkSize is all that nginx counts of an empty body of HTTP/1.1 that ended cleanly.
const lastChunkSize = len("0\r\n\r\n")

// leftBeforeHeaders corrects a record whose status the client never got.
func leftBeforeHeaders(r *record) ending {
	r.status = 0
	return ending{ways: capture.EndClientAbort, empty: true}
}

// endingOf499 corrects a record with that status. It does not prove that the client left: a configuration can
// "return 499", and a gateway passes on the 499 of the next hop.
func endingOf499(r *record) ending {
	e := leftBeforeHeaders(r)
	e.doubtful = true
	if r.text[duration] != "" && r.took == 0 {
		// A configured status takes no time, and a client seldom leaves so soon.
		e.ways |= capture.EndError
	}
	return e
}

// statusNoResponse is what nginx logs for "return 444", which closes the connection.
const statusNoResponse = 444

// isUnsentByNginx reports a status that nginx logs as it closes the connection without a response. Its own 408, for a
// request that came too slowly, is one. A server's 408 has a body, or is logged as complete.
func isUnsentByNginx(r *record) bool {
	isOwnStatus := r.status == statusNoResponse || r.status == http.StatusRequestTimeout
	sentNoBody := r.number(bodySize) == 0 || (r.status == statusNoResponse && !r.logged[bodySize])
	return isOwnStatus && sentNoBody && r.text[endFlags] == ""
}

// closedByNginx corrects a record of which [isUnsentByNginx] holds.
func closedByNginx(r *record) ending {
	mayBeServers := r.status == http.StatusRequestTimeout && !r.logged[endFlags]
	r.status = 0
	return ending{ways: capture.EndError, empty: true, doubtful: mayBeServers}
}

// nginxEnding works out how a response ended. One that nginx or the upstream cut is logged as complete all the
// same, so only the size of an empty stream shows which it was.
func nginxEnding(r *record) ending {
	if r.status == statusClientClosed {
		return endingOf499(r)
	}
	if r.text[status] == "000" {
		// A worker that exits logs this for a request that still waits for its headers.
		return ending{ways: capture.EndError, empty: true, doubtful: true, trigger: proxy.NginxStopped, likelyTrigger: true}
	}
	if isUnsentByNginx(r) {
		return closedByNginx(r)
	}
	size := r.number(bodySize)
	e := ending{ways: capture.EndEOF | capture.EndError, empty: size != unknown && size <= lastChunkSize}
	stream := r.mediaType() == capture.EventStream
	chunked := stream && r.text[httpVersion] == "HTTP/1.1"
	switch {
	case chunked && size == 0:
		e.ways = capture.EndError
	case chunked && size == lastChunkSize, size == 0 && r.status != http.StatusOK:
		e.ways = capture.EndEOF
	}
	switch {
	case r.logged[endFlags] && r.text[endFlags] == "" && r.status == http.StatusOK:
		return closedByClientOrGateway(e.empty, proxy.NginxStopped)
	case !r.logged[endFlags] && size == 0 && r.status == http.StatusOK:
		e.ways |= capture.EndClientAbort
	case !r.logged[endFlags] && !e.empty:
		e.hidesClient = true
	}
	return e
}

// IngressNginx is the default format of the ingress-nginx controller for Kubernetes.
var IngressNginx = dialect.Dialect{
	Name:    "ingress-nginx",
	Docs:    docs("The controller's own output, from `kubectl logs`, in its default format.", "nginx"),
	Markers: requestLineMarkers,
	Samples: []string{
		`198.51.100.23 - - [29/Dec/2026:05:12:43 +0000] "POST /mcp HTTP/1.1" 504 160 "-" "node" 554 60.001 ` +
			`[shop-orders-8080] [] 10.42.3.17:8080 0 60.000 504 0d10088e68f445beadaa1400219267f9`,
	},
	Writer:     dialect.Proxy,
	Shows:      showsStatuses | showsBodySizes,
	OutOfOrder: true,
	NoTwins:    true,
	NoBodies:   true,
	New:        ingressNginx.reader,
}

var ingressNginx = product{parse: parseIngressNginx, ending: nginxEnding, advice: nginxAdvice}

// https://kubernetes.github.io/ingress-nginx/user-guide/nginx-configuration/log-format/
var ingressColumns = columns{timestamp, requestLine, status, bodySize, ignored, userAgent, ignored, duration, upstream}

// isIngressNginx reports whether a combined line goes on with: 554 60.001 [shop-orders-8080]
func isIngressNginx(line string, texts []string) bool {
	if len(texts) < len(ingressColumns) {
		return false
	}
	return strings.Contains(line, " "+texts[7]+" ["+texts[8]+"] ") && strings.Contains(texts[7], ".")
}

func parseIngressNginx(p *parser, line *lines.Line) (timing, bool) {
	texts, ok := p.splitCombined(line)
	if !ok || !isIngressNginx(line.String(), texts) {
		return timing{}, false
	}
	ingressColumns.read(texts, &p.values)
	// The columns before it have one value for each upstream that was tried.
	const requestIDSize = 32
	if last := texts[len(texts)-1]; len(last) == requestIDSize {
		p.set(requestID, last)
	}
	return nginxTiming, true
}
