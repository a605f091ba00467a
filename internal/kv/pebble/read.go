package pebble

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/odograph/odograph/internal/kv"
)

const (
	// A scan reads a page and lets go of the database before it yields. Pages grow, so that
	// a caller who stops early pays little.
	firstPageBytes = 64 << 10
	maxPageBytes   = 1 << 20
	// cellOverhead is about the memory that a cell takes beyond its bytes.
	cellOverhead  = 48
	maxChunkBytes = 32 << 10
)

func (t table) Get(ctx context.Context, gets ...kv.Get) ([]kv.Row, error) {
	if err := errors.Join(kv.CheckGets(gets), interrupted(ctx)); err != nil || len(gets) == 0 {
		return nil, err
	}
	rows := make([]kv.Row, len(gets))
	err := t.read(func(r *reader) {
		for i, get := range gets {
			r.choose(get.Columns)
			r.prefix = r.id.appendRow(r.prefix[:0], get.Key)
			r.it.SetBounds(r.prefix, kv.PrefixRange(r.prefix).Stop)
			rows[i] = kv.Row{Key: r.copies.clone(get.Key)}
			if r.it.First() {
				rows[i].Cells = r.cells()
			}
			if r.it.Error() != nil {
				return
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

func (t table) Scan(ctx context.Context, scan kv.Scan) iter.Seq2[kv.Row, error] {
	return func(yield func(kv.Row, error) bool) {
		if err := scan.Check(); err != nil {
			yield(kv.Row{}, err)
			return
		}
		rest := scan
		rest.Ranges = slices.DeleteFunc(slices.Clone(scan.Ranges), kv.Range.Empty)
		for budget := firstPageBytes; len(rest.Ranges) > 0; budget = min(2*budget, maxPageBytes) {
			var page []kv.Row
			err := interrupted(ctx)
			if err == nil {
				err = t.read(func(r *reader) { page = r.page(&rest, budget) })
			}
			if err != nil {
				yield(kv.Row{}, err)
				return
			}
			for _, row := range page {
				if !yield(row, nil) {
					return
				}
			}
		}
	}
}

func (t table) read(visit func(*reader)) error {
	id, err := t.store.lookUp(t.name)
	if err != nil {
		return err
	}
	err = t.store.iterate(id, func(it *pebble.Iterator) { visit(&reader{it: it, id: id}) })
	// A table dropped meanwhile reads as empty, which must not pass for an answer.
	if now, _ := t.store.lookUp(t.name); now != id {
		return kv.ErrNoTable
	}
	return err
}

// reader copies selected cells out of an iterator. A seek clears the iterator's
// error, so the reader never seeks once the iterator has stopped being valid.
type reader struct {
	it      *pebble.Iterator
	id      tableID
	columns kv.Columns
	wanted  [][]byte // the names or prefixes, sorted; none for all
	prefix  []byte   // of the current row
	seekKey []byte
	copies  arena
	size    int // of what has been read
}

func (r *reader) choose(columns kv.Columns) {
	r.columns = columns
	r.wanted = append(append(r.wanted[:0], columns.Names...), columns.Prefixes...)
	slices.SortFunc(r.wanted, bytes.Compare)
}

// page reads about budget bytes of whole rows, and leaves in scan what is still to be read.
func (r *reader) page(scan *kv.Scan, budget int) (rows []kv.Row) {
	r.choose(scan.Columns)
	for ; len(scan.Ranges) > 0 && r.it.Error() == nil; scan.Ranges = scan.Ranges[1:] {
		keys := &scan.Ranges[0]
		stop := r.id.stop()
		if len(keys.Stop) > 0 {
			stop = r.id.appendRow(nil, keys.Stop)
		}
		r.it.SetBounds(r.id.appendRow(nil, keys.Start), stop)
		for r.it.First(); r.it.Valid(); {
			r.prefix = append(r.prefix[:0], rowPrefix(r.it.Key())...)
			if r.size >= budget {
				keys.Start = appendRowKey(nil, r.prefix)
				return rows
			}
			r.size += len(r.prefix)
			cells := r.cells()
			if len(cells) == 0 {
				continue
			}
			r.seekKey = appendRowKey(r.seekKey[:0], r.prefix)
			rows = append(rows, kv.Row{Key: r.copies.clone(r.seekKey), Cells: cells})
			if scan.Limit--; scan.Limit == 0 {
				scan.Ranges = nil
				return rows
			}
		}
	}
	return rows
}

// cells reads the current row, and leaves the iterator at the next one.
func (r *reader) cells() (cells []kv.Cell) {
	wanted := r.wanted
	for r.it.Valid() && bytes.HasPrefix(r.it.Key(), r.prefix) {
		qualifier := r.it.Key()[len(r.prefix):]
		for len(wanted) > 0 && !r.matches(qualifier, wanted[0]) && bytes.Compare(wanted[0], qualifier) < 0 {
			wanted = wanted[1:]
		}
		switch {
		case len(r.wanted) > 0 && len(wanted) == 0, r.columns.MaxCells > 0 && len(cells) == r.columns.MaxCells:
			r.seekKey = append(append(r.seekKey[:0], r.prefix[:len(r.prefix)-1]...), endOfRowKey+1)
			r.it.SeekGE(r.seekKey)
		case len(wanted) > 0 && !r.matches(qualifier, wanted[0]):
			r.seekKey = append(append(r.seekKey[:0], r.prefix...), wanted[0]...)
			r.it.SeekGE(r.seekKey)
		default:
			cell := kv.Cell{Qualifier: r.copies.clone(qualifier)}
			if !r.columns.KeysOnly {
				cell.Value = r.copies.clone(r.it.Value())
			}
			r.size += len(cell.Qualifier) + len(cell.Value) + cellOverhead
			cells = append(cells, cell)
			r.it.Next()
		}
	}
	return cells
}

func (r *reader) matches(qualifier, wanted []byte) bool {
	return bytes.HasPrefix(qualifier, wanted) && (len(r.columns.Names) == 0 || len(qualifier) == len(wanted))
}

// arena makes many small copies with few allocations.
type arena struct{ chunk []byte }

// clone never returns nil, and leaves no spare capacity through which an append could reach a neighbour.
func (a *arena) clone(b []byte) []byte {
	if a.chunk == nil || len(b) > cap(a.chunk)-len(a.chunk) {
		a.chunk = make([]byte, 0, max(len(b), min(2*cap(a.chunk)+256, maxChunkBytes)))
	}
	start := len(a.chunk)
	a.chunk = append(a.chunk, b...)
	return slices.Clip(a.chunk[start:])
}
