package pythonserver

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"time"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/literal"
	"mcpaudit/logs/internal/pylog"
)

// "Response sent" only says that a handler gave its answer to the transport. Where the call's stream is gone, the
// transport then logs that it found none. It logs the same for a notification, even one that comes after its call has
// been answered in good order, so the lines around it decide.

// delivery is what DEBUG shows of the messages on their way to the streams of Streamable HTTP.
type delivery struct {
	// answersOnTheirWay counts the answers that have reached no stream yet, and have not been dropped either.
	answersOnTheirWay int
	// latestAnswer is the place of the last of them. One that goes to a resumed stream is never counted off.
	latestAnswer dialect.Place
	// handshakesDue counts the new sessions whose first stream has yet to close. The last began at latestHandshake.
	handshakesDue   int
	latestHandshake dialect.Place
	// cuts holds the streams that have closed without an answer. Their lines name no request.
	cuts []cut
	// hasCut says that one may have closed so since the server was last idle.
	hasCut bool
	// logsChunks says that sse_starlette is at DEBUG too, so that every event which is written has a line.
	logsChunks bool
	// unwrittenAnswers counts the answers of handlers, less the chunks that carried one.
	unwrittenAnswers int
	// storedEvent is the id that the event store gave to the latest message, which was for storedStream.
	storedEvent, storedStream string
	// unexplained is the latest message without a stream, if it was not known to be an answer.
	unexplained *drop
	// drops holds the calls that have lost a message. A replay may yet deliver it.
	drops []*drop

	// These are the numbers of the latest records of their kinds. See [reader.follows].
	disconnectRecord, unexplainedRecord int
	// cancellation is the place of the latest one that 2.x has logged.
	cancellation dialect.Place
}

// cut is the end of a POST's stream that had carried no answer.
type cut struct {
	place dialect.Place
	// isDisconnect says that the other side closed it: the client, or a proxy.
	isDisconnect bool
}

// drop is a message for which there was no stream.
type drop struct {
	id    capture.ID
	place dialect.Place
	// event is its id in the event store, or "" if the server has none.
	event string
	// call is nil where the log does not have the request, as no log of 2.x does.
	call *request
	cut  cut
	// tookAnswer says that the message was taken to be an answer which had just been logged.
	tookAnswer bool
	// getFollowed says that a GET has since been accepted, which may have resumed the stream.
	getFollowed bool
	// replayFailed says that a GET which resumed some stream has since raised.
	replayFailed bool
}

const (
	// maxHeld bounds the cuts and the drops, since each new one searches them.
	maxHeld = 256
	// resumingTime is how long a client may take to resume a stream. The SDKs wait about a second by default.
	resumingTime = 10 * time.Second
	// leavingTime is the longest pause between the two steps of a client that closes its stream and then cancels.
	leavingTime = time.Second
	// interleavingTime is how long other calls may keep a busy server from closing the stream of an answer.
	interleavingTime = 200 * time.Millisecond
	// standaloneStream is the SDK's name for the GET stream, on which no answer is due.
	standaloneStream = "_GET_stream"
)

// chunk: b'id: 4\r\nevent: message\r\ndata: {"jsonrpc":"2.0","id":2,"result":{}}\r\n\r\n'
var chunkEventID = regexp.MustCompile(`^b['"]id: ?(.+?)\\[rn]`)

// The start of a chunk, up to the id of its message.
const chunkUpToID = `^b['"][^{]*\{"jsonrpc":"2\.0","id":[^,]+,`

var (
	// chunk: b'event: message\r\ndata: {"jsonrpc":"2.0","id":2,"result":{}}\r\n\r\n'
	answerChunk = regexp.MustCompile(chunkUpToID + `"(?:result|error)"`)
	// These answers are the SDK's own, and have no "Response sent".
	// chunk: b'event: message\r\ndata: {"jsonrpc":"2.0","id":0,"result":{"protocolVersion":"2025-11-25"}}\r\n\r\n'
	sdkAnswerChunk = regexp.MustCompile(chunkUpToID +
		`(?:"result":\{"protocolVersion"|"error":\{"code":[-\d]+,"message":"(?:Request cancelled|Invalid request parameters)")`)
)

// follows reports whether the message that is being read is the next known one after a record.
func (r *reader) follows(record int) bool { return record != 0 && record == r.records-1 }

// isWithin reports whether a place is at most so long before the current record. Without times, it may be.
func (r *reader) isWithin(limit time.Duration, earlier dialect.Place) bool {
	since, isTimed := r.here.Time.Since(earlier.Time)
	return !isTimed || since <= limit
}

func (r *reader) disconnected(match) { r.delivery.disconnectRecord = r.records }

func (r *reader) cancellationArrived(match) { r.delivery.cancellation = r.here }

