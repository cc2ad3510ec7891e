package report

import (
	"cmp"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/echo"
	"mcpaudit/internal/redact"
)

// ByFile is the value of [Options.By] that groups requests by the file that they start in, of whatever format.
const ByFile = "file"

// redactor applies a policy to the values that requests repeat, and remembers its results.
// Redacting an endpoint costs more than all else that goes into a finding.
type redactor struct {
	policy redact.Policy
	by     string
	text   func(string) string
	// hosts are those that it has hidden.
	hosts    redact.Hosts
	sessions echo.Recent
	// inPaths are the sessions that a source is named after.
	inPaths redact.Sessions

	// searched are the values that were last searched for other requests' sessions, and otherSession is one that they hold.
	searched     [8]string
	otherSession capture.Secret

	latestEndpoint              string
	latestPath, latestPathShown string
}

func newRedactor(policy redact.Policy, by string) *redactor {
	return &redactor{policy: policy, by: by, text: remembering(policy.Text)}
}

// parties is who asked what of whom, as captured or as shown.
type parties struct {
	endpoint, label, method, name string
	client, server, agent         string
	protocol, group               string
	// session is set only where it is part of one of the others.
	session capture.Secret
	// neutralEndpoint is shown without the server's own words, which not every source knows.
	neutralEndpoint string
}

// learn notes a request's session and host, which other values may repeat.
func (x *redactor) learn(r *analyze.Request) {
	if !x.policy.Reveal {
		x.sessions.Add(r.Session)
		x.inPaths.Learn(r.Session, r.Sent.Source.Path)
	}
	if x.policy.HideHosts && r.Endpoint != x.latestEndpoint {
		x.latestEndpoint = r.Endpoint
		x.hosts.Learn(r.Endpoint)
	}
}

func (x *redactor) capturedParties(r *analyze.Request) parties {
	raw := parties{
		endpoint: r.Endpoint, label: r.Lane.Server, method: r.Method, name: r.Name,
		client: r.Client, server: r.Server, agent: r.UserAgent,
		protocol: r.Protocol, group: x.capturedGroup(r),
	}
	values := [...]string{raw.endpoint, raw.label, raw.method, raw.name, raw.client, raw.server, raw.agent, raw.group}
	for _, value := range values {
		if echo.HoldsSession(value, r.Session) {
			raw.session = r.Session
			return raw
		}
	}
	// The request may have lost its session's header, or have renewed the session.
	if values != x.searched {
		x.searched = values
		x.otherSession = x.sessions.Within(values[:]...)
	}
	raw.session = x.otherSession
	return raw
}

// shown returns the parties as a report may show them. The endpoint is the label where there is no URL.
func (x *redactor) shown(raw parties) parties {
	return shownParties(redaction{policy: x.policy, by: x.by, raw: raw})
}

// redaction is all that decides how parties are shown.
type redaction struct {
	policy redact.Policy
	by     string
	raw    parties
}

// shownParties serves every Builder, since each file has its own and most files name the same parties.
var shownParties = remembering(redaction.apply)

func (r redaction) apply() parties {
	raw := r.raw
	p := r.policy.Knowing(raw.session)
	shown := parties{
		label:    p.Label(raw.label),
		method:   p.Name(raw.method),
		name:     p.NameFor(raw.method, raw.name),
		client:   p.Peer(raw.client),
		server:   p.Peer(raw.server),
		agent:    p.UserAgent(raw.agent),
		protocol: p.Protocol(raw.protocol),
		group:    p.Group(r.by, raw.group),
	}
	if r.by == ByFile {
		shown.group = p.Path(raw.group)
	}
	shown.endpoint = cmp.Or(p.EndpointOf(raw.endpoint, shown.server), shown.label)
	shown.neutralEndpoint = shown.endpoint
	if shown.server != "" {
		shown.neutralEndpoint = cmp.Or(p.Endpoint(raw.endpoint), shown.label)
	}
	return shown
}

// path remembers only the latest, since a source's findings come together.
func (x *redactor) path(path string) string {
	if path != x.latestPath {
		x.latestPath, x.latestPathShown = path, x.policy.Path(path)
	}
	return x.latestPathShown
}

func (x *redactor) capturedGroup(r *analyze.Request) string {
	switch x.by {
	case "":
		return ""
	case ByFile:
		part, _ := r.Sent.Record()
		return r.Sent.Source.Where(part, 0)
	}
	return r.Group
}
