// Package blind collects what a packet capture does not show, and says so in
// its [capture.Source]. Trouble is kept by server, because only the end of the
// capture tells which of them spoke MCP.
package blind

import (
	"fmt"
	"net/netip"

	"mcpaudit/capture"
)

const (
	// HiddenWithRequest is what a lost request may have been.
	HiddenWithRequest = capture.HidesDeletes | capture.HidesCancels | capture.HidesResumption |
		capture.HidesServerRequests
	// HiddenWithStream is what a stream may have carried whose request is not in the capture.
	HiddenWithStream = capture.HidesServerRequests
	// HiddenWithLegacyStream is the same for the HTTP+SSE transport, where that stream carries everything.
	HiddenWithLegacyStream = capture.HidesAnswers | capture.HidesProgress | capture.HidesStrays |
		capture.HidesInvalid | capture.HidesCleanEnds | capture.HidesBreaks
)

// Lane names the lane of a request. A capture on a proxy's host has each
// request twice, and the two hops must not be taken for one id used twice. The
// server's address is no part of it, since one session may reach several.
func Lane(port uint16, forwarded bool) string {
	if forwarded {
		return fmt.Sprintf("port %d, forwarded", port)
	}
	return fmt.Sprintf("port %d", port)
}

// Spots are the blind spots of one capture. The zero value is ready to use.
type Spots struct {
	// SawHTTP says that some HTTP message was read, MCP or not.
	SawHTTP bool

	ports    map[uint16]*port
	troubles map[Server]*troubles
	unread   map[unreadKey]Tally
	// forwardedNames are the hosts of MCP requests that a proxy passed on.
	forwardedNames map[string]bool
}

// port is what is known of the traffic to one server port.
type port struct {
	// lanes are those in which MCP was seen, and addresses and names its servers.
	lanes     map[string]bool
	addresses map[netip.Addr]bool
	names     map[string]bool

	legacy          bool
	legacyAnnounced bool
	resumable       bool
	troubles
}

// troubles are those of one server, or of all that matter at one port.
type troubles struct {
	hides   capture.Hidden
	tallies [troubleCount]Tally
}

func (p *port) isMCP() bool { return len(p.lanes) > 0 }

func (s *Spots) port(number uint16) *port {
	if s.ports == nil {
		s.ports = map[uint16]*port{}
		s.forwardedNames = map[string]bool{}
	}
	if s.ports[number] == nil {
		s.ports[number] = &port{lanes: map[string]bool{}, addresses: map[netip.Addr]bool{}, names: map[string]bool{}}
	}
	return s.ports[number]
}

// Note counts a trouble on a connection to a server, and what it may hide.
func (s *Spots) Note(server Server, trouble Trouble, packet int, hides capture.Hidden) {
	if s.troubles == nil {
		s.troubles = map[Server]*troubles{}
	}
	if s.troubles[server] == nil {
		s.troubles[server] = new(troubles)
	}
	s.troubles[server].tallies[trouble].Add(packet)
	s.troubles[server].hides |= hides
}

// Sighting is an exchange that was MCP.
type Sighting struct {
	Server Server
	Lane   string
	// Forwarded says that a proxy passed the request on.
	Forwarded bool
	// Legacy says that it was a POST of the HTTP+SSE transport, and LegacyAnnounced
	// that it was such a session's stream, seen from its start.
	Legacy, LegacyAnnounced bool
	// Resumable says that its events had ids.
	Resumable bool
}

// SawMCP marks a server as one whose troubles matter.
func (s *Spots) SawMCP(seen Sighting) {
	p := s.port(seen.Server.Address.Port())
	p.lanes[seen.Lane] = true
	p.addresses[seen.Server.Address.Addr()] = true
	if name := seen.Server.Name; name != "" {
		p.names[name] = true
		if seen.Forwarded {
			s.forwardedNames[name] = true
		}
	}
	p.legacy = p.legacy || seen.Legacy
	p.legacyAnnounced = p.legacyAnnounced || seen.LegacyAnnounced
	p.resumable = p.resumable || seen.Resumable
}

// Report describes the blind spots in source. dropped says that the recorder counted lost packets.
func (s *Spots) Report(source *capture.Source, dropped bool) {
	foundMCP := false
	for _, p := range s.ports {
		foundMCP = foundMCP || p.isMCP()
	}
	s.gatherTroubles(foundMCP)
	s.reportTroubles(source, foundMCP)
	s.reportUnread(source, foundMCP)
	if dropped {
		source.Skip("the recorder's own statistics say that it dropped packets")
	}
	for _, p := range s.ports {
		if dropped {
			p.hides |= HiddenWithRequest
		}
		p.declareLanes(source)
	}
	if !s.SawHTTP && len(s.unread) == 0 && source.Records > 0 {
		source.Notes = append(source.Notes,
			"no HTTP message starts in this capture: check its interface and filter, or for HTTP/3 "+recordAdvice)
	}
}

// gatherTroubles gives each port the troubles of its servers, but for those that are known by another name and
// address than any MCP server.
func (s *Spots) gatherTroubles(foundMCP bool) {
	for server, own := range s.troubles {
		if foundMCP && server.Name != "" && !s.MayBeMCP(server) {
			continue
		}
		p := s.port(server.Address.Port())
		p.hides |= own.hides
		for trouble, tally := range own.tallies {
			p.tallies[trouble].merge(tally)
		}
	}
}

func (s *Spots) reportTroubles(source *capture.Source, foundMCP bool) {
	for trouble, message := range troubleTexts {
		var seen Tally
		for _, p := range s.ports {
			// Where no MCP was found, any of the trouble may be the reason.
			if p.isMCP() || !foundMCP {
				seen.merge(p.tallies[trouble])
			}
		}
		if seen.Count == 0 {
			continue
		}
		if message.damage {
			source.Skip(message.text, seen.Of(message.noun))
		} else {
			source.Notes = append(source.Notes, fmt.Sprintf(message.text, seen.Of(message.noun)))
		}
	}
}

func (p *port) declareLanes(source *capture.Source) {
	hides := p.hides
	streamMissing := !p.legacyAnnounced || hides.Any(HiddenWithStream) || p.tallies[StartedEarlier].Count > 0
	if p.legacy && streamMissing {
		hides |= HiddenWithLegacyStream
	}
	if p.resumable && hides.Any(capture.HidesResumption) {
		hides |= capture.HidesAnswers
	}
	if hides == 0 {
		return
	}
	for name := range p.lanes {
		if source.Lanes == nil {
			source.Lanes = map[string]capture.Lane{}
		}
		source.Lanes[name] = capture.Lane{
			Hides:  hides,
			Advice: "Start the capture before the client connects, and keep every packet whole.",
		}
	}
}
