package pcap

import (
	"testing"
	"time"
)

func TestAnswersSeenOnTheServersSide(t *testing.T) {
	const undelivered = "never acknowledged 1 answer (packet 6)"
	// resending sends the answer twice, a pause apart.
	resending := func(pause time.Duration, then func(c *peer)) func(n *network, c, s *peer) {
		return streaming(func(n *network, c, s *peer) {
			again := *s
			s.send(push(answer(1)) + lastChunk)
			n.elapsed += pause
			again.send(push(answer(1)) + lastChunk)
			then(c)
		})
	}
	runScenarios(t, []scenario{
		{name: "sent again in vain", script: resending(time.Second, func(*peer) {}),
			legs: "POST request=1 200 result=1(inferred) eof", note: undelivered},
		{name: "sent again with success", script: resending(time.Second, (*peer).ack), legs: "POST request=1 200 result=1 eof"},
		{name: "captured twice", script: resending(0, func(*peer) {}), legs: "POST request=1 200 result=1 eof"},
		{name: "met by a reset", legs: "POST request=1 200 result=1(inferred) eof", note: undelivered,
			script: streaming(func(_ *network, c, s *peer) { s.send(push(answer(1)) + lastChunk); c.reset() })},
		{name: "acknowledged, unlike what follows it", legs: "POST request=1 200 result=1 eof",
			script: streaming(func(_ *network, c, s *peer) { s.send(push(answer(1))); c.ack(); s.send(lastChunk); c.reset() })},
	})
}
