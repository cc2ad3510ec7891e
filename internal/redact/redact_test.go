package redact

import (
	"fmt"
	"reflect"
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
		"Trace": p.Trace, "Text": p.Text, "Verb": p.Verb, "UserAgent": p.UserAgent,
		"Path":   p.Path,
		"Tool":   p.Tool,
		"Prompt": func(name string) string { return p.NameFor("prompts/get", name) },
		"Group":  func(value string) string { return p.Group("version", value) },
		"ID":     func(id string) string { return string(p.ID(capture.ID(id))) },
	}
}

type example struct{ function, in, want string }

// In want, ~ stands for a mask and = for the value as it is.
var examples = []example{
	{"Endpoint", "https://tools.example.com:8443/api/v1/mcp", "="},
	{"Endpoint", "http://[::1]:3000/.well-known/oauth-protected-resource", "="},
	{"Endpoint", "/v1beta1/order_history/messages/", "="},
	{"Endpoint", "https://ann:hunter2@example.com/mcp?key=hunter2#hunter2", "https://example.com/mcp"},
	{"Endpoint", "https://ann:hunter/2@example.com/mcp", "https://example.com/mcp"},
	{"Endpoint", "https://ann:hunter?2#3@example.com/mcp?key=a@b.io", "https://example.com/mcp"},
	{"Endpoint", "https://ann:12?34@example.com/mcp", "https://example.com/mcp"},
	{"Endpoint", "https://ann:12#34@example.com/mcp", "https://example.com/mcp"},
	{"Endpoint", "https://ann:/hunter2@example.com/mcp", "https://example.com/mcp"},
	{"Endpoint", "https://ann:hunter@2/x@y@example.com/mcp", "https://example.com/mcp"},
	{"Endpoint", "https://ann:1234/abc@h.example.com/mcp", "https://~/~email/mcp"},
	{"Endpoint", "https://ann.lee:1234/a/b@10.0.0.7:8443/mcp", "https://~/~/~/mcp"},
	{"Endpoint", "ann:1234/abc@intra/mcp", "~/~/mcp"},
	{"Endpoint", "https://host:8443/@scope/pkg/mcp", "https://host:8443/~/~/mcp"},
	{"Endpoint", "https://host:8443/pkg@1.2.3/mcp", "https://host:8443/~/mcp"},
	{"Endpoint", "http://host:8080?user=ann@example.com", "http://host:8080"},
	{"Endpoint", "http://[::1]:8080/mcp?user=ann@example.com", "http://[::1]:8080/mcp"},
	{"Endpoint", "https://u:p@example.com:8443/ann@example.com/mcp", "https://example.com:8443/~email/mcp"},
	{"Group", "/mcp/hunter2/sse", "/mcp/~/sse"},
	{"Path", "logs/ann@example.com-2026-12-29.log", "logs/~email-2026-12-29.log"},
	{"Path", "ann@example.com_mcp.log", "~email_mcp.log"},
	{"Path", "mcp-server-ann@example.com1.log", "~email1.log"},
	{"Tool", "lookup<arg_value>Oslo</arg_value>", "lookup~"},
	{"Tool", `lookup "Oslo"`, "lookup~"},
	{"Tool", "lookup city: Oslo", "lookup~"},
	{"Tool", `lookup["Oslo"]`, "lookup~"},
	{"Tool", `lookup("Oslo")`, "lookup~"},
	{"Tool", "lookup --city Oslo", "lookup~"},
	{"Tool", "lookup city=Oslo", "lookup~"},
	{"Tool", "lookup\ncity\nOslo", "lookup~"},
	{"Tool", "lookup city:Oslo", "lookup~"},
	{"Tool", "lookup（Oslo）", "lookup~"},
	{"Tool", "lookup Oslo", "lookup~"},
	{"Prompt", "Review the user's code", "="},
	{"Prompt", "review --city Oslo", "review~"},
	{"Tool", "github.issues:list", "="},
	{"Prompt", "Get the weather", "="},
	{"Path", "ann@corp.local.log", "~email.log"},
	{"Path", "https://ann:hunter2@example.com/s/hunter2/mcp: no such file", "https://example.com/s/~/mcp: no such file"},
	{"ID", `"7c1e52aa-90b3-4f6d-8a41-5d2e9b07c3f8-12`, `"~-12`},
	{"Label", "uvx mcp-server-notes hunter2", "uvx mcp-server-notes ~"},
	{"Label", "Node Tools", "="},
	{"Trace", "x-amzn-trace-id: Root=1-6789-abcd;UserId=ann;Sampled=1", "x-amzn-trace-id: Root=1-6789-abcd;Sampled=1\n"},
	{"Name", "mcp__Zk3vQ9xTb7LmW2pRc8YhN4sD__lookup", "mcp__~__lookup"},
	{"Name", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYzq81TvKd3a", "~"},
	{"Peer", "agent 4f9c2b7e1d8a6053bb7c01e2f3a49d58", "agent ~"},
	{"ID", `"q7Zk3vQ9xTb7LmW2pRc8YhN4sDf6Gj1B-3`, `"~-3`},
	{"Name", `lookup({"city": "Oslo"})`, "lookup(~"},
	{"Name", "lookup(city=Oslo, n=2)", "lookup~"},
	{"Name", "example.com/orders?city=Oslo", "example.com/orders~"},
	{"Name", `password: "open sesame"`, "~"},
	{"Name", "Bearer%20hunter2hunter2", "~"},
	{"Name", "-----BEGIN PRIVATE KEY----- abc", "~"},
	{"Name", `ann\u0040example.com`, "~email"},
	{"Name", "getS3ObjectV2ByIdAndETag", "="},
	{"Name", "mcp__3f2b8c1e-9d4a-4f6b-8e2c-7a1d5c9b0e3f__search", "="},
	{"Name", "GITHUB_LIST_SSH_SIGNING_KEYS_FOR_A_USER", "="},
	{"Peer", "Agent 1.2.0+9f86d081884c7d659a2feaa0c55ad015a3bf4f1b", "="},
	{"ID", `"3f2b8c1e-9d4a-4f6b-8e2c-7a1d5c9b0e3f`, "="},
	{"ID", `"3f2b8c1e9d4a4f6b8e2c7a1d5c9b0e3f`, "="},
	{"ID", `"01ARZ3NDEKTSV4RRFFQ69G5FAV`, "="},
	{"ID", `"toolu_01A09q90qw90lq917835lq9Z`, "="},
	{"Trace", "x-request-id: Zk3vQ9xTb7LmW2pRc8YhN4sDf6Gj1Bq7Zk3v\n", "="},
	{"Endpoint", "ann:hunter2@example.com/mcp", "example.com/mcp"},
	{"Endpoint", "https://example.com/x/Zk3vQ9xT1mB7rL5cW2yH8dN4/mcp", "https://example.com/x/~/mcp"},
	{"Endpoint", "https://example.com/9f86d081-884c-4d65-9a2f-eaa0c55ad015/sse", "https://example.com/~/sse"},
	{"Endpoint", "https://example.com/a1b2c3d4/mcp", "https://example.com/~/mcp"},
	{"Endpoint", "https://example.com/xkcdwrtzbnmplo/mcp", "https://example.com/~/mcp"},
	{"Endpoint", "https://example.com/48151623/mcp;jsessionid=1", "https://example.com/~/~"},
	{"Endpoint", "https://example.com/users/ann@example.com", "https://example.com/users/~email"},
	{"Endpoint", "https://example.com/users/for=ann%40example.com;1/mcp", "https://example.com/users/~email/mcp"},
	{"Endpoint", "https://example.com/users/acct.7731/mcp/xkvodpeamwuti", "https://example.com/users/~/mcp/~"},
	{"Endpoint", "https://example.com/plum/42/ann-lee/mcp", "https://example.com/~/~/~/mcp"},
	{"Endpoint", "https://example.com/2025-11-25/github-tools/sse", "="},
	{"Endpoint", "https://example.com/token/search/mcp", "https://example.com/token/~/mcp"},
	{"Endpoint", "https://example.com/token/plum/mcp", "https://example.com/token/~/mcp"},
	{"Endpoint", "https://example.com/auth/mcp", "="},
	{"Name", "github.search_issues-v2", "="},
	{"Name", "get_access_token", "="},
	{"Name", "npm_search_packages_by_keyword", "="},
	{"Name", "srv__sk-proj-a1aaaaaaaaaaaaaaaaaa", "srv__~"},
	{"Name", "x_ghp_aaaaaaaaaaaaaaaaaaaaaaaa", "x_~"},
	{"Name", "t_eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln", "t_~"},
	{"Name", "sk_live_aaaaaaaaaaaaaaaaaaaaaaaa", "~"},
	{"Name", "ya29.a0AfH6SMBxxxxxxxxxxxxxxxxx", "~"},
	{"Name", "task_run_2026_quarterly_report", "="},
	{"Name", "db DB_PWD=hunter2", "db DB_~"},
	{"Name", "db ann:hunter2@db:5432", "db ~"},
	{"Name", "npm:server@latest", "="},
	{"Name", "ann%2540example.com", "~email"},
	{"Peer", "/home/ann/agent.py 1.0", "/home/~user/agent.py 1.0"},
	{"Path", "logs.zip!token=hunter2/app.log:7", "logs.zip!~/app.log:7"},
	{"Path", "logs/ghp_aaaaaaaaaaaaaaaaaaaaaaaa.har", "logs/~.har"},
	{"Path", "/home/ann/basic scenarios/app.log", "="},
	{"Name", "lookup token=hunter2", "lookup ~"},
	{"Name", "file:///home/ann/Q3%20plan.txt?v=1", "file:///home/~/~"},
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
	{"Name", "inbox of ann.lee+mcp@example.co.uk", "inbox of ~email"},
	{"Name", "a@b.io", "~email"},
	{"ID", `"ann@example.com:7`, `"~email:7`},
	{"Peer", "agent (ann@example.com) 1.0.0", "agent (~email) 1.0.0"},
	{"Peer", "@acme/server@1.2.3", "="},
	{"Label", "ann@example.com", "~email"},
	{"Label", "/Users/ann/bin/server", "/Users/~user/bin/server"},
	{"Label", `C:\Users\Ann Lee\server.exe --key hunter2`, `C:\Users\~user\server.exe ~`},
	{"Name", `for "ann lee"@example.com`, "for ~email"},
	{"Name", `for \"ann lee\"@example.com`, "for ~email"},
	{"Name", `for "ann \"a\" lee"@example.com`, "for ~email"},
	{"Name", "for ann#lee(work)@[10.0.0.1]", "for ~email"},
	{"Name", "for rene\u0301@my_host.example.com", "for ~email"},
	{"Label", `"ann lee"@example.com`, "~email"},
	{"Path", `logs/"ann lee"@example.com.log`, "logs/~email.log"},
	{"Label", "project-0-acme-billing-github", "project-0-~-github"},
	{"Trace", "x-request-id: ann@example.com/7\n", "x-request-id: ~email/7\n"},
	{"UserAgent", "python-httpx/0.28.1", "="},
	{"UserAgent", "node hunter2", "node"},
	{"UserAgent", "agent/2.1 (anns-laptop/3; ann@example.com) Go-http-client/1.1", "agent/2.1 Go-http-client/1.1"},
	{"Path", "logs.zip!ann@example.com/app.log", "logs.zip!~email/app.log"},
	{"Path", "logs/ann@example.co.uk.log.gz", "logs/~email.log.gz"},
	{"Path", "logs/agent@prod.service.log", "="},
	{"Path", "node_modules/@acme/server@1.2.3/app@prod.zip", "="},
	{"Group", "2.4.1", "="},
	{"Group", "agent-66f4c8b9d-x2k4p", "="},
	{"Group", "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b", "9f86d081884c"},
	{"Group", "no order for Ann", "~"},
	{"Group", "Zk3vQ9xT1mB7rL5cW2yH8dN4", "~"},
	{"Group", "ann@example.com", "~email"},
}

var anyMask = regexp.MustCompile(`~[0-9a-f]{8}`)

func TestWhatIsKept(t *testing.T) {
	all := functions(Policy{Anonymous: true}.Knowing("the-session-id"))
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
			p.Name("intra.corp.example__lookup"), p.Name("get_10.1.2.3_status"), string(p.ID(`"intra.corp:7`)),
			p.Name("mcp__tools_intra_com__lookup"), p.Label("Intra-Example-Org"), p.Name("ip-10-1-2-3"), p.Peer("fd00::10:1"),
			p.Path("nginx/intra.example.com.access.log"), p.Endpoint("http://gateway/intra_com/mcp"),
		} {
			if strings.Contains(strings.ToLower(got), "intra") || regexp.MustCompile(`10[.:-]1`).MatchString(got) {
				t.Errorf("%+v shows %q", p, got)
			}
		}
	}
}

