package cli

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/spf13/pflag"

	"mcpaudit/internal/version"
)

func writeOverview(w io.Writer) {
	fmt.Fprint(w, `mcpaudit says why MCP requests got stuck, from the captures and logs of an incident.

Usage: mcpaudit [scan] [flags] PATH...
       mcpaudit COMMAND [flags] [ARGUMENT...]

Commands:
`)
	for _, c := range commands() {
		fmt.Fprintf(w, "  %-11s %s\n", c.name, c.summary)
	}
	flags, _ := scanCommand.flags()
	fmt.Fprintf(w, "\nFlags of scan:\n%s\n%s", flagUsages(flags), scanCommand.help)
}

func (c command) writeHelp(w io.Writer) {
	fmt.Fprintf(w, "Usage: mcpaudit %s %s\n\n%s\n", c.name, c.args, c.summary)
	if flags, _ := c.flags(); flags.HasFlags() {
		fmt.Fprintf(w, "\nFlags:\n%s", flagUsages(flags))
	}
	if c.help != "" {
		fmt.Fprintf(w, "\n%s", c.help)
	}
}

// flagUsages is narrower than pflag's own, which spells out [=true|false] for each switch.
func flagUsages(flags *pflag.FlagSet) string {
	const column = 26
	var text strings.Builder
	flags.VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		short := ""
		if f.Shorthand != "" {
			short = "-" + f.Shorthand + ","
		}
		if f.Value.Type() == "string" && f.DefValue != "" {
			usage += " (default " + f.DefValue + ")"
		}
		fmt.Fprintf(&text, "%-*s %s\n", column-1, fmt.Sprintf("  %3s --%s %s", short, f.Name, strings.ToUpper(value)), hanging(usage, column))
	})
	return text.String()
}

// plain is the setup of a command without flags.
func plain(run runner) func(*pflag.FlagSet) runner {
	return func(*pflag.FlagSet) runner { return run }
}

func helpCommand() command {
	return command{
		name: "help", args: "[COMMAND]", summary: "Show the flags and examples of a command.",
		setup: plain(func(args []string, s Streams) (int, error) {
			if len(args) == 0 {
				writeOverview(s.Out)
				return exitClean, nil
			}
			c, ok := lookup(args[0])
			if !ok {
				return exitUsage, unknownChoice("command", args[0], commandNames(), oneOf(commandNames()))
			}
			c.writeHelp(s.Out)
			return exitClean, nil
		}),
	}
}

var versionCommand = command{name: "version", summary: "Show the version and the commit.", setup: plain(printVersion)}

func printVersion(args []string, s Streams) (int, error) {
	if len(args) > 0 {
		return exitUsage, errors.New("version takes no arguments")
	}
	_, err := fmt.Fprintf(s.Out, "mcpaudit %s (commit %s, %s, %s/%s)\n", version.Number(), version.Commit(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return exitClean, err
}
