package movement

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/geo"
	"github.com/odograph/odograph/internal/tracks"
	"github.com/odograph/odograph/schema"
)

const (
	// localAge is the longest MaxAge for which an area's own points are read to find who may be in it.
	localAge = time.Hour
	// localPoints is how many of an area's points are read before asking about the whole fleet instead.
	localPoints = 200_000
	// The search for the nearest starts with a circle of a few blocks and gives up on circles at a city's size.
	firstRadius, lastRadius, radiusGrowth = 250, 64_000, 4
	// everywhere is a radius that holds the globe.
	everywhere = 4 * geo.EarthRadius
)

// Snapshot says which latest positions are wanted. An id's latest position is its newest point up
// to At, and the other fields then test that one point: an older one never stands in for it.
type Snapshot struct {
	// At is zero for the newest point of all.
	At time.Time
	// MaxAge, if set, leaves out positions that are older than this at At, or now.
	MaxAge time.Duration
	// Shape is nil for everywhere, and IDs nil for all ids.
	Shape geo.Shape
	IDs   []string
	Where schema.Filter
}

func (s *Service) spanOf(q Snapshot) schema.Interval {
	span, at := schema.AllTime(), s.now()
	if !q.At.IsZero() {
		at, span.To = q.At, min(q.At.UnixMilli()+1, span.To)
	}
	if q.MaxAge > 0 {
		span.From = max(at.Add(-q.MaxAge).UnixMilli(), 0)
	}
	return span
}

func (q Snapshot) local() bool { return q.IDs == nil && q.MaxAge > 0 && q.MaxAge <= localAge }

// Positions returns, in id order, the first limit latest positions with an id after the one given,
// and whether there are more.
func (s *Service) Positions(ctx context.Context, ds catalog.Dataset, q Snapshot, after string, limit int) (points []schema.Point, more bool, err error) {
	span := s.spanOf(q)
	if q.local() && q.Shape != nil {
		if q.IDs, err = s.candidates(ctx, ds, q, span); err != nil {
			return nil, false, err
		}
	}
	first := least[schema.Point]{most: limit + 1, compare: func(a, b schema.Point) int { return strings.Compare(a.ID, b.ID) }}
	err = s.eachPosition(ctx, ds, q, span, func(p schema.Point) {
		if p.ID > after {
			first.add(p)
		}
	})
	points = first.sorted()
	return points[:min(len(points), limit)], len(points) > limit, err
}

// Nearest returns the k latest positions nearest to a place and within a radius in metres, nearest
// first and then by id. A radius of zero is no limit. The snapshot's Shape is not used.
func (s *Service) Nearest(ctx context.Context, ds catalog.Dataset, q Snapshot, place schema.Place, radius float64, k int) ([]schema.Point, error) {
	span, radius := s.spanOf(q), cmp.Or(radius, everywhere)
	for reach := float64(firstRadius); ; reach *= radiusGrowth {
		if !q.local() || reach > lastRadius || reach > radius {
			reach = radius
		}
		near := q
		circle, err := geo.NewCircle(place.Lon, place.Lat, reach)
		if near.Shape = circle; err == nil && q.local() && reach <= lastRadius {
			near.IDs, err = s.candidates(ctx, ds, near, span)
		}
		switch {
		case err != nil:
			return nil, err
		case reach == radius:
			return s.nearestOf(ctx, ds, near, span, place, k)
		case near.IDs == nil:
			reach = radius
		case len(near.IDs) >= k:
			// Whatever is outside the circle is further away than k that are in it.
			if points, err := s.nearestOf(ctx, ds, near, span, place, k); err != nil || len(points) == k {
				return points, err
			}
		}
	}
}

func (s *Service) nearestOf(ctx context.Context, ds catalog.Dataset, q Snapshot, span schema.Interval, place schema.Place, k int) ([]schema.Point, error) {
	type neighbour struct {
		point  schema.Point
		metres float64
	}
	nearest := least[neighbour]{most: k, compare: func(a, b neighbour) int {
		return cmp.Or(cmp.Compare(a.metres, b.metres), strings.Compare(a.point.ID, b.point.ID))
	}}
	err := s.eachPosition(ctx, ds, q, span, func(p schema.Point) {
		nearest.add(neighbour{p, geo.Distance(place.Lon, place.Lat, p.Lon, p.Lat)})
	})
	var points []schema.Point
	for _, n := range nearest.sorted() {
		points = append(points, n.point)
	}
	return points, err
}

func (s *Service) eachPosition(ctx context.Context, ds catalog.Dataset, q Snapshot, span schema.Interval, visit func(schema.Point)) error {
	return s.roster.Newest(ctx, ds, span, q.IDs, func(p schema.Point) {
		if (q.Shape == nil || q.Shape.Contains(schema.Units(p.Lon), schema.Units(p.Lat))) && q.Where.Match(p.Attrs) {
			visit(p)
		}
	})
}

// candidates returns the ids with any matching point in a span, of which some may have moved on
// since. It returns nil, which stands for all ids, if there are too many points to read.
func (s *Service) candidates(ctx context.Context, ds catalog.Dataset, q Snapshot, span schema.Interval) ([]string, error) {
	ids, read := map[string]bool{}, 0
	for page, err := range s.tracks.Pages(ctx, ds, tracks.Query{Shape: q.Shape, Span: span, Where: q.Where}) {
		if err != nil {
			return nil, err
		}
		if read += page.Len(); read > localPoints {
			return nil, nil
		}
		for _, sample := range page.Samples {
			ids[page.IDs()[sample.ID]] = true
		}
	}
	return slices.AppendSeq([]string{}, maps.Keys(ids)), nil
}

// least keeps the smallest values that it is given, in memory for twice as many.
type least[T any] struct {
	most    int
	compare func(a, b T) int
	values  []T
}

func (l *least[T]) add(value T) {
	if l.values = append(l.values, value); len(l.values) >= 2*l.most {
		l.values = l.sorted()
	}
}

func (l *least[T]) sorted() []T {
	slices.SortFunc(l.values, l.compare)
	return l.values[:min(len(l.values), l.most)]
}
