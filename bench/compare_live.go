package main

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/odograph/odograph/bench/rig"
	"github.com/odograph/odograph/client"
	"github.com/odograph/odograph/internal/sim"
	"github.com/odograph/odograph/schema"
)

const (
	liveBatchVehicles = 200
	liveWriters       = 8
)

// liveBatches returns what a city's gateways would send: for each tick, a batch for every 200 vehicles.
func liveBatches(options sim.Options, ticks int) []*schema.Batch {
	var batches []*schema.Batch
	for city := sim.New(options); ticks > 0; ticks-- {
		tick := new(schema.Batch)
		city.Step(tick)
		for i, s := range tick.Samples {
			if i%liveBatchVehicles == 0 {
				batches = append(batches, new(schema.Batch))
			}
			batches[len(batches)-1].Append(tick.Point(s))
		}
	}
	return batches
}

func writeLive(ctx context.Context, batches []*schema.Batch, write pointSink) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(liveWriters)
	for _, batch := range batches {
		group.Go(func() error { return write(ctx, batch) })
	}
	return group.Wait()
}

// compareLiveWrites sends the last 20 minutes of 20,000 vehicles as fast as each side takes them.
func (c *comparison) compareLiveWrites(ctx context.Context) error {
	const ticks, tick = 100, 12 * time.Second
	options := sim.Options{Vehicles: 20_000, SizeMetres: 20_000, Interval: tick, Start: time.Now().Add(-ticks * tick).Truncate(time.Second)}
	batches := liveBatches(options, ticks)
	points := float64(len(batches) * liveBatchVehicles)

	// With the default delay the writes could be over before the packer began.
	packing, err := c.rig.StartServer(ctx, c.hbase.URL, "--pack-delay=15s")
	if err != nil {
		return err
	}
	var errs [5]error
	var plain, packed, bulk, baseline *client.Client
	plain, errs[0] = newDataset(ctx, c.odograph, "live")
	bulk, errs[1] = newDataset(ctx, c.odograph, "live-in-bulk")
	packed, errs[2] = newDataset(ctx, packing, "live")
	baseline, errs[3] = c.newBaselineDataset(ctx, "live")
	table, err := c.postgis.Create(ctx, "live")
	if err := cmp.Or(cmp.Or(errs[:]...), err, table.IndexLeast(ctx)); err != nil {
		return err
	}

	rig.Progress("writing %.0f points live", points)
	var accepted, sustained, rowPerPoint, postgres, untimed stopwatch
	accepted.time(func() error { return writeLive(ctx, batches, plain.WriteBatch) })
	rowPerPoint.time(func() error { return writeLive(ctx, batches, baseline.WriteBatch) })
	sustained.time(func() error { return writeLive(ctx, batches, packed.WriteBatch) })
	sustained.time(func() error { return pack(ctx, packed) })
	postgres.time(func() error { return writeLive(ctx, batches, table.Write) })
	untimed.time(func() error { return simulated(options, ticks*tick)(ctx, bulk.WriteBatch) })
	untimed.time(func() error { return pack(ctx, bulk) })
	if err := cmp.Or(accepted.err, rowPerPoint.err, sustained.err, postgres.err, untimed.err); err != nil {
		return err
	}
	others := [2]float64{points / rowPerPoint.seconds, points / postgres.seconds}
	c.addRatios("live writes accepted, points a second", [3]float64{points / accepted.seconds, others[0], others[1]}, true, [2]float64{1.5, 0})
	c.addRatios("live writes until all is packed, points a second", [3]float64{points / sustained.seconds, others[0], others[1]}, true, [2]float64{1, 0})

	liveBytes, liveErr := c.hbase.CompactedBytes(ctx, c.store, pointTables(packing, "live")...)
	bulkBytes, bulkErr := c.hbase.CompactedBytes(ctx, c.store, pointTables(c.odograph, "live-in-bulk")...)
	_, centres, err := survey(ctx, simulated(options, ticks*tick))
	if err := cmp.Or(liveErr, bulkErr, err); err != nil {
		return err
	}
	result := rig.NewTable("Live traffic beside a bulk load of the same points.", "", "live, not yet packed", "live, packed", "bulk")
	result.Add("bytes on disk per point", "", float64(liveBytes)/points, float64(bulkBytes)/points)
	for _, kind := range append(cityQuestions()[:1], crowdedQuestions()...) {
		kind.count = 50
		questions, sides := kind.around(centres), []answerer{overHTTP(plain), overHTTP(packed), overHTTP(bulk)}
		var want []fingerprint
		for _, ask := range append(sides, overHTTP(baseline)) {
			if want, err = checkAnswers(ctx, "live data", ask, questions, want); err != nil {
				return err
			}
		}
		t, err := timeAnswers(ctx, questions, sides...)
		if err != nil {
			return err
		}
		result.Add(kind.name+", ms", t[0].Median(), t[1].Median(), t[2].Median())
	}
	packing.Stop()
	result.Print()
	return nil
}
