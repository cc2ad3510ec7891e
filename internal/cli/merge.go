package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"mcpaudit/capture"
	"mcpaudit/report"
)

func newMergeCommand(s Streams) *cobra.Command {
	scan := newScanner(s)
	command := &cobra.Command{
		Use:   "merge [flags] REPORT...",
		Short: "Merge JSON reports into the one that a single scan would give",
		Long: `Merge JSON reports into the one that a single scan would give.

A merged report shows no more than the scans kept: give --all, --by and --reveal to them.`,
		Example: `  mcpaudit logs/ --shard 0/2 -o part-0.json
  mcpaudit logs/ --shard 1/2 -o part-1.json
  mcpaudit merge part-0.json part-1.json -o report.html`,
		RunE: withStatus(func(paths []string) (int, error) {
			if len(paths) == 0 {
				return exitUsage, errors.New("name the JSON reports to merge")
			}
			if err := scan.resolveOutput(paths); err != nil {
				return exitUsage, err
			}
			merged, err := merge(paths, scan.options.Report, s)
			if err != nil {
				return exitUsage, err
			}
			return scan.finish(merged)
		}),
	}
	scan.declareOutput(command, "output", "o")
	scan.declareListing(command)
	scan.declareRedaction(command)
	return command
}

// merge goes on past a report that cannot be read, and lists it among the sources.
func merge(paths []string, shown report.Options, s Streams) (*report.Report, error) {
	var reports []*report.Report
	for _, path := range paths {
		r, err := readReport(path, s)
		switch {
		case err != nil:
			s.warnf("%s: %v", shownPath(path), withoutPath(err))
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
	if shown.All && merged.NumListed() < merged.Summary.Requests {
		s.warnf("some reports were written without --all, so their answered requests are counted and not listed")
	}
	merged.Finish(shown)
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
	if path == stdinPath {
		return report.ReadJSON(s.In)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return report.ReadJSON(file)
}
