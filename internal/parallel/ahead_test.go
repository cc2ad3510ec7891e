package parallel

import "testing"

func TestAheadKeepsTheOrderAndEndsItsSeries(t *testing.T) {
	const length = 20 * batchSize
	for _, wanted := range []int{1, batchSize, length - 1, length} {
		hasReturned := false
		count := func(yield func(*int) bool) {
			for n := 0; n < length && yield(&n); n++ {
				continue
			}
			hasReturned = true
		}
		next := 0
		for n := range Ahead(count) {
			if *n != next {
				t.Fatalf("got %d, want %d", *n, next)
			}
			next++
			if next == wanted {
				break
			}
		}
		if next != wanted || !hasReturned {
			t.Errorf("got %d of %d values; the series has returned: %v", next, wanted, hasReturned)
		}
	}
}
