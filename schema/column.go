package schema

import (
	"encoding/binary"
	"math"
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

// appendColumn encodes values, which it overwrites. There is at least one.
func appendColumn(dst []byte, values []int64) []byte {
	first := values[0]
	low, high, rising := extent(values)
	if low == high {
		return binary.AppendVarint(append(dst, 0), low)
	}
	step := commonStep(values, low)
	width := bits.Len64(uint64((high - low) / step))
	if scaleDown(values, low, step, rising) >= packedBytes(len(values), width) {
		dst = binary.AppendUvarint(binary.AppendVarint(append(dst, byte(width)), low), uint64(step))
		return appendPacked(dst, values, width)
	}
	mode := byte(signedDeltas)
	if rising {
		mode = risingDeltas
	}
	dst = binary.AppendUvarint(binary.AppendVarint(append(dst, mode), first), uint64(step))
	for previous := values[0]; len(values) > 0; {
		group := values[:min(len(values), deltaGroup)]
		var all int64
		for i, value := range group {
			delta := foldDelta(value-previous, rising)
			group[i], previous, all = delta, value, all|delta
		}
		width := bits.Len64(uint64(all))
		dst, values = appendPacked(append(dst, byte(width)), group, width), values[len(group):]
	}
	return dst
}

func extent(values []int64) (low, high int64, rising bool) {
	low, high = values[0], values[0]
	previous, signs := low, int64(0)
	for _, value := range values {
		low, high, signs, previous = min(low, value), max(high, value), signs|(value-previous), value
	}
	return low, high, signs >= 0
}

// commonStep returns the greatest number that divides every value's distance from low. Not all are low.
func commonStep(values []int64, low int64) int64 {
	var step int64
	by := exactDivisor{inverse: 1} // Of 0, which divides only 0.
	for _, value := range values {
		if by.divide(value-low) > by.maxQuotient {
			if step = gcd(step, value-low); step == 1 {
				break
			}
			by = newExactDivisor(step)
		}
	}
	return step
}

// scaleDown turns values into steps above low, and returns the bytes that they would take as deltas.
func scaleDown(values []int64, low, step int64, rising bool) (deltaBytes int) {
	by := newExactDivisor(step)
	for previous := int64(by.divide(values[0] - low)); len(values) > 0; {
		group := values[:min(len(values), deltaGroup)]
		var all int64
		for i, value := range group {
			value = int64(by.divide(value - low))
			group[i], all, previous = value, all|foldDelta(value-previous, rising), value
		}
		deltaBytes, values = deltaBytes+1+packedBytes(len(group), bits.Len64(uint64(all))), values[len(group):]
	}
	return deltaBytes
}

// exactDivisor divides by one multiplication (Granlund and Montgomery, 1994), several times as fast as
// the processor does. A number that is no multiple gives more than maxQuotient.
type exactDivisor struct {
	twos                 int
	inverse, maxQuotient uint64
}

func newExactDivisor(divisor int64) exactDivisor {
	twos := bits.TrailingZeros64(uint64(divisor))
	odd := uint64(divisor) >> twos
	inverse := odd // Right in its lowest 3 bits, and each round doubles that.
	for range 5 {
		inverse *= 2 - odd*inverse
	}
	return exactDivisor{twos, inverse, math.MaxUint64 / uint64(divisor)}
}

func (d exactDivisor) divide(n int64) uint64 { return bits.RotateLeft64(uint64(n)*d.inverse, -d.twos) }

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
		pending |= uint64(value) << (filled & 63)
		if filled += uint(width); filled >= 64 {
			binary.LittleEndian.PutUint64(dst[at:], pending)
			filled -= 64
			at, pending = at+8, uint64(value)>>((uint(width)-filled)&63)
		}
	}
	binary.LittleEndian.PutUint64(dst[at:], pending)
	return dst[:end]
}
