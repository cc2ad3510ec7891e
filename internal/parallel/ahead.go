package parallel

import "iter"

// Values cross from one goroutine to the other in batches, which makes the crossing cheap.
const (
	batchSize  = 256
	batchCount = 8
)

// Ahead yields the values of series, which runs ahead on another goroutine. A value is valid until the next.
// The series has returned by the time that the loop over the result ends.
func Ahead[T any](series iter.Seq[*T]) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		full := make(chan []T, batchCount)
		spare := make(chan []T, batchCount)
		for range batchCount - 1 {
			spare <- nil
		}
		go fillBatches(series, spare, full)
		defer func() {
			close(spare)
			for range full {
				continue
			}
		}()
		for batch := range full {
			for i := range batch {
				if !yield(&batch[i]) {
					return
				}
			}
			spare <- batch[:0]
		}
	}
}

// fillBatches stops early once spare is closed and empty.
func fillBatches[T any](series iter.Seq[*T], spare <-chan []T, full chan<- []T) {
	defer close(full)
	var batch []T
	for value := range series {
		batch = append(batch, *value)
		if len(batch) < batchSize {
			continue
		}
		full <- batch
		var isWanted bool
		batch, isWanted = <-spare
		if !isWanted {
			return
		}
	}
	full <- batch
}
