package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/odograph/odograph/bench/postgis"
	"github.com/odograph/odograph/bench/rig"
	"github.com/odograph/odograph/client"
	"github.com/odograph/odograph/internal/sim"
	"github.com/odograph/odograph/schema"
)

// stopwatch sums the time of several steps, and keeps the first error.
type stopwatch struct {
	seconds float64
	err     error
}

func (w *stopwatch) time(step func() error) {
	if w.err == nil {
		began := time.Now()
		w.err = step()
		w.seconds += time.Since(began).Seconds()
	}
}

// newDataset returns a client of a dataset whose tables exist, so that no side is timed creating them.
func newDataset(ctx context.Context, server *rig.Server, name string) (*client.Client, error) {
	c := server.Client.With(client.WithDataset(name), client.WithTimeout(0))
	return c, c.WriteBatch(ctx, new(schema.Batch))
}

func (c *comparison) newBaselineDataset(ctx context.Context, name string) (*client.Client, error) {
	if err := c.baselineTables(name).Create(ctx); err != nil {
		return nil, err
	}
	return newDataset(ctx, c.rowPerPoint, name)
}

func pack(ctx context.Context, c *client.Client) error {
	_, err := c.Pack(ctx)
	return err
}

// warmUp lets HBase's JVM compile its hot paths before anything is timed.
func (c *comparison) warmUp(ctx context.Context, reports int) error {
	rig.Progress("warming HBase up")
	odograph, odographErr := newDataset(ctx, c.odograph, "warm")
	baseline, baselineErr := c.newBaselineDataset(ctx, "warm")
	batches := liveBatches(sim.Options{Vehicles: 10_000}, reports)
	w := stopwatch{err: cmp.Or(odographErr, baselineErr)}
	w.time(func() error { return writeLive(ctx, batches, baseline.WriteBatch) })
	w.time(func() error { return writeLive(ctx, batches, odograph.WriteBatch) })
	w.time(func() error { return pack(ctx, odograph) })
	return w.err
}

// loaded is a dataset on every side.
type loaded struct {
	odograph, embedded, rowPerPoint *client.Client
	postgis                         postgis.Table
}

// compareOn loads a source on every side, and compares the load, the size and some kinds of question.
func (c *comparison) compareOn(ctx context.Context, dataset string, source pointSource, kinds []questionKind) error {
	points, centres, err := survey(ctx, source)
	if err != nil {
		return err
	}
	var sides loaded
	var errs [4]error
	sides.odograph, errs[0] = newDataset(ctx, c.odograph, dataset)
	sides.embedded, errs[1] = newDataset(ctx, c.embedded, dataset)
	sides.rowPerPoint, errs[2] = c.newBaselineDataset(ctx, dataset)
	sides.postgis, errs[3] = c.postgis.Create(ctx, dataset, 0)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}

	rig.Progress("loading %d points into Odograph", points)
	var odograph, embedded, rowPerPoint, postgres stopwatch
	odograph.time(func() error { return source(ctx, sides.odograph.WriteBatch) })
	unpacked := make([]rig.Timings, len(kinds))
	for i := 0; i < len(kinds) && odograph.err == nil; i++ {
		timings, err := timeAnswers(ctx, kinds[i].around(centres), overHTTP(sides.odograph))
		if err != nil {
			return err
		}
		unpacked[i] = timings[0]
	}
	odograph.time(func() error { return pack(ctx, sides.odograph) })
	embedded.time(func() error { return source(ctx, sides.embedded.WriteBatch) })
	embedded.time(func() error { return pack(ctx, sides.embedded) })
	rig.Progress("loading them as a row per point")
	rowPerPoint.time(func() error { return source(ctx, sides.rowPerPoint.WriteBatch) })
	if err := cmp.Or(odograph.err, embedded.err, rowPerPoint.err); err != nil {
		return err
	}
	var sizes [3]int64
	baseline := c.baselineTables(dataset)
	sizes[0], errs[0] = c.hbase.CompactedBytes(ctx, c.store, pointTables(c.odograph, dataset)...)
	sizes[1], errs[1] = c.hbase.CompactedBytes(ctx, c.store, baseline.Track, baseline.Geo)

	// PostGIS is loaded and sized with the two indexes that it cannot do without, and asked with all four.
	rig.Progress("loading them into PostGIS")
	postgres.time(func() error { return source(ctx, sides.postgis.Write) })
	postgres.time(func() error { return sides.postgis.IndexLeast(ctx) })
	sizes[2], errs[2] = sides.postgis.Bytes(ctx)
	if err := cmp.Or(errs[0], errs[1], postgres.err, errs[2], sides.postgis.IndexRest(ctx)); err != nil {
		return err
	}

	n, label, sizeGoals, loadGoals := float64(points), "", [2]float64{2.8, 16}, [2]float64{6, 2}
	if dataset != "city" {
		label, sizeGoals, loadGoals = dataset+": ", [2]float64{}, [2]float64{}
	}
	c.addRatios(label+"bytes on disk per point",
		[3]float64{float64(sizes[0]) / n, float64(sizes[1]) / n, float64(sizes[2]) / n}, false, sizeGoals)
	c.addRatios(fmt.Sprintf("%sbulk load until packed, points a second (embedded: %s)", label,
		rig.Number(n/embedded.seconds)),
		[3]float64{n / odograph.seconds, n / rowPerPoint.seconds, n / postgres.seconds}, true, loadGoals)
	for i, kind := range kinds {
		if err := c.compareQuestions(ctx, sides, kind, kind.around(centres), unpacked[i]); err != nil {
			return fmt.Errorf("%s: %w", kind.name, err)
		}
	}
	return nil
}

