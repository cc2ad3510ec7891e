package pythonsdk

import (
	"bytes"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/literal"
)

// The JSON-RPC messages that the SDK logs at DEBUG.

// messageRepr returns the part of a message's text that starts with its class, or nil.
//
//	root=JSONRPCRequest(method='ping', params=None, jsonrpc='2.0', id=3)
//	SessionMessage(message=JSONRPCMessage(root=JSONRPCRequest(method='ping', ...
//	jsonrpc='2.0' id=3 method='ping' params=None
func messageRepr(text []byte) []byte {
	if isVersion2Repr(text) {
		return text
	}
	head := text[:min(len(text), len("SessionMessage(message=JSONRPCMessage(root=JSONRPC"))]
	if at := bytes.LastIndex(head, []byte("root=JSONRPC")); at >= 0 {
		return text[at+len("root="):]
	}
	// A parser's error has the names of the classes too, after some words.
	if at := bytes.Index(head, []byte("JSONRPC")); at >= 0 && !bytes.Contains(head[:at], []byte(" ")) {
		return text[at:]
	}
	return nil
}

func isVersion2Repr(text []byte) bool { return bytes.HasPrefix(text, []byte("jsonrpc=")) }

func (r *reader) readMessage(sender capture.Side, text []byte) capture.Event {
	r.heard.sdk = true
	repr := messageRepr(text)
	if isVersion2Repr(text) {
		repr = slices.Concat([]byte("Message("), text, []byte(")"))
	}
	// Version 2 has no root model around a message.
	if isVersion2Repr(text) || bytes.HasPrefix(text, []byte("SessionMessage(message=JSONRPCRe")) {
		r.isVersion2 = true
	}
	r.checkVersion(text)
	r.json = literal.AppendJSON(r.json[:0], repr)
	return r.stream.Messages(sender, r.json)[0]
}

func (r *reader) sending(text []byte) {
	r.placeEndsIfExplained()
	p := &post{sent: r.here(), message: r.readMessage(capture.Client, text)}
	if p.message.Kind != capture.KindCancel {
		r.placeDeadline()
	}
	switch p.message.Kind {
	case capture.KindOpaque:
		r.ambiguous |= dialect.Cancels
		return
	case capture.KindRequest:
		r.noteFollowUp(p)
		r.noteRequestAboutTask(p)
		r.placeCrash(!p.isHandshake())
		r.placeHeldTimeouts()
		r.errors.latest = raisedError{}
		r.probeRaised = mark{}
		r.latestCall = p.sent
		r.heard.statelessCall = r.heard.statelessCall || (p.isStateless() && !p.isHandshake())
		r.chooseSession(p)
		if !p.isHandshake() {
			r.checkHandshakeWasShown(p.session)
			r.endUnseenAnswers(r.callsThat(func(other *post) bool { return other.session == p.session && other.isHandshake() }))
		}
		if p.message.Method == "initialize" {
			r.levels.handshakes++
		}
	case capture.KindResult, capture.KindError:
		r.serverRequests = max(0, r.serverRequests-1)
	case capture.KindCancel:
		p.message.LimitMs = int(statedLimit(p.message.Text).Milliseconds())
		if call := r.givenUp(p.message.ID, statedLimit(p.message.Text)); call != nil {
			p.session = call.session
			if call.hadTwin || call.leftOut != nil {
				// Its id alone does not tell the call from another session's.
				p.message.Tie = capture.BestFit
			}
			if reason := catalog.Meaning(&p.message); reason == capture.MeansAbort || reason == capture.MeansOther {
				// No timeout is due for a call that the user has stopped.
				r.errors.givenUp.Remove(call)
			}
		}
	case capture.KindNotification:
		if p.message.Method == "notifications/initialized" && (r.isVersion2 || r.currentSession().isLegacy) {
			// Version 1 has a line of its own for this, but only on Streamable HTTP.
			r.handshakeAnswered("")
		}
	}
	if p.session == nil {
		p.session = r.currentSession()
	}
	if p.session.url == "" && bytes.HasPrefix(text, []byte("SessionMessage(")) {
		// Only the transport for HTTP+SSE logs a message in that wrapper.
		p.session.isLegacy = true
	}
	if p.message.Kind == capture.KindCancel {
		r.noteCancellation(p)
	}
	r.remember(p)
	if len(p.otherSessions) == 0 {
		r.stateStart(p)
	}
}

// aborting takes what 2.x does under 2026-07-28 in the place of sending a cancellation.
func (r *reader) aborting(printedID []byte) {
	call := r.givenUp(literal.BareID(string(printedID)), 0)
	if call == nil {
		return
	}
	call.stage = ended
	if !r.heard.httpx && !r.heard.showsEveryAnswer() {
		// Where answers are hidden, a close alone would pass for that of a client that has had one.
		r.stateOf(call, r.here(), capture.Event{Kind: capture.KindCancel, From: capture.Client, ID: call.message.ID})
	}
	r.stateOf(call, r.here(), capture.Event{Kind: capture.KindEnd, End: capture.EndClientAbort})
}

