package record

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"mcpaudit/internal/redact"
)

// upstream is the recorded server. Every path of the proxy is the same path of
// its origin, since OAuth discovery and legacy POSTs lie outside the MCP path.
type upstream struct {
	url *url.URL
	// shownPath is the upstream's path without its secrets. The proxy serves it
	// under that name too, so that the URL it prints both works and can be shared.
	shownPath string
	// aliases maps each masked segment of shownPath to the real one.
	aliases map[string]string
}

func parseUpstream(address string, reveal bool) (*upstream, error) {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		// The parser's own message quotes the URL, credentials included.
		return nil, errors.New("--upstream needs an http or https URL, such as https://tools.example.com/mcp")
	}
	if _, err := strconv.ParseUint(port(u), 10, 16); err != nil {
		return nil, errors.New("--upstream needs a port of at most 65535")
	}
	if strings.Contains(address, "@") && !strings.Contains(redact.Policy{}.Endpoint(address), "://"+u.Host) {
		// The start of the password would be called as a host, and be written as one.
		return nil, errors.New("--upstream leaves open where its host is: percent-encode any / ? # or @ in a password or a path")
	}
	if u.Path == "" {
		u.Path = "/"
	}
	up := &upstream{url: u, shownPath: u.EscapedPath()}
	if !reveal {
		up.shownPath, up.aliases = maskPath(up.shownPath)
	}
	return up, nil
}

// address turns a request to the proxy into the one that the client would have
// sent to the upstream's URL.
func (up *upstream) address(request *http.Request) {
	u := request.URL
	u.Scheme = up.url.Scheme
	u.Host = up.url.Host
	u.User = nil
	request.Host = up.url.Host
	if len(up.aliases) > 0 {
		segments := strings.Split(u.EscapedPath(), "/")
		for i, segment := range segments {
			segments[i] = cmp.Or(up.aliases[segment], segment)
		}
		path := strings.Join(segments, "/")
		// Both parts came from a parsed URL, so the escapes are valid.
		u.Path, _ = url.PathUnescape(path)
		u.RawPath = path
	}
	if u.Path == up.url.Path && u.RawQuery == "" {
		u.RawQuery = up.url.RawQuery
	}
	if user := up.url.User; user != nil && request.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	if isResourceMetadata(u) {
		request.Header.Del("Accept-Encoding") // The answer is going to be rewritten.
	}
}

// isAt reports whether a proxy that listens at address would be its own upstream.
func (up *upstream) isAt(address net.Addr) bool {
	proxy, _ := netip.ParseAddrPort(address.String())
	if port(up.url) != strconv.Itoa(int(proxy.Port())) {
		return false
	}
	server, _ := netip.ParseAddr(strings.Replace(up.url.Hostname(), "localhost", "127.0.0.1", 1))
	return server == proxy.Addr() || (server.IsLoopback() && proxy.Addr().IsUnspecified())
}

// owns reports whether an absolute URL has the upstream's origin.
func (up *upstream) owns(u *url.URL) bool {
	return u.Scheme == up.url.Scheme && strings.EqualFold(u.Hostname(), up.url.Hostname()) && port(u) == port(up.url)
}

func port(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "https":
		return "443"
	}
	return "80"
}
