package recent

import (
	"math/rand/v2"
	"testing"
)

func TestASetRemembersTheLatestHashesAndForgetsTheOldest(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 5))
	hashes := make([]uint64, 3*Size)
	var set Set
	for i := range hashes {
		hashes[i] = random.Uint64()
		set.Expect(hashes[i])
		if set.Has(hashes[i]) || set.Add(hashes[i]) {
			t.Fatalf("hash %d was there before it was added", i)
		}
		if oldest := max(0, i-Size+1); !set.Has(hashes[oldest]) {
			t.Fatalf("hash %d is forgotten after hash %d", oldest, i)
		}
	}
	if !set.Add(hashes[len(hashes)-1]) {
		t.Error("the last hash was not there when it was added again")
	}
	if set.Has(hashes[0]) {
		t.Error("the first hash is still there, so the set has no bound")
	}
}
