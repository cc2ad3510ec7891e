package redact

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"mcpaudit/capture"
	"mcpaudit/internal/echo"
)

// Kept values are captured text too. Each is held to the form that its kind has
// in honest use, so that a token or a payload in its place is not passed on.

// maxName is the longest tool name that MCP allows.
const maxName = 128

// link matches a URL within other text: read file:///home/ann/plan.txt
var link = regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*://[^\s()<>"']+`)

// Name returns a method, or a tool's or a prompt's name.
func (p Policy) Name(name string) string { return p.nameUnlessRandom(name, minRandomInName) }

func (p Policy) nameUnlessRandom(name string, fewest int) string {
	if p.Reveal {
		return p.randomName(name)
	}
	return stable(func(name string) string { return withoutRandom(p.name(name), fewest) }, name)
}

// randomName is [Policy.Name] for a value that is random in honest use too, such as a trace's id.
func (p Policy) randomName(name string) string { return stable(p.name, name) }

// Peer returns the name and version that a client or a server gave itself.
func (p Policy) Peer(peer string) string { return p.Name(peer) }

func (p Policy) name(name string) string {
	changesURLs := !p.Reveal || p.HideHosts
	if changesURLs && strings.Contains(name, "://") {
		name = link.ReplaceAllStringFunc(name, p.Endpoint)
	}
	if p.Reveal {
		return bounded(distinct(p.WithoutHosts(name)), maxRevealed)
	}
	name = echo.MaskSession(name, p.session)
	if len(name) > maxName {
		return mask(name)
	}
	name = withoutUserName(withoutCredentials(name))
	// An address goes first, or hiding its domain as a host would leave the person's name.
	name = p.WithoutHosts(p.withoutEmails(name))
	return bounded(distinct(name), maxName)
}

// maxDigits is enough for a 128-bit number.
const maxDigits = 40

// ID returns a JSON-RPC id. One that a reader made up is only ever compared.
func (p Policy) ID(id capture.ID) capture.ID {
	text := id.Text()
	switch {
	case id == "" || id == capture.NullID:
		return id
	case !id.Known():
		return capture.StandIn(maskOnce(string(id[1:])))
	case id.IsString():
		return capture.StringID(p.nameUnlessRandom(text, minRandomInID))
	case len(text) > maxDigits || strings.Trim(text, "0123456789+-.eE") != "":
		return capture.StringID(mask(text))
	}
	return id
}

var (
	// argument matches the first word that makes a label a command line: npx -y server
	argument = regexp.MustCompile(`\s+(-\S|\S*[=/\\:@])`)
	// assignment matches a variable or a login at the start of a command line: DB_PASS=hunter2 ./server
	assignment = regexp.MustCompile(`=|:\S*@`)
	// homeFolder matches a user's name in the path of a command: /Users/ann/bin/server, C:\Users\ann\server.exe
	homeFolder = regexp.MustCompile(`(?i)([/\\](?:home|users)[/\\]+)[^/\\~][^/\\]*`)
)

