package tracks

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/odograph/odograph/internal/background"
	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
)

// The defaults of PackerConfig.
const (
	DefaultPackDelay = 30 * time.Second
	DefaultPackRate  = 200_000
)

const (
	pollInterval = time.Second
	// countedEntries bounds what one poll of a queue reads for the backlog metric.
	countedEntries = 1000
	// A poll starts this long before the oldest entry last seen, which spares it the tombstones of consumed
	// entries and allows for slow writes. Every fullPollInterval it starts from the beginning.
	lookBack         = time.Minute
	fullPollInterval = 10 * time.Minute
)

var errLeaseLost = errors.New("another packer has taken over the shard")

// PackerConfig tunes the background packer.
type PackerConfig struct {
	// Delay is how long written blocks wait, so that one rewrite takes in many.
	Delay time.Duration
	// Rate is the most blocks a second that one server merges.
	Rate int
}

// Packer merges the small blocks that live traffic leaves. Any number may run on one store.
type Packer struct {
	tracks  *Service
	catalog *catalog.Catalog
	config  PackerConfig
	log     *slog.Logger
	metrics packerMetrics
	limiter *rate.Limiter
	leases  *background.Leases
	// datasets are those that the last Step found.
	datasets atomic.Pointer[[]catalog.Dataset]
	// nextFolds, which belongs to the goroutine that calls Fold, says when to look at idle datasets again.
	nextFolds map[datasetID]time.Time
	// marks belongs to the goroutine that calls Step.
	marks      map[queueID]mark
	marksSince time.Time
	// draining has a key for each Drain under way. The background work leaves those datasets alone, or the two would
	// merge the same rows, and one throw its result away.
	draining sync.Map // From *catalog.Dataset.
}

type queueID struct {
	table kv.TableName
	shard int
	queue format.WorkQueue
}

// mark is what the last poll of a queue found.
type mark struct {
	// oldest is the time of its oldest entry, or of the poll if it had none.
	oldest  int64
	entries int
	// nextPoll is the earliest time at which a new entry can be due.
	nextPoll time.Time
}

type packerMetrics struct {
	rows, blocks, failures, damaged prometheus.Counter
	backlogEntries, backlogAge      prometheus.Gauge
	recentPoints, recentAge         prometheus.Gauge
}

// NewPacker returns a packer for all the datasets in a catalog.
func NewPacker(
	tracks *Service, cat *catalog.Catalog, config PackerConfig, log *slog.Logger, registry prometheus.Registerer,
) *Packer {
	counter := func(name, help string) prometheus.Counter {
		return promauto.With(registry).NewCounter(prometheus.CounterOpts{Name: "odograph_pack_" + name, Help: help})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return promauto.With(registry).NewGauge(prometheus.GaugeOpts{Name: "odograph_pack_" + name, Help: help})
	}
	return &Packer{
		tracks: tracks, catalog: cat, config: config, log: log,
		leases:  background.NewLeases(cat.Entries(), tracks.now),
		limiter: rate.NewLimiter(rate.Limit(config.Rate), config.Rate),
		metrics: packerMetrics{
			rows:           counter("rows_total", "Rows rewritten."),
			blocks:         counter("blocks_total", "Blocks merged away."),
			failures:       counter("failures_total", "Rounds of packing that failed, and will be tried again."),
			damaged:        counter("damaged_total", "Rows left alone because they could not be decoded."),
			backlogEntries: gauge("backlog_entries", "Work entries that wait, up to 1,000 for each shard."),
			backlogAge:     gauge("backlog_age_seconds", "How long the oldest work entry has waited."),
			recentPoints:   gauge("recent_points", "Points that wait in eras to be moved to their ids' rows."),
			recentAge:      gauge("recent_age_seconds", "How long ago the oldest of those eras began."),
		},
	}
}

// Run packs in the background until ctx ends.
func (p *Packer) Run(ctx context.Context) {
	// Folds have their own loop, since reads by id slow down while one waits.
	var folds sync.WaitGroup
	defer folds.Wait()
	folds.Go(func() {
		background.Loop{Name: "fold inboxes", Log: p.log, Failures: p.metrics.failures}.Run(ctx, pollInterval, p.Fold)
	})
	background.Loop{Name: "pack points", Log: p.log, Failures: p.metrics.failures}.Run(ctx, pollInterval, p.Step)
}

// Step packs what is due in every dataset. One that fails does not hold up the others.
// Only one call may run at a time.
func (p *Packer) Step(ctx context.Context) error {
	if now := p.tracks.now(); p.marks == nil || now.Sub(p.marksSince).Abs() > fullPollInterval {
		p.marks, p.marksSince = map[queueID]mark{}, now
	}
	datasets, err := p.catalog.AllDatasets(ctx)
	if err != nil && len(datasets) == 0 {
		return err
	}
	failures := []error{err} // A record that cannot be read stops no other dataset.
	entries, oldest := 0, p.tracks.now().UnixMilli()
	datasets = catalog.AndReadings(datasets...)
	p.datasets.Store(&datasets)
	p.measureRecent(datasets)
	for _, ds := range datasets {
		if p.isDraining(ds) {
			continue
		}
		failures = append(failures, p.moveDue(ctx, ds))
		for _, id := range queuesOf(ds) {
			err := p.stepQueue(ctx, ds, id)
			if errors.Is(err, kv.ErrNoTable) {
				break // The dataset has just been dropped.
			}
			if found := p.marks[id]; found.entries > 0 {
				entries, oldest = entries+found.entries, min(oldest, found.oldest)
			}
			if err != nil && !errors.Is(err, errLeaseLost) {
				failures = append(failures, err)
				break
			}
		}
	}
	p.metrics.backlogEntries.Set(float64(entries))
	p.metrics.backlogAge.Set(p.tracks.now().Sub(time.UnixMilli(oldest)).Truncate(time.Second).Seconds())
	return errors.Join(failures...)
}

