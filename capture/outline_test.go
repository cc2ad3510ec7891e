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
