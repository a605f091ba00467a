package format

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/geo"
)

// Any, as a slice or a subcell, stands for the whole row.
const Any = 0

// GuardQualifier is the cell of a track or geo row on which a rewrite is conditional.
// It sorts after every block.
const GuardQualifier = "\xff"

// BlockKind says who wrote a block.
type BlockKind byte

const (
	// Loose blocks come from writes, and are named by their content.
	Loose BlockKind = iota
	// Interim blocks come from packing part of a row that may still grow.
	Interim
	// Settled blocks come from packing a whole row.
	Settled
)

const (
	blockNameBytes = 16
	// randomNameBytes are plenty within one row. The rest of such a name is zeros, which compress.
	randomNameBytes = 8
	qualifierBytes  = 5 + blockNameBytes
)

// BlockLabel is what a block's qualifier says about it, so that readers and the packer
// can choose blocks without fetching them.
type BlockLabel struct {
	// Slice is the slice of the bucket that holds all of its points, from 1, or Any.
	Slice byte
	// Subcell is 1 + the value of the next geohash character of all of its points, or Any.
	Subcell byte
	Kind    BlockKind
	Points  int
}

// Subcell returns the label of a cell that is one character finer than its row's.
func Subcell(cell geo.Cell) byte { return byte(cell.Digit()) + 1 }

// Area returns the cell that holds all of a block's points, given that of its row.
func (l BlockLabel) Area(row geo.Cell) geo.Cell {
	if l.Subcell == Any {
		return row
	}
	return geo.Cell{Bits: row.Bits<<5 | uint64(l.Subcell-1), Precision: row.Precision + 1}
}

// Name returns the qualifier of a block. A loose block gets a hash of its content, so that writing it again
// changes nothing. Any other gets a name never used before, which no tombstone can hide.
func (l BlockLabel) Name(block []byte) []byte {
	qualifier := make([]byte, qualifierBytes)
	qualifier[0], qualifier[1], qualifier[2] = l.Slice, l.Subcell, byte(l.Kind)
	binary.BigEndian.PutUint16(qualifier[3:], uint16(l.Points))
	if l.Kind == Loose {
		hash := sha256.Sum256(block)
		copy(qualifier[5:], hash[:])
	} else {
		rand.Read(qualifier[5 : 5+randomNameBytes])
	}
	return qualifier
}

// LiveName is Name for a loose block of live traffic, whose first point has a time. It puts the blocks of a row
// roughly in order of arrival, in which HBase adds, finds and deletes them in half the time.
func (l BlockLabel) LiveName(block []byte, millis int64) []byte {
	qualifier := l.Name(block)
	binary.BigEndian.PutUint16(qualifier[5:], uint16(millis>>6))
	return qualifier
}

// ParseBlockLabel reads a block's qualifier.
func ParseBlockLabel(qualifier []byte) (BlockLabel, error) {
	if len(qualifier) != qualifierBytes {
		return BlockLabel{}, fmt.Errorf("%q is not the qualifier of a block", qualifier)
	}
	return BlockLabel{
		Slice: qualifier[0], Subcell: qualifier[1], Kind: BlockKind(qualifier[2]),
		Points: int(binary.BigEndian.Uint16(qualifier[3:])),
	}, nil
}

// BlockPrefixes returns the qualifier prefixes of the blocks in a bucket that can hold points of a
// span, within some subcells; nil subcells means all. It returns nil if that is every block.
func (b Buckets) BlockPrefixes(bucket, span epoch.Interval, subcells []byte) [][]byte {
	span = span.Intersect(bucket)
	first, last := b.Slice(span.From), b.Slice(span.To-1)
	if subcells == nil && first == 1 && last == b.Slice(bucket.To-1) {
		return nil
	}
	var prefixes [][]byte
	addSlice := func(slice byte) {
		if subcells == nil {
			prefixes = append(prefixes, []byte{slice})
			return
		}
		prefixes = append(prefixes, []byte{slice, Any})
		for _, subcell := range subcells {
			prefixes = append(prefixes, []byte{slice, subcell})
		}
	}
	addSlice(Any)
	for slice := first; slice <= last; slice++ {
		addSlice(slice)
	}
	return prefixes
}
