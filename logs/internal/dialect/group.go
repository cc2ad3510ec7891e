package dialect

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"mcpaudit/internal/limit"
	"mcpaudit/logs/internal/lines"
)

// The values of [Log.GroupBy] that need not be a field of the line.
const (
	GroupByFile = "file"
	GroupByPod  = "pod"
)

// groups remembers the group of a process's latest lines, since a reader may state a request some lines later.
type groups struct{ changes []groupChange }

type groupChange struct {
	line  int
	value string
}

const maxGroupChanges = 1 << 12

func (g *groups) set(line int, value string) {
	if n := len(g.changes); n > 0 && g.changes[n-1].value == value {
		return
	}
	if len(g.changes) == 2*maxGroupChanges {
		g.changes = slices.Delete(g.changes, 0, maxGroupChanges)
	}
	g.changes = append(g.changes, groupChange{line, strings.Clone(value[:min(len(value), limit.Text)])})
}

// of returns the group of a line.
func (g *groups) of(line int) string {
	for _, change := range slices.Backward(g.changes) {
		if change.line <= line {
			return change.value
		}
	}
	return ""
}

// /var/log/pods/prod_agent-7d9f8b6c5-x2k4p_0b1c2d3e-1f2e-4c3d-9a8b-0123456789ab/agent/0.log
// /var/log/containers/agent-7d9f8b6c5-x2k4p_prod_agent-<64 hex digits>.log
var kubeletPath = regexp.MustCompile(`(?:^|[/\\!])(?:[a-z\d-]+_([a-z\d.-]+)_[\da-f-]{32,36}[/\\]|` +
	`([a-z\d.-]+)_[a-z\d-]+_[a-z\d-]+-[\da-f]{64}\.log)`)

// groupOf returns the value by which the user has asked to group the requests of a line.
func (l *Log) groupOf(line *lines.Line) string {
	switch l.GroupBy {
	case GroupByFile:
		return l.Path
	case GroupByPod:
		// In Kubernetes a host's name is its pod's.
		return cmp.Or(fieldOf(line, "pod"), line.WrapperGroup, l.podOfPath(), fieldOf(line, "hostname"))
	}
	if payloadPath.MatchString(l.GroupBy) {
		return ""
	}
	return cmp.Or(fieldOf(line, l.GroupBy), line.WrapperGroup)
}

func (l *Log) podOfPath() string {
	if l.pod.path != l.Path {
		l.pod.path = l.Path
		l.pod.name = ""
		if m := kubeletPath.FindStringSubmatch(l.Path); m != nil {
			l.pod.name = m[1] + m[2]
		}
	}
	return l.pod.name
}
