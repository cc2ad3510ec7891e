package report

import (
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/capture"
	"mcpaudit/rules"
)

// The parts of https://docs.oasis-open.org/sarif/sarif/v2.1.0/ that are written.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version,omitzero"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID      string    `json:"id"`
		Short   sarifText `json:"shortDescription"`
		Full    sarifText `json:"fullDescription"`
		Help    sarifText `json:"help"`
		HelpURI string    `json:"helpUri,omitzero"`
		Default struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifNotice `json:"toolExecutionNotifications"`
	}
	sarifNotice struct {
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations,omitzero"`
	}
	sarifResult struct {
		RuleID    string `json:"ruleId"`
		RuleIndex int    `json:"ruleIndex"`
		Kind      string `json:"kind"`
		sarifNotice
		Fingerprints map[string]string `json:"partialFingerprints"`
		Properties   sarifProperties   `json:"properties"`
	}
	sarifProperties struct {
		Class        rules.Class      `json:"class"`
		Confidence   rules.Confidence `json:"confidence"`
		Candidates   []string         `json:"candidates"`
		WastedWaitMs *float64         `json:"wasted_wait_ms"`
		Evidence     []Evidence       `json:"evidence"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region,omitzero"`
		} `json:"physicalLocation"`
		Message sarifText `json:"message,omitzero"`
	}
)

var sarifLevels = map[rules.Severity]string{
	rules.SeverityError: "error", rules.SeverityWarning: "warning", rules.SeverityInfo: "note", rules.SeverityOK: "none",
}

// sarifEscaper keeps text from being read as an embedded link or a placeholder (sections 3.11.5 and 3.11.6).
var sarifEscaper = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func sarifMessage(text string) sarifText { return sarifText{sarifEscaper.Replace(text)} }

func (r *Report) writeSARIF(w io.Writer) error {
	all := rules.All()
	run := sarifRun{Invocations: []sarifInvocation{r.sarifInvocation()}}
	run.Tool.Driver = sarifDriver{Name: "mcpaudit", Version: r.ToolVersion}
	for _, rule := range all {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRuleOf(rule))
	}
	hasLines := map[string]bool{}
	for _, s := range r.Sources {
		hasLines[s.Path] = s.Unit == "line"
	}
	for i := range r.Requests {
		f := &r.Requests[i]
		result := sarifResultOf(f)
		result.RuleIndex = slices.IndexFunc(all, func(rule rules.Rule) bool { return rule.Cause == f.Cause })
		// GitHub needs a line. The location's message names the entry or the packet.
		region := &result.Locations[0].Physical.Region
		if region.StartLine = 1; hasLines[f.Source] && f.Record != nil {
			region.StartLine = *f.Record
		}
		run.Results = append(run.Results, result)
	}
	log := sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}
	return json.MarshalEncode(jsontext.NewEncoder(w, jsonOptions, jsontext.WithIndent("  ")), log, jsonOptions)
}

func sarifRuleOf(rule rules.Rule) sarifRule {
	s := sarifRule{
		ID: rule.Cause, Short: sarifText{rule.Summary}, Full: sarifText{rule.Explanation},
		Help: sarifText{joined("\n\n", rule.Explanation, rule.NextStep)},
	}
	s.Default.Level = sarifLevels[rule.Severity]
	if number, ok := strings.CutPrefix(string(rule.Class), "#"); ok {
		s.HelpURI = upstream + number
	}
	return s
}

func sarifResultOf(f *Request) sarifResult {
	// The path is no part of a fingerprint, since a CI job records to a new one each time.
	identity := value(f.Fingerprint)
	if identity == "" {
		identity = capture.Secret(fmt.Sprint(f.call(), f.ID, value(f.Session), value(f.Endpoint), value(f.Started), " ", value(f.Record))).Hash()
	}
	location := sarifLocationOf(f.File)
	location.Message = sarifMessage(f.place())
	text := f.identity() + ": " + f.verdict() + ". " + f.Headline
	return sarifResult{
		RuleID: f.Cause, Kind: either(f.Class == rules.ClassOK, "pass", "fail"),
		sarifNotice: sarifNotice{sarifLevels[f.Severity], sarifMessage(joined(" ", append([]string{text}, f.remarks()...)...)), []sarifLocation{location}},
		// GitHub reads only the second, and without it takes all results on one line for one.
		Fingerprints: map[string]string{"request/v1": identity, "primaryLocationLineHash": identity + ":1"},
		Properties:   sarifProperties{f.Class, f.Confidence, f.Candidates, f.WastedWaitMs, f.Evidence},
	}
}

func sarifLocationOf(path string) (l sarifLocation) {
	uri := url.URL{Path: filepath.ToSlash(path)}
	if filepath.IsAbs(path) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	l.Physical.Artifact.URI = uri.String()
	return l
}

func (r *Report) sarifInvocation() sarifInvocation {
	invocation := sarifInvocation{Successful: !r.Partial}
	for _, alert := range r.alerts() {
		invocation.Notifications = append(invocation.Notifications, sarifNotice{Level: "warning", Message: sarifMessage(alert)})
	}
	for _, s := range r.Sources {
		invocation.Successful = invocation.Successful && s.Complete
		for _, warning := range s.Warnings {
			invocation.Notifications = append(invocation.Notifications, sarifNotice{"error", sarifMessage(warning), []sarifLocation{sarifLocationOf(s.Path)}})
		}
	}
	return invocation
}
