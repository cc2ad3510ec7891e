package capture

import "testing"

func TestAStoredOutlineConfirmsNoGuess(t *testing.T) {
	pin, guess := OutlineOf([]byte(`{"pin":1234}`)), OutlineOf([]byte(`{"pin":4321}`))
	if !pin.Differs(guess) {
		t.Error("two values of one size have one outline")
	}
	if pin.SizeOnly() != guess.SizeOnly() || !pin.SizeOnly().Differs(OutlineOf([]byte(`{}`)).SizeOnly()) {
		t.Error("what is stored must depend on the size, and on nothing else")
	}
}

func TestATaggedOutlineHoldsOnlyItsSizeAndTag(t *testing.T) {
	pin, guess := OutlineOf([]byte(`{"pin":1234}`)), OutlineOf([]byte(`{"pin":4321}`))
	if pin.Tagged(1) != guess.Tagged(1) || !pin.Tagged(1).Differs(guess.Tagged(2)) {
		t.Error("a tagged outline must depend on its size and its tag, and on nothing else")
	}
}
