package echo

import (
	"fmt"
	"strings"
	"testing"

	"mcpaudit/capture"
)

const uuid = "0b6f5c1e-7a52-4d0c-9e43-55d1a2f0c8b7"

func TestMaskSession(t *testing.T) {
	digits := strings.ReplaceAll(uuid, "-", "")
	for _, c := range []struct {
		id         capture.Secret
		text, want string
	}{
		{uuid, uuid + "-1/" + strings.ToUpper(uuid), "~-1/~"},
		{uuid, "00-" + digits + "-01", "00-~-01"},
		{uuid, digits, "~"},
		{uuid, strings.ReplaceAll(uuid, "-", "_"), "~"},
		{capture.Secret(digits), uuid, "~"},
		{uuid, uuid[:35], uuid[:35]},
		{"checkout", "Checkout checkout", "Checkout ~"},
		{"s1", "s1", "s1"},
	} {
		want := strings.ReplaceAll(c.want, "~", "~"+c.id.Hash()[:8])
		if got := MaskSession(c.text, c.id); got != want {
			t.Errorf("MaskSession(%q, %q) = %q, want %q", c.text, string(c.id), got, want)
		}
	}
}

func TestALateAnswersIDIsMaskedAsItsRequests(t *testing.T) {
	var sessions Recent
	sessions.Add(uuid)
	id := capture.StringID(uuid + "-1")
	request := sessions.MaskID(id)
	for n := range 100 {
		sessions.Add(capture.Secret(fmt.Sprint("later-session-", n)))
	}
	if answer := sessions.MaskID(id); request == id || answer != request {
		t.Errorf("the request has the id %s, and the answer %s", request, answer)
	}
}
