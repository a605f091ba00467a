package tracks

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/odograph/odograph/internal/background"
	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/schema"
)

const (
	// piecePoints is about how many recent points are fetched and decoded at a time.
	piecePoints = 200_000
	// eraPoints closes an era early. It leaves a group, which is what a read by id fetches, about 3,000 points. With
	// fewer, a day of 100,000 vehicles that report every 3 s would give each row more than rowCells blocks.
	eraPoints = 12_000_000
	// feedLife is how long a folded inbox stays for feeds that have not yet read it.
	feedLife = time.Minute
)

// foldAll folds what has been written until now, and leaves an open inbox that has no owner.
func (r recent) foldAll(ctx context.Context) (format.Head, error) {
	return r.fold(ctx, func(*inboxView) string { return "" })
}

// fold replaces the open inbox first, unless that is empty and has no owner.
func (r recent) fold(ctx context.Context, nextOwner func(last *inboxView) string) (head format.Head, err error) {
	err = persist(func() error {
		var views []*inboxView
		head, views, err = r.listInboxes(ctx, r.unfoldedViews)
		if last := len(views) - 1; err == nil && last >= 0 && (views[last].load().cells > 0 || openInbox(head).Owner != "") {
			head, err = r.openInboxAfter(ctx, openInbox(head), nextOwner(views[last]))
		}
		return err
	})
	for open := openInbox(head).Number; err == nil && open > 0 && unfolded(head)[0].Number < open; {
		oldest := unfolded(head)[0]
		err = persist(func() error {
			if head, err = r.readHead(ctx); err != nil || unfolded(head)[0] != oldest {
				return err
			}
			head, err = r.foldInbox(ctx, head, oldest)
			return err
		})
	}
	return head, err
}

// seal stops the writes to an inbox.
func (r recent) seal(ctx context.Context, inbox format.Inbox) error {
	guards, err := r.table.readGuards(ctx, [][]byte{inbox.Key()})
	if err != nil || !format.Open.Has(guards[0]) {
		return err
	}
	sealed, err := r.table.swapGuard(ctx, inbox.Key(), guards[0], []byte(format.Sealed))
	if err == nil && !sealed {
		return errOvertaken
	}
	return err
}

// foldInbox copies an inbox's points to the open era, and returns the head that says so.
func (r recent) foldInbox(ctx context.Context, head format.Head, inbox format.Inbox) (format.Head, error) {
	if err := r.seal(ctx, inbox); err != nil {
		return head, err
	}
	listed, err := r.getArrivals(ctx, kv.Get{Key: inbox.Key(), Columns: kv.Columns{KeysOnly: true}})
	if err != nil {
		return head, err
	}
	var era format.Era
	if listed = slices.DeleteFunc(listed, func(a arrival) bool { return a.Notice }); len(listed) > 0 {
		if era, err = r.openEra(ctx, head); err != nil {
			return head, err
		}
		if err := r.copyToEra(ctx, inbox, listed, era); err != nil {
			return head, err
		}
	}
	head, err = r.changeHead(ctx, func(head *format.Head) bool {
		if unfolded(*head)[0] != inbox {
			return false
		}
		if len(listed) > 0 && !noteFolded(eraNamed(head, era.Name), listed) {
			return false
		}
		unfolded(*head)[0].Folded = max(r.now().UnixMilli(), 1)
		return true
	})
	if err == nil && unfolded(head)[0] == inbox {
		return head, errOvertaken
	}
	return head, err
}

// noteFolded adds arrivals to an era's record. It refuses if the era has been closed, since its move may miss them.
func noteFolded(era *format.Era, folded []arrival) bool {
	if era == nil || era.State != format.EraOpen {
		return false
	}
	for _, a := range folded {
		era.Span, era.Points = hull(era.Span, a.Span), era.Points+a.Points
	}
	if era.Points >= eraPoints {
		era.State = format.EraClosed
	}
	return true
}

// openEra returns the open era, which it begins if there is none.
func (r recent) openEra(ctx context.Context, head format.Head) (_ format.Era, err error) {
	if len(erasIn(head, format.EraOpen)) == 0 {
		now := r.now().UnixMilli()
		era := format.Era{Name: format.NewRecentName(now), Opened: now, State: format.EraOpen}
		head, err = r.create(ctx, eraKeys(era), func(head *format.Head) bool {
			if len(erasIn(*head, format.EraOpen)) > 0 {
				return false
			}
			head.Eras = append(head.Eras, era)
			return true
		})
		if err != nil {
			return format.Era{}, err
		}
	}
	return erasIn(head, format.EraOpen)[0], nil
}

