package main

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/odograph/odograph/bench/rig"
	"github.com/odograph/odograph/internal/sim"
	"github.com/odograph/odograph/schema"
)

// sparseSource is 3,000 taxis over 50 km, which report for 8 days.
func sparseSource(interval time.Duration) pointSource {
	return simulated(sim.Options{Vehicles: 3000, SizeMetres: 50_000, Interval: interval}, 8*day)
}

// compareSparse loads a sparse city and asks it for a small square's week, beside PostGIS alone.
func (c *comparison) compareSparse(ctx context.Context, interval time.Duration) error {
	const dataset, loadGoal = "sparse", 2
	kind := questionKind{"sparse: 500 m, 7 days", 500, 7 * day, 100, 0, 1.5}
	source, err := inMemory(ctx, sparseSource(interval))
	if err != nil {
		return err
	}
	points, centres, surveyErr := survey(ctx, source)
	odograph, odographErr := newDataset(ctx, c.odograph, dataset)
	table, tableErr := c.postgis.Create(ctx, dataset, 0)
	rig.Progress("loading %d points on each side", points)
	ours := stopwatch{err: cmp.Or(surveyErr, odographErr, tableErr)}
	ours.time(func() error { return source(ctx, odograph.WriteBatch) })
	ours.time(func() error { return pack(ctx, odograph) })
	theirs := stopwatch{err: ours.err}
	theirs.time(func() error { return source(ctx, table.Write) })
	theirs.time(func() error { return table.IndexLeast(ctx) })
	if theirs.err != nil {
		return theirs.err
	}
	add := func(name string, ours, theirs, advantage, goal float64) {
		c.ratios.Add(name, ours, "", theirs, "", rig.AtLeast(advantage, goal))
		rig.Progress("%s: %.4g, %.4g", name, ours, theirs)
	}
	add("sparse: bulk load until packed, points a second",
		float64(points)/ours.seconds, float64(points)/theirs.seconds, theirs.seconds/ours.seconds, loadGoal)

	_, err = c.hbase.CompactedBytes(ctx, c.store, pointTables(c.odograph, dataset)...)
	if err := cmp.Or(err, table.IndexRest(ctx)); err != nil {
		return err
	}
	questions := kind.around(centres)
	postgres, err := fastestPostGIS(ctx, table, questions)
	if err != nil {
		return err
	}
	want, ourErr := checkAnswers(ctx, "Odograph", overHTTP(odograph), questions, nil)
	_, theirErr := checkAnswers(ctx, "PostGIS", postgres, questions, want)
	stolen := rig.WatchSteal()
	t, err := timeAnswers(ctx, questions, overHTTP(odograph), postgres)
	if err := cmp.Or(ourErr, theirErr, err); err != nil {
		return fmt.Errorf("%s: %w", kind.name, err)
	}
	add(kind.name, t[0].Median(), t[1].Median(), t[1].Median()/t[0].Median(), kind.overPostGIS)
	c.details.Add(kind.name, medianPoints(want), t[0].Percentile(99), "", t[1].Percentile(99), "", "", "", stolen())
	return nil
}

// inMemory runs a source once and returns one that repeats it, so that no side is timed making the points.
func inMemory(ctx context.Context, source pointSource) (pointSource, error) {
	var mu sync.Mutex
	var batches []*schema.Batch
	err := source(ctx, func(_ context.Context, batch *schema.Batch) error {
		mu.Lock()
		defer mu.Unlock()
		batches = append(batches, batch)
		return nil
	})
	return func(ctx context.Context, sink pointSink) error {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(2)
		for _, batch := range batches {
			group.Go(func() error { return sink(ctx, batch) })
		}
		return group.Wait()
	}, err
}
