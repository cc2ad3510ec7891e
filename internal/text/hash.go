package text

// HashEnds hashes the length and the two ends of a text that is not empty, which is where session ids, methods and
// paths differ. It is for a cache, in which a collision only costs time. Its high bits are the best.
func HashEnds[T string | []byte](text T) uint32 {
	const width = 4
	last := len(text) - 1
	ends := uint32(text[0]) | uint32(text[last])<<8 | uint32(len(text))<<16
	if len(text) >= width {
		ends += wordAt(text[:width])*31 + wordAt(text[len(text)-width:])
	}
	return ends * 0x9E3779B1
}

func wordAt[T string | []byte](text T) uint32 {
	return uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
}
