package host

import "testing"

func TestWhoseAListOfIssuesIs(t *testing.T) {
	about := func(path string) string { return `[ { "code": "invalid_type", "path": [ ` + path + ` ] } ]` }
	for _, c := range []struct {
		method, text string
		isClients    bool
	}{
		{"tools/call", about(`"isError"`), true},
		{"tools/call", "ZodError: " + about(`"content", 0, "data"`), true},
		{"tools/list", about(`"tools", 0, "inputSchema"`), true},
		{"initialize", about(`"serverInfo"`), true},
		{"prompts/get", about(`"messages"`), true},
		{"tools/call", about(`"messages"`), false},
		{"tools/call", "MCP error -32602: " + about(`"_meta"`), false},
	} {
		err := ReadError(c.text)
		if got := err.rejectsResultOf(c.method); got != c.isClients {
			t.Errorf("%s, %s: got %v", c.method, c.text, got)
		}
	}
}
