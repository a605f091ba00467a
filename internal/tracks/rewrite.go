package tracks

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"slices"
	"time"

	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/schema"
)

// Bounds on what is fetched and rewritten at once.
const (
	rewritePoints = 500_000
	rewriteBlocks = 8192
	// rewriteTimeout is far shorter than guardLife, which relies on it.
	rewriteTimeout = time.Minute
)

// rewrite replaces some blocks of a row by new ones with the same points.
type rewrite struct {
	key    []byte
	blocks []block
	kind   schema.BlockKind
}

// rewrites cuts the blocks of a row into runs that fit in memory.
func rewrites(key []byte, blocks []block, kind schema.BlockKind) []rewrite {
	var runs []rewrite
	for len(blocks) > 0 {
		n, points := 0, 0
		for ; n < len(blocks) && n < rewriteBlocks && points < rewritePoints; n++ {
			points += blocks[n].Points
		}
		runs, blocks = append(runs, rewrite{key, blocks[:n], kind}), blocks[n:]
	}
	return runs
}

// rewriter carries out rewrites for the packer and for erasures.
//
// It puts the new blocks only if the row's guard is as it was when the old ones were read, and then
// deletes just the cells that it read. So a point that lands meanwhile is untouched, a crash leaves
// at worst a point in two blocks, and what an erasure has removed is never written back.
type rewriter struct {
	table pointTable
	now   func() time.Time
	// erasure, if set, names points to leave out. Only the blocks that hold some are replaced.
	erasure *erasure
	// onDamage decides whether a row that cannot be decoded ends the work.
	onDamage func(error) error

	decoder schema.BlockDecoder
	encoder schema.BlockEncoder
	// rewritten holds the keys of the rows that were changed, and disturbed those that someone else changed first.
	rewritten, disturbed map[string]bool
	blocksRemoved        int
}

func (w *rewriter) run(ctx context.Context, all []rewrite) error {
	w.rewritten, w.disturbed, w.blocksRemoved = map[string]bool{}, map[string]bool{}, 0
	for len(all) > 0 {
		n, points, blocks := 0, 0, 0
		// Two runs of one row cannot share a call, as the first changes the guard.
		for ; n < len(all) && points < rewritePoints && blocks < rewriteBlocks && (n == 0 || !slices.Equal(all[n].key, all[n-1].key)); n++ {
			for _, b := range all[n].blocks {
				points, blocks = points+b.Points, blocks+1
			}
		}
		if err := w.runTogether(ctx, all[:n]); err != nil {
			return err
		}
		all = all[n:]
	}
	return nil
}

func (w *rewriter) runTogether(ctx context.Context, group []rewrite) error {
	ctx, cancel := context.WithTimeout(ctx, rewriteTimeout)
	defer cancel()
	guard := []byte(schema.GuardQualifier)
	gets := make([]kv.Get, len(group))
	for i, r := range group {
		gets[i] = kv.Get{Key: r.key, Columns: kv.Columns{Names: append(qualifiersOf(r.blocks), guard)}}
	}
	rows, err := w.table.Get(ctx, gets...)
	if err != nil {
		return err
	}
	var swaps []kv.Swap
	var replaced []kv.Deletion
	for i, row := range rows {
		cells, read, err := w.replacement(ctx, group[i], row)
		if err != nil {
			return err
		}
		if len(read) > 0 {
			swaps = append(swaps, kv.Swap{Row: kv.Row{Key: row.Key, Cells: append(cells, newGuard(w.now()))}, Guard: guard, Expected: row.Value(guard)})
			replaced = append(replaced, kv.Deletion{Key: row.Key, Qualifiers: qualifiersOf(read)})
		}
	}
	if len(swaps) == 0 {
		return nil
	}
	applied, err := w.table.CompareAndSet(ctx, swaps...)
	if err != nil {
		return err
	}
	deletions := replaced[:0]
	for i, deletion := range replaced {
		if !applied[i] {
			w.disturbed[string(deletion.Key)] = true
			continue
		}
		w.rewritten[string(deletion.Key)], w.blocksRemoved = true, w.blocksRemoved+len(deletion.Qualifiers)
		deletions = append(deletions, deletion)
	}
	if len(deletions) == 0 {
		return nil
	}
	return w.table.Delete(ctx, deletions...)
}

// replacement returns the new cells for a fetched row and the blocks that they stand for; none to leave it alone.
func (w *rewriter) replacement(ctx context.Context, r rewrite, row kv.Row) (cells []kv.Cell, read []block, err error) {
	if read, err = blocksOf(row); err != nil {
		return nil, nil, err
	}
	if len(read) < len(r.blocks) {
		w.disturbed[string(r.key)] = true
		return nil, nil, nil
	}
	if w.erasure != nil {
		if read, err = w.erasure.prepare(ctx, &w.decoder, r.key, read); len(read) == 0 || err != nil {
			return nil, nil, err
		}
	}
	batch := new(schema.Batch)
	for i, b := range read {
		if batch.Size() > 2*MaxPageBytes {
			read = read[:i] // Huge attributes: the remaining blocks are full enough as they are.
			break
		}
		if err := w.decoder.Append(batch, b.Value, nil); err != nil {
			return nil, nil, w.onDamage(damaged(r.key, err))
		}
	}
	batch.Normalize()
	if w.erasure != nil {
		batch.Samples = slices.DeleteFunc(batch.Samples, func(s schema.Sample) bool {
			return w.erasure.span.Contains(s.Time) && batch.IDs()[s.ID] == w.erasure.id
		})
	}
	period := w.table.buckets.BucketMillis
	if r.kind == schema.Interim {
		period = w.table.buckets.SliceMillis // Then a finished slice is never rewritten with a growing one.
	}
	cutter := cutter{table: w.table, batch: batch, kind: r.kind, encoder: &w.encoder}
	for samples := range periods(batch.Samples, period) {
		cells = cutter.cut(cells, samples)
	}
	return cells, read, nil
}

// newGuard returns a guard cell with the time in seconds and a value never used before.
func newGuard(now time.Time) kv.Cell {
	value := make([]byte, 12)
	binary.BigEndian.PutUint32(value, uint32(now.Unix()))
	rand.Read(value[4:])
	return kv.Cell{Qualifier: []byte(schema.GuardQualifier), Value: value}
}

func guardTime(value []byte) time.Time {
	if len(value) < 4 {
		return time.Time{}
	}
	return time.Unix(int64(binary.BigEndian.Uint32(value)), 0)
}

// list returns the rows with their cells' names only.
func (t pointTable) list(ctx context.Context, keys []string) ([]kv.Row, error) {
	gets := make([]kv.Get, len(keys))
	for i, key := range keys {
		gets[i] = kv.Get{Key: []byte(key), Columns: kv.Columns{KeysOnly: true}}
	}
	return t.Get(ctx, gets...)
}
