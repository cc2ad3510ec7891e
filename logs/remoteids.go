package logs

import (
	"strconv"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// callCounter pairs requests and answers on mcp-remote's stderr, which shows only
// an answer's id. It relies on a host's ids counting up by one, while they do.
type callCounter struct {
	// count is the number of requests so far. Each is known by its place in that count.
	count int64
	// offset is a request's id less its place, if counting says that it is known.
	offset   int64
	counting bool
	// open holds the places of the requests without an answer.
	open map[int64]bool
	// doubt is an answer that did not fit the count, and suspect the request that was waiting for one.
	doubt   capture.Event
	suspect capture.ID
	// pings is the number of the server's pings that the client has yet to answer.
	pings int
}

func placeID(place int64) capture.ID { return capture.StandIn(strconv.FormatInt(place, 10)) }

func (c *callCounter) sent() capture.ID {
	if c.open == nil {
		c.open = map[int64]bool{}
	}
	c.count++
	c.open[c.count] = true
	return placeID(c.count)
}

// anchor takes the id of the latest request.
func (c *callCounter) anchor(id capture.ID) {
	n, err := strconv.ParseInt(id.Text(), 10, 64)
	c.offset, c.counting = n-c.count, err == nil
}

// answer gives e the request that the id in word belongs to, and reports whether e can be emitted now.
func (b *bridge) answer(e *capture.Event, word string) bool {
	c := &b.calls
	n, err := strconv.ParseInt(word, 10, 64)
	if err == nil && c.counting && c.open[n-c.offset] {
		b.settleDoubt(false)
		delete(c.open, n-c.offset)
		e.ID = placeID(n - c.offset)
		return true
	}
	b.settleDoubt(true)
	switch {
	case len(b.waiting) == 0:
		e.ID, e.Flags, b.refused = b.refused, capture.Inferred, ""
		return e.ID != "" && !c.counting
	case word == "null" || word == "undefined":
		e.ID = capture.NullID
		return true
	case c.counting:
		// Either the server used a wrong id, or the host skipped some.
		c.doubt, c.suspect = *e, b.waiting[len(b.waiting)-1]
		if c.doubt.ID = capture.StringID(word); err == nil {
			c.doubt.ID = wire.NumberID([]byte(word))
		}
		return false
	}
	e.ID, e.Flags = b.waiting[len(b.waiting)-1], capture.Inferred
	if len(b.waiting) == 1 && e.ID == placeID(c.count) {
		c.anchor(capture.StringID(word))
	}
	return true
}

// settleDoubt emits the answer that did not fit. It was its suspect's if the host
// went on content, and a stray if the host gave up or the count held after all.
func (b *bridge) settleDoubt(answered bool) {
	c := &b.calls
	e := c.doubt
	if c.doubt.Kind = 0; e.Kind == 0 {
		return
	}
	if answered {
		e.ID, e.Flags, c.counting = c.suspect, capture.Inferred, false
		b.stopWaiting(e.ID)
	}
	b.sendEarlier(e)
}
