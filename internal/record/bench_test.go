package record

import (
	"bufio"
	"net/http"
	"runtime"
	"slices"
	"testing"
	"time"
)

// BenchmarkEventLatency sends one event at a time, by turns directly and through
// the recorder, and times each from the server's write to the client's read.
func BenchmarkEventLatency(b *testing.B) {
	cues := map[string]chan bool{"direct": make(chan bool), "recorded": make(chan bool)}
	sent := make(chan time.Time, 1)
	url := serve(b, func(w http.ResponseWriter, r *http.Request) {
		stream(w)
		for range cues[r.Header.Get("Way")] {
			sent <- time.Now()
			stream(w, progress)
		}
	})
	g := start(b, Config{Upstream: url})
	streams, times := map[string]*bufio.Reader{}, map[string][]time.Duration{}
	for way, url := range map[string]string{"direct": url, "recorded": g.URL()} {
		streams[way] = bufio.NewReader(g.open(http.MethodPost, url, call, "Way: "+way).Body)
		defer close(cues[way])
	}
	for b.Loop() {
		for way, events := range streams {
			cues[way] <- true
			if _, err := readEvent(events); err != nil {
				b.Fatal(err)
			}
			times[way] = append(times[way], time.Since(<-sent))
		}
	}
	percentile := func(way string, p int) float64 {
		slices.Sort(times[way])
		return float64(times[way][len(times[way])*p/100]) / float64(time.Microsecond)
	}
	b.ReportMetric(percentile("direct", 50), "direct-p50-µs")
	b.ReportMetric(percentile("recorded", 50)-percentile("direct", 50), "added-p50-µs")
	b.ReportMetric(percentile("recorded", 99)-percentile("direct", 99), "added-p99-µs")
	b.ReportMetric(percentile("recorded", 50)/percentile("direct", 50), "x-direct")
}

// BenchmarkEndlessStream compares the live heap early and late in one stream.
func BenchmarkEndlessStream(b *testing.B) {
	const early, late = 10_000, 200_000
	batches := make(chan int)
	defer close(batches)
	g := start(b, Config{Upstream: serve(b, func(w http.ResponseWriter, _ *http.Request) {
		stream(w)
		for count := range batches {
			for range count {
				stream(w, progress)
			}
		}
	})})
	events := bufio.NewReader(g.open(http.MethodPost, g.URL(), call).Body)
	heapAfter := func(count int) float64 {
		batches <- count
		for range count {
			if _, err := readEvent(events); err != nil {
				b.Fatal(err)
			}
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // The second one empties the pools.
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	first := heapAfter(early)
	for b.Loop() {
		b.ReportMetric(heapAfter(late-early)/first, "x-heap")
	}
}