func (r *reader) eventStored(known match) {
	event, stream, _ := bytes.Cut(known.Rest, []byte(" from "))
	r.delivery.storedEvent = string(event)
	r.delivery.storedStream = string(pylog.FirstWord(stream))
}

// writerClosed takes the end of a POST's stream, which follows its answer if all is well.
func (r *reader) writerClosed(match) {
	d := &r.delivery
	r.json.hasStreams = true
	isDisconnect := r.follows(d.disconnectRecord)
	d.hasCut = d.hasCut || isDisconnect
	if r.takeWrittenAnswer(isDisconnect) {
		return
	}
	if r.logsAnswers && r.running.Len() == 0 {
		// It is the stream of a request that reached no handler.
		return
	}
	d.hasCut = true
	if len(d.cuts) == maxHeld {
		d.cuts = d.cuts[1:]
	}
	d.cuts = append(d.cuts, cut{r.here, isDisconnect})
}

func (r *reader) isAnswerOnItsWay() bool {
	return r.delivery.answersOnTheirWay > 0 && r.isWithin(writingTime, r.delivery.latestAnswer)
}

// takeWrittenAnswer reports whether an answer explains why a stream has closed. The lines of concurrent calls
// interleave, so it goes by their numbers: every answer that is written closes one stream.
func (r *reader) takeWrittenAnswer(isDisconnect bool) bool {
	d := &r.delivery
	if r.isAnswerOnItsWay() {
		d.answersOnTheirWay--
		return true
	}
	if d.handshakesDue > 0 && r.isWithin(writingTime, d.latestHandshake) {
		d.handshakesDue--
		return true
	}
	last := len(d.drops) - 1
	if last < 0 || !d.drops[last].tookAnswer {
		return false
	}
	limit := writingTime
	if isDisconnect {
		limit = interleavingTime
	}
	pause, isTimed := r.here.Time.Since(d.drops[last].place.Time)
	if pause > limit || (!isTimed && isDisconnect) {
		return false
	}
	// The answer had its stream, so the message that had none was only a notification.
	r.stateAnswered(d.drops[last].call)
	d.drops = d.drops[:last]
	return true
}

// handshakeBegan takes a new session, whose first stream will close after an answer that has no line.
func (r *reader) handshakeBegan() {
	d := &r.delivery
	if !r.isWithin(writingTime, d.latestHandshake) {
		d.handshakesDue = 0
	}
	d.handshakesDue++
	d.latestHandshake = r.here
}

// forgetCuts is for a server that is idle, where no call is left to which a cut could belong.
func (d *delivery) forgetCuts() {
	d.cuts = nil
	d.hasCut = false
}

// takeCut returns the latest cut that can be a call's, first of all a disconnect, or none. The call may be nil.
func (d *delivery) takeCut(call *request) cut {
	for _, mustBeDisconnect := range []bool{true, false} {
		for n, candidate := range slices.Backward(d.cuts) {
			isAfterStart := call == nil || candidate.place.Line > call.start.Line
			if isAfterStart && (candidate.isDisconnect || !mustBeDisconnect) {
				d.cuts = slices.Delete(d.cuts, n, n+1)
				return candidate
			}
		}
	}
	return cut{}
}

// answerHandedOver takes the answer that is held. One that directly follows a notification is routed before it is logged.
func (r *reader) answerHandedOver() {
	d := &r.delivery
	if d.hasCut && r.follows(d.unexplainedRecord) && r.isWithin(writingTime, d.unexplained.place) {
		r.holdDroppedAnswer(d.unexplained)
		return
	}
	if !r.isAnswerOnItsWay() {
		d.answersOnTheirWay = 0
	}
	d.latestAnswer = r.here
	d.answersOnTheirWay++
}

// streamMissing takes a message for a request that has no stream.
func (r *reader) streamMissing(known match) {
	d := &r.delivery
	name := string(pylog.FirstWord(known.Rest))
	message := &drop{id: literal.BareID(name), place: r.here}
	if name == d.storedStream {
		message.event = d.storedEvent
	}
	if name == standaloneStream {
		return
	}
	if d.hasCut && r.isAnswerOnItsWay() {
		d.answersOnTheirWay--
		r.holdDroppedAnswer(message)
		return
	}
	if earlier := d.dropOf(message.id); earlier != nil {
		// Only a replay of the latest message brings the client up to date.
		earlier.event = message.event
		earlier.getFollowed = false
	}
	switch {
	case r.debugLane != nil:
		d.unexplained = message
		d.unexplainedRecord = r.records
	case d.dropOf(message.id) == nil:
		r.holdDropOfUnloggedCall(message)
	}
}

// dropOf returns the latest drop that is held for an id, or nil.
func (d *delivery) dropOf(id capture.ID) *drop {
	for _, held := range slices.Backward(d.drops) {
		if held.id == id {
			return held
		}
	}
	return nil
}

