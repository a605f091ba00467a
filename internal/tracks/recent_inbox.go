package tracks

import (
	"context"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/schema"
)

const (
	// A write with bulkRun points for each id goes straight to their rows: the cells are then worth their cost.
	bulkRun = 16
	// So does one whose points take more than heavyPointBytes each, which lets a count of points bound memory.
	heavyPointBytes = 512
	// So does a point further than liveReach from the middle of its write. Reads of other times can then skip an era.
	liveReach = time.Hour

	// inboxCallBytes bounds what one call puts in an inbox.
	inboxCallBytes = 2 << 20
	// A server that has put this much in one inbox takes it that no packer is keeping up, and folds the inbox itself.
	overdueCells, overduePoints = 1024, 1_000_000
	// A server turns an inbox's page once it has put pageCells there. Each turn costs every other writing server two
	// calls, so a page also stays for pageLife.
	pageCells, pageLife = 12, 100 * time.Millisecond
)

// divide returns the samples of a sorted batch that go to the inbox, and those that go straight to their ids' rows.
func divide(batch *schema.Batch) (live, straight []schema.Sample) {
	all := batch.Samples
	if len(all) >= bulkRun*len(batch.IDs()) || raw(batch).SizeAsText() > heavyPointBytes*len(all) {
		return nil, all
	}
	middle := all[len(all)/2].Time
	from := sort.Search(len(all), func(i int) bool { return all[i].Time >= middle-liveReach.Milliseconds() })
	to := sort.Search(len(all), func(i int) bool { return all[i].Time > middle+liveReach.Milliseconds() })
	return all[from:to], slices.Concat(all[:from], all[to:])
}

// arrivals returns the cells that tell an inbox of a write: its live points, and a notice of the others.
func arrivals(batch *schema.Batch, live, straight []schema.Sample, encoder *codec.Encoder) []arrival {
	notice, seen := newTyped(), make([]bool, len(batch.IDs()))
	for _, s := range slices.Backward(straight) {
		if !seen[s.ID] {
			seen[s.ID] = true
			raw(notice).Append(batch.IDs()[s.ID], s.Time, 0, 0, "")
		}
	}
	slices.Reverse(notice.Samples)
	var cells []arrival
	add := func(batch *schema.Batch, samples []schema.Sample) {
		for chunk := range slices.Chunk(samples, blockPoints) {
			encodeBounded(encoder, brief, batch, chunk, func(block []byte, some []schema.Sample) {
				label := format.Arrival{Notice: batch == notice, Points: len(some), Span: spanOf(some)}
				cells = append(cells, arrival{Arrival: label, Cell: kv.Cell{Value: block}})
			})
		}
	}
	add(batch, live)
	add(notice, notice.Samples)
	return cells
}

// spanOf returns the span of one or more samples in order of time.
func spanOf(samples []schema.Sample) epoch.Interval {
	return epoch.Interval{From: samples[0].Time, To: samples[len(samples)-1].Time + 1}
}

