package eventlog

import (
	"cmp"
	"net/http"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
)

// A logger may number its lines, so that those which grep or a shipper has taken out leave a gap:
//
//	{"mcp_seq":9,"mcp_event":"request","client":"5f0c2a1e","id":1,"method":"tools/call"}
//	{"mcp_seq":12,"mcp_event":"settled","client":"5f0c2a1e","id":1,"outcome":"timeout"}

// Without numbers, missing lines show only where the others cannot have come without them.

// run is lines of one logger that follow each other, both in the log and by their numbers.
type run struct {
	first, last int
	// end is the place of the client's latest fact, as of the last of those lines.
	end dialect.Place
	// hasResponse says that one of them is a response.
	hasResponse bool
}

// noteLine takes a line that has been read.
func (c *client) noteLine(n *entry) {
	c.promises.note(n)
	if n.sequence <= 0 {
		return
	}
	if c.runs == nil {
		c.runs = map[string][]run{}
	}
	runs := c.runs[n.client]
	if len(runs) == 0 || runs[len(runs)-1].last+1 != n.sequence {
		runs = append(runs, run{first: n.sequence})
		c.runs[n.client] = runs
	}
	latest := &runs[len(runs)-1]
	latest.last = n.sequence
	latest.hasResponse = latest.hasResponse || n.kind == "response"
	latest.end = c.tick.placeAfterAll(c.last)
}

// gapsOf returns the places after which numbers are missing. A line may have come late, or twice.
// Numbers before the first are no gap, since a log may begin anywhere.
func gapsOf(runs []run, logEnd capture.Time) []dialect.Place {
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.first, b.first) })
	var gaps []dialect.Place
	highest := runs[0]
	keepsResponses := false
	for _, next := range runs[1:] {
		if next.first > highest.last+1 {
			gaps = append(gaps, highest.end)
		}
		keepsResponses = keepsResponses || (len(gaps) > 0 && next.hasResponse)
		if next.last > highest.last {
			highest = next
		}
	}
	if len(gaps) == 0 {
		return nil
	}
	// What took those lines out may have taken the last ones too.
	last := highest.end
	if keepsResponses && logEnd.Recorded {
		// It has left responses in, so a call without one has most likely waited until the end.
		last.Time = logEnd
	}
	return append(gaps, last)
}

// stateMissingLines states where lines of c are missing. It returns what is hidden because a whole kind is missing.
func (r *events) stateMissingLines(c *client) dialect.Shows {
	var gaps []dialect.Place
	for _, runs := range c.runs {
		gaps = append(gaps, gapsOf(runs, r.stream.Last())...)
	}
	if c.runs != nil && len(gaps) == 0 {
		return 0
	}
	hidden := c.promises.hidden()
	if hidden != 0 || len(gaps) > 0 {
		r.stream.Note(linesAreMissing)
	}
	slices.SortFunc(gaps, func(a, b dialect.Place) int { return cmp.Compare(a.Line, b.Line) })
	for _, gap := range gaps {
		if gap.Line == 0 {
			// No call has begun yet.
			continue
		}
		for _, lane := range c.lanes {
			lane.At(gap).Emit(capture.Server, capture.Event{Kind: capture.KindOpaque, Flags: capture.LostLines})
		}
	}
	return hidden
}

// promise is a kind of event that a logger may declare.
type promise struct {
	// isDue says that other lines show an event of this kind to have happened.
	isDeclared, isDue, isHeld bool
}

func (p promise) isBroken() bool { return p.isDeclared && p.isDue && !p.isHeld }

// promises compares the kinds that one client's logger declares with those that its lines hold. Grep keeps a
// declaration, since that names every kind.
type promises struct {
	request, headers, response, legEnd, settled promise
	// hasAnswer says that some call has been answered, and hasHandshake that a named client has sent an initialize.
	hasAnswer, hasHandshake bool
	// hasBody says that some call got a 200. On HTTP+SSE each gets a 202, and has no leg of its own.
	hasBody bool
}

// of returns the promise for a kind, or nil.
func (p *promises) of(kind string) *promise {
	switch kind {
	case "request":
		return &p.request
	case "headers":
		return &p.headers
	case "response":
		return &p.response
	case "leg_end":
		return &p.legEnd
	case "settled":
		return &p.settled
	}
	return nil
}

func (p *promises) note(n *entry) {
	for _, kind := range n.declared {
		if declared := p.of(kind); declared != nil {
			declared.isDeclared = true
		}
	}
	if held := p.of(n.kind); held != nil {
		held.isHeld = true
	}
	hasReturned := n.kind == "settled" && n.fact.Means == capture.MeansResult
	// A client makes calls only once its initialize is answered. A ping may come before.
	followsHandshake := n.kind == "request" && p.hasHandshake && n.fact.Method != "initialize" && n.fact.Method != "ping"
	p.hasHandshake = p.hasHandshake || (n.client != "" && n.kind == "request" && n.fact.Method == "initialize")
	if hasReturned || followsHandshake || n.kind == "response" {
		p.hasAnswer = true
		p.headers.isDue = true
		p.response.isDue = true
	}
	p.hasBody = p.hasBody || (n.kind == "headers" && n.fact.Status == http.StatusOK)
	if n.kind == "headers" || n.kind == "leg_end" {
		p.request.isDue = true
	}
	if n.kind == "request" && p.hasAnswer {
		// These two follow an answer, so they are due only if the log goes on.
		p.legEnd.isDue = p.hasBody
		p.settled.isDue = true
	}
}

// hidden returns what the client's lines cannot be trusted to show. What took out one kind may have taken others.
func (p *promises) hidden() dialect.Shows {
	var hidden dialect.Shows
	if p.headers.isBroken() || p.response.isBroken() {
		hidden |= declarable &^ dialect.GiveUps
	}
	// These leave the responses in, so a call without one is still known to be unanswered.
	if p.legEnd.isBroken() {
		hidden |= declarable &^ (dialect.GiveUps | dialect.Answers)
	}
	if p.request.isBroken() || p.settled.isBroken() {
		hidden |= declarable &^ dialect.Answers
	}
	if hidden != 0 && !p.response.isHeld {
		hidden |= dialect.Answers
	}
	return hidden
}

const linesAreMissing = "Lines of the event log are missing, as after grep, so nothing is proven where they may have been. " +
	"Scan the whole log, and pick calls with --id, --tool or --session."
