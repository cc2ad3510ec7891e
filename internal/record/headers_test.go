package record

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"mcpaudit/internal/wire"
)

func TestAHeaderThatIsKeptHoldsNoSecret(t *testing.T) {
	header := http.Header{
		"X-Request-Id":         {"edge-the-session-id"},
		"Content-Type":         {"application/json; owner=hunter2; charset=utf-8"},
		"Vary":                 {"Origin, ann@example.com"},
		"Cache-Control":        {"no-cache, token=hunter2"},
		"Mcp-Protocol-Version": {"hunter2"},
	}
	issuing := header.Clone()
	issuing.Set("Mcp-Session-Id", "the-session-id")
	none := new(wire.Credentials).Mask
	for _, masked := range []http.Header{maskHeaders(header, "the-session-id", none), maskHeaders(issuing, "", none)} {
		shown := fmt.Sprint(masked)
		for _, secret := range []string{"the-session-id", "hunter2", "ann@"} {
			if strings.Contains(shown, secret) {
				t.Errorf("%s is in %s", secret, shown)
			}
		}
		for _, kept := range []string{"edge-~", "application/json; charset=utf-8", "Origin, ~email", "no-cache, ~"} {
			if !strings.Contains(shown, kept) {
				t.Errorf("%s is not in %s", kept, shown)
			}
		}
	}
}
