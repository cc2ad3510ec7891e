package redact

import (
	"regexp"
	"strings"

	"mcpaudit/internal/wire"
)

const (
	maxEndpoint = 300
	maxSegment  = 32
)

// Endpoint returns a URL with only its scheme, host and path. A segment of the
// path is masked unless it reads as words.
func (p Policy) Endpoint(address string) string {
	address = wire.Endpoint(address)
	origin := wire.Origin(address)
	path := address[len(origin):]
	if origin == "" && !strings.HasPrefix(path, "/") {
		// Without a scheme, what comes before the first slash may be a host.
		origin, _, _ = strings.Cut(path, "/")
		path = path[len(origin):]
		origin = origin[strings.LastIndexByte(origin, '@')+1:]
	}
	segments := strings.Split(path, "/")
	announced := false
	for i, segment := range segments {
		secret := announced && !endings.MatchString(segment) || !isWords(segment) || p.session != "" && strings.Contains(segment, p.session)
		if secret && !p.Reveal || p.HideHosts && namesHost(segment, origin) {
			segments[i] = maskOnce(segment)
		}
		announced = announces.MatchString(segment)
	}
	shown := distinct(p.origin(origin) + strings.Join(segments, "/"))
	if len(shown) <= maxEndpoint {
		return shown
	}
	// Whole segments go, and one mask stands for them.
	return shown[:strings.LastIndexByte(shown[:maxEndpoint-maskSize], '/')+1] + mask(shown)
}

var (
	// announces matches a segment that says that the next one is a secret, however it reads.
	announces = regexp.MustCompile(`(?i)^(s|t|k|auth|.*(token|key|secret|pass|password|session|hook)s?)$`)
	endings   = regexp.MustCompile(`^(mcp|sse|messages?)$`)

	words = regexp.MustCompile(`^\.?([A-Z]?[a-z]{1,13}\d{0,2}|\d{1,4})([._-]([a-z]{1,13}\d{0,2}|\d{1,4}))*$|^v\d(alpha|beta)\d?$`)
	// clatter matches what random letters and hex digits are full of, and words are not.
	clatter = regexp.MustCompile(`(?i)[^aeiouy\d._-]{6}|q[^ulr._-]|(\d+\D+){3}\d|^[a-f]{8,}$|secret|passw`)
)

func isWords(segment string) bool {
	return len(segment) <= maxSegment && words.MatchString(segment) && !clatter.MatchString(segment)
}

var (
	authority  = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]{0,19}://)?([\pL\pN_.~-]{0,253}|\[[0-9a-fA-F:.]+\])(:\d{1,5})?$`)
	hiddenHost = regexp.MustCompile(`^host-[0-9a-f]{8}\.invalid$`)
	// hiddenWithin matches a hidden address among what stood around it, as in a trace id.
	hiddenWithin = regexp.MustCompile(`host-[0-9a-f]{8}\.invalid\b`)
	// hostLike matches a dotted name, an IP address or the host of a URL within other text.
	hostLike = regexp.MustCompile(`(?i)://([^\s/@]*@)?[\w.-]+|\b([a-z0-9][a-z0-9-]*\.)+[a-z][a-z0-9-]+\b|\b\d{1,3}(\.\d{1,3}){3}\b|\[[0-9a-f]*:[0-9a-f:.]+\]`)
)

// namesHost reports whether a segment of a path is a host, as in a gateway's route.
func namesHost(segment, origin string) bool {
	parts := authority.FindStringSubmatch(origin)
	return hostLike.MatchString(segment) || parts != nil && strings.EqualFold(segment, parts[2]) && !endings.MatchString(segment)
}

func (p Policy) origin(origin string) string {
	parts := authority.FindStringSubmatch(origin)
	switch {
	case parts == nil && (!p.Reveal || p.HideHosts):
		// A password with a slash in it leaves its start where the host belongs.
		return mask(origin)
	case parts != nil && p.HideHosts:
		return parts[1] + hideHost(parts[2]) + parts[3]
	}
	return origin
}

func hideHost(host string) string {
	if host == "" || hiddenHost.MatchString(host) || masked.MatchString(host) {
		return host
	}
	return "host-" + mask(strings.ToLower(host))[1:] + ".invalid"
}

func (p Policy) withoutHosts(text string) string {
	if !p.HideHosts {
		return text
	}
	return hostLike.ReplaceAllStringFunc(text, func(host string) string {
		switch {
		case strings.HasPrefix(host, "://"):
			return "://" + hideHost(host[max(strings.LastIndexByte(host, '@')+1, len("://")):])
		case !hostLike.MatchString(hiddenWithin.ReplaceAllString(host, " ")):
			return host
		case host[0] == '[':
			return "[" + hideHost(host) + "]"
		}
		return hideHost(host)
	})
}
