package errortext

import (
	"regexp"
	"strings"
)

// Source code and manuals quote errors that nobody has had. Each pattern here must end right at the error, and none
// may fit a report such as "I get `MCP error -32001: Request timed out`", which is a failure.

// quoteStart is what may stand between the words that lead to an error and its known text.
const quoteStart = `[rfb]?\\?["'\x60/*“]+(?:[\w.]*(?:Error|Exception): )?`

var mentionPatterns = []string{
	// if (err.message.includes("MCP error -32001: Request timed out")) {
	// strings.Contains(err.Error(), "request terminated without response")
	`(?:\.(?:includes|[sS]tarts[wW]ith|[eE]nds[wW]ith|indexOf|match|contains|to(?:Throw|Contain|Match|Be|Equal)\w*)\(|` +
		`\b(?:strings|assert|require)\.\w+\(.*, |\bmatch=)` + quoteStart,
	// throw new Error("MCP error -32000: Connection closed");
	`(?:\b(?:new|raise) [\w.]+|\berrors\.New|\bfmt\.Errorf)\((?:[^()"']*, )?` + quoteStart,
	// if "Timed out while waiting for response to" in str(e):
	// const TIMEOUT = "MCP error -32001: Request timed out";
	`^\s*(?:(?:if|elif|case) (?:.*[=!]= )?|(?:export )?(?:const|let|var) \w+ = )` + quoteStart,
	// {"command":["rg","-n","MCP error -32001: Request timed out","src"]}
	`\b(?:rg|[ez]?grep)\b[^|;:]{0,40}` + quoteStart,
	// // The SDK then throws MCP error -32001: Request timed out.
	`^\s*(?://|/\*\*?) .*`,
	// If you see `MCP error -32001: Request timed out`, raise the limit.
	// A long call may fail with "MCP error -32001: Request timed out".
	`(?i:\b(?:(?:if|when) you|may|might|can) (?:see|get|hit|encounter|receive|fail with|throw|raise)|\bsuch as|\be\.g\.,?)` +
		`(?: (?:an?|the))?(?: error)?(?: like)? (?:` + quoteStart + `|\w*Error: )?`,
}

var mention = regexp.MustCompile(`(?:` + strings.Join(mentionPatterns, "|") + `)$`)

// isMentioned reports whether the text before an error shows that the error is only spoken of.
func isMentioned(before string) bool {
	const reach = 200
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return len(line) <= reach && mention.MatchString(line)
}
