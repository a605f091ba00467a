package tracks

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/fault"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/schema"
)

// guardLife is how long the guard of an emptied row stays, to stop any rewrite that is still in flight.
const guardLife = 10 * time.Minute

// erasure names the points to remove.
type erasure struct {
	id   string
	span epoch.Interval
	// only, if set, holds the very points, sorted, of any ids. id is then just one of those.
	only *schema.Batch
	// found is called with the doomed points of a row before they go.
	found func(context.Context, *schema.Batch) error
}

// Erase removes an id's points in a span from both tables, below the floor too, and returns about how
// many there were. The packer cannot bring them back. After an error, call it again.
func (s *Service) Erase(ctx context.Context, ds catalog.Dataset, id string, span epoch.Interval) (n int, err error) {
	err = s.removing(ctx, ds, []string{id}, span, func() error {
		n, err = s.eraseRows(ctx, ds, id, span)
		return err
	})
	return n, err
}

func (s *Service) eraseRows(ctx context.Context, ds catalog.Dataset, id string, span epoch.Interval) (int, error) {
	track, geo := s.points(ds, format.TrackIndex), s.points(ds, format.GeoIndex)
	days, err := track.listDays(ctx, []string{id}, span)
	if err != nil {
		return 0, err
	}
	var keys []string
	for _, day := range days {
		keys = append(keys, string(day[0]))
	}
	erased := 0
	// The track is the only index of an id's geo rows, so it goes last.
	eraseFromGeo := func(ctx context.Context, doomed *schema.Batch) error {
		doomed.Normalize()
		erased += doomed.Len()
		var keys []string
		for key := range geo.byRow(doomed) {
			keys = append(keys, string(key))
		}
		return s.scrub(ctx, ds, geo, keys, &erasure{id: id, span: span})
	}
	// One day at a time, so that each rewrite fits its timeout.
	for key := range slices.Chunk(keys, 1) {
		if err := s.scrub(ctx, ds, track, key, &erasure{id: id, span: span, found: eraseFromGeo}); err != nil {
			return 0, err
		}
	}
	return erased, nil
}

// scrub removes points from rows. A row is clean once it has been read without them after a change
// of its guard: any rewrite that read the points earlier can then no longer be applied.
func (s *Service) scrub(ctx context.Context, ds catalog.Dataset, table pointTable, keys []string, e *erasure) error {
	var work workEntries
	due := s.now().Add(guardLife + time.Minute).UnixMilli()
	for _, key := range keys {
		work.add(format.Settling, due, format.WorkRow{Index: table.index, Key: key})
	}
	if err := work.put(ctx, s.table(ds, ds.Tables().Work)); err != nil {
		return err
	}
	w := &rewriter{table: table, now: s.now, erasure: e, onDamage: func(err error) error { return err }}
	for pending := range slices.Chunk(keys, listedRows) {
		for pass := 0; len(pending) > 0; pass++ {
			if pass == maxListings {
				return fault.New(fault.Conflict,
					"points of %q keep arriving in the time being erased; stop them, and erase again", e.id)
			}
			if err := w.scrubOnce(ctx, pending); err != nil {
				return err
			}
			maps.Copy(w.disturbed, w.rewritten)
			pending = slices.Sorted(maps.Keys(w.disturbed))
		}
	}
	return nil
}

func (w *rewriter) scrubOnce(ctx context.Context, keys []string) error {
	guards := make([]kv.Row, len(keys))
	for i, key := range keys {
		guards[i] = kv.Row{Key: []byte(key), Cells: []kv.Cell{newGuard(w.now())}}
	}
	if err := w.table.Put(ctx, guards...); err != nil {
		return err
	}
	return w.rewriteWhole(ctx, keys, format.Interim)
}

// rewriteWhole lists some rows, and rewrites all their blocks.
func (w *rewriter) rewriteWhole(ctx context.Context, keys []string, kind format.BlockKind) error {
	rows, err := w.table.list(ctx, keys, nil)
	if err != nil {
		return err
	}
	var all []rewrite
	for _, row := range rows {
		blocks, err := blocksOf(row)
		if err != nil {
			return err
		}
		all = append(all, rewrites(row.Key, blocks, kind)...)
	}
	return w.run(ctx, all)
}

func (e *erasure) dooms(batch *schema.Batch, s schema.Sample) bool {
	if e.only != nil {
		return holds(e.only, batch, s)
	}
	return e.span.Contains(s.Time) && batch.IDs()[s.ID] == e.id
}

// prepare returns the blocks that hold doomed points.
func (e *erasure) prepare(ctx context.Context, decoder *codec.Decoder, key []byte, blocks []block) ([]block, error) {
	selection := codec.Selection{From: e.span.From, To: e.span.To, IDs: func(id string) bool { return id == e.id }}
	if e.only != nil {
		selection.IDs = nil
	}
	doomed := new(schema.Batch)
	var holding []block
	for _, b := range blocks {
		before := doomed.Len()
		if err := decoder.Append(raw(doomed), b.Value, &selection); err != nil {
			return nil, damaged(key, err)
		}
		if slices.ContainsFunc(doomed.Samples[before:], func(s schema.Sample) bool { return e.dooms(doomed, s) }) {
			holding = append(holding, b)
		}
	}
	if len(holding) == 0 || e.found == nil {
		return holding, nil
	}
	return holding, e.found(ctx, doomed)
}

// count returns how many points Erase would remove.
func (s *Service) count(ctx context.Context, ds catalog.Dataset, id string, span epoch.Interval) (int, error) {
	ds.Floor = 0
	points := 0
	for page, err := range s.Pages(ctx, ds, Query{IDs: []string{id}, Span: span}) {
		if err != nil {
			return 0, err
		}
		points += page.Len()
	}
	return points, nil
}
