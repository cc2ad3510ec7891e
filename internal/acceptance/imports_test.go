package acceptance

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

// layers lists every package, lowest first. A name that ends in / stands for all packages below it.
// A package may import those of lower layers, and those of its own where nothing below forbids it.
var layers = [][]string{
	{"capture"},
	{
		"internal/atomicfile", "internal/catalog", "internal/clock", "internal/coding", "internal/echo",
		"internal/inflight", "internal/jsonwalk", "internal/limit", "internal/pack", "internal/parallel", "internal/recent",
		"internal/redact", "internal/rotation", "internal/schema", "internal/shell",
		"internal/skeleton", "internal/spool", "internal/sse", "internal/text", "internal/tlspair", "internal/version",
		"internal/wire",
	},
	{"har", "pcap", "pcap/", "logs", "logs/", "internal/opencodedb"},
	{"analyze"},
	{"rules", "internal/stored", "internal/scenario"},
	{"report", "report/", "internal/pattern"},
	{"internal/source", "internal/local"},
	{"."},
	{"internal/bundle", "internal/record", "internal/record/", "internal/replay", "internal/child"},
	{"internal/cli"},
	{"cmd/", "tools/"},
}

// forTests are the packages that only tests use. They may import anything.
var forTests = []string{
	"examples", "internal/acceptance", "internal/live", "internal/nodetest", "internal/verdicttest", "logs/internal/dialecttest",
}

const (
	helperLayer = 1
	readerLayer = 2
	reportLayer = 5
)

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(names []string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			return name == pkg || (strings.HasSuffix(name, "/") && strings.HasPrefix(pkg, name))
		})
	})
}

func isForTests(pkg string) bool {
	return slices.Contains(forTests, pkg) || strings.HasSuffix(pkg, "test")
}

func isDialect(pkg string) bool { return path.Dir(pkg) == "logs/internal/format" }

// whyForbidden returns the rule that an import breaks, or "".
func whyForbidden(pkg, imported string) string {
	layer, importedLayer := layerOf(pkg), layerOf(imported)
	top := func(p string) string { return strings.Split(p, "/")[0] }
	switch {
	case isForTests(imported):
		return "that package is for tests"
	case importedLayer > layer:
		return "data moves one way: readers, evidence, ownership, rules, reports"
	case importedLayer == readerLayer && layer > readerLayer && layer <= reportLayer:
		return "ownership, rules and reports never learn which program wrote a file"
	case importedLayer == readerLayer && layer == readerLayer && top(pkg) != top(imported) && pkg != "internal/opencodedb":
		return "a reader knows no other reader"
	case pkg == "internal/source" && importedLayer > helperLayer:
		return "the walk knows no format"
	case isDialect(imported) && pkg != "logs":
		return "only the list of dialects knows a dialect"
	}
	return ""
}

func TestImportDirection(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "mcpaudit/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		var ours []string
		for name := range strings.FieldsSeq(line) {
			if name == "mcpaudit" {
				ours = append(ours, ".")
			} else if relative, ok := strings.CutPrefix(name, "mcpaudit/"); ok {
				ours = append(ours, relative)
			}
		}
		pkg := ours[0]
		if isForTests(pkg) || strings.HasPrefix(pkg, "examples/") {
			continue
		}
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer", pkg)
			continue
		}
		for _, imported := range ours[1:] {
			if why := whyForbidden(pkg, imported); why != "" {
				t.Errorf("%s imports %s, but %s", pkg, imported, why)
			}
		}
	}
}
