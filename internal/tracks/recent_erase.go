package tracks

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/schema"
)

// removing runs remove, which takes points of some ids out of the track rows and geo rows. It first moves all recent
// points of those ids to their rows, so that remove finds them, and afterwards tells feeds to start again.
func (s *Service) removing(
	ctx context.Context, ds catalog.Dataset, ids []string, span epoch.Interval, remove func() error,
) error {
	r := s.recentOf(ds)
	if err := r.evict(ctx, ids); err != nil {
		return err
	}
	if err := r.checkDamage(ctx, r.lastHead().Head, ids, span); err != nil {
		return err
	}
	removal := remove()
	head, err := r.changeHead(ctx, func(head *format.Head) bool { head.Removals++; return true })
	if inbox := openInbox(head); err == nil && inbox.Owner != "" { // Its feeds do not read the head.
		_, err = r.openInboxAfter(ctx, inbox, "")
	}
	return errors.Join(removal, err)
}

// evict moves some ids' points to their rows, and leaves no copy in an inbox or an era.
func (r recent) evict(ctx context.Context, ids []string) error {
	if _, err := r.foldAll(ctx); err != nil {
		return err
	}
	if err := r.sweep(ctx, 0); err != nil {
		return err
	}
	// With the inboxes gone, a fold that is still under way can only be writing to an era in this head.
	head, err := r.readHead(ctx)
	if err != nil {
		return err
	}
	selection, evicted := selectIDs(ids), isOneOf(ids)
	err = eachPieceOf(head, ids, func(era format.Era, get kv.Get) error {
		return r.evictFromPiece(ctx, era, get, selection, evicted)
	})
	if err != nil {
		return err
	}
	// An era that was moved meanwhile keeps its copies until it is deleted.
	if _, err := r.readHead(ctx); err != nil {
		return err
	}
	return r.sweep(ctx, 0)
}

// evictFromPiece gives errOvertaken until a row has been read without the selected points, between two changes of its
// guard. The first stops any fold that has read those points, and the second any move.
func (r recent) evictFromPiece(
	ctx context.Context, era format.Era, get kv.Get, selection *codec.Selection, evicted func(id string) bool,
) error {
	if err := r.changeGuard(ctx, get.Key, format.Open); err != nil {
		return err
	}
	p, err := r.copyPiece(ctx, era, []kv.Get{get}, selection, r.putUnlessErased)
	if err != nil {
		return err
	}
	if p.points.Len() == 0 {
		return r.changeGuard(ctx, get.Key, format.Open)
	}
	guard, cells, _ := splitGuard(p.rows[0]) // A piece has only rows with guards.
	if format.Claimed.Has(guard) {
		return errOvertaken
	}
	kept, replaced, err := withoutIDs(cells, evicted)
	if err != nil {
		return damaged(get.Key, err)
	}
	next := kv.Cell{Qualifier: guardName(), Value: guardAfter(guard, format.Open)}
	swap := kv.Swap{Row: kv.Row{Key: get.Key, Cells: append(kept, next)}, Guard: guardName(), Expected: guard}
	if err := r.swapAll(ctx, []kv.Swap{swap}); err != nil {
		return err
	}
	return cmp.Or(r.table.Delete(ctx, kv.Deletion{Key: get.Key, Qualifiers: replaced}), errOvertaken)
}

// withoutIDs returns the names of the cells in an era's row that hold some ids, and new cells with their other points.
func withoutIDs(cells []kv.Cell, evicted func(id string) bool) (kept []kv.Cell, replaced [][]byte, err error) {
	var decoder codec.Decoder
	batch := newTyped()
	isEvicted := func(s schema.Sample) bool { return evicted(batch.IDs()[s.ID]) }
	for _, cell := range cells {
		before := batch.Len()
		if err := decoder.Append(raw(batch), cell.Value, nil); err != nil {
			return nil, nil, err
		}
		if slices.ContainsFunc(batch.Samples[before:], isEvicted) {
			replaced = append(replaced, cell.Qualifier)
		} else {
			batch.Samples = batch.Samples[:before]
		}
	}
	batch.Samples = slices.DeleteFunc(batch.Samples, isEvicted)
	byShard := groupBlocks(batch)
	return slices.Concat(byShard[:]...), replaced, nil
}
