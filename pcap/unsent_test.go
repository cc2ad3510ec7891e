package pcap

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"mcpaudit/pcap/internal/tcp"
)

func TestFailuresWithoutTheirRequest(t *testing.T) {
	healthy := func(n *network, id int) {
		c, s := n.dial()
		c.send(call(id))
		s.send(jsonReply(answer(id)))
		c.ack()
	}
	refuse := func(n *network) {
		_, s := n.syn(uint16(50000 + n.dials))
		s.emit(tcp.RST|tcp.ACK, "")
	}
	// earlier starts the capture between a request and its response.
	earlier := func(n *network, status int) {
		c, s := n.dial()
		c.send(call(1))
		n.packets = nil
		s.send(fmt.Sprintf("HTTP/1.1 %d Failed\r\nContent-Length: 0\r\n\r\n", status))
		c.ack()
	}
	const refused = "connection-failed likely"
	for name, test := range map[string]struct {
		want   string
		script func(n *network)
	}{
		"a 504 to an earlier request": {"proxy-timeout likely", func(n *network) { earlier(n, 504); healthy(n, 2) }},
		"a 500":                       {"http-error likely", func(n *network) { earlier(n, 500); healthy(n, 2) }},
		"a 405":                       {"", func(n *network) { earlier(n, 405); healthy(n, 2) }},
		"a challenge that is met":     {"", func(n *network) { earlier(n, 401); healthy(n, 1) }},
		"a 500 from another server": {"", func(n *network) {
			earlier(n, 500)
			for i := range n.packets {
				n.packets[i].move(serverAddress, otherServer)
			}
			healthy(n, 2)
		}},
		"refused after a call":     {refused, func(n *network) { healthy(n, 1); refuse(n); refuse(n) }},
		"and the next id is lost":  {refused, func(n *network) { healthy(n, 1); refuse(n); healthy(n, 3) }},
		"and tried again":          {"", func(n *network) { healthy(n, 1); refuse(n); healthy(n, 2) }},
		"and back an hour later":   {refused, func(n *network) { healthy(n, 1); refuse(n); n.elapsed += time.Hour; healthy(n, 2) }},
		"before the server was up": {"", func(n *network) { refuse(n); healthy(n, 1) }},
		"after the session's end": {"", func(n *network) {
			healthy(n, 1)
			c, s := n.dial()
			c.send(teardown)
			s.send(accepted)
			refuse(n)
		}},
		"after a lost leg": {"2 leg-lost proven", func(n *network) {
			c, s := n.dial()
			c.send(call(2))
			s.send(sseHead)
			s.reset()
			refuse(n)
			refuse(n)
		}},
		"at the name's other address": {"", func(n *network) {
			healthy(n, 1)
			refuse(n)
			for i := len(n.packets) - 2; i < len(n.packets); i++ {
				n.packets[i].move(serverAddress, netip.MustParseAddrPort("10.0.0.4:8080"))
			}
		}},
		"no reply to the SYN":           {refused, func(n *network) { healthy(n, 1); n.syn(50000); n.elapsed += time.Minute; n.syn(50001) }},
		"no reply yet":                  {"", func(n *network) { healthy(n, 1); n.syn(50000) }},
		"no reply to a spare one":       {"", func(n *network) { healthy(n, 1); n.syn(50000); n.elapsed += time.Minute; healthy(n, 2) }},
		"an unused connection is reset": {"", func(n *network) { healthy(n, 1); _, s := n.dial(); s.reset() }},
	} {
		var n network
		test.script(&n)
		if got := readPackets(t, n.packets).summary(); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