// copyToEra reads the era's guards before the points. An erasure deletes the inbox and then changes those guards,
// so what it has removed cannot be written after it.
func (r recent) copyToEra(ctx context.Context, inbox format.Inbox, listed []arrival, era format.Era) error {
	guards, err := r.table.readGuards(ctx, eraKeys(era))
	if err != nil {
		return err
	}
	if slices.ContainsFunc(guards, func(guard []byte) bool { return guard == nil }) {
		return errOvertaken
	}
	var decoder codec.Decoder
	return r.fetchArrivals(ctx, inbox.Key(), listed, func(fetched []arrival) error {
		var held load
		for _, a := range fetched {
			held.add(a.Arrival)
		}
		batch := newTyped()
		raw(batch).Grow(held.points)
		for _, a := range fetched {
			before := batch.Len()
			if fault := cmp.Or(a.fault, decoder.Append(raw(batch), a.Value, nil)); fault != nil {
				batch.Samples = batch.Samples[:before]
				damage := format.Damage{Span: a.Span, Group: format.AnyGroup}
				if err := r.setAside(ctx, damage, a.Cell, damaged(inbox.Key(), fault)); err != nil {
					return err
				}
			}
		}
		var swaps []kv.Swap
		for shard, cells := range groupBlocks(batch) {
			if len(cells) > 0 {
				row := kv.Row{Key: era.Key(shard), Cells: cells}
				swaps = append(swaps, kv.Swap{Row: row, Guard: guardName(), Expected: guards[shard]})
			}
		}
		return r.swapAll(ctx, swaps)
	})
}

// swapAll gives errOvertaken unless every swap is applied.
func (r recent) swapAll(ctx context.Context, swaps []kv.Swap) error {
	applied, err := r.table.CompareAndSet(ctx, swaps...)
	if err == nil && slices.Contains(applied, false) {
		return errOvertaken
	}
	return err
}

// groupBlocks returns a batch as the cells of an era's rows. It leaves the sorting to their readers.
func groupBlocks(batch *schema.Batch) (cells [format.EraShards][]kv.Cell) {
	groups := make([]format.Group, len(batch.IDs()))
	for i, id := range batch.IDs() {
		groups[i] = format.GroupOf(id)
	}
	var encoder codec.Encoder
	for samples := range groupBy(batch.Samples, func(s schema.Sample) uint64 { return uint64(groups[s.ID]) }) {
		group := groups[samples[0].ID]
		for chunk := range slices.Chunk(samples, blockPoints) {
			encodeBounded(&encoder, brief, batch, chunk, func(block []byte, _ []schema.Sample) {
				cell := kv.Cell{Qualifier: group.NewQualifier(), Value: block}
				cells[group.Shard()] = append(cells[group.Shard()], cell)
			})
		}
	}
	for _, shard := range cells { // HBase takes them faster in order.
		slices.SortFunc(shard, func(a, b kv.Cell) int { return bytes.Compare(a.Qualifier, b.Qualifier) })
	}
	return cells
}

// sweep deletes the eras that have been moved, and the inboxes that were folded at least keep ago.
func (r recent) sweep(ctx context.Context, keep time.Duration) error {
	head := r.lastHead().Head
	var keys [][]byte
	var lastInbox int64
	for _, inbox := range head.Inboxes {
		if inbox.Folded == 0 || r.now().Sub(time.UnixMilli(inbox.Folded)).Abs() < keep {
			break
		}
		keys, lastInbox = append(keys, inbox.Key()), inbox.Number
	}
	moved := erasIn(head, format.EraMoved)
	for _, era := range moved {
		keys = append(keys, eraKeys(era)...)
	}
	if len(keys) == 0 {
		return nil
	}
	if err := r.deleteGuards(ctx, keys); err != nil {
		return err
	}
	if err := background.DeleteRows(ctx, r.table, background.Keys(rangesOfKeys(keys)...), nil); err != nil {
		return err
	}
	_, err := r.changeHead(ctx, func(head *format.Head) bool {
		head.Inboxes = slices.DeleteFunc(head.Inboxes, func(i format.Inbox) bool { return i.Number <= lastInbox })
		head.Eras = slices.DeleteFunc(head.Eras, func(e format.Era) bool { return slices.Contains(moved, e) })
		return true
	})
	return err
}

func rangesOfKeys(keys [][]byte) []kv.Range {
	slices.SortFunc(keys, slices.Compare)
	ranges := make([]kv.Range, len(keys))
	for i, key := range keys {
		ranges[i] = kv.Range{Start: key, Stop: kv.After(key)}
	}
	return ranges
}
