package capture

import "hash/crc32"

// Outline tells the arguments of two calls apart by their size and a checksum, without
// holding them. The zero value is unknown.
type Outline int

// The size takes the low bits, and the checksum what is left of a 32-bit int.
const (
	sizeBits     = 16
	sizeMask     = 1<<sizeBits - 1
	checksumMask = 1<<15 - 1
)

// OutlineOf returns the Outline of a JSON value as it was written, or 0 for none.
func OutlineOf(value []byte) Outline {
	if len(value) == 0 {
		return 0
	}
	checksum := Outline(crc32.ChecksumIEEE(value) & checksumMask)
	return checksum<<sizeBits | Outline(1+len(value)%sizeMask)
}

// SizeOnly returns the part that may be stored and shared. The checksum would give away
// arguments that can be guessed, such as a PIN.
func (o Outline) SizeOnly() Outline { return o & sizeMask }

// Tagged returns the size with a tag in place of the checksum. A tag that says nothing of the value, such as a
// count, keeps two outlines apart in what is stored.
func (o Outline) Tagged(tag uint64) Outline {
	if o == 0 {
		return 0
	}
	return Outline(tag&checksumMask)<<sizeBits | o.SizeOnly()
}

// Differs reports whether both are known, and are not the same.
func (o Outline) Differs(other Outline) bool { return o != 0 && other != 0 && o != other }
