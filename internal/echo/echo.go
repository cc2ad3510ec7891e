// Package echo masks the ids of sessions and of SSE events where a trace id repeats them.
package echo

import (
	"strings"
	"sync"

	"mcpaudit/capture"
)

// minID is the length from which an id is not found in other values by chance.
const minID = 8

// Mask masks one id within a text, with the stand-in that redaction gives any value.
func Mask(text string, id capture.Secret) string {
	if len(id) < minID || !strings.Contains(text, string(id)) {
		return text
	}
	const digits = 8
	return strings.ReplaceAll(text, string(id), "~"+id.Hash()[:digits])
}

// Recent masks the latest ids in the trace ids of other requests. A client that builds
// its trace ids from a session's id goes on doing so when it has lost or renewed the session.
// It is safe for concurrent use. The zero value is empty.
type Recent struct {
	mu     sync.Mutex
	ids    [32]capture.Secret
	latest int
}

// Add notes an id.
func (r *Recent) Add(id capture.Secret) {
	if len(id) < minID {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ids[r.latest] != id {
		r.latest = (r.latest + 1) % len(r.ids)
		r.ids[r.latest] = id
	}
}

// Mask masks the ids within a text. The latest goes first, as an event id often starts with an earlier one.
func (r *Recent) Mask(text string) string {
	if len(text) < minID {
		return text
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for age := range len(r.ids) {
		id := r.ids[(r.latest+len(r.ids)-age)%len(r.ids)]
		if id == "" {
			break
		}
		text = Mask(text, id)
	}
	return text
}
