package eventlog

import (
	"slices"
	"strings"

	"mcpaudit/logs/internal/dialect"
)

const (
	// alwaysShown follows from the requests and from the transport's errors, which every logger has.
	alwaysShown = dialect.Protocol | dialect.OpenLegs | dialect.Cancels | dialect.Invalid | dialect.Strays |
		dialect.Aborts | dialect.Resumption | dialect.Unfinished | dialect.EventNames
	// declarable depends on the kinds of event that a log holds or declares.
	declarable = dialect.Answers | dialect.GiveUps | dialect.Progress | dialect.Headers | dialect.Accepted |
		dialect.Failures | dialect.CleanEnds | dialect.Breaks | dialect.Deletes | dialect.ServerRequests
)

// coverage is the kinds of event that a log holds or declares.
type coverage struct {
	kinds []string
	// settles says that "settled" is among them, and callFailed that some call has settled with an error.
	settles, callFailed bool
	// unnamedBreak says that a stream broke without an id, and namesBreaks that the logger would have given one.
	unnamedBreak, namesBreaks bool
}

// maxKinds is well above the kinds that there are.
const maxKinds = 64

func (c *coverage) add(kind string) {
	if !c.has(kind) && len(c.kinds) < maxKinds {
		c.kinds = append(c.kinds, strings.Clone(kind))
		c.settles = c.settles || kind == "settled"
	}
}

func (c *coverage) has(kind string) bool { return slices.Contains(c.kinds, kind) }

// advisedKinds are the kinds that a log should have, with what each shows by itself.
var advisedKinds = []struct {
	name  string
	shows dialect.Shows
}{
	{"headers", dialect.Headers | dialect.Accepted | dialect.Failures},
	{"leg_end", dialect.CleanEnds | dialect.Breaks},
	{"session_delete", dialect.Deletes},
	{"progress", dialect.Progress},
	{"settled", dialect.GiveUps},
}

// shows returns what the log shows beyond [alwaysShown], and advice that names the kinds that it lacks.
func (c *coverage) shows() (shows dialect.Shows, advice string) {
	var missing []string
	for _, kind := range advisedKinds {
		if c.has(kind.name) {
			shows |= kind.shows
		} else {
			missing = append(missing, kind.name)
		}
	}
	if len(missing) > 0 {
		advice = "Log these events too: " + strings.Join(missing, ", ") + "."
	}
	if c.unnamedBreak && !c.namesBreaks {
		shows &^= dialect.Breaks
	}
	// How a call settled shows its answer too, but an error may be the server's or the transport's.
	if c.has("response") || (c.has("settled") && !c.callFailed) {
		shows |= dialect.Answers
	}
	if c.has("server_request") {
		shows |= dialect.ServerRequests
	}
	if c.has("cancel") {
		shows |= dialect.GiveUps
	}
	return shows, advice
}
