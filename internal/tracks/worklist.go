package tracks

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
)

// entryBytes is where a work entry is closed and another begun.
const entryBytes = 256 << 10

// workEntries gathers rows into entries for the work list. The zero value is empty.
type workEntries struct {
	entries []kv.Row
	open    map[workSlot]int
}

type workSlot struct {
	shard  int
	queue  format.WorkQueue
	millis int64
}

func (w *workEntries) add(queue format.WorkQueue, millis int64, row format.WorkRow) {
	slot := workSlot{row.Shard(), queue, millis}
	at, isOpen := w.open[slot]
	if !isOpen || len(w.entries[at].Cells[0].Value) > entryBytes {
		if w.open == nil {
			w.open = map[workSlot]int{}
		}
		// A name never used before cannot be hidden by the tombstone of a consumed entry.
		name := make([]byte, 12)
		rand.Read(name)
		at = len(w.entries)
		w.open[slot] = at
		w.entries = append(w.entries, kv.Row{
			Key:   format.WorkKey(slot.shard, queue, millis, name),
			Cells: []kv.Cell{{Qualifier: []byte(format.WorkQualifier)}},
		})
	}
	cell := &w.entries[at].Cells[0]
	cell.Value = format.AppendWorkRow(cell.Value, row)
}

func (w *workEntries) put(ctx context.Context, table kv.Table) error {
	if len(w.entries) == 0 {
		return nil
	}
	return table.Put(ctx, w.entries...)
}

// workRange returns the keys of a queue's entries whose time is in a span.
func workRange(shard int, queue format.WorkQueue, span epoch.Interval) kv.Range {
	return kv.Range{
		Start: format.WorkKey(shard, queue, max(span.From, 0), nil),
		Stop:  format.WorkKey(shard, queue, max(span.To, 1), nil),
	}
}

// A busy server lists a geo row once for many writes, in an entry whose time is still to come. The packer keeps an
// entry until its time, so it sees what is written meanwhile. Should its clock be ahead by more than the spare time,
// some blocks wait for the row's next entry.
//
// Such an entry also names the slice. HBase steps slowly over each cell that has been deleted, and a busy row gains
// thousands a minute, so the packer lists no more of it than it must.
const (
	listingLife, listingSpare = 3 * time.Second, 2 * time.Second
	// busyWrites is how many writes within a listingLife make a server busy.
	busyWrites = 8
	// listedKeys bounds the memory of a listing.
	listedKeys = 20_000
)

// standingList is the geo rows of a dataset for which this server has put such entries.
type standingList struct {
	mu     sync.Mutex
	began  time.Time
	writes int
	// wasBusy is of the listing before.
	wasBusy bool
	listed  map[format.WorkRow]bool
}

// put adds entries for geo rows that have just been written to some others, and stores them.
func (l *standingList) put(ctx context.Context, table kv.Table, work workEntries, rows []kv.Row, now time.Time) error {
	l.mu.Lock()
	if age := now.Sub(l.began); age < 0 || age >= listingLife {
		l.wasBusy = l.writes > busyWrites && age < 2*listingLife
		l.began, l.writes, l.listed = now, 0, map[format.WorkRow]bool{}
	}
	l.writes++
	due, listed := l.began.Add(listingLife+listingSpare), l.listed
	stands := (l.wasBusy || l.writes > busyWrites) && len(listed)+len(rows) <= listedKeys
	if !stands {
		due = now
	}
	var fresh []format.WorkRow
	for _, row := range rows {
		named := format.WorkRow{Index: format.GeoIndex, Key: string(row.Key)}
		if stands && len(row.Cells) == 1 {
			named.Slice = string(row.Cells[0].Qualifier[:1])
		}
		if !listed[named] {
			fresh = append(fresh, named)
		}
	}
	l.mu.Unlock()
	for _, row := range fresh {
		work.add(format.Written, due.UnixMilli(), row)
	}
	if err := work.put(ctx, table); err != nil || !stands {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, row := range fresh {
		listed[row] = true
	}
	return nil
}
