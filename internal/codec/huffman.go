package codec

import (
	"bytes"
	"math/bits"
)

// A coded column is a stream of symbols, each followed by some plain bits. A symbol says that the next residual, or
// the length of the next run of zeros, has so many bits; the bits below its highest follow. Only the symbols are
// Huffman-coded, since the lower bits of a measurement are noise anyway.
const (
	// maxCodeBits keeps the decoding table small enough to build for every column.
	maxCodeBits = 8
	// maxResidualBits lets one load fetch a code and the bits after it.
	maxResidualBits = maxWidth - maxCodeBits
	// maxRunBits is the bit length of MaxPoints.
	maxRunBits = 20
	// Symbols below firstRunSymbol are residuals, and the rest are runs; both from one bit up.
	firstRunSymbol = maxResidualBits
	symbols        = firstRunSymbol + maxRunBits
)

// plainBits returns how many bits follow a symbol.
func plainBits(symbol int) uint {
	if symbol >= firstRunSymbol {
		return uint(symbol - firstRunSymbol)
	}
	return uint(symbol)
}

// codeLengths is a canonical Huffman code: the length of each symbol's code, or 0 for one that does not occur.
type codeLengths [symbols]uint8

// newCodeLengths returns a short code for symbols that occur so often.
func newCodeLengths(counts *[symbols]int32) (lengths codeLengths) {
	// Flattening the counts shortens the longest code.
	for flatten := 0; !lengths.fit(counts, flatten); flatten++ {
	}
	return lengths
}

// fit builds Huffman's tree, and says whether no code is too long.
func (l *codeLengths) fit(counts *[symbols]int32, flatten int) bool {
	var weights [2 * symbols]int32
	var parents, depths [2 * symbols]uint8
	var leaves [symbols]uint8
	n := 0
	for symbol, count := range counts {
		if count == 0 {
			continue
		}
		weight, at := (count-1)>>flatten+1, n
		for ; at > 0 && weights[at-1] > weight; at-- {
			weights[at], leaves[at] = weights[at-1], leaves[at-1]
		}
		weights[at], leaves[at] = weight, uint8(symbol)
		n++
	}
	// The leaves and the inner nodes are two queues, each in the order of weight.
	leaf, inner := 0, n
	for node := n; node < 2*n-1; node++ {
		for range 2 {
			queue := &inner
			if leaf < n && (inner == node || weights[leaf] <= weights[inner]) {
				queue = &leaf
			}
			weights[node] += weights[*queue]
			parents[*queue] = uint8(node)
			*queue++
		}
	}
	for node := 2*n - 3; node >= 0; node-- {
		depths[node] = depths[parents[node]] + 1
	}
	for i, symbol := range leaves[:n] {
		if depths[i] > maxCodeBits {
			return false
		}
		l[symbol] = max(depths[i], 1)
	}
	return true
}

// codes returns each symbol's code with its first bit lowest, and says whether the lengths are those of a prefix code.
func (l *codeLengths) codes() (codes [symbols]uint8, valid bool) {
	var next [16]int // By length: the next code, moved up to maxCodeBits bits.
	for _, length := range l {
		if length > maxCodeBits {
			return codes, false
		}
		if length > 0 {
			next[length+1] += 1 << (maxCodeBits - length)
		}
	}
	for length := 1; length <= maxCodeBits; length++ {
		next[length+1] += next[length]
	}
	valid = next[maxCodeBits+1] <= 1<<maxCodeBits
	for symbol, length := range l {
		if length > 0 {
			codes[symbol] = bits.Reverse8(uint8(next[length]))
			next[length] += 1 << (maxCodeBits - length)
		}
	}
	return codes, valid
}

// appendTo writes the lengths of the residuals' codes and then of the runs', each up to the last that occurs.
func (l *codeLengths) appendTo(dst []byte) []byte {
	for _, part := range [][]uint8{l[:firstRunSymbol], l[firstRunSymbol:]} {
		part = bytes.TrimRight(part, "\x00")
		dst = append(dst, byte(len(part)))
		for i, length := range part {
			if i%2 == 0 {
				dst = append(dst, length)
			} else {
				dst[len(dst)-1] |= length << 4
			}
		}
	}
	return dst
}

func (l *codeLengths) read(r *reader) {
	for _, part := range [][]uint8{l[:firstRunSymbol], l[firstRunSymbol:]} {
		count := r.Count(len(part))
		pairs := r.Take((count + 1) / 2)
		for i := range min(count, 2*len(pairs)) {
			part[i] = pairs[i/2] >> (i % 2 * 4) & 15
		}
	}
}

// codeTable says what the next maxCodeBits bits of a stream begin.
type codeTable [1 << maxCodeBits]codeEntry

// codeEntry is a symbol. The zero value, which stands for bits that are no code, reads as a residual and takes no bits.
type codeEntry struct {
	// allBits counts the code's bits and the plain ones.
	allBits, codeBits, plainBits uint8
	// runMask has all its bits set for a run.
	runMask int8
}

// fill expects valid lengths.
func (t *codeTable) fill(lengths *codeLengths) {
	codes, _ := lengths.codes()
	for symbol, length := range lengths {
		if length == 0 {
			continue
		}
		plain := uint8(plainBits(symbol))
		entry := codeEntry{length + plain, length, plain, 0}
		if symbol >= firstRunSymbol {
			entry.runMask = -1
		}
		for at := int(codes[symbol]); at < len(t); at += 1 << length {
			t[at] = entry
		}
	}
}
