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
	if c.mode != risingDeltas && c.mode != signedDeltas {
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
	values, base, step := slices.Grow(buffer[:0], n)[:n], c.base, c.step
	if c.mode != risingDeltas && c.mode != signedDeltas {
		c.data = unpack(values, c.data, uint(c.mode), base, step)
		return values
	}
	for at := 0; at < n; at += deltaGroup {
		c.data = unpack(values[at:min(at+deltaGroup, n)], c.data[1:], uint(c.data[0]), 0, 1)
	}
	signed := c.mode == signedDeltas
	for i, delta := range values {
		if signed {
			delta = unzigzag(uint64(delta))
		}
		base += delta * step
		values[i] = base
	}
	c.base = base
	return values
}

// unpack fills values with base + step times the numbers at the start of data, and returns the rest of data.
func unpack(values []int64, data []byte, width uint, base, step int64) []byte {
	mask, bit, i := uint64(1)<<width-1, uint(0), 0
	for ; i < len(values) && int(bit/8)+8 <= len(data); i, bit = i+1, bit+width {
		at := int(bit / 8)
		values[i] = base + step*int64(binary.LittleEndian.Uint64(data[at:at+8:len(data)])>>(bit%8)&mask)
	}
	var tail [16]byte
	copy(tail[:], data[min(int(bit/8), len(data)):])
	for bit %= 8; i < len(values); i, bit = i+1, bit+width {
		values[i] = base + step*int64(binary.LittleEndian.Uint64(tail[bit/8:])>>(bit%8)&mask)
	}
	return data[packedBytes(len(values), int(width)):]
}

func unzigzag(folded uint64) int64 { return int64(folded>>1) ^ -int64(folded&1) }
