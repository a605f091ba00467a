package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/odograph/odograph/internal/sim"
	"github.com/odograph/odograph/schema"
)

const (
	liveBatchVehicles = 200
	livePoints        = 2_000_000
)

// liveTraffic is batches that each hold one point of each of 200 vehicles.
type liveTraffic struct {
	name    string
	batches []*schema.Batch
	// packDelay is shorter than the default, with which the writes could be over before the packer began.
	packDelay time.Duration
	// The goals: how many times as fast as row per point. 0 is none.
	acceptedGoal, sustainedGoal float64
	sustainedOverPostGIS        float64
	// readings is how many each point has beside occupied.
	readings  int
	questions []questionKind
}

// cityTraffic replays the start of a source. Each batch has the vehicles whose next point is oldest.
func cityTraffic(ctx context.Context, source pointSource) (liveTraffic, error) {
	var mu sync.Mutex
	all := new(schema.Batch)
	err := source(ctx, func(_ context.Context, batch *schema.Batch) error {
		mu.Lock()
		defer mu.Unlock()
		for p := range batch.All() {
			all.Append(p)
		}
		return nil
	})
	all.Normalize()
	byID := map[uint32][]schema.Sample{}
	for _, s := range all.Samples {
		byID[s.ID] = append(byID[s.ID], s)
	}
	traffic := liveTraffic{
		name: "live", packDelay: 5 * time.Second, acceptedGoal: 1.5, sustainedGoal: 1, questions: cityQuestions()[:3],
	}
	for waiting := slices.Collect(maps.Values(byID)); len(waiting) > 0 &&
		len(traffic.batches) < livePoints/liveBatchVehicles; {
		slices.SortFunc(waiting, func(a, b []schema.Sample) int { return all.Compare(a[0], b[0]) })
		batch := new(schema.Batch)
		for i := range min(len(waiting), liveBatchVehicles) {
			batch.Append(all.Point(waiting[i][0]))
			waiting[i] = waiting[i][1:]
		}
		traffic.batches = append(traffic.batches, batch)
		waiting = slices.DeleteFunc(waiting, func(rest []schema.Sample) bool { return len(rest) == 0 })
	}
	return traffic, cmp.Or(err, ctx.Err())
}

// fleetTraffic is the last minutes of a large fleet. No two batches in flight share a vehicle.
func fleetTraffic(name string, vehicles, readings, ticks int) liveTraffic {
	const tick = 12 * time.Second
	start := time.Now().Add(-time.Duration(ticks) * tick).Truncate(time.Second)
	batches := liveBatches(sim.Options{Vehicles: vehicles, SizeMetres: 20_000, Interval: tick, Start: start}, ticks)
	random := rand.New(rand.NewPCG(1, 1))
	for i := 0; readings > 0 && i < len(batches); i++ {
		batches[i] = withReadings(batches[i], readings, random)
	}
	return liveTraffic{
		name: name, batches: batches, packDelay: 15 * time.Second, readings: readings,
		sustainedGoal: 3, sustainedOverPostGIS: 1.5, questions: append(cityQuestions()[:1], crowdedQuestions()...),
	}
}

// withReadings gives each point random readings from 0 to 100, with two decimals: the worst case for a codec.
func withReadings(batch *schema.Batch, readings int, random *rand.Rand) *schema.Batch {
	with := new(schema.Batch)
	var text []byte
	for p := range batch.All() {
		text = append(text[:0], p.Attrs.String()...)
		text = text[:len(text)-1]
		for i := range readings {
			text = fmt.Appendf(text, `,"r%d":%d.%02d`, i, random.IntN(100), random.IntN(100))
		}
		p.Attrs, _ = schema.ParseAttrs(append(text, '}')) // The simulator always sets occupied.
		with.Append(p)
	}
	return with
}

// liveBatches returns what a city's gateways would send: for each tick, a batch for every 200 vehicles.
func liveBatches(options sim.Options, ticks int) []*schema.Batch {
	var batches []*schema.Batch
	for city := sim.New(options); ticks > 0; ticks-- {
		batches = append(batches, tickBatches(city)...)
	}
	return batches
}

func tickBatches(city *sim.City) (batches []*schema.Batch) {
	tick := new(schema.Batch)
	city.Step(tick)
	for i, s := range tick.Samples {
		if i%liveBatchVehicles == 0 {
			batches = append(batches, new(schema.Batch))
		}
		batches[len(batches)-1].Append(tick.Point(s))
	}
	return batches
}

// inBulk is a pointSource of the same points in large batches.
func (t liveTraffic) inBulk(ctx context.Context, sink pointSink) error {
	for small := range slices.Chunk(t.batches, sourceBatchPoints/liveBatchVehicles) {
		large := new(schema.Batch)
		for _, batch := range small {
			for p := range batch.All() {
				large.Append(p)
			}
		}
		if err := sink(ctx, large); err != nil {
			return err
		}
	}
	return nil
}
