package logs_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/capture"
	"mcpaudit/logs"
)

func TestOneBadRecordCostsOnlyItself(t *testing.T) {
	const first, last = `{"mcp_event":"request","id":1}` + "\n", `{"mcp_event":"response","id":1}` + "\n"
	document := asJSON([]jsontext.Value{[]byte(first), []byte(`{"msg":"BAD"}`), []byte(last)}, jsontext.WithIndent("  "))
	for text, warning := range map[string]string{
		first + `{"level":30,"mcp_ev` + "\n" + last:                                 "line 2: invalid JSON",
		first + strings.Repeat("x", 2000) + "\n" + last:                             "line 2: longer than the limit of 1000 bytes",
		first + `{"mcp_event":"progress","ts":"03/04/2026 10:00:00"}` + "\n" + last: "line 2: the date could be day/month",
		first + last + `{"mcp_event":"requ`:                                         "line 3: the file ends in the middle of its JSON",
		strings.Replace(document, `"BAD"`, `BAD`, 1):                                "line 7: invalid JSON",
		strings.Replace(document, `BAD`, strings.Repeat("x", 9000), 1):              "line 7: longer than the limit",
		"[\n  {\n    \"n\": NaN\n  }," + document[1:]:                               "line 3: invalid JSON",
		strings.TrimSuffix(document, "]"):                                           "line 12: the file ends in the middle of its JSON",
	} {
		source, findings := read(t, text, logs.Options{MaxRecord: 1000})
		if len(findings) != 1 || findings[0].Cause != "answered" || len(source.Warnings) != 1 || !strings.HasPrefix(source.Warnings[0], warning) {
			t.Errorf("got %v with the warnings %q, want an answer and %q", findings, source.Warnings, warning)
		}
	}
}

func TestAPrefixWithoutAFullTimeGivesNoTime(t *testing.T) {
	for _, prefix := range []string{"Nov  3 09:14:02 web-1 agent[412]: ", "2026-11-03T09:14:02+0100 web-1 agent[412]: ", "app.log:17:", "INFO agent: "} {
		source, findings := read(t, prefix+`{"mcp_event":"request","id":1}`+"\n"+prefix+`{"mcp_event":"response","id":1}`+"\n", logs.Options{})
		if len(findings) != 1 || findings[0].Cause != "answered" || findings[0].Sent.Time.Recorded || source.Damaged() {
			t.Errorf("after %q: got %v with the warnings %q", prefix, findings, source.Warnings)
		}
	}
}

func TestLinesThatEndInCR(t *testing.T) {
	source, findings := read(t, `{"mcp_event":"request","id":1}`+"\r\r"+`{"mcp_event":"response","id":1}`+"\r", logs.Options{})
	if len(findings) != 1 || findings[0].Answer.Where() != ":3" || source.Damaged() {
		t.Errorf("got %v with the warnings %q", findings, source.Warnings)
	}
}

func TestALogQuotedInAReply(t *testing.T) {
	const request, response = `{"mcp_event":"request","id":1}`, `{"mcp_event":"response","id":1}`
	document := asJSON([]jsontext.Value{[]byte(request), []byte(response)}, jsontext.WithIndent("  "))
	const failure = "tool call error: tool call failed for `indexer/find`\n\nCaused by:\n    Transport closed"
	for _, text := range []string{document, failure} {
		_, want := read(t, text, logs.Options{})
		for _, mark := range []string{"> ", ">", "> > ", ">> "} {
			quoted := mark + strings.ReplaceAll(text, "\n", "\n"+mark)
			for _, reply := range []string{quoted, "Hello,\nI see\nthis too.\nAnn wrote:\n" + quoted + "\n\nThanks\n"} {
				source, got := read(t, reply, logs.Options{})
				if len(got) != 1 || got[0].Cause != want[0].Cause || source.Damaged() {
					t.Errorf("%q: got %v with the warnings %q, want %v", reply, got, source.Warnings, want)
				}
			}
		}
	}
}

func TestALineAfterAKilledWritersHole(t *testing.T) {
	for _, before := range []string{"\x00", `{"mcp_event":"progr` + "\x00\x00\x00"} {
		source, findings := read(t, `{"mcp_event":"request","id":1}`+"\n"+before+`{"mcp_event":"response","id":1}`+"\n\x00\x00", logs.Options{})
		if len(findings) != 1 || findings[0].Cause != "answered" || source.Damaged() {
			t.Errorf("after %q: got %v with the warnings %q", before, findings, source.Warnings)
		}
	}
}

func TestNoBreakSpaces(t *testing.T) {
	if _, findings := read(t, "write:\u00a0{\"jsonrpc\":\u00a0\"2.0\",\"id\":1,\"method\":\"ping\"}\n", logs.Options{}); len(findings) != 1 || findings[0].ID != "1" {
		t.Errorf("got %v, want the request", findings)
	}
	const inJSON = `{"level":"error","msg":"McpError: MCP error -32001: Request timed out"}`
	if _, findings := read(t, strings.ReplaceAll(inJSON, " ", "\u00a0"), logs.Options{}); len(findings) != 1 {
		t.Errorf("got %v, want the timeout", findings)
	}
}

func TestALogWithoutMCPIsNoDamage(t *testing.T) {
	if source, _ := read(t, "hello\n{\n  not: 'JSON'\n}\n", logs.Options{}); source.Records != 4 || source.Damaged() || source.Understood != 0 {
		t.Errorf("got %+v", source)
	}
}

func TestAllThatCameBeforeAReadErrorCounts(t *testing.T) {
	for _, count := range []int{1, 3, 20, 4000} {
		lines := calls(0, count)
		r := io.MultiReader(strings.NewReader(strings.Join(lines, "")), iotest.ErrReader(errors.New("the disk failed")))
		found := 0
		source, err := logs.Read(r, logs.Options{}, func(capture.Event) { found++ })
		want := fmt.Sprintf("line %d: the disk failed", len(lines))
		if err != nil || found != len(lines) || !source.Cut || len(source.Warnings) != 1 || source.Warnings[0] != want {
			t.Errorf("got %d events of %d, the warnings %q and the error %v", found, len(lines), source.Warnings, err)
		}
	}
}
