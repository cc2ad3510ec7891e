package parallel

import (
	"iter"
	"runtime"
	"sync"
)

// maxWorkers bounds the values that are under way. More would only wait for their turn.
const maxWorkers = 8

// InTurns prepares the values of series on all processors, and finishes them one at a time, in order.
//
// One goroutine takes a value from the series, prepares it and finishes it. So the value stays in one processor's
// cache, where a pipeline would move all of it from stage to stage.
func InTurns[T any](series iter.Seq[T], prepare, finish func(T)) {
	t := &turns[T]{prepare: prepare, finish: finish, latest: make(chan struct{})}
	close(t.latest)
	// The caller may be locked to its thread, and then no other goroutine could pull.
	t.workers.Go(func() {
		// The workers take all values, so there is nothing to stop.
		t.next, _ = iter.Pull(series)
		t.work()
	})
	t.workers.Wait()
}

type turns[T any] struct {
	prepare, finish func(T)
	workers         sync.WaitGroup

	// mutex guards the rest.
	mutex sync.Mutex
	next  func() (T, bool)
	taken int
	// latest is closed when the latest value that was taken is finished.
	latest chan struct{}
}

// turn is a value, with the channels that are closed when the one before it is finished, and when it is.
type turn[T any] struct {
	value          T
	previous, done chan struct{}
}

func (t *turns[T]) work() {
	for {
		mine, ok := t.take()
		if !ok {
			return
		}
		t.prepare(mine.value)
		<-mine.previous
		t.finish(mine.value)
		close(mine.done)
	}
}

func (t *turns[T]) take() (turn[T], bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	value, ok := t.next()
	if !ok {
		return turn[T]{}, false
	}
	taken := turn[T]{value: value, previous: t.latest, done: make(chan struct{})}
	t.latest = taken.done
	t.taken++
	// Workers are added one by one, since most series are short.
	if t.taken > 1 && t.taken <= min(runtime.GOMAXPROCS(0), maxWorkers) {
		t.workers.Go(t.work)
	}
	return taken, true
}
