package tracks

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/schema"
)

const (
	// An era of claimedPoints or more is moved under claims. A smaller one can afford a conditional write for each id,
	// which leaves nothing to wait for after a crash.
	claimedPoints = 8000
	// movedPoints is about the size of a piece that is moved under one claim.
	movedPoints = 30_000
	// shardsAtOnce lets one piece's encoding overlap another's wait for the store.
	shardsAtOnce = 3
)

// piece is some groups of an era, as it was read.
type piece struct {
	rows   []kv.Row
	points *schema.Batch
	blocks int
}

// closeEra closes the open era if it is due, so that it can be moved.
func (r recent) closeEra(ctx context.Context, due func(format.Era) bool) (format.Head, error) {
	return r.changeHead(ctx, func(head *format.Head) bool {
		open := erasIn(*head, format.EraOpen)
		if len(open) == 0 || !due(open[0]) {
			return false
		}
		eraNamed(head, open[0].Name).State = format.EraClosed
		return true
	})
}

// move copies a closed era's points to their ids' rows, and marks it as moved.
func (r recent) move(ctx context.Context, era format.Era, report *PackReport) error {
	var blocks atomic.Int64
	if err := r.copyEra(ctx, era, &blocks); err != nil {
		return err
	}
	report.Blocks += int(blocks.Load())
	_, err := r.changeHead(ctx, func(head *format.Head) bool {
		moved := eraNamed(head, era.Name)
		if moved != nil {
			moved.State = format.EraMoved
		}
		return moved != nil
	})
	return err
}

func (r recent) copyEra(ctx context.Context, era format.Era, blocks *atomic.Int64) error {
	if era.Points < claimedPoints {
		return persist(func() error {
			p, err := r.copyPiece(ctx, era, pieces(era, nil, claimedPoints)[0], nil, r.putUnlessErased)
			blocks.Store(int64(p.blocks))
			return err
		})
	}
	r.moving.Lock()
	defer r.moving.Unlock()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(shardsAtOnce)
	for shard := range format.EraShards {
		group.Go(func() error { return r.moveShard(ctx, era, shard, blocks) })
	}
	return group.Wait()
}

