package pattern

import (
	"maps"
	"math"
	"slices"
	"time"
)

// Insights are leads, never verdicts. Each list is empty unless the numbers support it.
type Insights struct {
	Timers    []Timer    `json:"repeated_ages"`
	Bursts    []Burst    `json:"simultaneous_ends"`
	Contrasts []Contrast `json:"json_against_sse"`
}

// Timer is a length of time after which legs die again and again.
type Timer struct {
	// Measure is [Age] or [Idle].
	Measure string  `json:"measure"`
	Ms      float64 `json:"ms"`
	// Legs died at that time, Of all that died with the measure known.
	Legs      int      `json:"legs"`
	Of        int      `json:"of"`
	Endpoints []string `json:"endpoints"`
	// Defaults are the settings that have that length out of the box.
	Defaults []string `json:"defaults"`
}

// What a [Timer] counts from.
const (
	// Age counts from the request's start.
	Age = "age"
	// Idle counts from the leg's last byte.
	Idle = "idle"
)

// Burst is many legs dying at one instant.
type Burst struct {
	At        time.Time `json:"at"`
	WithinMs  float64   `json:"within_ms"`
	Legs      int       `json:"legs"`
	Sessions  int       `json:"sessions"`
	Endpoints []string  `json:"endpoints"`
}

// Contrast is an endpoint whose requests get stuck at one rate with JSON answers and another with SSE.
type Contrast struct {
	Endpoint string `json:"endpoint"`
	JSON     Tally  `json:"json"`
	SSE      Tally  `json:"sse"`
	// Neither got no answer of either form, so some may have been due as JSON.
	Neither Tally `json:"neither"`
}

func age(f *Finding) *float64  { return f.Lost }
func idle(f *Finding) *float64 { return f.Idle }

func end(f *Finding) *float64 {
	if f.Started == 0 {
		return nil
	}
	return new(float64(f.Started) + *f.Lost)
}

// spread returns the distance between the extremes on a scale, or +Inf if a place is unknown.
func spread(run []death, scale func(*Finding) *float64) float64 {
	low, high := math.Inf(1), math.Inf(-1)
	for _, d := range run {
		at := scale(d.Finding)
		if at == nil {
			return math.Inf(1)
		}
		low, high = min(low, *at), max(high, *at)
	}
	return high - low
}

func distinct(run []death, field func(Finding) string) []string {
	findings := make([]Finding, len(run))
	for i, d := range run {
		findings[i] = *d.Finding
	}
	return commonest(findings, field)
}

func endpoint(f Finding) string { return f.Endpoint }

// minTimer is the shortest time that anyone configures. Quicker deaths are alike only because they are quick.
const minTimer = 1000

// A timer fires within a few percent of its setting. Two legs can agree by chance.
var timerSieve = sieve{
	least:      3,
	width:      func(at float64) float64 { return 200 + at/25 },
	margin:     func(at float64) float64 { return at / 4 },
	background: func(at float64) float64 { return max(at, minTimer) * 0.45 },
}

var timerCauses = []string{"leg-lost", "proxy-timeout", "http-error", "connection-failed", "client-closed"}

func timers(findings []Finding) []Timer {
	var list []Timer
	explained := map[int]bool{}
	for _, measure := range []string{Age, Idle} {
		all := deaths(findings, timerCauses, map[string]func(*Finding) *float64{Age: age, Idle: idle}[measure])
		for _, run := range timerSieve.clusters(all) {
			ms := run[len(run)/2].at
			fresh, busy := 0, 0
			for _, d := range run {
				if !explained[d.Index] {
					fresh++
				}
				if d.Idle != nil && *d.Idle < 0.8**d.Lost {
					busy++
				}
			}
			// Legs that started together and died together say nothing of their age.
			together := spread(run, end) <= 2*spread(run, age)+1 && measure == Age
			if ms < minTimer || together || fresh < timerSieve.least {
				continue
			}
			for _, d := range run {
				explained[d.Index] = true
			}
			// A leg that never carried a byte fits both kinds of timer.
			list = append(list, Timer{measure, ms, len(run), len(all), distinct(run, endpoint), defaults(ms, measure == Age, measure == Idle || 2*busy < len(run))})
		}
	}
	return list
}

const minSessions = 3

// A restart closes its connections within a second or two, and clocks differ by less.
var burstSieve = sieve{
	least:      4,
	width:      func(float64) float64 { return 2000 },
	margin:     func(float64) float64 { return 10_000 },
	background: func(float64) float64 { return 300_000 },
}

var burstCauses = []string{"leg-lost", "resume-failed", "channel-lost", "connection-failed", "http-error", "process-exited"}

func bursts(findings []Finding) []Burst {
	var list []Burst
	for _, run := range burstSieve.clusters(deaths(findings, burstCauses, end)) {
		sessions, within := len(distinct(run, func(f Finding) string { return f.Session })), spread(run, end)
		// Legs of one age that die in the order of their starts point to a timer.
		if sessions >= minSessions && within <= 2*spread(run, age)+1 {
			list = append(list, Burst{instant(int64(run[0].at)), math.Round(within), len(run), sessions, distinct(run, endpoint)})
		}
	}
	return list
}

const (
	// minSample is the fewest requests of each form that a rate is taken from.
	minSample = 10
	// minScore is the two-proportion z score that chance passes once in a hundred times.
	minScore = 2.58
)

func contrasts(counts []Count) []Contrast {
	sums := map[string]Contrast{}
	for _, c := range counts {
		sum := sums[c.Endpoint]
		switch sum.Endpoint = c.Endpoint; c.Reply {
		case JSON:
			sum.JSON = sum.JSON.plus(c)
		case SSE:
			sum.SSE = sum.SSE.plus(c)
		default:
			sum.Neither = sum.Neither.plus(c)
		}
		sums[c.Endpoint] = sum
	}
	var list []Contrast
	for _, key := range slices.Sorted(maps.Keys(sums)) {
		if c := sums[key]; key != "" && min(c.JSON.Requests, c.SSE.Requests) >= minSample && score(c.JSON, c.SSE) >= minScore {
			list = append(list, c)
		}
	}
	slices.SortStableFunc(list, func(a, b Contrast) int { return b.JSON.Stuck + b.SSE.Stuck - a.JSON.Stuck - a.SSE.Stuck })
	return list
}

// score is NaN where all requests fared alike.
func score(a, b Tally) float64 {
	n, m := float64(a.Requests), float64(b.Requests)
	pooled := float64(a.Stuck+b.Stuck) / (n + m)
	return math.Abs(float64(a.Stuck)/n-float64(b.Stuck)/m) / math.Sqrt(pooled*(1-pooled)*(1/n+1/m))
}
