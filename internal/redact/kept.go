package redact

import (
	"regexp"
	"slices"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/echo"
)

// Kept values are captured text too. Each is held to the form that its kind has
// in honest use, so that a token or a payload in its place is not passed on.

// maxName is the longest tool name that MCP allows.
const maxName = 128

// link matches a URL within other text: read file:///home/ann/plan.txt
var link = regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*://[^\s()<>"']+`)

// Name returns a method, or any other name.
func (p Policy) Name(name string) string { return p.nameUnlessRandom(name, minRandomInName) }

var (
	// toolName matches a name, as against a call that a model has written in the place of one.
	//
	//	github.issues:list     not lookup("Oslo") or lookup Oslo
	toolName = regexp.MustCompile(`^.?` + nameCharacter + `*$`)
	// promptName also matches words, since a person picks a prompt from a list.
	//
	//	Review the user's code     not review city:Oslo or review --city Oslo
	promptName = regexp.MustCompile(`^.?` + nameCharacter + `*(?:(?:'s)? [\pL\pN~][\pL\pM\pN_./~-]*)*$`)
	// firstWord matches the name at the start of such a call.
	firstWord = regexp.MustCompile(`^(?s:.)` + nameCharacter + `*`)
)

const nameCharacter = `[\pL\pM\pN_.:/@~+#$-]`

// NameFor returns the name of the tool or the prompt that a request with this method asks for.
func (p Policy) NameFor(method, name string) string {
	if method == "prompts/get" {
		return p.nameOrFirstWord(name, promptName)
	}
	return p.Tool(name)
}

// Tool returns a tool's name. MCP allows no space in one, so further words are taken for arguments.
func (p Policy) Tool(name string) string { return p.nameOrFirstWord(name, toolName) }

func (p Policy) nameOrFirstWord(name string, form *regexp.Regexp) string {
	name = p.Name(name)
	if p.Reveal || form.MatchString(name) {
		return name
	}
	word := firstWord.FindString(name)
	return p.Name(word + mask(name[len(word):]))
}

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

// countedInSession matches the Java SDK's ids, which are a session's id and a count: 7c1e52aa-90b3-4f6d-8a41-5d2e9b07c3f8-0
var countedInSession = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}[-:_./#]\d{1,18}$`)

const uuidSize = 36

// ID returns a JSON-RPC id. One that a reader made up is only ever compared.
func (p Policy) ID(id capture.ID) capture.ID {
	text := id.Text()
	switch {
	case id == "" || id == capture.NullID:
		return id
	case !id.Known():
		return capture.StandIn(maskOnce(string(id[1:])))
	case id.IsString() && !p.Reveal && countedInSession.MatchString(text):
		return capture.StringID(mask(text[:uuidSize]) + text[uuidSize:])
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
	// launched matches a command line whose arguments look like words: uvx mcp-server-notes KEY
	launched = regexp.MustCompile(`^((?:\S*[/\\])?(?:npx|uvx|bunx|pipx|pnpm|node|bun|deno|uv|python[\d.]*|java|docker)(?:\.\w+)?\s+\S+)\s+[^~]`)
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
	}
	if parts := launched.FindStringSubmatch(command); parts != nil {
		command = parts[1]
	}
	if command != label {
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
	if strings.EqualFold(contentType, json) || strings.EqualFold(contentType, capture.EventStream) {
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

// hexOrMask matches a number of hex digits, or the stand-in for a secret that they have spelled.
func hexOrMask(digits string) string { return `([0-9a-fA-F]{` + digits + `}|~[0-9a-f]{8}|~credential)` }

// listOf matches ids of one form, of which each proxy on the way may add its own.
func listOf(id string) *regexp.Regexp {
	id = `(` + id + `|~credential)`
	return regexp.MustCompile(`^` + id + `(, ?` + id + `)*$`)
}

// awsField matches one field of AWS's header, or a bare id.
var awsField = `(((Root|Self)=)?1-` + hexOrMask("1,8") + `-` + hexOrMask("1,24") + `|Parent=` + hexOrMask("16") +
	`|Sampled=[01?]|Lineage=[0-9a-f]{1,8}([:|][0-9a-f]{1,8}){1,8})`

// traceForms has the form of each header that holds a trace id.
var traceForms = map[string]*regexp.Regexp{
	// req_7c1e44, or whatever else a server makes of letters, digits and separators
	"x-request-id": listOf(`[\w.:;=+/|~-]+`),
	// 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01
	"traceparent": listOf(`[0-9a-f]{2}-` + hexOrMask("32") + `-` + hexOrMask("16") + `-[0-9a-f]{2}`),
	// 8f2b1c3d4e5f6a7b-FRA
	"cf-ray": listOf(hexOrMask("1,20") + `(-[A-Z]{3}(-[A-Z]{3})?)?`),
	// Root=1-67891233-abcdef012345678912345678;Sampled=1
	"x-amzn-trace-id": listOf(awsField + `(;` + awsField + `)*;?`),
}

const maxTrace = 8 * maxName

// Trace returns the "name: value" lines of the ids that a vendor will ask for.
func (p Policy) Trace(trace string) string {
	var kept strings.Builder
	for line := range strings.Lines(trace) {
		name, id, _ := strings.Cut(strings.TrimSpace(line), ": ")
		form := traceForms[name]
		if id == "" || form == nil || kept.Len() >= maxTrace {
			continue
		}
		if !p.Reveal {
			id = p.withoutEmails(id)
		}
		if !p.Reveal && name == "x-amzn-trace-id" {
			id = withoutCustomFields(id)
		}
		kept.WriteString(name + ": " + p.matching(form, p.WithoutHosts(id)) + "\n")
	}
	return kept.String()
}

// withoutCustomFields drops what an application has added to AWS's header, such as UserId=ann.
func withoutCustomFields(id string) string {
	fields := slices.DeleteFunc(strings.Split(id, ";"), func(field string) bool {
		name, _, hasName := strings.Cut(field, "=")
		return hasName && !slices.Contains([]string{"Root", "Self", "Parent", "Sampled", "Lineage"}, name)
	})
	return strings.Join(fields, ";")
}

var verb = regexp.MustCompile(`^(GET|POST|DELETE|PUT|PATCH|HEAD|OPTIONS|CONNECT)$`)

// Verb returns an HTTP method.
func (p Policy) Verb(method string) string { return p.matching(verb, method) }
