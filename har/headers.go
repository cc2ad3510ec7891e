package har

import (
	"bytes"

	"mcpaudit/capture"
	"mcpaudit/internal/jsonwalk"
	"mcpaudit/internal/wire"
)

// headerReader reads lists of headers. They are most of a HAR's tokens and
// nearly all repeat, so it remembers what each one's JSON came to.
type headerReader struct {
	seen map[string]*header
	last *header
	walk jsonwalk.Walker
	// date is the Date header of the latest list.
	date string
}

type header struct {
	raw string
	// name is empty if it is not one that matters.
	name, value string
	isDate      bool
	// credential is set for Authorization and API keys, so that a token is hashed once and not for each entry.
	credential capture.Fingerprint
	// next holds the latest ones that came after it. One of them most likely will again.
	next [3]*header
}

const (
	maxSeen       = 2048
	maxSeenLength = 1024
)

// read returns the number of headers in the list.
func (r *headerReader) read(w *jsonwalk.Walker, into *wire.Header) (count int) {
	r.date = ""
	for ok := w.Array(); ok && w.More(); {
		count++
		h := r.readOne(w)
		if h.isDate {
			r.date = h.value
		}
		if h.credential != 0 {
			into.SetCredential(h.name, h.value, h.credential)
		} else if h.name != "" {
			into.Set(h.name, h.value)
		}
	}
	return count
}

func (r *headerReader) readOne(w *jsonwalk.Walker) *header {
	if r.last != nil {
		for _, likely := range r.last.next {
			if likely != nil && w.SkipKnown(likely.raw) {
				r.last = likely
				return likely
			}
		}
	}
	return r.find(w.Raw())
}

func (r *headerReader) find(raw []byte) *header {
	if len(raw) > maxSeenLength {
		return r.parse(raw)
	}
	if r.seen == nil || len(r.seen) == maxSeen {
		r.seen = map[string]*header{}
		r.last = new(header)
	}
	h := r.seen[string(raw)]
	if h == nil {
		h = r.parse(raw)
		h.raw = string(raw)
		r.seen[h.raw] = h
		if usual := r.last.next[0]; usual != nil {
			// A new session id or date is followed by what followed the old one.
			h.next = usual.next
		}
	}
	copy(r.last.next[1:], r.last.next[:])
	r.last.next[0] = h
	r.last = h
	return h
}

func (r *headerReader) parse(raw []byte) *header {
	h := new(header)
	w := &r.walk
	w.Reset(raw)
	for ok := w.Object(); ok && w.More(); {
		switch string(w.Name()) {
		case "name":
			name := w.Bytes()
			h.name = wire.Wanted(name)
			h.isDate = bytes.EqualFold(name, []byte("date"))
		case "value":
			h.value = wire.Clip(bytes.TrimSpace(w.Bytes()))
		default:
			w.Skip()
		}
	}
	var alone wire.Header
	alone.Set(h.name, h.value)
	h.credential = alone.Credential
	return h
}
