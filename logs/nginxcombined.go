package logs

import (
	"bytes"
	"regexp"
)

// nginxCombined recognises nginx's default access log, only to say what to log instead.
type nginxCombined struct {
	log  *stream
	seen bool
}

func newNginxCombined(s *stream) reader { return &nginxCombined{log: s} }

// Names of nginx's two kinds of access log.
const (
	nginxAccessName   = "nginx (JSON access log)"
	nginxCombinedName = "nginx (combined access log)"
)

const nginxFormatNote = "This access log leaves out some of what shows a request's fate. In nginx, turn on " +
	`log_format mcp escape=json '{"msec":"$msec","request":"$request","status":"$status","request_time":"$request_time",` +
	`"body_bytes_sent":"$body_bytes_sent","request_completion":"$request_completion","content_type":"$sent_http_content_type",` +
	`"http_user_agent":"$http_user_agent","http_mcp_session_id":"$http_mcp_session_id",` +
	`"sent_http_mcp_session_id":"$sent_http_mcp_session_id","http_last_event_id":"$http_last_event_id",` +
	`"request_body":"$request_body"}'; and use it with access_log PATH mcp; The log will then hold session ids and tool arguments.`

var combinedLine = regexp.MustCompile(`^\S+ \S+ \S+ \[\d\d/\w{3}/\d{4}:[^\]]+\] "[A-Z]+ [^"]*" \d{3} `)

// read claims no line, since none can show that it is about MCP.
func (r *nginxCombined) read(l *line) bool {
	if !r.seen && !l.isJSON && bytes.Contains(l.text[:min(len(l.text), 160)], []byte(`] "`)) && combinedLine.Match(l.text) {
		r.seen = true
		r.log.found(nginxCombinedName)
		r.log.note(nginxFormatNote)
	}
	return false
}
