// Package echo masks credentials, and the ids of sessions and of SSE events, where another value repeats them.
package echo

import (
	"slices"
	"strings"
	"sync"

	"mcpaudit/capture"
)

// minID is the length from which an id is not found in other values by chance.
const minID = 8

// Mask masks one id within a text.
func Mask(text string, id capture.Secret) string {
	if len(id) < minID || !strings.Contains(text, string(id)) {
		return text
	}
	return strings.ReplaceAll(text, string(id), standIn(id))
}

// standIn is the mask that redaction gives any value.
func standIn(id capture.Secret) string {
	const digits = 8
	return "~" + id.Hash()[:digits]
}

// Recent masks the latest ids in the values of other requests. A client that builds its
// trace ids or request ids from a session's id goes on doing so when it has lost or renewed the session.
// It is safe for concurrent use. The zero value is empty.
type Recent struct {
	mu     sync.Mutex
	ids    [32]capture.Secret
	latest int
	// echoed are the ids that have been found in the ids of requests.
	echoed []capture.Secret
}

const maxEchoed = 256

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
func (r *Recent) Mask(text string) string { return r.mask(text, Mask) }

// MaskSessions is [Recent.Mask] with [MaskSession].
func (r *Recent) MaskSessions(text string) string { return r.mask(text, MaskSession) }

func (r *Recent) mask(text string, maskOne func(string, capture.Secret) string) string {
	if len(text) < minID {
		return text
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for age := range len(r.ids) {
		id := r.at(age)
		if id == "" {
			break
		}
		text = maskOne(text, id)
	}
	return text
}

// Within returns the latest session whose id one of the texts holds, or "".
func (r *Recent) Within(texts ...string) capture.Secret {
	r.mu.Lock()
	defer r.mu.Unlock()
	for age := range len(r.ids) {
		id := r.at(age)
		if id == "" {
			break
		}
		if slices.ContainsFunc(texts, func(text string) bool { return HoldsSession(text, id) }) {
			return id
		}
	}
	return ""
}

// MaskID masks the sessions' ids within a request's id. One that has been found so is not forgotten
// as later ones come, since the answer's id has to come out as the request's did.
func (r *Recent) MaskID(id capture.ID) capture.ID {
	if len(id) < minID || !id.IsString() {
		return id
	}
	found := r.Within(id.Text())
	r.mu.Lock()
	defer r.mu.Unlock()
	if found != "" && len(r.echoed) < maxEchoed && !slices.Contains(r.echoed, found) {
		r.echoed = append(r.echoed, found)
	}
	text := MaskSession(id.Text(), found)
	for _, echoed := range r.echoed {
		text = MaskSession(text, echoed)
	}
	return capture.StringID(text)
}

func (r *Recent) at(age int) capture.Secret { return r.ids[(r.latest+len(r.ids)-age)%len(r.ids)] }
