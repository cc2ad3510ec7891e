// Package csharpsdk reads the log of a server that is built on the C# SDK.
package csharpsdk

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// Dialect is a C# server's log at the level Information.
var Dialect = dialect.Dialect{
	Name: "C# SDK server",
	Docs: "The log of a server built on `ModelContextProtocol`, at the default level Information, as text or JSON. " +
		"It shows when each handler starts and ends, and an id only in a cancellation. Set `TimestampFormat` to get times. " +
		"A C# client's errors are read as [error texts](error-texts.md).",
	Markers: []string{" request handler ", "per client notification", category},
	Samples: []string{`info: ModelContextProtocol.Server.McpServer[570385771]
      Server (Shop.Api 1.0.0.0), Client (shop-agent 1.0.0) method 'tools/call' request handler called.
info: ModelContextProtocol.Server.McpServer[1867955179]
      Server (Shop.Api 1.0.0.0), Client (shop-agent 1.0.0) method 'tools/call' request handler completed in 3.4102ms.`},
	Writer:      dialect.Server,
	Shows:       dialect.Protocol | dialect.OpenLegs | dialect.Answers | dialect.Cancels,
	LinesBefore: 1,
	New:         func(s *dialect.Stream) dialect.Reader { return &reader{stream: s} },
}

// category is on the line above a record's text.
const category = ": ModelContextProtocol.Server."

// The client's name joins the endpoint's in the middle of the handshake, so it cannot tell connections apart.
const endpoint = `Server \(([^ )]*)[^)]*\)(?:, Client \(.*?\))? `

var (
	// Server (Shop.Api 1.0.0.0), Client (shop-agent 1.0.0) method 'tools/list' request handler completed in 3.4102ms.
	handler = regexp.MustCompile(endpoint + `method '([\w/]+)' request handler (called|completed|failed)(?: in ([\d.]+ms))?`)
	// Server (Shop.Api 1.0.0.0) canceled request '2' per client notification. Reason: 'Request timed out'.
	cancelled = regexp.MustCompile(endpoint + `canceled request '([^']*)' per client notification\.(?: Reason: '(.*)')?`)
)

type reader struct {
	stream  *dialect.Stream
	servers dialect.Roster[server]
	// heading is the latest line with the category. Its time may have been taken for a platform's.
	heading dialect.Place
}

type server struct {
	lane    *dialect.Lane
	running inflight.List[*call]
	// justFailed is a handler that threw in the latest line. A cancellation makes it throw, and is logged after that.
	justFailed *call
	failedAt   dialect.Place
}

// call is stated when it ends, since only a cancellation shows its id.
type call struct {
	place  dialect.Place
	method string
	id     capture.ID
}

func (r *reader) Read(line *lines.Line) bool {
	text := line.String()
	if line.IsJSON {
		text = cmp.Or(line.Str("Message"), line.Str("message"), line.Str("@m"))
	}
	if m := handler.FindStringSubmatch(text); m != nil {
		r.stamp(line)
		took, _ := time.ParseDuration(m[4])
		r.server(m[1]).handler(m[2], m[3], took, r.stream.Here())
		return true
	}
	if m := cancelled.FindStringSubmatch(text); m != nil {
		r.stamp(line)
		id := cmp.Or(lines.ID([]byte(m[2])), capture.StringID(m[2]))
		r.server(m[1]).cancelled(id, m[3], r.stream.Here())
		return true
	}
	if strings.Contains(text, category) {
		r.heading = r.stream.Here()
	}
	return false
}

// stamp takes the record's time, which the console writes on the line above its text.
func (r *reader) stamp(line *lines.Line) {
	stamp := cmp.Or(line.Timestamp(), line.Str("Timestamp"))
	if stamp == "" && !line.IsJSON && !line.WrapperTime.Recorded {
		for above := range r.stream.Preceding() {
			stamp = lines.Parse(above).Timestamp()
		}
	}
	if stamp != "" {
		r.stream.Stamp(stamp)
	} else if r.heading.Time.Recorded && !line.WrapperTime.Recorded {
		r.stream.SetTime(r.heading.Time)
	}
}

func (r *reader) server(name string) *server {
	return r.servers.Get(name, func() *server {
		return &server{lane: r.stream.NewLane(dialect.LaneInfo{Server: name})}
	})
}

func (s *server) handler(method, what string, took time.Duration, here dialect.Place) {
	s.stateFailure()
	if what == "called" {
		s.running.Add(&call{place: here, method: method}, here.Time)
		return
	}
	clue := inflight.Clue{Kind: inflight.Answer, At: here.Time, Waited: took}
	c, tie, found := s.running.Pick(clue, func(c *call) bool { return c.method == method })
	if !found {
		// The log begins while the handler runs.
		c = &call{place: here.Ago(took), method: method}
	}
	s.running.Remove(c)
	wasCancelled := c.id != ""
	switch {
	case what == "completed":
		s.state(c, c.place.StandIn())
		s.lane.Tied(tie).Result(c.id)
	case !wasCancelled:
		s.justFailed = c
		s.failedAt = here
	}
}

func (s *server) cancelled(id capture.ID, reason string, here dialect.Place) {
	if reason == "(null)" {
		reason = ""
	}
	clue := inflight.Clue{Kind: inflight.Timeout, At: here.Time}
	c, tie, found := s.running.Pick(clue, func(c *call) bool { return c.id == "" })
	gap, timed := here.Time.Since(s.failedAt.Time)
	threwJustNow := s.justFailed != nil && (!timed || gap <= time.Second)
	switch {
	case threwJustNow:
		c = s.justFailed
		s.justFailed = nil
		tie = capture.BestFit
	case !found:
		c = &call{place: here.Untimed()}
	}
	s.stateFailure()
	s.state(c, id)
	s.lane.Tied(tie).Cancel(id, reason)
}

// stateFailure states that the handler which threw was not cancelled, so that the client got its error.
func (s *server) stateFailure() {
	if c := s.justFailed; c != nil {
		s.justFailed = nil
		s.state(c, c.place.StandIn())
		s.lane.At(s.failedAt).Error(c.id, 0, "")
	}
}

func (s *server) state(c *call, id capture.ID) {
	if c.id == "" {
		c.id = id
		s.lane.At(c.place).Request(id, c.method, "")
	}
}

func (r *reader) Finish() {
	for _, s := range r.servers.All() {
		s.stateFailure()
		for _, c := range s.running.All() {
			s.state(c, c.place.StandIn())
		}
	}
}
