package record

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/phrase"
)

// withheld stands for a value that was not written.
const withheld = "redacted"

// censor keeps the credentials of one exchange out of the files. Headers and
// URLs go by an allow-list. A body is kept, less the ids of its events, the URL
// of an endpoint event, and each echo of a credential of the same exchange.
type censor struct {
	off bool
	// stream says that the response is an event stream.
	stream  bool
	secrets [][]byte
	// held is the end of the body so far, which may be the start of a secret.
	held    []byte
	midLine bool
}

var (
	credentialHeader = regexp.MustCompile(`(?i)^(authorization|.*(token|key|secret|cookie|session|passw|credential|signature|-auth|jwt).*|last-event-id)$`)
	credentialWord   = regexp.MustCompile(`[^\s,;="]+`)
)

// Shorter values are too likely to be ordinary words of a body.
const minSecret = 8

// These bound the work done on each chunk, and keep a jar of cookies from
// crowding out a token.
const (
	maxSecrets        = 256
	maxWordsPerHeader = 32
)

// know keeps the longest first, since one secret can be a part of another.
func (c *censor) know(secret string) {
	if len(secret) >= minSecret && len(c.secrets) < maxSecrets {
		at, _ := slices.BinarySearchFunc(c.secrets, len(secret), func(known []byte, size int) int { return size - len(known) })
		c.secrets = slices.Insert(c.secrets, at, []byte(secret))
	}
}

// learn notes the credentials in a message. Its URL may be nil.
func (c *censor) learn(u *url.URL, header http.Header) {
	if c.off {
		return
	}
	if u != nil {
		c.learnURL(u)
	}
	if user, password, ok := (&http.Request{Header: header}).BasicAuth(); ok {
		// Some servers take an API key as the user, with no password.
		c.know(cmp.Or(password, user))
	}
	for name, values := range header {
		if credentialHeader.MatchString(name) {
			for _, word := range credentialWord.FindAllString(strings.Join(values, " "), maxWordsPerHeader) {
				c.know(word)
			}
		}
	}
}

func (c *censor) learnURL(u *url.URL) {
	_, hidden := maskPath(u.EscapedPath())
	for _, segment := range hidden {
		c.know(segment)
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		_, value := splitParameter(pair)
		c.know(value)
		if plain, err := url.QueryUnescape(value); err == nil && plain != value {
			c.know(plain)
		}
	}
}

// text removes the known secrets, and does not change its argument.
func (c *censor) text(data []byte) []byte {
	for _, secret := range c.secrets {
		if bytes.Contains(data, secret) {
			data = bytes.ReplaceAll(data, secret, []byte(withheld))
		}
	}
	return data
}

// event censors evidence. Its text is part of a body, and kept where that is.
func (c *censor) event(e *capture.Event, keepsBody bool) {
	if c.off {
		return
	}
	if e.Kind == capture.KindEndpoint {
		c.know(string(e.Session))
	}
	e.Session, e.EventID, e.Route = hashed(e.Session), hashed(e.EventID), hashed(e.Route)
	if e.URL != "" {
		e.URL = maskURL(e.URL)
	}
	if e.Text != "" {
		e.Means, e.Text = phrase.Meaning(e), string(c.text([]byte(e.Text)))
		if !keepsBody && e.End != capture.EndError {
			e.Text = ""
		}
	}
}

func hashed(secret capture.Secret) capture.Secret { return capture.Hashed(secret.Hash()) }

// maxSecret is the length past which a secret split between chunks is missed.
const maxSecret = 8 << 10

// body takes the next bytes of the response, and returns those that can be
// written now. It holds back the end of an unfinished line.
func (c *censor) body(data []byte, last bool) []byte {
	if c.off {
		return data
	}
	c.held = append(c.held, data...)
	var out []byte
	rest := c.held
	for len(rest) > 0 {
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			break
		}
		out = append(append(out, c.line(rest[:end])...), rest[end])
		rest, c.midLine = rest[end+1:], false
	}
	switch {
	case last:
		out, rest = append(out, c.line(rest)...), nil
	case len(rest) > 2*maxSecret:
		line := c.line(rest)
		keep := max(len(line)-maxSecret, 0)
		out, rest, c.midLine = append(out, line[:keep]...), line[keep:], true
	}
	c.held = append(c.held[:0], rest...)
	return out
}

var (
	idField  = regexp.MustCompile(`^(\x{FEFF}?id: ?)(.+)$`)
	urlField = regexp.MustCompile(`^(\x{FEFF}?data: *)([^\s"{\[/?]*[/?][^\s"]*)\s*$`)
)

func (c *censor) line(line []byte) []byte {
	if c.stream && !c.midLine {
		if m := idField.FindSubmatch(line); m != nil {
			return slices.Concat(m[1], []byte(hashed(capture.Secret(m[2]))))
		}
		if m := urlField.FindSubmatch(line); m != nil {
			line = slices.Concat(m[1], []byte(maskURL(string(m[2]))))
		}
	}
	return c.text(line)
}
