package codec

import (
	"slices"

	"github.com/odograph/odograph/internal/decimal"
)

// attrSets holds a block's attributes as columns, and spells a set only when it is asked for.
type attrSets struct {
	count int
	// only is the Keys of a Selection.
	only []string
	// typed says that numbers holds the values of a typed batch, and that sets are given as its rows.
	typed bool

	parts []attrPart
	// numbers has those of all parts, one after another, and holders the sets of the parts that not every set has.
	numbers []int64
	holders []int32
	// dense lists the other parts. sparse has the members of these, set by set; those of a set end at its entry of ends.
	dense  []int32
	sparse []member
	ends   []int32
	column []int64
	spare  wordList
}

// attrPart is the numbers or the texts under one key.
type attrPart struct {
	key       []byte
	keyNumber uint32
	// decimals is notScaled for texts.
	decimals int
	words    wordList
	// first and count give its place in numbers.
	first, count int
}

// member is a part and a place in numbers.
type member struct{ part, place int32 }

// longestNumber is the most bytes that a number's text takes.
const longestNumber = 22

func (a *attrSets) read(r *reader, maxSets int) {
	a.count = r.Count(maxSets)
	a.parts, a.numbers, a.holders, a.dense = a.parts[:0], a.numbers[:0], a.holders[:0], a.dense[:0]
	textBytes := 0
	for keys := r.Count(len(r.Data)); keys > 0 && !r.Failed; keys-- {
		key, parts := r.Bytes(), byte(hasWords)
		if r.codec == codecStored {
			parts = r.Byte()
		}
		if a.only != nil && indexOfKey(a.only, key) < 0 {
			r.skipKey(parts, a.count, &a.spare)
			continue
		}
		if parts&hasNumbers != 0 {
			textBytes += a.readPart(r, key, int(parts&decimalsMask))
		}
		if parts&hasWords != 0 {
			textBytes += a.readPart(r, key, notScaled)
		}
		if textBytes > MaxTextBytes || len(key) < len(`""`) {
			r.Fail()
		}
	}
	if len(a.holders) > 0 && !r.Failed {
		a.sortSparse()
	}
}

// readPart returns how many bytes of text the part gives, at most.
func (a *attrSets) readPart(r *reader, key []byte, decimals int) (textBytes int) {
	a.parts = slices.Grow(a.parts, 1)[:len(a.parts)+1]
	p, leastHolders := &a.parts[len(a.parts)-1], 1
	if decimals == notScaled {
		p.words.read(r, a.count)
		leastHolders = p.words.len()
	}
	p.key, p.decimals, p.first, p.count = key, decimals, len(a.numbers), r.Count(a.count)
	if p.count == a.count {
		a.dense = append(a.dense, int32(len(a.parts)-1))
	} else if a.column = r.column(a.column, p.count); allBelow(a.column, a.count) {
		for _, set := range a.column {
			a.holders = append(a.holders, int32(set))
		}
	} else {
		r.Fail()
	}
	a.column = r.column(a.column, p.count)
	if r.Failed || p.count < leastHolders || decimals == notScaled && !allBelow(a.column, p.words.len()) {
		r.Fail()
		return 0
	}
	a.numbers = append(a.numbers, a.column...)
	if textBytes = p.count * (len(key) + len(":,")); decimals != notScaled {
		return textBytes + p.count*longestNumber
	}
	for _, word := range a.column {
		textBytes += len(p.words.prefix) + len(p.words.rest(int(word)))
	}
	return textBytes
}

func (a *attrSets) sortSparse() {
	a.ends = slices.Grow(a.ends[:0], a.count+1)[:a.count+1]
	clear(a.ends)
	for _, set := range a.holders {
		a.ends[set+1]++
	}
	for set := range a.count {
		a.ends[set+1] += a.ends[set]
	}
	a.sparse = slices.Grow(a.sparse[:0], len(a.holders))[:len(a.holders)]
	holders := a.holders
	for i := range a.parts {
		if p := &a.parts[i]; p.count < a.count {
			for place, set := range holders[:p.count] {
				a.sparse[a.ends[set]] = member{int32(i), int32(p.first + place)}
				a.ends[set]++
			}
			holders = holders[p.count:]
		}
	}
}

// giveTo puts the keys and values in the terms of a typed batch, if there is one.
func (a *attrSets) giveTo(v *vocabulary) {
	a.typed = v != nil
	for i := 0; a.typed && i < len(a.parts); i++ {
		p := &a.parts[i]
		numbers := a.numbers[p.first:][:p.count]
		if p.keyNumber = v.keys.internBytes(p.key); p.decimals != notScaled {
			for j, units := range numbers {
				numbers[j] = int64(v.valueOfNumber(units, p.decimals))
			}
			continue
		}
		// One string for all the words spares each its own.
		rests, start := string(p.words.rests), int64(0)
		a.column = a.column[:0]
		for _, end := range p.words.ends {
			a.column, start = append(a.column, int64(v.valueOf(string(p.words.prefix)+rests[start:end]))), end
		}
		for j, word := range numbers {
			numbers[j] = a.column[word]
		}
	}
}

// appendSet appends a set's members, in the order of their keys.
func (a *attrSets) appendSet(dst []byte, set int) []byte {
	var sparse []member
	if len(a.holders) > 0 {
		if sparse = a.sparse[:a.ends[set]]; set > 0 {
			sparse = sparse[a.ends[set-1]:]
		}
	}
	start := len(dst)
	for dense := a.dense; len(dense)+len(sparse) > 0; {
		var p *attrPart
		var number int64
		if len(dense) == 0 || len(sparse) > 0 && sparse[0].part < dense[0] {
			p, number, sparse = &a.parts[sparse[0].part], a.numbers[sparse[0].place], sparse[1:]
		} else {
			p, dense = &a.parts[dense[0]], dense[1:]
			number = a.numbers[p.first+set]
		}
		if a.typed {
			dst = appendMember(dst, p.keyNumber, value(number))
			continue
		}
		if dst = append(append(dst, p.key...), ':'); p.decimals == notScaled {
			dst = p.words.appendWord(dst, int(number))
		} else {
			dst = decimal.Scaled{Units: number, Decimals: p.decimals}.Append(dst)
		}
		dst = append(dst, ',')
	}
	if a.typed {
		return dst
	}
	return dst[:max(start, len(dst)-1)]
}

func indexOfKey(keys []string, key []byte) int {
	return slices.IndexFunc(keys, func(wanted string) bool { return wanted == string(key) })
}

// skipKey passes over a key's values, in a block of so many sets.
func (r *reader) skipKey(parts byte, sets int, scratch *wordList) {
	for _, part := range []byte{hasNumbers, hasWords} {
		if parts&part == 0 {
			continue
		}
		if part == hasWords {
			scratch.read(r, sets)
		}
		holders := r.Count(sets)
		if holders < sets {
			r.openColumn(holders)
		}
		r.openColumn(holders)
	}
}
