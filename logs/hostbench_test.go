package logs

import (
	"fmt"
	"strings"
	"testing"

	"mcpaudit/capture"
)

// BenchmarkHosts reads each dialect's cases, repeated. The speed must not fall as the log grows.
func BenchmarkHosts(b *testing.B) {
	for _, d := range []struct {
		name   string
		format hostFormat
		cases  []hostCase
	}{
		{"Desktop", desktopFormat, desktopCases()},
		{"ClaudeCode", claudeCodeFormat, claudeCodeCases()},
		{"VSCode", editorFormat, vscodeCases()},
		{"Cursor", editorFormat, cursorCases()},
		{"BareJSONRPC", hostPlain, bareCases()},
		{"Snoop", snoopFormat, snoopCases()},
		{"MCPTrace", hostPlain, mcpTraceCases()},
		{"Inspector", inspectorFormat, inspectorNetworkCases()},
		{"OTLP", hostPlain, otlpCases()},
	} {
		var once strings.Builder
		for _, c := range d.cases {
			once.WriteString(c.render(d.format, hostPlain))
		}
		for _, megabytes := range []int{1, 16} {
			b.Run(fmt.Sprintf("%s/%dMB", d.name, megabytes), func(b *testing.B) {
				log := strings.Repeat(once.String(), megabytes<<20/once.Len())
				b.SetBytes(int64(len(log)))
				for b.Loop() {
					if _, err := Read(strings.NewReader(log), Options{}, func(capture.Event) {}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
