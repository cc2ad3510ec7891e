package wrapper

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"slices"
)

// maxHeld bounds the text that is sorted at once. Events are sorted again later, so a larger export loses only what
// a dialect knew across the seam.
const maxHeld = 16 << 20

// heldOverhead is what a held line takes beside its text.
const heldOverhead = 160

// hold keeps a line of an export that need not be in order.
func (u *Unwrapper) hold(in inner) {
	in.text = bytes.Clone(in.text)
	in.key = in.time.Nano
	if n := len(u.held); in.key == 0 && n > 0 {
		in.key = u.held[n-1].key
	}
	u.held = append(u.held, in)
	u.heldBytes += len(in.text) + len(in.process) + heldOverhead
	if u.heldBytes > maxHeld {
		u.sortHeld()
	}
}

func (u *Unwrapper) sortHeld() {
	held := u.held
	u.held = nil
	u.heldBytes = 0
	falls := 0
	for i := 1; i < len(held); i++ {
		falls += cmp.Compare(held[i-1].key, held[i].key)
	}
	// In a list with the newest first, lines of equal time are backwards too.
	if falls > 0 {
		slices.Reverse(held)
	}
	held = u.withoutReplays(held)
	slices.SortStableFunc(held, func(a, b inner) int { return cmp.Compare(a.key, b.key) })
	for i := range held {
		u.join(&held[i])
	}
}

// withoutReplays drops the lines that were sent again after later ones. Sorting would put each beside its original,
// where it would look like a line that the program wrote twice.
func (u *Unwrapper) withoutReplays(held []inner) []inner {
	type identity struct {
		process string
		time    int64
		text    uint64
	}
	seed := maphash.MakeSeed()
	seen := make(map[identity]bool, len(held))
	latest := map[string]int64{}
	replaying := false
	return slices.DeleteFunc(held, func(in inner) bool {
		id := identity{in.process, in.key, maphash.Bytes(seed, in.text)}
		replaying = seen[id] && (replaying || in.key < latest[in.process])
		seen[id] = true
		latest[in.process] = max(latest[in.process], in.key)
		if replaying {
			u.log.Repeats++
		}
		return replaying
	})
}