// moveShard copies one of an era's rows under claims, unless another server has.
func (r recent) moveShard(ctx context.Context, era format.Era, shard int, blocks *atomic.Int64) error {
	for _, gets := range piecesOf(era, groupsIn(shard), movedPoints) {
		err := persist(func() error {
			guard, err := r.awaitUnclaimed(ctx, era.Key(shard))
			if err != nil || !format.Open.Has(guard) {
				return err
			}
			p, err := r.copyPiece(ctx, era, gets, nil, r.putClaiming)
			if err == nil {
				blocks.Add(int64(p.blocks))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return persist(func() error { return r.changeGuard(ctx, era.Key(shard), format.Copied) })
}

// readPiece decodes the selected points in some of an era's rows. With no selection it sets damaged blocks aside.
func (r recent) readPiece(
	ctx context.Context, era format.Era, gets []kv.Get, selection *codec.Selection,
) (piece, error) {
	rows, err := r.table.Get(ctx, gets...)
	if err != nil {
		return piece{}, err
	}
	p := piece{points: newTyped()}
	if selection == nil {
		raw(p.points).Grow(min(era.Points/format.EraShards, movedPoints) * 9 / 8)
	}
	var decoder codec.Decoder
	for _, row := range rows {
		_, cells, err := splitGuard(row)
		if errors.Is(err, errOvertaken) {
			continue // Another server has moved the era.
		}
		p.rows, p.blocks = append(p.rows, row), p.blocks+len(cells)
		for _, cell := range cells {
			before := p.points.Len()
			err := decoder.Append(raw(p.points), cell.Value, selection)
			if err != nil {
				p.points.Samples, err = p.points.Samples[:before], damaged(row.Key, err)
			}
			if err != nil && selection == nil {
				err = r.setAside(ctx, format.Damage{Span: era.Span, Group: format.GroupAt(row.Key, cell.Qualifier)}, cell, err)
			}
			if err != nil {
				return piece{}, err
			}
		}
	}
	p.points.Normalize()
	return p, nil
}

// copyPiece copies the selected points in some of an era's rows to their ids' rows.
func (r recent) copyPiece(
	ctx context.Context, era format.Era, gets []kv.Get, selection *codec.Selection,
	put func(ctx context.Context, tracks, sources []kv.Row) error,
) (piece, error) {
	ctx, cancel := context.WithTimeout(ctx, rewriteTimeout)
	defer cancel()
	p, err := r.readPiece(ctx, era, gets, selection)
	if err != nil || p.points.Len() == 0 {
		return p, err
	}
	tracks := r.table.rowsOf(p.points, p.points.Samples, format.Interim, new(codec.Encoder))
	if err := put(ctx, tracks, p.rows); err != nil {
		return piece{}, err
	}
	var work workEntries
	now := r.now()
	for _, row := range tracks {
		id, bucket, _ := r.table.layout.ParseTrackKey(row.Key) // We have just built it.
		// The rows of one shard come due together, so that a piece needs few entries.
		due := settleTime([]byte{byte(format.GroupOf(id).Shard())}, bucket, now)
		work.add(format.Settling, due, format.WorkRow{Index: format.TrackIndex, Key: string(row.Key)})
	}
	return p, work.put(ctx, r.work)
}

// putUnlessErased adds blocks to ids' rows, unless an erasure has changed the era's rows that they came from.
//
// An erasure changes the guard in the era first, and then the guard of the id's row. So it is safe to write to a row
// that has no guard, as most have not, or whose guard is still what it was while the era's was unchanged.
func (r recent) putUnlessErased(ctx context.Context, tracks, sources []kv.Row) error {
	swaps := make([]kv.Swap, len(tracks))
	for i, row := range tracks {
		swaps[i] = kv.Swap{Row: row, Guard: guardName()}
	}
	for range contendedTries {
		applied, err := r.table.CompareAndSet(ctx, swaps...)
		if err != nil {
			return err
		}
		var refused []kv.Swap
		var keys [][]byte
		for i, swap := range swaps {
			if !applied[i] {
				refused, keys = append(refused, swap), append(keys, swap.Key)
			}
		}
		if swaps = refused; len(swaps) == 0 {
			return nil
		}
		guards, err := r.table.readGuards(ctx, keys)
		if err != nil {
			return err
		}
		for i := range swaps {
			swaps[i].Expected = guards[i]
		}
		if err := r.checkUnchanged(ctx, sources); err != nil {
			return err
		}
	}
	return errOvertaken
}

// checkUnchanged gives errOvertaken unless some rows of an era still have the guards that they were read with.
func (r recent) checkUnchanged(ctx context.Context, rows []kv.Row) error {
	keys := make([][]byte, len(rows))
	for i, row := range rows {
		keys[i] = row.Key
	}
	guards, err := r.table.readGuards(ctx, keys)
	same := func(guard []byte, row kv.Row) bool { return bytes.Equal(guard, row.Value(guardName())) }
	if err == nil && !slices.EqualFunc(guards, rows, same) {
		return errOvertaken
	}
	return err
}

// moveAll brings every point that has been written until now to its id's row, and deletes the recent rows.
func (r recent) moveAll(ctx context.Context, report *PackReport) error {
	head, err := r.foldAll(ctx)
	if err == nil && len(head.Eras) > 0 {
		head, err = r.closeEra(ctx, func(format.Era) bool { return true })
	}
	if err != nil {
		return err
	}
	for _, era := range erasIn(head, format.EraClosed) {
		if err := r.move(ctx, era, report); err != nil {
			return err
		}
	}
	return r.sweep(ctx, 0)
}

// Gather makes sure that the rows of some ids hold all that has been written of them in a span, for a reader that
// knows nothing of recent rows.
func (s *Service) Gather(ctx context.Context, ds catalog.Dataset, ids []string, span epoch.Interval) error {
	r := s.recentOf(ds)
	head, err := r.foldAll(ctx)
	if err == nil {
		err = r.checkDamage(ctx, head, ids, span)
	}
	if err != nil {
		return err
	}
	selection := selectIDs(ids)
	return eachPieceOf(head, ids, func(era format.Era, get kv.Get) error {
		_, err := r.copyPiece(ctx, era, []kv.Get{get}, selection, r.putUnlessErased)
		return err
	})
}

// eachPieceOf visits the parts of eras' rows that can hold some ids, each again while it is overtaken.
func eachPieceOf(head format.Head, ids []string, visit func(format.Era, kv.Get) error) error {
	for _, era := range erasIn(head, format.EraOpen, format.EraClosed) {
		for _, get := range slices.Concat(pieces(era, ids, piecePoints)...) {
			if err := persist(func() error { return visit(era, get) }); err != nil {
				return err
			}
		}
	}
	return nil
}
