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

// Apache is the combined format with named fields after it, as the manual sets it up.
var Apache = dialect.Dialect{
	Name: "Apache (access log)",
	Docs: docs("The combined format with the named fields that the manual adds. Without them a line is read as "+
		"the combined format.", "apache"),
	Markers: []string{apacheMarker},
	Samples: []string{
		`127.0.0.1 - - [29/Dec/2026:05:19:26 +0000] "POST /mcp HTTP/1.1" 200 320 "-" "node" ` +
			`start_us=1798521566904574 duration_us=57701 body_bytes=0 connection=- log_id=/sAd7+bsG+0 ` +
			`content_type="text/event-stream" mcp_session_id="b2932979" mcp_method="-"`,
	},
	Writer:     dialect.Proxy,
	Shows:      showsStatuses,
	MayShow:    showsBodySizes | showsMCPHeaders,
	OutOfOrder: true,
	NoTwins:    true,
	NoBodies:   true,
	New:        apache.reader,
}

var apache = product{
	parse: parseApache, ending: apacheEnding,
	advice: "In Apache, add the fields of docs/gateways.md to LogFormat." + sessionsAreSecrets,
}

const apacheMarker = " duration_us="

func isApache(line string) bool { return strings.Contains(line, apacheMarker) }

var apacheColumns = columns{ignored, requestLine, status, ignored, ignored, userAgent}

// apacheFields has the names in name=value.
var apacheFields = map[string]field{
	"start_us":              timestamp,
	"duration_us":           duration,
	"body_bytes":            bodySize,
	"connection":            endFlags,
	"content_length":        requestSize,
	"log_id":                endDetail,
	"content_type":          contentType,
	"mcp_session_id":        sentSession,
	"issued_mcp_session_id": issuedSession,
	"mcp_protocol_version":  mcpProtocol,
	"mcp_method":            mcpMethod,
	"mcp_name":              mcpName,
}

func parseApache(p *parser, line *lines.Line) (timing, bool) {
	texts, ok := p.splitCombined(line)
	if !ok || !isApache(line.String()) || !apacheColumns.read(texts, &p.values) {
		return timing{}, false
	}
	for _, text := range texts[len(apacheColumns):] {
		name, value, _ := strings.Cut(text, "=")
		if f, known := apacheFields[name]; known {
			p.set(f, strings.Trim(value, `"`))
		}
	}
	p.set(timestamp, texts[0])
	p.mayBeErrorPage = true
	// Over HTTP/2 the client gets an error page in place of a closed connection, and that has a line of its own.
	overHTTP2 := strings.HasSuffix(p.text[requestLine], "HTTP/2.0")
	unsent := p.number(status) == http.StatusBadGateway && p.number(bodySize) == 0 && p.text[endFlags] == ""
	return timing{unit: time.Microsecond}, !overHTTP2 || !unsent
}

// apacheEnding reads %X, the state of the connection, and %L, the id that an entry in the error log leaves.
//
// https://httpd.apache.org/docs/2.4/mod/mod_log_config.html#formats
func apacheEnding(r *record) ending {
	const aborted, keptAlive = "X", "+"
	empty := r.number(bodySize) == 0
	if !r.logged[endFlags] || !r.logged[endDetail] {
		return endedSomehow(empty)
	}
	loggedError := r.text[endDetail] != ""
	if r.status == http.StatusBadGateway && loggedError {
		// Apache answers with 502 both when its timer runs out and when the server breaks.
		if isWholeSeconds(r.took) {
			return ending{ways: capture.EndEOF, timer: &proxy.ApacheTimeout, likelyTrigger: true}
		}
		if empty {
			return closedWithoutResponse(r)
		}
	}
	// Over HTTP/2 the state says nothing: a stream that ends cleanly without content has an X too.
	state := r.text[endFlags]
	if !r.overHTTP1() {
		state = ""
	}
	// Apache does not notice a client that leaves an idle stream, and logs whatever ends it later.
	e := ending{ways: capture.EndEOF, empty: empty, doubtful: true}
	switch {
	case state == aborted && loggedError:
		e.ways = capture.EndError | capture.EndClientAbort
	case state == aborted:
		e.ways = capture.EndClientAbort
	case loggedError && state != keptAlive:
		// A broken response closes the connection. On one that lives on, the error was about something else.
		e.ways = capture.EndError
	}
	return e
}

// closedWithoutResponse corrects a 502 of which nothing was sent. Where the server resets a connection that
// Apache has used before, Apache closes the client's, so that it may try again.
func closedWithoutResponse(r *record) ending {
	r.status = 0
	return ending{ways: capture.EndError, doubtful: true, trigger: proxy.UpstreamBroke("the proxy")}
}

// isWholeSeconds reports whether an exchange took as long as a timer would let it.
func isWholeSeconds(took time.Duration) bool {
	const lateness = 50 * time.Millisecond
	return took >= time.Second && took%time.Second < lateness
}
