package wire

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"mcpaudit/capture"
)

// cookieJar tells clients apart by their cookies, where they send no other credential.
// It remembers the latest Cookie header, which the next request most likely has too.
type cookieJar struct {
	header      string
	fingerprint capture.Fingerprint
}

// sent returns the fingerprint of a request's Cookie header.
func (j *cookieJar) sent(header string) capture.Fingerprint {
	if header != j.header {
		j.header = header
		j.fingerprint = cookieFingerprint(header)
	}
	return j.fingerprint
}

// after returns the fingerprint that the same client has once it has taken a response's
// cookies, or 0 if they do not change it.
func (j *cookieJar) after(set string) capture.Fingerprint {
	if renewed := cookieFingerprint(joinCookies(j.header, set)); renewed != j.fingerprint {
		return renewed
	}
	return 0
}

func joinCookies(first, second string) string {
	if first == "" {
		return second
	}
	return first + "; " + second
}

var (
	// connect.sid, JSESSIONID, __Host-auth
	signInCookie = regexp.MustCompile(`(?i)sess|sid$|auth|token|jwt|login|user`)
	// XSRF-TOKEN, _hjSession_1
	pageCookie = regexp.MustCompile(`(?i)[cx]srf|^_hj`)
)

// cookieFingerprint stands for the cookies that say who is signed in. Where no name says that, it
// stands for all but those such as _ga, which a page's scripts change unseen. Of two with one name, the last counts.
func cookieFingerprint(cookies string) capture.Fingerprint {
	signIn := map[string]string{}
	others := map[string]string{}
	for pair := range strings.SplitSeq(cookies, ";") {
		pair = strings.TrimSpace(pair)
		name, _, hasValue := strings.Cut(pair, "=")
		switch {
		case !hasValue || pageCookie.MatchString(name):
			continue
		case signInCookie.MatchString(name):
			signIn[name] = pair
		case !strings.HasPrefix(name, "_"):
			others[name] = pair
		}
	}
	if len(signIn) == 0 {
		signIn = others
	}
	return capture.FingerprintOf(strings.Join(slices.Sorted(maps.Values(signIn)), ";"))
}
