// Package movement answers questions about how things moved: trips and stops, where an id was at
// a time, a track thinned for drawing, latest and nearest positions, visits to an area, and density.
//
// Every answer is worked out from the stored points when it is asked for. Nothing derived is
// stored, so an answer is right as soon as late data has been written or an id erased. An answer
// is whole or refused, never cut short.
//
// The package knows nothing of row keys, back ends or HTTP.
package movement

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/fault"
	"github.com/odograph/odograph/internal/tracks"
	"github.com/odograph/odograph/schema"
)

// Defaults, which suit road vehicles that report at least every few minutes.
const (
	DefaultStopRadius = 50 // metres
	DefaultMinStop    = 5 * time.Minute
	DefaultMaxGap     = 10 * time.Minute
	DefaultMaxSpeed   = 200 // km/h
	DefaultTolerance  = 10  // metres, about the width of a street
	DefaultNearest    = 10
)

const (
	// MaxResults bounds the entries of one answer, as the small tier does its points.
	MaxResults = 100_000
	// MaxPointsRead bounds the work of one question. Past it, the job is one for an export.
	MaxPointsRead = 50_000_000

	maxAnswerBytes = 64 << 20
	// lookupsAtOnce hides the round trips of reading many ids' tracks.
	lookupsAtOnce = 8
)

// Service answers the questions. It is safe for concurrent use.
type Service struct {
	tracks *tracks.Service
	roster *tracks.Roster
	now    func() time.Time
}

// New returns a service that reads from points.
func New(points *tracks.Service, now func() time.Time) *Service {
	return &Service{tracks: points, roster: tracks.NewRoster(points), now: now}
}

// budget counts the points that one question has read.
type budget struct{ read atomic.Int64 }

func (b *budget) spend(points int) error {
	if b.read.Add(int64(points)) > MaxPointsRead {
		return fault.New(fault.Unanswerable, "the question covers more than %d points; ask for a smaller area or a shorter time, or start an export", MaxPointsRead)
	}
	return nil
}

// eachPoint visits the points of a query in order.
func (s *Service) eachPoint(ctx context.Context, ds catalog.Dataset, query tracks.Query, budget *budget, visit func(schema.Point) error) error {
	for page, err := range s.tracks.Pages(ctx, ds, query) {
		if err != nil {
			return err
		}
		if err := budget.spend(page.Len()); err != nil {
			return err
		}
		for p := range page.All() {
			if err := visit(p); err != nil {
				return err
			}
		}
	}
	return nil
}

// earliest returns an id's oldest point in a span, and says whether there is one.
func (s *Service) earliest(ctx context.Context, ds catalog.Dataset, id string, span schema.Interval) (schema.Point, bool, error) {
	for page := (tracks.Page{Limit: 1}); ; {
		result, err := s.tracks.Track(ctx, ds, id, tracks.Query{Span: span}, page)
		if err != nil {
			return schema.Point{}, false, err
		}
		for p := range result.Points.All() {
			return p, true, nil
		}
		if page.After = result.Next; page.After == nil {
			return schema.Point{}, false, nil
		}
	}
}

func tooMany(limit int, what, advice string) error {
	return fault.New(fault.Unanswerable, "there are more than %d %s; %s", limit, what, advice)
}
