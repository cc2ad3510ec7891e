package report

import (
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"mcpaudit/capture"
	"mcpaudit/internal/schema"
	"mcpaudit/rules"
)

const hostile = "=cmd() <script>alert(1)</script> <img src=x> ](http://x) [a](b) @team a@b.example www.x.example #12 GH-3 OPS-4 9f86d08 | ` **b** :tada: ;+1 \x1b[2J\u202e\n"

// attacked has hostile text in every captured value.
func attacked(opts Options, findings int) *Report {
	r := newRecording("a|b <i>.har")
	for i := range findings {
		x := exchange{"session " + hostile, "https://x.example/" + hostile, hostile[:60], capture.StringID(fmt.Sprint(hostile[60:], i)), i * 5000}
		r.stream(x)
		r.add(x.at+3, capture.Event{Kind: capture.KindRequest, ID: "0", Method: hostile[:90]})
		r.add(x.at+52, capture.Event{Kind: capture.KindEnd, End: capture.EndError, Text: hostile})
		r.cancel(x, 982, "timed out "+hostile)
	}
	return build(opts, r)
}

func eachAttack(t *testing.T, check func(*testing.T, *Report)) {
	t.Helper()
	for name, r := range map[string]*Report{
		"redacted": attacked(Options{}, 1), "revealed": attacked(Options{Reveal: true}, 1), "folded": attacked(Options{Reveal: true}, 12),
	} {
		t.Run(name, func(t *testing.T) { check(t, r) })
	}
}

func TestNoFormatHoldsAControlCharacter(t *testing.T) {
	eachAttack(t, func(t *testing.T, r *Report) {
		for _, format := range Formats() {
			out := write(t, format.Name, r)
			if at := strings.IndexFunc(out, func(c rune) bool { return c != '\n' && !unicode.IsGraphic(c) }); at >= 0 || strings.Contains(out, `\u001b`) {
				t.Errorf("%s: a control character at byte %d", format.Name, at)
			}
			holds(t, out, "cmd")
		}
	})
}

func TestAnEditedReportCannotReachTheTerminal(t *testing.T) {
	edited := strings.NewReplacer("lookup", `\u001b[2J\u009b`, "a test", `\u001b]0;x`).Replace(write(t, "json", build(Options{}, incident())))
	r, err := ReadJSON(strings.NewReader(edited))
	if err != nil {
		t.Fatal(err)
	}
	for _, format := range Formats() {
		if out := write(t, format.Name, r); strings.ContainsAny(out, "\x1b\u009b") {
			t.Errorf("%s holds an escape", format.Name)
		}
	}
}

func TestMarkdownIsInertOnceRendered(t *testing.T) {
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	ours := regexp.MustCompile(`<code>[^<]*</code>|<a href="` + upstream + `\d+">[^<]*</a>|</?(h\d|p|strong|blockquote|ul|li|table|thead|tbody|tr|t[hd]( style="[^"]*")?)>`)
	eachAttack(t, func(t *testing.T, r *Report) {
		var page strings.Builder
		if err := renderer.Convert([]byte(write(t, "markdown", r)), &page); err != nil {
			t.Fatal(err)
		}
		holds(t, page.String(), "&lt;script&gt;alert(1)&lt;/script&gt;", "<code>a|b &lt;i&gt;.har</code></td>")
		holds(t, ours.ReplaceAllString(page.String(), " "), "!<", "!@", "!#", "!GH-", "!OPS-", "!9f86d08", "!:tada:", "!www.", "!http:", "!|", "!`", "!**")
	})
}

func TestMarkdown(t *testing.T) {
	r := build(Options{Version: "1.0.0"}, incident())
	// The advice is the rules' to word.
	r.Requests[0].NextStep, r.Requests[0].RuledOut = "Run `mcpaudit record`, then wait.", []string{"Not #2691: no DELETE before the stream ended."}
	golden(t, "incident.md", write(t, "markdown", r))
}

func TestMarkdownOfOrdinaryValuesReadsWellUnrendered(t *testing.T) {
	r := newRecording(`C:\logs\incident (1).har`)
	r.stream(call(3, 0))
	holds(t, write(t, "markdown", build(Options{}, r.cancel(call(3, 0), 900, "not wanted"))),
		"`C:\\logs\\incident (1).har`", "(10 characters withheld, see --reveal)", "!<code>")
}

func TestMarkdownFitsATicketAndSaysWhatItLeftOut(t *testing.T) {
	long := newRecording(strings.Repeat("<", 4000))
	for i := range 300 {
		x := call(i, i*5000)
		x.url, x.tool = fmt.Sprint("https://h", i, ".example/", strings.Repeat("<", 250)), strings.Repeat("<", 120)
		long.lost(x)
	}
	for _, r := range []*Report{build(Options{All: true}, crowd(3000, 100)), build(Options{Reveal: true}, long)} {
		text := write(t, "markdown", r)
		if len(text) > 65_536 {
			t.Errorf("%d bytes", len(text))
		}
		holds(t, text, "## Sources", "**Left out:**", " of "+plural(len(r.Requests), "finding"))
	}
}

func TestNoCSVCellIsAFormula(t *testing.T) {
	eachAttack(t, func(t *testing.T, r *Report) {
		rows, err := csv.NewReader(strings.NewReader(write(t, "csv", r))).ReadAll()
		if err != nil || len(rows) != 1+len(r.Requests) {
			t.Fatalf("%d rows, %v", len(rows), err)
		}
		for _, cell := range rows[1] {
			for part := range strings.SplitSeq(cell, ";") {
				if strings.IndexAny(strings.TrimLeft(part, ` "`), "=+-@") == 0 {
					t.Errorf("cell %q", cell)
				}
			}
		}
	})
	holds(t, write(t, "csv", build(Options{}, incident())), "incident.har,2026-03-02T12:00:00.200Z,3,tools/call,lookup,", ",200,text/event-stream,eof,52,982,930,")
}

