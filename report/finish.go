package report

import (
	"cmp"
	"slices"
	"strings"

	"mcpaudit/internal/pattern"
	"mcpaudit/internal/redact"
	"mcpaudit/report/internal/packed"
	"mcpaudit/report/internal/words"
)

// Finish applies the options that need the whole report: it narrows the list, numbers
// hidden hosts, and compares with a baseline. Call it once, after the last [Merge].
//
// A report that lacks some of its shards keeps its hosts hashed, so that it can still be merged,
// unless it is [Options.Final].
func (r *Report) Finish(opts Options) {
	r.entries = slices.DeleteFunc(r.entries, func(e entry) bool { return !opts.lists(e.class, e.cause) })
	if len(opts.Causes) > 0 {
		r.OnlyCauses = sortedSet(opts.Causes)
	}
	r.latestFirst = opts.LatestFirst
	r.settle()

	r.maskSessionsInPaths()
	if opts.RedactHosts || r.Hosts != HostsShown {
		r.hideHosts()
	}
	r.nameEndpointsAlike()
	if opts.Baseline != nil {
		r.Baseline = r.compare(opts.Baseline)
	}
	awaitsMerge := len(r.Shards) > 0 && !opts.Final
	if r.Hosts != HostsShown && !awaitsMerge {
		r.numberHosts()
	}
}

// Numbering returns what gives the stand-ins in redacted evidence the numbers that they have in the finished report.
func (r *Report) Numbering() *redact.Numbering { return &r.numbering }

// ShownPath returns the path of an input as the finished report shows it.
func (r *Report) ShownPath(path string) string {
	policy := redact.Policy{Reveal: r.Revealed, HideHosts: r.Hosts != HostsShown, Anonymous: true}
	return r.numbering.Apply(policy.Path(path))
}

func (r *Report) maskSessionsInPaths() {
	if r.numbering.Sessions.IsEmpty() {
		return
	}
	masking := sameForAll(words.AsIs)
	masking.path = r.numbering.Sessions.Mask
	r.rewrite(masking)
}

// hideHosts hides the hosts of the reports that were built without [Options.RedactHosts],
// and in all of them the names that only the whole scan shows to be hosts.
func (r *Report) hideHosts() {
	if r.showsSomeHosts {
		for _, row := range rowsOf(r.ledger) {
			r.numbering.Hosts.Learn(row.Endpoint)
		}
		r.rewrite(hidingHosts(r.Revealed))
	}
	r.rewrite(hidingKnown(&r.numbering.Hosts))
	r.Hosts = HostsHashed
	r.showsSomeHosts = false
}

func hidingHosts(revealed bool) rewriter {
	p := redact.Policy{Reveal: revealed, HideHosts: true, Anonymous: true}
	return rewriter{
		endpoint: byKind(p.Endpoint, p.WithoutHosts), name: p.WithoutHosts, text: p.WithoutHosts, path: p.Path,
		group: p.HostInGroup,
	}
}

func hidingKnown(hosts *redact.Hosts) rewriter {
	return rewriter{endpoint: hosts.HideInName, name: hosts.HideInName, text: hosts.Hide, path: hosts.Hide}
}

// byKind changes an endpoint, which is a URL or else a host's label for a server.
func byKind(url, label func(string) string) func(string) string {
	return func(endpoint string) string {
		if strings.Contains(endpoint, "://") {
			return url(endpoint)
		}
		return label(endpoint)
	}
}

// numberHosts leaves nothing in the report from which a guess at a host could be confirmed.
func (r *Report) numberHosts() {
	r.dropFingerprints()
	r.numbering.All = true
	// Numbers go by first use, since the order of the hashes would give a little of them away.
	for _, row := range r.rowsByTime() {
		r.numbering.Apply(row.Endpoint)
	}
	r.rewrite(sameForAll(r.numbering.Apply))
	r.Hosts = HostsNumbered
	if r.Baseline != nil {
		for i := range r.Baseline.Changes {
			change := &r.Baseline.Changes[i]
			change.Key = pattern.Name(r.numbering.Apply(string(change.Key)))
		}
	}
}

func (r *Report) rowsByTime() []*row {
	var rows []*row
	for _, row := range rowsOf(r.ledger) {
		rows = append(rows, row)
	}
	slices.SortStableFunc(rows, func(a, b *row) int { return cmp.Compare(a.First, b.First) })
	return rows
}

// dropFingerprints settles for good which source counts each request. A fingerprint is a hash of its host too.
func (r *Report) dropFingerprints() {
	var packer packed.Packer[Request]
	var entries []entry
	for _, e := range r.withoutCopies() {
		f := r.unpack(e)
		f.Fingerprint = nil
		entries = append(entries, newEntry(f, &packer))
	}
	ledger := cloneLedger(r.ledger)
	for place, row := range rowsOf(ledger) {
		count := r.copies.count(place, row)
		row.Copies += row.Count - count
		row.Count = count
		row.Fingerprints, row.Times = nil, nil
	}
	r.entries, r.ledger = entries, ledger
	r.settle()
}

// nameEndpointsAlike gives an endpoint one name. A path shows the server's own words only for
// the requests that know the server's name, and its rates would be split between the two forms.
func (r *Report) nameEndpointsAlike() {
	if r.Revealed {
		return
	}
	neutralOf := map[string]string{}
	best := map[string]string{}
	for _, row := range rowsOf(r.ledger) {
		endpoint := row.Endpoint
		if neutralOf[endpoint] != "" || !strings.Contains(endpoint, "://") {
			continue
		}
		neutral := redact.Policy{Anonymous: true}.Endpoint(endpoint)
		neutralOf[endpoint] = neutral
		// A mask starts with a tilde, which sorts after the letters of any word.
		best[neutral] = min(cmp.Or(best[neutral], endpoint), endpoint)
	}
	if len(best) == len(neutralOf) {
		return
	}
	renaming := sameForAll(words.AsIs)
	renaming.endpoint = func(endpoint string) string { return cmp.Or(best[neutralOf[endpoint]], endpoint) }
	r.rewrite(renaming)
}
