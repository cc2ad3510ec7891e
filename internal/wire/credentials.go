package wire

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"mcpaudit/capture"
)

// Servers and gateways echo credentials, as in X-Request-Id, and a credential can have any form.
// It can only be known from the exchange that carries it, so it is masked here, before it is dropped.

// maskedCredential has no hash, so that a guess at a password cannot be confirmed, and an id
// that holds a token stays the same when the token is renewed.
const maskedCredential = "~credential"

// Shorter values are found in honest names by chance.
const (
	minCredential = 6
	// minUnlabelled is for a cookie or a parameter whose name does not say that it is a credential.
	minUnlabelled = 8
)

// maxCredentials is more than the cookies that a browser sends to one host.
const maxCredentials = 512

// credentialWords end the name of a header, a cookie or a parameter that holds a credential.
var credentialWords = []string{
	"authorization", "auth", "key", "token", "secret", "password", "pass", "pwd", "signature", "sig",
	"jwt", "assertion", "credential", "credentials", "session", "sid", "-pat",
}

// namesCredential reports whether a name, in any case, is one such as X-Goog-Api-Key or access_token.
func namesCredential[Text string | []byte](name Text) bool {
	for _, word := range credentialWords {
		start := len(name) - len(word)
		const lowerCase = 0x20
		if start >= 0 && name[start]|lowerCase == word[0] && strings.EqualFold(string(name[start:]), word) {
			// Clients use a request's own id as this one.
			return !strings.EqualFold(string(name), "idempotency-key")
		}
	}
	return false
}

// Credentials are the secret values of one exchange. The zero value has none.
type Credentials struct {
	values []string
	// from is the request that they are all from, since the next one mostly has the same.
	from carrier
	// inHost is one that the request's host holds, in lower case.
	inHost string
}

// carrier is the part of a request that holds credentials.
type carrier struct{ url, headers, cookie string }

// SetRequest begins an exchange, with the credentials of its request.
func (c *Credentials) SetRequest(r *Request) {
	from := carrier{url: r.URL, headers: r.Header.credentials, cookie: r.Header.Cookie}
	if from == c.from && from != (carrier{}) {
		return
	}
	c.values = c.values[:0]
	c.addURL(r.URL)
	c.AddHeader(&r.Header)
	c.from = from
	c.inHost = c.withinHost(r.URL)
}

// withinHost returns a credential that is part of a URL's subdomain, in lower case, or "". A word
// is there by chance. A tenant's id in the query is no secret, and not every request has that query.
func (c *Credentials) withinHost(address string) string {
	if len(c.values) == 0 {
		return ""
	}
	subdomain := strings.ToLower(subdomainOf(address))
	for _, value := range c.values {
		if len(value) > len(subdomain) || !strings.Contains(subdomain, strings.ToLower(value)) {
			continue
		}
		name, _, isInQuery := strings.Cut(address, "="+value)
		const longestWord = 15
		isWord := len(value) <= longestWord && isSetting(value)
		if !isWord && (!isInQuery || namesCredential(name)) {
			return strings.ToLower(value)
		}
	}
	return ""
}

// subdomainOf returns a.b for https://a.b.example.com/mcp.
func subdomainOf(address string) string {
	_, address = cutUserInfo(address)
	_, host, _ := strings.Cut(Origin(address), "://")
	const labelsOfDomain = 2
	for range labelsOfDomain {
		host = host[:max(0, strings.LastIndexByte(host, '.'))]
	}
	return host
}

// AddHeader adds the credentials among the headers of a request or a response.
func (c *Credentials) AddHeader(h *Header) {
	if h.credentials == "" && h.Cookie == "" {
		return
	}
	for value := range strings.Lines(h.credentials) {
		c.addHeaderValue(strings.TrimSpace(value))
	}
	c.addPairs(h.Cookie, ";")
}

// addHeaderValue takes a bare key, or one after a scheme:
//
//	Bearer 2YotnFZFEjr1zCsicMWpAA
//	Basic YW5uOmh1bnRlcjI=
//	Token token="abc123xyz", nonce="7ypf"
func (c *Credentials) addHeaderValue(value string) {
	scheme, rest, hasScheme := strings.Cut(value, " ")
	if !hasScheme {
		c.add(value)
		return
	}
	c.add(strings.TrimSpace(rest))
	c.addPairs(rest, ",")
	if strings.EqualFold(scheme, "basic") {
		// What does not decode has been added as it is.
		login, _ := base64.StdEncoding.DecodeString(rest)
		c.addLogin(string(login))
	}
}

