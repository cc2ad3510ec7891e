// Mcpaudit says why MCP requests got stuck, from the captures and logs of an incident.
package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"mcpaudit/internal/cli"
)

func main() {
	// A scan's heap is either small and short-lived, or mostly packed evidence that
	// costs the collector nothing to scan. So it is collected early when it is
	// large, and an untouched allocation keeps that from happening all the time
	// when it is small.
	var ballast [48][]byte
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(33)
		// The runtime clears, and so touches, the whole of an allocation that begins on a used page. Pieces bound that.
		for i := range ballast {
			ballast[i] = make([]byte, 1<<20)
		}
	}
	status := cli.Main(os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
	runtime.KeepAlive(ballast)
	os.Exit(status)
}
