// Package cli is the command line: it turns flags into [mcpaudit.Options], and a report into an exit status.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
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

// shownPath redacts a path that the user typed, or a message that repeats one. Both end up in the logs of CI.
func shownPath(text string) string { return redact.Policy{Anonymous: true}.Path(text) }

// The exit statuses.
const (
	exitClean = iota
	exitFindings
	exitUsage
	exitUnread
	exitNoRequest
)

// stdinPath is the path that stands for standard input.
const stdinPath = "-"

// Main runs the command line and returns its exit status.
func Main(args []string, s Streams) int {
	root := newRootCommand(s)
	// To Cobra, nil means the arguments of the process.
	root.SetArgs(append([]string{}, args...))
	err := root.Execute()
	if err == nil {
		return exitClean
	}
	status := exitUsage
	if ended, ok := errors.AsType[*exit](err); ok {
		status = ended.status
		err = ended.err
	}
	if err != nil {
		s.warnf("%s", shownPath(err.Error()))
	}
	return status
}

// exit carries a command's exit status through Cobra, with the error to print if there is one.
type exit struct {
	status int
	err    error
}

func (e *exit) Error() string { return fmt.Sprintf("exit status %d", e.status) }

// withStatus makes a command's RunE of a function that returns an exit status.
func withStatus(run func(args []string) (status int, err error)) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		status, err := run(args)
		if status == exitClean {
			return err
		}
		return &exit{status, err}
	}
}

// newRootCommand returns mcpaudit itself, which scans unless it is given another command.
func newRootCommand(s Streams) *cobra.Command {
	root := newScanCommand(s)
	root.Use = "mcpaudit [scan] [flags] PATH..."
	root.Short = "mcpaudit says why MCP requests got stuck, from the captures and logs of an incident"
	root.Long = root.Short + ".\n\n" + scanHelp
	root.Version = versionText()
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.PreRunE = checkFirstArgument(s)
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetUsageTemplate(usageTemplate)
	root.SetFlagErrorFunc(suggestFlag)
	root.SetIn(s.In)
	root.SetOut(s.Out)
	root.SetErr(s.Err)
	root.AddCommand(
		newScanCommand(s),
		newExplainCommand(s),
		newBundleCommand(s),
		newMergeCommand(s),
		newRecordCommand(s),
		newReplayCommand(s),
		newValidateCommand(s),
		newSchemaCommand(s),
		newVersionCommand(s),
	)
	for _, command := range append(root.Commands(), root) {
		command.Flags().SortFlags = false
		command.DisableFlagsInUseLine = true
	}
	return root
}

const firstSteps = `mcpaudit says why MCP requests got stuck. Give it what you have:

  mcpaudit --local        the logs of the hosts and coding agents on this machine
  mcpaudit -              an error or some log lines that you paste; end with Ctrl-D
  mcpaudit PATH...        logs, HAR files, packet captures, folders or archives

mcpaudit --help lists the commands and flags.
`

// checkFirstArgument stops a bare mcpaudit, and a slip for a command that would be scanned as a missing file.
func checkFirstArgument(s Streams) func(*cobra.Command, []string) error {
	return func(root *cobra.Command, args []string) error {
		if len(args) == 0 && root.Flags().NFlag() == 0 {
			fmt.Fprint(s.Err, firstSteps)
			return &exit{status: exitUsage}
		}
		if len(args) == 0 || strings.ContainsAny(args[0], `-./\`) {
			return nil
		}
		if _, err := os.Lstat(args[0]); err == nil {
			return nil
		}
		var names []string
		for _, command := range root.Commands() {
			names = append(names, command.Name())
		}
		if guess := closest(args[0], names); guess != "" {
			return fmt.Errorf("%q is no command and no file; did you mean %s?", args[0], guess)
		}
		return nil
	}
}

// suggestFlag adds to the error for an unknown flag the one that was probably meant.
func suggestFlag(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	command.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	typed := "--" + cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName())
	if guess := closest(typed, names); guess != "" {
		return fmt.Errorf("%w; did you mean %s?", err, guess)
	}
	return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
}
