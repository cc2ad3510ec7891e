package accesslog

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/proxy"
)

const googleAdvice = "Google's format is fixed, so add the client's log with --join."

// https://cloud.google.com/logging/docs/reference/v2/rest/v2/LogEntry#HttpRequest
var googleMembers = members{
	duration:      {"latency"},
	clientAddress: {"remoteIp"},
	verb:          {"requestMethod"},
	target:        {"requestUrl"},
	httpVersion:   {"protocol"},
	userAgent:     {"userAgent"},
	status:        {"status"},
}

// parseGoogle reads a log entry's httpRequest. Its sizes have the headers in them.
func parseGoogle(p *parser, line *lines.Line) timing {
	googleMembers.read(line.Object("httpRequest"), &p.values)
	p.set(timestamp, line.Str("timestamp"))
	return timing{unit: time.Microsecond}
}

// GoogleLoadBalancer is the request log of Google Cloud's external Application Load Balancer.
var GoogleLoadBalancer = dialect.Dialect{
	Name: "Google Cloud Load Balancing",
	Docs: docs("The entries of `gcloud logging read 'resource.type=http_load_balancer' --format=json`.",
		"google-cloud"),
	Markers: []string{"http_load_balancer", "LoadBalancerLogEntry"},
	Samples: []string{
		`{"httpRequest":{"latency":"30.003013s","requestMethod":"POST","requestUrl":"https://tools.example.com/mcp",` +
			`"status":502,"userAgent":"node"},"insertId":"6b45e2342c45","jsonPayload":{"statusDetails":"backend_timeout"},` +
			`"logName":"projects/shop/logs/requests","resource":{"type":"http_load_balancer"},` +
			`"timestamp":"2026-11-28T00:33:41.205000Z"}`,
	},
	Writer: dialect.Proxy,
	// It may log only a sample, so no line's absence is evidence.
	Shows:      dialect.Headers | dialect.Aborts,
	Owns:       isLoadBalancerEntry,
	OutOfOrder: true,
	NoTwins:    true,
	NoBodies:   true,
	New:        googleLoadBalancer.reader,
}

var googleLoadBalancer = product{parse: parseLoadBalancer, ending: loadBalancerEnding, advice: googleAdvice}

func isLoadBalancerEntry(line *lines.Line) bool {
	if !line.IsJSON || !line.Has("httpRequest") {
		return false
	}
	return bytes.Contains(line.Raw("resource"), []byte("http_load_balancer")) ||
		bytes.Contains(line.Raw("jsonPayload"), []byte("LoadBalancerLogEntry"))
}

func parseLoadBalancer(p *parser, line *lines.Line) (timing, bool) {
	if !isLoadBalancerEntry(line) {
		return timing{}, false
	}
	p.set(endDetail, line.Object("jsonPayload").Str("statusDetails"))
	return parseGoogle(p, line), true
}

const googleBalancerName = "Google's load balancer"

var backendTimeout = proxy.Timer{
	Product: "Google Cloud", Name: "backend service timeout", Setting: "backendServices.timeoutSec",
	Default: 30 * time.Second, Kind: capture.TimerTotal,
}

// https://cloud.google.com/load-balancing/docs/https/https-logging-monitoring
var statusDetails = map[string]ending{
	"response_sent_by_backend": {ways: capture.EndEOF},
	// Google lists it only with the statuses that come before the headers.
	"backend_timeout": {ways: capture.EndError, timer: &backendTimeout, doubtful: true},
	"backend_connection_closed_after_partial_response_sent": {
		ways: capture.EndError, trigger: proxy.UpstreamBroke(googleBalancerName),
	},
	"backend_connection_closed_before_data_sent_to_client": {
		ways: capture.EndError, trigger: proxy.UpstreamBroke(googleBalancerName),
	},
	"backend_response_corrupted":   {ways: capture.EndError},
	"failed_to_connect_to_backend": {ways: capture.EndError, trigger: proxy.UpstreamUnreachable(googleBalancerName)},
	"failed_to_pick_backend":       {ways: capture.EndError, trigger: proxy.UpstreamUnreachable(googleBalancerName)},
	"client_timed_out":             {ways: capture.EndError},

	"client_disconnected_after_partial_response": {ways: capture.EndClientAbort},
	"client_disconnected_before_any_response":    {ways: capture.EndClientAbort},
}

func loadBalancerEnding(r *record) ending {
	if e, known := statusDetails[r.text[endDetail]]; known {
		return e
	}
	return googleUnknownEnding(r)
}

func googleUnknownEnding(r *record) ending {
	switch r.status {
	case 0:
		return ending{ways: capture.EndError | capture.EndClientAbort}
	case statusClientClosed:
		return endingOf499(r)
	}
	return endedSomehow(false)
}

