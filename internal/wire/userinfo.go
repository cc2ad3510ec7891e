package wire

import (
	"net/url"
	"strings"
)

// cutUserInfo returns a URL's user-info, and the URL without it.
func cutUserInfo(address string) (userInfo, rest string) {
	if !strings.Contains(address, "@") {
		return "", address
	}
	scheme, afterScheme, hasScheme := strings.Cut(address, "://")
	if !hasScheme || strings.ContainsAny(scheme, "?#") {
		return "", address
	}
	end := endOfUserInfo(afterScheme)
	if end < 0 {
		return "", address
	}
	return afterScheme[:end], scheme + "://" + afterScheme[end+1:]
}

// endOfUserInfo returns the place of the @ before the host, or -1. People leave a /, a ? or a #
// in a password unescaped, and its start then stands where the host belongs.
func endOfUserInfo(text string) int {
	end := strings.IndexAny(text, "/?#")
	if end < 0 {
		return strings.LastIndexByte(text, '@')
	}
	authority, tail := text[:end], text[end:]
	at := strings.LastIndexByte(authority, '@')
	between, after, hasLaterAt := strings.Cut(tail, "@")
	if !hasLaterAt || !isCutPassword(authority[:at+1], authority[at+1:], between) {
		return at
	}
	// The rest of the password may hold an @ too.
	if hostEnd := strings.IndexAny(after, "/?#"); hostEnd >= 0 {
		after = after[:hostEnd]
	}
	return end + len(between) + 1 + strings.LastIndexByte(after, '@')
}

// isCutPassword reports whether what reads as a host is a part of a login that goes on to a later @.
// Where it may as well be a host, as in jane:1234/abc@h.example.com, redaction shows neither reading.
func isCutPassword(userInfo, host, beforeLaterAt string) bool {
	parsed, err := url.Parse("//" + host)
	switch {
	case err != nil || strings.HasSuffix(host, ":"):
		// jane:hunter/2@h.example.com has no number for a port.
		return strings.Contains(host, ":")
	case userInfo != "" && parsed.Port() == "":
		// jane:p@ss/word@h.example.com
		return !strings.Contains(host, ".") && host != "localhost" && !strings.HasSuffix(beforeLaterAt, "/")
	}
	// jane:12?34@h.example.com, which is not mcp:8080?user=ann@example.com
	isPath := beforeLaterAt[0] == '/' && !strings.ContainsAny(beforeLaterAt, "?#")
	return parsed.Port() != "" && !isPath && !strings.Contains(beforeLaterAt, "=")
}
