package shell

import "testing"

func TestQuote(t *testing.T) {
	for text, want := range map[string]string{
		"logs/app-2.log": "logs/app-2.log",
		"":               "''",
		"a b;$(id)":      "'a b;$(id)'",
		`it's\`:          `'it'"'"'s'\\''`,
	} {
		if got := Quote(text); got != want {
			t.Errorf("Quote(%q) = %s, want %s", text, got, want)
		}
	}
}
