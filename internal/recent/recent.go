// Package recent remembers the hashes of the latest records of a file, to find those that it has twice.
package recent

// Size is the least number of hashes that a [Set] remembers.
const Size = 1 << 17

// Set is a set of hashes that forgets the oldest. The zero value is empty.
type Set struct {
	// slots are two open-addressed tables side by side, so that a look-up in both misses the cache once. When the
	// newer is full, the older is emptied and becomes the newer.
	slots [][2]uint64
	newer int
	count int
	// touched keeps the compiler from dropping the reads of [Set.Expect].
	touched uint64
}

// Add adds a hash, and reports whether it was there already.
func (s *Set) Add(hash uint64) (wasThere bool) {
	if 2*s.count >= len(s.slots) {
		s.makeRoom()
	}
	slot := s.find(s.newer, hash)
	if *slot != 0 {
		return true
	}
	*slot = stored(hash)
	s.count++
	return *s.find(1-s.newer, hash) != 0
}

// Has reports whether a hash is there.
func (s *Set) Has(hash uint64) bool {
	return len(s.slots) > 0 && (*s.find(0, hash) != 0 || *s.find(1, hash) != 0)
}

// Expect brings the place of a hash into the processor's cache. A full set does not fit there, and many of these
// calls in a row wait for memory together, where the later calls of Add would each wait alone.
func (s *Set) Expect(hash uint64) {
	if len(s.slots) > 0 {
		// A search may run on into the next line of the cache.
		home := s.home(hash)
		s.touched += s.slots[home][0] + s.slots[(home+2)&(len(s.slots)-1)][0]
	}
}

// stored is never 0, which marks an empty slot.
func stored(hash uint64) uint64 { return hash | 1 }

func (s *Set) home(hash uint64) int { return int(hash>>32) & (len(s.slots) - 1) }

// find returns the slot of a table that holds the hash, or else the empty one in which it belongs.
func (s *Set) find(table int, hash uint64) *uint64 {
	at := s.home(hash)
	for s.slots[at][table] != 0 && s.slots[at][table] != stored(hash) {
		at = (at + 1) & (len(s.slots) - 1)
	}
	return &s.slots[at][table]
}

func (s *Set) makeRoom() {
	if s.count >= Size {
		s.newer = 1 - s.newer
		s.count = 0
		for i := range s.slots {
			s.slots[i][s.newer] = 0
		}
		return
	}
	full := s.slots
	s.slots = make([][2]uint64, max(4*len(full), 1<<6))
	for _, slot := range full {
		if hash := slot[s.newer]; hash != 0 {
			*s.find(s.newer, hash) = hash
		}
	}
}