func TestAFileThatIsNamedAfterAHostHidesIt(t *testing.T) {
	for path, isHost := range map[string]bool{
		"chat.plum.de.har": true, "plum.co.uk/app.log": true, "chat.plum.shop.har": true,
		"app.events.log": false, "logs.zip!app.log.gz": false, "ts-sdk1.mitm-stream.har": false,
	} {
		if got := (Policy{HideHosts: true}).Path(path); (got != path) != isHost || strings.Contains(got, "plum") {
			t.Errorf("%s gives %s", path, got)
		}
	}
}

func TestOrdinaryNamesAreNotTakenForHosts(t *testing.T) {
	p := Policy{HideHosts: true}
	for _, name := range []string{"list_org", "file_io", "get_user_comments", "std::vec::add", "run-2026-11-03-09"} {
		if got := p.Name(name); got != name {
			t.Errorf("%q gives %q", name, got)
		}
	}
	const path = "~/.local/share/app-2026-11-03-09.events.log.1"
	if got := p.Path(path); got != path {
		t.Errorf("got %q", got)
	}
}

func TestAHostThatWasCalledIsHiddenInAnySpelling(t *testing.T) {
	n := Numbering{All: true}
	for _, endpoint := range []string{"https://my-tools.acme.de/mcp", "mcp.plum.de:443", "http://nginx:8080/mcp", "http://server/mcp"} {
		n.Hosts.Learn(endpoint)
	}
	// Hosts are numbered in the order of their first use.
	n.ApplyToName("acme")
	for name, want := range map[string]string{
		"MY_TOOLS_ACME_DE__lookup": "host-1.invalid__lookup",
		"get-acme-de":              "get-host-1.invalid",
		"acme_lookup":              "host-1.invalid_lookup",
		"plum_lookup":              "host-2.invalid_lookup",
		"acmes_server":             "acmes_server",
	} {
		if got := n.ApplyToName(name); got != want {
			t.Errorf("%q gives %q, want %q", name, got, want)
		}
	}
	if got := n.Apply("nginx: my-tools.acme.de.log"); got != "nginx: host-1.invalid.log" {
		t.Errorf("a sentence gives %q", got)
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
		for _, p := range []Policy{{}, {HideHosts: true}, {Anonymous: true}} {
			for name, redact := range functions(p) {
				once := redact(in)
				if twice := redact(once); twice != once {
					t.Errorf("%+v: %s(%q) = %q, and then %q", p, name, in, once, twice)
				}
				if flat := strings.ReplaceAll(once, "\n", ""); (len(once) > 1300 && name != "Path") || !utf8.ValidString(once) || Printable(flat) != flat {
					t.Errorf("%+v: %s(%q) = %q", p, name, in, once)
				}
			}
		}
	})
}

