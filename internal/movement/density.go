package movement

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/geo"
	"github.com/odograph/odograph/internal/tracks"
	"github.com/odograph/odograph/schema"
)

const (
	// DefaultPrecision gives cells of about 150 m: a block or two.
	DefaultPrecision = 7
	// MaxPrecision gives cells of about 5 m, which is as fine as GPS is.
	MaxPrecision = 9

	// maxCellVisitors bounds the distinct pairs of a cell and an id, at about 20 bytes each.
	maxCellVisitors = 4_000_000
)

// DensityRules set the grid, and which steps have a speed. A zero field takes its default.
type DensityRules struct {
	Precision int
	MaxGap    time.Duration
	MaxSpeed  float64
}

// Density counts a query's points and ids in each geohash cell, in geohash order. A step joins two
// consecutive matching points of an id; a cell's mean speed is the length of the steps that end in
// it over their time, without those that span a gap or are impossible.
func (s *Service) Density(ctx context.Context, ds catalog.Dataset, query tracks.Query, rules DensityRules) ([]schema.DensityCell, error) {
	grid := densityGrid{
		rules: DensityRules{
			Precision: cmp.Or(rules.Precision, DefaultPrecision),
			MaxGap:    cmp.Or(rules.MaxGap, DefaultMaxGap), MaxSpeed: cmp.Or(rules.MaxSpeed, DefaultMaxSpeed),
		},
		cellNumbers: map[uint64]int{}, movers: map[string]*mover{}, visitors: map[uint64]struct{}{},
	}
	if err := s.eachPoint(ctx, ds, query, new(budget), grid.add); err != nil {
		return nil, err
	}
	return grid.result(), nil
}

type cellTraffic struct {
	cell            geo.Cell
	points, ids     int
	metres, seconds float64
}

// mover is an id's number and its newest point so far.
type mover struct {
	number, cell int
	last         schema.Point
}

type densityGrid struct {
	rules       DensityRules
	cells       []cellTraffic
	cellNumbers map[uint64]int
	movers      map[string]*mover
	visitors    map[uint64]struct{}
}

func (g *densityGrid) add(p schema.Point) error {
	number := g.cellNumber(geo.CellOf(schema.Units(p.Lon), schema.Units(p.Lat), g.rules.Precision))
	traffic := &g.cells[number]
	traffic.points++
	m := g.movers[p.ID]
	if m == nil {
		m = &mover{number: len(g.movers), cell: -1}
		g.movers[p.ID] = m
	} else if took := p.Time.Sub(m.last.Time); took > 0 && took <= g.rules.MaxGap {
		if metres := metresBetween(m.last, p); kmh(metres, took.Seconds()) <= g.rules.MaxSpeed {
			traffic.metres, traffic.seconds = traffic.metres+metres, traffic.seconds+took.Seconds()
		}
	}
	if m.cell != number {
		known := len(g.visitors)
		g.visitors[uint64(number)<<32|uint64(m.number)] = struct{}{}
		traffic.ids += len(g.visitors) - known
	}
	m.cell, m.last = number, schema.Point{Time: p.Time, Lon: p.Lon, Lat: p.Lat}

	const advice = "lower precision, or ask for a smaller area or a shorter time"
	switch {
	case len(g.cells) > MaxResults:
		return tooMany(MaxResults, "cells", advice)
	case len(g.visitors) > maxCellVisitors:
		return tooMany(maxCellVisitors, "pairs of a cell and an id", advice)
	case len(g.movers) > tracks.MaxRosterIDs:
		return tooMany(tracks.MaxRosterIDs, "ids", "ask for a smaller area or a shorter time")
	}
	return nil
}

func (g *densityGrid) cellNumber(cell geo.Cell) int {
	number, known := g.cellNumbers[cell.Bits]
	if !known {
		number = len(g.cells)
		g.cells, g.cellNumbers[cell.Bits] = append(g.cells, cellTraffic{cell: cell}), number
	}
	return number
}

func (g *densityGrid) result() []schema.DensityCell {
	slices.SortFunc(g.cells, func(a, b cellTraffic) int { return cmp.Compare(a.cell.Bits, b.cell.Bits) })
	degrees := func(units int64) float64 { return schema.Degrees(int32(units)) }
	cells := make([]schema.DensityCell, len(g.cells))
	for i, traffic := range g.cells {
		r := traffic.cell.Rect()
		cells[i] = schema.DensityCell{
			Geohash: traffic.cell.String(), BBox: [4]float64{degrees(r.West), degrees(r.South), degrees(r.East), degrees(r.North)},
			Points: traffic.points, IDs: traffic.ids,
		}
		if traffic.seconds > 0 {
			cells[i].MeanSpeed = new(tenths(3.6 * traffic.metres / traffic.seconds))
		}
	}
	return cells
}
