package exchange

import (
	"net/netip"
	"time"

	"mcpaudit/capture"
)

// signInWindow is how long it may take to get a token, with a person's help.
const signInWindow = 10 * time.Minute

// earlyChallenges holds the POSTs that got a 401 before their body was sent. Without the body's id the analysis
// cannot know the next try, so it is known here: it has the same head, and a new credential.
type earlyChallenges struct {
	all []*earlyChallenge
	// unmet is oldest first for each key.
	unmet map[challengeKey][]*earlyChallenge
}

type challengeKey struct {
	client netip.Addr
	head   headKey
}

type earlyChallenge struct {
	request *Head
	// events are all of its exchange's.
	events []capture.Event
	isMet  bool
}

func challengeKeyOf(c *Conn, request *Head) challengeKey {
	return challengeKey{c.Address(c.Client()).Addr(), keyOf(request)}
}

func (e *earlyChallenges) add(c *Conn, request *Head) *earlyChallenge {
	if e.unmet == nil {
		e.unmet = map[challengeKey][]*earlyChallenge{}
	}
	challenge := &earlyChallenge{request: request}
	key := challengeKeyOf(c, request)
	e.unmet[key] = append(e.unmet[key], challenge)
	e.all = append(e.all, challenge)
	return challenge
}

// meet excuses the latest challenge that a new request repeats, if there is one. That request then decides.
func (e *earlyChallenges) meet(c *Conn, next *Head) {
	if len(e.unmet) == 0 {
		return
	}
	key := challengeKeyOf(c, next)
	held := e.unmet[key]
	if len(held) == 0 {
		return
	}
	latest := held[len(held)-1]
	first := latest.request
	hasSignedIn := next.Header.Credential != first.Header.Credential || next.Header.Cookie != first.Header.Cookie
	if hasSignedIn && time.Duration(next.At.Time.Nano-first.At.Time.Nano) <= signInWindow {
		latest.isMet = true
		e.unmet[key] = held[:len(held)-1]
	}
}

func (e *earlyChallenges) emitUnmet(emit func(capture.Event)) {
	for _, challenge := range e.all {
		if challenge.isMet {
			continue
		}
		for _, event := range challenge.events {
			emit(event)
		}
	}
}
