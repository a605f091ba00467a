package tracks

import (
	"context"
	"crypto/rand"
	"slices"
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
	keys   map[string]bool
}

// put adds entries for geo rows that have just been written to some others, and stores them.
func (l *standingList) put(ctx context.Context, table kv.Table, work workEntries, keys [][]byte, now time.Time) error {
	l.mu.Lock()
	if age := now.Sub(l.began); age < 0 || age >= listingLife {
		l.began, l.writes, l.keys = now, 0, map[string]bool{}
	}
	l.writes++
	due, listed := l.began.Add(listingLife+listingSpare), l.keys
	stands := l.writes > busyWrites && len(listed)+len(keys) <= listedKeys
	if !stands {
		due = now
	}
	keys = slices.DeleteFunc(slices.Clone(keys), func(key []byte) bool { return listed[string(key)] })
	l.mu.Unlock()
	for _, key := range keys {
		work.add(format.Written, due.UnixMilli(), format.WorkRow{Index: format.GeoIndex, Key: string(key)})
	}
	if err := work.put(ctx, table); err != nil || !stands {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range keys {
		listed[string(key)] = true
	}
	return nil
}