// CloudRun is the request log of a Cloud Run service, with the platform's warnings about truncated responses.
var CloudRun = dialect.Dialect{
	Name: "Google Cloud Run",
	Docs: docs("The entries of `gcloud logging read 'resource.type=cloud_run_revision' --format=json`. "+
		"Keep the system log in it, which alone says that a stream was cut.", "google-cloud"),
	Markers: []string{cloudRunRequests, cloudRunTruncated},
	Samples: []string{
		`{"httpRequest":{"latency":"300.000282s","requestMethod":"POST","requestUrl":"https://tools.example.com/mcp",` +
			`"status":504,"userAgent":"node"},"insertId":"815b3e0c03f1",` +
			`"logName":"projects/shop/logs/run.googleapis.com%2Frequests","resource":{"type":"cloud_run_revision"},` +
			`"textPayload":"The request has been terminated because it has reached the maximum request timeout.",` +
			`"timestamp":"2026-11-22T21:28:43.633000Z"}`,
	},
	Writer:     dialect.Proxy,
	Shows:      showsStatuses,
	Owns:       func(line *lines.Line) bool { return isCloudRunRequest(line) || isCloudRunWarning(line) },
	OutOfOrder: true,
	NoTwins:    true,
	NoBodies:   true,
	New:        func(s *dialect.Stream) dialect.Reader { return &cloudRunReader{reader: newReader(s, &cloudRun)} },
}

const (
	cloudRunRequests  = "run.googleapis.com%2Frequests"
	cloudRunTruncated = "Truncated response body"
)

var cloudRun = product{parse: parseCloudRun, ending: cloudRunEnding, advice: googleAdvice}

func isCloudRunRequest(line *lines.Line) bool {
	return line.IsJSON && line.Has("httpRequest") && strings.HasSuffix(line.Str("logName"), cloudRunRequests)
}

func isCloudRunWarning(line *lines.Line) bool {
	return line.IsJSON && strings.HasPrefix(line.Str("textPayload"), cloudRunTruncated)
}

// instanceOf stands for the instance that an entry is about.
func instanceOf(line *lines.Line) uint64 {
	return maphash.String(hashSeed, line.Object("labels").Str("instanceId"))
}

func parseCloudRun(p *parser, line *lines.Line) (timing, bool) {
	if !isCloudRunRequest(line) {
		return timing{}, false
	}
	p.set(endDetail, line.Str("textPayload"))
	return parseGoogle(p, line), true
}

var cloudRunTimeout = proxy.Timer{
	Product: "Cloud Run", Name: "request timeout", Setting: "--timeout", Default: 5 * time.Minute,
	Kind: capture.TimerTotal,
}

func cloudRunEnding(r *record) ending {
	if r.status == http.StatusGatewayTimeout && strings.Contains(r.text[endDetail], "maximum request timeout") {
		return ending{ways: capture.EndEOF, timer: &cloudRunTimeout}
	}
	// A stream that the timeout cuts is logged with a latency of one second more, such as 301.000363s.
	const grace, step, precision = time.Second, 10 * time.Second, 10 * time.Millisecond
	limit := (r.took - grace).Round(step)
	if r.succeeded() && limit > 0 && (r.took-grace-limit).Abs() < precision {
		r.took = limit
		return ending{ways: capture.EndError, timer: &cloudRunTimeout, doubtful: true, likelyTrigger: true}
	}
	return googleUnknownEnding(r)
}

// cloudRunReader gives each warning to the response that ended nearest to it on the same instance. A warning
// names no request, and an export has the newest first, so that waits for the end of the log.
type cloudRunReader struct {
	*reader
	warnings  []cloudRunEvent
	responses []cloudRunEvent
	// held are the POSTs among the responses that took long enough to be streams.
	held []*record
}

type cloudRunEvent struct {
	instance uint64
	nano     int64
	// post is a response's record, if it is held.
	post *record
}

const (
	// warningDistance is how far a warning can be from the end of its response.
	warningDistance = 250 * time.Millisecond
	// maxHeldStreams bounds the records that wait for a warning. Later ones are read without.
	maxHeldStreams = 20_000
)

func (c *cloudRunReader) Read(line *lines.Line) bool {
	if isCloudRunWarning(line) {
		if at, _, ok := c.stamps.read(c.stream, line.Str("timestamp")); ok {
			c.warnings = append(c.warnings, cloudRunEvent{instance: instanceOf(line), nano: at.Nano})
		}
		return false
	}
	r, ok := c.next(line)
	if !ok {
		return false
	}
	if !r.succeeded() {
		return c.events.write(r)
	}
	response := cloudRunEvent{instance: instanceOf(line), nano: r.end.Time.Nano}
	mayBeCut := r.mayHoldAnswer() && r.took >= quickExchange && r.ending.timer == nil
	hold := mayBeCut && len(c.held) < maxHeldStreams && c.events.mayBeMCP(r)
	if hold {
		response.post = new(*r)
		c.held = append(c.held, response.post)
	}
	c.responses = append(c.responses, response)
	return hold || c.events.write(r)
}

func (c *cloudRunReader) Finish() {
	order := func(a, b cloudRunEvent) int {
		return cmp.Or(cmp.Compare(a.instance, b.instance), cmp.Compare(a.nano, b.nano))
	}
	slices.SortStableFunc(c.responses, order)
	for _, warning := range c.warnings {
		after, _ := slices.BinarySearchFunc(c.responses, warning, order)
		var nearest *record
		least := warningDistance
		for _, response := range c.responses[max(after-1, 0):min(after+1, len(c.responses))] {
			distance := time.Duration(response.nano - warning.nano).Abs()
			if response.instance == warning.instance && distance < least {
				nearest, least = response.post, distance
			}
		}
		if nearest != nil {
			nearest.ending = ending{ways: capture.EndError, doubtful: true}
		}
	}
	for _, r := range c.held {
		c.events.write(r)
	}
	c.reader.Finish()
}
