package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"mcpaudit/capture"
	"mcpaudit/internal/source"
	"mcpaudit/report"
	"mcpaudit/rules"
)

var mergeCommand = command{
	name: "merge", args: "[flags] REPORT...", summary: "Merge JSON reports into the one that a single scan would give.",
	help: `A merged report shows no more than the scans kept: give --all, --reveal and
--redact-hosts to them.

Examples:
  mcpaudit logs/ --shard 0/2 -o part-0.json
  mcpaudit logs/ --shard 1/2 -o part-1.json
  mcpaudit merge part-0.json part-1.json -o report.html
`,
	setup: func(flags *pflag.FlagSet) runner {
		var out outputFlags
		out.declare(flags)
		return func(paths []string, s Streams) (int, error) {
			switch {
			case len(paths) == 0:
				return exitUsage, errors.New("name the JSON reports to merge")
			case out.shown.RedactHosts:
				return exitUsage, errors.New("host names cannot be hidden afterwards; give --redact-hosts to scan")
			}
			if err := out.resolve(new(inputFlags), paths, s); err != nil {
				return exitUsage, err
			}
			merged, err := merge(paths, out.shown, s)
			if err != nil {
				return exitUsage, err
			}
			return out.finish(merged, s)
		}
	},
}

// merge goes on past a report that cannot be read, and lists it among the sources.
func merge(paths []string, shown report.Options, s Streams) (*report.Report, error) {
	var reports []*report.Report
	for _, path := range paths {
		r, err := readReport(path, s)
		switch {
		case err != nil:
			s.warnf("%s: %v", path, withoutPath(err))
			r = unreadable(path, withoutPath(err), shown)
		case r.Revealed && !shown.Reveal:
			return nil, fmt.Errorf("%s was written with --reveal, and cannot be redacted now; give --reveal to merge it", path)
		}
		reports = append(reports, r)
	}
	merged := report.Merge(reports...)
	if missing := merged.MissingShards(); missing != "" {
		s.warnf("the reports do not make up a whole scan; missing shards: %s", missing)
	}
	if !shown.All {
		merged.Requests = slices.DeleteFunc(merged.Requests, func(r report.Request) bool { return r.Class == rules.ClassOK })
	} else if len(merged.Requests) < merged.Summary.Requests {
		s.warnf("some reports were written without --all, so their answered requests are counted and not listed")
	}
	return merged, nil
}

func unreadable(path string, err error, shown report.Options) *report.Report {
	lost := &capture.Source{Path: path, Format: "report"}
	lost.Stop("%v", err)
	b := report.NewBuilder(report.Options{Version: shown.Version})
	b.AddSource(lost)
	return b.Report()
}

func readReport(path string, s Streams) (*report.Report, error) {
	if path == source.Stdin {
		return report.ReadJSON(s.In)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return report.ReadJSON(file)
}
