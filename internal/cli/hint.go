package cli

import (
	"maps"
	"slices"

	"mcpaudit/analyze"
	"mcpaudit/capture"
)

// A hint is worth little memory, so only the first sessions are compared.
const (
	sessionsPerSource = 256
	sessionsInAll     = 1 << 16
)

// sessionSample holds the path of a source by the hashes of its first sessions.
type sessionSample struct {
	paths  map[string]string
	latest capture.Secret
}

func (s *sessionSample) add(r *analyze.Request) {
	if r.Session == "" || r.Session == s.latest || len(s.paths) == sessionsPerSource {
		return
	}
	if s.paths == nil {
		s.paths = map[string]string{}
	}
	s.latest, s.paths[r.Session.Hash()] = r.Session, r.Sent.Source.Path
}

// joinHint looks for two inputs that saw one session.
type joinHint struct {
	paths map[string]string
	// first and second are the inputs, once they are found.
	first, second string
}

func (h *joinHint) add(sample sessionSample) {
	if h.paths == nil {
		h.paths = map[string]string{}
	}
	for _, hash := range slices.Sorted(maps.Keys(sample.paths)) {
		earlier, shared := h.paths[hash]
		switch {
		case h.first != "":
			return
		case shared:
			h.first, h.second = earlier, sample.paths[hash]
		case len(h.paths) < sessionsInAll:
			h.paths[hash] = sample.paths[hash]
		}
	}
}

func (h *joinHint) print(s Streams) {
	if h.first != "" {
		s.warnf("%s and %s saw the same session; --join judges its requests on the evidence of both", h.first, h.second)
	}
}
