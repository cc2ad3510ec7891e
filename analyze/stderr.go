package analyze

// addStderr takes a line of a stdio server's standard error. A new run starts with each request.
func (l *lane) addStderr(at Stamp) {
	sentSince := l.stderr != nil && l.latest != nil && l.latest.Opened.seq > l.stderr.Last.seq
	if l.stderr == nil || sentSince {
		l.stderr = &Stderr{First: at}
	}
	l.stderr.Last = at
	l.stderr.Lines++
}

// stderrOf returns the latest run of standard error, if it may say why c failed.
func (l *lane) stderrOf(c *call) *Stderr {
	if l.stderr == nil {
		return nil
	}
	// What a server writes as it starts may come before the handshake is logged.
	if isHandshake(c.Method) || c.Unseen || l.stderr.Last.seq > c.Sent.seq {
		return l.stderr
	}
	return nil
}
