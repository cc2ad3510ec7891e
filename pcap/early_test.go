package pcap

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/net/http2"
)

const legacyTarget = "/messages?sessionId=4f1c9a"

func legacyHead(target, headers string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: tools.example.com\r\n%sContent-Length: %d\r\n\r\n", target, headers, len(callBody(1)))
}

func refusal(status int) string {
	return fmt.Sprintf("HTTP/1.1 %d Refused\r\nContent-Length: 0\r\n\r\n", status)
}

func openChannel(n *network) (server *peer) {
	c, s := n.dial()
	c.send("GET /sse HTTP/1.1\r\nHost: tools.example.com\r\nAccept: text/event-stream\r\n\r\n")
	s.send(sseHead, chunk("event: endpoint\ndata: "+legacyTarget+"\n\n"))
	c.ack()
	return s
}

func TestAPostThatIsRefusedBeforeItsBody(t *testing.T) {
	const expect = "Expect: 100-continue\r\n"
	h2Head := []string{":method: POST", ":scheme: http", ":authority: tools.example.com", ":path: " + legacyTarget}
	refuse := func(n *network, head string, status int) {
		c, s := n.dial()
		c.send(head)
		s.send(refusal(status))
		s.fin()
	}
	accept := func(n *network, id int) {
		c, s := n.dial()
		c.send(legacyHead(legacyTarget, "") + callBody(id))
		s.send(accepted)
	}
	dialH2 := func(n *network) (c, s *h2End) {
		client, server := n.dial()
		return startH2(link{client: client, server: server})
	}
	for name, test := range map[string]struct {
		want   string
		script func(n *network)
	}{
		"in place of 100 Continue": {"http-error proven", func(n *network) { openChannel(n); refuse(n, legacyHead(legacyTarget, expect), 413) }},
		"at once":                  {"http-error proven", func(n *network) { openChannel(n); refuse(n, legacyHead(legacyTarget, ""), 413) }},
		"with a reset": {"connection-failed proven", func(n *network) {
			openChannel(n)
			c, s := n.dial()
			c.send(legacyHead(legacyTarget, expect))
			s.reset()
		}},
		"on a channel from before the capture": {"http-error proven", func(n *network) {
			c, s := n.dial()
			c.send(legacyHead(legacyTarget, "") + `{"jsonrpc":"2.0","method":"notifications/initialized"}` + strings.Repeat(" ", 100))
			s.send(accepted)
			refuse(n, legacyHead(legacyTarget, expect), 413)
		}},
		"another application's form": {"", func(n *network) { openChannel(n); refuse(n, legacyHead("/upload?sessionId=77", expect), 413) }},
		"and sent again": {"auth-rejected likely", func(n *network) {
			channel := openChannel(n)
			refuse(n, legacyHead(legacyTarget, expect), 401)
			accept(n, 1)
			channel.send(push(answer(1)))
		}},
		"and sent again with a token": {"", func(n *network) {
			channel := openChannel(n)
			refuse(n, legacyHead(legacyTarget, expect), 401)
			c, s := n.dial()
			c.send(legacyHead(legacyTarget, "Authorization: Bearer made-up\r\n") + callBody(1))
			s.send(accepted)
			channel.send(push(answer(1)))
		}},
		"and refused with a token too": {"auth-rejected proven", func(n *network) {
			openChannel(n)
			refuse(n, legacyHead(legacyTarget, expect), 401)
			refuse(n, legacyHead(legacyTarget, expect+"Authorization: Bearer made-up\r\n"), 401)
		}},
		"over HTTP/2": {"http-error proven", func(n *network) {
			openChannel(n)
			c, s := dialH2(n)
			c.headers(1, false, h2Head...)
			s.status(1, 413)
			s.reset(1, http2.ErrCodeNo)
		}},
		"over HTTP/2, which the body crosses": {"1 http-error proven", func(n *network) {
			openChannel(n)
			c, s := dialH2(n)
			c.headers(1, false, h2Head...)
			s.headers(1, false, ":status: 413")
			s.data(1, true, "Too large")
			s.reset(1, http2.ErrCodeNo)
			c.data(1, true, callBody(1))
		}},
		"over HTTP/2, and sent again": {"", func(n *network) {
			channel := openChannel(n)
			c, s := dialH2(n)
			c.headers(1, false, h2Head...)
			s.status(1, 401)
			c.data(1, true, callBody(1))
			accept(n, 1)
			channel.send(push(answer(1)))
		}},
	} {
		var n network
		test.script(&n)
		if got := readPackets(t, n.packets).summary(); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
