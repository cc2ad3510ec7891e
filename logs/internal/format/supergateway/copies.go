package supergateway

import (
	"bytes"
	"hash/maphash"

	"mcpaudit/capture"
)

// A shipper may send a stretch of the log again. The log has no times to tell that by, and two clients can send the
// same text. But within one session, a request with the very text of one that is waiting is its copy.

var seed = maphash.MakeSeed()

// origin is the record that a call was read from.
type origin struct {
	textHash uint64
	at       capture.Time
	// accessCount is the idle timer's line before it, if there is one. A second POST would raise that count.
	accessCount string
}

// origin returns that of the record which is being read.
func (r *reader) origin() origin {
	text := r.held.text
	if first, _, _ := bytes.Cut(text, []byte("\n")); bytes.HasSuffix(first, []byte("}")) {
		// The message is whole, so further lines are of a stretch that starts within another record.
		text = first
	}
	return origin{textHash: maphash.Bytes(seed, text), at: r.held.place.Time, accessCount: r.accessCount}
}

// 1 -> 2 for 6f1c
func (r *reader) accessCounted(text []byte) {
	if r.postSession != "" {
		r.accessCount = string(text)
	}
}

// isCopy reports whether the record repeats that of a waiting call. The session is "" where no line names it.
func (r *reader) isCopy(session string) bool {
	here := r.origin()
	isOriginal := func(c *call) bool {
		if c.origin.textHash != here.textHash {
			return false
		}
		if elapsed, timed := here.at.Since(c.origin.at); timed && elapsed > 0 {
			return false
		}
		// A stretch may start below the lines that name the session, or end between them.
		isSecondPost := here.accessCount != "" && here.accessCount != c.origin.accessCount
		return session == "" || (c.session == session && !isSecondPost)
	}
	_, found := r.waiting.Find(isOriginal)
	return found || (r.spoiled != nil && isOriginal(r.spoiled))
}
