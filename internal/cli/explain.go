package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"mcpaudit/rules"
)

func explainCommand() command {
	return command{
		name: "explain", args: "[CAUSE|CLASS]", summary: "List every cause, or explain one in full.",
		help:  "Examples:\n  mcpaudit explain\n  mcpaudit explain leg-lost\n  mcpaudit explain 2739\n",
		words: causeNames(), setup: plain(explain),
	}
}

func causeNames() []string {
	var names []string
	for _, rule := range rules.All() {
		names = append(names, rule.Cause)
	}
	return names
}

// classNamed takes 2739 for #2739, which a shell would read as a comment.
func classNamed(name string) (rules.Class, bool) {
	for _, rule := range rules.All() {
		if string(rule.Class) == name || string(rule.Class) == "#"+name {
			return rule.Class, true
		}
	}
	return "", false
}

func explain(args []string, s Streams) (int, error) {
	switch {
	case len(args) == 0:
		listCauses(s.Out)
		return exitClean, nil
	case len(args) > 1:
		return exitUsage, errors.New("explain takes one cause or class")
	}
	name := strings.ToLower(args[0])
	if rule, ok := rules.Lookup(name); ok {
		explainRule(s.Out, rule)
		return exitClean, nil
	}
	class, ok := classNamed(name)
	if !ok {
		return exitUsage, unknownChoice("cause", args[0], causeNames(), "mcpaudit explain lists them")
	}
	for i, rule := range slices.DeleteFunc(rules.All(), func(r rules.Rule) bool { return r.Class != class }) {
		if i > 0 {
			fmt.Fprintln(s.Out)
		}
		explainRule(s.Out, rule)
	}
	return exitClean, nil
}

// lineWidth is that of the narrowest terminal in common use.
const lineWidth = 80

// hanging wraps text that starts in the given column.
func hanging(text string, column uint) string {
	return strings.ReplaceAll(wordwrap.WrapString(text, lineWidth-column), "\n", "\n"+strings.Repeat(" ", int(column)))
}

func listCauses(w io.Writer) {
	var class rules.Class
	for _, rule := range rules.All() {
		if rule.Class != class {
			class = rule.Class
			fmt.Fprintln(w, class)
		}
		fmt.Fprintf(w, "  %-24s%s\n", rule.Cause, hanging(rule.Summary, 26))
	}
	fmt.Fprintln(w, "\nFor one in full: mcpaudit explain CAUSE")
}

func explainRule(w io.Writer, rule rules.Rule) {
	fmt.Fprintf(w, "%s (class %s, severity %s)\n", rule.Cause, rule.Class, rule.Severity)
	for _, paragraph := range []string{rule.Summary, rule.Explanation, "Next: " + rule.NextStep} {
		if paragraph != "" && paragraph != "Next: " {
			fmt.Fprintf(w, "\n  %s\n", hanging(paragraph, 2))
		}
	}
}
