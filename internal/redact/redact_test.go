package redact

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"mcpaudit/capture"
)

// functions are a policy's functions of one string.
func functions(p Policy) map[string]func(string) string {
	return map[string]func(string) string{
		"Endpoint": p.Endpoint, "Name": p.Name, "Peer": p.Peer, "Label": p.Label, "Protocol": p.Protocol, "ContentType": p.ContentType,
		"Trace": p.Trace, "Text": p.Text, "Verb": p.Verb, "ID": func(id string) string { return string(p.ID(capture.ID(id))) },
	}
}

type example struct{ function, in, want string }

// In want, ~ stands for a mask and = for the value as it is.
var examples = []example{
	{"Endpoint", "https://tools.example.com:8443/api/v1/mcp", "="},
	{"Endpoint", "http://[::1]:3000/.well-known/oauth-protected-resource", "="},
	{"Endpoint", "/v1beta1/order_history/messages/", "="},
	{"Endpoint", "https://ann:hunter2@example.com/mcp?key=hunter2#hunter2", "https://example.com/mcp"},
	{"Endpoint", "https://ann:hunter/2@example.com/mcp", "~/~/mcp"},
	{"Endpoint", "ann:hunter2@example.com/mcp", "example.com/mcp"},
	{"Endpoint", "https://example.com/x/Zk3vQ9xT1mB7rL5cW2yH8dN4/mcp", "https://example.com/x/~/mcp"},
	{"Endpoint", "https://example.com/9f86d081-884c-4d65-9a2f-eaa0c55ad015/sse", "https://example.com/~/sse"},
	{"Endpoint", "https://example.com/a1b2c3d4/mcp", "https://example.com/~/mcp"},
	{"Endpoint", "https://example.com/xkcdwrtzbnmplo/mcp", "https://example.com/~/mcp"},
	{"Endpoint", "https://example.com/48151623/mcp;jsessionid=1", "https://example.com/~/~"},
	{"Endpoint", "https://example.com/users/ann@example.com", "https://example.com/users/~"},
	{"Endpoint", "https://example.com/token/plum/mcp", "https://example.com/token/~/mcp"},
	{"Endpoint", "https://example.com/auth/mcp", "="},
	{"Name", "github.search_issues-v2", "="},
	{"Name", "get_access_token", "="},
	{"Name", "npm_search_packages_by_keyword", "="},
	{"Name", "lookup token=hunter2", "lookup ~"},
	{"Name", "file:///home/ann/Q3%20plan.txt?v=1", "file:///home/ann/~"},
	{"Name", "a\x1b[2Jb\u202e", "a\ufffd[2Jb\ufffd ~"},
	{"Name", strings.Repeat("payload ", 20), "~"},
	{"ID", "9007199254740993", "="},
	{"ID", `"9f86d081-884c-4d65-9a2f-eaa0c55ad015`, "="},
	{"ID", `"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln`, `"~`},
	{"ID", `"the-session-id:7`, `"~:7`},
	{"ID", "?lookup hunter2", "?~"},
	{"Peer", "shop-agent 1.0.0", "="},
	{"Peer", "agent (Bearer abcdefgh1234)", "agent (~)"},
	{"Label", "Order Tools", "="},
	{"Label", "npx -y server --key hunter2", "npx ~"},
	{"Label", "server postgres://ann:hunter2@db/x", "server ~"},
	{"Label", "DB_PASS=hunter2 ./server", "~"},
	{"Label", "ann:hunter2@db", "~"},
	{"Label", "PASS=hunter2,https://example.com/mcp", "~"},
	{"Protocol", "2025-11-25", "="},
	{"Protocol", "hunter2", "~"},
	{"ContentType", "application/problem+json", "="},
	{"ContentType", "text/x9f86d081884c", "~"},
	{"ContentType", "application/json hunter2", "application/json~"},
	{"Trace", "x-amzn-trace-id: Root=1-67891233-abcdef012345678912345678;Sampled=1\n", "="},
	{"Trace", "cookie: hunter2\nx-request-id: {\"user\": \"ann\"}\n", "x-request-id: ~\n"},
	{"Text", "no order for ann@example.com", "(28 characters withheld, see --reveal)"},
	{"Verb", "HUNTER2", "~"},
}

