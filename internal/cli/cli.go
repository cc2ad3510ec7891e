// Package cli is the command line.
package cli

import (
	"errors"
	"fmt"
	"io"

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
	// setup declares the flags, and returns what runs once they are parsed.
	setup func(*pflag.FlagSet) runner
}

// runner runs a command on its arguments. An error is wrong usage, unless it comes with a status.
type runner func(args []string, s Streams) (status int, err error)

func commands() []command {
	return []command{
		scanCommand,
		recordCommand(),
	}
}

// Main runs the command line and returns its exit status.
func Main(args []string, s Streams) int {
	cmd := scanCommand
	for _, c := range commands() {
		if len(args) > 0 && args[0] == c.name {
			cmd, args = c, args[1:]
			break
		}
	}
	flags := pflag.NewFlagSet(cmd.name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	run := cmd.setup(flags)
	status, err := exitUsage, flags.Parse(args)
	if errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintf(s.Out, "Usage: mcpaudit %s %s\n\n%s\n\n%s\n%s", cmd.name, cmd.args, cmd.summary, flags.FlagUsages(), cmd.help)
		return exitClean
	}
	if err == nil {
		status, err = run(flags.Args(), s)
	}
	if err != nil {
		s.warnf("%v", err)
		if status == exitClean {
			status = exitUsage
		}
	}
	return status
}
