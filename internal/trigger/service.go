// Package trigger starts a job when the last of its inputs has arrived, once, and follows it to its end.
//
// A task is a job with the inputs that it waits for. A period is one day, hour or the like of a task, and is
// stored as one record with all its runs. A run is one set of inputs, or one request. An attempt is one try of a run.
//
// The parts talk through those records, so any server can carry on from any point:
//
//   - Definitions stores the tasks.
//   - Readiness records arrivals, and gives a period a run when its inputs are in.
//   - The scheduler picks the runs whose turn it is, and hands them to a runner.
//   - The ledger records the runners' attempts.
//   - Runs and Views answer requests, and the cleaner removes what is dropped, erased or old.
//
// The package knows nothing of HTTP routes, or of what a kind of job does.
package trigger

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/odograph/odograph/internal/background"
	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/job"
	"github.com/odograph/odograph/internal/job/queue"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/internal/objects"
	"github.com/odograph/odograph/internal/runner"
	"github.com/odograph/odograph/internal/trigger/task"
)

// Defaults of Config.
const (
	DefaultWorkers   = 4
	DefaultListEvery = 5 * time.Minute
)

const (
	// passEvery bounds how long a run that another server made ready waits to be seen here.
	passEvery = 250 * time.Millisecond
	// parallelRows is how many rows one request changes at a time.
	parallelRows = 16
)

