package pattern

// A timer counts from the request or from the last byte. Where the vendor does not say which, it fits both.
const (
	total = 1 << iota
	gap
)

// settings are default timeouts that end a leg, in seconds. Operators change
// them and many products share one, so they are only ever candidates.
var settings = []struct {
	from, to float64
	kind     int
	name     string
}{
	{5, 5, gap, "httpx's read timeout"},
	{10, 10, gap, "Bun.serve's idleTimeout"},
	{15, 15, total, "Envoy's route timeout"},
	{29, 29, total, "AWS API Gateway's integration timeout"},
	{30, 30, total, "Google Cloud Load Balancing's backend service timeout"},
	{30, 30, total | gap, "Azure Front Door's origin response timeout"},
	{30, 30, gap, "the Heroku router's limit for the first byte"},
	{55, 55, gap, "the Heroku router's limit between bytes"},
	{60, 60, gap, "nginx's proxy_read_timeout"},
	{60, 60, gap, "AWS ALB's idle timeout"},
	{100, 100, gap, "Cloudflare's former proxy read timeout"},
	{120, 125, gap, "Cloudflare's proxy read timeout"},
	{230, 240, gap, "Azure App Service's idle limit"},
	{300, 300, total, "Google Cloud Run's request timeout"},
	{300, 300, gap, "Envoy's stream_idle_timeout"},
	{300, 300, gap, "the headersTimeout and bodyTimeout of Node's fetch"},
	{300, 300, gap, "the Python SDK's sse_read_timeout"},
	{300, 360, gap, "the idle limit of Bun's fetch"},
}

// defaults names the settings of those kinds that would end a leg after ms. A
// timer is seen to fire a little early or, more often, late.
func defaults(ms float64, fromStart, fromLastByte bool) []string {
	var names []string
	for _, s := range settings {
		fits := fromStart && s.kind&total != 0 || fromLastByte && s.kind&gap != 0
		if fits && ms >= s.from*990-100 && ms <= s.to*1020+300 {
			names = append(names, s.name)
		}
	}
	return names
}
