package host

import (
	"regexp"
	"strings"
)

// The TypeScript SDK 1.x checks a result against the schema for its method, and throws the bare list of Zod's issues.
// A tool may give such a list about its arguments, so the members that the issues name tell whose it is.

// issueList matches the start of such a list. Here and below, white space is left out.
//
//	ZodError:[{"code":"invalid_type","expected":"object","received":"array","path":["structuredContent"],...
var issueList = regexp.MustCompile(`^(?:\$?(?:Zod)?Error:)?\[\{"(?:code|expected|origin|received)":`)

// issueAbout returns the pattern for an issue about one of these members of a result, or about something within it.
func issueAbout(members string) *regexp.Regexp {
	return regexp.MustCompile(`"path":\["(?:` + members + `|_meta)"`)
}

// resultIssues has the pattern for the result of each method. For that of a tool, see [toolResultIssue].
var resultIssues = map[string]*regexp.Regexp{
	// "path":["serverInfo","version"]
	"initialize":               issueAbout("protocolVersion|capabilities|serverInfo|instructions"),
	"tools/list":               issueAbout("tools|nextCursor"),
	"resources/list":           issueAbout("resources|nextCursor"),
	"resources/templates/list": issueAbout("resourceTemplates|nextCursor"),
	"resources/read":           issueAbout("contents"),
	"prompts/list":             issueAbout("prompts|nextCursor"),
	"prompts/get":              issueAbout("messages|description"),
	"completion/complete":      issueAbout("completion"),
}

// toolResultIssue matches an issue about a tool's result. Many tools have an argument named content, so only
// what is peculiar to a result's counts.
var toolResultIssue = regexp.MustCompile(strings.Join([]string{
	// "path":["structuredContent"]
	`"path":\["(?:structuredContent|isError|_meta)"`,
	// "path":["content",0,"annotations","priority"]
	`"path":\["content",\d+,"(?:data|mimeType|annotations|resource|icons|_meta)"`,
	// A block that fits no kind is tried as each of them:
	// "values":["image"],"path":["type"],"message":"..."},{"expected":"string","code":"invalid_type","path":["data"]
	`"(?:values":\["image"\]|expected":"image"),"path":\[(?:"content",\d+,)?"type"\].*"(?:mimeType|resource)"\]`,
	// A result may lack its content, so an issue about a missing one is a tool's.
	// "expected":"array","code":"invalid_type","path":["content"],"message":"Invalidinput:expectedarray,receivedstring"
	`"path":\["content"\],"message":"(?:Invalidinput:e|E)xpectedarray,received(?:null|string|object|number|boolean)"`,
}, "|"))

// issuesIn returns the list of Zod's issues that an error is, without white space, or "".
func issuesIn(text string) string {
	if !strings.Contains(text, `"path"`) {
		return ""
	}
	compact := strings.Join(strings.Fields(text), "")
	if !issueList.MatchString(compact) {
		return ""
	}
	return compact
}

// rejectsResultOf reports whether the error is the client's rejection of a result of this method. A host's history
// names no method for a tool's call.
func (err *Error) rejectsResultOf(method string) bool {
	issues := issuesIn(err.text)
	if method == "" || method == "tools/call" {
		return toolResultIssue.MatchString(issues)
	}
	pattern, isKnown := resultIssues[method]
	return isKnown && pattern.MatchString(issues)
}

// ForMethod returns what the error is for a call of this method.
func (err *Error) ForMethod(method string) Error {
	if err.rejectsResultOf(method) {
		return Malformed
	}
	return *err
}
