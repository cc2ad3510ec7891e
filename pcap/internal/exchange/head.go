package exchange

import (
	"net/http"
	"net/url"
	"strings"

	"mcpaudit/internal/wire"
)

// MaxHead bounds a message's headers, as net/http does. Other servers allow less.
const MaxHead = 1 << 20

// Head is what comes before the body of a request or a response.
type Head struct {
	At wire.Stamp
	// Verb, Target and Host are a request's, and Status is a response's.
	Verb, Target, Host string
	Status             int
	Header             wire.Header
	// Cut says that further headers are missing from the capture.
	Cut bool

	// forwarded says that a proxy passed the request on.
	forwarded bool
}

// Add takes one header, with its name in lower case and its value trimmed.
func (h *Head) Add(name, value string) {
	switch name {
	case "host":
		h.Host = value
	case "forwarded", "via", "x-forwarded-for", "x-real-ip":
		h.forwarded = true
	}
	h.Header.Set(name, value)
}

// IsInterim reports whether a final response is still to come.
func (h *Head) IsInterim() bool {
	return h.Status/100 == 1 && h.Status != http.StatusSwitchingProtocols
}

// url returns what a request on a connection asked for.
func (h *Head) url(conn *Conn) string {
	if !strings.HasPrefix(h.Target, "/") {
		// A request to a forward proxy has the whole URL.
		return h.Target
	}
	host := h.Host
	if host == "" {
		host = conn.Address(conn.Server()).String()
	}
	if conn.Secure {
		return "https://" + host + h.Target
	}
	return "http://" + host + h.Target
}

// hostname returns the host that a request names, as TLS would name it.
func (h *Head) hostname() string {
	address := url.URL{Host: h.Host}
	return strings.ToLower(address.Hostname())
}
