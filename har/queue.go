package har

import (
	"net/http"
	"slices"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

const (
	// connectionsPerOrigin is how many HTTP/1 exchanges a browser has under way with one origin. The next one waits.
	connectionsPerOrigin = 6
	// maxOrigins bounds the origins whose connections are followed.
	maxOrigins = 1024
	// endError is how far a worked-out end can be from the moment at which its connection became free.
	endError = 50 * time.Millisecond
	// dateError is how far the difference of two Date headers can be off, since each is cut to a second.
	dateError = time.Second + endError
	// unlimited is the longest wait, where nothing bounds it.
	unlimited = longestSpan
)

// queueWait is the range of time for which a request waited in the browser for a connection.
type queueWait struct{ least, most time.Duration }

// delay returns a time that was worked out without the wait, with the wait.
func (w queueWait) delay(t capture.Time) capture.Time {
	if w.most == 0 {
		return t
	}
	if w.most >= unlimited {
		return t.Add(w.least).Onward()
	}
	t = t.Add(w.least)
	if t.Until != capture.Forever {
		t.Until = t.Latest() + int64(w.most-w.least)
	}
	return t
}

// queues works out the wait for a connection, for a recorder whose entries leave it out. It follows the entries
// of each origin, MCP or not, in the order of their starts.
type queues map[string]*originQueue

type originQueue struct {
	latestStart int64
	// A failed or open entry has no end, so each exchange holds its connection surely until one time and perhaps
	// until a later one.
	surelyBusy, perhapsBusy latestEnds
	// serverClockLead is how far the server's clock is ahead, by the Date of the latest request that did not wait.
	serverClockLead span
}

// latestEnds holds the latest ends so far, in ascending order. The first is when a connection becomes free.
type latestEnds [connectionsPerOrigin]int64

func (ends *latestEnds) add(end int64) {
	if end > ends[0] {
		ends[0] = end
		slices.Sort(ends[:])
	}
}

// waitFrom returns how long a request that starts at a time has to wait.
func (ends *latestEnds) waitFrom(start int64) time.Duration {
	if ends[0] == capture.Forever {
		return unlimited
	}
	return max(0, time.Duration(ends[0]-start))
}

// add takes the next entry, and returns its wait.
func (q *queues) add(e *entry, start capture.Time) queueWait {
	if !start.Recorded || !e.overHTTP1 || e.timings.blocked.Duration > 0 {
		return queueWait{}
	}
	if *q == nil || len(*q) == maxOrigins {
		*q = queues{}
	}
	name := wire.Origin(e.request.URL)
	origin := (*q)[name]
	// In a file that has been put in another order, the entries so far are not the ones that held the connections.
	if origin == nil || start.Nano < origin.latestStart-int64(endError) {
		origin = new(originQueue)
		(*q)[name] = origin
	}
	origin.latestStart = start.Nano
	wait := origin.waitOf(e, start)
	origin.occupy(e, start, wait)
	return wait
}

// waitOf bounds the wait by the exchanges that held the connections, and by the response's Date.
func (o *originQueue) waitOf(e *entry, start capture.Time) queueWait {
	wait := queueWait{
		least: max(0, o.surelyBusy.waitFrom(start.Nano)-endError),
		most:  o.perhapsBusy.waitFrom(start.Nano),
	}
	lead := e.dateLead(start)
	if wait.most > endError && lead.known && o.serverClockLead.known {
		wait = wait.narrowedTo(lead.Duration - o.serverClockLead.Duration)
	}
	// A long session collects broken streams, whose ends are not recorded. They alone are no sign of a queue.
	isUnfounded := wait.least == 0 && o.perhapsBusy[0] == capture.Forever
	if wait.most > endError && !isUnfounded {
		return wait
	}
	if lead.known {
		o.serverClockLead = lead
	}
	return queueWait{}
}

// narrowedTo returns the part of the range that agrees with a Date that is late by so much.
func (w queueWait) narrowedTo(lateness time.Duration) queueWait {
	byDate := queueWait{least: max(0, lateness-dateError), most: max(0, lateness+dateError)}
	if byDate.most < w.least {
		// Either the browser had more connections, or the Date is older than the response.
		return queueWait{most: w.most}
	}
	if byDate.least > w.most {
		// A replica's clock may be ahead.
		return w
	}
	return queueWait{least: max(w.least, byDate.least), most: min(w.most, byDate.most)}
}

// occupy notes for how long an entry held its connection.
func (o *originQueue) occupy(e *entry, start capture.Time, wait queueWait) {
	end := wait.delay(start.Add(e.time.Duration))
	o.surelyBusy.add(end.Nano)
	hasFinished := e.failure == "" && e.timings.receive.known
	// Clients abort the bodies that they do not need, such as that of a 202.
	isShortResponse := e.status > 0 && e.header.ContentType != capture.EventStream
	if hasFinished || isShortResponse {
		o.perhapsBusy.add(end.Latest())
	} else {
		o.perhapsBusy.add(capture.Forever)
	}
}

// dateLead returns how far the response's Date is ahead of the time that the entry gives its headers.
func (e *entry) dateLead(start capture.Time) span {
	if e.date == "" {
		return span{}
	}
	date, err := http.ParseTime(e.date)
	if err != nil {
		return span{}
	}
	t := e.timings
	headers := start.Add(t.dns.Duration + t.connect.Duration + t.send.Duration + t.wait.Duration)
	lead := date.Sub(time.Unix(0, headers.Nano))
	return span{lead, lead.Abs() < longestSpan}
}
