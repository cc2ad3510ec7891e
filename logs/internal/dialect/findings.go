package dialect

import (
	"slices"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
)

// Findings sums up facts, so that a [Fallback] counts no failure a second time, and no request either.
type Findings struct {
	// Requests counts the client's requests.
	Requests int
	// Failures are the facts that an application may go on to log as an error, in the order stated.
	Failures []Failure

	// open holds the latest requests that have no outcome.
	open []OpenRequest
	// lastEnded is the latest to leave open. A log often has a second line on its outcome.
	lastEnded OpenRequest
}

// Failure is a cancellation, an outcome other than a result, an error, a refusal, a break or a disconnection.
type Failure struct {
	Place
	Kind  capture.Kind
	Means capture.Meaning
	// Writer is that of the dialect which has stated it.
	Writer Writer
	Status int
	// IsIdle marks a disconnection under no request that the dialect has stated.
	IsIdle bool
	// IsOfProbe marks the refusal of a server/discover, which is how an old server declines it.
	IsOfProbe bool
	// NextRequest is the line of the first request that was stated after it, or 0.
	NextRequest int
	// Aborted is the request of a cancellation in default words, which may be a timer's or a user's. Otherwise it is nil.
	Aborted *OpenRequest
}

// OpenRequest is a request of which its own dialect has stated no outcome.
type OpenRequest struct {
	Sent         Place
	ID           capture.ID
	Method, Tool string
	Lane         *Lane

	session capture.Secret
	url     string
	leg     int
}

// maxOpen bounds the open requests that are kept, and so the search at each answer.
const maxOpen = 32

// Open returns the requests that are known to be waiting at the end of the log, in the order stated.
func (f Findings) Open() []OpenRequest {
	return slices.DeleteFunc(slices.Clone(f.open), func(o OpenRequest) bool {
		// What a server's own client logs is not about the calls that it serves.
		return !o.Lane.Shows(Answers) || o.info().Vantage == capture.AtServer
	})
}

// Server returns the host's name for the request's server, or "".
func (o OpenRequest) Server() string { return o.info().Server }

func (o OpenRequest) info() capture.Lane { return o.Lane.stream.log.Source.Lanes[o.Lane.key] }

// Emitter states further facts of the request, which still need its ID.
func (o OpenRequest) Emitter() Emitter {
	m := o.Lane.Emitter
	m.session = o.session
	m.url = o.url
	m.leg = o.leg
	return m
}

func (f *Findings) add(e *capture.Event, lane *Lane) {
	d := lane.stream.dialect
	isInLane := func(o OpenRequest) bool { return o.Lane == lane }
	if isFailure(e) {
		f.Failures = append(f.Failures, Failure{
			Place: PlaceOf(e), Kind: e.Kind, Means: catalog.Meaning(e), Writer: d.Writer, Status: e.Status,
			IsIdle: e.Kind == capture.KindDisconnect && !slices.ContainsFunc(f.open, isInLane),
			IsOfProbe: slices.ContainsFunc(f.open, func(o OpenRequest) bool {
				return o.Method == "server/discover" && o.isNamedBy(e, lane)
			}),
			Aborted: f.abortedBy(e, lane),
		})
	}
	isCall := e.Kind == capture.KindRequest && e.From == capture.Client
	if isCall {
		f.Requests++
		for i := len(f.Failures) - 1; i >= 0 && f.Failures[i].NextRequest == 0; i-- {
			f.Failures[i].NextRequest = e.Record
		}
	}
	switch {
	case (d.Shows|d.MayShow)&Answers == 0:
		// Every request would stay open.
	case isCall:
		f.begin(e, lane)
	case e.Kind == capture.KindConnect || (e.Kind == capture.KindDisconnect && e.ID == ""):
		f.open = slices.DeleteFunc(f.open, isInLane)
	case endsWait(e):
		f.end(e, lane)
	}
}

// abortedBy returns the open request that e cancels in default words, or nil.
func (f *Findings) abortedBy(e *capture.Event, lane *Lane) *OpenRequest {
	if e.Kind != capture.KindCancel || e.ID == "" || catalog.Meaning(e) != capture.MeansDefaultAbort {
		return nil
	}
	for _, o := range slices.Backward(f.open) {
		if o.isNamedBy(e, lane) {
			return &o
		}
	}
	return nil
}

func (f *Findings) begin(e *capture.Event, lane *Lane) {
	if e.ID == "" {
		return
	}
	f.lastEnded = OpenRequest{}
	// A reader may state its latest request again, to add to it.
	if last := len(f.open) - 1; last >= 0 && f.open[last].isNamedBy(e, lane) {
		f.open = f.open[:last]
	}
	if len(f.open) == maxOpen {
		f.open = f.open[1:]
	}
	f.open = append(f.open, OpenRequest{
		Sent: PlaceOf(e), ID: e.ID, Method: e.Method, Tool: e.Name, Lane: lane, session: e.Session, url: e.URL, leg: e.Leg,
	})
}

// end drops the request that e is about, which is the longest waiter if it names none.
func (f *Findings) end(e *capture.Event, lane *Lane) {
	if e.Means == capture.MeansResult && e.Session != "" && f.lastEnded.isNamedBy(e, lane) {
		return
	}
	// Most answers are to the latest request.
	ended := len(f.open) - 1
	for ended >= 0 && !f.open[ended].isNamedBy(e, lane) {
		ended--
	}
	if e.ID == "" && e.Leg == 0 {
		ended = slices.IndexFunc(f.open, func(o OpenRequest) bool { return o.Lane == lane })
	}
	if ended >= 0 {
		f.lastEnded = f.open[ended]
		f.open = slices.Delete(f.open, ended, ended+1)
	}
}

func (o *OpenRequest) isNamedBy(e *capture.Event, lane *Lane) bool {
	if e.ID == "" {
		return o.Lane == lane && e.Leg == o.leg
	}
	if o.Lane != lane || e.ID != o.ID {
		return false
	}
	return e.Session == "" || o.session == "" || e.Session == o.session
}

// endsWait reports whether e is the outcome of a request, or may hide it. A caller waits on after its leg has ended.
func endsWait(e *capture.Event) bool {
	switch e.Kind {
	case capture.KindResult, capture.KindError, capture.KindOpaque:
		return e.From == capture.Server
	case capture.KindCancel:
		return e.From == capture.Client
	case capture.KindSettled, capture.KindDisconnect:
		return true
	case capture.KindEnd:
		return e.Flags.Has(capture.NoHeaders) || e.Body != capture.BodyComplete
	}
	return isRefusal(e)
}

func isFailure(e *capture.Event) bool {
	switch e.Kind {
	case capture.KindCancel, capture.KindError, capture.KindInvalid, capture.KindDisconnect:
		return true
	case capture.KindSettled:
		return e.Means != capture.MeansResult
	case capture.KindEnd:
		return e.End.Only(capture.EndError) || e.Flags.Has(capture.NoHeaders)
	}
	return isRefusal(e)
}

func isRefusal(e *capture.Event) bool {
	return e.Kind == capture.KindHeaders && (e.Status >= 300 || e.Status == capture.StatusFailed)
}
