package redact

import (
	"regexp"
	"slices"
	"strings"

	"mcpaudit/capture"
)

// Kept values are captured text too. Each is held to the form that its kind has
// in honest use, so that a token or a payload in its place is not passed on.

// maxName is the longest tool name that MCP allows.
const maxName = 128

// credential matches what is a secret wherever it stands.
var credential = regexp.MustCompile(strings.Join([]string{
	`(?i:\b(bearer|basic) +[\w.+/=-]{8,})`,
	`(?i:(token|secret|passw(or)?d|api[_-]?key|authorization|cookie)["']? ?[=:] ?(bearer +|basic +)?[^\s~]\S*)`,
	`\beyJ[\w-]{8,}(\.[\w-]*){0,4}`,
	`\b(sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf|npm)[-_]([\w-]{0,12}[-_])?[a-zA-Z]*\d[\w-]{12,}`,
	`\b(sk|gh[pousr]|hf|npm)[-_][a-zA-Z0-9]{20,}`,
	`\b(AKIA|ASIA)[A-Z0-9]{16}|\bAIza[\w-]{30,}`,
}, "|"))

// link matches a URL within other text.
var link = regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*://[^\s()<>"']+`)

// stable returns redact(s), or a mask if redacting that would change it again. One
// stand-in can move the bounds of the words that another pattern looks for.
func stable(redact func(string) string, s string) string {
	if once := redact(s); once == s || redact(once) == once {
		return once
	}
	return mask(s)
}

// Name returns a method, or a tool's or a prompt's name.
func (p Policy) Name(name string) string { return stable(p.name, name) }

func (p Policy) name(name string) string {
	if p.Reveal && !p.HideHosts {
		return bounded(distinct(name), maxRevealed)
	}
	if strings.Contains(name, "://") {
		name = link.ReplaceAllStringFunc(name, p.Endpoint)
	}
	if p.Reveal {
		return bounded(distinct(name), maxRevealed)
	}
	if p.session != "" && strings.Contains(name, p.session) {
		name = strings.ReplaceAll(name, p.session, mask(p.session))
	}
	if len(name) > maxName {
		return mask(name)
	}
	// No credential is this short, and most names are.
	if len(name) > 10 {
		name = credential.ReplaceAllStringFunc(name, mask)
	}
	return bounded(distinct(name), maxName)
}

// distinct is [Printable], with a mask added where two values could have become one.
func distinct(s string) string {
	if safe := Printable(s); safe != s {
		return safe + " " + mask(s)
	}
	return s
}

// maxDigits is enough for a 128-bit number.
const maxDigits = 40

// ID returns a JSON-RPC id. One that a reader made up is only ever compared.
func (p Policy) ID(id capture.ID) capture.ID {
	switch text := id.Text(); {
	case id == "" || id == capture.NullID:
		return id
	case !id.Known():
		return capture.StandIn(maskOnce(string(id[1:])))
	case id.IsString():
		return capture.StringID(p.Name(text))
	case len(text) > maxDigits || strings.Trim(text, "0123456789+-.eE") != "":
		return capture.StringID(mask(text))
	}
	return id
}

func maskOnce(s string) string {
	if s == "" || masked.MatchString(s) {
		return s
	}
	return mask(s)
}

// Peer returns the name and version that a client or a server gave itself.
func (p Policy) Peer(peer string) string { return stable(p.peer, peer) }

func (p Policy) peer(peer string) string { return p.name(p.withoutHosts(peer)) }

// argument matches the first word that makes a label a command line.
var argument = regexp.MustCompile(`\s+(-\S|\S*[=/\\:@])`)

// assignment matches a variable or a login at the start of a command line.
var assignment = regexp.MustCompile(`=|:\S*@`)

// Label returns a host's name for a server. Where that is a command line, the arguments are masked.
func (p Policy) Label(label string) string { return stable(p.label, label) }

func (p Policy) label(label string) string {
	if p.Reveal {
		return p.peer(label)
	}
	name := label
	if at := argument.FindStringIndex(label); at != nil {
		name, label = label[:at[0]], label[:at[0]]+" "+mask(label)
	}
	if assignment.MatchString(link.ReplaceAllString(name, "")) {
		return mask(label)
	}
	return p.peer(label)
}

var revision = regexp.MustCompile(`^(\d[\d.-]{0,9}|(?i:draft)(-\d{4}-v\d{1,2})?)$`)

// Protocol returns an MCP revision.
func (p Policy) Protocol(version string) string { return p.matching(revision, version) }

var mediaType = regexp.MustCompile(`^(\*/\*|(application|text|image|audio|video|font|multipart|binary)/[a-z]{1,12}\d?([.+-][a-z]{1,12}\d?){0,4})$`)

// ContentType returns a media type.
func (p Policy) ContentType(contentType string) string {
	const json = "application/json"
	if contentType == json || contentType == capture.EventStream {
		return contentType
	}
	// Clients read any type that starts like that as JSON.
	if rest, ok := strings.CutPrefix(contentType, json); ok && !p.Reveal && !mediaType.MatchString(contentType) {
		return json + maskOnce(rest)
	}
	return p.matching(mediaType, contentType)
}

func (p Policy) matching(form *regexp.Regexp, s string) string {
	if s == "" || p.Reveal || form.MatchString(s) {
		return p.Name(s)
	}
	return maskOnce(s)
}

var (
	traceHeaders = []string{"x-request-id", "traceparent", "cf-ray", "x-amzn-trace-id"}
	traceID      = regexp.MustCompile(`^[\w.:;=+/|~-]+(, ?[\w.:;=+/|~-]+)*$`)
)

// Trace returns the "name: value" lines of the ids that a vendor will ask for.
func (p Policy) Trace(trace string) string {
	var kept strings.Builder
	for line := range strings.Lines(trace) {
		name, id, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if id != "" && slices.Contains(traceHeaders, name) && kept.Len() < 8*maxName {
			kept.WriteString(name + ": " + p.matching(traceID, p.withoutHosts(id)) + "\n")
		}
	}
	return kept.String()
}

var verb = regexp.MustCompile(`^(GET|POST|DELETE|PUT|PATCH|HEAD|OPTIONS|CONNECT)$`)

// Verb returns an HTTP method.
func (p Policy) Verb(method string) string { return p.matching(verb, method) }
