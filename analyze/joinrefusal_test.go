package analyze_test

import (
	"testing"

	"mcpaudit/capture"
	. "mcpaudit/internal/verdicttest"
)

func TestAnAnswerBehindAProxyDoesNotUndoItsRefusal(t *testing.T) {
	for status, want := range map[int]string{504: "3 proxy-timeout proven", 502: "3 http-error proven"} {
		client := clientLog(0, func(add func(float64, capture.Event)) {
			add(60100, capture.Event{Kind: capture.KindHeaders, ID: "3", Status: status})
		})
		server := proxy(func(l Leg, _ *Scene) { l.Event(70000, Result(3)).End(70001, eof) })
		if got := Summary(Judge(client, server)); got != want {
			t.Errorf("status %d: got %q, want %q", status, got, want)
		}
	}
}
