package har

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"mcpaudit/capture"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/echo"
	"mcpaudit/internal/jsonwalk"
	"mcpaudit/internal/wire"
)

// translator turns entries into events.
type translator struct {
	opts      Options
	emit      func(capture.Event)
	source    capture.Source
	clock     clock.Parser
	recorder  *recorder
	undecided undecided
	// previous is the start of the latest entry that has one.
	previous capture.Time
	order    endOrder
	repeats  repeats
	exports  exports
	queues   queues
	// hasFractions says that some start has shown a part of a second.
	hasFractions bool
	blanks       blanks
	redirects    []redirect
	preflights   wire.Preflights
	credentials  echo.Credentials
	// hidden counts the requests' responses whose body is missing, and detached
	// says that some body is in a file that could not be had.
	hidden   int
	detached bool

	// current is room for the digest of the entry at hand.
	current         digest
	exchange        wire.Exchange
	check           jsonwalk.Walker
	events          []capture.Event
	buffer, decoded []byte
}

func (t *translator) collect(e capture.Event) { t.events = append(t.events, e) }

func (t *translator) take(b *batch) {
	if t.recorder == nil && b.creator != "" {
		t.recorder = recorderOf(b.creator)
	}
	t.repeats.expect(b.entries)
	for i := range b.entries {
		e := &b.entries[i]
		t.source.Records = e.number
		if e.problem == "" && e.request.Verb == "" && e.request.URL == "" {
			e.problem = "it has no request"
		}
		if e.problem != "" {
			t.source.Skip("entry %d: %s", e.number, e.problem)
			continue
		}
		if t.repeats.add(e.hash) {
			continue
		}
		d := &t.current
		*d = digest{brief: e.brief, start: t.started(e), wholeSeconds: t.countsWholeSeconds(e), leg: e.number}
		switch {
		case e.evidence != nil:
			t.own(e)
		case strings.HasPrefix(e.request.URL, syntheticScheme):
			t.synthetic(d, e.request.URL)
		default:
			t.takeExchange(e, d)
		}
	}
}

func (t *translator) takeExchange(e *entry, d *digest) {
	if t.recorder == nil || t.recorder.omitsQueue {
		d.queued = t.queues.add(e, d.start)
	}
	t.preflights.See(&e.request)
	if e.request.AsksToPostMCP() && d.status > 0 && e.request.IsAllowedBy(d.status, &e.header) {
		t.awaitPost(e, *d)
		return
	}
	isMCP := t.digestFollowing(e, d)
	if !isMCP {
		return
	}
	if t.recorder == nil {
		t.undecided.add(*d)
	} else {
		t.translate(d)
	}
}

// awaitPost takes a preflight that has allowed a POST, at least one without cookies.
func (t *translator) awaitPost(preflight *entry, d digest) {
	if !preflight.request.ForbidsCookies(&preflight.header) {
		return
	}
	d.forbidsCookies = true
	request := preflight.request
	if t.digest(preflight, &d, nil) {
		// The next entry uses that room again.
		d.events = slices.Clone(d.events)
		t.preflights.Await(&request, func() { t.translate(&d) })
	}
}

// countsWholeSeconds reports whether an entry's start may be up to a second early. Some recorders leave out a
// fraction that happens to be 0, so one entry with a fraction clears the later ones.
func (t *translator) countsWholeSeconds(e *entry) bool {
	if !t.hasFractions && e.started != "" {
		t.hasFractions = clock.Tick(e.started) < time.Second
	}
	return !t.hasFractions
}

func (t *translator) started(e *entry) capture.Time {
	at, err := t.clock.Parse(e.started)
	if err != nil {
		if e.started != "" {
			t.source.Skip("entry %d: startedDateTime: %v", e.number, err)
		}
		return t.previous.Onward()
	}
	t.previous = capture.At(at)
	if end := t.previous.Add(e.time.Duration); end.Nano > t.source.Last.Nano {
		t.source.Last = end
	}
	return t.previous
}