// Config holds a server's settings. The zero value runs jobs in the server.
type Config struct {
	// Kinds are the jobs that can be run, beside spark and hive.
	Kinds []job.Kind
	// Runners makes the runners that this server has, beside the embedded one.
	Runners map[job.Runner]func(runner.Env) runner.Runner
	// Runner is that of a job that names none.
	Runner job.Runner
	// Workers is how many embedded and spark runs go at once on this server.
	Workers int
	// OnUsage is told of each attempt before its end is recorded. After an error it is told again.
	OnUsage func(context.Context, job.Usage) error
	// Secrets are those in the runners' settings, which a job may print.
	Secrets job.Secrets

	ListEvery time.Duration
	// WatchQuiet, if set, is how long a local file must stay unchanged to count as written.
	WatchQuiet time.Duration

	Files   *objects.Store
	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

// Service is safe for concurrent use.
type Service struct {
	Definitions *Definitions
	Readiness   *Readiness
	Runs        *Runs
	Views       *Views

	*shared
	scheduler *scheduler
	cleaner   *cleaner
	fileError atomic.Pointer[string]
}

// shared is what all the parts work with.
type shared struct {
	config  Config
	catalog *catalog.Catalog
	now     func() time.Time
	metrics metrics
	kinds   kinds
	work    *background.Group

	periods         queue.Table[record]
	files           queue.Table[file]
	active, waiting *queue.Reader[record]

	runsChanged, tasksChanged background.Signal
}

// New does no I/O. The tables are created when they are first needed.
func New(cat *catalog.Catalog, now func() time.Time, config Config) *Service {
	base := newShared(cat, now, config)
	definitions := newDefinitions(base)
	ledger := &ledger{shared: base}
	env := runner.Env{Ledger: ledger, Catalog: cat, Now: base.now, Work: base.work}
	base.kinds.runners[job.Embedded] = runner.Embedded(env)
	for name, newRunner := range config.Runners {
		base.kinds.runners[name] = newRunner(env)
	}
	base.metrics.startAttempts(base.kinds)
	readiness := newReadiness(base, definitions)
	scheduler := &scheduler{
		shared: base, definitions: definitions, readiness: readiness, ledger: ledger,
		shares: newShares(base.config.Workers),
	}
	return &Service{
		Definitions: definitions,
		Readiness:   readiness,
		Runs:        &Runs{shared: base, definitions: definitions, scheduler: scheduler},
		Views:       &Views{shared: base, definitions: definitions, readiness: readiness},
		shared:      base,
		scheduler:   scheduler,
		cleaner:     &cleaner{shared: base, definitions: definitions},
	}
}

func newShared(cat *catalog.Catalog, clock func() time.Time, config Config) *shared {
	config.Workers = cmp.Or(config.Workers, DefaultWorkers)
	config.ListEvery = cmp.Or(config.ListEvery, DefaultListEvery)
	config.Files = cmp.Or(config.Files, new(objects.Store))
	config.Logger = cmp.Or(config.Logger, slog.Default())
	now := func() time.Time { return clock().UTC().Truncate(time.Millisecond) }
	table := func(t format.Table) kv.Table {
		return cat.Store().Table(kv.TableName{Namespace: cat.Prefix(), Name: t.Name})
	}
	entries := table(format.TaskBatchesTable())
	s := &shared{
		config: config, catalog: cat, now: now, metrics: newMetrics(config.Metrics),
		kinds:       newKinds(config.Kinds, config.Runner),
		periods:     queue.Table[record]{Rows: table(format.TasksTable()), Entries: entries, Now: now},
		files:       queue.Table[file]{Rows: table(format.TaskFilesTable()), Entries: entries, Now: now},
		runsChanged: background.NewSignal(), tasksChanged: background.NewSignal(),
	}
	s.active = s.periods.Reader(format.ActivePeriods)
	s.waiting = s.periods.Reader(format.WaitingPeriods)
	s.work = &background.Group{Failed: func(activity string, err error) {
		if !errors.Is(err, context.Canceled) {
			s.metrics.errors.WithLabelValues(activity).Inc()
			config.Logger.Warn("the trigger will try again", "activity", activity, "error", err)
		}
	}}
	return s
}

// Run does the background work until ctx ends, and then hands back the runs that it was executing.
func (s *Service) Run(ctx context.Context) {
	// An earlier version left a dropped tenant's tasks behind. They must go before anything starts.
	starting, started := context.WithCancel(ctx)
	s.repeat(starting, "clean", time.Second, nil, func(ctx context.Context) error {
		err := s.cleaner.dropOrphanTasks(ctx)
		if err == nil {
			started()
		}
		return err
	})
	started()

	leases := background.NewLeases(s.catalog.Entries(), s.now)
	sweepDaily := func(ctx context.Context) error { return leases.OncePer(ctx, "sweep tasks", oneDay, s.cleaner.sweep) }
	var loops sync.WaitGroup
	schedule := func(ctx context.Context) error {
		if !s.Definitions.current.Load().inUse() {
			return nil // The chores look for the first task or job.
		}
		return s.scheduler.pass(ctx)
	}
	loops.Go(func() { s.repeat(ctx, "schedule", passEvery, s.runsChanged, schedule) })
	loops.Go(func() { s.repeat(ctx, "chores", time.Second, s.tasksChanged, s.Readiness.chores) })
	loops.Go(func() { s.repeat(ctx, "list", min(time.Second, s.config.ListEvery), nil, s.Readiness.listIfDue) })
	loops.Go(func() { s.repeat(ctx, "clean", time.Minute, nil, sweepDaily) })
	loops.Wait()
	s.work.Wait()
}

// Define adds tasks, or replaces those of the same names. It changes all or nothing.
func (s *Service) Define(ctx context.Context, tasks ...*task.Task) (Applied, error) {
	return s.apply(ctx, edit{tasks: tasks})
}

// apply first removes the tasks of dropped tenants, or an edit would hand them to a namesake.
func (s *Service) apply(ctx context.Context, e edit) (Applied, error) {
	if err := s.cleaner.dropOrphanTasks(ctx); err != nil {
		return Applied{}, err
	}
	return s.Definitions.apply(ctx, e)
}

// repeat pauses at least as long as the step took, so that a long backlog leaves time for requests.
func (s *shared) repeat(
	ctx context.Context, activity string, pause time.Duration, wake background.Signal, step func(context.Context) error,
) {
	loop := background.Loop{
		Name: "tasks: " + activity, Log: s.config.Logger, Wake: wake,
		Failures: s.metrics.errors.WithLabelValues(activity),
	}
	loop.RunPaced(ctx, func(ctx context.Context) (time.Duration, error) {
		start := time.Now()
		err := step(ctx)
		return max(pause, min(time.Since(start), time.Second)), err
	})
}

// readRuns returns the run, or nil, for each id.
func (s *shared) readRuns(ctx context.Context, ids ...string) ([]*run, error) {
	keys := make([][]byte, len(ids))
	for i, id := range ids {
		keys[i] = keyOfRun(id)
	}
	records, err := s.periods.Get(ctx, keys...)
	runs := make([]*run, len(records))
	for i, r := range records {
		runs[i] = r.run(ids[i])
	}
	return runs, err
}

// forEach gives every item its turn even if some fail, and returns the first error.
func forEach[T any](items []T, work func(i int, item T) error) error {
	var group errgroup.Group
	group.SetLimit(parallelRows)
	for i, item := range items {
		group.Go(func() error { return work(i, item) })
	}
	return group.Wait()
}
