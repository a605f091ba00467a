package movement

import (
	"cmp"
	"context"
	"time"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/tracks"
	"github.com/odograph/odograph/schema"
)

// relocationPoints is how many impossible points in a row, each possible after the one before,
// show that the id really is over there. Without it one bad first fix would discredit all that follow.
const relocationPoints = 3

// TripRules say what counts as a stop, a gap and a jump. A zero field takes its default.
type TripRules struct {
	// A stop stays within StopRadius metres of its first point for at least MinStop.
	StopRadius float64
	MinStop    time.Duration
	// MaxGap is the longest silence within a trip.
	MaxGap time.Duration
	// MaxSpeed, in km/h, is the fastest that the id can go.
	MaxSpeed float64
}

// Trips cuts an id's track into trips and stops. A point that fails the filter ends the trip or
// stop that it falls in, so that occupied=1 gives a trip for each fare.
func (s *Service) Trips(ctx context.Context, ds catalog.Dataset, id string, span schema.Interval, where schema.Filter, rules TripRules) (schema.Itinerary, error) {
	cutter := newCutter(rules, where)
	err := s.eachPoint(ctx, ds, tracks.Query{IDs: []string{id}, Span: span}, new(budget), func(p schema.Point) error {
		if cutter.add(p); len(cutter.result.Trips)+len(cutter.result.Stops) > MaxResults {
			return tooMany(MaxResults, "trips and stops", "ask for a shorter time")
		}
		return nil
	})
	if err != nil {
		return schema.Itinerary{}, err
	}
	return cutter.finish(), nil
}

// leg sums up consecutive points.
type leg struct {
	first, last      schema.Point
	points           int
	metres, maxSpeed float64
}

func legAt(p schema.Point) leg { return leg{first: p, last: p, points: 1} }

func (l *leg) extend(p schema.Point) {
	metres := metresBetween(l.last, p)
	l.maxSpeed = max(l.maxSpeed, kmh(metres, p.Time.Sub(l.last.Time).Seconds()))
	l.last, l.points, l.metres = p, l.points+1, l.metres+metres
}

func (l leg) duration() time.Duration { return l.last.Time.Sub(l.first.Time) }

// cutter makes an itinerary in one pass, and holds only a few points.
type cutter struct {
	rules  TripRules
	where  schema.Filter
	result schema.Itinerary

	// last is the newest possible point, and suspects the impossible ones since.
	last     schema.Point
	suspects []schema.Point

	// trip runs up to the newest point, and approach is the same trip as it was on arriving at stay.
	trip, approach leg
	// stay is the newest points within the stop radius of the first of them; sum adds their positions.
	stay leg
	sum  vector
}

func newCutter(rules TripRules, where schema.Filter) *cutter {
	return &cutter{
		rules: TripRules{
			StopRadius: cmp.Or(rules.StopRadius, DefaultStopRadius), MinStop: cmp.Or(rules.MinStop, DefaultMinStop),
			MaxGap: cmp.Or(rules.MaxGap, DefaultMaxGap), MaxSpeed: cmp.Or(rules.MaxSpeed, DefaultMaxSpeed),
		},
		where:  where,
		result: schema.Itinerary{Trips: []schema.Trip{}, Stops: []schema.Stop{}},
	}
}

func (c *cutter) possible(from, to schema.Point) bool {
	return kmh(metresBetween(from, to), to.Time.Sub(from.Time).Seconds()) <= c.rules.MaxSpeed
}

func (c *cutter) add(p schema.Point) {
	if c.last.ID == "" || c.possible(c.last, p) {
		c.dropSuspects()
		c.accept(p)
		return
	}
	if n := len(c.suspects); n > 0 && !c.possible(c.suspects[n-1], p) {
		c.dropSuspects()
	}
	if c.suspects = append(c.suspects, p); len(c.suspects) == relocationPoints {
		c.cut()
		for _, suspect := range c.suspects {
			c.accept(suspect)
		}
		c.suspects = c.suspects[:0]
	}
}

func (c *cutter) dropSuspects() {
	c.result.Jumps += len(c.suspects)
	c.suspects = c.suspects[:0]
}

func (c *cutter) accept(p schema.Point) {
	silent := p.Time.Sub(c.last.Time) > c.rules.MaxGap
	c.last = p
	if !c.where.Match(p.Attrs) {
		c.cut()
		return
	}
	// A silence that ends where it began is part of a stop: the device was off.
	stays := c.stay.points > 0 && metresBetween(c.stay.first, p) <= c.rules.StopRadius
	if stays && (!silent || p.Time.Sub(c.stay.first.Time) >= c.rules.MinStop) {
		c.trip.extend(p)
		c.stay.last, c.stay.points, c.sum = p, c.stay.points+1, c.sum.plus(vectorOf(p))
		return
	}
	if silent || c.stay.points == 0 {
		c.cut()
		c.trip = legAt(p)
	} else {
		c.endStay()
		c.trip.extend(p)
	}
	c.approach, c.stay, c.sum = c.trip, legAt(p), vectorOf(p)
}

// endStay records the stay as a stop if it was long enough. The next trip then starts from its last point.
func (c *cutter) endStay() {
	if c.stay.points == 0 || c.stay.duration() < c.rules.MinStop {
		return
	}
	c.recordTrip(c.approach)
	c.result.Stops = append(c.result.Stops, schema.Stop{
		Start: c.stay.first.Time, End: c.stay.last.Time, Place: c.sum.place(),
		Seconds: c.stay.duration().Seconds(), Points: c.stay.points,
	})
	c.trip = legAt(c.stay.last)
}

// cut ends whatever is under way.
func (c *cutter) cut() {
	c.endStay()
	if moved := c.approach.points > 1; moved {
		c.recordTrip(c.trip)
	}
	c.trip, c.approach, c.stay = leg{}, leg{}, leg{}
}

func (c *cutter) recordTrip(l leg) {
	if l.points < 2 {
		return
	}
	seconds := l.duration().Seconds()
	c.result.Trips = append(c.result.Trips, schema.Trip{
		Start: l.first.Time, End: l.last.Time, Origin: placeOf(l.first), Destination: placeOf(l.last),
		Metres: tenths(l.metres), Seconds: seconds, Points: l.points,
		MeanSpeed: tenths(kmh(l.metres, seconds)), MaxSpeed: tenths(l.maxSpeed),
	})
}

func (c *cutter) finish() schema.Itinerary {
	c.dropSuspects()
	c.cut()
	return c.result
}
