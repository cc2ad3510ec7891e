package pythonsdk

import (
	"testing"

	"mcpaudit/logs/internal/dialecttest"
)

func TestASessionThatIsServedAfterIts404(t *testing.T) {
	served, unknown := httpx(endpoint, 200), httpx(endpoint, 404)
	began := func(id string) []string {
		return []string{served, "Received session ID: " + id, "Negotiated protocol version: 2025-11-25"}
	}
	const expired = "session-expired proven"
	check(t, []dialecttest.Case{
		{Name: "the same session", Log: dialecttest.Lines(began("a1"), unknown, served), Want: "session-misrouted proven", Requests: 1},
		{Name: "a new session", Log: dialecttest.Lines(began("a1"), unknown, began("b2"), served), Want: expired},
		{Name: "only before", Log: dialecttest.Lines(began("a1"), served, unknown), Want: expired},
		{Name: "another service", Log: dialecttest.Lines(began("a1"), unknown, httpx(modelAPI, 200)), Want: expired},
	})
}
