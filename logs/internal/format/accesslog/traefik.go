package accesslog

import (
	"net/http"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/proxy"
)

// Traefik is its access log, as text or as JSON.
var Traefik = dialect.Dialect{
	Name:    "Traefik",
	Docs:    docs("The output of `--accesslog`, in the default format or as JSON.", "traefik"),
	Markers: append([]string{`"DownstreamStatus"`}, requestLineMarkers...),
	Samples: []string{
		`127.0.0.1 - - [29/Dec/2026:05:17:18 +0000] "POST /mcp HTTP/1.1" 200 0 "-" "-" 8 "orders@file" ` +
			`"http://127.0.0.1:19110" 65ms`,
		`{"DownstreamContentSize":0,"DownstreamStatus":200,"Duration":54798183,"OriginStatus":0,"RequestMethod":"POST",` +
			`"RequestPath":"/mcp","StartUTC":"2026-12-29T05:18:13.81154452Z","request_Mcp-Session-Id":"2c79a26f"}`,
	},
	Writer:     dialect.Proxy,
	Shows:      showsStatuses,
	MayShow:    showsBodySizes | showsMCPHeaders | dialect.Aborts,
	OutOfOrder: true,
	NoTwins:    true,
	NoBodies:   true,
	New:        traefik.reader,
}

var traefik = product{
	parse: parseTraefik, ending: traefikEnding,
	advice: "In Traefik, set --accesslog.format=json and keep the Mcp-Session-Id, Mcp-Method and Content-Type " +
		"headers, as docs/gateways.md shows." + sessionsAreSecrets,
}

var traefikColumns = columns{
	timestamp, requestLine, status, bodySize, ignored, userAgent, ignored, ignored, ignored, duration,
}

// https://doc.traefik.io/traefik/observability/access-logs/
var traefikMembers = members{
	timestamp:     {"StartUTC", "StartLocal"},
	duration:      {"Duration"},
	clientAddress: {"ClientHost"},
	verb:          {"RequestMethod"},
	target:        {"RequestPath"},
	httpVersion:   {"RequestProtocol"},
	scheme:        {"RequestScheme"},
	host:          {"RequestAddr", "RequestHost"},
	userAgent:     {"request_User-Agent"},
	accept:        {"request_Accept"},
	requestID:     {"request_X-Request-Id"},
	requestSize:   {"RequestContentSize"},
	sentSession:   {"request_Mcp-Session-Id"},
	mcpProtocol:   {"request_Mcp-Protocol-Version"},
	mcpMethod:     {"request_Mcp-Method"},
	mcpName:       {"request_Mcp-Name"},
	lastEventID:   {"request_Last-Event-Id"},
	status:        {"DownstreamStatus"},
	contentType:   {"downstream_Content-Type"},
	issuedSession: {"downstream_Mcp-Session-Id"},
	bodySize:      {"DownstreamContentSize"},
	endFlags:      {"OriginStatus"},
}

// isTraefik reports whether a combined line ends as this one does: 8 "orders@file" "http://127.0.0.1:19110" 65ms
func isTraefik(texts []string) bool {
	return len(texts) == len(traefikColumns) && strings.HasSuffix(texts[len(texts)-1], "ms")
}

func parseTraefik(p *parser, line *lines.Line) (timing, bool) {
	if line.IsJSON {
		if !line.Has("DownstreamStatus") {
			return timing{}, false
		}
		traefikMembers.read(line, &p.values)
		return timing{unit: time.Nanosecond}, true
	}
	texts, ok := p.splitCombined(line)
	return timing{unit: time.Millisecond}, ok && isTraefik(texts) && traefikColumns.read(texts, &p.values)
}

var traefikHeaderTimeout = proxy.Timer{
	Product: "Traefik", Name: "responseHeaderTimeout", Setting: "forwardingTimeouts.responseHeaderTimeout",
	Kind: capture.TimerHeaders,
}

// traefikStopped is the end of lifeCycle.graceTimeOut.
var traefikStopped = &capture.Trigger{Kind: capture.TriggerServerRestart, What: "Traefik was stopped, and cut the response"}

func traefikEnding(r *record) ending {
	empty := r.number(bodySize) == 0
	// The body of Traefik's own errors is the text of their status.
	ownError := r.number(bodySize) == len(http.StatusText(r.status))
	switch {
	case r.status == statusClientClosed || r.status == 0:
		r.status = 0
		return closedByClientOrGateway(true, traefikStopped)
	case r.status == http.StatusGatewayTimeout && ownError:
		// dialTimeout gives the same line.
		return ending{ways: capture.EndEOF, timer: &traefikHeaderTimeout, likelyTrigger: true}
	case !r.logged[endFlags]:
		return endedSomehow(empty)
	case r.number(endFlags) == 0:
		// The proxy was aborted before it could note the server's status: by the server, a timer or the client.
		return ending{ways: capture.EndError | capture.EndClientAbort, empty: empty}
	}
	return ending{ways: capture.EndEOF, empty: empty}
}
