package catalog

import "testing"

func TestATextThatIsCutShort(t *testing.T) {
	const class = "mcp.shared.exceptions.McpError: "
	for text, want := range map[string]Fact{
		class + "Timed out while waiting for response to ClientR>":   TimedOut,
		class + "Timed out while waiting for response to ClientRe":   TimedOut,
		class + "Timed out while waiting for response to":            TimedOut,
		class + "Timed out while waiting for…":                       TimedOut,
		class + "Timed out while wai":                                TimedOut,
		class + "Timed out while waiting for ":                       TimedOut,
		class + "Connection clo>":                                    Closed,
		"MCPError: Connection clo":                                   Closed,
		"MCPError: Request 'tools/call' tim":                         TimedOut,
		"MCPError: SSE stream ended without a res":                   LegEnded,
		"McpError: MCP error -32000: Connection clo>":                Closed,
		"lookup failed: Timed out while waiting for response to Cli": TimedOut,
		class + "Timed out":                                          Answered,
		class + "Timed out while waiting":                            Answered,
		class + "Timed out while waiting for the database":           Answered,
		class + "query failed: Timed out while wai":                  Answered,
		"Timed out while waiting for response":                       0,
		"redis: Timed out while wai":                                 0,
	} {
		// The sample's limit is not this error's.
		if got, _ := Read(text); got.Fact != want || got.Wait != 0 {
			t.Errorf("%q: got %v after %v, want %v", text, got.Fact, got.Wait, want)
		}
	}
}
