package rules

import (
	"mcpaudit/analyze"
	"mcpaudit/capture"
)

// fit is how well a statement agrees with the evidence. The fit of "a and b" is
// min(a, b), and that of "a or b" is max(a, b).
type fit uint8

const (
	ruledOut fit = iota
	// unseen is for what nothing suggests, and only hidden evidence could show.
	unseen
	unlikely
	possible
	likely
	shown
)

func when(condition bool, f fit) fit {
	if condition {
		return f
	}
	return ruledOut
}

// atMost caps a fit under a condition, and is neutral in min otherwise.
func atMost(condition bool, f fit) fit {
	if condition {
		return f
	}
	return shown
}

func tied(tie analyze.Tie) fit {
	switch tie {
	case analyze.Sole:
		return likely
	case analyze.Shared:
		return possible
	}
	return shown
}

// before is the fit of "a came before b". Where the two may overlap, it leans
// to the side on which most of their ranges lie.
func before(a, b analyze.Mark) fit {
	switch {
	case a.Before(b):
		return shown
	case b.Before(a):
		return ruledOut
	case a.Time.Until == capture.Forever || b.Time.Until == capture.Forever || a.Time.Nano == 0 || b.Time.Nano == 0:
		return possible
	case middle(a.Time) < middle(b.Time):
		return likely
	}
	return unlikely
}

func middle(t capture.Time) int64 { return t.Nano + (t.Latest()-t.Nano)/2 }
