package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"

	"github.com/odograph/odograph/schema"
)

// TripRules say what counts as a stop, a gap and a jump. A zero field takes the server's default.
type TripRules struct {
	// A stop stays within StopRadius metres (50) of its first point for at least MinStop (5 minutes).
	StopRadius float64
	MinStop    time.Duration
	// MaxGap (10 minutes) is the longest silence within a trip.
	MaxGap time.Duration
	// MaxSpeed, in km/h (200), is the fastest that the id can go. Points that need more are left out.
	MaxSpeed float64
}

// Trips cuts an id's track into trips and stops. Of q it takes From, To and Where; a point that
// fails Where ends the trip or stop that it falls in.
func (c *Client) Trips(ctx context.Context, id string, q Query, rules TripRules) (itinerary schema.Itinerary, err error) {
	query := withRules(c.values(q), map[string]float64{
		"stop_radius": rules.StopRadius, "min_stop": rules.MinStop.Seconds(), "max_gap": rules.MaxGap.Seconds(), "max_speed": rules.MaxSpeed,
	})
	err = c.Do(ctx, http.MethodGet, "/v1/tracks/"+pathSegment(id)+"/trips", query, nil, &itinerary)
	return itinerary, err
}

// Position returns where an id was at a time, between its points on either side. It gives ErrNotFound
// if one is missing, or if they are more than maxGap apart (10 minutes for zero).
func (c *Client) Position(ctx context.Context, id string, at time.Time, maxGap time.Duration) (found schema.Whereabouts, err error) {
	query := withRules(c.snapshotValues(Snapshot{At: at}), map[string]float64{"max_gap": maxGap.Seconds()})
	err = c.Do(ctx, http.MethodGet, "/v1/tracks/"+pathSegment(id)+"/position", query, nil, &found)
	return found, err
}

// Simplified returns those of an id's points whose line passes within tolerance metres (10 for zero)
// of all the others. Of q it takes From, To and Where.
func (c *Client) Simplified(ctx context.Context, id string, q Query, tolerance float64) ([]schema.Point, error) {
	query := withRules(c.values(q), map[string]float64{"tolerance": tolerance})
	return c.pointList(ctx, request{method: http.MethodGet, path: "/v1/tracks/" + pathSegment(id) + "/simplified", query: query})
}

// Snapshot selects latest positions. Its conditions test each id's newest point up to At, and no older one.
type Snapshot struct {
	// At is zero for the newest point of all.
	At time.Time
	// MaxAge, unless zero, leaves out positions that are older than this at At, or now.
	MaxAge time.Duration
	IDs    []string
	// Where holds conditions on attributes, each as key=value.
	Where []string
}

// Positions yields the latest positions in an area, in id order. The zero Area is everywhere.
func (c *Client) Positions(ctx context.Context, area Area, snapshot Snapshot) iter.Seq2[schema.Point, error] {
	return items(c.PositionBatches(ctx, area, snapshot), (*schema.Batch).All)
}

// PositionBatches is Positions, a page at a time.
func (c *Client) PositionBatches(ctx context.Context, area Area, snapshot Snapshot) iter.Seq2[*schema.Batch, error] {
	query := c.snapshotValues(snapshot)
	for name, values := range c.values(Query{Area: area, Limit: pagePoints}) {
		query[name] = values
	}
	return c.pointPages(ctx, query, func(query url.Values) request { return search("/v1/positions", query) })
}

// Nearest returns the k latest positions nearest to a place, nearest first. A radius in metres,
// unless zero, leaves out those that are further.
func (c *Client) Nearest(ctx context.Context, place schema.Place, k int, radius float64, snapshot Snapshot) ([]schema.Point, error) {
	query := withRules(c.snapshotValues(snapshot), map[string]float64{"radius": radius})
	query.Set("near", joinNumbers(place.Lon, place.Lat))
	query.Set("k", joinNumbers(float64(k)))
	return c.pointList(ctx, search("/v1/nearest", query))
}

// VisitRules say which runs of points count as visits. A zero field does not restrict.
type VisitRules struct {
	// MinStay leaves out shorter visits.
	MinStay time.Duration
	// MaxGap is the longest silence within a visit.
	MaxGap time.Duration
}

// Visits returns when each id entered and left an area, by id and then oldest first. If there are
// more than q.Limit (10,000 by default, 100,000 at most), it gives ErrUnanswerable.
func (c *Client) Visits(ctx context.Context, q Query, rules VisitRules) ([]schema.Visit, error) {
	var reply struct{ Visits []schema.Visit }
	query := withRules(c.values(q), map[string]float64{"min_stay": rules.MinStay.Seconds(), "max_gap": rules.MaxGap.Seconds()})
	err := c.call(ctx, search("/v1/visits", query), &reply)
	return reply.Visits, err
}

// DensityRules set the grid, and which steps have a speed. A zero field takes the server's default.
type DensityRules struct {
	// Precision is the length of the geohashes, from 1 to 9 (7).
	Precision int
	// MaxGap and MaxSpeed are as in TripRules.
	MaxGap   time.Duration
	MaxSpeed float64
}

// Density returns the points, distinct ids and mean speed in each geohash cell that has any.
func (c *Client) Density(ctx context.Context, q Query, rules DensityRules) ([]schema.DensityCell, error) {
	var reply struct{ Cells []schema.DensityCell }
	query := withRules(c.values(q), map[string]float64{"precision": float64(rules.Precision), "max_gap": rules.MaxGap.Seconds(), "max_speed": rules.MaxSpeed})
	err := c.call(ctx, search("/v1/density", query), &reply)
	return reply.Cells, err
}

func (c *Client) snapshotValues(snapshot Snapshot) url.Values {
	query := withRules(c.values(Query{IDs: snapshot.IDs, Where: snapshot.Where}), map[string]float64{"max_age": snapshot.MaxAge.Seconds()})
	if !snapshot.At.IsZero() {
		query.Set("at", snapshot.At.UTC().Format(time.RFC3339Nano))
	}
	return query
}

// withRules adds the numbers that are not zero to a query.
func withRules(query url.Values, rules map[string]float64) url.Values {
	for name, value := range rules {
		if value != 0 {
			query.Set(name, joinNumbers(value))
		}
	}
	return query
}

func (c *Client) pointList(ctx context.Context, r request) ([]schema.Point, error) {
	batch, _, err := c.pointPage(ctx, r)
	if err != nil {
		return nil, err
	}
	return batch.Points(), nil
}
