package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/odograph/odograph/bench/rig"
	"github.com/odograph/odograph/internal/sim"
	"github.com/odograph/odograph/schema"
)

const (
	paceInterval = 3 * time.Second
	// askInterval is the pause between two rounds of questions.
	askInterval = 50 * time.Millisecond
	lastMinutes = 10 * time.Minute
)

// pace is a fleet that reports in real time.
type pace struct {
	vehicles int
	length   time.Duration
}

// paceQuestion is about an id that was lately at a place. It returns how many points it got.
type paceQuestion func(context.Context, schema.Point) (int, error)

// paceSide is a store that takes the fleet's reports.
type paceSide struct {
	write     pointSink
	questions []paceQuestion
	// processes are in the command lines of those whose processor time counts.
	processes []string
	// finish, if set, does the work that the writes have left for later.
	finish func(context.Context) error
}

type paceResult struct {
	writes    rig.Timings
	questions []rig.Timings
	// cpu is in seconds for a million points.
	cpu float64
}

func newPaceCommand(r *rig.Rig) *cobra.Command {
	cmd := &cobra.Command{
		Use: "pace", Short: "Run a fleet at its real pace, with readers, beside PostGIS and Redis", Args: cobra.NoArgs,
	}
	var p pace
	cmd.Flags().IntVar(&p.vehicles, "vehicles", 20_000, "how many report every 3 s")
	cmd.Flags().DurationVar(&p.length, "duration", 15*time.Minute, "how long Odograph runs, and then PostGIS")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		ours, backlog, err := p.onOdograph(ctx, r)
		if err != nil {
			return err
		}
		theirs, err := p.onBaselines(ctx, r)
		if err != nil {
			return err
		}
		table := rig.NewTable(fmt.Sprintf("%d vehicles report every 3 s for %v. Times are in ms.", p.vehicles, p.length),
			"", "Odograph", "p99", "PostGIS", "p99", "times PostGIS's")
		table.Add("processor seconds for a million points", ours.cpu, "", theirs.cpu, "", rig.AtMost(ours.cpu/theirs.cpu, 1))
		add := func(name string, a, b rig.Timings, ratio any) {
			table.Add(name, a.Median(), a.Percentile(99), b.Median(), b.Percentile(99), ratio)
		}
		add("a write of 200 points", ours.writes, theirs.writes, ours.writes.Median()/theirs.writes.Median())
		for i, name := range []string{"an id's last 10 minutes", "its latest point", "the 10 nearest free vehicles"} {
			a, b := ours.questions[i], theirs.questions[i]
			add(name, a, b, rig.AtMost(a.Median()/b.Median(), []float64{3, 3, 4}[i]))
		}
		redis := theirs.questions[3]
		table.Add("the same by Redis GEOSEARCH, in PostGIS's columns", "", "", redis.Median(), redis.Percentile(99), "")
		table.Print()
		backlog.Print()
		return nil
	}
	return cmd
}

// run sends each tick's batches evenly over the tick, and from the fourth tick on asks questions too.
func (p pace) run(ctx context.Context, side paceSide) (paceResult, error) {
	result := paceResult{questions: make([]rig.Timings, len(side.questions))}
	cpuBefore, began := rig.CPUSeconds(side.processes...), time.Now()
	options := sim.Options{
		Vehicles: p.vehicles, SizeMetres: 20_000, Interval: paceInterval, Start: began.Add(-paceInterval),
	}
	ticks := int(p.length / paceInterval)
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(liveWriters + 1)
	subjects := liveBatches(options, 1)
	group.Go(func() error {
		time.Sleep(4 * paceInterval)
		for random := rand.New(rand.NewPCG(1, 1)); time.Since(began) < p.length; time.Sleep(askInterval) {
			batch := subjects[random.IntN(len(subjects))]
			subject := batch.Point(batch.Samples[random.IntN(batch.Len())])
			// Whichever comes first after the pause finds cold caches, and new writes to catch up on.
			for _, i := range random.Perm(len(side.questions)) {
				var points int
				err := result.questions[i].Time(func() (err error) {
					points, err = side.questions[i](running, subject)
					return err
				})
				if err != nil || points == 0 {
					return cmp.Or(err, fmt.Errorf("question %d about %s has no answer", i+1, subject.ID))
				}
			}
		}
		return nil
	})
	result.writes = make(rig.Timings, ticks*len(subjects))
	city := sim.New(options)
	for tick := 0; tick < ticks && running.Err() == nil; tick++ {
		for i, batch := range tickBatches(city) {
			n := tick*len(subjects) + i
			time.Sleep(time.Until(began.Add(paceInterval * time.Duration(n) / time.Duration(len(subjects)))))
			group.Go(func() error {
				sent := time.Now()
				err := side.write(running, batch)
				result.writes[n] = time.Since(sent)
				return err
			})
		}
	}
	err := group.Wait()
	if late := time.Since(began) - p.length; late > paceInterval {
		rig.Progress("the writes fell %v behind their pace", late.Truncate(time.Second))
	}
	if err == nil && side.finish != nil {
		err = side.finish(ctx)
	}
	result.cpu = (rig.CPUSeconds(side.processes...) - cpuBefore) * 1e6 / float64(ticks*p.vehicles)
	return result, err
}
