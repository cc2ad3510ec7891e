package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"mcpaudit/internal/version"
	"mcpaudit/report"
)

// declareRedaction declares the flags that say what an output hides.
func declareRedaction(flags *pflag.FlagSet, opts *report.Options) {
	opts.Version = version.Number()
	flags.BoolVar(&opts.Reveal, "reveal", false, "turn redaction off")
	flags.BoolVar(&opts.RedactHosts, "redact-hosts", false, "hide host names too")
}

// outputFlags say how a report is written, and what exit status it gives.
type outputFlags struct {
	format      report.Format
	path, color string
	shown       report.Options
	failOn      threshold
}

func formatNames() []string {
	var names []string
	for _, f := range report.Formats() {
		names = append(names, f.Name)
	}
	return names
}

func parseFormat(name string) (report.Format, error) {
	format, ok := report.FormatNamed(name)
	if !ok {
		format, ok = report.FormatOfFile("." + name)
	}
	if !ok {
		return format, errors.New(oneOf(formatNames()))
	}
	return format, nil
}

var colorModes = []string{"auto", "always", "never"}

func (o *outputFlags) declare(flags *pflag.FlagSet) {
	flags.FuncP("format", "f", "the report's `format`: "+strings.Join(formatNames(), ", "), into(&o.format, parseFormat))
	offer(flags, "format", formatNames())
	flags.StringVarP(&o.path, "output", "o", "", "write to this `file`, in the format of its extension")
	flags.BoolVar(&o.shown.All, "all", false, "list answered requests too")
	flags.Func("fail-on", "exit 1 on this `list` of severities, classes and causes, or none (default error)", o.failOn.add)
	offer(flags, "fail-on", thresholdNames())
	declareRedaction(flags, &o.shown)
	flags.Func("color", "`when` to colour text: auto, always or never", func(mode string) error {
		if o.color = mode; !slices.Contains(colorModes, mode) {
			return errors.New(oneOf(colorModes))
		}
		return nil
	})
	offer(flags, "color", colorModes)
}

// resolve settles the format and checks the file, before any time is spent on the inputs.
func (o *outputFlags) resolve(in *inputFlags, paths []string, s Streams) error {
	if o.path == "-" {
		o.path = ""
	}
	if isZip(o.path) {
		return fmt.Errorf("a report is no zip; for one, use mcpaudit bundle PATH... -o %s", o.path)
	}
	if o.format.Name == "" {
		var ok bool
		if o.format, ok = report.FormatOfFile(o.path); !ok {
			o.format = report.Formats()[0]
		}
	}
	if o.path == "" {
		return nil
	}
	return in.checkOutput(o.path, paths, s)
}

func stuckOf(r *report.Report) string {
	return fmt.Sprintf("%d of %d MCP requests stuck", r.Summary.Stuck(), r.Summary.Requests)
}

// finish writes the report and returns the exit status.
func (o *outputFlags) finish(r *report.Report, s Streams) (int, error) {
	style := report.Style{Color: o.color == "always" || o.color != "never" && o.path == "" && showsColor(s.Out)}
	write := func(w io.Writer) error { return o.format.Write(w, r, style) }
	if o.path == "" {
		if err := write(s.Out); err != nil {
			return exitUsage, fmt.Errorf("cannot write the report: %w", withoutPath(err))
		}
	} else if err := writeFile(o.path, r.Revealed, write); err != nil {
		return exitUsage, err
	} else if isTerminal(s.Err) {
		s.warnf("wrote %s: %s", o.path, stuckOf(r))
	}
	switch {
	case r.Partial || slices.ContainsFunc(r.Sources, func(s report.Source) bool { return !s.Complete }):
		return exitUnread, nil
	case o.failOn.reached(r.Summary):
		return exitFindings, nil
	}
	return exitClean, nil
}
