package tls

import (
	"crypto/sha256"
	"fmt"

	"mcpaudit/pcap/internal/blind"
)

// maxGuesses bounds the master secrets of one key log that are tried on a
// resumed connection whose first connection is not in the capture.
const maxGuesses = 256

// Keyring has the secrets for one capture.
type Keyring struct {
	// Given is the user's key log, or nil. Several captures may share it, so it is only read.
	Given *KeyLog
	// Embedded has the secrets that the capture itself holds.
	Embedded KeyLog
	// sessions finds the master secret of TLS 1.2 by a ticket or a session id.
	// Go writes no line for a resumed connection, which has the secret of the first.
	sessions map[[sha256.Size]byte][]byte
	// accepted has the certificates under which each server has carried data.
	accepted map[site][]certificate
	searched int64
}

func (r *Keyring) logs() []*KeyLog {
	if r.Given == nil {
		return []*KeyLog{&r.Embedded}
	}
	return []*KeyLog{r.Given, &r.Embedded}
}

// find returns the secrets of one kind for a connection: none, or one from each log.
func (r *Keyring) find(kind label, client random) (secrets [][]byte) {
	for _, log := range r.logs() {
		if secret := log.secrets[secretKey{kind, client}]; secret != nil {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

// remember keeps a master secret under a ticket or a session id, by which it can be resumed.
func (r *Keyring) remember(session, master []byte) {
	if len(session) == 0 {
		return
	}
	if r.sessions == nil {
		r.sessions = map[[sha256.Size]byte][]byte{}
	}
	r.sessions[sha256.Sum256(session)] = master
}

// resumable returns the master secrets that a resumed connection may have.
func (r *Keyring) resumable(hello *clientHello) (masters [][]byte) {
	for _, session := range [][]byte{hello.ticket, hello.sessionID} {
		if master := r.sessions[sha256.Sum256(session)]; master != nil {
			return [][]byte{master}
		}
	}
	for _, log := range r.logs() {
		masters = append(masters, log.masters[max(0, len(log.masters)-maxGuesses):]...)
	}
	return masters
}

// missingKey says why a connection has no secret.
func (r *Keyring) missingKey() blind.Reason {
	why := "the key log has no secret for it: use the log that this client wrote during this capture"
	switch {
	case r.Given == nil && len(r.Embedded.secrets) == 0:
		why = "it is TLS, and no key log was given"
	case r.Given != nil && r.Given.firstBadLine != 0:
		why = fmt.Sprintf("the key log has no secret for it, and its line %d is damaged", r.Given.firstBadLine)
	case r.Given != nil && len(r.Given.secrets) == 0:
		why = "it is TLS, and the key log is empty"
	}
	return blind.Reason{Why: why, NeedsKeys: true}
}
