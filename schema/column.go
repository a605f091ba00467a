package schema

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
)

// A column is n whole numbers, bit-packed after their common step has been divided out, so that
// data recorded in seconds or in 1e-5 degrees pays nothing for our finer units.
// Its first byte is a bit width up to maxWidth, or one of these.
const (
	risingDeltas = 64
	signedDeltas = 65
)

const (
	// maxWidth lets one 64-bit load fetch any value.
	maxWidth = 56
	// deltaGroup values share a width. Small groups keep one long gap from widening many deltas.
	deltaGroup = 16
)

// ErrDamagedBlock means that bytes are not a whole, valid block.
var ErrDamagedBlock = errors.New("damaged block")

// appendColumn encodes values, which it overwrites. There is at least one.
func appendColumn(dst []byte, values []int64) []byte {
	first, low, high, step, rising := values[0], values[0], values[0], int64(0), true
	for i := 1; i < len(values); i++ {
		delta := values[i] - values[i-1]
		low, high, rising = min(low, values[i]), max(high, values[i]), rising && delta >= 0
		if step != 1 && delta != 0 && (step == 0 || delta%step != 0) {
			step = gcd(step, max(delta, -delta))
		}
	}
	if low == high {
		return binary.AppendVarint(append(dst, 0), low)
	}
	for i := range values {
		if values[i] -= low; step > 1 {
			values[i] /= step
		}
	}
	width := bits.Len64(uint64((high - low) / step))
	if deltaBytes(values, rising) >= packedBytes(len(values), width) {
		dst = binary.AppendUvarint(binary.AppendVarint(append(dst, byte(width)), low), uint64(step))
		return appendPacked(dst, values, width)
	}
	mode := byte(signedDeltas)
	if rising {
		mode = risingDeltas
	}
	dst = binary.AppendUvarint(binary.AppendVarint(append(dst, mode), first), uint64(step))
	previous := values[0]
	for group := range slices.Chunk(values, deltaGroup) {
		var all int64
		for i, value := range group {
			group[i], previous = foldDelta(value-previous, rising), value
			all |= group[i]
		}
		width := bits.Len64(uint64(all))
		dst = appendPacked(append(dst, byte(width)), group, width)
	}
	return dst
}

func deltaBytes(values []int64, rising bool) int {
	total, previous := 0, values[0]
	for group := range slices.Chunk(values, deltaGroup) {
		var all int64
		for _, value := range group {
			all, previous = all|foldDelta(value-previous, rising), value
		}
		total += 1 + packedBytes(len(group), bits.Len64(uint64(all)))
	}
	return total
}

// foldDelta zigzags a delta unless none is negative.
func foldDelta(delta int64, rising bool) int64 {
	if rising {
		return delta
	}
	return delta<<1 ^ delta>>63
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func packedBytes(count, width int) int { return (count*width + 7) / 8 }

// appendPacked writes values of width bits each, least significant bit first.
func appendPacked(dst []byte, values []int64, width int) []byte {
	at, end := len(dst), len(dst)+packedBytes(len(values), width)
	dst = slices.Grow(dst, end-at+8)[:end+8]
	var pending uint64
	var filled uint
	for _, value := range values {
		pending |= uint64(value) << filled
		filled += uint(width)
		binary.LittleEndian.PutUint64(dst[at:], pending)
		at, pending, filled = at+int(filled/8), pending>>(filled&^7), filled%8
	}
	return dst[:end]
}

// unpack fills values from the start of data, which holds at least that many.
func unpack(values []int64, data []byte, width int) {
	mask, bit := uint64(1)<<width-1, uint(0)
	for i := range values {
		if at := int(bit / 8); at+8 <= len(data) {
			values[i] = int64(binary.LittleEndian.Uint64(data[at:]) >> (bit % 8) & mask)
		} else {
			var tail [8]byte
			copy(tail[:], data[at:])
			values[i] = int64(binary.LittleEndian.Uint64(tail[:]) >> (bit % 8) & mask)
		}
		bit += uint(width)
	}
}

// reader takes fields off the front of bytes that may be damaged. After the first
// fault it returns zeros, so callers check err once.
type reader struct {
	data []byte
	err  error
}

func (r *reader) fail() { r.data, r.err = nil, ErrDamagedBlock }

func (r *reader) take(n int) []byte {
	if n < 0 || n > len(r.data) {
		r.fail()
		return nil
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) byte() byte {
	if taken := r.take(1); taken != nil {
		return taken[0]
	}
	return 0
}

func (r *reader) uvarint() uint64 {
	value, size := binary.Uvarint(r.data)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.data = r.data[size:]
	return value
}

// count reads a number that may not exceed limit.
func (r *reader) count(limit int) int {
	value := r.uvarint()
	if value > uint64(limit) {
		r.fail()
		return 0
	}
	return int(value)
}

func (r *reader) unpack(values []int64, width int) {
	data := r.data
	if r.take(packedBytes(len(values), width)); r.err != nil || width > maxWidth {
		r.fail()
		clear(values)
		return
	}
	unpack(values, data, width)
}

// column decodes n values, reusing buffer.
func (r *reader) column(buffer []int64, n int) []int64 {
	values := slices.Grow(buffer[:0], n)[:n]
	mode := r.byte()
	base := unzigzag(r.uvarint())
	if mode == 0 {
		for i := range values {
			values[i] = base
		}
		return values
	}
	step := int64(r.uvarint())
	if mode != risingDeltas && mode != signedDeltas {
		r.unpack(values, int(mode))
		for i, value := range values {
			values[i] = base + value*step
		}
		return values
	}
	for group := range slices.Chunk(values, deltaGroup) {
		r.unpack(group, int(r.byte()))
	}
	for i, delta := range values {
		if mode == signedDeltas {
			delta = unzigzag(uint64(delta))
		}
		base += delta * step
		values[i] = base
	}
	return values
}

func unzigzag(folded uint64) int64 { return int64(folded>>1) ^ -int64(folded&1) }
