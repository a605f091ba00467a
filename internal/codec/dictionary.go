package codec

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"
)

// dictionary numbers distinct strings in the order in which they are added.
type dictionary struct {
	words []string
	// slots is a hash table of the first words, so many as indexed says. The rest join it when one is looked up, which
	// for most replies is never. A slot holds 32 bits of a word's hash, and below them 1 + its number. Readings make
	// every point's attributes a new word, and Go's map would hash each again whenever it grows.
	slots   []uint64
	indexed int
	seed    maphash.Seed
	// order, if it is as long as words, holds their numbers in the order of their text.
	order []uint32
	last  uint32
	bytes int
	// packed lets the words that are given as bytes share chunks of memory, which spares each its allocation.
	packed bool
	chunk  *strings.Builder
}

// size estimates the bytes of memory that the dictionary holds.
func (d *dictionary) size() int {
	const wordOverhead = 48
	return d.bytes + wordOverhead*len(d.words)
}

func (d *dictionary) intern(word string) uint32 {
	if int(d.last) < len(d.words) && d.words[d.last] == word {
		return d.last
	}
	d.catchUp()
	number, known := find(d, word, maphash.String(d.seed, word))
	if d.last = number; !known {
		d.add(word)
	}
	return number
}

func (d *dictionary) internBytes(word []byte) uint32 {
	d.catchUp()
	number, known := find(d, word, maphash.Bytes(d.seed, word))
	if !known {
		d.addBytes(word)
	}
	return number
}

// find returns a word's number. A word that is not known gets the next, and must then be added.
func find[T string | []byte](d *dictionary, word T, hash uint64) (number uint32, known bool) {
	hash >>= 32
	for mask, at := uint64(len(d.slots)-1), hash; ; at++ {
		switch slot := d.slots[at&mask]; {
		case slot == 0:
			d.indexed++
			d.slots[at&mask] = hash<<32 | uint64(d.indexed)
			return uint32(d.indexed - 1), false
		case slot>>32 == hash && d.words[uint32(slot)-1] == string(word):
			return uint32(slot) - 1, true
		}
	}
}

func (d *dictionary) addBytes(word []byte) uint32 {
	const leastChunk, mostChunk = 1 << 10, 64 << 10
	if !d.packed {
		return d.add(string(word))
	}
	if d.chunk == nil || d.chunk.Cap()-d.chunk.Len() < len(word) {
		d.chunk = new(strings.Builder)
		d.chunk.Grow(max(len(word), min(d.bytes, mostChunk), leastChunk))
	}
	d.chunk.Write(word)
	return d.add(d.chunk.String()[d.chunk.Len()-len(word):])
}

// add numbers a word without looking whether it is there.
func (d *dictionary) add(word string) uint32 {
	if len(d.words) == cap(d.words) {
		d.words = slices.Grow(d.words, len(d.words)) // append would grow a long list by only a quarter.
	}
	d.words, d.bytes = append(d.words, word), d.bytes+len(word)
	return uint32(len(d.words) - 1)
}

// catchUp puts all words in the table, and leaves it at most half full.
func (d *dictionary) catchUp() {
	if 2*len(d.words) >= len(d.slots) {
		old := d.slots
		if d.slots = make([]uint64, 4<<bits.Len(uint(len(d.words)))); old == nil {
			d.seed = maphash.MakeSeed()
		}
		for _, slot := range old {
			if slot != 0 {
				d.place(slot)
			}
		}
	}
	for ; d.indexed < len(d.words); d.indexed++ {
		d.place(maphash.String(d.seed, d.words[d.indexed])>>32<<32 | uint64(d.indexed+1))
	}
}

func (d *dictionary) place(slot uint64) {
	mask, at := uint64(len(d.slots)-1), slot>>32
	for d.slots[at&mask] != 0 {
		at++
	}
	d.slots[at&mask] = slot
}

// reset empties the dictionary, and makes room for so many words.
func (d *dictionary) reset(room int) {
	if d.slots == nil {
		d.seed = maphash.MakeSeed()
	}
	slots := 2 << bits.Len(uint(room))
	d.slots = slices.Grow(d.slots[:0], slots)[:slots]
	clear(d.slots)
	d.words, d.order, d.bytes, d.indexed = slices.Grow(d.words[:0], room), nil, 0, 0
}

// wordSorter sorts word numbers by their text, and keeps its working memory. The zero value is ready for use.
type wordSorter struct{ keys []uint64 }

func (s *wordSorter) sort(numbers []uint32, words []string) {
	byText := func(x, y uint32) int { return strings.Compare(words[x], words[y]) }
	if len(numbers) <= comparedItems || slices.IsSortedFunc(numbers, byText) {
		slices.SortFunc(numbers, byText)
		return
	}
	shared := words[numbers[0]]
	for _, number := range numbers {
		shared = commonPrefix(shared, words[number])
	}
	// A key is the first bytes in which words differ, and then the number.
	n, numberBits := len(numbers), max(bits.Len(uint(len(words))), 24)
	numberMask := uint64(1)<<numberBits - 1
	s.keys = slices.Grow(s.keys[:0], 2*n)[:2*n]
	for i, number := range numbers {
		var head [8]byte
		copy(head[:], words[number][len(shared):])
		s.keys[i] = binary.BigEndian.Uint64(head[:])&^numberMask | uint64(number)
	}
	keys := radixSort(s.keys[:n], s.keys[n:], numberBits, 64-numberBits)
	for i, key := range keys {
		numbers[i] = uint32(key & numberMask)
	}
	eachTie(keys, numberBits, func(from, to int) { slices.SortFunc(numbers[from:to], byText) })
}

func commonPrefix(a, b string) string {
	for !strings.HasPrefix(b, a) {
		a = a[:min(len(a)-1, len(b))]
	}
	return a
}
