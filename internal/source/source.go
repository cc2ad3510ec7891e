// Package source opens inputs, and gives each to the reader of its format.
package source

import (
	"archive/zip"
	"bufio"
	"bytes"
	"io"
	"os"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/har"
	"mcpaudit/internal/text"
	"mcpaudit/logs"
	"mcpaudit/pcap"
)

// Options are passed on to the readers.
type Options struct {
	Zone      *time.Location
	Mapping   *logs.Mapping
	MaxRecord int
}

// Read reads one file.
func Read(path string, opts Options) (analyze.Input, error) {
	in := analyze.Input{Evidence: new(analyze.Evidence), Source: new(capture.Source)}
	file, err := os.Open(path)
	if err != nil {
		return in, err
	}
	defer file.Close()
	*in.Source, err = read(file, opts, in.Evidence.Add)
	in.Source.Path = path
	return in, err
}

func read(file *os.File, opts Options, emit func(capture.Event)) (source capture.Source, err error) {
	r := bufio.NewReaderSize(file, 64<<10)
	head, _ := r.Peek(r.Size())
	plain, _ := io.ReadAll(text.NewReader(bytes.NewReader(head)))
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		archive, err := zip.OpenReader(file.Name())
		if err != nil {
			return source, err
		}
		defer archive.Close()
		log, err := archive.Open("har.har")
		if err != nil {
			return source, err
		}
		return har.Read(log, har.Options{Files: archive, Zone: opts.Zone, MaxRecord: opts.MaxRecord}, emit)
	case pcap.Detect(head):
		return pcap.Read(r, pcap.Options{MaxRecord: opts.MaxRecord}, emit)
	case bytes.HasPrefix(plain, []byte(`{"mcpaudit_evidence"`)):
		err = capture.ReadStored(text.NewReader(r), emit, func(s capture.Source) { source = s })
		return source, err
	case har.Detect(plain):
		return har.Read(r, har.Options{Zone: opts.Zone, MaxRecord: opts.MaxRecord}, emit)
	}
	return logs.Read(r, logs.Options{Zone: opts.Zone, Mapping: opts.Mapping, MaxRecord: opts.MaxRecord}, emit)
}
