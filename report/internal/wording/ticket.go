package wording

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/internal/redact"
	"mcpaudit/internal/scenario"
	"mcpaudit/internal/shell"
	"mcpaudit/report"
	"mcpaudit/report/internal/words"
	"mcpaudit/rules"
)

// Fact is a named value.
type Fact struct {
	Name, Value string
	// ToFillIn is set in place of Value, and tells the sender of a ticket where to find it.
	ToFillIn string
}

// Environment returns what is known of where a request ran.
func (r Report) Environment(f Finding) []Fact {
	client := words.Value(f.Client)
	if client == words.Value(f.SDK) {
		client = ""
	}
	facts := []Fact{
		{Name: "Started", Value: f.Start()},
		{Name: "Endpoint", Value: words.Value(f.Endpoint)},
		{Name: "Request id", Value: f.KnownID()},
		{Name: "Session", Value: cmp.Or(f.RawSession, words.Value(f.Session))},
	}
	for _, name := range slices.Sorted(maps.Keys(f.Trace)) {
		facts = append(facts, Fact{Name: name, Value: f.Trace[name]})
	}
	paths := append([]string{f.Source}, f.AlsoIn...)
	facts = append(facts,
		Fact{Name: r.By, Value: words.Value(f.Group)},
		Fact{Name: "Client", Value: client},
		Fact{Name: "User-Agent", Value: words.Value(f.UserAgent)},
		Fact{Name: "Client's SDK", Value: words.Value(f.SDK)},
		Fact{Name: "Server", Value: words.Value(f.Server)},
		Fact{Name: "Protocol", Value: words.Value(f.Protocol)},
		Fact{Name: "Transport", Value: words.Value(f.Transport)},
		Fact{Name: "Source", Value: strings.Join(paths, ", ")},
		Fact{Name: "Recorder", Value: strings.Join(r.recordersOf(paths), ", ")},
	)
	return slices.DeleteFunc(facts, func(fact Fact) bool { return fact.Value == "" })
}

// SDKVersion is the blank that every ticket needs, since no client sends its SDK's version.
var SDKVersion = Fact{Name: "SDK's version", ToFillIn: "not in any capture: take it from the client's lock file"}

func (r Report) recordersOf(paths []string) []string {
	var recorders []string
	for _, path := range paths {
		recorder := words.Value(r.source(path).Recorder)
		if recorder != "" && !slices.Contains(recorders, recorder) {
			recorders = append(recorders, recorder)
		}
	}
	return recorders
}

// source returns the zero Source for a path that is not listed.
func (r Report) source(path string) report.Source {
	n, found := slices.BinarySearchFunc(r.Sources, path, func(s report.Source, path string) int {
		return cmp.Compare(s.Path, path)
	})
	if !found {
		return report.Source{}
	}
	return r.Sources[n]
}

// Command is a way to see a failure again.
type Command struct{ Purpose, Line string }

// HowToReplay goes with the first [Command] of a report.
const HowToReplay = "Put the command that starts your client in place of `YOUR_CLIENT`. It gets the URL to call in `MCP_URL`."

// Replays returns the commands that reproduce a finding, if a server can. Bundle is the name
// of the bundle that the report is part of, or "".
func (r Report) Replays(f Finding, bundle string) []Command {
	name := scenario.NameFor(f.Cause, words.Value(f.Leg).End)
	if name == "" || f.IsStdio() {
		return nil
	}
	tail := []string{"--", "YOUR_CLIENT"}
	if f.Class == rules.Class2739 {
		// A fixed client cannot get the answer either. It can only stop waiting.
		tail = append([]string{"--max-wasted-wait", "1s"}, tail...)
	}
	commands := []Command{{Purpose: "A server that fails in this way", Line: replayLine([]string{name}, tail)}}
	inputs := r.inputsOf(f, bundle)
	if f.Confidence == rules.Proven && f.Leg != nil && inputs != nil {
		line := replayLine(inputs, filtersOf(f), tail)
		commands = append(commands, Command{Purpose: "This very failure, with its status and timing", Line: line})
	}
	return commands
}

// logs.tar.gz!pods/app.log
var archiveMember = regexp.MustCompile(`(?i)^(.*?\.(?:zip|tar|tgz|gz|bz2|zst))!`)

// inputsOf returns the arguments that name a finding's evidence, or nil if none can.
func (r Report) inputsOf(f Finding, bundle string) []string {
	var args []string
	paths := []string{f.Source}
	switch {
	case bundle != "":
		paths = []string{bundle}
	case r.source(f.Source).Join != nil && len(f.AlsoIn) > 0:
		args = []string{"--join"}
		paths = append(paths, f.AlsoIn...)
	}
	for _, path := range paths {
		wasPiped := path == standardInput || strings.HasPrefix(path, standardInput+"!")
		if wasPiped || (bundle == "" && redact.IsMaskedPath(path)) {
			return nil
		}
		if found := archiveMember.FindStringSubmatch(path); found != nil {
			path = found[1]
		}
		// A bare name could be taken for a flag or for a scenario.
		if strings.HasPrefix(path, "-") || !strings.ContainsAny(path, `./\`) {
			path = "./" + path
		}
		if !slices.Contains(args, path) {
			args = append(args, path)
		}
	}
	return args
}

func filtersOf(f Finding) []string {
	var args []string
	if f.Session != nil {
		args = append(args, "--session", *f.Session)
	}
	id := f.KnownID()
	if unquoted, err := jsontext.AppendUnquote(nil, id); err == nil {
		id = string(unquoted)
	}
	// A masked id would match nothing in the original.
	if id != "" && !strings.Contains(id, "~") {
		args = append(args, "--id", id)
	}
	return args
}

func replayLine(args ...[]string) string {
	line := "mcpaudit replay"
	for _, arg := range slices.Concat(args...) {
		line += " " + shell.Quote(arg)
	}
	return line
}
