package pebble

import (
	"bytes"
	"encoding/binary"

	"github.com/odograph/odograph/internal/kv"
)

// A cell is stored under
//
//	table id (4 bytes) | row key, each 0x00 as 0x00 0xFF | 0x00 0x01 | qualifier
//
// which sorts by row key, then by qualifier. Table 0 is the directory: it holds the
// last id given out under its bare prefix, and each table's id under "namespace:name".
type tableID uint32

const directory tableID = 0

const (
	tableIDBytes = 4
	escapedZero  = 0xFF
	endOfRowKey  = 0x01
)

func (id tableID) start() []byte { return binary.BigEndian.AppendUint32(nil, uint32(id)) }
func (id tableID) stop() []byte  { return (id + 1).start() }

func directoryKey(name kv.TableName) []byte { return append(directory.start(), name.String()...) }

// appendRow appends the prefix that all of a row's cells share.
func (id tableID) appendRow(dst, key []byte) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(id))
	for _, b := range key {
		dst = append(dst, b)
		if b == 0 {
			dst = append(dst, escapedZero)
		}
	}
	return append(dst, 0, endOfRowKey)
}

// rowPrefix returns the part of a stored key that appendRow wrote.
func rowPrefix(stored []byte) []byte {
	return stored[:tableIDBytes+bytes.Index(stored[tableIDBytes:], []byte{0, endOfRowKey})+2]
}

// appendRowKey undoes appendRow.
func appendRowKey(dst, prefix []byte) []byte {
	for i := tableIDBytes; i < len(prefix)-2; i++ {
		dst = append(dst, prefix[i])
		if prefix[i] == 0 {
			i++
		}
	}
	return dst
}
