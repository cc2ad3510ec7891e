package redact

import (
	_ "embed"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/net/publicsuffix"

	"mcpaudit/internal/echo"
	"mcpaudit/internal/wire"
)

const (
	maxEndpoint = 300
	// maxOrigin has room for the longest name in the DNS.
	maxOrigin = len("https://") + 253 + len(":65535")
)

// Endpoint returns a URL with only its scheme, host and path. A segment of the path
// is masked unless it is made of words from the built-in list.
func (p Policy) Endpoint(address string) string { return p.EndpointOf(address, "") }

// EndpointOf is [Policy.Endpoint] for a server whose name is known, as [Policy.Peer] gave it.
// The name is shown anyway, so the path may hold its words too.
func (p Policy) EndpointOf(address, server string) string {
	origin, path := splitAddress(address)
	ownWords := wordsOfServer(server)
	segments := strings.Split(path, "/")
	shownSegments := make([]string, len(segments))
	for i, segment := range segments {
		announced := i > 0 && !isTransportPath(segment) && announcesSecret.MatchString(segments[i-1])
		switch {
		case p.HideHosts && namesHost(segment, origin):
			shownSegments[i] = p.maskSegment(segment)
		case p.Reveal:
			shownSegments[i] = segment
		case announced || echo.HoldsSession(segment, p.session):
			shownSegments[i] = p.maskSegment(segment)
		case isMadeOfKnownWords(segment, ownWords):
			shownSegments[i] = segment
		default:
			shownSegments[i] = unmaskOwnWord(p.maskSegment(segment), ownWords)
		}
	}
	shown := distinct(p.origin(origin, path) + strings.Join(shownSegments, "/"))
	if len(shown) <= maxEndpoint {
		return shown
	}
	// Whole segments go, and one mask stands for them.
	lastSlash := strings.LastIndexByte(shown[:maxEndpoint-maskSize], '/')
	return shown[:lastSlash+1] + mask(shown)
}

// splitAddress returns a URL's scheme and host, and its path.
func splitAddress(address string) (origin, path string) {
	address = wire.Endpoint(address)
	origin = wire.Origin(address)
	if origin != "" || strings.HasPrefix(address, "/") {
		return origin, address[len(origin):]
	}
	// Without a scheme, what comes before the first slash may be a host.
	origin, _, _ = strings.Cut(address, "/")
	return afterUserInfo(origin), address[len(origin):]
}

var (
	// announcesSecret matches a segment that says that the next one is a secret, however it reads: /token/open/mcp
	announcesSecret = regexp.MustCompile(`(?i)^(s|t|k|auth|.*(token|key|secret|pass|password|session|hook)s?)$`)
	// v1, v1beta2
	apiVersion = regexp.MustCompile(`^v\d{1,2}((alpha|beta)\d?)?$`)
	// 2025-11-25
	datedVersion = regexp.MustCompile(`^20[2-9]\d-[01]\d-[0-3]\d$`)
	// https://tools.example.com:8443
	authority = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*://)?([\pL\pN_.~-]*|\[[0-9a-fA-F:.]+\])(:\d{1,5})?$`)
)

// isTransportPath reports whether a segment is one with which MCP's own paths end: /auth/mcp
func isTransportPath(segment string) bool {
	return segment == "mcp" || segment == "sse" || segment == "message" || segment == "messages"
}

// pathWordList holds the words that routes are commonly made of. None is a given name or a surname.
//
//go:embed pathwords.txt
var pathWordList string

var pathWords = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(pathWordList) {
		words[word] = true
	}
	return words
})

func isListedWord(word string) bool {
	return pathWords()[word] || pathWords()[strings.TrimSuffix(word, "s")]
}

// maxSegmentWords is more than a route needs, and less than a passphrase has.
const maxSegmentWords = 3

