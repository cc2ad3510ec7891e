package phrase

import "regexp"

var known = regexp.MustCompile(`(McpError: )?MCP error -32001: Request timed out|SdkError: Request timed out|Request timed out|` +
	`context deadline exceeded|context canceled|AbortError: This operation was aborted|net::ERR_CONNECTION_(RESET|REFUSED)|net::ERR_ABORTED|Session not found`)

// Known returns the part of text that is a known message, or "".
func Known(text string) string { return known.FindString(text) }