func withoutUserName(name string) string {
	if !strings.ContainsAny(name, `/\`) {
		return name
	}
	return homeFolder.ReplaceAllString(name, "${1}~user")
}

// project-0-acme-billing-github
var projectServer = regexp.MustCompile(`^(.*?\bproject-\d+-)(.+)(-[^-]+)$`)

// WithoutWorkspace replaces the workspace's folder in Cursor's name for a project's server. Both
// the folder and the server can have dashes in their names, so only the last word is surely the server's.
func WithoutWorkspace(name string, replace func(workspace string) string) string {
	parts := projectServer.FindStringSubmatch(name)
	if parts == nil {
		return name
	}
	return parts[1] + replace(parts[2]) + parts[3]
}

// Label returns a host's name for a server. Where that is a command line, the arguments are masked.
func (p Policy) Label(label string) string { return stable(p.label, label) }

func (p Policy) label(label string) string {
	if p.Reveal || label == "" {
		return p.name(label)
	}
	// An address with a space would pass for a command and its argument.
	label = quotedEmail.ReplaceAllStringFunc(label, maskEmail)
	label = WithoutWorkspace(withoutUserName(label), maskOnce)
	command, shown := label, label
	if at := argument.FindStringIndex(label); at != nil {
		command = label[:at[0]]
		shown = command + " " + mask(label)
	}
	if assignment.MatchString(link.ReplaceAllString(command, "")) {
		return mask(label)
	}
	return withoutRandom(p.name(shown), minRandomInName)
}

var (
	// python-httpx/0.28.1
	product = regexp.MustCompile(`^[A-Za-z][\w.-]{0,39}/v?\d[\w.+-]{0,23}$`)
	// (Macintosh; Intel Mac OS X 10_15_7)
	agentComment = regexp.MustCompile(`\([^)]*\)?`)
	// bareAgents name themselves without a version.
	bareAgents = []string{"node", "undici", "node-fetch", "got", "Claude-User"}
)

// UserAgent returns the products that a User-Agent header names, with their versions.
// Its comments and other words can hold a machine's or a person's name, and are dropped.
func (p Policy) UserAgent(agent string) string {
	if p.Reveal {
		return p.Name(agent)
	}
	var products []string
	size := 0
	for word := range strings.FieldsSeq(agentComment.ReplaceAllString(agent, " ")) {
		isProduct := product.MatchString(word) || slices.Contains(bareAgents, word)
		if isProduct && p.Name(word) == word && size+len(word) <= maxName {
			products = append(products, word)
			size += len(word) + 1
		}
	}
	return strings.Join(products, " ")
}

var (
	// privateField matches the name of a field whose values are secrets, people or what people said.
	privateField = regexp.MustCompile(`(?i)` + strings.Join([]string{
		// req.headers.authorization
		`token|secret|passw|pwd|key|auth|cookie|session|credential|jwt|signature`,
		// user_id, lastName
		`(user|customer|person|member)([^a-z]?(id|name))?$|(first|last|full|display)[^a-z]?name|mail|phone|login`,
		// remote_addr
		`(client|remote|source|user|real)[^a-z]?(ip|addr)|forwarded`,
		// params.arguments.city
		`(^|[^a-z])(sid|uid|ip|owner|args?|arguments?|params?|input|output|prompt|query|body|content|text)($|\.)`,
		`(^|\.)result\.`,
	}, "|"))
	// 2.4.1, agent-66f4c8b9d-x2k4p, eu-west-1, registry/agent:2.4.1
	groupLabel = regexp.MustCompile(`^[\pL\pN_.:/+~-]+$`)
	// randomRun matches a run of letters and digits that is longer than the words and short hashes of a label.
	randomRun = regexp.MustCompile(`[a-zA-Z0-9]{20,}`)
	// 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b
	commitHash = regexp.MustCompile(`^[0-9a-f]{40}$`)
	// git_commit, revision, build.sha
	commitField = regexp.MustCompile(`(?i)commit|sha|rev|version|release|build`)
)

const maxGroup = 80

// Group returns the value that a log line has in the field by which rates are broken down.
func (p Policy) Group(field, value string) string {
	value = p.randomName(value)
	switch {
	case value == "" || p.Reveal || isMaskedEmail(value):
		return value
	case privateField.MatchString(field):
		return maskOnce(value)
	case commitField.MatchString(field) && commitHash.MatchString(value):
		return value[:12]
	case utf8.RuneCountInString(value) > maxGroup || !groupLabel.MatchString(value) || randomRun.MatchString(value):
		return maskOnce(value)
	}
	return value
}

// 2025-11-25, or DRAFT-2026-v1
var revision = regexp.MustCompile(`^(\d[\d.-]{0,9}|(?i:draft)(-\d{4}-v\d{1,2})?)$`)

// Protocol returns an MCP revision.
func (p Policy) Protocol(version string) string { return p.matching(revision, version) }

// application/problem+json
var mediaType = regexp.MustCompile(
	`^(\*/\*|(application|text|image|audio|video|font|multipart|binary)/[a-z]{1,12}\d?([.+-][a-z]{1,12}\d?){0,4})$`)

// ContentType returns a media type.
func (p Policy) ContentType(contentType string) string {
	const json = "application/json"
	if contentType == json || contentType == capture.EventStream {
		return contentType
	}
	// The dots of application/vnd.api+json are no host's.
	if mediaType.MatchString(contentType) {
		p.HideHosts = false
	}
	// Clients read any type that starts like that as JSON.
	rest, readAsJSON := strings.CutPrefix(contentType, json)
	if readAsJSON && !p.Reveal && !mediaType.MatchString(contentType) {
		return json + maskOnce(rest)
	}
	return p.matching(mediaType, contentType)
}

// matching returns a value that has the form of its kind as a name, and masks any other.
func (p Policy) matching(form *regexp.Regexp, s string) string {
	if s == "" || p.Reveal || form.MatchString(s) {
		return p.randomName(s)
	}
	return maskOnce(s)
}

var (
	traceHeaders = []string{"x-request-id", "traceparent", "cf-ray", "x-amzn-trace-id"}
	// Root=1-67891233-abcdef012345678912345678;Sampled=1
	traceID = regexp.MustCompile(`^[\w.:;=+/|~-]+(, ?[\w.:;=+/|~-]+)*$`)
)

const maxTrace = 8 * maxName

// Trace returns the "name: value" lines of the ids that a vendor will ask for.
func (p Policy) Trace(trace string) string {
	var kept strings.Builder
	for line := range strings.Lines(trace) {
		name, id, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if id == "" || !slices.Contains(traceHeaders, name) || kept.Len() >= maxTrace {
			continue
		}
		if !p.Reveal {
			id = p.withoutEmails(id)
		}
		kept.WriteString(name + ": " + p.matching(traceID, p.WithoutHosts(id)) + "\n")
	}
	return kept.String()
}

var verb = regexp.MustCompile(`^(GET|POST|DELETE|PUT|PATCH|HEAD|OPTIONS|CONNECT)$`)

// Verb returns an HTTP method.
func (p Policy) Verb(method string) string { return p.matching(verb, method) }
