package exchange

import (
	"cmp"
	"net/http"
	"net/netip"
	"strconv"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
	"mcpaudit/pcap/internal/blind"
)

// A capture can show a failure and not its request: the connection failed, or the
// request was sent before the capture began. Each is listed as a request without an id.

// contactKey is a client's host and a server's port. One server may have several addresses.
type contactKey struct {
	client netip.Addr
	port   uint16
}

// contact is what a client has done so far with the MCP server on one port.
type contact struct {
	// lane and endpoint are those of its latest MCP request, and empty before the first.
	lane, endpoint string
	lastID         capture.ID
	lastSent       int
	// waiting counts its requests that have had no answer, failing status or cancellation.
	waiting int
	// left says that it has ended a session, and sent no request since.
	left bool
	// failedDial is the first connection that failed since its latest request, or nil.
	failedDial *bareFailure
}

// bareFailure is a failure whose request is not in the capture.
type bareFailure struct {
	conn *Conn
	at   wire.Stamp
	// response is nil for a connection that failed, and text then says how, if a packet does.
	response *Head
	text     string
	// ofStream says that it is the end of a response that had begun before the capture.
	ofStream bool
	// harmless says that it lost no request, or only follows from a finding.
	harmless bool
}

func (c *Conn) contactKey() contactKey {
	return contactKey{c.Address(c.Client()).Addr(), c.Address(c.Server()).Port()}
}

// retryWindow is above the usual pause before a client connects again.
const retryWindow = 2 * time.Minute

// follow notes an event of x in its client's contact.
func (x *Exchange) follow(e *capture.Event) {
	conn := x.conn
	if conn.contact == nil {
		conn.contact = conn.Capture.contactOf(conn.contactKey())
	}
	contact := conn.contact
	switch {
	case e.Kind == capture.KindOpen:
		x.endpoint = e.URL
		contact.left = contact.left || e.Verb == http.MethodDelete
	case e.Kind == capture.KindRequest && e.From == capture.Client:
		contact.sent(e, x.endpoint)
		// A subscription stays open by design.
		if e.Method != "subscriptions/listen" {
			x.asked++
			contact.waiting++
		}
	case e.Kind == capture.KindHeaders && wire.IsFailing(e.Status):
		contact.waiting = max(0, contact.waiting-x.asked)
	case isAnswer(e) || (e.Kind == capture.KindCancel && e.From == capture.Client):
		contact.waiting = max(0, contact.waiting-1)
	}
}

func (c *Capture) contactOf(key contactKey) *contact {
	if c.contacts == nil {
		c.contacts = map[contactKey]*contact{}
	}
	if c.contacts[key] == nil {
		c.contacts[key] = new(contact)
	}
	return c.contacts[key]
}

// sent takes a request of the client's.
func (c *contact) sent(request *capture.Event, endpoint string) {
	if failure := c.failedDial; failure != nil {
		pause := time.Duration(request.Time.Nano - failure.at.Time.Nano)
		wasRetried := pause <= retryWindow && skipsNoID(c.lastID, request.ID)
		failure.harmless = failure.harmless || wasRetried
		c.failedDial = nil
	}
	c.lane = request.Lane
	c.endpoint = endpoint
	c.lastID = request.ID
	c.lastSent = request.Record
	c.left = false
}

// skipsNoID reports whether a client that counts its ids up has used none between two requests.
func skipsNoID(previous, next capture.ID) bool {
	number, err := strconv.Atoi(previous.Text())
	return next == previous || (err == nil && next.Text() == strconv.Itoa(number+1))
}

// dialPatience is Node's time limit for a connection, by which a SYN has been sent four times.
const dialPatience = 10 * time.Second

// Unanswered says that nothing had come of a dial by now.
func (c *Conn) Unanswered(dial, now wire.Stamp) {
	if !c.Accepted() && time.Duration(now.Time.Nano-dial.Time.Nano) >= dialPatience {
		c.noteFailedDial(dial, "")
	}
}

// HandshakeFailed says that the TLS handshake that began in a packet came to nothing.
func (c *Conn) HandshakeFailed(began wire.Stamp) {
	c.Note(blind.HandshakeFailed, began, 0)
	c.noteFailedDial(began, "TLS handshake failed")
}

