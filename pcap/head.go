package pcap

import (
	"bytes"
	"encoding/binary"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"mcpaudit/internal/wire"
)

// head is the start line and the headers of a request or a response.
type head struct {
	at wire.Stamp
	// verb and target are a request's, and status is a response's.
	verb, target string
	status       int

	header wire.Header
	host   string
	// length is Content-Length, or -1.
	length  int64
	chunked bool
	// forwarded says that a proxy passed the request on.
	forwarded bool
	// expects says that a request waits for 100 Continue.
	expects bool
	upgrade string
	// cut says that further headers are missing from the capture.
	cut bool
}

var (
	requestLine = regexp.MustCompile(`^([A-Z-]+) (\S+) HTTP/1\.[01]$`)
	statusLine  = regexp.MustCompile(`^HTTP/1\.[01] ([1-9]\d\d)(?: |$)`)
	headStart   = regexp.MustCompile(`^(?:HTTP/1\.[01] |(?:GET|POST|DELETE|HEAD|OPTIONS|PUT|PATCH) (?:/|http://)|CONNECT \S+:\d+ )`)
)

// startsHead reports whether data looks like the start of a message.
func startsHead(data []byte) bool { return headStart.Match(data) }

// skipProxyHeader returns a connection's first packet without the PROXY protocol
// header that a load balancer may put there.
//
// https://www.haproxy.org/download/2.1/doc/proxy-protocol.txt
func skipProxyHeader(data []byte) []byte {
	if bytes.HasPrefix(data, []byte("PROXY ")) {
		_, rest, _ := bytes.Cut(data, []byte("\n"))
		return rest
	}
	if len(data) >= 16 && bytes.HasPrefix(data, []byte("\r\n\r\n\x00\r\nQUIT\n")) {
		return data[min(16+int(binary.BigEndian.Uint16(data[14:])), len(data)):]
	}
	return data
}

// parseStart reads the first line of a message.
func parseStart(at wire.Stamp, line []byte) (*head, bool) {
	h := &head{at: at, length: -1}
	if m := statusLine.FindSubmatch(line); m != nil {
		h.status, _ = strconv.Atoi(string(m[1]))
		return h, true
	}
	if m := requestLine.FindSubmatch(line); m != nil {
		h.verb, h.target = string(m[1]), string(m[2])
		return h, true
	}
	return nil, false
}

// add takes one header line. It reports false if the body's end cannot be found after it.
func (h *head) add(line []byte) bool {
	rawName, rawValue, _ := bytes.Cut(line, []byte(":"))
	name, value := strings.ToLower(string(rawName)), string(bytes.TrimSpace(rawValue))
	switch name {
	case "host":
		h.host = value
	case "content-length":
		length, err := strconv.ParseUint(value, 10, 62)
		h.length = int64(length)
		return err == nil
	case "transfer-encoding":
		h.chunked = strings.HasSuffix(strings.ToLower(value), "chunked")
	case "expect":
		h.expects = true
	case "upgrade":
		h.upgrade = strings.ToLower(value)
	case "forwarded", "via", "x-forwarded-for", "x-real-ip":
		h.forwarded = true
	default:
		h.header.Add(name, value)
	}
	return true
}

func (h *head) isRequest() bool { return h.status == 0 }

// isInterim reports whether a final response is still to come.
func (h *head) isInterim() bool {
	return h.status/100 == 1 && h.status != http.StatusSwitchingProtocols
}

// hasBody reports whether a final response to verb has one (RFC 9112, section 6.3).
func (h *head) hasBody(verb string) bool {
	switch {
	case h.status == http.StatusNoContent, h.status == http.StatusNotModified:
		return false
	case verb == http.MethodConnect:
		return h.status/100 != 2
	}
	return verb != http.MethodHead
}

// url returns what a request asked for, given the address that it was sent to.
func (h *head) url(server string) string {
	switch {
	case !strings.HasPrefix(h.target, "/"):
		// A request to a forward proxy has the whole URL.
		return h.target
	case h.host != "":
		server = h.host
	}
	return "http://" + server + h.target
}
