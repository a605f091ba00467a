package tracks_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/fault"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/internal/tracks"
	"github.com/odograph/odograph/schema"
)

// closeRows lets days pass, and the background packer do all that comes due.
func (f *fixture) closeRows() {
	f.Helper()
	for range 3 {
		f.pass(25 * time.Hour)
		f.check(f.packer.Fold(f.ctx))
		f.check(f.packer.Step(f.ctx))
	}
}

func TestLiveTrafficStaysInFewCellsAndEndsAsOneBlock(t *testing.T) {
	f := newFixture(t)
	var want []schema.Point
	const reports = 400
	for second := 0; second < reports*10; second += 10 {
		want = append(want, f.write(f.tick(1, second))...)
		if f.pass(10 * time.Second); second%60 == 0 {
			f.check(f.packer.Step(f.ctx))
			f.check(f.packer.Fold(f.ctx))
			if most := f.mostBlocks(); most > reports/6 {
				t.Fatalf("a row has %d blocks after %d s", most, second)
			}
		}
	}
	if merged := f.metric("odograph_pack_blocks_total"); merged < reports/2 || merged > 3*reports {
		t.Errorf("%v blocks were merged for %d reports to each of two tables", merged, reports)
	}
	f.check(f.packer.Step(f.ctx))
	f.expect("while the rows are open", want)

	f.closeRows()
	f.expect("once they are closed", want)
	if most, left := f.mostBlocks(), len(f.rows(f.ds.Tables().Work)); most != 1 || left != 0 {
		t.Errorf("a row has %d blocks, and %d work entries are left", most, left)
	}
	if recent := len(f.rows(f.ds.Tables().Track)) + len(f.rows(f.ds.Tables().Geo)) - len(f.pointRows()); recent != 2 {
		t.Errorf("%d recent rows are left, where the head and the open inbox would do", recent)
	}
}

func TestTheBacklogShowsUntilItIsDue(t *testing.T) {
	f := newFixture(t)
	f.writeTicks(1, 5)
	f.pass(10 * time.Second)
	f.check(f.packer.Step(f.ctx))
	entries, age := f.metric("odograph_pack_backlog_entries"), f.metric("odograph_pack_backlog_age_seconds")
	if entries < 5 || age != 10 || f.mostBlocks() != 5 {
		t.Errorf("%v entries, %v s old, %d blocks", entries, age, f.mostBlocks())
	}
	f.pass(tracks.DefaultPackDelay)
	f.check(f.packer.Step(f.ctx))
	if entries := f.metric("odograph_pack_backlog_entries"); entries != 0 || f.mostBlocks() != 1 {
		t.Errorf("%v entries and %d blocks are left", entries, f.mostBlocks())
	}
}

func TestADamagedBlockFailsItsReadsAndHoldsUpNothingElse(t *testing.T) {
	f := newFixture(t)
	f.writeTicks(2, 3)
	bad := kv.Cell{Qualifier: format.BlockLabel{Points: 1}.Name([]byte("x")), Value: []byte{1, 1, 0}}
	f.check(f.store.Table(f.ds.TableName(f.ds.Tables().Track)).Put(f.ctx, kv.Row{
		Key: f.ds.Layout.TrackKey("cab-0", f.day.From), Cells: []kv.Cell{bad},
	}))
	f.drain()
	if _, err := f.newest("cab-0"); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("reading the row gives %v", err)
	}
	if damaged, packed := f.metric("odograph_pack_damaged_total"), f.metric("odograph_pack_rows_total"); damaged != 1 ||
		packed != 2 {
		t.Errorf("%v rows are reported damaged, and %v packed", damaged, packed)
	}
}

func TestAnErasedIDLeavesNoRow(t *testing.T) {
	f := newFixture(t)
	f.writeTicks(1, 3)
	if erased, err := f.tracks.Erase(f.ctx, f.ds, "cab-0", epoch.AllTime()); erased != 3 || err != nil {
		t.Fatalf("erased %d, %v", erased, err)
	}
	f.drain()
	f.pass(time.Hour)
	f.drain()
	if left := append(f.pointRows(), f.rows(f.ds.Tables().Work)...); len(left) > 0 || f.holds("cab-0") {
		t.Errorf("the store still has the id, or the rows %q", left)
	}
}

func TestNothingBelowTheFloorIsReadWrittenOrKept(t *testing.T) {
	f := newFixture(t)
	old := f.writeTicks(2, 2)
	f.nextDay()
	want := f.writeTicks(2, 3)[2:]
	var err error
	f.ds, err = f.catalog.RaiseFloor(f.ctx, f.ds, f.day.From+1000)
	f.check(err)
	if got, err := f.read(tracks.Query{Span: epoch.AllTime()}); err != nil || !slices.Equal(got, want) {
		t.Errorf("read %d points, want %d (%v)", len(got), len(want), err)
	}
	if err := f.tracks.Write(f.ctx, f.ds, schema.BatchOf(old...)); fault.KindOf(err) != fault.Invalid {
		t.Errorf("a write below the floor gives %v", err)
	}
	f.check(f.tracks.Expire(f.ctx, f.ds))
	f.expect("after expiry", want)
	if rows, days := len(f.pointRows()), len(f.rows(f.ds.Tables().Cells)); rows != 4 || days != 1 {
		t.Errorf("%d rows and %d days are left", rows, days)
	}
}

func TestPagesOfHugeAttributesAreCutByBytes(t *testing.T) {
	f := newFixture(t)
	var want []schema.Point
	for second := range 1200 {
		p := f.tick(1, second)[0]
		p.Attrs, _ = schema.NewAttrs(map[string]any{"n": second, "text": strings.Repeat("x", 30_000)})
		want = append(want, p)
	}
	f.write(want)
	page, err := f.tracks.Scan(f.ctx, f.ds, tracks.Query{Span: f.day}, tracks.Page{Limit: 2000})
	if err != nil || page.Next == nil || page.Points.Size() > tracks.MaxPageBytes+schema.MaxAttrsBytes {
		t.Fatalf("the page takes %d bytes, with next %v (%v)", page.Points.Size(), page.Next, err)
	}
	rest, err := f.tracks.Scan(f.ctx, f.ds, tracks.Query{Span: f.day}, tracks.Page{Limit: 2000, After: page.Next})
	if err != nil || rest.Next != nil || !slices.Equal(append(page.Points.Points(), rest.Points.Points()...), want) {
		t.Errorf("two pages do not make the whole (%v)", err)
	}
}
