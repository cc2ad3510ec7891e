package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"mcpaudit/rules"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

func (c *junitCounts) count(test junitCase) {
	c.Tests++
	c.Failures += oneIf(test.Failure != nil)
	c.Errors += oneIf(test.Error != nil)
}

type junitRun struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	// Jenkins's schema allows this count here, and not on the run.
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Seconds string        `xml:"time,attr,omitempty"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// writeJUnit writes a suite for each source. A finding of severity error fails, as it does the scan by default.
func (r *Report) writeJUnit(w io.Writer) error {
	run := junitRun{Name: "mcpaudit"}
	suites := map[string]*junitSuite{}
	add := func(path string, test junitCase) {
		if suites[path] == nil {
			suites[path] = &junitSuite{Name: path}
			run.Suites = append(run.Suites, suites[path])
		}
		test.Class = path
		suites[path].Cases = append(suites[path].Cases, test)
		suites[path].count(test)
		suites[path].Skipped += oneIf(test.Skipped != nil)
		run.count(test)
	}
	listed := map[string]int{}
	for i := range r.Requests {
		f := &r.Requests[i]
		add(f.Source, r.junitCase(f))
		for _, path := range append([]string{f.Source}, f.AlsoIn...) {
			listed[path]++
		}
	}
	for _, s := range r.Sources {
		switch {
		case !s.Complete:
			add(s.Path, junitCase{Name: "input", Error: &junitOutcome{Message: "could not be read in full", Text: strings.Join(s.Warnings, "\n")}})
		case s.Requests == 0:
			add(s.Path, junitCase{Name: "input", Skipped: &junitOutcome{Message: r.outcome(0, 0)}})
		}
		if n := s.Requests - listed[s.Path]; n > 0 {
			add(s.Path, junitCase{Name: "requests with no finding", Output: plural(n, "request")})
		}
	}
	if r.Partial {
		add("mcpaudit", junitCase{Name: "scan", Error: &junitOutcome{Message: "the scan was interrupted"}})
	}
	if run.Tests == 0 {
		// CI systems take a file with no test for a broken one.
		add("mcpaudit", junitCase{Name: "scan", Skipped: &junitOutcome{Message: r.outcome(0, 0)}})
	}
	text, err := xml.MarshalIndent(run, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}

func (r *Report) junitCase(f *Request) junitCase {
	test := junitCase{Name: joined(" ", f.identity(), labelled("at", f.shortened(f.place())))}
	if f.WaitedMs != nil {
		test.Seconds = fmt.Sprintf("%.3f", max(*f.WaitedMs, 0)/1000)
	}
	if f.Class == rules.ClassOK {
		return test
	}
	var text strings.Builder
	(&terminal{Report: r, w: &text, said: map[string]bool{}}).finding(f)
	if body := strings.TrimSpace(text.String()); f.Severity == rules.SeverityError {
		test.Failure = &junitOutcome{Message: f.verdict() + ": " + f.Headline, Type: f.Cause, Text: body}
	} else {
		test.Output = body
	}
	return test
}
