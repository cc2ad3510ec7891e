// Package cli is the command line.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"mcpaudit/internal/redact"
)

// Streams are the standard streams of a run.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// warnf writes one line to stderr.
func (s Streams) warnf(format string, args ...any) {
	fmt.Fprintln(s.Err, "mcpaudit:", redact.Printable(fmt.Sprintf(format, args...)))
}

// The exit statuses.
const (
	exitClean = iota
	exitFindings
	exitUsage
	exitUnread
)

// command is one subcommand.
type command struct {
	name, args, summary string
	// help follows the flags in the command's help.
	help string
	// words are the arguments that a shell completes. Without any, it completes paths.
	words []string
	// setup declares the flags, and returns what runs once they are parsed.
	setup func(*pflag.FlagSet) runner
}

// runner runs a command on its arguments. An error is wrong usage, unless it comes with a status.
type runner func(args []string, s Streams) (status int, err error)

// commands lists the commands as the help does, the default first.
func commands() []command {
	return []command{
		scanCommand,
		explainCommand(),
		validateCommand,
		schemaCommand,
		recordCommand(),
		mergeCommand,
		bundleCommand,
		completionCommand(),
		versionCommand,
		helpCommand(),
	}
}

func lookup(name string) (command, bool) {
	all := commands()
	if i := slices.IndexFunc(all, func(c command) bool { return c.name == name }); i >= 0 {
		return all[i], true
	}
	return command{}, false
}

func commandNames() []string {
	var names []string
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return names
}

// Main runs the command line and returns its exit status.
func Main(args []string, s Streams) int {
	status, err := dispatch(args, s)
	if err != nil {
		s.warnf("%v", err)
		if status == exitClean {
			status = exitUsage
		}
	}
	return status
}

func dispatch(args []string, s Streams) (int, error) {
	if len(args) == 0 {
		writeOverview(s.Err)
		return exitUsage, nil
	}
	if args[0] == "-h" || args[0] == "--help" {
		writeOverview(s.Out)
		return exitClean, nil
	}
	if cmd, ok := lookup(args[0]); ok {
		return cmd.run(args[1:], s)
	}
	if _, err := os.Lstat(args[0]); err != nil && !strings.ContainsAny(args[0], `-./\`) {
		if guess := closest(args[0], commandNames()); guess != "" {
			return exitUsage, fmt.Errorf("%q is no command and no file; did you mean %s?", args[0], guess)
		}
	}
	return scanCommand.run(args, s)
}

// flags returns the command's flags, and what runs once they are parsed.
func (c command) flags() (*pflag.FlagSet, runner) {
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	return flags, c.setup(flags)
}

func (c command) run(args []string, s Streams) (int, error) {
	flags, run := c.flags()
	err := flags.Parse(args)
	var unknown *pflag.NotExistError
	switch {
	case err == nil:
		return run(flags.Args(), s)
	case errors.Is(err, pflag.ErrHelp):
		c.writeHelp(s.Out)
		return exitClean, nil
	case errors.As(err, &unknown):
		var names []string
		flags.VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		if guess := closest("--"+cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()), names); guess != "" {
			return exitUsage, fmt.Errorf("%w; did you mean %s?", err, guess)
		}
		return exitUsage, fmt.Errorf("%w; see mcpaudit help %s", err, c.name)
	}
	return exitUsage, err
}
