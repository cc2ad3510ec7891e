package har

import (
	"strings"
	"time"

	"mcpaudit/capture"
)

// recorder is what is known of one program's way of writing a HAR.
type recorder struct {
	name string
	// creator is found in log.creator.name, in lower case.
	creator string
	// slack is how much earlier than the truth an entry's end can be.
	slack time.Duration
	// coarse says that start times are as imprecise as that, too.
	coarse bool
	// omitsOpen says that an exchange still open at the export may have no entry.
	omitsOpen bool
	// omitsQueue says that an entry's timings leave out its wait for one of the browser's connections.
	omitsQueue bool
	// missesAborts says that an exchange goes on after its client has closed it.
	missesAborts bool
	// dropsBodies says that an empty body may be one that was not stored.
	dropsBodies bool
	// inEndOrder says that entries are written as their exchanges end.
	inEndOrder bool
	// garbles says that UTF-8 without a declared charset is misread as a single-byte one.
	garbles bool
	// isBrowser says that it is in the browser, and so has the requests that never left it.
	isBrowser bool
	read      func(*digest) outcome
}

// outcome is a recorder's account of a response in neutral terms.
type outcome struct {
	end  capture.End
	body capture.Body
	// length is the time from the start to the end, if that is known.
	length  span
	headers presence
	failure string
}

// presence says whether response headers came.
type presence uint8

const (
	asRecorded presence = iota
	none
	perhaps
)

const (
	broken = capture.EndError | capture.EndClientAbort
	ended  = capture.EndEOF | broken
)

// rounding is the slack of a start and a duration that are each cut to a millisecond.
const rounding = 2 * time.Millisecond

var recorders = []*recorder{
	{name: "Safari", creator: "webkit", slack: rounding, omitsOpen: true, dropsBodies: true, isBrowser: true, read: safari},
	{name: "Chrome or Edge", creator: "webinspector", slack: rounding, omitsOpen: true, garbles: true, isBrowser: true, read: chrome},
	// Playwright leaves out the wait in the browser's queue, which with a free connection was measured at up to 8 ms.
	{
		name: "Playwright", creator: "playwright", slack: 20 * time.Millisecond,
		omitsQueue: true, garbles: true, isBrowser: true, read: playwright,
	},
	// Firefox leaves out the wait for a preflight, which was measured at 25 ms and more.
	{name: "Firefox", creator: "firefox", slack: 60 * time.Millisecond, isBrowser: true, read: firefox},
	{
		name: "mitmproxy", creator: "mitmproxy",
		omitsOpen: true, dropsBodies: true, inEndOrder: true, garbles: true, read: mitmproxy,
	},
	{name: "martian", creator: "martian", slack: time.Millisecond, missesAborts: true, dropsBodies: true, read: martian},
	{name: "HTTP Toolkit", creator: "http toolkit", slack: rounding, dropsBodies: true, read: httpToolkit},
	{name: "Charles", creator: "charles", slack: rounding, omitsOpen: true, dropsBodies: true, read: charles},
	{name: "Fiddler", creator: "fiddler", slack: rounding, omitsOpen: true, dropsBodies: true, read: proxy},
	{
		name: "Proxyman", creator: "proxyman", slack: time.Second, coarse: true,
		omitsOpen: true, dropsBodies: true, read: proxy,
	},
	{name: "mcpsnoop", creator: "mcpsnoop", read: cautious},
	{name: "Reticle", creator: "reticle", read: cautious},
	{name: "mcpaudit", creator: "mcpaudit", read: cautious},
}

var unknownRecorder = recorder{
	name: "unknown recorder", slack: rounding, omitsOpen: true, dropsBodies: true, garbles: true, read: cautious,
}

func recorderOf(creator string) *recorder {
	creator = strings.ToLower(creator)
	for _, r := range recorders {
		if strings.Contains(creator, r.creator) {
			return r
		}
	}
	return &unknownRecorder
}

const (
	aborted = "net::ERR_ABORTED"
	// failedUnexplained is Chromium's error for what CORS blocks. Each failure of the network has one of its own.
	failedUnexplained = "net::ERR_FAILED"
)

// failureEnd reads a browser's error. The SDK also aborts bodies that it does not
// need, so an abort alone is no fault.
func failureEnd(failure string) capture.End {
	// These are the tests by which Playwright itself tells a request that was cancelled.
	inChromium := failure == aborted
	inFirefox := failure == "NS_BINDING_ABORTED"
	// "cancelled" on macOS, and "Load request cancelled" on Linux.
	inWebKit := strings.Contains(failure, "cancelled")
	if inChromium || inFirefox || inWebKit {
		return capture.EndClientAbort
	}
	return capture.EndError
}

func chrome(d *digest) outcome {
	o := outcome{end: capture.EndEOF, body: d.body, length: d.time, failure: d.failure}
	switch {
	case d.failure != "":
		o.end = failureEnd(d.failure)
		if d.status >= 300 && d.bytes <= 0 {
			o.body = capture.BodyNotCaptured
		}
	case d.status <= 0:
		o.end = capture.EndOpen
		o.length = span{}
	case d.streamed() && d.bytes < 0 && d.size > 0 && !d.delimited():
		// An open stream looks like a finished one whose body was lost, and its time stops at the last data.
		o.end = capture.EndOpen | capture.EndEOF
		o.length = span{}
	}
	return o
}

