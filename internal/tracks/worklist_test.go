package tracks_test

import (
	"testing"
	"time"

	"github.com/odograph/odograph/schema"
)

func TestABusyServerListsARowOnceAndItIsStillPacked(t *testing.T) {
	f := newFixture(t)
	all := f.writeTicks(2, 100)
	if entries := len(f.rows(f.ds.Tables().Work)); entries > 20 {
		t.Errorf("100 writes to two rows left %d entries in the work list", entries)
	}
	f.drain()
	all = append(all, f.write(f.tick(2, 100))...)
	f.pass(time.Minute)
	f.drain()
	f.expect("packed", all)
	if blocks, entries := f.mostBlocks(), len(f.rows(f.ds.Tables().Work)); blocks != 1 || entries > 0 {
		t.Errorf("a row has %d blocks, and %d entries are left", blocks, entries)
	}
}

func TestABusyServersRowsArePackedSliceBySliceAndInTheEndWhole(t *testing.T) {
	f := newFixture(t)
	geoCells := func() (cells int) {
		for _, row := range f.rows(f.ds.Tables().Geo) {
			cells += len(row.Cells)
		}
		return cells
	}
	var all []schema.Point
	const slices, sliceSeconds = 6, 300
	for slice := range slices {
		before := geoCells()
		for second := range 40 { // The last few are late, and of the first slice.
			at := slice*sliceSeconds + second
			if second >= 35 {
				at = 100 + 10*slice + second
			}
			all = append(all, f.write(f.tick(1, at))...)
		}
		all = append(all, f.write(f.tick(2, slice*sliceSeconds+50)[1:])...) // Its row gets one block for each slice.
		f.pass(time.Minute)
		f.check(f.packer.Step(f.ctx))
		f.check(f.packer.Fold(f.ctx))
		if added := geoCells() - before; added > 4 {
			t.Errorf("41 writes in slice %d left %d more cells", slice+1, added)
		}
		f.pass(sliceSeconds*time.Second - time.Minute)
	}
	f.expect("while the rows are open", all)
	f.closeRows()
	f.expect("once they are closed", all)
	if most := f.mostBlocks(); most != 1 {
		t.Errorf("a row has %d blocks", most)
	}
}
