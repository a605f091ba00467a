package tracks

import (
	"cmp"
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/fault"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/schema"
)

// Write stores a batch of valid points, which it sorts in place. After an error some may
// be stored; writing the batch again gives the same result as if it had arrived once.
func (s *Service) Write(ctx context.Context, ds catalog.Dataset, batch *schema.Batch) error {
	return s.write(ctx, ds, batch, false)
}

// WriteHistory is Write for points that zones must not take for live ones, however recent they are.
func (s *Service) WriteHistory(ctx context.Context, ds catalog.Dataset, batch *schema.Batch) error {
	return s.write(ctx, ds, batch, ds.Zoned)
}

func (s *Service) write(ctx context.Context, ds catalog.Dataset, batch *schema.Batch, unobserved bool) error {
	if batch.Len() == 0 {
		return nil
	}
	batch.Normalize()
	if err := CheckFloor(ds, batch.Samples[0].Time); err != nil {
		return &fault.Error{Kind: fault.Invalid, Err: err}
	}
	if unobserved { // A group is observed as a whole or not at all, so history joins none.
		ds.Zoned = false
		return s.put(ctx, ds, joined(batch))
	}
	return s.queues.Write(ctx, idOf(ds), batch, batch.Len(), func(ctx context.Context, group []*schema.Batch) error {
		return s.put(ctx, ds, joined(group...))
	})
}

// joined returns some sorted batches as a typed one.
func joined(batches ...*schema.Batch) *schema.Batch {
	parts := make([]*codec.Batch, len(batches))
	for i, batch := range batches {
		parts[i] = raw(batch)
	}
	all := codec.Typed(parts...)
	all.Normalize()
	return (*schema.Batch)(all)
}

// put stores a sorted, typed batch.
func (s *Service) put(ctx context.Context, ds catalog.Dataset, batch *schema.Batch) (err error) {
	track, geo := s.points(ds, format.TrackIndex), s.points(ds, format.GeoIndex)
	encoder := encoders.Get().(*codec.Encoder)
	defer encoders.Put(encoder)
	live, straight := divide(batch)
	trackRows := track.rowsOf(batch, straight, format.Loose, encoder)
	geoKeys, encoded := geo.startRows(batch)
	defer encoded()

	// The order matters. The registry comes first, so that no stored point is out of a query's sight; the track
	// table before the geo table, so that an erase finds every point; the work list last, so that the packer does.
	if err := s.register(ctx, ds, geoKeys); err != nil {
		return err
	}
	if len(trackRows) > 0 {
		if err := track.Put(ctx, trackRows...); err != nil {
			return err
		}
	}
	recent := s.recentOf(ds)
	if err := recent.deliver(ctx, arrivals(batch, live, straight, encoder)); err != nil {
		return err
	}
	if ds.Zoned && s.Observe != nil {
		var observer errgroup.Group
		observer.Go(func() error { return s.Observe(ctx, ds, batch) })
		defer func() { err = cmp.Or(err, observer.Wait()) }()
	}
	if err := geo.Put(ctx, encoded()...); err != nil {
		return err
	}
	var work workEntries
	now := s.now()
	for _, row := range trackRows {
		work.add(format.Written, now.UnixMilli(), format.WorkRow{Index: format.TrackIndex, Key: string(row.Key)})
	}
	return recent.standing.put(ctx, recent.work, work, encoded(), now)
}

// CheckFloor refuses a time that the dataset's retention has passed.
func CheckFloor(ds catalog.Dataset, millis int64) error {
	if millis >= ds.Floor {
		return nil
	}
	err := fault.New(fault.Invalid, "%s is before the dataset's retention floor, %s",
		epoch.AppendTime(nil, millis), epoch.AppendTime(nil, ds.Floor))
	return &schema.FieldError{Field: "time", Err: err}
}

// rowsOf groups some sorted samples of a batch by row and encodes them.
func (t pointTable) rowsOf(
	batch *schema.Batch, samples []schema.Sample, kind format.BlockKind, encoder *codec.Encoder,
) []kv.Row {
	cutter := cutter{table: t, batch: batch, kind: kind, encoder: encoder}
	var rows []kv.Row
	for key, samples := range t.samplesByRow(batch, samples) {
		rows = append(rows, kv.Row{Key: key, Cells: cutter.cut(nil, samples)})
	}
	return rows
}

// startRows returns the keys of a sorted batch's rows, and a function that gives the rows. A large batch is encoded
// meanwhile, since the writers that it joins all wait for it and leave the other cores idle.
func (t pointTable) startRows(batch *schema.Batch) (keys [][]byte, encoded func() []kv.Row) {
	const worthAGoroutine = 1000
	var groups [][]schema.Sample
	for key, samples := range t.byRow(batch) {
		keys, groups = append(keys, key), append(groups, samples)
	}
	encoded = sync.OnceValue(func() []kv.Row {
		cutter := cutter{table: t, batch: batch, kind: format.Loose, encoder: encoders.Get().(*codec.Encoder)}
		defer encoders.Put(cutter.encoder)
		rows := make([]kv.Row, len(keys))
		for i, key := range keys {
			rows[i] = kv.Row{Key: key, Cells: cutter.cut(nil, groups[i])}
		}
		return rows
	})
	if batch.Len() >= worthAGoroutine {
		go encoded()
	}
	return keys, encoded
}

// byRow yields the key and the samples of each row that a sorted batch has points in.
func (t pointTable) byRow(batch *schema.Batch) iter.Seq2[[]byte, []schema.Sample] {
	return t.samplesByRow(batch, batch.Samples)
}

func (t pointTable) samplesByRow(batch *schema.Batch, sorted []schema.Sample) iter.Seq2[[]byte, []schema.Sample] {
	rowOf := func(s schema.Sample) uint64 { return uint64(s.ID) }
	keyOf := func(s schema.Sample) []byte { return t.layout.TrackKey(batch.IDs()[s.ID], s.Time) }
	if t.index == format.GeoIndex {
		rowOf = func(s schema.Sample) uint64 { return t.layout.RowCell(s.Lon, s.Lat).Bits }
		keyOf = func(s schema.Sample) []byte { return t.layout.GeoKey(t.layout.RowCell(s.Lon, s.Lat), s.Time) }
	}
	return func(yield func([]byte, []schema.Sample) bool) {
		for bucket := range periods(sorted, t.buckets.BucketMillis) {
			for samples := range groupBy(bucket, rowOf) {
				if !yield(keyOf(samples[0]), samples) {
					return
				}
			}
		}
	}
}