var anyMask = regexp.MustCompile(`~[0-9a-f]{8}`)

func TestWhatIsKept(t *testing.T) {
	all := functions(Policy{}.Knowing("the-session-id"))
	for _, e := range examples {
		if e.want == "=" {
			e.want = e.in
		}
		if got := all[e.function](e.in); anyMask.ReplaceAllString(got, "~") != e.want {
			t.Errorf("%s(%q) = %q, want %q", e.function, e.in, got, e.want)
		}
	}
}

func TestMaskedValuesStayDistinct(t *testing.T) {
	for _, p := range []Policy{{}, {HideHosts: true}} {
		for _, pair := range [][2]string{{"https://a.example/K3y1/mcp", "https://a.example/K3y2/mcp"}, {"https://a.example/mcp", "https://b.example/mcp"}} {
			if got := p.Endpoint(pair[0]); got == p.Endpoint(pair[1]) {
				t.Errorf("%q both give %q", pair, got)
			}
		}
		if got := p.Name("a\x01"); got == p.Name("a\x02") {
			t.Errorf("two names give %q", got)
		}
	}
}

func TestHideHosts(t *testing.T) {
	for _, p := range []Policy{{HideHosts: true}, {HideHosts: true, Reveal: true}} {
		for _, got := range []string{
			p.Endpoint("https://Intra.corp:8443/mcp"), p.Endpoint("http://intra/mcp"), p.Endpoint("intra.corp/mcp"), p.Endpoint("http://10.1.2.3/to/intra.corp"),
			p.Label("intra.corp"), p.Peer("gateway on intra.corp 1.0"), p.Trace("x-request-id: 10.1.2.3-77"), p.Text("getaddrinfo ENOTFOUND intra.corp"),
			p.Name("https://intra/x"), p.Text("POST http://ann@intra:80/mcp failed"), p.Endpoint("http://intra/intra/mcp"),
		} {
			if strings.Contains(strings.ToLower(got), "intra") || strings.Contains(got, "10.1") {
				t.Errorf("%+v shows %q", p, got)
			}
		}
	}
}

func TestRevealStillKeepsEscapesFromTheTerminal(t *testing.T) {
	if got := (Policy{Reveal: true}).Text("hunter2\r\n\x1b[2J"); got != "hunter2 \ufffd[2J" {
		t.Errorf("got %q", got)
	}
}

func TestAHostBesideAHiddenOneIsHiddenToo(t *testing.T) {
	p := Policy{HideHosts: true}
	if got := p.Peer(p.Peer("10.1.2.3") + ".intra.corp"); strings.Contains(got, "intra") {
		t.Errorf("got %q", got)
	}
}

// A bundle's evidence is redacted again when it is scanned, and must give the same report.
func FuzzRedactingTwiceChangesNothing(f *testing.F) {
	for _, e := range examples {
		f.Add(e.in)
	}
	f.Add("https://example.com" + strings.Repeat("/segment", 60))
	f.Add("0[0:0]")
	f.Add("\rA://0")
	f.Add("x-request-id: 10.1.2.3-77")
	f.Add("10.1.2.3-r")
	f.Add("edge-10.1.2.3")
	f.Add("https://gateway/to/intra.corp/gateway")
	f.Fuzz(func(t *testing.T, in string) {
		for _, p := range []Policy{{}, {HideHosts: true}} {
			for name, redact := range functions(p) {
				once := redact(in)
				if twice := redact(once); twice != once {
					t.Errorf("%+v: %s(%q) = %q, and then %q", p, name, in, once, twice)
				}
				if flat := strings.ReplaceAll(once, "\n", ""); len(once) > 1300 || !utf8.ValidString(once) || Printable(flat) != flat {
					t.Errorf("%+v: %s(%q) = %q", p, name, in, once)
				}
			}
		}
	})
}
