package tracks

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/document"
	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/fault"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
)

// recent is the points of a dataset that have not yet reached their ids' rows.
//
// A live write holds a point or two of each id, and a cell for each would cost too much. So the write is one cell of
// the inbox. Every few seconds the inbox is folded into an era, where a read by id finds its group's blocks. After
// some minutes the era is moved to the ids' rows, a block for each. The head lists the inboxes and eras.
//
// Three rules make this exact with no help from clocks:
//   - A row gets its guard before the head names it, and is only ever written on condition of that guard.
//   - Points are put in their next place, and the head says so, before their row is deleted.
//   - A row loses its guard before any other cell. A reader that finds the guard has found the whole row.
type recent struct {
	*recentMemory
	// table is the track table, and work the packer's list.
	table pointTable
	work  kv.Table
	now   func() time.Time
	// onDamage is told of each block that is set aside.
	onDamage func(error)
}

// recentMemory is what a server remembers of a dataset's recent rows. It only saves calls.
type recentMemory struct {
	// self names this server as an inbox's owner.
	self string

	mu   sync.Mutex
	head knownHead
	// views are of the inboxes that are not folded, by number.
	views map[int64]*inboxView

	// tending is held by the one goroutine of this server that folds, and moving by the one that moves.
	tending, moving sync.Mutex

	standing standingList
}

// knownHead is a head, which is never changed once it is shared, and the row that it was read from.
type knownHead struct {
	format.Head
	row kv.Row
}

// load is how much an inbox holds.
type load struct{ cells, points int }

func (l *load) add(a format.Arrival) { l.cells, l.points = l.cells+1, l.points+a.Points }

// errOvertaken means that recent rows changed under a step, which then starts again from the head.
var errOvertaken = errors.New("recent rows have changed")

func (s *Service) recentOf(ds catalog.Dataset) recent {
	memory, known := s.recents.Load(idOf(ds))
	if !known {
		memory, _ = s.recents.LoadOrStore(idOf(ds), &recentMemory{self: rand.Text(), views: map[int64]*inboxView{}})
	}
	work := s.table(ds, format.Table{Name: format.WorkTableName(ds.Name, ds.Generation)})
	logDamage := func(err error) { slog.Error("a block is set aside", "error", err) }
	return recent{memory.(*recentMemory), s.points(ds, format.TrackIndex), work, s.now, logDamage}
}

// persist repeats a step while it is overtaken.
func persist(step func() error) error {
	for range maxListings {
		if err := step(); !errors.Is(err, errOvertaken) {
			return err
		}
	}
	return fault.New(fault.Unavailable, "recent points are being moved faster than they can be reached")
}

func (m *recentMemory) lastHead() knownHead {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.head
}

// remember keeps a head unless a later one is known.
func (m *recentMemory) remember(head knownHead) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if head.Revision < m.head.Revision {
		return
	}
	m.head = head
	maps.DeleteFunc(m.views, func(number int64, _ *inboxView) bool { return m.isFolded(number) })
}

func (m *recentMemory) isFolded(inbox int64) bool {
	return len(m.head.Inboxes) > 0 && inbox < unfolded(m.head.Head)[0].Number
}

// viewOf returns what is known of an inbox.
func (m *recentMemory) viewOf(inbox format.Inbox) *inboxView {
	m.mu.Lock()
	defer m.mu.Unlock()
	view := m.views[inbox.Number]
	if view == nil {
		if view = newInboxView(inbox); !m.isFolded(inbox.Number) {
			m.views[inbox.Number] = view
		}
	}
	return view
}

// headIn returns the head in a row that has just been read. It decodes only one that differs from the last.
func (m *recentMemory) headIn(row kv.Row) (knownHead, error) {
	last := m.lastHead()
	if slices.EqualFunc(row.Cells, last.row.Cells, func(a, b kv.Cell) bool { return bytes.Equal(a.Value, b.Value) }) {
		return last, nil
	}
	head, _, err := document.Decode[format.Head](row)
	if err != nil {
		return knownHead{}, err
	}
	known := knownHead{Head: head}
	for _, cell := range row.Cells { // Without copies it would keep the whole reply in memory.
		known.row.Cells = append(known.row.Cells, kv.Cell{Value: bytes.Clone(cell.Value)})
	}
	m.remember(known)
	return known, nil
}

func (r recent) readHead(ctx context.Context) (format.Head, error) {
	rows, err := r.table.Get(ctx, kv.Get{Key: format.HeadKey()})
	if err != nil {
		return format.Head{}, err
	}
	head, err := r.headIn(rows[0])
	return head.Head, err
}

