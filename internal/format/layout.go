package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"

	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/geo"
	"github.com/odograph/odograph/internal/kv"
)

// DayMillis is the length of a day in the registry of cells.
const DayMillis = 24 * 60 * 60 * 1000

// Layout fixes the row keys of one dataset. It is stored with the dataset when that is
// created, and never taken from a flag.
type Layout struct {
	Format int `json:"format"`
	// Salts is how many values the first byte of a geo key takes.
	Salts int `json:"salts"`
	// Precision is the geohash length of a geo row. All but its last character come before the time.
	Precision int `json:"precision"`
	// Geo and Track cut time for the two tables.
	Geo   Buckets `json:"geo"`
	Track Buckets `json:"track"`
}

// Buckets cuts time into rows, and a row into slices.
type Buckets struct {
	BucketMillis int64 `json:"bucket_ms"`
	SliceMillis  int64 `json:"slice_ms"`
}

// DefaultLayout is the layout of new datasets: geo rows of about 5 km and an hour, track rows of a day.
func DefaultLayout() Layout {
	const minute = 60 * 1000
	return Layout{
		Format: FormatVersion, Salts: 8, Precision: 5,
		Geo:   Buckets{BucketMillis: 60 * minute, SliceMillis: 5 * minute},
		Track: Buckets{BucketMillis: DayMillis, SliceMillis: 60 * minute},
	}
}

// Bucket returns the bucket that holds a time.
func (b Buckets) Bucket(millis int64) epoch.Interval {
	start := millis - millis%b.BucketMillis
	return epoch.Interval{From: start, To: start + b.BucketMillis}
}

// Count returns how many buckets an interval reaches into.
func (b Buckets) Count(span epoch.Interval) int64 {
	if span.Empty() {
		return 0
	}
	return (span.To-1)/b.BucketMillis - span.From/b.BucketMillis + 1
}

// Each yields the buckets that an interval reaches into, oldest first.
func (b Buckets) Each(span epoch.Interval) iter.Seq[epoch.Interval] {
	return func(yield func(epoch.Interval) bool) {
		for at := span.From; at < span.To && yield(b.Bucket(at)); {
			at = b.Bucket(at).To
		}
	}
}

// Slice numbers the slice of its bucket that holds a time, from 1.
func (b Buckets) Slice(millis int64) byte { return byte(millis%b.BucketMillis/b.SliceMillis) + 1 }

// SliceSpan returns the times in one slice of a bucket; all of them for Any.
func (b Buckets) SliceSpan(bucket epoch.Interval, slice byte) epoch.Interval {
	if slice == Any {
		return bucket
	}
	start := bucket.From + int64(slice-1)*b.SliceMillis
	return epoch.Interval{From: start, To: start + b.SliceMillis}
}

// DatasetTables are the tables of one generation of a dataset.
type DatasetTables struct {
	// Track and Geo hold every point, by id and by place.
	Track, Geo Table
	// Cells is the registry of which coarse cells hold points on which days.
	Cells Table
	// Work lists the rows that wait for the packer.
	Work Table
}

// Tables names and splits a dataset's tables.
func (l Layout) Tables(dataset string, generation int) DatasetTables {
	stem := tableStem(dataset, generation)
	return DatasetTables{
		Track: Table{
			Name:   PointTableName(dataset, generation, TrackIndex),
			Splits: append(ReversedIDSplits(), TrackKeysEnd()),
			About:  "reverse(id) 0x00 MAX_LONG-bucket: blocks of one id's points; 0xFF…: recent points",
		},
		Geo: Table{
			Name: PointTableName(dataset, generation, GeoIndex),
			// A live write has points for every salt, and each region syncs its server's log for its own.
			Splits: SaltSplits(l.Salts), OnePerServer: true,
			Use:   kv.Bulky,
			About: "salt geohash-prefix bucket rest-of-geohash: blocks of all the points in a cell",
		},
		Cells: Table{Name: stem + "cells", About: "day: the coarse cells that hold points"},
		// Not split: every write has an entry for each shard, and each region would sync its log for its own.
		Work: Table{
			Name: WorkTableName(dataset, generation), About: "shard queue time name: the rows that wait for the packer",
		},
	}
}

func tableStem(dataset string, generation int) string {
	return dataset + "_" + strconv.Itoa(generation) + "_"
}

// PointTableName names a dataset's track table or its geo table, for less than Tables costs.
func PointTableName(dataset string, generation int, index Index) string {
	if index == TrackIndex {
		return tableStem(dataset, generation) + "track"
	}
	return tableStem(dataset, generation) + "geo"
}

