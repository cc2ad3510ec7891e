package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"mcpaudit/internal/redact"
	"mcpaudit/internal/schema"
)

func newValidateCommand(s Streams) *cobra.Command {
	return &cobra.Command{
		Use:   "validate PATH...",
		Short: "Check an event log, a mapping file or a JSON report against its schema",
		Long: `Check an event log, a mapping file or a JSON report against its schema.

The kind of each file is told from its content; - is standard input. The exit
status is 1 if a file is invalid, and 3 if one cannot be read.`,
		Example: "  mcpaudit validate app.log gateway.map.json",
		RunE:    withStatus(func(paths []string) (int, error) { return validate(paths, s) }),
	}
}

func newSchemaCommand(s Streams) *cobra.Command {
	return &cobra.Command{
		Use:       "schema event|mapping|report",
		Short:     "Print a JSON Schema",
		Example:   "  mcpaudit schema report > report.schema.json",
		ValidArgs: schema.Names,
		RunE:      withStatus(func(args []string) (int, error) { return printSchema(args, s) }),
	}
}

func printSchema(args []string, s Streams) (int, error) {
	if len(args) != 1 {
		return exitUsage, errors.New("schema takes one name: event, mapping or report")
	}
	text := schema.Text(args[0])
	if text == nil {
		return exitUsage, unknownChoice("schema", args[0], schema.Names, oneOf(schema.Names))
	}
	if _, err := s.Out.Write(text); err != nil {
		return exitUnread, err
	}
	return exitClean, nil
}

func validate(paths []string, s Streams) (status int, err error) {
	if len(paths) == 0 {
		return exitUsage, errors.New("validate needs a file; see mcpaudit help validate")
	}
	for _, path := range paths {
		status = max(status, validateFile(path, s))
	}
	return status, nil
}

var kindOfFile = map[string]string{schema.Event: "event log", schema.Mapping: "mapping file", schema.Report: "report"}

func validateFile(path string, s Streams) int {
	r := s.In
	if path != stdinPath {
		file, err := os.Open(path)
		if err != nil {
			s.warnf("%s: %v", shownPath(path), withoutPath(err))
			return exitUnread
		}
		defer file.Close()
		r = file
	}
	path = shownPath(path)
	printf := func(format string, args ...any) { fmt.Fprintln(s.Out, redact.Printable(fmt.Sprintf(format, args...))) }
	problems := 0
	result, err := schema.CheckFile(r, func(p schema.Problem) {
		problems++
		printf("%s: %v", path, p)
	})
	switch {
	case errors.Is(err, schema.ErrUnknown):
		printf("%s: %v", path, err)
		return exitFindings
	case err != nil:
		s.warnf("%s: %v", path, err)
		return exitUnread
	case problems > 0:
		return exitFindings
	case result.Schema == schema.Event:
		printf("%s: a valid event log (events: %d)", path, result.Events)
	default:
		printf("%s: a valid %s", path, kindOfFile[result.Schema])
	}
	return exitClean
}
