package format

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/odograph/odograph/internal/binread"
)

// WorkShards is how many parts the packer's work list has. A row is always listed in the
// same one, so servers can divide the work.
const WorkShards = 4

// Index says which of a dataset's two tables of points a row is in.
type Index byte

// The two tables.
const (
	TrackIndex Index = 't'
	GeoIndex   Index = 'g'
)

// WorkQueue says why an entry's rows wait.
type WorkQueue byte

const (
	// Written rows have new blocks. The entry's time is that of the write.
	Written WorkQueue = 'w'
	// Settling rows were packed in part. The entry's time is when to pack them whole.
	Settling WorkQueue = 's'
)

// WorkQualifier is the one column of a work entry.
const WorkQualifier = "r"

// WorkRow names a row that waits for the packer.
type WorkRow struct {
	Index Index
	Key   string
	// Slice, unless it is empty, is the one byte with which the names of a geo row's new blocks begin.
	Slice string
}

// geoSlice stands in place of GeoIndex before a row that has a Slice.
const geoSlice = 'G'

// Shard returns the part of the work list that names the row.
func (r WorkRow) Shard() int { return int(crc32.ChecksumIEEE([]byte(r.Key)) % WorkShards) }

// WorkKey returns the key of an entry. With no name it is the first key at that time.
func WorkKey(shard int, queue WorkQueue, millis int64, name []byte) []byte {
	return append(binary.BigEndian.AppendUint64([]byte{byte(shard), byte(queue)}, uint64(millis)), name...)
}

// WorkTime returns the time in an entry's key.
func WorkTime(key []byte) int64 { return int64(binary.BigEndian.Uint64(key[2:])) }

// AppendWorkRow appends a row to an entry's value.
func AppendWorkRow(value []byte, row WorkRow) []byte {
	if row.Slice != "" {
		row.Index = geoSlice
	}
	value = binary.AppendUvarint(append(value, byte(row.Index)), uint64(len(row.Key)))
	return append(append(value, row.Key...), row.Slice...)
}

// ParseWorkRows reads an entry's value.
func ParseWorkRows(value []byte) ([]WorkRow, error) {
	var rows []WorkRow
	for r := (binread.Reader{Data: value}); len(r.Data) > 0; {
		row := WorkRow{Index: Index(r.Byte()), Key: string(r.Bytes())}
		if row.Index == geoSlice {
			row.Index, row.Slice = GeoIndex, string([]byte{r.Byte()})
		}
		if r.Failed || row.Index != TrackIndex && row.Index != GeoIndex {
			return nil, errors.New("damaged entry in the work list")
		}
		rows = append(rows, row)
	}
	return rows, nil
}