// isMadeOfKnownWords reports whether a segment holds only listed words, versions and the server's own words.
func isMadeOfKnownWords(segment string, ownWords []string) bool {
	segment = strings.ToLower(segment)
	if slices.Contains(ownWords, segment) || datedVersion.MatchString(segment) {
		return true
	}
	words := strings.FieldsFunc(segment, func(r rune) bool { return r == '-' || r == '_' || r == '.' })
	if len(words) > maxSegmentWords {
		return false
	}
	for _, word := range words {
		if !isListedWord(word) && !apiVersion.MatchString(word) && !slices.Contains(ownWords, word) {
			return false
		}
	}
	return true
}

// wordsOfServer returns a server's name, whole and word by word, without its version:
// "field-notes 1.4.0" gives field-notes, field and notes.
func wordsOfServer(server string) []string {
	var words []string
	for name := range strings.FieldsSeq(strings.ToLower(server)) {
		if !unicode.IsLetter(rune(name[0])) || strings.Contains(name, "~") {
			continue
		}
		words = append(words, name)
		words = append(words, strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("-_./@", r) })...)
	}
	return slices.DeleteFunc(words, func(word string) bool { return strings.ContainsAny(word, "/?#") })
}

// unmaskOwnWord returns the word of the server's name that a mask stands for, or else the mask.
// Recordings and bundles mask a path before the server has given its name.
func unmaskOwnWord(masked string, ownWords []string) string {
	for _, word := range ownWords {
		if mask(word) == masked {
			return word
		}
	}
	return masked
}

func (p Policy) maskSegment(segment string) string {
	found := p.withoutEmails(segment)
	switch {
	case isMaskedEmail(found):
		return found
	case email.MatchString(segment):
		// A mask of the whole would still let a guess at the address be confirmed.
		return p.anonymous(maskEmail(segment))
	}
	return maskOnce(segment)
}

// namesHost reports whether a segment of a path is a host, as in a gateway's route.
func namesHost(segment, origin string) bool {
	if hostLike.MatchString(segment) || hideSpelled(segment, hostByForm) != segment {
		return true
	}
	parts := authority.FindStringSubmatch(origin)
	return parts != nil && strings.EqualFold(segment, parts[2]) && !isTransportPath(segment)
}

func (p Policy) origin(origin, path string) string {
	if p.Reveal && !p.HideHosts {
		return origin
	}
	if len(origin) > maxOrigin || !authority.MatchString(origin) {
		return mask(origin)
	}
	if mayBeLogin(origin, path) {
		return authority.FindStringSubmatch(origin)[1] + mask(origin+path)
	}
	if !p.HideHosts {
		return echo.MaskSession(origin, p.session)
	}
	parts := authority.FindStringSubmatch(origin)
	scheme, host, port := parts[1], parts[2], parts[3]
	return scheme + hideHost(host) + port
}

// @h.example.com/, @10.0.0.7 or @db:5432. A package's scope or version is none: /@acme/tools@1.2.3
var laterHost = regexp.MustCompile(`@([\w-]+(\.[\w-]+)*\.[a-zA-Z]{2,}|\d+(\.\d+){3}|[\w-]+:\d+|localhost)(:\d+)?(/|$)|[^/]@[a-zA-Z][\w-]*/`)

// mayBeLogin reports whether what reads as a host and its port may be a user and the start of a
// password with a slash in it: https://jane:1234/abc@h.example.com/mcp. An honest URL can have
// that form too, so neither reading is shown.
func mayBeLogin(origin, path string) bool {
	if !strings.Contains(path, "@") || !laterHost.MatchString(path) {
		return false
	}
	parts := authority.FindStringSubmatch(origin)
	host, port := strings.ToLower(parts[2]), parts[3]
	return port != "" && !isSurelyHost(host)
}

// isSurelyHost reports whether a name is an address, or ends as only a host does.
func isSurelyHost(name string) bool {
	if _, err := netip.ParseAddr(strings.Trim(name, "[]")); err == nil || name == "localhost" || hiddenHost.MatchString(name) {
		return true
	}
	dot := strings.LastIndexByte(name, '.')
	_, isTopLevel := publicsuffix.PublicSuffix(name[dot+1:])
	return dot > 0 && (isTopLevel || fewestWords[name[dot+1:]] > 0)
}
