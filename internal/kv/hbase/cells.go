package hbase

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/odograph/odograph/internal/kv"
)

// A cell block is a run of HBase's KeyValues, with big-endian lengths:
//
//	length of the rest (4) | key length (4) | value length (4) | key | value
//	key: row length (2) | row | family length (1) | family | qualifier | timestamp (8) | type (1)
const (
	cellHeaderBytes = 12
	keyTrailerBytes = 9

	putCell          = 4
	deleteColumnCell = 12 // every version of one qualifier
	// serverTime has the server put in its own clock.
	serverTime = math.MaxInt64
)

var errBadCells = errors.New("a reply's cells do not match its message")

func keyBytes(row, qualifier []byte) int {
	return 2 + len(row) + 1 + len(kv.Family) + len(qualifier) + keyTrailerBytes
}

func cellBytes(row, qualifier, value []byte) int {
	return cellHeaderBytes + keyBytes(row, qualifier) + len(value)
}

func appendCell(block, row, qualifier, value []byte, kind byte) []byte {
	block = binary.BigEndian.AppendUint32(block, uint32(cellBytes(row, qualifier, value)-4))
	block = binary.BigEndian.AppendUint32(block, uint32(keyBytes(row, qualifier)))
	block = binary.BigEndian.AppendUint32(block, uint32(len(value)))
	block = append(binary.BigEndian.AppendUint16(block, uint16(len(row))), row...)
	block = append(append(block, byte(len(kv.Family))), kv.Family...)
	block = binary.BigEndian.AppendUint64(append(block, qualifier...), serverTime)
	return append(append(block, kind), value...)
}

// cutRow takes the next count cells off a block. The row shares the block's bytes,
// with no spare capacity through which an append could reach a neighbour.
func cutRow(block []byte, count int, keysOnly bool) (row kv.Row, rest []byte, err error) {
	if count < 0 || count > len(block)/cellHeaderBytes {
		return kv.Row{}, nil, errBadCells
	}
	row.Cells = slices.Grow(row.Cells, count)
	for range count {
		if len(block) < cellHeaderBytes {
			return kv.Row{}, nil, errBadCells
		}
		end := 4 + int64(binary.BigEndian.Uint32(block))
		keyEnd := cellHeaderBytes + int64(binary.BigEndian.Uint32(block[4:]))
		valueEnd := keyEnd + int64(binary.BigEndian.Uint32(block[8:]))
		if end > int64(len(block)) || valueEnd > end || keyEnd < cellHeaderBytes+3+keyTrailerBytes {
			return kv.Row{}, nil, errBadCells
		}
		key := block[cellHeaderBytes : keyEnd-keyTrailerBytes]
		rowEnd := 2 + int(binary.BigEndian.Uint16(key))
		if rowEnd >= len(key) || rowEnd+1+int(key[rowEnd]) > len(key) {
			return kv.Row{}, nil, errBadCells
		}
		row.Key = slices.Clip(key[2:rowEnd])
		cell := kv.Cell{Qualifier: slices.Clip(key[rowEnd+1+int(key[rowEnd]):])}
		if !keysOnly {
			cell.Value = slices.Clip(block[keyEnd:valueEnd])
		}
		row.Cells = append(row.Cells, cell)
		block = block[end:]
	}
	return row, block, nil
}
