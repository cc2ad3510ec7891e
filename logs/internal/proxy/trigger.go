// Package proxy holds what the dialects of gateways share: the words for what
// ended a response, and the events of a line in an error log.
package proxy

import (
	"fmt"
	"time"

	"mcpaudit/capture"
)

// Timer is one of a product's time limits.
type Timer struct {
	// Product is its maker's name for the gateway, and Name what a person calls the timer.
	Product, Name string
	// Setting is its name in the configuration, where that is not Name.
	Setting string
	// Default is 0 for a timer that is off unless it is set.
	Default time.Duration
	Kind    capture.Timer
}

// ApacheTimeout is the timeout of a ProxyPass, else ProxyTimeout, else Timeout, which Debian sets to 300 s.
// Both of Apache's logs can show it.
var ApacheTimeout = Timer{
	Product: "Apache", Name: "proxy timeout", Setting: "ProxyTimeout", Default: time.Minute, Kind: capture.TimerIdle,
}

// Trigger says that the timer fired, within a stream or before the response's headers.
// took is how long the exchange had lasted, or 0 if that is not known.
func (t *Timer) Trigger(midStream bool, took time.Duration) *capture.Trigger {
	name := t.Product + "'s " + t.Name
	// An idle timer counts from the last byte, which no log shows.
	tookIsLimit := t.Kind == capture.TimerTotal || !midStream
	if tookIsLimit && took >= time.Second {
		name += fmt.Sprintf(" (%.0f s)", took.Seconds())
	}
	what := name + " ran out before the response began"
	if midStream {
		what = name + " cut the response stream"
	}
	setting := t.Setting
	if setting == "" {
		setting = t.Name
	}
	return &capture.Trigger{
		Kind: capture.TriggerProxyTimer, What: what,
		Setting: setting, DefaultMs: int(t.Default.Milliseconds()), Timer: t.Kind,
	}
}

// UpstreamBroke says that the server, or the next hop, broke its connection to a gateway.
func UpstreamBroke(product string) *capture.Trigger {
	return &capture.Trigger{Kind: capture.TriggerUpstreamReset, What: "the server broke off its response to " + product}
}

// UpstreamUnreachable says that a gateway could not connect to the server.
func UpstreamUnreachable(product string) *capture.Trigger {
	return &capture.Trigger{Kind: capture.TriggerUpstreamReset, What: product + " could not connect to the server"}
}

// NginxStopped is what worker_shutdown_timeout does after a reload, or in a graceful stop.
var NginxStopped = &capture.Trigger{
	Kind: capture.TriggerServerRestart, What: "nginx was reloaded or stopped, and its worker cut the response as it exited",
}