func TestWhatLooksRandomInAPathIsMasked(t *testing.T) {
	for path, want := range map[string]string{
		"logs/Zq8x7Kp2Lm9Vb4Nc6Rt1Yw3E.har":                              "logs/~.har",
		"logs/client-Zq8x7Kp2Lm9V_b4Nc6Rt1Yw3E-2026-12-31.log":           "logs/client-~-2026-12-31.log",
		`C:\hooks\xkqzjvwpmtrbnhgfdslcxkqz\app.log`:                      `C:\hooks\~\app.log`,
		"a.zip!9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822c/app.log": "a.zip!~/app.log",
	} {
		if got := anyMask.ReplaceAllString(Policy{}.Path(path), "~"); got != want {
			t.Errorf("%s gives %s, want %s", path, got, want)
		}
	}
}

func TestTheUsualNamesOfFilesStay(t *testing.T) {
	const uuid, hash = "0b6f5c1e-7a52-4d0c-9e43-55d1a2f0c8b7", "9f86d081884c7d659a2feaa0c55ad015"
	for _, path := range []string{
		"~/.claude/projects/*/" + uuid + "/subagents/agent-a1b2c3d4e5f6a7b8c.jsonl",
		"~/.cache/claude-cli-nodejs/*/mcp-logs-github/2026-12-31T09-56-19-123Z.jsonl",
		"~/.codex/sessions/2026/12/31/rollout-2026-12-31T09-56-19-" + uuid + ".jsonl",
		"~/.gemini/tmp/" + hash + hash + "/chats/session-2026-12-31T09-56-0b6f5c1e.json",
		"~/.local/share/opencode/storage/session/ses_3f9a1c2e7ffeK2x8Qm4Zt7Lw0B.json",
		"Code/logs/20261231T095619/window1/mcpServer.mcp.config.usrlocal.github.log",
		"Code/User/workspaceStorage/" + hash + "/chatSessions/" + uuid + ".json",
		"~/.mcp-auth/mcp-remote-0.1.29/" + hash + "_debug.log",
		"/var/lib/docker/containers/" + hash + hash + "/" + hash + hash + "-json.log",
		"/var/log/containers/agent-7d9f8b6c5d-x2x9k_prod_agent-" + hash + hash + ".log",
		"/var/log/pods/prod_agent-7d9f8b6c5d-x2x9k_" + uuid + "/agent/0.log.20261231-095619.gz",
		"123456789012_elasticloadbalancing_us-east-2_app.tools.50dc6c495c0c9188_20261231T0955Z_10.0.0.7_20sg8hgm.log.gz",
		"E2QWRUHAPOMQZL.2026-12-31-09.a1b2c3d4.gz",
		"/var/folders/zz/zyxvpxvq6csfxvn_n0000gn4k7q2m8/T/incident.har",
		"wireshark_eth0_00001_20261231095619.pcapng",
	} {
		if got := (Policy{}).Path(path); got != path {
			t.Errorf("%s gives %s", path, got)
		}
	}
}