func (c *comparison) compareQuestions(
	ctx context.Context, sides loaded, kind questionKind, questions []question, unpacked rig.Timings,
) error {
	postgres, err := fastestPostGIS(ctx, sides.postgis, questions)
	if err != nil {
		return err
	}
	answerers := []answerer{overHTTP(sides.odograph), overHTTP(sides.rowPerPoint), postgres, overHTTP(sides.embedded)}
	var want []fingerprint
	for i, who := range []string{"Odograph", "row per point", "PostGIS", "the embedded store"} {
		if want, err = checkAnswers(ctx, who, answerers[i], questions, want); err != nil {
			return err
		}
	}
	stolen := rig.WatchSteal()
	t, err := timeAnswers(ctx, questions, append(answerers, asJSON(sides.odograph))...)
	if err != nil {
		return err
	}
	c.addRatios(kind.name, [3]float64{t[0].Median(), t[1].Median(), t[2].Median()}, false,
		[2]float64{kind.overRowPerPoint, kind.overPostGIS})
	c.details.Add(kind.name, medianPoints(want), t[0].Percentile(99), t[1].Percentile(99), t[2].Percentile(99),
		t[4].Median(), unpacked.Median(), t[3].Median(), stolen())
	return nil
}

// fastestPostGIS tries each choice of indexes on enough of the questions that a few quiet places cannot decide.
func fastestPostGIS(ctx context.Context, table postgis.Table, questions []question) (best answerer, err error) {
	const trialQuestions = 40
	questions = questions[:min(len(questions), trialQuestions)]
	bestMedian := math.Inf(1)
	for _, strategy := range postgis.Strategies() {
		ask := func(ctx context.Context, q question) (pages []*schema.Batch, err error) {
			pages = make([]*schema.Batch, 1)
			if q.id != "" {
				pages[0], err = table.ReadTrack(ctx, q.id, q.from, q.to)
			} else {
				pages[0], err = table.ReadBox(ctx, strategy, q.box, q.from, q.to)
			}
			return pages, err
		}
		var timings rig.Timings
		slower := 0
		for _, q := range questions {
			for range 2 { // The second is warm.
				if err := timings.Time(func() error { _, err := ask(ctx, q); return err }); err != nil {
					return nil, err
				}
			}
			timings = slices.Delete(timings, len(timings)-2, len(timings)-1)
			if timings[len(timings)-1:].Median() > bestMedian {
				slower++
			}
			if slower > len(questions)/2 { // It can no longer win.
				break
			}
		}
		if timings.Median() < bestMedian {
			best, bestMedian = ask, timings.Median()
		}
	}
	return best, nil
}
