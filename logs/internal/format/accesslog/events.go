package accesslog

import (
	"hash/maphash"
	"net/http"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
)

// eventWriter turns the records of one log into events.
type eventWriter struct {
	stream *dialect.Stream
	advice string
	lanes  [byContent + 1]*dialect.Lane
	// mcpEndpoints are those at which MCP has been seen.
	mcpEndpoints endpointSet
	// judgedURLs says of other endpoints whether they look like those of MCP.
	judgedURLs map[string]bool
	// passedOver counts the POSTs that show no sign of MCP.
	passedOver int
	// sessionsLogged says that some line has the session's field.
	sessionsLogged bool
	legacy         legacyEndpoints

	bodies   wire.Digester
	retries  retries
	backOffs backOffs
	ends     lateEnds
	clock    clockWatch

	postPaths  postPaths
	failedGets failedGets
}

func newEventWriter(s *dialect.Stream, advice string) *eventWriter {
	return &eventWriter{
		stream: s, advice: advice, judgedURLs: map[string]bool{},
		bodies: wire.Digester{Outlines: true},
	}
}

// exchange is a record that may be about MCP.
type exchange struct {
	*record
	sign sign
	// messages are those of a POST, or nil where its body is not logged.
	messages []capture.Event
	// mayBeRepeated marks a refusal after which its client had success with a POST that may be the same.
	mayBeRepeated bool
	// mayBeNoRequest is [exchange.mayBeNotification] from before a stand-in became its message.
	mayBeNoRequest bool
}

// write reports whether the record may be about MCP.
func (w *eventWriter) write(r *record) bool {
	w.clock.see(r)
	w.ends.cover(r.end.Time)
	if r.isFailedPreflight() {
		// The POST that it asked about was never sent, and its caller had the failure.
		r.text[verb] = http.MethodPost
		r.logged[accept] = false
	}
	hasPagePath := false
	if r.isErrorPageOfPost() {
		r.text[verb] = http.MethodPost
		hasPagePath = r.mayHavePagePath
	}
	if hasPagePath {
		r.text[target] = w.postPaths.guess(r)
	}
	if r.text[verb] == http.MethodGet {
		w.emitLikelyPosts(w.failedGets.see(r))
	}
	w.retries.seeSignIn(r)
	x := exchange{record: r}
	if body := r.text[requestBody]; body != "" && r.isPost() {
		x.messages = w.bodies.Salvage([]byte(body), capture.Client)
	}
	x.sign = w.signOf(r, wire.Endpoint(r.url()), x.messages)
	if r.isPost() && r.mayHavePagePath && !hasPagePath {
		w.postPaths.see(r, x.sign)
	}
	if x.sign == noSign {
		if r.isPost() {
			w.passedOver++
		}
		return false
	}
	if len(x.messages) > 0 && x.messages[0].Kind == capture.KindOpaque {
		x.messages = nil
	}
	if !r.isPost() || x.messages != nil {
		w.emit(x)
		return true
	}
	// Each must see every POST, and they hold different statuses.
	isRefusal := w.retries.hold(x, w.emit)
	mayPass := w.backOffs.hold(x, w.emit)
	if !isRefusal && !mayPass {
		w.emit(x)
	}
	return true
}

// emitLikelyPosts states POSTs that were logged as GETs. Their verb is deduced, so they go where nothing is proven.
func (w *eventWriter) emitLikelyPosts(posts []record) {
	for i := range posts {
		posts[i].text[verb] = http.MethodPost
		w.emit(exchange{record: &posts[i], sign: byEndpoint})
	}
}

// mayBeMCP is what write would report of a record without a body.
func (w *eventWriter) mayBeMCP(r *record) bool {
	return w.signOf(r, wire.Endpoint(r.url()), nil) != noSign
}

func (w *eventWriter) lane(s sign) *dialect.Lane {
	if w.lanes[s] == nil {
		lane := w.stream.NewLane(dialect.LaneInfo{
			Advice: "A gateway logs no response bodies. Add the client's log with --join.",
		})
		lane.Show(showsBodySizes | showsRequestBodies | dialect.Aborts)
		if s == byContent {
			lane.Show(dialect.Protocol)
		}
		w.lanes[s] = lane
	}
	return w.lanes[s]
}

