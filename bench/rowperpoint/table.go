// Package rowperpoint is the usual HBase design, as a baseline: a row for each point in a table keyed
// by id and time, and another keyed by reversed geohash, time and id.
//
// To be fair to it, it shares all else with Odograph: the HBase client with its batched puts and
// multi-range scans, the table settings, the sort, the HTTP layer and the block codec on the wire.
package rowperpoint

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/geo"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/schema"
)

// Precision is the geohash length in a key: about 1 km, which suits the small queries best.
const Precision = 6

const (
	putRows = 5000
	// geoSplits cuts the geohash alphabet into eight regions, as many as Odograph has salts.
	geoSplits = "48dhnsw"
)

// Tables are one dataset's two tables. A cell holds the longitude and the latitude as big-endian 32-bit units, and then
// the attributes as JSON. It is named by its CRC-32, so that two points of one id and time are both kept.
type Tables struct {
	store kv.Store
	// Track has keys reverse(id) 0x00 MAX_LONG-ms, and Geo has reverse(geohash) ms id.
	Track, Geo kv.TableName
}

// Open names a dataset's tables.
func Open(store kv.Store, namespace, dataset string) Tables {
	return Tables{
		store, kv.TableName{Namespace: namespace, Name: dataset + "_track"},
		kv.TableName{Namespace: namespace, Name: dataset + "_geo"},
	}
}

// Create creates the tables, pre-split.
func (t Tables) Create(ctx context.Context) error {
	if err := t.store.CreateTable(ctx, kv.TableSpec{TableName: t.Track, Splits: format.ReversedIDSplits()}); err != nil {
		return err
	}
	return t.store.CreateTable(ctx, kv.TableSpec{
		TableName: t.Geo, Splits: slices.Collect(slices.Chunk([]byte(geoSplits), 1)),
	})
}

func geoKey(cell geo.Cell, millis int64) []byte {
	key := append(make([]byte, 0, 32), cell.String()...)
	slices.Reverse(key)
	return binary.BigEndian.AppendUint64(key, uint64(millis))
}

func trackKey(id string, millis int64) []byte {
	return format.AppendNewestFirst(format.AppendReversedID(make([]byte, 0, len(id)+9), id), millis)
}

// Write puts a batch in both tables at once.
func (t Tables) Write(ctx context.Context, batch *schema.Batch) error {
	for samples := range slices.Chunk(batch.Samples, putRows) {
		trackRows, geoRows := make([]kv.Row, len(samples)), make([]kv.Row, len(samples))
		for i, s := range samples {
			id := batch.IDs()[s.ID]
			value := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(make([]byte, 0, 24), uint32(s.Lon)),
				uint32(s.Lat))
			value = append(value, batch.AttrsOf(s).String()...)
			cells := []kv.Cell{{Qualifier: binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(value)), Value: value}}
			trackRows[i] = kv.Row{Key: trackKey(id, s.Time), Cells: cells}
			geoRows[i] = kv.Row{Key: append(geoKey(geo.CellOf(s.Lon, s.Lat, Precision), s.Time), id...), Cells: cells}
		}
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return t.store.Table(t.Track).Put(ctx, trackRows...) })
		group.Go(func() error { return t.store.Table(t.Geo).Put(ctx, geoRows...) })
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// ReadTrack returns an id's points in a span, in order.
func (t Tables) ReadTrack(ctx context.Context, id string, span epoch.Interval) (*schema.Batch, error) {
	var found answer
	keys := kv.Range{Start: trackKey(id, span.To-1), Stop: kv.After(trackKey(id, span.From))}
	for row, err := range t.store.Table(t.Track).Scan(ctx, kv.Scan{Ranges: []kv.Range{keys}}) {
		for i := 0; err == nil && i < len(row.Cells); i++ {
			err = found.add(id, format.NewestFirstTime(row.Key[len(id)+1:]), row.Cells[i].Value)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.Reverse(found.batch.Samples)
	found.batch.Normalize()
	return &found.batch, nil
}

// ReadArea returns the points in a shape and a span, in order, by one scan for each region.
func (t Tables) ReadArea(ctx context.Context, shape geo.Shape, span epoch.Interval) (*schema.Batch, error) {
	byRegion := map[int][]kv.Range{}
	for _, cell := range geo.Cover(shape, Precision, 1<<20) {
		keys := kv.Range{Start: geoKey(cell, span.From), Stop: geoKey(cell, span.To)}
		region, _ := slices.BinarySearch([]byte(geoSplits), keys.Start[0]+1)
		byRegion[region] = append(byRegion[region], keys)
	}
	var found answer
	group, ctx := errgroup.WithContext(ctx)
	for _, ranges := range byRegion {
		slices.SortFunc(ranges, func(a, b kv.Range) int { return bytes.Compare(a.Start, b.Start) })
		group.Go(func() error {
			for row, err := range t.store.Table(t.Geo).Scan(ctx, kv.Scan{Ranges: ranges}) {
				for _, cell := range row.Cells {
					if err == nil && shape.Contains(position(cell.Value)) {
						millis := int64(binary.BigEndian.Uint64(row.Key[Precision:]))
						err = found.add(string(row.Key[Precision+8:]), millis, cell.Value)
					}
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	found.batch.Normalize()
	return &found.batch, nil
}

func position(value []byte) (lon, lat int32) {
	return int32(binary.BigEndian.Uint32(value)), int32(binary.BigEndian.Uint32(value[4:]))
}

type answer struct {
	mu    sync.Mutex
	batch schema.Batch
	attrs map[string]schema.Attrs
}

func (a *answer) add(id string, millis int64, value []byte) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	attrs, known := a.attrs[string(value[8:])]
	if !known {
		if attrs, err = schema.ParseAttrs(value[8:]); err != nil {
			return err
		}
		if a.attrs == nil {
			a.attrs = map[string]schema.Attrs{}
		}
		a.attrs[string(value[8:])] = attrs
	}
	lon, lat := position(value)
	a.batch.Append(schema.Point{
		ID: id, Time: epoch.TimeOf(millis), Lon: schema.Degrees(lon), Lat: schema.Degrees(lat), Attrs: attrs,
	})
	return nil
}
