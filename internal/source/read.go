package source

import (
	"cmp"
	"errors"
	"io"
	"path"
	"strings"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/har"
	"mcpaudit/internal/text"
	"mcpaudit/logs"
	"mcpaudit/pcap"
)

// read gives a stream to the reader of its format. It returns nil for an unrelated file.
func (w *walker) read(s *stream, f format) *Input {
	in, err := w.readAs(s, f)
	if in != nil && err == nil {
		s.drain()
	}
	switch failure := s.failure(); {
	case err != nil || failure != nil && in == nil || errors.Is(failure, errExpands):
		// Judging what a bomb has given so far could take far more memory than reading it.
		in = broken(s.entry.path, cmp.Or(failure, err))
	case failure != nil:
		noteFailure(in.Sources[len(in.Sources)-1].Source, failure)
	}
	if in != nil {
		in.Files = s.file()
	}
	return in
}

func (w *walker) readAs(s *stream, f format) (*Input, error) {
	switch e := s.entry; f {
	case formatHAR:
		return collect(e.path, func(emit func(capture.Event)) (capture.Source, error) {
			return har.Read(s.Reader, har.Options{Files: e.beside, Zone: w.opts.Zone, MaxRecord: w.opts.MaxRecord}, emit)
		})
	case formatPackets:
		return collect(e.path, func(emit func(capture.Event)) (capture.Source, error) {
			return pcap.Read(s.Reader, pcap.Options{MaxRecord: w.opts.MaxRecord}, emit)
		})
	case formatEvidence:
		return readEvidence(s)
	case formatText:
		return w.readText(s)
	case formatBinary:
		return nil, unrelated(e, whyBinary(s.head()))
	default:
		return nil, unrelated(e, errEmpty)
	}
}

// collect runs a reader.
func collect(path string, read func(emit func(capture.Event)) (capture.Source, error)) (*Input, error) {
	evidence := new(analyze.Evidence)
	source, err := read(evidence.Add)
	source.Path = path
	in := new(Input)
	in.Sources = []analyze.Input{{Source: &source, Evidence: evidence}}
	return in, err
}

// broken returns the Input for a file of which nothing can be read.
func broken(path string, why error) *Input {
	in, _ := collect(path, func(func(capture.Event)) (capture.Source, error) {
		source := capture.Source{Format: "unknown"}
		source.Stop("%v", why)
		return source, nil
	})
	return in
}

// noteFailure covers the errors that come after all that a reader needs.
func noteFailure(source *capture.Source, err error) {
	if !source.Cut {
		source.Stop("%v", err)
	}
}

// unrelated returns why, if e was expected to be an input.
func unrelated(e *entry, why error) error {
	if e.named || namedLikeCapture(e.path) {
		return why
	}
	return nil
}

func readEvidence(s *stream) (*Input, error) {
	in, evidence := new(Input), new(analyze.Evidence)
	err := capture.ReadStored(text.NewReader(s.Reader), func(e capture.Event) { evidence.Add(e) }, func(source capture.Source) {
		in.Sources = append(in.Sources, analyze.Input{Source: &source, Evidence: evidence})
		evidence = new(analyze.Evidence)
	})
	in.storedIn(s.entry.path)
	return in, err
}

// storedIn names stored sources as members of the file that holds them.
func (in *Input) storedIn(path string) {
	for _, stored := range in.Sources {
		s := stored.Source
		s.Path = strings.TrimSuffix(path+memberMark+s.Path, memberMark)
		for i, part := range s.Parts {
			s.Parts[i] = path + memberMark + part
		}
	}
}

// readText reads a log, and says what the file is if it turns out to be none.
func (w *walker) readText(s *stream) (*Input, error) {
	e := s.entry
	if e.beside != nil && attachmentName.MatchString(path.Base(slashed(e.path))) {
		return nil, nil
	}
	var head []byte
	if unrelated(e, errEmpty) != nil {
		head = append(head, s.head()...)
	}
	in, err := collect(e.path, func(emit func(capture.Event)) (capture.Source, error) { return w.readLog(s.Reader, emit) })
	if source := in.Sources[0].Source; source.Understood == 0 && source.Recorder == "" && head != nil {
		err = cmp.Or(whyNoLog(head, len(head) < headSize), err)
		if err == nil && namedLikeCapture(e.path) {
			err = errors.New(notInput + " of MCP: line 1 starts plain text")
		}
	}
	if err != nil {
		return nil, unrelated(e, err)
	}
	return w.keepLog(in, e.named), nil
}

func (w *walker) readLog(r io.Reader, emit func(capture.Event)) (capture.Source, error) {
	return logs.Read(r, logs.Options{Zone: w.opts.Zone, Mapping: w.opts.Mapping, MaxRecord: w.opts.MaxRecord}, emit)
}

// keepLog returns what counts of a log: all of one that was named, and otherwise what is about MCP.
func (w *walker) keepLog(in *Input, named bool) *Input {
	log := &in.Sources[0]
	if !named && (log.Source.Understood == 0 || !w.opts.ProxyLogs && !dropProxyLanes(log)) {
		return nil
	}
	return in
}

// dropProxyLanes takes out the lanes that show no sign of MCP, and reports whether anything is left.
func dropProxyLanes(in *analyze.Input) bool {
	blind := map[string]bool{}
	for key, lane := range in.Source.Lanes {
		if lane.Hides.Any(capture.HidesProtocol) {
			blind[key] = true
			delete(in.Source.Lanes, key)
		}
	}
	if len(blind) == 0 {
		return true
	}
	rest, left := new(analyze.Evidence), false
	for e := range in.Evidence.Events() {
		if !blind[e.Lane] {
			rest.Add(e)
			left = true
		}
	}
	in.Evidence = rest
	return left
}
