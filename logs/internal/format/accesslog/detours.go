package accesslog

import (
	"net/http"
	"slices"

	"mcpaudit/internal/wire"
)

// maxDetours bounds the redirects that wait for the rest of a handshake.
const maxDetours = 256

// detours finds the redirects that only seem to have been followed. A host connects to all of its servers at once,
// with handshakes of one size, so another server's can pass for the redirected one. The next POST tells them apart:
// a client that was redirected starts each POST at the URL that it was given, and is redirected again.
type detours struct {
	// waiting is oldest first.
	waiting []detour
}

type detour struct {
	redirect record
	sign     sign
	// handshake is the POST that seemed to follow the redirect.
	handshake record
	// wentDirect says that the handshake's notification has come to its server.
	wentDirect bool
}

// mayBeOtherServersHandshake reports whether the POST after a redirect may open a session with an unrelated server.
func mayBeOtherServersHandshake(redirect, next *record) bool {
	return next.status == http.StatusOK && next.session() == "" && !isSameServer(redirect, next)
}

func (d *detours) add(redirect *record, s sign, handshake *record) {
	d.waiting = append(d.waiting, detour{redirect: *redirect, sign: s, handshake: *handshake})
}

// see takes each POST. It gives to emit the redirects that were not followed after all, and counts them.
func (d *detours) see(next *record, emit func(exchange)) (unfollowed int) {
	over := max(0, len(d.waiting)-maxDetours)
	for over < len(d.waiting) && d.waiting[over].handshake.until(next) > retryWindow {
		over++
	}
	unfollowed = d.settle(over, emit)
	d.waiting = slices.DeleteFunc(d.waiting, func(held detour) bool { return held.isRepeatedBy(next) })
	for i := range d.waiting {
		if held := &d.waiting[i]; held.isFinishedBy(next) {
			held.wentDirect = true
		}
	}
	return unfollowed
}

func (d *detour) isRepeatedBy(next *record) bool {
	return wire.IsRedirect(next.status) && next.url() == d.redirect.url() && next.sender() == d.redirect.sender()
}

func (d *detour) isFinishedBy(next *record) bool {
	if next.status != http.StatusAccepted || next.url() != d.handshake.url() || next.sender() != d.handshake.sender() {
		return false
	}
	issued := d.handshake.text[issuedSession]
	return issued == "" || issued == next.session()
}

// settle ends the wait of the oldest redirects, and counts those that it gives to emit.
func (d *detours) settle(count int, emit func(exchange)) (unfollowed int) {
	for _, held := range d.waiting[:count] {
		if held.wentDirect {
			// Some client may remember where it was sent, so this proves nothing.
			emit(exchange{record: &held.redirect, sign: held.sign, mayBeRepeated: true})
			unfollowed++
		}
	}
	d.waiting = d.waiting[count:]
	return unfollowed
}
