package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/redact"
	"mcpaudit/internal/wire"
)

// filter picks the requests that are listed and counted. A request must match
// every flag, and one of the values of a flag that is repeated.
type filter struct {
	since, until                             string
	endpoints, sessions, ids, methods, tools []string
	// from and to are since and until as parsed. Both ends are included.
	from, to time.Time
	// untimed counts the requests that were left out only for having no time.
	untimed atomic.Int64
}

func (f *filter) declare(flags *pflag.FlagSet) {
	flags.StringVar(&f.since, "since", "", "only requests sent at this `time` or later")
	flags.StringVar(&f.until, "until", "", "only requests sent at this `time` or earlier")
	flags.StringArrayVar(&f.endpoints, "endpoint", nil, "only requests whose URL or server name holds this `text`")
	flags.StringArrayVar(&f.sessions, "session", nil, "only requests of this session `id`, raw or hashed")
	flags.StringArrayVar(&f.ids, "id", nil, "only requests with this JSON-RPC `id`")
	flags.StringArrayVar(&f.methods, "method", nil, "only requests of this `method`")
	flags.StringArrayVar(&f.tools, "tool", nil, "only calls of the tool with this `name`")
}

func (f *filter) resolve(zone *time.Location) (err error) {
	if f.from, err = parseBound(f.since, "00:00:00", zone); err != nil {
		return fmt.Errorf("--since: %w", err)
	}
	if f.to, err = parseBound(f.until, "23:59:59.999999999", zone); err != nil {
		return fmt.Errorf("--until: %w", err)
	}
	if f.until != "" && f.to.Before(f.from) {
		return errors.New("--until is before --since")
	}
	for i, endpoint := range f.endpoints {
		if strings.Contains(endpoint, "://") {
			endpoint = wire.Endpoint(endpoint)
		}
		f.endpoints[i] = strings.ToLower(endpoint)
	}
	return nil
}

// parseBound reads a time, or a date at the given time of day.
func parseBound(text, timeOfDay string, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	parser := clock.Parser{Zone: zone}
	for _, spelled := range []string{text + " " + timeOfDay, text, text + ":00"} {
		if t, err := parser.Parse(spelled); err == nil {
			return t, nil
		} else if errors.Is(err, clock.ErrAmbiguous) {
			return t, err
		}
	}
	return time.Time{}, errors.New("use a date or a time, such as 2026-12-25, '2026-12-25 17:50' or 2026-12-25T17:50:01Z")
}

// active reports whether any flag was given.
func (f *filter) active() bool {
	return f.since != "" || f.until != "" || len(f.endpoints)+len(f.sessions)+len(f.ids)+len(f.methods)+len(f.tools) > 0
}

// keeps reports whether r passes. It is safe for concurrent use.
func (f *filter) keeps(r *analyze.Request) bool {
	return anyOrNone(f.methods, func(method string) bool { return method == r.Method }) &&
		anyOrNone(f.tools, func(tool string) bool { return tool == r.Name }) &&
		anyOrNone(f.ids, func(id string) bool { return isID(id, r.ID) }) &&
		anyOrNone(f.sessions, func(session string) bool { return isSession(session, r.Session) }) &&
		anyOrNone(f.endpoints, func(text string) bool { return isEndpoint(text, r) }) &&
		f.inPeriod(r)
}

func anyOrNone(values []string, match func(string) bool) bool {
	return len(values) == 0 || slices.ContainsFunc(values, match)
}

// isID takes 3 for both 3 and "3", and "3" for the string alone.
func isID(text string, id capture.ID) bool {
	return id.Known() && (text == id.Text() || id.IsString() && text == `"`+id.Text()+`"`)
}

// shownHash is the length of a session's hash in the text report.
const shownHash = 8

func isSession(text string, session capture.Secret) bool {
	hash := session.Hash()
	return hash != "" && (capture.Secret(text).Hash() == hash || len(text) >= shownHash && strings.HasPrefix(hash, strings.ToLower(text)))
}

// isEndpoint also takes an endpoint as a report shows it.
func isEndpoint(text string, r *analyze.Request) bool {
	holds := func(name string) bool { return strings.Contains(strings.ToLower(name), text) }
	return holds(r.Endpoint) || holds(r.Lane.Server) || holds(redact.Policy{}.Endpoint(r.Endpoint))
}

func (f *filter) inPeriod(r *analyze.Request) bool {
	if f.since == "" && f.until == "" {
		return true
	}
	sent := r.Sent.Time
	if sent.Nano == 0 {
		f.untimed.Add(1)
		return false
	}
	// Reports show milliseconds, and a time copied from one must match.
	at := time.Unix(0, sent.Nano)
	return !at.Before(f.from) && (f.until == "" || !at.Truncate(time.Millisecond).After(f.to))
}