// deliver puts cells in the open inbox. A cell goes in only while the inbox is not sealed, so its fold will see it.
func (r recent) deliver(ctx context.Context, cells []arrival) error {
	if r.overdue() {
		if err := r.catchUp(ctx); err != nil {
			return err
		}
	}
	for rest := cells; len(rest) > 0; {
		n := 0
		for size := 0; n < len(rest) && size < inboxCallBytes; n++ {
			size += len(rest[n].Value)
		}
		if err := persist(func() error { return r.putInInbox(ctx, rest[:n]) }); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

// pen is where a server's writes to an inbox stand.
type pen struct {
	// turning is shared by the writes in flight, and held alone by one that turns the page, which would fail them.
	turning sync.RWMutex

	mu sync.Mutex
	// page is the inbox's as far as is known, since a time. inPage counts this server's cells there.
	page, inPage int
	since        time.Time
	written      load
	// vouched is when an owner sent its last write that got in. retired says that this server is opening the next inbox.
	vouched time.Time
	retired bool
}

// take returns the page that a write expects, the one that it goes to, and what to call after it.
func (p *pen) take(now time.Time) (page, next int, done func()) {
	turn, done := 0, p.turning.RUnlock
	p.mu.Lock()
	due := p.inPage >= pageCells && p.page < format.LastPage && now.Sub(p.since).Abs() >= pageLife
	p.mu.Unlock()
	if due && p.turning.TryLock() {
		turn, done = 1, p.turning.Unlock
	} else {
		p.turning.RLock()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.page, min(p.page+turn, format.LastPage), done
}

// note records that the inbox has reached a page, and that this server has added some cells.
func (p *pen) note(page int, now time.Time, added []arrival) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inPage += len(added); page > p.page {
		p.page, p.inPage, p.since = page, 0, now
	}
	for _, a := range added {
		p.written.add(a.Arrival)
	}
}

func (p *pen) state() (page int, written load) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.page, p.written
}

func (r recent) putInInbox(ctx context.Context, cells []arrival) error {
	if inbox := openInbox(r.lastHead().Head); inbox.Number > 0 && r.mayWrite(inbox) {
		if applied, err := r.putInPage(ctx, r.viewOf(inbox), cells); applied || err != nil {
			return err
		}
	}
	head, rows, err := r.getByHead(ctx, func(head format.Head) []kv.Get {
		return []kv.Get{{Key: openInbox(head).Key(), Columns: kv.Columns{Names: [][]byte{guardName()}}}}
	})
	if err != nil {
		return err
	}
	// An open inbox is sealed only by a server that takes it from its owner, and may have died since.
	if inbox, guard := openInbox(head), rows[0].Value(guardName()); format.Open.Has(guard) && r.mayWrite(inbox) {
		r.viewOf(inbox).pen.note(format.PageOf(guard), r.now(), nil)
	} else if _, err = r.openInboxAfter(ctx, inbox, ""); err != nil {
		return err
	}
	return errOvertaken
}

// putInPage is conditional on the current page. So an earlier page never gains a cell, and no page is skipped.
func (r recent) putInPage(ctx context.Context, view *inboxView, cells []arrival) (bool, error) {
	page, next, done := view.pen.take(r.now())
	defer done()
	row := kv.Row{Key: view.key}
	for _, a := range cells {
		a.Page = next
		row.Cells = append(row.Cells, kv.Cell{Qualifier: a.NewQualifier(), Value: a.Value})
	}
	added, sent := row.Cells, time.Now()
	if next != page {
		row.Cells = append(row.Cells, kv.Cell{Qualifier: guardName(), Value: format.InboxGuard(next)})
	}
	swap := kv.Swap{Row: row, Guard: guardName(), Expected: format.InboxGuard(page)}
	applied, err := r.table.CompareAndSet(ctx, swap)
	if err != nil || !applied[0] {
		return false, err
	}
	view.pen.note(next, r.now(), cells)
	view.addWritten(added)
	if view.owner == r.self {
		view.pen.vouch(sent)
	}
	return true, nil
}

// openInboxAfter opens the next inbox, unless another server has.
func (r recent) openInboxAfter(ctx context.Context, last format.Inbox, owner string) (format.Head, error) {
	if last.Owner != "" {
		if err := r.disown(ctx, last); err != nil {
			return format.Head{}, err
		}
	}
	now := r.now().UnixMilli()
	next := format.Inbox{Number: last.Number + 1, Name: format.NewRecentName(now), Opened: now, Owner: owner}
	return r.create(ctx, [][]byte{next.Key()}, func(head *format.Head) bool {
		if openInbox(*head).Number != last.Number {
			return false
		}
		head.Inboxes = append(head.Inboxes, next)
		return true
	})
}

func (m *recentMemory) overdue() bool {
	inbox := openInbox(m.lastHead().Head)
	if inbox.Number == 0 {
		return false
	}
	_, written := m.viewOf(inbox).pen.state()
	return written.cells >= overdueCells || written.points >= overduePoints
}

// catchUp does the packer's work in a writer's time, so that recent rows stay small enough to read without one.
func (r recent) catchUp(ctx context.Context) error {
	r.tending.Lock()
	defer r.tending.Unlock()
	if !r.overdue() {
		return nil
	}
	head, err := r.fold(ctx, r.nextOwner)
	if err != nil {
		return err
	}
	if len(erasIn(head, format.EraClosed)) > 1 {
		if err := r.move(ctx, erasIn(head, format.EraClosed)[0], new(PackReport)); err != nil {
			return err
		}
	}
	return r.sweep(ctx, feedLife)
}