func (r *reader) holdDroppedAnswer(message *drop) {
	if r.answer != nil {
		message.call = r.answer.call
		r.answer = nil
	}
	message.tookAnswer = true
	message.cut = r.delivery.takeCut(message.call)
	r.holdDrop(message)
}

// holdDropOfUnloggedCall takes a message of 2.x, which sends none for a request that has been answered.
func (r *reader) holdDropOfUnloggedCall(message *drop) {
	d := &r.delivery
	message.cut = d.takeCut(nil)
	isCancelled := d.cancellation.Line != 0 && r.isWithin(writingTime, d.cancellation)
	if isCancelled && r.isWithin(leavingTime, message.cut.place) {
		// It is the reply to the cancellation, for which nobody waits.
		d.cancellation = dialect.Place{}
		return
	}
	r.holdDrop(message)
}

func (r *reader) holdDrop(message *drop) {
	d := &r.delivery
	if len(d.drops) == maxHeld {
		r.stateDrop(d.drops[0])
		d.drops = d.drops[1:]
	}
	d.drops = append(d.drops, message)
}

// chunkWritten takes an event that was written to some stream. One that had been dropped is being replayed.
func (r *reader) chunkWritten(known match) {
	d := &r.delivery
	d.logsChunks = true
	if answerChunk.Match(known.Rest) && !sdkAnswerChunk.Match(known.Rest) {
		d.unwrittenAnswers--
	}
	if len(d.drops) == 0 {
		return
	}
	found := chunkEventID.FindSubmatch(known.Rest)
	if found == nil {
		return
	}
	n := slices.IndexFunc(d.drops, func(held *drop) bool { return bytes.Equal(found[1], []byte(held.event)) })
	if n < 0 {
		return
	}
	r.stateAnswered(d.drops[n].call)
	d.drops = slices.Delete(d.drops, n, n+1)
}

// stateAnswered states that the answer of a call has now been written. The call may be nil.
func (r *reader) stateAnswered(call *request) {
	if call != nil {
		id := call.start.StandIn()
		r.state(r.laneOf(call), call, id).Result(id)
	}
}

func (d *delivery) getAccepted() {
	for _, held := range d.drops {
		held.getFollowed = true
	}
}

// replayFailed takes an error of a GET that resumes a stream. At DEBUG, the drop that it leaves undelivered is the finding.
func (r *reader) replayFailed(match) {
	if len(r.delivery.drops) == 0 {
		r.stateLostStream(r.takeLatestOf(""), capture.Streamable, nil)
		return
	}
	for _, held := range r.delivery.drops {
		held.replayFailed = true
	}
}

// stateDrops states the calls for which no replay can come any more.
func (r *reader) stateDrops() {
	d := &r.delivery
	for _, held := range d.drops {
		if held.tookAnswer && d.logsChunks {
			// On a stalled server the times mislead, but no more answers can be lost than were never written.
			if d.unwrittenAnswers <= 0 {
				r.stateAnswered(held.call)
				continue
			}
			d.unwrittenAnswers--
		}
		r.stateDrop(held)
	}
	r.delivery = delivery{}
}

func (r *reader) stateDrop(held *drop) {
	call := held.call
	if r.mayBeReplayed(held) {
		if call != nil {
			// This lane hides answers, so the call's outcome stays open.
			r.state(r.stream.NewLane(dialect.LaneInfo{Advice: replayAdvice}), call, held.id)
		}
		return
	}
	end := held.place
	if held.cut.place.Line != 0 {
		end = held.cut.place
	}
	if call == nil {
		call = &request{start: end.Untimed()}
	}
	lane := r.stream.NewLane(dialect.LaneInfo{Advice: joinAdvice, Transport: capture.Streamable})
	lane.Show(showsOfUnanswered)
	stateCutStream(r.state(lane, call, held.id), call, held.id, end)
}

// stateCutStream states that a call's stream ended before its answer. A server cannot tell a proxy from the client.
func stateCutStream(facts dialect.Emitter, call *request, id capture.ID, end dialect.Place) {
	facts = facts.Inferred()
	facts.At(call.start).Headers(id, http.StatusOK, capture.EventStream)
	facts.At(end).Ended(id, capture.EndEOF|capture.EndError|capture.EndClientAbort, "")
}

// mayBeReplayed reports whether a stored message may have been replayed without a line, or may be after the log's end.
func (r *reader) mayBeReplayed(held *drop) bool {
	if held.event == "" || held.replayFailed {
		return false
	}
	mayHaveResumed := held.getFollowed || !r.access.hasPosts
	if mayHaveResumed && !r.delivery.logsChunks {
		return true
	}
	return !r.sessions.areAllOver() && r.isWithin(resumingTime, held.cut.place)
}