// changeHead applies a change, which says whether it changed anything, and returns the head as it then is.
func (r recent) changeHead(ctx context.Context, change func(*format.Head) bool) (format.Head, error) {
	head, err := document.Update(ctx, r.table, format.HeadKey(), func(head *format.Head, _ bool) error {
		if !change(head) {
			return document.ErrUnchanged
		}
		head.Revision++
		return nil
	})
	if err == nil && head.Revision > r.lastHead().Revision {
		r.remember(knownHead{Head: head, row: kv.Row{Cells: make([]kv.Cell, 1)}}) // No stored row equals this one.
	}
	return head, err
}

// openInbox returns the inbox that takes writes; the zero one before the first.
func openInbox(head format.Head) format.Inbox {
	if len(head.Inboxes) == 0 {
		return format.Inbox{}
	}
	return head.Inboxes[len(head.Inboxes)-1]
}

// unfolded returns the inboxes whose points may be nowhere else. Inboxes are folded in order.
func unfolded(head format.Head) []format.Inbox {
	first := slices.IndexFunc(head.Inboxes, func(i format.Inbox) bool { return i.Folded == 0 })
	return head.Inboxes[max(first, 0):]
}

func erasIn(head format.Head, states ...format.EraState) []format.Era {
	return slices.DeleteFunc(slices.Clone(head.Eras), func(e format.Era) bool { return !slices.Contains(states, e.State) })
}

// eraNamed returns the era of a head that has a name, or nil.
func eraNamed(head *format.Head, name string) *format.Era {
	if i := slices.IndexFunc(head.Eras, func(e format.Era) bool { return e.Name == name }); i >= 0 {
		return &head.Eras[i]
	}
	return nil
}

func eraKeys(era format.Era) [][]byte {
	keys := make([][]byte, format.EraShards)
	for shard := range keys {
		keys[shard] = era.Key(shard)
	}
	return keys
}

// create gives new rows their guards, and lets the head name them. If name declines, the rows are deleted again.
func (r recent) create(ctx context.Context, keys [][]byte, name func(*format.Head) bool) (format.Head, error) {
	rows := make([]kv.Row, len(keys))
	for i, key := range keys {
		rows[i] = kv.Row{Key: key, Cells: []kv.Cell{{Qualifier: guardName(), Value: []byte(format.Open)}}}
	}
	if err := r.table.Put(ctx, rows...); err != nil {
		return format.Head{}, err
	}
	head, err := r.changeHead(ctx, name)
	isInbox := func(inbox format.Inbox) bool { return bytes.Equal(inbox.Key(), keys[0]) }
	isEra := func(era format.Era) bool { return bytes.Equal(era.Key(0), keys[0]) }
	if err != nil || slices.ContainsFunc(head.Inboxes, isInbox) || slices.ContainsFunc(head.Eras, isEra) {
		return head, err
	}
	return head, r.deleteGuards(ctx, keys)
}

func (r recent) deleteGuards(ctx context.Context, keys [][]byte) error {
	deletions := make([]kv.Deletion, len(keys))
	for i, key := range keys {
		deletions[i] = kv.Deletion{Key: key, Qualifiers: [][]byte{guardName()}}
	}
	return r.table.Delete(ctx, deletions...)
}

// readGuards returns the guards of some rows; nil where there is none.
func (t pointTable) readGuards(ctx context.Context, keys [][]byte) ([][]byte, error) {
	gets := make([]kv.Get, len(keys))
	for i, key := range keys {
		gets[i] = kv.Get{Key: key, Columns: kv.Columns{Names: [][]byte{guardName()}}}
	}
	rows, err := t.Get(ctx, gets...)
	guards := make([][]byte, len(rows))
	for i, row := range rows {
		guards[i] = row.Value(guardName())
	}
	return guards, err
}

// swapGuard replaces a row's guard by another that only this caller writes, and says whether the row then has that.
func (t pointTable) swapGuard(ctx context.Context, key, expected, next []byte) (bool, error) {
	row := kv.Row{Key: key, Cells: []kv.Cell{{Qualifier: guardName(), Value: next}}}
	applied, err := t.CompareAndSet(ctx, kv.Swap{Row: row, Guard: guardName(), Expected: expected})
	if err != nil || applied[0] {
		return err == nil, err
	}
	guards, err := t.readGuards(ctx, [][]byte{key})
	return err == nil && bytes.Equal(guards[0], next), err
}

func guardName() []byte { return []byte(format.GuardQualifier) }

// splitGuard returns a recent row's guard and its other cells, or errOvertaken if the row has been deleted.
func splitGuard(row kv.Row) (guard []byte, cells []kv.Cell, err error) {
	last := len(row.Cells) - 1
	if last < 0 || string(row.Cells[last].Qualifier) != format.GuardQualifier {
		return nil, nil, errOvertaken
	}
	return row.Cells[last].Value, row.Cells[:last], nil
}

// hull returns the shortest span that holds two, of which the first may be empty.
func hull(a, b epoch.Interval) epoch.Interval {
	if a.Empty() {
		return b
	}
	return epoch.Interval{From: min(a.From, b.From), To: max(a.To, b.To)}
}
