package tracks

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"slices"
	"time"

	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/schema"
)

// Bounds on what is fetched and rewritten at once.
const (
	rewritePoints = 500_000
	rewriteBlocks = 8192
	// togetherBlocks ends a call for several rows. Even a tiny block spells out the names of all its attributes.
	togetherBlocks = 1024
	// mergedBytes bounds the ids and attributes that are decoded at once, and rewriteBytes those of a whole rewrite.
	mergedBytes, rewriteBytes = 12 << 20, 64 << 20
	// usualMergedPoints is about how many points with readings fill mergedBytes.
	usualMergedPoints = 100_000
	// heavyMergedBytes is the bound for heavy points, of which few fill a block.
	heavyMergedBytes = 2 << 20
	// rewriteTimeout is far shorter than guardLife, which relies on it.
	rewriteTimeout = time.Minute
)

// rewrite replaces some blocks of a row by new ones with the same points.
type rewrite struct {
	key    []byte
	blocks []block
	kind   format.BlockKind
	// fetched says that the blocks have their values, and were read together with guard.
	fetched bool
	guard   []byte
}

// rewrites cuts the blocks of a row into runs that fit in memory.
func rewrites(key []byte, blocks []block, kind format.BlockKind) []rewrite {
	var runs []rewrite
	for len(blocks) > 0 {
		n, points := 0, 0
		for ; n < len(blocks) && n < rewriteBlocks && points < rewritePoints; n++ {
			points += blocks[n].Points
		}
		runs, blocks = append(runs, rewrite{key: key, blocks: blocks[:n], kind: kind}), blocks[n:]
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

	decoder codec.Decoder
	encoder codec.Encoder
	// rewritten holds the keys of the rows that were changed, and disturbed those that someone else changed first.
	rewritten, disturbed map[string]bool
	blocksRemoved        int
}

func (w *rewriter) run(ctx context.Context, all []rewrite) error {
	w.rewritten, w.disturbed, w.blocksRemoved = map[string]bool{}, map[string]bool{}, 0
	for len(all) > 0 {
		n, points, blocks := 0, 0, 0
		// Two runs of one row cannot share a call, as the first changes the guard.
		for ; n < len(all) && points < rewritePoints && blocks < togetherBlocks &&
			(n == 0 || !slices.Equal(all[n].key, all[n-1].key)); n++ {
			points, blocks = points+pointsIn(all[n].blocks), blocks+len(all[n].blocks)
		}
		if err := w.runTogether(ctx, all[:n]); err != nil {
			return err
		}
		clear(all[:n]) // Lets go of the fetched bytes.
		all = all[n:]
	}
	return nil
}

func (w *rewriter) runTogether(ctx context.Context, group []rewrite) error {
	ctx, cancel := context.WithTimeout(ctx, rewriteTimeout)
	defer cancel()
	if err := w.fetch(ctx, group); err != nil {
		return err
	}
	var swaps []kv.Swap
	var replaced []kv.Deletion
	for _, r := range group {
		cells, read, err := w.replacement(ctx, r)
		if err != nil {
			return err
		}
		if len(read) > 0 {
			guard := newGuard(w.now())
			swaps = append(swaps, kv.Swap{
				Row: kv.Row{Key: r.key, Cells: append(cells, guard)}, Guard: guard.Qualifier, Expected: r.guard,
			})
			replaced = append(replaced, kv.Deletion{Key: r.key, Qualifiers: qualifiersOf(read)})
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

// fetch reads the blocks that were only listed, each row's together with its guard.
// A rewrite that has lost a block meanwhile is left with none.
func (w *rewriter) fetch(ctx context.Context, group []rewrite) error {
	guard := []byte(format.GuardQualifier)
	var gets []kv.Get
	var listed []*rewrite
	for i := range group {
		if r := &group[i]; !r.fetched {
			gets = append(gets, kv.Get{Key: r.key, Columns: kv.Columns{Names: append(qualifiersOf(r.blocks), guard)}})
			listed = append(listed, r)
		}
	}
	if len(gets) == 0 {
		return nil
	}
	rows, err := w.table.Get(ctx, gets...)
	for i := 0; err == nil && i < len(rows); i++ {
		r, wanted := listed[i], len(listed[i].blocks)
		r.guard = rows[i].Value(guard)
		if r.blocks, err = blocksOf(rows[i]); len(r.blocks) < wanted {
			w.disturbed[string(r.key)], r.blocks = true, nil
		}
	}
	return err
}

// replacement returns the new cells for a fetched rewrite and the blocks that they stand for; none to leave the row
// alone.
func (w *rewriter) replacement(ctx context.Context, r rewrite) (cells []kv.Cell, read []block, err error) {
	read = r.blocks
	if w.erasure != nil {
		if read, err = w.erasure.prepare(ctx, &w.decoder, r.key, read); len(read) == 0 || err != nil {
			return nil, nil, err
		}
	}
	rest := read
	for merged := 0; merged < rewriteBytes && len(rest) > 0; {
		batch := newTyped()
		raw(batch).Grow(min(pointsIn(rest), usualMergedPoints))
		for ; len(rest) > 0 && hasRoom(batch); rest = rest[1:] {
			if err := w.decoder.Append(raw(batch), rest[0].Value, nil); err != nil {
				return nil, nil, w.onDamage(damaged(r.key, err))
			}
		}
		merged += batch.Size()
		cells = w.appendMerged(cells, batch, r.kind)
	}
	// Any blocks that are left have huge attributes, and are full enough as they are.
	return cells, read[:len(read)-len(rest)], nil
}

func pointsIn(blocks []block) (points int) {
	for _, b := range blocks {
		points += b.Points
	}
	return points
}

func hasRoom(batch *schema.Batch) bool {
	const sampleBytes = 24
	text := batch.Size() - sampleBytes*batch.Len()
	return text < heavyMergedBytes || text < min(mergedBytes, heavyPointBytes*batch.Len())
}

func (w *rewriter) appendMerged(cells []kv.Cell, batch *schema.Batch, kind format.BlockKind) []kv.Cell {
	batch.Normalize()
	if w.erasure != nil {
		batch.Samples = slices.DeleteFunc(batch.Samples, func(s schema.Sample) bool {
			return w.erasure.dooms(batch, s)
		})
	}
	period := w.table.buckets.BucketMillis
	if kind == format.Interim {
		period = w.table.buckets.SliceMillis // Then a finished slice is never rewritten with a growing one.
	}
	cutter := cutter{table: w.table, batch: batch, kind: kind, encoder: &w.encoder}
	for samples := range periods(batch.Samples, period) {
		cells = cutter.cut(cells, samples)
	}
	return cells
}

// newGuard returns a guard cell with the time in seconds and a value never used before.
func newGuard(now time.Time) kv.Cell {
	value := make([]byte, 12)
	binary.BigEndian.PutUint32(value, uint32(now.Unix()))
	rand.Read(value[4:])
	return kv.Cell{Qualifier: []byte(format.GuardQualifier), Value: value}
}

func guardTime(value []byte) time.Time {
	if len(value) < 4 {
		return time.Time{}
	}
	return time.Unix(int64(binary.BigEndian.Uint32(value)), 0)
}

// list returns the rows with their cells' names only, and of those that are waiting only the slices that do.
func (t pointTable) list(ctx context.Context, keys []string, waiting waitingRows) ([]kv.Row, error) {
	gets := make([]kv.Get, len(keys))
	for i, key := range keys {
		gets[i] = kv.Get{Key: []byte(key), Columns: kv.Columns{KeysOnly: true, Prefixes: waiting[key]}}
	}
	return t.Get(ctx, gets...)
}

// inspect returns those of some sorted rows that exist, for the packer to judge, and says which came with their values.
// A track's row is mostly small, and scanning it whole costs less than listing it and then seeking each of its blocks.
func (t pointTable) inspect(
	ctx context.Context, keys []string, waiting waitingRows,
) (rows []kv.Row, whole []bool, err error) {
	const wholeBytes = 2 << 20
	var large []string
	if t.index == format.TrackIndex {
		scan, held := kv.Scan{Columns: kv.Columns{MaxCells: rowCells}}, 0
		for _, key := range keys {
			scan.Ranges = append(scan.Ranges, kv.Range{Start: []byte(key), Stop: kv.After([]byte(key))})
		}
		all := keys
		keys = nil
		for row, err := range t.Scan(ctx, scan) {
			if err != nil {
				return nil, nil, err
			}
			if len(row.Cells) < rowCells {
				rows, whole = append(rows, row), append(whole, true)
			} else {
				large = append(large, string(row.Key))
			}
			for _, cell := range row.Cells {
				held += len(cell.Value)
			}
			if held >= wholeBytes {
				keys = all[slices.Index(all, string(row.Key))+1:]
				break
			}
		}
	}
	if keys = append(large, keys...); len(keys) == 0 {
		return rows, whole, nil
	}
	listed, err := t.list(ctx, keys, waiting)
	return append(rows, listed...), append(whole, make([]bool, len(listed))...), err
}
