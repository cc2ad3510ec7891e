package mcpaudit

import (
	"errors"

	"mcpaudit/capture"
	"mcpaudit/har"
	"mcpaudit/internal/source"
	"mcpaudit/internal/text"
	"mcpaudit/pcap"
	reportformat "mcpaudit/report/format"
)

// format is one kind of input.
type format struct {
	// detect reports whether a file that starts with head is of this format.
	detect func(head fileHead) bool
	// read returns nil and no error for a file that is unrelated to MCP.
	read func(file *source.File, opts *Options) (*Evidence, error)
	// isLog says that a file can be one part of a rotated log.
	isLog bool
}

// formats are tried in order. Those with a magic number come first, and any text is a log.
var formats = []format{
	{detect: isPackets, read: readPackets},
	{detect: isDatabase, read: readDatabase},
	{detect: isEmpty, read: readEmpty, isLog: true},
	{detect: isBinary, read: readBinary},
	{detect: isStdioRecording, read: readStdioRecording},
	{detect: isStoredEvidence, read: readStoredEvidence},
	{detect: isReport, read: readReport},
	{detect: isHAR, read: readHAR},
	{detect: func(fileHead) bool { return true }, read: readLog, isLog: true},
}

// fileHead is the start of a file: as it is stored, and as UTF-8.
type fileHead struct{ bytes, text []byte }

func headOf(start []byte) fileHead { return fileHead{bytes: start, text: text.Decode(start)} }

func formatOf(head fileHead) format {
	for _, f := range formats {
		if f.detect(head) {
			return f
		}
	}
	panic("the last format takes every file")
}

func isPackets(head fileHead) bool { return pcap.Detect(head.bytes) }

func readPackets(file *source.File, opts *Options) (*Evidence, error) {
	return collect(file.Path(), func(emit func(capture.Event)) (capture.Source, error) {
		return pcap.Read(file.Reader, pcap.Options{KeyLog: opts.KeyLog, MaxRecord: opts.MaxRecord}, emit)
	})
}

func isHAR(head fileHead) bool { return har.Detect(head.text) }

func readHAR(file *source.File, opts *Options) (*Evidence, error) {
	return collect(file.Path(), func(emit func(capture.Event)) (capture.Source, error) {
		return har.Read(file.Reader, har.Options{Files: file.Beside(), Zone: opts.Zone, MaxRecord: opts.MaxRecord}, emit)
	})
}

func isEmpty(head fileHead) bool { return len(head.text) == 0 }

// readEmpty takes an empty file for a log in which nothing happened, which is the healthy state
// of an error log. An empty capture is one that failed.
func readEmpty(file *source.File, _ *Options) (*Evidence, error) {
	if namedLikeCapture(file.Path()) {
		return nil, errEmpty
	}
	if !file.Named() {
		return nil, nil
	}
	return collect(file.Path(), func(func(capture.Event)) (capture.Source, error) {
		return capture.Source{Format: "log", Unit: "line", Notes: []string{"The file is empty."}}, nil
	})
}

func readBinary(file *source.File, _ *Options) (*Evidence, error) {
	return nil, ifExpected(file, whyBinary(file.Head()))
}

func isReport(head fileHead) bool { return reportformat.IsReport(head.text) }

// readReport keeps an earlier report, which quotes error texts, from being read as a log of them.
func readReport(file *source.File, _ *Options) (*Evidence, error) {
	return nil, ifExpected(file, errIsReport)
}

var errIsReport = errors.New("this is a report of mcpaudit, and no evidence; mcpaudit merge shows a JSON report again, in any format")
