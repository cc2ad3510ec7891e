package acceptance

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Data moves one way: readers, evidence, ownership, rules, reports.
func TestImportDirection(t *testing.T) {
	allowed := map[string][]string{
		"capture": nil,
		"har":     {"capture"},
		"logs":    {"capture"},
		"pcap":    {"capture"},
		"analyze": {"capture"},
		"rules":   {"capture", "analyze"},
		"report":  {"capture", "analyze", "rules"},
	}
	// Packages that open files or connections, or run commands, are for the command line alone.
	outer := []string{"internal/cli", "internal/source", "internal/record", "internal/bundle"}
	for layer, below := range allowed {
		out, err := exec.Command("go", "list", "-deps", "mcpaudit/"+layer).Output()
		if err != nil {
			t.Fatal(err)
		}
		for dep := range strings.FieldsSeq(string(out)) {
			dep, ours := strings.CutPrefix(dep, "mcpaudit/")
			helper := strings.HasPrefix(dep, "internal/") && !slices.Contains(outer, dep) && layer != "capture"
			if ours && dep != layer && !helper && !slices.Contains(below, dep) {
				t.Errorf("%s depends on %s", layer, dep)
			}
		}
	}
}