// translate gives an entry's events their times, and adds its end.
func (t *translator) translate(d *digest) {
	if d.unsent && t.recorder.isBrowser {
		// The POST has an entry of its own.
		return
	}
	if d.certain {
		t.source.Understood++
	}
	r := t.recorder
	o := r.read(d)
	if d.blocked {
		o = outcome{end: capture.EndError, length: d.time}
	}
	if r.dropsBodies && d.status >= 300 && d.bytes <= 0 && wire.IsJSON(d.contentType) {
		// No server gives an error's type, and then no error.
		o.body = capture.BodyNotCaptured
	}
	if isOutdated := t.mergeExports(d, o); isOutdated {
		return
	}
	start, headers, end := r.times(d, o)
	if r.omitsQueue && d.queued.most > 0 && d.status > 0 {
		headers = d.queued.delay(headers)
		end = d.queued.delay(end)
		t.source.Last.Nano = max(t.source.Last.Nano, end.Nano)
	}
	last := headers
	for i := range d.events {
		e := &d.events[i]
		switch {
		case e.Kind == capture.KindOpen || e.From == capture.Client:
			e.Time = start
		case o.headers == none:
			continue
		case e.Kind == capture.KindHeaders:
			e.Time = headers
		case !d.streamed():
			if e.Kind == capture.KindInvalid && !t.weighInvalid(d, &o, e) {
				continue
			}
			e.Time = end
			t.blanks.storesJSON = t.blanks.storesJSON || d.bytes > 0
		case e.Time.Recorded && e.Time.Nano >= headers.Nano:
			// Chrome gives an early event the request's own start, which says nothing.
			e.Time.Nano = min(e.Time.Nano, end.Latest())
			last = e.Time
		default:
			e.Time = capture.Between(last, end)
		}
		if r.garbles && e.From == capture.Server {
			e.ID = capture.ID(ungarble(string(e.ID)))
			e.Token = capture.Secret(ungarble(string(e.Token)))
			e.Peer = ungarble(e.Peer)
			e.Text = ungarble(e.Text)
		}
		e.Leg = d.leg
		t.emit(*e)
	}
	if o.headers == perhaps && d.status <= 0 {
		t.emit(capture.Event{Kind: capture.KindHeaders, Time: capture.Between(start, end), Record: d.number, Leg: d.leg})
	}
	end.Nano = max(end.Nano, last.Nano)
	t.emitEnd(d, o, end)
}

// emitEnd emits an entry's end, now or once other entries have said more about it.
func (t *translator) emitEnd(d *digest, o outcome, end capture.Time) {
	final := capture.Event{
		Kind: capture.KindEnd, Time: end, Record: d.number, Leg: d.leg, End: o.end, Body: o.body, Text: o.failure,
	}
	if d.blocked || (d.withheld && !t.recorder.isBrowser) || (o.failure == failedUnexplained && d.status <= 0) {
		final.Means = capture.MeansBlocked
	}
	if d.refusal != "" && o.headers != none {
		final.Text = d.refusal
	}
	if o.body != capture.BodyComplete && d.verb == "POST" && d.status == 200 && o.end == capture.EndEOF {
		t.hidden++
	}
	t.order.see(end)
	isHeld := t.exports.holdEnd(d, &final) || t.blanks.hold(t, d, &final) || t.order.hold(t.recorder, &final)
	if !isHeld {
		t.emit(final)
	}
}

// weighInvalid reports whether a JSON body that does not parse counts as the
// server's doing, and adjusts the event and the outcome to the doubt that is left.
func (t *translator) weighInvalid(d *digest, o *outcome, e *capture.Event) bool {
	mayStoreNoJSON := t.recorder.dropsBodies && !t.blanks.storesJSON && !d.empty
	switch {
	case d.bytes <= 0 && (o.end != capture.EndEOF || mayStoreNoJSON):
		o.body = max(o.body, capture.BodyPartial)
		return false
	case !o.end.May(capture.EndEOF):
		return false
	case o.end != capture.EndEOF:
		// It may only have broken off.
		e.Flags |= capture.Inferred
	}
	return true
}