// WorkTableName does the same for its work list.
func WorkTableName(dataset string, generation int) string {
	return tableStem(dataset, generation) + "work"
}

// All lists the tables.
func (t DatasetTables) All() []Table { return []Table{t.Track, t.Geo, t.Cells, t.Work} }

// TrackKey returns the key of the track row that holds an id's points at a time.
func (l Layout) TrackKey(id string, millis int64) []byte {
	return AppendNewestFirst(AppendReversedID(make([]byte, 0, len(id)+9), id), l.Track.Bucket(millis).From)
}

// TrackRange returns the keys, start <= key < stop, of an id's rows in a span that is not empty.
func (l Layout) TrackRange(id string, span epoch.Interval) (start, stop []byte) {
	return l.TrackKey(id, span.To-1), append(l.TrackKey(id, span.From), 0)
}

// TrackRangeAfter returns the first key past all of an id's rows.
func TrackRangeAfter(id string) []byte {
	key := AppendReversedID(nil, id)
	key[len(key)-1] = 1
	return key
}

// ParseTrackKey returns the id and the bucket of a track row.
func (l Layout) ParseTrackKey(key []byte) (id string, bucket epoch.Interval, err error) {
	end := len(key) - 9
	if end < 1 || key[end] != 0 || key[end+1] > math.MaxInt8 {
		return "", epoch.Interval{}, fmt.Errorf("%q is not a track key", key)
	}
	reversed := slices.Clone(key[:end])
	slices.Reverse(reversed)
	return string(reversed), l.Track.Bucket(NewestFirstTime(key[end+1:])), nil
}

// RowCell returns the cell of the geo row that holds a position.
func (l Layout) RowCell(lon, lat int32) geo.Cell { return geo.CellOf(lon, lat, l.Precision) }

// CoarsePrecision is the length of the geohash prefix in a geo key, and of a cell in the registry.
func (l Layout) CoarsePrecision() int { return l.Precision - 1 }

// Salt returns the first byte of a cell's geo keys. Neighbouring cells get different ones.
func (l Layout) Salt(cell geo.Cell) byte {
	return byte((cell.Bits + cell.Bits>>5) % uint64(l.Salts))
}

// GeoKey returns the key of the geo row for a cell at a time.
func (l Layout) GeoKey(cell geo.Cell, millis int64) []byte {
	hash := cell.String()
	return append(
		l.geoBucketKey(l.Salt(cell), hash[:l.CoarsePrecision()], millis/l.Geo.BucketMillis),
		hash[l.CoarsePrecision():]...)
}

// GeoRange returns the keys, start <= key < stop, of all rows of one salt in a coarse cell and a
// span that is not empty.
func (l Layout) GeoRange(salt byte, coarse geo.Cell, span epoch.Interval) (start, stop []byte) {
	hash := coarse.String()
	return l.geoBucketKey(
			salt,
			hash,
			span.From/l.Geo.BucketMillis,
		), l.geoBucketKey(
			salt,
			hash,
			(span.To-1)/l.Geo.BucketMillis+1,
		)
}

func (l Layout) geoBucketKey(salt byte, prefix string, bucket int64) []byte {
	key := append(append(make([]byte, 0, l.Precision+6), salt), prefix...)
	return binary.BigEndian.AppendUint32(key, uint32(bucket))
}

// ParseGeoKey returns the cell and the bucket of a geo row.
func (l Layout) ParseGeoKey(key []byte) (geo.Cell, epoch.Interval, error) {
	at := 1 + l.CoarsePrecision()
	if len(key) != at+5 {
		return geo.Cell{}, epoch.Interval{}, fmt.Errorf("%q is not a geo key", key)
	}
	cell, err := geo.ParseCell(string(key[1:at]) + string(key[at+4:]))
	return cell, l.Geo.Bucket(int64(binary.BigEndian.Uint32(key[at:])) * l.Geo.BucketMillis), err
}

// CellsKey returns the key of the registry's row for the day that holds a time.
// Its qualifiers are the geohashes of the coarse cells.
func CellsKey(millis int64) []byte {
	return binary.BigEndian.AppendUint32(nil, uint32(millis/DayMillis))
}

// ParseCellsKey returns the day of a row of the registry.
func ParseCellsKey(key []byte) (epoch.Interval, error) {
	if len(key) != 4 {
		return epoch.Interval{}, errors.New("damaged key in the registry of cells")
	}
	start := int64(binary.BigEndian.Uint32(key)) * DayMillis
	return epoch.Interval{From: start, To: start + DayMillis}, nil
}

// TrackKeysEnd returns a key past every id's rows, as UTF-8 has no such byte. The rows of recent points follow it.
func TrackKeysEnd() []byte { return []byte{0xFF} }
