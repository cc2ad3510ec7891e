package parallel

import (
	"slices"
	"sync/atomic"
	"testing"
)

func TestResultsComeInOrder(t *testing.T) {
	for _, jobs := range []int{0, 1, 2, 16} {
		q := NewQueue(jobs)
		var got, want []int
		var running atomic.Int32
		for i := range 500 {
			want = append(want, i)
			finish := func() { got = append(got, i) }
			if i%7 == 0 {
				q.Then(finish)
				continue
			}
			q.Go(func() func() {
				if n := running.Add(1); int(n) > max(jobs, 1) {
					t.Errorf("%d tasks run at once with %d jobs", n, jobs)
				}
				defer running.Add(-1)
				return finish
			})
		}
		if q.Wait(); !slices.Equal(got, want) {
			t.Errorf("%d jobs: order = %v", jobs, got)
		}
	}
}

func TestLaterTaskOvertakes(t *testing.T) {
	q := NewQueue(2)
	var order string
	secondRan := make(chan struct{})
	q.Go(func() func() {
		<-secondRan
		return func() { order += "first " }
	})
	q.Go(func() func() {
		close(secondRan)
		return func() { order += "second" }
	})
	if q.Wait(); order != "first second" {
		t.Errorf("order = %q", order)
	}
}
