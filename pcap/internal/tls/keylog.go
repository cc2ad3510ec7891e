package tls

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
)

// random is the 32 random bytes of a hello. The client's names a connection in a key log.
type random [32]byte

// label is the kind of a secret in a key log.
type label uint8

const (
	masterSecret label = iota
	clientEarlySecret
	clientHandshakeSecret
	serverHandshakeSecret
	clientTrafficSecret
	serverTrafficSecret
)

// labels are those of RFC 9850 that open records. Lines with any other are passed over.
var labels = map[string]label{
	"CLIENT_RANDOM":                   masterSecret,
	"CLIENT_EARLY_TRAFFIC_SECRET":     clientEarlySecret,
	"CLIENT_HANDSHAKE_TRAFFIC_SECRET": clientHandshakeSecret,
	"SERVER_HANDSHAKE_TRAFFIC_SECRET": serverHandshakeSecret,
	"CLIENT_TRAFFIC_SECRET_0":         clientTrafficSecret,
	"SERVER_TRAFFIC_SECRET_0":         serverTrafficSecret,
}

type secretKey struct {
	label  label
	client random
}

// KeyLog holds the secrets of a key log. The zero value is an empty one.
type KeyLog struct {
	secrets map[secretKey][]byte
	// masters are the TLS 1.2 secrets, in the order of their lines.
	masters [][]byte
	// firstBadLine is the first line that is neither a secret nor a comment, or 0.
	firstBadLine int
}

// maxKeyLogLine is far above any real line, which has under 200 bytes.
const maxKeyLogLine = 64 << 10

// Add reads the lines of a key log in UTF-8. A line that cannot be read costs
// only itself, unless no line can. No error quotes the input.
func (k *KeyLog) Add(r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxKeyLogLine)
	var number, understood, firstBad int
	for lines.Scan() {
		number++
		// Two logs that were joined with cat may each start with a byte order mark.
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		if ok := k.addLine(string(line)); ok {
			understood++
		} else if firstBad == 0 {
			firstBad = number
		}
	}
	if k.firstBadLine == 0 {
		k.firstBadLine = firstBad
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("line %d cannot be read: %w", number+1, err)
	}
	if understood == 0 && firstBad != 0 {
		return fmt.Errorf("not a TLS key log: line %d is not LABEL CLIENT_RANDOM SECRET, and no other is", firstBad)
	}
	return nil
}

// addLine reports whether a line has the form of this one:
//
//	CLIENT_TRAFFIC_SECRET_0 8d1f...64 hex digits...0c 51aa...64 or 96 hex digits...e7
func (k *KeyLog) addLine(line string) bool {
	fields := strings.Fields(line)
	if len(fields) != 3 {
		return false
	}
	client, clientErr := hex.DecodeString(fields[1])
	secret, secretErr := hex.DecodeString(fields[2])
	if clientErr != nil || secretErr != nil {
		return false
	}
	kind, wanted := labels[strings.ToUpper(fields[0])]
	if !wanted {
		return true
	}
	if len(client) != len(random{}) || (len(secret) != 32 && len(secret) != 48) {
		return false
	}
	if k.secrets == nil {
		k.secrets = map[secretKey][]byte{}
	}
	k.secrets[secretKey{kind, random(client)}] = secret
	if kind == masterSecret {
		k.masters = append(k.masters, secret)
	}
	return true
}
