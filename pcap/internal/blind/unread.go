package blind

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"mcpaudit/capture"
)

// Server is where a connection went.
type Server struct {
	Address netip.AddrPort
	// Name is the host that the client asked for, in lower case, or "" if that is not known.
	// It is only ever compared.
	Name string
}

// Reason says why a connection could not be read, in words that quote nothing of it.
type Reason struct {
	// Why completes "... could not be read: ".
	Why string
	// NeedsKeys says that the right key log would open the connection.
	NeedsKeys bool
}

// keyLogAdvice says how to get a key log.
const keyLogAdvice = "to decrypt TLS, have the client write a key log while you capture, and pass it with --keylog FILE. " +
	"Node: NODE_OPTIONS=--tls-keylog=FILE. Go: tls.Config.KeyLogWriter. Python, Chrome and Firefox: SSLKEYLOGFILE=FILE. " +
	"Or " + recordAdvice

type unreadKey struct {
	server Server
	reason Reason
}

// Unread counts a connection that cannot be read, or not to its end.
func (s *Spots) Unread(server Server, reason Reason, firstPacket int) {
	if s.unread == nil {
		s.unread = map[unreadKey]Tally{}
	}
	key := unreadKey{server, reason}
	tally := s.unread[key]
	tally.Add(firstPacket)
	s.unread[key] = tally
}

// MayBeMCP reports whether a connection went to a server that others show to speak MCP.
// A capture of port 443 is full of connections that did not.
func (s *Spots) MayBeMCP(server Server) bool {
	p := s.ports[server.Address.Port()]
	if p != nil && (p.addresses[server.Address.Addr()] || p.names[server.Name]) {
		return true
	}
	// On a proxy's host, the client's own hop goes to another port under the same name.
	return s.forwardedNames[server.Name]
}

// unreadGroup is the connections of one message.
type unreadGroup struct {
	port   uint16
	reason Reason
}

// reportUnread warns of the unread connections that may have carried MCP, and notes the others.
func (s *Spots) reportUnread(source *capture.Source, foundMCP bool) {
	groups := map[unreadGroup]Tally{}
	var others Tally
	for key, seen := range s.unread {
		if foundMCP && !s.MayBeMCP(key.server) {
			others.merge(seen)
			continue
		}
		group := unreadGroup{port: key.server.Address.Port(), reason: key.reason}
		tally := groups[group]
		tally.merge(seen)
		groups[group] = tally
	}
	inOrder := func(a, b unreadGroup) int {
		return cmp.Or(cmp.Compare(a.port, b.port), strings.Compare(a.reason.Why, b.reason.Why))
	}
	needsKeys := false
	for _, group := range slices.SortedFunc(maps.Keys(groups), inOrder) {
		s.port(group.port).hides |= HiddenWithRequest | HiddenWithStream
		needsKeys = needsKeys || group.reason.NeedsKeys
		source.Skip("%s to port %d could not be read: %s", groups[group].Of("connection"), group.port, group.reason.Why)
	}
	if others.Count > 0 {
		source.Notes = append(source.Notes,
			fmt.Sprintf("%s to servers that show no MCP could not be read", others.Of("connection")))
	}
	if needsKeys {
		source.Notes = append(source.Notes, keyLogAdvice)
	}
}
