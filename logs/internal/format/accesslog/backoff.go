package accesslog

import (
	"net/http"
	"slices"
	"time"
)

const (
	// backOffWindow is how long after a passing failure a client may still repeat its POST.
	backOffWindow = 2 * time.Minute
	// maxBackOffs bounds the failures that wait for their client's next POSTs.
	maxBackOffs = 256
)

// backOffs recognises the failures that an HTTP library may have retried with success. Without an id nothing shows
// that it did, and the client may as well have made the call again for a caller who had seen it fail. So they stay
// findings, and are not proven.
type backOffs struct {
	// waiting is oldest first.
	waiting []backOff
}

type backOff struct {
	exchange
	sender client
}

// hold is like [retries.hold].
func (b *backOffs) hold(x exchange, emit func(exchange)) bool {
	for len(b.waiting) > 0 && (len(b.waiting) > maxBackOffs || b.waiting[0].until(x.record) > backOffWindow) {
		emit(b.waiting[0].exchange)
		b.waiting = b.waiting[1:]
	}
	if mayPass(x.record) {
		// The reader uses its record again for the next line.
		kept := *x.record
		x.record = &kept
		b.waiting = append(b.waiting, backOff{x, x.sender()})
		return true
	}
	if len(b.waiting) == 0 || !x.succeeded() {
		return false
	}
	sender := x.sender()
	b.waiting = slices.DeleteFunc(b.waiting, func(failed backOff) bool {
		failed.mayBeRepeated = failed.sender == sender && mayBeNextTry(failed.record, x)
		if failed.mayBeRepeated {
			emit(failed.exchange)
		}
		return failed.mayBeRepeated
	})
	return false
}

// mayPass reports a status after which clients send the same request again.
func mayPass(r *record) bool {
	switch r.status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests,
		http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable:
		// The wait until a gateway's timer ran out is a hang, whatever came of another try.
		return r.ending.timer == nil
	}
	return r.status == http.StatusNotFound && r.text[sentSession] != ""
}

// mayBeNextTry reports whether nothing tells a POST that worked from its sender's failed one.
func mayBeNextTry(failed *record, next exchange) bool {
	// A notification is repeated too, but most 202s that follow a failure are no tries of it.
	isOtherNotification := !next.mayHoldAnswer() && failed.number(requestSize) <= 0
	if !failed.mayEndBefore(next.record) || isOtherNotification || !looksTheSame(failed, next.record) {
		return false
	}
	sameSession := failed.session() == next.session()
	if failed.status == http.StatusNotFound {
		return !sameSession && next.text[sentSession] != ""
	}
	return sameSession
}

func (b *backOffs) finish(emit func(exchange)) {
	for _, failed := range b.waiting {
		emit(failed.exchange)
	}
	b.waiting = nil
}
