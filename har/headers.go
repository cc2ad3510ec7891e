package har

import (
	"bytes"

	"mcpaudit/internal/jsonwalk"
	"mcpaudit/internal/wire"
)

// headerReader reads lists of headers. They are most of a HAR's tokens and
// nearly all repeat, so it remembers what each one's JSON came to.
type headerReader struct {
	seen map[string]header
	walk jsonwalk.Walker
}

// header has no name if it is not one that matters.
type header struct{ name, value string }

const (
	maxSeen       = 2048
	maxSeenLength = 1024
)

// read returns the number of headers in the list.
func (r *headerReader) read(w *jsonwalk.Walker, into *wire.Header) (count int) {
	for ok := w.Array(); ok && w.More(); {
		count++
		raw := w.Raw()
		h, ok := r.seen[string(raw)]
		if !ok {
			if r.seen == nil || len(r.seen) == maxSeen {
				r.seen = map[string]header{}
			}
			if h = r.parse(raw); len(raw) <= maxSeenLength {
				r.seen[string(raw)] = h
			}
		}
		if h.name != "" {
			into.Set(h.name, h.value)
		}
	}
	return count
}

func (r *headerReader) parse(raw []byte) (h header) {
	w := &r.walk
	w.Reset(raw)
	for ok := w.Object(); ok && w.More(); {
		switch string(w.Name()) {
		case "name":
			h.name = wire.Wanted(w.Bytes())
		case "value":
			h.value = wire.Clip(bytes.TrimSpace(w.Bytes()))
		default:
			w.Skip()
		}
	}
	return h
}
