package logs

// dialect is one program's way of logging.
type dialect struct {
	name string
	// start returns a reader for one stream. It must be cheap, since every
	// dialect is started for every stream.
	start func(*stream) reader
}

// reader takes the lines of one dialect. It may also be a [finisher].
type reader interface {
	// read reports whether the line is the dialect's, and emits what it says.
	// It sees every line that no dialect before it has taken.
	read(*line) bool
}

// finisher is a reader with something left to do at the end of the log.
type finisher interface{ finish() }

// dialects is tried in order, so a dialect that quotes another comes before it.
var dialects = []dialect{
	{"the mcpaudit event log", newEventLog},
	{mappedName, newMapped},

	// Hosts.
	{"Claude Desktop", newDesktop},
	{"Claude Code", newClaudeCode},
	{"VS Code", newVSCode},
	{"Cursor", newCursor},

	// SDKs, bridges and proxies.
	{"mcp-remote", newRemoteLog},
	{"the Go SDK", newGoLog},
	{nginxAccessName, newNginxAccess},
	{nginxErrorName, newNginxError},
	{nginxCombinedName, newNginxCombined},
	{"the Python SDK", newPythonLog},

	// Traces, with bare JSON-RPC last.
	{"mcpsnoop", newSnoop},
	{"mcp-trace", newMCPTrace},
	{"MCP Inspector", newInspector},
	{"OpenTelemetry", newOTLP},
	{"bare JSON-RPC", newBareLog},
}
