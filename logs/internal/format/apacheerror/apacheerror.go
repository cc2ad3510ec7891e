// Package apacheerror reads what mod_proxy_http writes to Apache's error log. A line shows when and why a proxied
// response failed, and not which request it was for.
package apacheerror

import (
	"net/http"
	"regexp"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/proxy"
)

// Dialect is the log that ErrorLog names, in the default format of Apache 2.4.
var Dialect = dialect.Dialect{
	Name: "Apache (error log)",
	Docs: "The file of `ErrorLog` tells a timer from a broken upstream, which the access log does not. It names no " +
		"method or path, and has local time, so add it to the access log or the client's log with `--join`. " +
		"See [gateways](gateways.md#apache).",
	Markers: []string{"[proxy_http:", "[proxy:error]", "AH00489: Apache/", "AH00163: Apache/", restartNotice},
	Samples: []string{
		"[Tue Dec 29 05:24:23.008741 2026] [proxy_http:error] [pid 18951:tid 18985] (70007)The timeout specified " +
			"has expired: [client 127.0.0.1:52914] AH01102: error reading status line from remote server 127.0.0.1:19110",
	},
	Writer: dialect.Proxy,
	// Apache does not notice a client that leaves an idle stream.
	Shows:    proxy.ErrorLogShows &^ dialect.Aborts,
	NoTwins:  true,
	NoBodies: true,
	New:      func(s *dialect.Stream) dialect.Reader { return &reader{stream: s} },
}

// [Tue Dec 29 05:24:18.785043 2026] [proxy_http:error] [pid 18627:tid 18662] (70007)The timeout specified has
// expired: [client 127.0.0.1:52894] AH01110: error reading response
var errorLine = regexp.MustCompile(
	`^\[(\w{3} \w{3} +\d\d?) ([\d:.]+) (\d{4})\] \[\w+:\w+\] \[pid [^\]]*\] (?:\((-?\d+)\))?.*?(AH\d{5}): `)

// isTimeout reports whether an error number is APR_TIMEUP, or ETIMEDOUT on Windows.
func isTimeout(number string) bool { return number == "70007" || number == "730060" }

// isOwnClose reports whether an error number is one that a read gets when Apache closes its socket: APR_INCOMPLETE,
// APR_EOF or APR_EGENERAL.
func isOwnClose(number string) bool {
	return number == "70008" || number == "70014" || number == "20014"
}

// [Fri Jan 01 10:43:43.215043 2027] [mpm_event:notice] [pid 9709:tid 9709] AH00494: SIGHUP received.  Attempting to restart
const restartNotice = "Attempting to restart"

// restartTime is how long Apache waits for its old processes before it kills them.
const restartTime = 10 * time.Second

var restarted = &capture.Trigger{Kind: capture.TriggerServerRestart, What: "Apache was restarted, and cut the response"}

type reader struct {
	stream *dialect.Stream
	// restart is when the latest restart began.
	restart capture.Time
}

// isRestarting reports whether Apache may be closing its own connections to the server. It logs that as their failure.
func (r *reader) isRestarting() bool {
	age, timed := r.stream.Here().Time.Since(r.restart)
	return timed && age >= 0 && age <= restartTime
}

func (r *reader) Read(line *lines.Line) bool {
	match := errorLine.FindStringSubmatch(line.String())
	if match == nil {
		return false
	}
	day, timeOfDay, year, number, code := match[1], match[2], match[3], match[4], match[5]
	r.stream.Recognized()
	r.stream.Stamp(strings.Join(strings.Fields(day), " ") + " " + year + " " + timeOfDay)
	if strings.Contains(line.String(), restartNotice) {
		r.restart = r.stream.Here().Time
	}
	failure, failed := failureOf(code, isTimeout(number))
	if !failed {
		return false
	}
	if r.isRestarting() && isOwnClose(number) {
		failure.Trigger = restarted
	}
	r.stream.Note("Apache's error log names no method or path, so a line may be about any proxied request, such as " +
		"the idle GET of a session. Join it with the access log or the client's log.")
	lane := r.stream.Lane("Apache errors", dialect.LaneInfo{
		AnyTraffic: true,
		Advice:     "Add the client's log or Apache's access log with --join.",
	})
	at := r.stream.Here()
	if !strings.Contains(timeOfDay, ".") {
		at = at.WithinTick(time.Second)
	}
	failure.Emit(r.stream, lane, at, "")
	return true
}

// failureOf returns what the client got. Apache writes further lines for most failures, which add nothing.
func failureOf(code string, timedOut bool) (proxy.Failure, bool) {
	var f proxy.Failure
	switch code {
	case "AH01110": // error reading response
		// The client may have left long before, unnoticed.
		f.End = capture.EndError | capture.EndClientAbort
	case "AH01102": // error reading status line from remote server
		f.Status = http.StatusBadGateway
		// Where a connection breaks that Apache has used before, it only closes the client's.
		f.MayBeUnsent = !timedOut
	case "AH01114": // HTTP: failed to make connection to backend
		f.Status = http.StatusServiceUnavailable
		f.Trigger = proxy.UpstreamUnreachable("Apache")
		// A balancer goes on to its next member.
		f.MayBeUnsent = true
		return f, true
	default:
		return f, false
	}
	f.Trigger = proxy.UpstreamBroke("Apache")
	if timedOut {
		f.Trigger = proxy.ApacheTimeout.Trigger(f.Status == 0, 0)
	}
	return f, true
}