func (w *eventWriter) emit(x exchange) {
	lane := w.lane(x.sign)
	w.sessionsLogged = w.sessionsLogged || x.logged[sentSession]
	if x.isInitialize() {
		w.ends.noteIssued(x.text[issuedSession])
	}
	if !x.logged[bodySize] {
		lane.Hide(showsBodySizes)
	}
	if x.ending.hidesClient && x.mayHoldAnswer() {
		lane.Hide(dialect.Aborts)
	}
	hiddenPost := x.isPost() && x.messages == nil
	// nginx logs bodies, but not one so large that it had to buffer it in a file. No cancellation is that large.
	if hiddenPost && (!x.logged[requestBody] || x.status == http.StatusAccepted) {
		lane.Hide(showsRequestBodies)
	}
	mayBeCancel := hiddenPost && (x.text[mcpMethod] == "" || x.text[mcpMethod] == "notifications/cancelled")
	if x.status == http.StatusAccepted {
		w.ends.accepting.add(wire.Endpoint(x.url()))
	}
	if x.mayBeNotification() && x.hasSizeOfInitialized() && !w.ends.accepting[wire.Endpoint(x.url())] {
		return
	}
	if x.text[verb] == http.MethodGet {
		w.ends.streams.addGet(x)
	}
	if hiddenPost && x.status == http.StatusAccepted && !isRequestMethod(x.text[mcpMethod]) {
		if mayBeCancel {
			w.ends.possibleCancels.add(x)
		}
		return
	}
	if mayBeCancel && x.status >= http.StatusBadRequest && x.text[sentSession] != "" {
		w.ends.refusedCancels.add(x)
	}
	coarse := x.start.Time.Latest()-x.start.Time.Nano > int64(sameAct)
	if x.text[verb] == http.MethodDelete && x.text[sentSession] == "" && coarse {
		// It may have come before the last answers of any healthy session, and so says nothing.
		lane.Hide(dialect.Deletes)
		return
	}
	open := x.openEvent()
	leg := lane.Leg(w.stream.NewLeg())
	leg.At(x.start).Emit(capture.Client, open)
	x.mayBeNoRequest = x.mayBeNotification()
	if hiddenPost {
		x.messages = []capture.Event{x.hiddenRequest()}
	}
	for _, message := range x.messages {
		leg.At(x.start).Emit(capture.Client, message)
	}
	w.emitResponse(x, leg)
}

func isRequestMethod(method string) bool {
	return method != "" && !strings.HasPrefix(method, "notifications/")
}

// mayBeNotification reports whether the line fits a notification whose server sends an empty stream in place of 202.
func (x exchange) mayBeNotification() bool {
	endedAtOnce := x.mayHoldAnswer() && x.ending.empty && x.ending.ways.May(capture.EndEOF) && x.took < quickExchange
	return endedAtOnce && x.messages == nil && x.text[mcpMethod] == "" && !x.isInitialize()
}