// addURL adds a URL's user-info and the values of its query.
func (c *Credentials) addURL(address string) {
	userInfo, rest := cutUserInfo(address)
	c.addLogin(userInfo)
	_, query, _ := strings.Cut(rest, "?")
	query, _, _ = strings.Cut(query, "#")
	c.addPairs(query, "&")
}

// addLogin takes ann:hunter2. Some services take a key as the user's name.
func (c *Credentials) addLogin(login string) {
	user, password, _ := strings.Cut(login, ":")
	c.add(password)
	if password == "" || !isSetting(user) {
		c.add(user)
	}
}

// addPairs takes name=value pairs, and bare values.
func (c *Credentials) addPairs(pairs, separator string) {
	if pairs == "" {
		return
	}
	for pair := range strings.SplitSeq(pairs, separator) {
		name, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		value = strings.Trim(value, `"`)
		switch {
		case isSessionParameter(name) && separator == "&":
			// An event holds the session's id, so redaction knows it, and --reveal can show it.
		case value == "" && !isSetting(name):
			c.add(name)
		case namesCredential(name) || !isSetting(value):
			c.add(value)
		}
	}
}

// isSetting reports whether a value is too short or too plain to be a credential. Such a value
// may well be a name that has to stay: ?tools=search_docs, ?version=2025-06-18.
func isSetting(value string) bool {
	digits, letters := 0, 0
	for i, char := range []byte(value) {
		isUpper := 'A' <= char && char <= 'Z'
		startsWord := i+1 < len(value) && 'a' <= value[i+1] && value[i+1] <= 'z'
		switch {
		case '0' <= char && char <= '9':
			digits++
		case 'a' <= char && char <= 'z', isUpper && startsWord:
			letters++
		case isUpper:
			return len(value) < minUnlabelled
		}
	}
	const digitsOfName, digitsOfDate = 2, 8
	isDate := letters == 0 && digits == digitsOfDate && strings.Count(value, "-") == 2
	return len(value) < minUnlabelled || digits <= digitsOfName || isDate
}

// add takes a value as it was sent, and as a server would decode it.
func (c *Credentials) add(value string) {
	if len(value) < minCredential || len(c.values) >= maxCredentials {
		return
	}
	c.from = carrier{}
	c.insert(value)
	if isUUID(value) {
		// A trace id holds a UUID in other spellings.
		digits := strings.ReplaceAll(value, "-", "")
		c.insert(strings.ToLower(digits))
		c.insert(strings.ToUpper(digits))
		c.insert(strings.ToLower(value))
		c.insert(strings.ToUpper(value))
	}
	if !strings.Contains(value, "%") {
		return
	}
	if plain, err := url.PathUnescape(value); err == nil {
		c.add(plain)
	}
}

// insert keeps the longest first, since one credential may be a part of another.
func (c *Credentials) insert(value string) {
	place, _ := slices.BinarySearchFunc(c.values, value, func(a, b string) int { return len(b) - len(a) })
	c.values = slices.Insert(c.values, place, value)
}

func isUUID(value string) bool {
	return len(value) == len("0b6f5c1e-7a52-4d0c-9e43-55d1a2f0c8b7") && strings.Count(value, "-") == 4
}

// Mask masks the credentials within a text.
func (c *Credentials) Mask(text string) string {
	if len(text) < minCredential {
		return text
	}
	for _, value := range c.values {
		text = strings.ReplaceAll(text, value, maskedCredential)
	}
	return text
}

// Values returns the credentials in each of their spellings. The slice is valid until they change.
func (c *Credentials) Values() []string { return c.values }

// CredentialMasker returns what masks any number of credentials in one pass. It sorts them.
func CredentialMasker(values []string) *strings.Replacer {
	// Of those that start at one place, the first in the list is replaced.
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	pairs := make([]string, 0, 2*len(values))
	for _, value := range values {
		pairs = append(pairs, value, maskedCredential)
	}
	return strings.NewReplacer(pairs...)
}

// MaskEvent masks the credentials in the values of an event that an output keeps.
func (c *Credentials) MaskEvent(e *capture.Event) {
	if len(c.values) == 0 {
		return
	}
	for _, value := range [...]*string{&e.Trace, &e.Agent, &e.Name, &e.Peer} {
		*value = c.Mask(*value)
	}
	if c.inHost != "" {
		origin := Origin(e.URL)
		e.URL = strings.ReplaceAll(strings.ToLower(origin), c.inHost, maskedCredential) + e.URL[len(origin):]
	}
	// A verdict rests on the method, in which a weak password such as "logging" may stand by chance.
	if !isSetting(e.Method) {
		e.Method = c.Mask(e.Method)
	}
	if e.ID.IsString() {
		e.ID = capture.ID(c.Mask(string(e.ID)))
	}
}
