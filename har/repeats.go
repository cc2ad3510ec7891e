package har

import (
	"hash/maphash"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/recent"
)

// repeats finds the entries that a file has twice, as when two exports that overlap were merged.
type repeats struct {
	seen  recent.Set
	count int
}

var seed = maphash.MakeSeed()

// exchangeIdentity returns a hash of what is known of an exchange from its start, and so is the same in every
// export. It is 0 for an entry without a start.
func (e *entry) exchangeIdentity() uint64 {
	if e.started == "" {
		return 0
	}
	type key struct {
		started, verb, url, session, address, lastEventID, agent, trace, cookie string
		credential                                                              capture.Fingerprint
		sent                                                                    uint64
	}
	h := &e.request.Header
	return maphash.Comparable(seed, key{
		started: e.started, verb: e.request.Verb, url: e.request.URL, session: h.Session, address: e.request.Address,
		lastEventID: h.LastEventID, agent: h.Agent, trace: h.Trace(), credential: h.Credential, cookie: h.Cookie,
		sent: maphash.Bytes(seed, e.postData.quoted) ^ maphash.String(seed, e.postData.file),
	})
}

// identity returns a hash that is the same only for copies of an entry, or 0 for one without a start. Two
// exchanges that are alike in all of this are alike in their verdicts too.
func (e *entry) identity() uint64 {
	if e.exchange == 0 {
		return 0
	}
	type key struct {
		failure                      string
		length                       time.Duration
		status, listed               int
		exchange, received, evidence uint64
	}
	return maphash.Comparable(seed, key{
		exchange: e.exchange, failure: e.failure, length: e.time.Duration, status: e.status, listed: len(e.listed),
		received: maphash.Bytes(seed, e.content.quoted) ^ maphash.String(seed, e.header.Session),
		evidence: maphash.Bytes(seed, e.evidence),
	})
}

// expect prepares for the entries that come next.
func (r *repeats) expect(entries []entry) {
	for i := range entries {
		r.seen.Expect(entries[i].hash)
	}
}

// add reports whether an entry was there already.
func (r *repeats) add(identity uint64) bool {
	isRepeat := identity != 0 && r.seen.Add(identity)
	if isRepeat {
		r.count++
	}
	return isRepeat
}
