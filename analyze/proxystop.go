package analyze

import (
	"slices"
	"sort"
	"time"

	"mcpaudit/capture"
)

// isProxyStop reports whether an outage is that of a proxy which closed its clients' connections. Its server lives on.
func isProxyStop(outage *Observation) bool { return outage.Flags.Has(capture.OfProxy) }

// followProxyStop is for a request that only a proxy's access log shows. A close that it could not tell from the
// client's was most likely the proxy's own, if that proxy stopped at the same time. The stops are in time order.
func (r *Request) followProxyStop(stops []*Observation) {
	leg := r.Leg()
	if leg == nil || leg.End != capture.EndClientAbort || leg.Tie == capture.Certain || !leg.Ended.Time.Recorded {
		return
	}
	gaveUpOtherwise := r.GaveUp != nil && r.GaveUp.Kind != capture.KindEnd
	if len(r.Views) > 1 || r.Lane.Vantage != capture.AtWire || leg.Body != capture.BodyComplete || gaveUpOtherwise {
		return
	}
	ended := leg.Ended.Time.Nano
	n := sort.Search(len(stops), func(i int) bool { return stops[i].Time.Latest() >= ended })
	const exitLag = 50 * time.Millisecond
	if n == len(stops) || stops[n].Time.Nano > ended+int64(exitLag) {
		return
	}
	r.GaveUp = nil
	leg.End = capture.EndError
	leg.WithCancel = false
	r.Outage = stops[n]
}

// splitProxyStops separates the stops of proxies from the outages of servers.
func splitProxyStops(all []*Observation) (outages, stops []*Observation) {
	stops = slices.DeleteFunc(slices.Clone(all), func(outage *Observation) bool { return !isProxyStop(outage) })
	return slices.DeleteFunc(all, isProxyStop), stops
}
