package tracks

import (
	"bytes"
	"context"
	"slices"
	"sync/atomic"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/geo"
	"github.com/odograph/odograph/internal/kv"
)

const (
	// exactBuckets is the longest span, a little over 8 days, whose rows are asked for one by one.
	// For a longer one, a range for each coarse cell and salt takes in some neighbours too.
	exactBuckets = 200
	// subcellPlans is how many row cells a shape may touch before their edges are not worth filtering.
	subcellPlans = 32
)

// geoPlan is the row cells that a shape touches, within some coarse cells.
type geoPlan struct {
	layout format.Layout
	shape  geo.Shape
	// bySalt holds, for each salt, its cells in geohash order.
	bySalt [][]geo.Cell
	cells  int
	// wide says that the coarse cells are so many that their key ranges cost as much as their rows.
	wide bool
	// subcells is the wanted part of each row cell that the shape covers only in part.
	subcells map[geo.Cell][]byte
	// fetched counts each salt's bytes in the window that is being read, of so many buckets.
	fetched []atomic.Int64
	buckets int64
}

func newGeoPlan(layout format.Layout, shape geo.Shape, coarse []geo.Cell) *geoPlan {
	p := &geoPlan{layout: layout, shape: shape, bySalt: make([][]geo.Cell, layout.Salts), subcells: map[geo.Cell][]byte{}}
	p.fetched, p.wide = make([]atomic.Int64, layout.Salts), len(coarse) >= wideCells
	for salt := 0; p.wide && salt < layout.Salts; salt++ {
		p.bySalt[salt] = make([]geo.Cell, 0, len(coarse)*32/layout.Salts)
	}
	var touched []geo.Cell
	for _, parent := range coarse {
		touched = geo.AppendTouching(touched[:0], parent, shape)
		for _, cell := range touched {
			p.bySalt[layout.Salt(cell)] = append(p.bySalt[layout.Salt(cell)], cell)
		}
		p.cells += len(touched)
	}
	if p.cells > subcellPlans {
		return p
	}
	for _, cell := range slices.Concat(p.bySalt...) {
		if touched = geo.AppendTouching(touched[:0], cell, shape); len(touched) < mostSubcells {
			subcells := []byte{}
			for _, subcell := range touched {
				subcells = append(subcells, format.Subcell(subcell))
			}
			p.subcells[cell] = subcells
		}
	}
	return p
}

func (p *geoPlan) noteFetched(salt int, row kv.Row) {
	for _, cell := range row.Cells {
		p.fetched[salt].Add(int64(len(cell.Value)))
	}
}

// nextWindow starts a window, and returns the bytes that each salt will give if it is as busy as in the last.
// For the first window, a guess stands for each bucket.
func (p *geoPlan) nextWindow(buckets, guess int64) []int64 {
	expected := make([]int64, len(p.fetched))
	for salt := range expected {
		if expected[salt] = guess * buckets; p.buckets > 0 {
			expected[salt] = p.fetched[salt].Swap(0) / p.buckets * buckets
		}
	}
	p.buckets = buckets
	return expected
}

// busiest returns the most bytes that a salt has given for each bucket of the window.
func (p *geoPlan) busiest() (most int64) {
	for salt := range p.fetched {
		most = max(most, p.fetched[salt].Load())
	}
	return most / p.buckets
}

// mostSubcells, of 32, is where a filter costs more than the blocks that it saves.
const mostSubcells = 24

// gets asks for each row by its key.
func (p *geoPlan) gets(span epoch.Interval) []kv.Get {
	var gets []kv.Get
	for bucket := range p.layout.Geo.Each(span) {
		for _, cells := range p.bySalt {
			for _, cell := range cells {
				prefixes := p.layout.Geo.BlockPrefixes(bucket, span, p.subcells[cell])
				gets = append(gets, kv.Get{Key: p.layout.GeoKey(cell, bucket.From), Columns: kv.Columns{Prefixes: prefixes}})
			}
		}
	}
	return gets
}

// ranges returns the sorted key ranges of one salt.
func (p *geoPlan) ranges(salt int, span epoch.Interval) []kv.Range {
	if span.Empty() {
		return nil
	}
	ranges := make([]kv.Range, 0, len(p.bySalt[salt])*p.layout.Salts/32)
	precision := p.layout.CoarsePrecision()
	for cells := p.bySalt[salt]; len(cells) > 0; {
		coarse, n := cells[0].Parent(precision), 1
		for n < len(cells) && cells[n].Parent(precision) == coarse {
			n++
		}
		if wholeSalt := n*p.layout.Salts >= 32; wholeSalt || p.layout.Geo.Count(span) > exactBuckets {
			start, stop := p.layout.GeoRange(byte(salt), coarse, span)
			ranges = append(ranges, kv.Range{Start: start, Stop: stop})
		} else {
			for bucket := range p.layout.Geo.Each(span) {
				for _, cell := range cells[:n] {
					key := p.layout.GeoKey(cell, bucket.From)
					ranges = append(ranges, kv.Range{Start: key, Stop: kv.After(key)})
				}
			}
		}
		cells = cells[n:]
	}
	return ranges
}

// prefixes returns one column filter that serves all the rows of a salt.
func (p *geoPlan) prefixes(salt int, span epoch.Interval) [][]byte {
	subcells := []byte{}
	for _, cell := range p.bySalt[salt] {
		some, partial := p.subcells[cell]
		if !partial {
			subcells = nil
			break
		}
		subcells = append(subcells, some...)
	}
	slices.Sort(subcells)
	if subcells = slices.Compact(subcells); len(subcells) >= mostSubcells {
		subcells = nil
	}
	bucket := p.layout.Geo.Bucket(span.From)
	if span.To > bucket.To {
		span = bucket
	}
	return p.layout.Geo.BlockPrefixes(bucket, span, subcells)
}

// Ranges returns the sorted key ranges of the geo table that hold a query's points, and others too.
func (s *Service) Ranges(ctx context.Context, ds catalog.Dataset, q Query) ([]kv.Range, error) {
	var ranges []kv.Range
	for stretch, err := range s.stretches(ctx, ds, q.shape(), q.Span) {
		if err != nil {
			return nil, err
		}
		plan := newGeoPlan(ds.Layout, q.shape(), stretch.Cells)
		for salt := range plan.bySalt {
			ranges = append(ranges, plan.ranges(salt, stretch.Span)...)
		}
	}
	slices.SortFunc(ranges, func(a, b kv.Range) int { return bytes.Compare(a.Start, b.Start) })
	joined := ranges[:0]
	for _, r := range ranges {
		if last := len(joined) - 1; last >= 0 && bytes.Equal(joined[last].Stop, r.Start) {
			joined[last].Stop = r.Stop
		} else {
			joined = append(joined, r)
		}
	}
	return joined, nil
}
