package wire

import (
	"net/http"
	"strings"

	"mcpaudit/capture"
)

// A browser fails a page's call where the server's CORS headers do not allow it. On the wire that is a preflight
// which no POST follows, or a response like any other.

// corsHeaders are those of a request or a response that decide it.
type corsHeaders struct {
	// origin is the page's, and fetchSite says how that relates to the server.
	origin, fetchSite string
	// askedMethod and askedHeaders are a preflight's.
	askedMethod, askedHeaders     string
	allowedOrigin, allowedHeaders string
	allowedCredentials            string
	// offersOtherRoute says that the response has Alt-Svc, so that the POST may go over HTTP/3.
	offersOtherRoute bool
}

func (c *corsHeaders) set(name, value string) {
	switch name {
	case "origin":
		c.origin = value
	case "alt-svc":
		c.offersOtherRoute = true
	case "sec-fetch-site":
		c.fetchSite = value
	case "access-control-request-method":
		c.askedMethod = value
	case "access-control-request-headers":
		c.askedHeaders = strings.ToLower(value)
	case "access-control-allow-origin":
		c.allowedOrigin = joinValues(c.allowedOrigin, value)
	case "access-control-allow-credentials":
		c.allowedCredentials = joinValues(c.allowedCredentials, value)
	case "access-control-allow-headers":
		c.allowedHeaders = joinValues(c.allowedHeaders, strings.ToLower(value))
	}
}

// allowsOrigin reports whether a browser hands the response to a page of that origin.
func (c *corsHeaders) allowsOrigin(origin string) bool {
	return c.allowedOrigin == "*" || c.allowedOrigin == origin
}

// allowsCredentials is allowsOrigin for a page that fetches with credentials: "include", which a star does not cover.
func (c *corsHeaders) allowsCredentials(origin string) bool {
	return c.allowedOrigin == origin && c.allowedCredentials == "true"
}

// allowsPage reports whether a browser hands a response with these headers to the page that sent the request of x.
func (x *Exchange) allowsPage(response *corsHeaders) bool {
	switch {
	case x.crossOrigin == "":
		return true
	case x.sentCookie:
		// A browser sends cookies to another origin only if the page asks for that.
		return response.allowsCredentials(x.crossOrigin)
	}
	return response.allowsOrigin(x.crossOrigin)
}

// allowsHeaders reports whether the response to a preflight allows all of a list.
func (c *corsHeaders) allowsHeaders(asked string) bool {
	allowed := map[string]bool{}
	for name := range strings.SplitSeq(c.allowedHeaders, ",") {
		allowed[strings.TrimSpace(name)] = true
	}
	for name := range strings.SplitSeq(asked, ",") {
		if !allowed["*"] && !allowed[strings.TrimSpace(name)] {
			return false
		}
	}
	return true
}

// crossOrigin returns the origin that the response must allow, or "" if it need allow none. An extension is
// exempt, and a proxy in front may add the header that the server leaves out.
func (r *Request) crossOrigin() string {
	page := r.Header.cors
	if r.Header.isForwarded || !strings.HasPrefix(page.origin, "http") {
		return ""
	}
	isCrossOrigin := page.fetchSite == "cross-site" || page.fetchSite == "same-site"
	if page.fetchSite == "" {
		// Browsers leave that header out over plain HTTP.
		isCrossOrigin = strings.HasPrefix(r.URL, "http://") && strings.HasPrefix(page.origin, "http://") &&
			!strings.EqualFold(Origin(r.URL), page.origin)
	}
	if !isCrossOrigin {
		return ""
	}
	return page.origin
}

// IsBlocked reports whether a browser keeps the response from the page that asked for it.
func (x *Exchange) IsBlocked() bool { return x.oddities&x.refused&otherOrigin != 0 }

// AsksToPostMCP reports whether r is a browser's preflight for a POST with one of MCP's headers. A handshake has
// none of those, so there the usual path has to do.
func (r *Request) AsksToPostMCP() bool {
	asked := r.Header.cors
	if !strings.EqualFold(r.Verb, http.MethodOptions) || asked.askedMethod != http.MethodPost {
		return false
	}
	return strings.Contains(asked.askedHeaders, "mcp-") || strings.HasSuffix(strings.TrimSuffix(Endpoint(r.URL), "/"), "/mcp")
}