func TestAPathMayHoldTheServersOwnName(t *testing.T) {
	const address = "https://example.com/field-notes/notes-api/ann/mcp"
	var p Policy
	if got := anyMask.ReplaceAllString(p.EndpointOf(address, "Field-Notes 1.4.0"), "~"); got != "https://example.com/field-notes/notes-api/~/mcp" {
		t.Errorf("got %q", got)
	}
	recorded := p.Endpoint("https://example.com/plum/mcp")
	if got := p.EndpointOf(recorded, "plum-server 2.0"); got != "https://example.com/plum/mcp" {
		t.Errorf("masked before the name was known: %q gives %q", recorded, got)
	}
}

func TestAFieldOfPeopleOrSecretsIsMasked(t *testing.T) {
	for _, field := range []string{"version", "k8s.pod.name", "upstream_addr", "context", "resource.service.version", "user_agent"} {
		if got := (Policy{}).Group(field, "plum"); got != "plum" {
			t.Errorf("%s: got %q", field, got)
		}
	}
	for _, field := range []string{
		"user", "userId", "req.user_name", "api_key", "session", "pwd", "jwt", "login", "lastName", "ip", "remote_addr",
		"args.city", "params.arguments.city", "result.total", "prompt", "usr.name", "user.handle", "sub", "principal",
		"http_last_event_id", "toolArgs.city", "result", "resource", "bearer",
		"toolInput.version", "toolResult", "created_by", "userIdentity.arn", "ip_address", "ClientHost", "db_pass", "task", "id",
		"request_Mcp-Param-Region", "stderr",
	} {
		if got := (Policy{}).Group(field, "ann"); !masked.MatchString(got) {
			t.Errorf("%s: got %q", field, got)
		}
	}
	if got := (Policy{}).Group("result", "timeout"); got != "timeout" {
		t.Errorf("an outcome became %q", got)
	}
}