func (r *reader) receiving(text []byte) {
	r.placeDeadline()
	r.placeEndsIfExplained()
	message := r.readMessage(capture.Server, text)
	r.heard.events = true

	calls := r.callsThat(func(p *post) bool { return p.stage != readSilently && isAbout(&message, p) })
	if len(calls) == 0 && (message.Kind == capture.KindResult || message.Kind == capture.KindError) {
		calls = r.callsWithoutID()
		if len(calls) > 0 {
			message.Tie = capture.BestFit
		}
	}
	if len(calls) == 0 {
		if message.Kind == capture.KindRequest {
			r.serverRequests++
		}
		if message.Kind == capture.KindResult || message.Kind == capture.KindError {
			r.forgetAnswer(message.ID)
		}
		s := r.currentSession()
		message.Session = s.id
		message.URL = s.url
		r.state(r.here(), message)
		return
	}

	// Sessions count from the same id, and the line names none.
	likeliest := prefer(prefer(calls, isAwaited), func(p *post) bool { return !hasEnded(p) || p.session.isLegacy })
	likeliest = prefer(likeliest, func(p *post) bool { return p.stage == streaming })
	if unrefused := prefer(prefer(likeliest, isUnrefused), r.hasNoUnplacedRefusal); len(unrefused) < len(likeliest) {
		// One session's answer must not pass for the success of another's second try.
		likeliest = unrefused
		message.Tie = capture.BestFit
	}
	if twins := withoutOvertaken(likeliest); len(twins) < len(likeliest) {
		likeliest = twins
		message.Tie = capture.BestFit
	}
	kind := inflight.Headers
	if r.bodies.unowned > 0 {
		// The stream of one of them has ended, and a timer cuts the oldest first.
		kind = inflight.Answer
	}
	call, tie := pick(kind, r.here(), likeliest)
	if requestsDiffer(likeliest) || serversDiffer(likeliest) {
		message.Tie = max(message.Tie, tie)
	}
	if len(calls) > 1 {
		r.doubtOddResponses()
	}
	if twins := prefer(withoutOvertaken(calls), isAwaited); requestsDiffer(twins) && slices.ContainsFunc(twins, isGuessedAt) {
		// What has ruled out the twin may have been this call's.
		message.Tie = max(message.Tie, capture.BestFit)
	}
	r.takeStream(call)
	r.checkEventLevel(call)
	if message.Kind == capture.KindProgress {
		call.hadProgress = true
		r.stateOf(call, r.here(), message)
		return
	}
	for _, other := range calls {
		other.weaken(capture.BestFit)
		other.hadTwin = other.hadTwin || len(calls) > 1
	}
	r.doubtSilenceOfOthers(call, calls)
	call.quotesValidationError = bytes.Contains(text, validationError)
	r.confirmTwinAnswers(call)
	doubted := r.doubtAnswer(call, calls, &message)
	r.answered(call, message, doubted)
}

// callsWithoutID returns the calls that an answer with an unknown id may be for, in time or late. A request's id is at
// the end of its line, which syslog, pagers and others cut off.
func (r *reader) callsWithoutID() []*post {
	return r.callsThat(func(p *post) bool {
		mayYetBeAnswered := isAwaited(p) || !hasEnded(p) || p.session.isLegacy
		return p.message.ID == "" && p.stage != readSilently && mayYetBeAnswered
	})
}

// doubtSilenceOfOthers takes an answer that is given to one of several calls. It may be the late answer of another,
// whose id is cut off and whose caller has left.
func (r *reader) doubtSilenceOfOthers(chosen *post, calls []*post) {
	for _, other := range calls {
		if other != chosen && other.isSettled && other.message.ID == "" {
			r.ambiguous |= dialect.Progress
		}
	}
}

// withoutOvertaken leaves out the calls that were waiting well before the latest was sent.
func withoutOvertaken(calls []*post) []*post {
	latest := calls[len(calls)-1]
	return prefer(calls, func(p *post) bool {
		isOfEarlierRun := !p.sent.Time.Recorded && p.sent.isBefore(latest.session.began)
		return !isOfEarlierRun && !inflight.Overtakes(latest.sent.Time, p.sent.Time)
	})
}

// isAbout reports whether a message of the server's names a call.
func isAbout(message *capture.Event, call *post) bool {
	switch message.Kind {
	case capture.KindResult, capture.KindError:
		return message.ID == call.message.ID
	case capture.KindProgress:
		return message.Token == call.message.Token
	}
	return false
}

func (r *reader) answered(call *post, answer capture.Event, doubted *twinAnswer) {
	r.noteAnswer(call)
	r.noteTask(call, &answer)
	r.heard.streamedProbe = r.heard.streamedProbe || call.message.Method == "server/discover"
	r.passOnFailure(call)
	call.tie = capture.Certain
	call.hasStreamedAnswer = doubted == nil
	// A busy client's calls would otherwise all keep each other in memory.
	call.swaps = nil
	call.passOnChallenge()
	if call.mayBeCancelled && !call.isSettled {
		answer.Tie = max(answer.Tie, capture.BestFit)
	}
	if answer.Kind == capture.KindResult {
		r.holdResult(call, answer, doubted)
	} else {
		r.stateOf(call, r.here(), answer)
	}
	if !call.session.isLegacy {
		// The client drops a stream once it has the answer.
		r.stateOf(call, r.here(), capture.Event{Kind: capture.KindEnd, End: capture.EndClientAbort})
	}
	switch {
	case call.stage == awaitingHeaders && call.session.isLegacy && r.heard.httpx:
		// Its 202 is still to come, as a notification's would.
		call.message.Kind = capture.KindNotification
		call.isAnswered = true
	case r.serverRequests > 0:
		// The client reads no answer while it handles a request of the server's, so this call may yet time out.
		call.stage = readSilently
	default:
		call.stage = ended
		r.posts.Remove(call)
	}
}
