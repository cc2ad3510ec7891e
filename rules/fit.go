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
	// ifHidden is for what nothing suggests, and only hidden evidence could show.
	ifHidden
	unlikely
	possible
	likely
	shown
)

func (f fit) String() string {
	return [...]string{"ruled out", "only if hidden", "unlikely", "possible", "likely", "shown"}[f]
}

// when returns f if the condition holds, and otherwise rules the statement out.
func when(condition bool, f fit) fit {
	if condition {
		return f
	}
	return ruledOut
}

// atMost is a term of min that caps a fit at limit while the condition holds. The
// reason restates the condition, and is what [Trace] prints.
func (f *facts) atMost(limit fit, condition bool, reason string) fit {
	if !condition {
		return shown
	}
	if f.caps != nil {
		*f.caps = append(*f.caps, "at most "+limit.String()+": "+reason)
	}
	return limit
}

// tied is the fit of "this evidence is the request's".
func tied(tie capture.Tie) fit {
	switch tie {
	case capture.BestFit:
		return likely
	case capture.Shared:
		return possible
	}
	return shown
}

// before is the fit of "a came before b". Where the two may overlap, it leans
// to the side on which most of their ranges lie.
func before(a, b analyze.Stamp) fit {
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
