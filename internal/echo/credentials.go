package echo

import (
	"maps"
	"slices"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// An exchange masks its own credentials. A name or an id can also repeat one that only other exchanges carry, as
// where a client names itself after its key, and sends the key once it has been challenged.

// These bound the memory and the final search. Past them, only an exchange's own credentials are masked.
const (
	maxCarriers = 1024
	maxValues   = 16 << 10
)

// Credentials finds the credentials of a source in the values of all of its events. The zero value is empty.
type Credentials struct {
	// secrets are those of each request that differs from the earlier ones.
	secrets valueSet
	seen    map[carrier]bool
	// names are few. Each request may have a new id, so those are counted apart.
	names, ids valueSet
}

// carrier is what a request's credentials are known by.
type carrier struct {
	url, cookie string
	header      capture.Fingerprint
}

type valueSet map[string]bool

func (s *valueSet) add(value string) {
	if value == "" || len(*s) >= maxValues || (*s)[value] {
		return
	}
	if *s == nil {
		*s = valueSet{}
	}
	(*s)[strings.Clone(value)] = true
}

// AddRequest notes the credentials of a request.
func (c *Credentials) AddRequest(r *wire.Request) {
	from := carrier{url: r.URL, cookie: r.Header.Cookie, header: r.Header.Credential}
	if len(c.seen) >= maxCarriers || c.seen[from] {
		return
	}
	if c.seen == nil {
		c.seen = map[carrier]bool{}
	}
	c.seen[from] = true
	var ofRequest wire.Credentials
	ofRequest.SetRequest(r)
	for _, secret := range ofRequest.Values() {
		c.secrets.add(secret)
	}
}

// Watch returns a function that notes the values of each event, and gives it to emit.
func (c *Credentials) Watch(emit func(capture.Event)) func(capture.Event) {
	return func(e capture.Event) {
		c.names.add(e.Name)
		c.names.add(e.Peer)
		c.names.add(e.Agent)
		c.ids.add(e.Trace)
		if e.ID.IsString() {
			c.ids.add(string(e.ID))
		}
		emit(e)
	}
}

// Found returns the values that hold a credential, as [capture.Source.Echoes] has them.
func (c *Credentials) Found() (masked map[string]string) {
	values := slices.AppendSeq(slices.Collect(maps.Keys(c.names)), maps.Keys(c.ids))
	masker := wire.CredentialMasker(slices.Collect(maps.Keys(c.secrets)))
	for _, value := range values {
		shown := masker.Replace(value)
		if shown == value {
			continue
		}
		if masked == nil {
			masked = map[string]string{}
		}
		masked[value] = shown
	}
	return masked
}

// Replace gives the values of an event the forms that [Credentials.Found] has for them.
func Replace(e *capture.Event, masked map[string]string) {
	for _, value := range [...]*string{&e.Name, &e.Peer, &e.Agent, &e.Trace, (*string)(&e.ID)} {
		if shown, found := masked[*value]; found {
			*value = shown
		}
	}
}