func playwright(d *digest) outcome {
	// On a failed or open entry, the time is that of the headers, and there is no body.
	o := outcome{end: capture.EndOpen, body: capture.BodyNotCaptured, failure: d.failure}
	switch {
	case d.failure != "":
		o.end = failureEnd(d.failure)
	case d.timings.receive.known:
		o.end = capture.EndEOF
		o.body = d.body
		o.length = d.time
	case d.bytes >= 0 || d.attached:
		o.end = capture.EndEOF
		o.body = d.body
	case !d.timings.wait.known && d.status > 0:
		// The options that omit timings and bodies leave nothing to go by.
		o.end = capture.EndAny
	}
	if d.status <= 0 {
		o.body = capture.BodyComplete
	} else if o.body == capture.BodyBlank {
		o.body = capture.BodyNotCaptured
	}
	return o
}

func firefox(d *digest) outcome {
	o := outcome{end: ended, body: d.body, length: d.time}
	switch {
	case d.status <= 0 && d.bodySize == 0:
		// It was refused, or aborted before it was sent.
		o.end = broken
	case d.status <= 0:
		// Until the first byte of the body, the headers are not kept either.
		o.end = broken
		o.headers = perhaps
		if d.timings.empty && d.bodySize < 0 {
			o.end = capture.EndOpen
			o.length = span{}
		}
	case d.timings.empty:
		o.end = capture.EndOpen
		o.length = span{}
	case d.bytes == 0 && d.body == capture.BodyComplete, d.delimited():
		o.end = capture.EndEOF
	}
	return o
}

func mitmproxy(d *digest) outcome {
	t := d.timings
	// Its total counts the connection's setup twice, as part of the wait.
	length := span{t.send.Duration + t.wait.Duration + t.receive.Duration, true}
	o := outcome{end: capture.EndEOF, body: d.body, length: length, failure: d.failure}
	switch {
	case d.status <= 0:
		o.end = capture.EndError
		o.length = span{}
		// "Client disconnected." or "stream reset by client (CANCEL)"
		failure := strings.ToLower(d.failure)
		if strings.HasPrefix(failure, "client disconnected") || strings.Contains(failure, "reset by client") {
			o.end = capture.EndClientAbort
		} else if failure == "" {
			o.end = capture.EndAny
		}
	case !t.receive.known:
		return cautious(d)
	case t.receive.Duration == 0 && d.bytes <= 0 && !d.empty:
		// This is the only mark of a broken stream, and what it had carried is dropped.
		o.end = broken
		o.body = capture.BodyNotCaptured
		o.length = span{}
	}
	return o
}

func martian(d *digest) outcome {
	switch {
	case !d.responded:
		// It buffers each response, so this one was cut, or is open, with anything in it.
		return outcome{end: capture.EndAny, body: capture.BodyNotCaptured, headers: perhaps}
	case d.status == 502 && strings.Contains(d.warning, `"martian"`):
		return outcome{end: capture.EndError, length: d.time, headers: none, failure: d.warning}
	}
	return outcome{end: capture.EndEOF, body: d.body, length: d.time}
}

func safari(d *digest) outcome {
	o := outcome{end: capture.EndEOF, body: d.body, length: positive(d.time), failure: d.failure}
	if d.failure != "" || d.status <= 0 {
		// The error is prose, in the user's language.
		o.end = broken
		if d.status > 0 && d.bytes <= 0 {
			o.body = capture.BodyNotCaptured
		}
	}
	return o
}

func httpToolkit(d *digest) outcome {
	switch {
	case d.status > 0:
		return proxy(d)
	case !d.time.known:
		return outcome{end: capture.EndOpen, body: capture.BodyNotCaptured, headers: perhaps}
	}
	return outcome{end: broken, body: capture.BodyNotCaptured, length: d.time, headers: perhaps}
}

func charles(d *digest) outcome {
	if d.state == "COMPLETE" && d.status > 0 {
		return proxy(d)
	}
	o := cautious(d)
	if o.body == capture.BodyComplete {
		o.body = capture.BodyPartial
	}
	return o
}

// proxy is for a recorder whose entries are of finished exchanges, but whose way
// with a broken stream is not documented.
func proxy(d *digest) outcome {
	o := cautious(d)
	if d.status > 0 && positive(d.time).known {
		o.end &^= capture.EndOpen
		o.length = d.time
	}
	return o
}

// cautious claims only what HAR 1.2 itself promises, which of streams is nothing.
func cautious(d *digest) outcome {
	o := outcome{end: capture.EndAny, body: d.body, failure: d.failure}
	switch {
	case d.status <= 0:
		o.body = capture.BodyNotCaptured
		o.headers = perhaps
	case d.failure == "" && (!d.streamed() || d.delimited()):
		o.end = capture.EndEOF
		o.length = d.time
	case d.bytes <= 0:
		o.body = capture.BodyNotCaptured
	}
	if d.failure != "" {
		o.end = broken
	}
	return o
}

func positive(s span) span { return span{s.Duration, s.Duration > 0} }
