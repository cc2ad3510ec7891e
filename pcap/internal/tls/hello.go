package tls

import (
	"bytes"
	"crypto/sha256"
	"strings"

	"golang.org/x/crypto/cryptobyte"
)

// The handshake messages and extensions that matter here (RFC 8446, section 4).
const (
	messageClientHello         = 1
	messageServerHello         = 2
	messageNewSessionTicket    = 4
	messageEncryptedExtensions = 8
	messageCertificate         = 11
	messageServerHelloDone     = 14

	extensionServerName        = 0
	extensionSessionTicket     = 35
	extensionEarlyData         = 42
	extensionSupportedVersions = 43

	messageHeaderSize = 4
)

// retryRandom marks a ServerHello as a HelloRetryRequest (RFC 8446, section 4.1.3).
var retryRandom = random(sha256.Sum256([]byte("HelloRetryRequest")))

type clientHello struct {
	random            random
	serverName        string
	sessionID, ticket []byte
	offersEarlyData   bool
}

type serverHello struct {
	random    random
	version   uint16
	suite     uint16
	sessionID []byte
}

func parseClientHello(body cryptobyte.String) (*clientHello, bool) {
	var hello clientHello
	var sessionID, offeredSuites, compressions cryptobyte.String
	ok := body.Skip(2) &&
		body.CopyBytes(hello.random[:]) &&
		body.ReadUint8LengthPrefixed(&sessionID) &&
		body.ReadUint16LengthPrefixed(&offeredSuites) &&
		body.ReadUint8LengthPrefixed(&compressions)
	if !ok {
		return nil, false
	}
	extensions := parseExtensions(body)
	hello.sessionID = bytes.Clone(sessionID)
	hello.ticket = bytes.Clone(extensions[extensionSessionTicket])
	hello.serverName = parseServerName(extensions[extensionServerName])
	_, hello.offersEarlyData = extensions[extensionEarlyData]
	return &hello, true
}

func parseServerHello(body cryptobyte.String) (*serverHello, bool) {
	var hello serverHello
	var sessionID cryptobyte.String
	ok := body.ReadUint16(&hello.version) &&
		body.CopyBytes(hello.random[:]) &&
		body.ReadUint8LengthPrefixed(&sessionID) &&
		body.ReadUint16(&hello.suite) &&
		body.Skip(1)
	if !ok {
		return nil, false
	}
	hello.sessionID = bytes.Clone(sessionID)
	// TLS 1.3 poses as 1.2 everywhere else.
	selected := parseExtensions(body)[extensionSupportedVersions]
	selected.ReadUint16(&hello.version)
	return &hello, true
}

// parseExtensions returns those that are whole, by their type.
func parseExtensions(body cryptobyte.String) map[uint16]cryptobyte.String {
	extensions := map[uint16]cryptobyte.String{}
	var list, data cryptobyte.String
	var kind uint16
	body.ReadUint16LengthPrefixed(&list)
	for list.ReadUint16(&kind) && list.ReadUint16LengthPrefixed(&data) {
		extensions[kind] = data
	}
	return extensions
}

// parseServerName returns the first name of a list, in lower case (RFC 6066, section 3).
func parseServerName(extension cryptobyte.String) string {
	const listSizeAndNameType = 3
	var name cryptobyte.String
	extension.Skip(listSizeAndNameType)
	extension.ReadUint16LengthPrefixed(&name)
	return strings.ToLower(string(name))
}

// parseTicket returns the ticket of a NewSessionTicket of TLS 1.2 (RFC 5077, section 3.3).
func parseTicket(body cryptobyte.String) []byte {
	const lifetimeSize = 4
	var ticket cryptobyte.String
	body.Skip(lifetimeSize)
	body.ReadUint16LengthPrefixed(&ticket)
	return bytes.Clone(ticket)
}

// acceptsEarlyData reads the server's first encrypted message of TLS 1.3.
func acceptsEarlyData(message []byte) bool {
	if len(message) < messageHeaderSize || message[0] != messageEncryptedExtensions {
		return false
	}
	_, accepts := parseExtensions(message[messageHeaderSize:])[extensionEarlyData]
	return accepts
}
