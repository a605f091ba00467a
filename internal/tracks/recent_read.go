package tracks

import (
	"cmp"
	"context"
	"slices"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/schema"
)

// readRecent returns the recent points of some ids in a span, sorted. With the track rows that it is asked to fetch,
// or any that are read after it, they are all of those ids' points. It usually takes one call.
func (s *Service) readRecent(
	ctx context.Context, ds catalog.Dataset, ids []string, span epoch.Interval, tracks []kv.Get,
) (*schema.Batch, []kv.Row, error) {
	points, selection := new(schema.Batch), selectIDs(ids)
	selection.From, selection.To = span.From, span.To
	decoder := s.pools.decoders.Get().(*codec.Decoder)
	defer s.pools.decoders.Put(decoder)
	rows, err := s.recentOf(ds).read(ctx, ids, span, tracks, func(block []byte) error {
		return decoder.Append(raw(points), block, selection)
	})
	points.Normalize()
	return points, rows, err
}

func selectIDs(ids []string) *codec.Selection {
	if len(ids) == 1 && ids[0] != "" {
		return &codec.Selection{To: epoch.EndOfTime, ID: ids[0]}
	}
	return &codec.Selection{To: epoch.EndOfTime, IDs: isOneOf(ids)}
}

func isOneOf(ids []string) func(id string) bool {
	wanted := make(map[string]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	return func(id string) bool { return wanted[id] }
}

// read visits, perhaps more than once, each block that can hold recent points of some ids, or of all for nil.
func (r recent) read(
	ctx context.Context, ids []string, span epoch.Interval, tracks []kv.Get, visit func(block []byte) error,
) (rows []kv.Row, err error) {
	for i := range tracks {
		tracks[i].MaxCells = rowCells
	}
	first := true
	err = persist(func() error {
		reading := &recentRead{recent: r, ids: ids, span: span, visit: visit}
		rows, err = reading.run(ctx, tracks, first)
		first = false
		return err
	})
	return rows, err
}

// recentRead is one attempt at a read.
type recentRead struct {
	recent
	ids   []string
	span  epoch.Interval
	visit func(block []byte) error
	// evicted says that points may have been taken out of an era, perhaps after the track rows were read.
	evicted bool
}

// run, at the first attempt, spares the owner of the only inbox its listing and the head. All that others can have
// done meanwhile is to move an era, which shows in its guards.
func (r *recentRead) run(ctx context.Context, tracks []kv.Get, first bool) (rows []kv.Row, err error) {
	if rows, idle, err := r.runIfIdle(ctx, tracks); idle || err != nil {
		return rows, err
	}
	head := r.lastHead().Head
	views := r.unfoldedViews(head)
	owned := first && len(views) == 1 && views[0].pen.isTrusted()
	var later [][]kv.Get
	var listings []listing
	plan := func(head format.Head) (gets []kv.Get) {
		if gets = slices.Clone(tracks); !owned {
			views = r.unfoldedViews(head)
			listings, gets = listingsOf(views, gets)
		}
		later = nil
		for _, era := range erasIn(head, format.EraOpen, format.EraClosed) {
			if !era.Span.Intersect(r.span).Empty() {
				all := pieces(era, r.ids, piecePoints)
				gets, later = append(gets, all[0]...), append(later, all[1:]...)
			}
		}
		return gets
	}
	if owned {
		rows, err = r.table.Get(ctx, plan(head)...)
	} else {
		head, rows, err = r.getByHead(ctx, plan)
	}
	if err != nil {
		return nil, err
	}
	trackRows, rows := rows[:len(tracks)], rows[len(tracks):]
	if err := r.checkDamage(ctx, head, r.ids, r.span); err != nil {
		return nil, err
	}
	for i, l := range listings {
		if err := r.takeListing(ctx, l, rows[i]); err != nil {
			return nil, err
		}
	}
	for _, view := range views {
		if err := r.readInbox(ctx, view); err != nil {
			return nil, err
		}
	}
	if err := r.takeEraRows(rows[len(listings):]); err != nil {
		return nil, err
	}
	for _, gets := range later {
		if rows, err = r.table.Get(ctx, gets...); err != nil {
			return nil, err
		}
		if err := r.takeEraRows(rows); err != nil {
			return nil, err
		}
	}
	if r.evicted {
		return r.table.fetch(ctx, tracks)
	}
	return trackRows, nil
}

// runIfIdle spares a dataset with no recent points the read of its head. An inbox without an owner is replaced only
// once it has a cell, so while the last one known is empty, nothing has been written since.
func (r *recentRead) runIfIdle(ctx context.Context, tracks []kv.Get) (_ []kv.Row, idle bool, _ error) {
	head := r.lastHead().Head
	views := r.unfoldedViews(head)
	if len(views) != 1 || len(head.Eras) > 0 || views[0].load().cells > 0 || openInbox(head).Owner != "" {
		return nil, false, nil
	}
	firstCell := kv.Get{Key: views[0].key, Columns: kv.Columns{MaxCells: 1}} // The guard sorts last.
	rows, err := r.table.Get(ctx, append(slices.Clip(tracks), firstCell)...)
	if err != nil {
		return nil, false, err
	}
	if cells := rows[len(tracks)].Cells; len(cells) != 1 || string(cells[0].Qualifier) != format.GuardQualifier {
		return nil, false, nil
	}
	return rows[:len(tracks)], true, r.checkDamage(ctx, head, r.ids, r.span)
}

// getByHead fetches the rows that plan chooses by a head that was current at some time during the call.
// It guesses that the head is the last one seen, and checks that in the same call to the store.
func (r recent) getByHead(ctx context.Context, plan func(format.Head) []kv.Get) (format.Head, []kv.Row, error) {
	guess := r.lastHead()
	rows, err := r.table.Get(ctx, append(plan(guess.Head), kv.Get{Key: format.HeadKey()})...)
	if err != nil {
		return format.Head{}, nil, err
	}
	head, err := r.headIn(rows[len(rows)-1])
	if err != nil || head.Revision == guess.Revision {
		return head.Head, rows[:len(rows)-1], err
	}
	rows, err = r.table.Get(ctx, plan(head.Head)...)
	return head.Head, rows, err
}

func (r *recentRead) takeEraRows(rows []kv.Row) error {
	for _, row := range rows {
		guard, cells, err := splitGuard(row)
		if err != nil {
			return err
		}
		r.evicted = r.evicted || string(guard) != string(format.Open)
		for _, cell := range cells {
			if err := r.visit(cell.Value); err != nil {
				return damaged(row.Key, err)
			}
		}
	}
	return nil
}

// readInbox takes the listed blocks from memory, and fetches those that are new.
func (r *recentRead) readInbox(ctx context.Context, view *inboxView) error {
	wanted := func(a *arrival) bool { return !a.Notice && !a.Span.Intersect(r.span).Empty() }
	if err := r.fetchInto(ctx, view, wanted); err != nil {
		return err
	}
	for _, a := range view.holding(r.ids) {
		if !wanted(a) {
			continue
		}
		if err := cmp.Or(a.fault, r.visit(a.Value)); err != nil {
			return damaged(view.key, err)
		}
	}
	return nil
}

// pieces divides the groups of one or more ids, or all groups for nil, into calls of about so many points.
func pieces(era format.Era, ids []string, points int) [][]kv.Get {
	var groups []format.Group
	for _, id := range ids {
		groups = append(groups, format.GroupOf(id))
	}
	slices.Sort(groups)
	for shard := 0; ids == nil && shard < format.EraShards; shard++ {
		groups = append(groups, groupsIn(shard)...)
	}
	return piecesOf(era, slices.Compact(groups), points)
}

func groupsIn(shard int) []format.Group {
	groups := make([]format.Group, format.ShardGroups)
	for i := range groups {
		groups[i] = format.Group(shard*format.ShardGroups + i)
	}
	return groups
}

func piecesOf(era format.Era, groups []format.Group, points int) (calls [][]kv.Get) {
	for some := range slices.Chunk(groups, max(format.Groups*points/max(era.Points, 1), 1)) {
		var gets []kv.Get
		for i, group := range some {
			if i == 0 || group.Shard() != some[i-1].Shard() {
				columns := kv.Columns{Prefixes: [][]byte{guardName()}}
				gets = append(gets, kv.Get{Key: era.Key(group.Shard()), Columns: columns})
			}
			get := &gets[len(gets)-1]
			if get.Prefixes = append(get.Prefixes, group.Prefix()); len(get.Prefixes) > format.ShardGroups {
				get.Prefixes = nil // That is the whole row.
			}
		}
		calls = append(calls, gets)
	}
	return calls
}