func queuesOf(ds catalog.Dataset) []queueID {
	var ids []queueID
	for _, queue := range []format.WorkQueue{format.Written, format.Settling} {
		for shard := range format.WorkShards {
			ids = append(ids, queueID{ds.TableName(ds.Tables().Work), shard, queue})
		}
	}
	return ids
}

func (p *Packer) stepQueue(ctx context.Context, ds catalog.Dataset, id queueID) error {
	now := p.tracks.now()
	last := p.marks[id]
	if now.Before(last.nextPoll) {
		return nil
	}
	span := epoch.Interval{From: last.oldest - lookBack.Milliseconds(), To: now.UnixMilli() + 1}
	entries := workRange(id.shard, id.queue, span)
	found := mark{oldest: now.UnixMilli(), nextPoll: now.Add(min(p.config.Delay, 5*pollInterval))}
	scan := kv.Scan{Ranges: []kv.Range{entries}, Columns: kv.Columns{KeysOnly: true}, Limit: countedEntries}
	for entry, err := range p.tracks.store.Table(id.table).Scan(ctx, scan) {
		if err != nil {
			return err
		}
		found.oldest, found.entries = min(found.oldest, format.WorkTime(entry.Key)), found.entries+1
	}
	due := time.UnixMilli(found.oldest)
	if id.queue == format.Written {
		due = due.Add(p.config.Delay)
	}
	if found.entries > 0 && due.Before(found.nextPoll) {
		found.nextPoll = due
	}
	p.marks[id] = found
	if found.entries == 0 || now.Before(due) {
		return nil
	}
	r := &round{packer: p, dataset: ds, settle: id.queue == format.Settling}
	r.pace = func(ctx context.Context, blocks int) error {
		if p.isDraining(ds) {
			return errLeaseLost
		}
		return p.pace(ctx, id, blocks)
	}
	if err := r.pace(ctx, 0); err != nil {
		return err
	}
	if err := r.run(ctx, id.shard, id.queue, span); err != nil {
		return err
	}
	p.marks[id] = mark{oldest: now.UnixMilli()}
	return nil
}

// pace holds the packer to its rate, and keeps the lease that spares other servers the same work.
func (p *Packer) pace(ctx context.Context, id queueID, blocks int) error {
	for ; blocks > 0; blocks -= p.config.Rate {
		if err := p.limiter.WaitN(ctx, min(blocks, p.config.Rate)); err != nil {
			return err
		}
	}
	key := format.CatalogKey("pack-lease", id.table.String(), strconv.Itoa(id.shard))
	held, err := p.leases.Hold(ctx, key)
	if err == nil && !held {
		return errLeaseLost
	}
	return err
}

func (p *Packer) isDraining(ds catalog.Dataset) bool {
	for other := range p.draining.Range {
		if idOf(*other.(*catalog.Dataset)) == idOf(ds) {
			return true
		}
	}
	return false
}

// Drain packs whole every row of a dataset that is waiting, due or not, at full speed.
func (p *Packer) Drain(ctx context.Context, ds catalog.Dataset) (PackReport, error) {
	p.draining.Store(&ds, nil)
	defer p.draining.Delete(&ds)
	var report PackReport
	rounds := make([]round, format.WorkShards)
	for shard := range rounds {
		rounds[shard] = round{packer: p, dataset: ds, settle: true, pace: func(context.Context, int) error { return nil }}
	}
	// Shards hold different rows, and one's encoding overlaps another's wait for the store.
	runShards := func(queue format.WorkQueue, span epoch.Interval) error {
		group, ctx := errgroup.WithContext(ctx)
		for shard := range rounds {
			group.Go(func() error { return rounds[shard].run(ctx, shard, queue, span) })
		}
		return group.Wait()
	}
	var moving errgroup.Group
	moving.Go(func() error { return p.recentOf(ds).moveAll(ctx, &report) }) // It adds only to the settling queue.
	// Under steady writes there is always more, so stop at what a server with a fast clock has written by now.
	err := runShards(format.Written, epoch.Interval{To: p.tracks.now().Add(lookBack).UnixMilli()})
	if err = cmp.Or(moving.Wait(), err); err == nil {
		err = runShards(format.Settling, epoch.AllTime())
	}
	for _, r := range rounds {
		report.Rows, report.Blocks = report.Rows+r.report.Rows, report.Blocks+r.report.Blocks
	}
	return report, err
}

// skipDamaged reports data that cannot be packed, which must not hold up the rest.
func (p *Packer) skipDamaged(err error) {
	p.metrics.damaged.Inc()
	p.log.Error("the packer leaves a row alone", "error", err)
}
