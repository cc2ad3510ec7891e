package cli

import (
	"embed"
	"errors"
	"slices"
	"strings"
	"text/template"

	"github.com/spf13/pflag"
)

//go:embed completion/*.tmpl
var completionScripts embed.FS

var shells = []string{"bash", "zsh", "fish"}

func completionCommand() command {
	return command{
		name: "completion", args: strings.Join(shells, "|"), summary: "Print the script that completes commands and flags in a shell.",
		help: `Add one of these to the shell's start-up file:
  eval "$(mcpaudit completion bash)"
  source <(mcpaudit completion zsh)      # after compinit
  mcpaudit completion fish | source
`,
		words: shells, setup: plain(printCompletion),
	}
}

// completedCommand and completedFlag are what the scripts are written from.
type completedCommand struct {
	Name, Summary string
	Words         []string
	Flags         []completedFlag
}

type completedFlag struct {
	Name, Short, Usage string
	// Value is the name of the flag's value, or "" if it takes none.
	Value   string
	Choices []string
}

func printCompletion(args []string, s Streams) (int, error) {
	switch {
	case len(args) != 1:
		return exitUsage, errors.New("name a shell; " + oneOf(shells))
	case !slices.Contains(shells, args[0]):
		return exitUsage, unknownChoice("shell", args[0], shells, oneOf(shells))
	}
	var all []completedCommand
	for _, c := range commands() {
		all = append(all, c.completed())
	}
	scripts := template.Must(template.New("").Funcs(template.FuncMap{
		"words": func(words []string) string { return strings.Join(words, " ") },
		// All three shells read this inside single quotes. To zsh a bracket would end a description.
		"quoted": strings.NewReplacer("'", `'\''`, "[", "(", "]", ")").Replace,
	}).ParseFS(completionScripts, "completion/*.tmpl"))
	return exitClean, scripts.ExecuteTemplate(s.Out, args[0]+".tmpl", all)
}

func (c command) completed() completedCommand {
	result := completedCommand{Name: c.name, Summary: c.summary, Words: c.words}
	if c.name == "help" {
		result.Words = commandNames()
	}
	flags, _ := c.flags()
	flags.BoolP("help", "h", false, "show the flags and examples")
	flags.VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		result.Flags = append(result.Flags, completedFlag{f.Name, f.Shorthand, usage, value, f.Annotations[choicesKey]})
	})
	return result
}
