package catalog

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/error-texts.md")

func TestManualIsCurrent(t *testing.T) {
	const (
		path = "../../docs/error-texts.md"
		mark = "<!-- The rest is written by: go test ./internal/catalog -update -->\n"
	)
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	head, _, _ := strings.Cut(string(page), mark)
	want := head + mark + tables()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/error-texts.md is out of date: run go test ./internal/catalog -update")
	}
}

func tables() string {
	var out strings.Builder
	out.WriteString("\n## What a text shows\n\n| Kind | Shows | Does not show |\n|---|---|---|\n")
	for fact := TimedOut; int(fact) < len(facts); fact++ {
		fmt.Fprintf(&out, "| %s | %s | %s |\n", fact, fact.Shows(), fact.DoesNotShow())
	}
	out.WriteString("\n## The texts\n\nTo add one, add a row to a table in `internal/catalog`. A test runs its sample.\n")
	writers := map[Writer]string{OnlyMCP: "MCP only", MostlyMCP: "mostly MCP", Anyone: "anyone"}
	program := ""
	for _, entry := range Entries() {
		if entry.Program != program {
			program = entry.Program
			fmt.Fprintf(&out, "\n### %s\n\n| Sample | Kind | Written by |\n|---|---|---|\n", program)
		}
		kind := entry.Fact.String()
		if strings.Contains(entry.Pattern, "<reason>") {
			kind = "as the error inside it, or else " + kind
		}
		fmt.Fprintf(&out, "| %s | %s | %s |\n", code(entry.Sample), kind, writers[entry.Writer])
	}
	out.WriteString("\n## A server's last words\n\nAlone these are no finding. They give the `trigger` of a request that failed at " +
		"that time: in a stdio client's own log, or with `--join`. In a server's log that shows its answers, a crash ends the calls " +
		"that are open. A Python traceback that starts at `<module>` is a crash too.\n\n" +
		"| Sample | From | Trigger |\n|---|---|---|\n")
	for _, death := range Deaths() {
		from, _, _ := strings.Cut(death.Source, ":")
		fmt.Fprintf(&out, "| %s | %s | `%s` |\n", code(death.Sample), from, death.Trigger.Kind)
	}
	return out.String()
}

// code returns a sample as code in a table's cell.
func code(sample string) string {
	sample = strings.ReplaceAll(strings.Join(strings.Fields(sample), " "), "|", `\|`)
	if strings.Contains(sample, "`") {
		return "`` " + sample + " ``"
	}
	return "`" + sample + "`"
}
