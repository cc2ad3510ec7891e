package analyze

import (
	"math"
	"slices"
	"sort"

	"mcpaudit/capture"
)

// looseSign is evidence that names no request. It is placed at the end, among
// the requests that were waiting then and never got their answer.
type looseSign struct {
	Sign
	// replied is the client's reply to a request of the server's.
	replied   Mark
	withdrawn bool
}

func (r *replay) loose(e *capture.Event, at place) *looseSign {
	sign := &looseSign{Sign: *r.sign(e)}
	p := at.pool
	for len(p.signs) > 0 && p.signs[len(p.signs)-1].withdrawn {
		p.signs = p.signs[:len(p.signs)-1]
	}
	p.signs = append(p.signs, sign)
	return sign
}

// window is the stretch of the replay in which a request waited.
func (c *call) window() (from, to int) {
	to = math.MaxInt
	for _, end := range []*Sign{c.GaveUp, c.Disconnect} {
		if end != nil {
			to = min(to, end.seq)
		}
	}
	return c.Sent.seq, to
}

// eliminate places the signs of a pool among its stuck calls.
func eliminate(p *pool, stuck []*call) {
	var starts, stops []int
	for _, c := range stuck {
		from, to := c.window()
		starts, stops = append(starts, from), append(stops, to)
	}
	slices.Sort(starts)
	slices.Sort(stops)

	byKind := map[capture.Kind][]*looseSign{}
	for _, sign := range p.signs {
		if sign.withdrawn {
			continue
		}
		kind := sign.Kind
		if kind == capture.KindError {
			kind = capture.KindResult
		}
		byKind[kind] = append(byKind[kind], sign)
	}
	for _, signs := range byKind {
		slices.SortStableFunc(signs, func(a, b *looseSign) int { return a.seq - b.seq })
		last := signs[len(signs)-1]
		for _, c := range stuck {
			from, to := c.window()
			if n := sort.Search(len(signs), func(i int) bool { return signs[i].seq > from }); n < len(signs) && signs[n].seq < to {
				c.take(signs[n], sort.SearchInts(starts, signs[n].seq)-sort.SearchInts(stops, signs[n].seq), true)
			} else if last.Time.Until != 0 && !last.Before(c.Sent) && last.seq < to {
				// An event without a time is replayed at the start of its stream.
				c.take(last, len(stuck), false)
			}
		}
	}
}

// take gives c a sign that fits a number of rivals, c included.
func (c *call) take(loose *looseSign, rivals int, timely bool) {
	sign := loose.Sign
	switch {
	case sign.Kind == capture.KindEnd && c.home.transport == capture.Legacy:
		// There is one stream, and it is every request's.
	case rivals > 1:
		sign.Tie = Shared
	case !timely || sign.Flags&capture.CallStream == 0 && sign.Kind != capture.KindRequest:
		sign.Tie = max(sign.Tie, Sole)
	}
	if sign.Kind == capture.KindRequest {
		c.asks = append(c.asks, &looseSign{Sign: sign, replied: loose.replied})
		return
	}
	if c.Answer != nil {
		return
	}
	switch sign.Kind {
	case capture.KindEnd:
		c.takeEnd(&sign)
	case capture.KindCancel:
		if leg := c.post.last(); c.GaveUp == nil && (!leg.over() || !leg.Ended.Before(sign.Mark)) {
			c.Lane.Hides |= capture.HidesCancels
		}
	case capture.KindOpaque:
		c.Opaque.Count++
		c.Opaque.Marks = append(c.Opaque.Marks, sign.Mark)
	case capture.KindInvalid:
		if c.Invalid == nil {
			c.Invalid = &sign
		}
	default:
		if c.Stray == nil {
			c.Stray = &sign
		}
	}
}

func (c *call) takeEnd(sign *Sign) {
	x := c.post.last()
	switch {
	case c.home.transport == capture.Legacy && c.channel == nil:
		x = &exchange{scope: c.scope}
		c.channel = x
	case c.home.transport == capture.Legacy, x.over():
		return
	case !c.Lane.Hides.Any(capture.HidesBreaks) && sign.Flags&capture.CallStream == 0:
		// The lane would have named this leg if it had been the one.
		return
	}
	x.Ended, x.End, x.Tie, x.Flags, x.Text, x.Means = sign.Mark, sign.End, sign.Tie, sign.Flags|capture.CallStream, sign.Text, sign.Means
}
