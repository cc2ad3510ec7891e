package pythonsdk

import (
	"strings"
	"testing"

	"mcpaudit/logs/internal/dialecttest"
)

const (
	raisedByVersion1 = "httpx.HTTPStatusError: Client error '401 Unauthorized' for url '" + endpoint + "'"
	raisedByVersion2 = "lookup failed: Server returned an error response"
	discovery        = `HTTP Request: GET https://example.com/.well-known/oauth-protected-resource/mcp "HTTP/1.1 200 OK"`
	deletion         = `HTTP Request: DELETE ` + endpoint + ` "HTTP/1.1 200 OK"`
)

var newToken = httpx("https://example.com/token", 200)

func TestSigningInAtInfo(t *testing.T) {
	const stands, mayStand = "auth-rejected proven", "auth-rejected likely"
	success, challenge, stepUp := httpx(endpoint, 200), httpx(endpoint, 401), httpx(endpoint, 403)
	stateless := []string{success, "Negotiated protocol version: 2025-11-25"}
	version1 := func(id string) []string { return []string{success, "Received session ID: " + id, stateless[1]} }
	version2 := []string{"httpx2 INFO " + success, "Received session ID: s1", "httpx2 INFO " + httpx(endpoint, 202)}
	log := dialecttest.Lines
	check(t, []dialecttest.Case{
		{Name: "a step-up", Log: log(version1("s1"), stepUp, newToken, success)},
		{Name: "a step-up in 2.x", Log: log(version2, stepUp, newToken, success)},
		{Name: "a step-up that is cut", Log: log(version2, stepUp, newToken), Want: mayStand},
		{Name: "a 403, and the next call", Log: log(version2, stepUp, success), Want: mayStand},
		{Name: "a 403 that raises", Log: log(version2, stepUp, raisedByVersion2, success), Want: stands},
		{Name: "a 401 that raises", Log: log(version1("s1"), challenge, raisedByVersion1), Want: stands},
		{Name: "the repeat is refused too", Log: log(version2, challenge, newToken, challenge, success), Want: mayStand},
		{Name: "the repeat times out", Log: log(version2, challenge, newToken, httpx(endpoint, 504)), Want: "proxy-timeout proven"},
		{Name: "the flow fails", Log: log(version2, challenge, discovery, "OAuth flow error", newToken, success), Want: stands},
		{Name: "the next session signs in", Log: log(version1("s1"), deletion, challenge, version1("s2"))},
		{Name: "the same, with no session ids", Log: log(stateless, challenge, discovery, newToken, stateless)},
		{
			Name: "the same, before a server/discover",
			Log:  log(version2, deletion, challenge, discovery, newToken, httpx(endpoint, 400), version2),
		},
		{Name: "the application connects again", Log: log(version1("s1"), challenge, newToken, version1("s2")), Want: mayStand},
		{Name: "every session begins with one", Log: log(challenge, stateless, challenge, stateless)},
		{Name: "and one is lost to another", Log: log(challenge, stateless, challenge, challenge, stateless), Want: mayStand},
		{Name: "parallel calls are repeated", Log: log(version1("s1"), challenge, challenge, success, success)},
		{Name: "a repeat in a later stateless session", Log: log(stateless, stateless, challenge, success)},
		{Name: "both sessions live on", Log: log(version1("s1"), version1("s2"), challenge, success, deletion, deletion)},
		{Name: "only one does", Log: log(version1("s1"), version1("s2"), challenge, success, deletion), Want: mayStand},
	})
}

func TestAChallengeProvesNothingWhileItsRepeatMayCome(t *testing.T) {
	const stands, mayStand = "1 auth-rejected proven", "1 auth-rejected likely"
	challenge := httpx(endpoint, 401)
	challenged := connected(call(1), challenge)
	log := dialecttest.Lines
	check(t, []dialecttest.Case{
		{Name: "the log ends", Log: challenged, Want: mayStand},
		{Name: "during the sign-in", Log: log(challenged, discovery, newToken), Want: mayStand},
		{Name: "it raises", Log: log(challenged, raisedByVersion1), Want: stands},
		{Name: "it raises in 2.x", Log: log(challenged, raisedByVersion2), Want: stands},
		{Name: "2.x reads it", Log: log(challenged, "Non-2xx body was not a JSON-RPC error; using fallback"), Want: stands},
		{Name: "it is closed unread", Log: log(challenged, "response_closed.started", "response_closed.complete"), Want: stands},
		{Name: "a third try may come", Log: log(challenged, newToken, challenge), Want: mayStand},
		{
			Name: "the next call's success is no repeat", Want: stands,
			Log: log(challenged, raisedByVersion2, call(2), jsonHeaders, bodyOver),
		},
		{Name: "the session is closed", Log: log(inStep(endpoint), call(1), headers(endpoint, 401, ""), bodyOver,
			strings.Replace(headers(endpoint, 200, ""), "POST", "DELETE", 1)), Want: stands},
		{
			Name: "another session connects meanwhile", Requests: 1,
			Log: connected(call(1), headers(endpoint, 401, ""), bodyOver, discovery,
				"Connecting to StreamableHTTP endpoint: https://other.example.com/mcp", newToken, jsonHeaders, bodyOver),
		},
	})
}

func TestARefusalAmongTwoCallsProvesNoTeardown(t *testing.T) {
	const cancel = "Sending client message: root=JSONRPCNotification(method='notifications/cancelled', " +
		"params={'requestId': 2, 'reason': 'timed out after 1.0s'}, jsonrpc='2.0')"
	refused := func(status int) []string {
		return dialecttest.Lines(inStep(endpoint), call(1), call(2), headers(endpoint, status, ""), bodyOver, raisedByVersion2)
	}
	closed := strings.Replace(headers(endpoint, 200, ""), "POST", "DELETE", 1)
	check(t, []dialecttest.Case{
		{
			Name: "the other times out", Want: "1 auth-rejected likely, 2 server-silent likely",
			Log: dialecttest.Lines(refused(401), cancel, headers(endpoint, 202, ""), bodyOver, closed),
		},
		{Name: "the other is left", Log: dialecttest.Lines(refused(401), closed), Want: "1 still-open likely, 2 auth-rejected likely"},
		{Name: "after a 500", Log: dialecttest.Lines(refused(500), closed), Want: "1 still-open likely, 2 http-error likely"},
	})
}
