package schema

import (
	"encoding/binary"
	"errors"
	"slices"
)

// ErrDamagedBlock means that bytes are not a whole, valid block.
var ErrDamagedBlock = errors.New("damaged block")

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

// column decodes n values, reusing buffer.
func (r *reader) column(buffer []int64, n int) []int64 {
	column := r.openColumn(n)
	return column.next(buffer, n)
}

// columnReader decodes a column piece by piece, so that a large one needs little memory.
type columnReader struct {
	mode       byte
	base, step int64
	data       []byte
}

// openColumn checks and passes over a column of n values. A damaged one reads as zeros.
func (r *reader) openColumn(n int) columnReader {
	c := columnReader{mode: r.byte(), base: unzigzag(r.uvarint())}
	if c.mode != 0 {
		c.step = int64(r.uvarint())
	}
	c.data = r.data
	if !c.holdsDeltas() {
		r.skipPacked(n, int(c.mode))
	} else {
		for ; n > 0 && r.err == nil; n -= deltaGroup {
			r.skipPacked(min(n, deltaGroup), int(r.byte()))
		}
	}
	if r.err != nil {
		return columnReader{}
	}
	return c
}

func (r *reader) skipPacked(count, width int) {
	if r.take(packedBytes(count, width)); width > maxWidth {
		r.fail()
	}
}

// next decodes n values, reusing buffer. Unless they are the last, n is a multiple of deltaGroup.
func (c *columnReader) next(buffer []int64, n int) []int64 {
	values := slices.Grow(buffer[:0], n)[:n]
	if c.holdsDeltas() {
		c.sumDeltas(values)
		return values
	}
	data, width, base, step := c.data, uint(c.mode), c.base, c.step
	mask, bit := uint64(1)<<width-1, uint(0)
	for i := range values {
		values[i], bit = base+step*int64(bitsAt(data, bit)&mask), bit+width
	}
	c.data = data[packedBytes(n, int(width)):]
	return values
}

// pick is next for a caller that will look only at some of the values.
func (c *columnReader) pick(buffer []int64, n int, wanted []int32) []int64 {
	if c.holdsDeltas() || len(wanted) > n/2 {
		return c.next(buffer, n)
	}
	values, data, width, base, step := slices.Grow(buffer[:0], n)[:n], c.data, uint(c.mode), c.base, c.step
	mask := uint64(1)<<width - 1
	for _, i := range wanted {
		values[i] = base + step*int64(bitsAt(data, uint(i)*width)&mask)
	}
	c.data = data[packedBytes(n, int(width)):]
	return values
}

func (c *columnReader) holdsDeltas() bool { return c.mode == risingDeltas || c.mode == signedDeltas }

func (c *columnReader) sumDeltas(values []int64) {
	data, sum, step, signed := c.data, c.base, c.step, c.mode == signedDeltas
	for len(values) > 0 {
		group, width := values[:min(len(values), deltaGroup)], uint(data[0])
		mask, bit := uint64(1)<<(width&63)-1, uint(8)
		switch {
		case signed:
			for i := range group {
				sum += step * unzigzag(bitsAt(data, bit)&mask)
				group[i], bit = sum, bit+width
			}
		case width <= 64/deltaGroup: // A busy place's times, which one load fetches.
			word := bitsAt(data, bit)
			for i := range group {
				sum += step * int64(word&mask)
				group[i], word = sum, word>>(width&63)
			}
		default:
			for i := range group {
				sum += step * int64(bitsAt(data, bit)&mask)
				group[i], bit = sum, bit+width
			}
		}
		data, values = data[1+packedBytes(len(group), int(width)):], values[len(group):]
	}
	c.data, c.base = data, sum
}

// bitsAt returns at least maxWidth bits from a bit of data on, with zeros past its end.
func bitsAt(data []byte, bit uint) uint64 {
	if at := bit / 8; at+8 <= uint(len(data)) {
		return binary.LittleEndian.Uint64(data[at:at+8:len(data)]) >> (bit % 8)
	}
	var word uint64
	for i, b := range data[bit/8:] {
		word |= uint64(b) << (8 * i)
	}
	return word >> (bit % 8)
}

func unzigzag(folded uint64) int64 { return int64(folded>>1) ^ -int64(folded&1) }