// IsAllowedBy reports whether a browser goes on to its POST after this response to its preflight r.
func (r *Request) IsAllowedBy(status int, response *Header) bool {
	asked, given := r.Header.cors, response.cors
	if IsFailing(status) {
		return false
	}
	// A proxy in front may add all of these headers, and hardly ever only some.
	if given.allowedOrigin == "" || r.Header.isForwarded {
		return true
	}
	return given.allowsOrigin(asked.origin) && given.allowsHeaders(asked.askedHeaders)
}

// OffersOtherRoute reports whether a client may send its next request where a capture of TCP does not see it.
func (h *Header) OffersOtherRoute() bool { return h.cors.offersOtherRoute }

// Preflights finds those that allowed a POST only without cookies, and that no POST followed. A preflight never has
// cookies itself, so only the missing POST shows that its page wanted to send them. The zero value is empty.
type Preflights struct {
	pages map[pageAtServer]*pageState
	// waiting has the pages in the order in which they first waited.
	waiting []*pageState
}

type pageAtServer struct{ origin, endpoint string }

type pageState struct {
	// sendsNoCookies says that a POST of the page has gone without any.
	sendsNoCookies bool
	// emitUnsent is nil unless a preflight waits for its POST.
	emitUnsent func()
	isListed   bool
}

func (p *Preflights) pageOf(r *Request) *pageState {
	key := pageAtServer{r.Header.cors.origin, Endpoint(r.URL)}
	if p.pages[key] == nil {
		if p.pages == nil {
			p.pages = map[pageAtServer]*pageState{}
		}
		p.pages[pageAtServer{strings.Clone(key.origin), strings.Clone(key.endpoint)}] = new(pageState)
	}
	return p.pages[key]
}

// ForbidsCookies reports whether the response to the preflight r would stop a page that sends them.
func (r *Request) ForbidsCookies(response *Header) bool {
	asked, given := r.Header.cors, response.cors
	// Behind a proxy, the POST may have gone to another replica.
	if asked.origin == "" || r.Header.isForwarded || !IsBrowser(r.Header.Agent) {
		return false
	}
	// With cookies, a star stands for no header.
	given.allowedHeaders = strings.ReplaceAll(given.allowedHeaders, "*", "")
	return !given.allowsCredentials(asked.origin) || !given.allowsHeaders(asked.askedHeaders)
}

// Await takes a preflight that [Request.ForbidsCookies], and what to do if no POST follows it.
func (p *Preflights) Await(preflight *Request, emitUnsent func()) {
	page := p.pageOf(preflight)
	if page.sendsNoCookies || page.emitUnsent != nil {
		return
	}
	page.emitUnsent = emitUnsent
	if !page.isListed {
		page.isListed = true
		p.waiting = append(p.waiting, page)
	}
}

// See takes every request.
func (p *Preflights) See(r *Request) {
	if r.Header.cors.origin == "" || !strings.EqualFold(r.Verb, http.MethodPost) {
		return
	}
	page := p.pageOf(r)
	page.emitUnsent = nil
	page.sendsNoCookies = page.sendsNoCookies || r.Header.Cookie == ""
}

// Finish emits the POSTs that never came.
func (p *Preflights) Finish() {
	for _, page := range p.waiting {
		if page.emitUnsent != nil {
			page.emitUnsent()
		}
	}
}

// UnsentPost returns the POST for which the preflight r stands if it fails. [Exchange.Open] takes it like any other.
func (r *Request) UnsentPost() *Request {
	header := Header{Agent: r.Header.Agent, forwardedFor: r.Header.forwardedFor, isUnsent: true}
	if asked := r.Header.cors.askedHeaders; strings.Contains(asked, "mcp-method") && !strings.Contains(asked, "mcp-session-id") {
		header.Protocol = FirstStateless
	}
	return &Request{Verb: http.MethodPost, URL: r.URL, Header: header, Address: r.Address, BodyCut: true}
}

// EndUnsent ends an [Request.UnsentPost] with the status of its preflight.
func (x *Exchange) EndUnsent(at Stamp, status int) {
	if !IsOutage(status) {
		x.End(at, Ending{End: capture.EndError, Means: capture.MeansBlocked})
		return
	}
	x.Headers(at, status, &Header{ContentType: capture.TypeUnknown})
	x.End(at, Ending{End: capture.EndEOF, Body: capture.BodyNotCaptured})
}

// IsOutage reports whether the status of a preflight is that of a server which is down, and so not about CORS.
func IsOutage(status int) bool {
	return status == http.StatusBadGateway || status == http.StatusServiceUnavailable || IsProxyTimeout(status)
}
