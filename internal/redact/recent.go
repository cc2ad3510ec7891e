package redact

import (
	"strings"
	"sync"

	"mcpaudit/capture"
)

// RecentSessions masks the latest session ids in the trace ids of other requests. A client that
// builds its trace ids from a session's id goes on doing so when it has lost or renewed the session.
// It is safe for concurrent use. The zero value is empty.
type RecentSessions struct {
	mu     sync.Mutex
	ids    [32]capture.Secret
	latest int
}

// Add notes a session's id.
func (r *RecentSessions) Add(session capture.Secret) {
	if len(session) < minSession {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ids[r.latest] != session {
		r.latest = (r.latest + 1) % len(r.ids)
		r.ids[r.latest] = session
	}
}

// Mask masks the ids within a text.
func (r *RecentSessions) Mask(text string) string {
	if len(text) < minSession {
		return text
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range r.ids {
		if id != "" && strings.Contains(text, string(id)) {
			text = strings.ReplaceAll(text, string(id), mask(string(id)))
		}
	}
	return text
}
