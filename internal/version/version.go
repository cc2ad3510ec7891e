// Package version says which build of mcpaudit this is.
package version

import (
	"cmp"
	"runtime/debug"
)

// A release sets these with the linker's -X flag. Other builds rely on what Go stamps.
var number, commit string

// development is the version of a build that has none.
const development = "devel"

// Number returns the version, such as v1.2.0.
func Number() string {
	if info, ok := debug.ReadBuildInfo(); ok && number == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, development)
	}
	return cmp.Or(number, development)
}

// Commit returns the revision that was built, or "unknown".
func Commit() string {
	if info, ok := debug.ReadBuildInfo(); ok && commit == "" {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return setting.Value
			}
		}
	}
	return cmp.Or(commit, "unknown")
}
