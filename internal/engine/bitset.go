package engine

import "math/bits"

// A bitset is a set of small whole numbers that gives up its lowest quickly.
type bitset struct {
	words []uint64
	count int
	// No word before floor has a bit set.
	floor int
}

func (b *bitset) add(i int) {
	w, bit := i/64, uint64(1)<<(i%64)
	if w >= len(b.words) {
		b.words = append(b.words, make([]uint64, w+1-len(b.words))...)
	}
	if b.words[w]&bit == 0 {
		b.words[w] |= bit
		b.count++
		b.floor = min(b.floor, w)
	}
}

// remove takes out i, which must be in the set.
func (b *bitset) remove(i int) {
	b.words[i/64] &^= 1 << (i % 64)
	b.count--
}

// lowest returns the least member of a set that is not empty.
func (b *bitset) lowest() int {
	for b.words[b.floor] == 0 {
		b.floor++
	}
	return b.floor*64 + bits.TrailingZeros64(b.words[b.floor])
}
