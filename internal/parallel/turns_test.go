package parallel

import (
	"runtime"
	"slices"
	"testing"
)

func TestInTurnsFinishesEachValueInOrderAfterPreparingIt(t *testing.T) {
	// A library's caller may be locked to its thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for _, length := range []int{0, 1, 2, 1000} {
		var values []*int
		var want, got []int
		for n := range length {
			values = append(values, &n)
			want = append(want, n*n)
		}
		square := func(n *int) {
			// Values take unequal times, so that later ones overtake.
			for range *n % 7 {
				runtime.Gosched()
			}
			*n *= *n
		}
		InTurns(slices.Values(values), square, func(n *int) { got = append(got, *n) })
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
