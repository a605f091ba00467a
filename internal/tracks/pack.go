package tracks

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/fault"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
)

const (
	// listedRows is how many rows are listed in one call.
	listedRows = 256
	// A round ends its reading of the work list at this many entries or rows.
	roundEntries = 20_000
	roundRows    = 200_000
	// contendedTries is how often a row is tried while another packer keeps getting in first.
	contendedTries = 5
)

// PackReport counts what a packing did.
type PackReport struct {
	// Rows were rewritten, and Blocks merged away.
	Rows   int `json:"rows"`
	Blocks int `json:"blocks"`
}

// round packs the rows that some entries of the work list name, and then deletes those entries.
type round struct {
	packer  *Packer
	dataset catalog.Dataset
	// settle packs rows whole even if they may still grow.
	settle bool
	// pace is called after each step with the blocks that it merged. It may wait, or end the round.
	pace   func(ctx context.Context, blocks int) error
	report PackReport
}

// waitingRows has, for each row's key, the slices that have new blocks; none if they may be anywhere.
type waitingRows map[string][][]byte

func (w waitingRows) add(row format.WorkRow) {
	switch known, isKnown := w[row.Key]; {
	case row.Slice == "":
		w[row.Key] = nil
	case isKnown && known == nil:
	case !slices.ContainsFunc(known, func(slice []byte) bool { return string(slice) == row.Slice }):
		w[row.Key] = append(known, []byte(row.Slice))
	}
}

// run works through the entries of a span that are there when it starts.
func (r *round) run(ctx context.Context, shard int, queue format.WorkQueue, span epoch.Interval) error {
	entries := workRange(shard, queue, span)
	work := r.packer.tracks.table(r.dataset, r.dataset.Tables().Work)
	for more := true; more; {
		// Entries are read before rows and were written after them, so no block is missed.
		var consumed []kv.Deletion
		rows := map[format.Index]waitingRows{format.TrackIndex: {}, format.GeoIndex: {}}
		more = false
		now := r.packer.tracks.now().UnixMilli()
		for entry, err := range work.Scan(ctx, kv.Scan{Ranges: []kv.Range{entries}}) {
			if err != nil {
				return err
			}
			named, err := format.ParseWorkRows(entry.Value([]byte(format.WorkQualifier)))
			if err != nil {
				r.packer.skipDamaged(damaged(entry.Key, err))
			}
			for _, row := range named {
				rows[row.Index].add(row)
			}
			if queue != format.Written || format.WorkTime(entry.Key) <= now { // A later one stands for writes to come.
				consumed = append(consumed, kv.Deletion{
					Key: slices.Clone(entry.Key), Qualifiers: [][]byte{[]byte(format.WorkQualifier)},
				})
			}
			more = len(consumed) == roundEntries || len(rows[format.TrackIndex])+len(rows[format.GeoIndex]) >= roundRows
			if more {
				entries.Start = kv.After(entry.Key)
				break
			}
		}
		for _, index := range []format.Index{format.GeoIndex, format.TrackIndex} {
			if err := r.packRows(ctx, index, rows[index]); err != nil {
				return err
			}
		}
		if len(consumed) > 0 {
			if err := work.Delete(ctx, consumed...); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *round) packRows(ctx context.Context, index format.Index, rows waitingRows) error {
	w := &rewriter{table: r.packer.tracks.points(r.dataset, index), now: r.packer.tracks.now}
	w.onDamage = func(err error) error { r.packer.skipDamaged(err); return nil }
	for pending := range slices.Chunk(slices.Sorted(maps.Keys(rows)), listedRows) {
		for try := 0; len(pending) > 0; try++ {
			if try == contendedTries {
				return fault.New(fault.Unavailable, "another server keeps rewriting the same rows")
			}
			planned, err := r.plan(ctx, w.table, pending, rows)
			if err != nil {
				return err
			}
			if err := w.run(ctx, planned); err != nil {
				return err
			}
			r.report.Rows, r.report.Blocks = r.report.Rows+len(w.rewritten), r.report.Blocks+w.blocksRemoved
			r.packer.metrics.rows.Add(float64(len(w.rewritten)))
			r.packer.metrics.blocks.Add(float64(w.blocksRemoved))
			if err := r.pace(ctx, w.blocksRemoved); err != nil {
				return err
			}
			pending = slices.Sorted(maps.Keys(w.disturbed))
		}
	}
	return nil
}

// plan lists rows and chooses their rewrites. It stores the entries for later settling
// first, so that a crash cannot leave an interim block without one.
func (r *round) plan(ctx context.Context, table pointTable, keys []string, waiting waitingRows) ([]rewrite, error) {
	now := r.packer.tracks.now()
	isClosed := func(bucket epoch.Interval) bool { return bucket.To+settleGrace.Milliseconds() < now.UnixMilli() }
	for _, key := range keys {
		if bucket, _ := table.bucketOf([]byte(key)); r.settle || isClosed(bucket) {
			waiting[key] = nil // It may be packed whole.
		}
	}
	rows, whole, err := table.inspect(ctx, keys, waiting)
	if err != nil {
		return nil, err
	}
	var planned []rewrite
	var later workEntries
	for i, row := range rows {
		bucket, keyErr := table.bucketOf(row.Key)
		blocks, err := blocksOf(row)
		if err := errors.Join(keyErr, err); err != nil {
			r.packer.skipDamaged(err)
			continue
		}
		p := choosePacking(blocks, isClosed(bucket), r.settle)
		if len(blocks) == 1 && waiting[string(row.Key)] != nil {
			p.settleLater = true // It may have more in other slices.
		}
		if emptied := len(blocks) == 0 && len(row.Cells) > 0; emptied {
			if p.settleLater, err = r.removeOldGuard(ctx, table, row.Key); err != nil {
				return nil, err
			}
		}
		if p.settleLater {
			later.add(format.Settling, settleTime(row.Key, bucket, now),
				format.WorkRow{Index: table.index, Key: string(row.Key)})
		}
		runs := rewrites(row.Key, p.merge, p.kind)
		if whole[i] && len(runs) > 0 { // Any later run must read the guard that the first leaves.
			runs[0].fetched, runs[0].guard = true, row.Value([]byte(format.GuardQualifier))
		}
		planned = append(planned, runs...)
	}
	return planned, later.put(ctx, r.packer.tracks.table(r.dataset, r.dataset.Tables().Work))
}

// removeOldGuard deletes the last cell of an erased row, whose key may name a person,
// and says whether it is still too early for that.
func (r *round) removeOldGuard(ctx context.Context, table pointTable, key []byte) (tooEarly bool, err error) {
	guard := [][]byte{[]byte(format.GuardQualifier)}
	rows, err := table.Get(ctx, kv.Get{Key: key, Columns: kv.Columns{Names: guard}})
	if err != nil {
		return false, err
	}
	if r.packer.tracks.now().Sub(guardTime(rows[0].Value(guard[0]))) < guardLife {
		return true, nil
	}
	return false, table.Delete(ctx, kv.Deletion{Key: key, Qualifiers: guard})
}
