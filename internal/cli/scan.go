package cli

import (
	"os"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"mcpaudit/analyze"
	"mcpaudit/internal/source"
	"mcpaudit/logs"
	"mcpaudit/report"
	"mcpaudit/rules"
)

var scanCommand = command{
	name: "scan", args: "[flags] PATH...", summary: "Diagnose the MCP requests in captures and logs.",
	setup: func(flags *pflag.FlagSet) runner {
		var opts report.Options
		flags.StringP("format", "f", "json", "the report's `format`")
		flags.BoolVar(&opts.All, "all", false, "list answered requests too")
		flags.BoolVar(&opts.Reveal, "reveal", false, "turn redaction off")
		join := flags.Bool("join", false, "the inputs saw the same incident: list each request once")
		zone := flags.String("tz", "UTC", "the `zone` of times that name none")
		mapping := flags.String("map", "", "a mapping `file` that says how to read an unknown JSON log")
		return func(paths []string, s Streams) (status int, err error) {
			var reading source.Options
			if reading.Zone, err = time.LoadLocation(*zone); err != nil {
				return exitUsage, err
			}
			if *mapping != "" {
				data, err := os.ReadFile(*mapping)
				if err != nil {
					return exitUsage, err
				}
				if reading.Mapping, err = logs.ParseMapping(data); err != nil {
					return exitUsage, err
				}
			}
			return scan(paths, reading, opts, *join, s)
		}
	},
}

func scan(paths []string, reading source.Options, opts report.Options, join bool, s Streams) (status int, err error) {
	b := report.NewBuilder(opts)
	var inputs []analyze.Input
	for _, path := range paths {
		in, err := source.Read(path, reading)
		if err != nil {
			in.Source.Stop("%v", err)
		}
		for _, warning := range in.Source.Warnings {
			s.warnf("%s: %s", path, warning)
			status = exitUnread
		}
		b.AddSource(in.Source)
		if inputs = append(inputs, in); !join {
			for r := range in.Evidence.Requests(in.Source) {
				b.Add(r, rules.Judge(r, rules.Options{}))
			}
		}
	}
	if join {
		requests, _ := analyze.Join(inputs)
		for r := range slices.Values(requests) {
			b.Add(r, rules.Judge(r, rules.Options{}))
		}
	}
	result := b.Report()
	if status == exitClean && result.Summary.BySeverity[rules.SeverityError] > 0 {
		status = exitFindings
	}
	return status, result.WriteJSON(s.Out)
}
