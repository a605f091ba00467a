package movement

import (
	"cmp"
	"context"
	"time"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/fault"
	"github.com/odograph/odograph/schema"
)

// Whereabouts returns where an id was at a time: on the great circle between the points on either
// side, at a steady speed. It gives NotFound rather than guess across a silence longer than maxGap.
func (s *Service) Whereabouts(ctx context.Context, ds catalog.Dataset, id string, at time.Time, maxGap time.Duration) (schema.Whereabouts, error) {
	unknown := func(format string, args ...any) (schema.Whereabouts, error) {
		return schema.Whereabouts{}, fault.New(fault.NotFound, "the position of %q at %s is unknown: "+format, append([]any{id, schema.FormatTime(at)}, args...)...)
	}
	millis, maxGap := schema.Millis(at), cmp.Or(maxGap, DefaultMaxGap)
	before, found, err := s.tracks.Latest(ctx, ds, id, schema.Interval{To: millis + 1})
	switch {
	case err != nil:
		return schema.Whereabouts{}, err
	case !found:
		return unknown("it has no point until then")
	case schema.Millis(before.Time) == millis:
		return schema.Whereabouts{Point: before, Before: before, After: before}, nil
	}
	after, found, err := s.earliest(ctx, ds, id, schema.Interval{From: millis + 1, To: schema.EndOfTime})
	gap := after.Time.Sub(before.Time)
	switch {
	case err != nil:
		return schema.Whereabouts{}, err
	case !found:
		return unknown("its last point is at %s", schema.FormatTime(before.Time))
	case gap > maxGap:
		return unknown("it was silent from %s to %s, which is longer than max_gap (%s)", schema.FormatTime(before.Time), schema.FormatTime(after.Time), maxGap)
	}
	point := before
	point.Time = schema.TimeOf(millis)
	place := newArc(vectorOf(before), vectorOf(after)).at(float64(point.Time.Sub(before.Time)) / float64(gap)).place()
	point.Lon, point.Lat = place.Lon, place.Lat
	return schema.Whereabouts{Point: point, Before: before, After: after}, nil
}
