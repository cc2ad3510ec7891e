package logs

import (
	"bytes"

	"mcpaudit/capture"
)

// hostBridge is mcp-remote as the server of a host, whose log has the bridge's
// stderr. The host's own lines show the calls, so only the transport and its
// errors are taken from the bridge's.
type hostBridge struct {
	// text is the error whose stack may still go on, and at is its place.
	text []byte
	at   capture.Event
	// failure is that of a POST. It is held, since most are logged twice.
	failure capture.Event
	// connecting says that the bridge is still trying the server, and unconnected
	// is why its latest try failed.
	connecting  bool
	unconnected capture.Event
	// refused says that a POST has failed since the bridge last received anything.
	refused bool
	// broke says that a stream has broken since the bridge last sent anything.
	broke bool
}

func (c *connection) useBridge() {
	if c.bridge == nil {
		c.bridge = new(hostBridge)
		c.use(0)
	}
}

// stderr takes a line of the server's stderr, and reports whether it is a bridge's.
func (c *connection) stderr(text []byte) bool {
	l, ok := parseRemoteLine(text)
	if !ok {
		return c.bridge != nil && c.bridge.more(text)
	}
	topic, rest := l.topic()
	if c.bridge == nil && !topic.own() {
		return false
	}
	c.useBridge()
	c.endBridgeError()
	b := c.bridge
	switch topic {
	case remoteError, remoteUnconnected:
		b.text, b.at = append(b.text, rest...), c.here(capture.Event{})
		b.connecting = b.connecting || topic == remoteUnconnected
	case remoteExpired:
		if b.failure.Kind == capture.KindHeaders {
			b.failure.Status, b.failure.Means = 404, capture.MeansSessionUnknown
		}
	case remotePingFailed:
		b.failure.Kind = 0
	case remoteConnecting:
		b.connecting = true
	case remoteConnected:
		b.connecting, b.unconnected.Kind = false, 0
		c.use(remoteTransport(string(rest)))
	case remoteSent, remoteReceived:
		c.flushBridge(false)
		b.connecting, b.refused, b.broke = false, b.refused && topic == remoteSent, b.broke && topic == remoteReceived
	}
	return true
}

// more takes a line without a prefix. A body that an error quotes is kept, but not claimed.
func (b *hostBridge) more(text []byte) bool {
	own := continuesRecord(text)
	if len(b.text) > 0 && len(b.text) < maxRemoteRecord && (own || !bytes.Contains(b.text, []byte(stackFrame))) {
		b.text = append(append(b.text, '\n'), text...)
	}
	return own
}

func (c *connection) endBridgeError() {
	b := c.bridge
	if len(b.text) == 0 {
		return
	}
	e := b.at
	sdkError(&e, string(b.text))
	b.text = b.text[:0]
	switch held := &b.failure; {
	case e.Kind == 0:
	case b.connecting:
		if e.Kind == capture.KindEnd {
			e.Transport, e.Flags = 0, capture.NoHeaders
		}
		e.Flags |= capture.Inferred
		b.unconnected = e
	case b.broke && e.Flags&capture.NoHeaders != 0:
		// It is the GET that tries to open the stream again.
	case held.Kind == e.Kind && held.Text == e.Text:
		held.Status = max(held.Status, e.Status)
	case isPostFailure(&e):
		c.release(held)
		b.failure, b.refused = e, true
	default:
		b.broke = b.broke || e.Kind == capture.KindEnd
		c.release(held)
		c.release(&e)
	}
}

// flushBridge emits what is held of the bridge's errors. A failed try counts only once the wait is over.
func (c *connection) flushBridge(over bool) {
	if b := c.bridge; b != nil {
		c.endBridgeError()
		if c.release(&b.failure); over {
			c.release(&b.unconnected)
		}
	}
}

func (c *connection) release(e *capture.Event) {
	if e.Kind != 0 {
		e.Lane = c.key
		c.send(*e)
		e.Kind = 0
	}
}

// relayed looks at a message from the server. After a failed POST, an error is
// the bridge's own, and no answer.
func (c *connection) relayed(e *capture.Event) {
	if c.flushBridge(false); c.bridge != nil && c.bridge.refused && e.Kind == capture.KindError && e.From == capture.Server {
		e.Kind, e.Means, e.Code, e.Text = capture.KindSettled, capture.MeansFailure, 0, ""
	}
}
