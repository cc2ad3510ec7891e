package cli

import (
	"errors"
	"fmt"
	"os"

	"mcpaudit/internal/redact"
	"mcpaudit/internal/schema"
	"mcpaudit/internal/source"
)

var validateCommand = command{
	name: "validate", args: "PATH...", summary: "Check an event log, a mapping file or a JSON report against its schema.",
	help: "The kind of each file is told from its content; - is standard input. The exit status is 1 if a\n" +
		"file is invalid, and 3 if one cannot be read.\n\nExample:\n  mcpaudit validate app.log gateway.map.json\n",
	setup: plain(validate),
}

var schemaCommand = command{
	name: "schema", args: "event|mapping|report", summary: "Print a JSON Schema.",
	help:  "Example:\n  mcpaudit schema report > report.schema.json\n",
	words: schema.Names, setup: plain(printSchema),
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
	if path != source.Stdin {
		file, err := os.Open(path)
		if err != nil {
			s.warnf("%s: %v", path, withoutPath(err))
			return exitUnread
		}
		defer file.Close()
		r = file
	}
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
