package movement

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/tracks"
	"github.com/odograph/odograph/schema"
)

// VisitRules say which runs of points count as visits.
type VisitRules struct {
	// MinStay leaves out shorter visits.
	MinStay time.Duration
	// MaxGap, if set, is the longest silence within a visit.
	MaxGap time.Duration
	// Limit is the most visits to answer with; past it the question is refused.
	Limit int
}

// Visits returns the runs of consecutive points that match a query, by id and then oldest first.
// The area's index finds who was there; only their tracks can show whether they left in between.
func (s *Service) Visits(ctx context.Context, ds catalog.Dataset, query tracks.Query, rules VisitRules) ([]schema.Visit, error) {
	budget, present := new(budget), map[string]schema.Interval{}
	err := s.eachPoint(ctx, ds, query, budget, func(p schema.Point) error {
		span, seen := present[p.ID]
		if !seen {
			span.From = p.Time.UnixMilli()
		}
		if present[p.ID] = (schema.Interval{From: span.From, To: p.Time.UnixMilli() + 1}); len(present) > MaxResults {
			return tooMany(MaxResults, "ids in the area", "ask for a smaller area or a shorter time")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	ids := slices.Sorted(maps.Keys(present))
	finders, found := make([]visitFinder, len(ids)), new(atomic.Int64)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(lookupsAtOnce)
	for i, id := range ids {
		finders[i] = visitFinder{query: &query, rules: &rules, found: found}
		group.Go(func() error { return s.findVisits(ctx, ds, id, present[id], &finders[i], budget) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	visits := make([]schema.Visit, 0, found.Load())
	for _, finder := range finders {
		visits = append(visits, finder.visits...)
	}
	return visits, nil
}

// findVisits reads an id's track from its first point inside to the one after its last.
func (s *Service) findVisits(ctx context.Context, ds catalog.Dataset, id string, present schema.Interval, finder *visitFinder, budget *budget) error {
	if err := s.eachPoint(ctx, ds, tracks.Query{IDs: []string{id}, Span: present}, budget, finder.add); err != nil {
		return err
	}
	next, found, err := s.earliest(ctx, ds, id, schema.Interval{From: present.To, To: finder.query.Span.To})
	if err == nil && found {
		err = finder.add(next)
	}
	if err != nil {
		return err
	}
	return finder.end()
}

// visitFinder turns one id's points into visits.
type visitFinder struct {
	query *tracks.Query
	rules *VisitRules
	// found counts the visits of all ids.
	found *atomic.Int64

	open   schema.Visit
	visits []schema.Visit
}

func (f *visitFinder) add(p schema.Point) error {
	if f.rules.MaxGap > 0 && p.Time.Sub(f.open.LastSeen) > f.rules.MaxGap {
		if err := f.end(); err != nil {
			return err
		}
	}
	if !f.query.Shape.Contains(schema.Units(p.Lon), schema.Units(p.Lat)) || !f.query.Where.Match(p.Attrs) {
		f.open.Left = p.Time
		return f.end()
	}
	if f.open.Points == 0 {
		f.open = schema.Visit{ID: p.ID, Entered: p.Time}
	}
	f.open.LastSeen, f.open.Points = p.Time, f.open.Points+1
	return nil
}

func (f *visitFinder) end() error {
	visit, stay := f.open, f.open.LastSeen.Sub(f.open.Entered)
	if f.open = (schema.Visit{}); visit.Points == 0 || stay < f.rules.MinStay {
		return nil
	}
	if f.found.Add(1) > int64(f.rules.Limit) {
		return tooMany(f.rules.Limit, "visits", "raise limit, set min_stay, or ask for a shorter time")
	}
	visit.Seconds = stay.Seconds()
	f.visits = append(f.visits, visit)
	return nil
}