func TestJSONFollowsItsSchemaAndNamesEveryField(t *testing.T) {
	stdio := newRecording("stdio.log")
	stdio.Source.Lanes = map[string]capture.Lane{"": {Transport: capture.Stdio}}
	stdio.Evidence.Add(capture.Event{Kind: capture.KindRequest, From: capture.Client, Method: "ping"})
	for _, r := range []*Report{build(Options{}), build(Options{All: true}, incident(), stdio, crowd(20, 2)), attacked(Options{Reveal: true}, 1)} {
		text := write(t, "json", r)
		if problems := schema.Check(schema.Report, []byte(text)); len(problems) > 0 {
			t.Error(problems)
		}
		text = regexp.MustCompile(`"(by_class|by_cause|by_severity|trace)": \{[^}]*\}`).ReplaceAllString(text, "")
		for _, field := range regexp.MustCompile(`(?m)^ *("\w+":)`).FindAllStringSubmatch(text, -1) {
			if !strings.Contains(string(schema.Text(schema.Report)), field[1]) {
				t.Fatalf("the schema lacks %s", field[1])
			}
		}
	}
	holds(t, write(t, "json", build(Options{}, stdio)), `"id": null`, `"started": null`, `"leg": null`, `"wasted_wait_ms": null`)
}

func TestIDsKeepTheirTypeAndDigits(t *testing.T) {
	r := newRecording("a.har")
	for i, id := range []capture.ID{"9007199254740993", capture.StringID("3"), "0"} {
		x := call(0, i*2000)
		x.id = id
		r.lost(x)
	}
	lines := strings.Split(write(t, "jsonl", reread(t, build(Options{}, r))), "\n")
	for i, want := range []string{`{"id":9007199254740993,`, `{"id":"3",`, `{"id":0,`} {
		if !strings.HasPrefix(lines[i], want) {
			t.Errorf("line %d = %.40s, want %s", i+1, lines[i], want)
		}
	}
}

func TestSARIF(t *testing.T) {
	read := func(path string) sarifRun {
		r := incident()
		r.Source.Path, r.Source.Unit = path, "line"
		var log sarifLog
		if err := json.Unmarshal([]byte(write(t, "sarif", build(Options{}, r))), &log); err != nil {
			t.Fatal(err)
		}
		return log.Runs[0]
	}
	run := read("logs/my app.log")
	result := run.Results[0]
	rule, _ := rules.Lookup("leg-lost")
	if got := run.Tool.Driver.Rules[result.RuleIndex]; got.ID != rule.Cause || result.Level != "error" || !strings.Contains(got.Help.Text, rule.NextStep) {
		t.Errorf("result = %+v, its rule = %+v", result, got)
	}
	if at := result.Locations[0].Physical; at.Artifact.URI != "logs/my%20app.log" || at.Region.StartLine != 3 {
		t.Errorf("location = %+v", at)
	}
	if got, want := read("moved.log").Results[0].Fingerprints["request/v1"], result.Fingerprints["request/v1"]; got != want || got == "" {
		t.Errorf("the fingerprint changed with the path: %q, %q", got, want)
	}
	holds(t, write(t, "sarif", build(Options{}, incident())), `"startLine": 1 `, `"text": "incident.har entry 3"`, `"primaryLocationLineHash": "`)
	holds(t, sarifMessage("[a](b) {0}").Text, `\[a\](b) {{0}}`)
}

func TestJUnit(t *testing.T) {
	damaged := newRecording("cut.har")
	damaged.Source.Stop("it is cut off in entry 2")
	var run junitRun
	if err := xml.Unmarshal([]byte(write(t, "junit", build(Options{}, incident(), damaged))), &run); err != nil {
		t.Fatal(err)
	}
	if want := (junitCounts{Tests: 3, Failures: 1, Errors: 1}); run.junitCounts != want {
		t.Fatalf("counts = %+v, want %+v", run.junitCounts, want)
	}
	holds(t, run.Suites[0].Cases[0].Failure.Text, "The caller waited 930 ms more.", "entry 3", "Next: ")
	holds(t, write(t, "junit", build(Options{})), `<testsuites name="mcpaudit" tests="1" failures="0" errors="0">`, `skipped="1"`)
	eachAttack(t, func(t *testing.T, r *Report) {
		var run junitRun
		if err := xml.Unmarshal([]byte(write(t, "junit", r)), &run); err != nil || !strings.Contains(run.Suites[0].Cases[0].Name, "<script>") {
			t.Errorf("%v: %+v", err, run)
		}
	})
}

type fullDisk struct{}

var errFull = errors.New("no space left")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestEveryFormatReportsAFailedWrite(t *testing.T) {
	for _, format := range Formats() {
		if err := format.Write(fullDisk{}, build(Options{}, incident()), Style{}); !errors.Is(err, errFull) {
			t.Errorf("%s: error = %v", format.Name, err)
		}
		if byFile, _ := FormatOfFile("Report" + strings.ToUpper(format.Extensions[0])); byFile.Name != format.Name {
			t.Errorf("%s gives format %q", format.Extensions[0], byFile.Name)
		}
	}
}
