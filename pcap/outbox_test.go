package pcap

import (
	"fmt"
	"testing"
	"time"

	"mcpaudit/rules"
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
			legs: "POST request=1 200 result=1(inferred,undelivered) eof", note: undelivered},
		{name: "sent again with success", script: resending(time.Second, (*peer).ack), legs: "POST request=1 200 result=1 eof"},
		{name: "captured twice", script: resending(0, func(*peer) {}), legs: "POST request=1 200 result=1 eof"},
		{name: "met by a reset", legs: "POST request=1 200 result=1(inferred,undelivered) eof", note: undelivered,
			script: streaming(func(_ *network, c, s *peer) { s.send(push(answer(1)) + lastChunk); c.reset() })},
		{name: "acknowledged, unlike what follows it", legs: "POST request=1 200 result=1 eof",
			script: streaming(func(_ *network, c, s *peer) { s.send(push(answer(1))); c.ack(); s.send(lastChunk); c.reset() })},
	})
}

func TestAnAnswerThatNeverArrivesIsAFinding(t *testing.T) {
	const stream = sseHead + "%s" + lastChunk
	for name, test := range map[string]struct {
		reply string
		pause time.Duration
		want  string
	}{
		"on a stream":               {fmt.Sprintf(stream, push(answer(1))), 3 * time.Second, "1 leg-lost likely"},
		"in JSON":                   {jsonReply(answer(1)), 3 * time.Second, "1 undetermined undetermined"},
		"the capture ends too soon": {jsonReply(answer(1)), 300 * time.Millisecond, ""},
	} {
		var n network
		c, s := n.dial()
		c.send(call(1))
		again := *s
		s.send(test.reply)
		n.elapsed += test.pause
		again.send(test.reply)
		got := readPackets(t, n.packets)
		if summary := got.summary(); summary != test.want {
			t.Errorf("%s: got %q, want %q", name, summary, test.want)
		}
		for _, v := range got.verdicts() {
			if v.Confidence == rules.Proven || v.Severity == rules.SeverityInfo {
				t.Errorf("%s: %s is %s, of severity %v", name, v.Cause, v.Confidence, v.Severity)
			}
		}
	}
}
