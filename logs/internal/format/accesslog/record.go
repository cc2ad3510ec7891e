package accesslog

import (
	"net/http"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/proxy"
)

// record is one exchange, in the same terms for every product.
type record struct {
	values
	// status is 0 where the client got none.
	status int
	// start and end are on the record's line.
	start, end dialect.Place
	// took is the time between them, or 0 if it is not known.
	took   time.Duration
	ending ending
	// clockSteps counts the times that the log's clock has been set back before this line.
	clockSteps int
	// mayBeErrorPage says that the verb may be that of the gateway's own request for an error page, and
	// mayHavePagePath that the path may be too.
	mayBeErrorPage, mayHavePagePath bool
}

// ending is how a response ended, as far as its line says.
type ending struct {
	ways capture.End
	// empty says that the body had no content.
	empty bool
	// doubtful says that the ending is deduced, or may only have followed a client that had left unnoticed.
	doubtful bool
	// gatewayStop is set where ways has only the client's close, and the gateway writes the same line when it closes
	// the connection itself. It is the trigger in that case.
	gatewayStop *capture.Trigger
	// hidesClient says that a client that left would have given the same line, though ways does not have it.
	hidesClient bool
	// unrouted says that the gateway had no route for the request.
	unrouted bool

	// timer is the gateway's timer that fired, and trigger anything else that did it.
	timer   *proxy.Timer
	trigger *capture.Trigger
	// likelyTrigger says that the line does not name either, and only has its marks.
	likelyTrigger bool
}

// endedSomehow is for a product that logs every ending alike. Only for a stream without content does it matter that
// the client may have left: with content, it may have left with its answer.
func endedSomehow(empty bool) ending {
	if empty {
		return ending{ways: capture.EndEOF | capture.EndError | capture.EndClientAbort, empty: true}
	}
	return ending{ways: capture.EndEOF | capture.EndError, hidesClient: true}
}

// closedByClientOrGateway is for a line that the gateway also writes as it stops. Most often it is a client that left.
func closedByClientOrGateway(empty bool, stop *capture.Trigger) ending {
	return ending{ways: capture.EndClientAbort, empty: empty, doubtful: true, gatewayStop: stop}
}

// complete derives the fields that a format has in another form, and reports whether the line is of an exchange.
func (r *record) complete() bool {
	if line := r.text[requestLine]; strings.Contains(line, " ") {
		method, rest, _ := strings.Cut(line, " ")
		path, version, _ := strings.Cut(rest, " ")
		r.set(verb, method)
		r.set(target, path)
		r.set(httpVersion, version)
	}
	r.text[verb] = strings.ToUpper(r.text[verb])
	r.status = max(r.number(status), 0)
	return r.text[verb] != "" && r.text[target] != ""
}

// hasValidStatus reports whether the status is one, or is missing as where the client got none.
func (r *record) hasValidStatus() bool {
	text := r.text[status]
	return text == "" || text == "-1" || r.number(status) == 0 || (r.status >= 100 && r.status <= 999)
}

// until returns the time from the end of r to the start of next.
func (r *record) until(next *record) time.Duration {
	return time.Duration(next.start.Time.Nano - r.end.Time.Nano)
}

// mayEndBefore reports whether next may have started after r ended. nginx reads its clock only now and then, so a
// start that is worked out from a duration can be a little early.
func (r *record) mayEndBefore(next *record) bool {
	const clockLag = 2 * time.Millisecond
	return next.start.Time.Latest() >= r.end.Time.Nano-int64(clockLag)
}

// isFailedPreflight reports whether a browser's OPTIONS met a server that was down. Health checks use that verb too.
func (r *record) isFailedPreflight() bool {
	mayBeBrowser := !r.logged[userAgent] || wire.IsBrowser(r.text[userAgent])
	return r.text[verb] == http.MethodOptions && wire.IsOutage(r.status) && mayBeBrowser
}

func (r *record) isPost() bool { return r.text[verb] == http.MethodPost }

func (r *record) overHTTP1() bool { return strings.HasPrefix(r.text[httpVersion], "HTTP/1") }

// succeeded reports whether the client got the headers of a 2xx response.
func (r *record) succeeded() bool { return r.status/100 == 2 }

// mayHoldAnswer reports whether the response is one that should carry an answer.
func (r *record) mayHoldAnswer() bool {
	return r.isPost() && r.succeeded() && r.status != http.StatusAccepted && r.status != http.StatusNoContent
}

// url returns what was asked for, with its query. It is only a path where the log has no host.
func (r *record) url() string {
	path := r.text[target]
	if r.text[host] == "" || !strings.HasPrefix(path, "/") {
		return path
	}
	if r.text[scheme] == "" {
		return "http://" + r.text[host] + path
	}
	return r.text[scheme] + "://" + r.text[host] + path
}

// session returns the session that the request names, in its header or as HTTP+SSE does in its query.
func (r *record) session() string {
	if header := r.text[sentSession]; header != "" {
		return header
	}
	return string(wire.LegacySession(r.text[target]))
}

// mediaType returns the response's content type.
func (r *record) mediaType() string {
	if !r.logged[contentType] {
		return capture.TypeUnknown
	}
	return wire.MediaType(r.text[contentType])
}

// address returns the client's address: the first of a forwarded list, without its port.
func (r *record) address() string {
	first, _, _ := strings.Cut(r.text[clientAddress], ",")
	return wire.WithoutPort(first)
}

// trigger returns what ended the response, if the line says so.
func (r *record) trigger() *capture.Trigger {
	if r.ending.timer != nil {
		return r.ending.timer.Trigger(r.succeeded(), r.took)
	}
	return r.ending.trigger
}

// traceLines returns the ids that a vendor will ask for, as [capture.Event.Trace] has them.
func (r *record) traceLines() (trace string) {
	if id := r.text[requestID]; id != "" {
		trace += "x-request-id: " + id + "\n"
	}
	if id := r.text[traceID]; id != "" {
		trace += "x-amzn-trace-id: " + id + "\n"
	}
	return trace
}
