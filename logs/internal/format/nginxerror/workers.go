package nginxerror

import (
	"time"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/proxy"
)

// 2027/01/01 10:40:34 [notice] 30846#30846: gracefully shutting down
const draining = "gracefully shutting down"

// maxDrainingWorkers bounds the workers whose exit is awaited.
const maxDrainingWorkers = 4096

// takeWorkerNotice states the exit of a worker that had to wait for its connections, as for worker_shutdown_timeout.
func (r *reader) takeWorkerNotice(process, message string) bool {
	now := r.stream.Here()
	if message == draining {
		if r.drainingSince == nil || len(r.drainingSince) >= maxDrainingWorkers {
			r.drainingSince = map[string]capture.Time{}
		}
		r.drainingSince[process] = now.Time
		return false
	}
	since, wasDraining := r.drainingSince[process]
	delete(r.drainingSince, process)
	if !wasDraining || since.Nano == now.Time.Nano {
		return false
	}
	exit := capture.Event{Kind: capture.KindServerDown, Flags: capture.OfProxy, Trigger: proxy.NginxStopped}
	r.laneOf("").At(now.WithinTick(time.Second)).Inferred().Emit(capture.Server, exit)
	return true
}