// noteFailedDial takes a connection that could carry no request. All that a client meets in a row are one failure.
func (c *Conn) noteFailedDial(at wire.Stamp, text string) {
	contact := c.Capture.contacts[c.contactKey()]
	if contact == nil || contact.lane == "" || contact.left || contact.failedDial != nil || contact.lastSent > at.Record {
		return
	}
	// A client tries each address of a name, and only one need listen.
	if !c.Capture.Blind.MayBeMCP(c.destination()) {
		return
	}
	_, afterLostLeg := c.Capture.lostLegs[c.Address(c.Server())]
	contact.failedDial = &bareFailure{conn: c, at: at, text: text, harmless: afterLostLeg && contact.waiting > 0}
	c.Capture.bareFailures = append(c.Capture.bareFailures, contact.failedDial)
}

// RespondToEarlier takes the head of a response whose request was sent before the capture began.
func (c *Conn) RespondToEarlier(head *Head) {
	// A 405 is the usual reply to the standalone GET and to a DELETE, and a 408 closes an idle connection.
	isUsual := head.Status == http.StatusMethodNotAllowed || head.Status == http.StatusRequestTimeout
	if head.Status >= http.StatusBadRequest && !isUsual {
		failure := &bareFailure{conn: c, at: head.At, response: new(*head)}
		c.Capture.bareFailures = append(c.Capture.bareFailures, failure)
	}
}

// LoseEarlierStream takes the end of a stream whose request was sent before the capture began, and whose last
// message was progress.
func (c *Conn) LoseEarlierStream(at wire.Stamp) {
	c.Capture.bareFailures = append(c.Capture.bareFailures, &bareFailure{conn: c, at: at, ofStream: true})
}

// AnswerEarlier takes an answer to a request that was sent before the capture began.
func (c *Conn) AnswerEarlier() { c.Capture.sawEarlierAnswer = true }

// emitBareFailures lists those of MCP servers, which only the end of the capture tells from others.
func (c *Capture) emitBareFailures() {
	for _, failure := range c.bareFailures {
		// Some servers send all progress on the standalone GET, and only the answer on the call's own stream.
		isExcused := failure.harmless || failure.isMetChallenge() || (failure.ofStream && c.sawEarlierAnswer)
		if !isExcused && (failure.ofStream || c.Blind.MayBeMCP(failure.conn.destination())) {
			failure.emit()
		}
	}
}

// isMetChallenge reports whether the failure is a request to sign in, after which its client went on.
func (f *bareFailure) isMetChallenge() bool {
	contact := f.conn.Capture.contacts[f.conn.contactKey()]
	isChallenge := f.response != nil && f.response.Status == http.StatusUnauthorized
	return isChallenge && contact != nil && contact.lastSent > f.at.Record
}

func (f *bareFailure) emit() {
	shared := f.conn.Capture
	request := capture.Event{
		Kind: capture.KindRequest, From: capture.Client, Time: f.at.Time, Record: f.at.Record,
		Lane: blind.Lane(f.conn.contactKey().port, false), ID: capture.StandIn(strconv.Itoa(f.at.Record)),
		Flags: capture.Implied,
	}
	if contact := shared.contacts[f.conn.contactKey()]; contact != nil {
		request.Lane = cmp.Or(contact.lane, request.Lane)
		request.URL = contact.endpoint
	}
	// It may have been a GET, or no MCP at all.
	failure := capture.Event{
		Time: f.at.Time, Record: f.at.Record, Lane: request.Lane, URL: request.URL, ID: request.ID, Tie: capture.BestFit,
	}
	if f.response == nil {
		failure.Kind = capture.KindEnd
		failure.End = capture.EndError
		failure.Flags = capture.NoHeaders
		failure.Text = f.text
		if f.ofStream {
			request.Time = f.at.Time.Next()
			failure.Flags = capture.CallStream
		}
	} else {
		request.Time = f.at.Time.Next()
		failure.Kind = capture.KindHeaders
		failure.Status = f.response.Status
		failure.ContentType = f.response.Header.ContentType
		failure.Body = capture.BodyNotCaptured
	}
	shared.Emit(request)
	shared.Emit(failure)
}