func TestEvidenceKeepsAddressesApartAndAReportDoesNot(t *testing.T) {
	ann, bob := Policy{}.Peer("ann@example.com"), Policy{}.Peer("bob@example.com")
	if ann == bob {
		t.Errorf("both give %q", ann)
	}
	if got := (Policy{Anonymous: true}).Peer(ann); got != anyEmail {
		t.Errorf("%q gives %q in a report", ann, got)
	}
	if got := (Policy{HideHosts: true}).Peer("ann@example.com"); got != ann {
		t.Errorf("with hidden hosts: got %q, want %q", got, ann)
	}
}

func TestNumbersSayNothingOfWhatTheyStandFor(t *testing.T) {
	p := Policy{HideHosts: true}
	numbered := func(first, second string) string {
		n := Numbering{All: true}
		return n.Apply(p.Endpoint("https://"+first+"/"+first+"/mcp") + " " + p.Name(second+"__lookup") + " " + p.Peer(first))
	}
	const want = "https://host-1.invalid/~00000001/mcp host-2.invalid__lookup host-1.invalid"
	for _, got := range []string{numbered("a.example", "b.example"), numbered("intra.corp", "10.1.2.3")} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := p.Name(want); got != want {
		t.Errorf("redacted again: %q", got)
	}
}

// A field that is added to an event is lost from bundles and recordings until Policy.Event decides on it.
func TestEveryFieldOfAnEventIsKeptAndNoneLeaks(t *testing.T) {
	const secret = "token=hunter2hunter2"
	var event capture.Event
	for field, value := range reflect.ValueOf(&event).Elem().Fields() {
		switch {
		case field.Name == "Lane":
		case field.Name == "KnownText":
			value.SetString("an-entry")
		case value.Kind() == reflect.String:
			value.SetString(secret)
		case value.CanInt():
			value.SetInt(1)
		case value.CanUint():
			value.SetUint(1)
		}
	}
	event.Time, event.Trigger = capture.Time{Nano: 1}, &capture.Trigger{}
	event.Trace, event.Agent = "x-request-id: "+secret, "node "+secret
	for field, value := range reflect.ValueOf(Policy{}.Event(event)).Fields() {
		if value.IsZero() && field.Name != "Lane" {
			t.Errorf("%s is lost", field.Name)
		}
		if strings.Contains(fmt.Sprint(value), "hunter2") {
			t.Errorf("%s leaks: %v", field.Name, value)
		}
	}
}
