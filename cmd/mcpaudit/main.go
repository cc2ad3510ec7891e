// Mcpaudit says why MCP requests got stuck, from the captures and logs of an incident.
package main

import (
	"os"

	"mcpaudit/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