// hasSizeOfInitialized reports whether the POST is as long as the notification that ends a handshake.
func (x exchange) hasSizeOfInitialized() bool {
	const bare = len(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	size := x.number(requestSize)
	return size == bare || size == bare+len(`,"params":{}`)
}

func (x exchange) isInitialize() bool {
	if len(x.messages) > 0 {
		return x.messages[0].Method == "initialize"
	}
	return x.text[mcpMethod] == "initialize" || (x.text[sentSession] == "" && x.text[issuedSession] != "")
}

func (x exchange) openEvent() capture.Event {
	e := capture.Event{
		Kind: capture.KindOpen, Verb: x.text[verb], URL: wire.Endpoint(x.url()),
		Session: capture.Secret(x.text[sentSession]), Protocol: x.text[mcpProtocol],
		EventID: capture.Secret(x.text[lastEventID]), SDK: wire.ClientOf(x.text[userAgent]),
	}
	if !x.looksHealthy() {
		// These are the largest part of a healthy exchange's events, and nobody will ask for them.
		e.Trace = x.traceLines()
	}
	if e.Session == "" && x.isPost() {
		if session := wire.LegacySession(x.text[target]); session != "" {
			e.Session = session
			e.Transport = capture.Legacy
		}
	}
	if e.Session == "" {
		e.Route = wire.QueryRoute(x.text[target])
		e.Agent = x.text[userAgent]
		e.Address = capture.FingerprintOf(x.address())
		if e.Protocol == "" && x.text[mcpMethod] != "" && !x.isInitialize() {
			e.Protocol = wire.FirstStateless
		}
	}
	return e
}

// looksHealthy reports whether the exchange was quick, and nothing speaks against its answer.
func (x exchange) looksHealthy() bool {
	return x.succeeded() && !x.ending.empty && x.ending.ways.May(capture.EndEOF) && x.took < quickExchange
}

// hiddenRequest stands for the message of a POST whose body is not logged.
func (x exchange) hiddenRequest() capture.Event {
	e := capture.Event{Kind: capture.KindRequest, Method: x.text[mcpMethod]}
	switch {
	case e.Method == "" && x.isInitialize():
		e.Method = "initialize"
	case e.Method != "" && !isRequestMethod(e.Method):
		e.Kind = capture.KindNotification
	case wire.HasName(e.Method):
		var header wire.Header
		header.Set("mcp-name", x.text[mcpName])
		e.Name = header.Name
	}
	if e.Kind == capture.KindRequest && (x.showsNoAnswer() || wire.IsFailing(x.status)) {
		// A cancellation may have to name it later, and no other POST must pass for its repetition.
		e.ID = x.end.StandIn()
	}
	return e
}

// showsNoAnswer reports whether the line alone can make a POST a fault, though it has no failing status.
func (x exchange) showsNoAnswer() bool {
	return x.isPost() && (x.status == 0 || (x.mayHoldAnswer() && x.ending.empty))
}

func (w *eventWriter) emitResponse(x exchange, leg dialect.Emitter) {
	headers := capture.Event{
		Kind: capture.KindHeaders, Status: x.status, ContentType: x.mediaType(),
		Session: capture.Secret(x.text[issuedSession]),
	}
	end := capture.Event{Kind: capture.KindEnd, End: x.ending.ways, Body: capture.BodyNotCaptured}
	if x.ending.empty || x.status == 0 {
		end.Body = capture.BodyComplete
	}
	headersAt := dialect.Place{Line: x.end.Line, Time: capture.Between(x.start.Time, x.end.Time)}
	triggered := &end
	if wire.IsFailing(x.status) {
		// Such a response is short, and the gateway's flags are about why it has this status.
		headersAt = x.end
		triggered = &headers
		end.End = capture.EndEOF
	}
	if x.ending.unrouted {
		headers.Means = capture.MeansNoRoute
	}
	if x.mayBeRepeated {
		headers.Tie = capture.BestFit
	}
	triggered.Trigger = x.trigger()
	if triggered.Trigger != nil && x.ending.likelyTrigger {
		triggered.Flags |= capture.LikelyTrigger
	}
	if x.status != 0 {
		leg.At(headersAt).Emit(capture.Server, headers)
	}
	if x.isPost() && x.status >= http.StatusBadRequest && x.took > sameAct && x.text[sentSession] != "" {
		w.ends.noteSlowRefusal(x, leg)
	}
	leg = leg.At(x.end).InferredIf(x.ending.doubtful && !wire.IsFailing(x.status))
	if x.showsNoAnswer() {
		w.ends.hold(x, leg, end)
		return
	}
	leg.Emit(capture.Server, end)
}

func (w *eventWriter) finish() {
	w.retries.finish(w.emit)
	w.backOffs.finish(w.emit)
	w.ends.finish()
	if w.retries.excused > 0 {
		w.stream.Note("POSTs that were redirected, challenged or declined, and that the same client then " +
			"followed with one that worked, are not listed. The log has no ids to show that they were the same request.")
	}
	if w.failedGets.undecided > 0 {
		w.stream.Note("Some GETs of a session got a 5xx, and are not listed. A gateway with error pages may log a " +
			"failed POST that way, so join its error log. " + w.advice)
	}
	for _, lane := range w.lanes {
		if lane != nil && w.sessionsLogged {
			lane.Show(dialect.Sessions)
		}
	}
	if w.lanes[byContent] != nil {
		return
	}
	switch {
	case w.lanes[byEndpoint] != nil:
		w.stream.Note("This access log shows no sign of MCP, so POSTs count by their URL, and nothing is proven. " +
			w.advice)
	case w.passedOver > 0:
		w.stream.Note("This access log shows no sign of MCP. Name the MCP server's path with --endpoint. " + w.advice)
	}
}

// client stands for whoever sent a request.
type client uint64

var hashSeed = maphash.MakeSeed()

// client knows a client by its session or, without one, by its address and its User-Agent.
func (r *record) client() client {
	if session := r.text[sentSession]; session != "" {
		return client(maphash.String(hashSeed, session))
	}
	return r.sender()
}

// sender is client without regard to sessions, for a client that is about to get one.
func (r *record) sender() client {
	return client(maphash.Comparable(hashSeed, [2]string{r.address(), r.text[userAgent]}))
}
