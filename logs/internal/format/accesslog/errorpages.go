package accesslog

import (
	"net/http"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// nginx's error_page and Apache's ErrorDocument serve a page by turning the failed request into a GET. A format with
// $request_method or %m logs that GET in the place of the POST, and one with $uri logs the page's path too:
//
//	{"request":"GET /50x.html HTTP/1.1","status":"502","http_mcp_session_id":"03e0657d","content_length":"115"}

// maxClients bounds the clients and the lines that are remembered for the sake of error pages.
const maxClients = 4096

// isErrorPageOfPost reports whether a GET has what only a POST has, and did not get a response of MCP.
func (r *record) isErrorPageOfPost() bool {
	if !r.mayBeErrorPage || r.text[verb] != http.MethodGet {
		return false
	}
	hasBody := r.number(requestSize) > 0 || r.status == http.StatusRequestEntityTooLarge
	// 405 is the usual reply to a real GET, whatever headers its client has copied from a POST.
	namesMethod := r.text[mcpMethod] != "" && r.status != http.StatusMethodNotAllowed
	// With "error_page 502 =200", the page has a status of 200.
	isPage := wire.IsFailing(r.status) || r.mediaType() == "text/html"
	return isPage && (hasBody || namesMethod)
}

// postPaths remembers where clients send their POSTs, for the lines that have an error page's path instead.
type postPaths struct {
	// byClient has "" for a client that also sends other traffic.
	byClient map[client]string
	// latest is the path of anybody's latest POST of MCP.
	latest          string
	hasOtherTraffic bool
}

func (p *postPaths) see(post *record, s sign) {
	if p.byClient == nil || len(p.byClient) == maxClients {
		p.byClient = map[client]string{}
	}
	poster := post.client()
	if s == noSign {
		p.byClient[poster] = ""
		p.hasOtherTraffic = true
		return
	}
	path, _, _ := strings.Cut(post.text[target], "?")
	if path != p.latest {
		p.latest = strings.Clone(path)
	}
	if earlier, seen := p.byClient[poster]; !seen || (earlier != "" && earlier != path) {
		p.byClient[poster] = p.latest
	}
}

// guess returns the path that a failed POST was most likely sent to, or "".
func (p *postPaths) guess(failed *record) string {
	if path, seen := p.byClient[failed.client()]; seen {
		return path
	}
	if p.hasOtherTraffic && !hasMCPHeader(failed) {
		return ""
	}
	return p.latest
}

// failedGets is for a format that does not log the size of a request, so that a POST behind an error page looks like
// a session's standalone GET. It is most likely a POST where the client had no reason for a GET: the server had
// declined to give it a stream, or its stream was open.
type failedGets struct {
	// declined holds the sessions whose GET got 405.
	declined map[client]bool
	// waiting holds, by session, the GETs with a 5xx. The line of a stream that was open then comes later.
	waiting map[client][]record
	// undecided counts those that have not turned out to be POSTs.
	undecided int
}

// see takes each GET, and returns the lines that it shows to have been POSTs.
func (f *failedGets) see(get *record) (posts []record) {
	if !get.mayBeErrorPage || get.logged[requestSize] || get.text[sentSession] == "" || get.text[lastEventID] != "" {
		return nil
	}
	if f.declined == nil || len(f.declined) == maxClients {
		f.declined = map[client]bool{}
	}
	if f.waiting == nil || len(f.waiting) == maxClients {
		f.waiting = map[client][]record{}
	}
	session := get.client()
	switch {
	case get.status == http.StatusMethodNotAllowed:
		f.declined[session] = true
	case get.status >= http.StatusInternalServerError && f.declined[session]:
		return []record{*get}
	case get.status >= http.StatusInternalServerError:
		const mostPerSession = 16
		f.undecided++
		if len(f.waiting[session]) < mostPerSession {
			f.waiting[session] = append(f.waiting[session], *get)
		}
	case get.succeeded() && get.mediaType() == capture.EventStream:
		for _, failed := range f.waiting[session] {
			startedLater := failed.start.Time.Nano > get.start.Time.Latest()
			// A client asks for a new stream as soon as the old one ends.
			if startedLater && get.until(&failed) < -sameAct {
				posts = append(posts, failed)
			}
		}
		f.undecided -= len(posts)
		delete(f.waiting, session)
	}
	return posts
}