// times returns when an exchange started, got its headers and ended.
func (r *recorder) times(d *digest, o outcome) (start, headers, end capture.Time) {
	start = d.start
	if !start.Recorded {
		return start, start, start
	}
	slack := r.slack
	if d.wholeSeconds && !r.coarse {
		slack += time.Second
	}
	t := d.timings
	wait := t.send.Duration + t.wait.Duration
	switch {
	case o.length.known && t.receive.known && wait > 0:
		wait = max(0, o.length.Duration-t.receive.Duration)
	case !r.inEndOrder:
		wait += t.blocked.Duration + t.dns.Duration + t.connect.Duration
	}
	headers = start.Add(wait).Within(slack)
	end = start.Add(wait).Onward()
	if o.length.known {
		end = start.Add(o.length.Duration).Within(slack)
	}
	// The sequel of a redirect has a rounded start, which can lie before the redirect's own headers.
	if wait == 0 || headers.Nano > end.Nano || d.redirected() {
		headers = capture.Between(start, end)
	}
	if !r.coarse && !d.wholeSeconds {
		return start, headers, end
	}
	if d.invitesNextTry() {
		headers = onClockOf(start, headers)
		end = onClockOf(start, end)
	}
	return start.Within(slack), headers, end
}

// invitesNextTry reports whether a client may follow the response with a retry or a fallback.
func (d *digest) invitesNextTry() bool {
	if d.status <= 0 || wire.IsFailing(d.status) {
		return !wire.IsProxyTimeout(d.status)
	}
	isError := func(e capture.Event) bool { return e.Kind == capture.KindError && e.From == capture.Server }
	return slices.ContainsFunc(d.events, isError)
}

// onClockOf cuts a time to the whole second, as the start of the next try is cut. That try
// would otherwise be sorted before the refusal that brought it about.
func onClockOf(start, at capture.Time) capture.Time {
	at.Until = at.Latest()
	at.Nano -= (at.Nano - start.Nano) % int64(time.Second)
	return at
}

// ungarble undoes the misreading of UTF-8 as windows-1252 or Latin-1. Text that
// was read rightly does not turn into valid UTF-8 that way.
func ungarble(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return s
	}
	var original []byte
	for _, r := range s {
		b, ok := charmap.Windows1252.EncodeRune(r)
		if !ok {
			b, ok = charmap.ISO8859_1.EncodeRune(r)
		}
		if !ok {
			return s
		}
		original = append(original, b)
	}
	if !utf8.Valid(original) {
		return s
	}
	return string(original)
}

func (t *translator) finish(creator string) {
	if t.recorder == nil {
		t.recorder = recorderOf(creator)
	}
	t.undecided.drain(t.translate)
	t.preflights.Finish()
	t.exports.flush(t.emit)
	t.blanks.flush(t)
	t.order.flush(t.emit)

	s, r := &t.source, t.recorder
	s.Recorder = r.name
	s.Zone = t.clock.Assumed()
	if s.Understood == 0 {
		return
	}
	if t.repeats.count+t.exports.merged > 0 {
		s.Notes = append(s.Notes, "Some entries are in the file more than once, as when exports overlap. Each counts once.")
	}
	if r.missesAborts {
		hide(s, capture.HidesAborts)
	}
	if r.omitsOpen {
		hide(s, capture.HidesOpenLegs)
		s.Notes = append(s.Notes, "A stream that was still open at the export may have no entry in this recorder's "+
			"files, so a stuck call can be missing.")
	}
	switch {
	case t.detached:
		s.Notes = append(s.Notes, "Some bodies are in separate files. Scan the .zip that holds them together with the HAR.")
	case t.hidden > 0 && r.inEndOrder:
		s.Notes = append(s.Notes, "Streamed bodies were not stored, so answers cannot be checked. "+
			"Record with `--set store_streamed_bodies=true`.")
	case t.hidden > 0:
		s.Notes = append(s.Notes, "Some response bodies are missing or cut short, so their answers cannot be checked. "+
			"Export with content.")
	}
}

func hide(s *capture.Source, hidden capture.Hidden) {
	setLane(s, "", capture.Lane{Hides: s.Lanes[""].Hides | hidden})
}

func setLane(s *capture.Source, name string, lane capture.Lane) {
	if s.Lanes == nil {
		s.Lanes = map[string]capture.Lane{}
	}
	s.Lanes[name] = lane
}
