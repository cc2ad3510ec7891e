package cli

import (
	"errors"
	"io"

	"github.com/spf13/pflag"

	"mcpaudit/internal/bundle"
	"mcpaudit/report"
)

var bundleCommand = command{
	name: "bundle", args: "[flags] PATH... -o FILE.zip", summary: "Pack the reports and redacted evidence for a ticket.",
	help: `The zip holds the Markdown, HTML and JSON reports, the inputs' hashes, and the
evidence on the sessions with a finding. Scanning it gives the same verdicts.

Exit status: 0 written, whatever it found, 2 wrong usage or not written,
3 some input could not be read in full.

Examples:
  mcpaudit bundle incident.har -o ticket.zip
  mcpaudit bundle --join incident.har client.log --redact-hosts -o ticket.zip
  mcpaudit ticket.zip
`,
	setup: func(flags *pflag.FlagSet) runner {
		var in inputFlags
		var shown report.Options
		output := flags.StringP("output", "o", "", "the zip `file` to write")
		flags.BoolVar(&shown.All, "all", false, "list answered requests too, and keep their evidence")
		declareRedaction(flags, &shown)
		in.declare(flags)
		return func(paths []string, s Streams) (int, error) {
			if err := in.resolve(paths, s); err != nil {
				return exitUsage, err
			}
			if *output == "" || *output == "-" {
				return exitUsage, errors.New("name the bundle to write, as in -o ticket.zip")
			}
			if err := in.checkOutput(*output, paths, s); err != nil {
				return exitUsage, err
			}
			return in.bundle(paths, *output, shown, s)
		}
	},
}

func (f *inputFlags) bundle(paths []string, output string, shown report.Options, s Streams) (int, error) {
	f.reading.Digest = true
	evidence, files, c := f.gather(paths, s)
	r := f.judge(evidence, shown, nil)
	if r.Summary.Requests == 0 && (c.damaged || len(r.Sources) == 0) {
		return exitUnread, errors.New("no request could be read, so no bundle was written")
	}
	r.Summary.SkippedFiles, r.Partial, r.Filtered = c.skipped, c.interrupted, f.filter.active()
	faithful := false
	err := writeFile(output, shown.Reveal, func(w io.Writer) (err error) {
		faithful, err = bundle.Write(w, bundle.Contents{Evidence: evidence, Report: r, Options: shown, Keeps: f.filter.keeps, Files: files})
		return err
	})
	if err != nil {
		return exitUsage, err
	}
	if !faithful {
		s.warnf("the redacted evidence does not give every verdict again; the reports in the bundle are of the original")
	}
	state := "redacted"
	if shown.Reveal {
		state = "NOT redacted"
	}
	s.warnf("wrote %s, %s: %s", output, state, stuckOf(r))
	if c.damaged || c.interrupted {
		return exitUnread, nil
	}
	return exitClean, nil
}
