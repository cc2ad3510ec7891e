// Package limit holds the default limits on input that readers share.
package limit

// Record is the size in bytes of the largest HAR entry, log line or SSE event.
// The largest MCP results are a few megabytes of base64.
const Record = 64 << 20

// Text is the number of bytes kept of an error message or a reason.
const Text = 4096
