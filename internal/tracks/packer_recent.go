package tracks

import (
	"context"
	"errors"
	"time"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
)

const (
	// An inbox is folded once it holds this much, which a first read by id must fetch, or has been open for the Delay.
	// Each fold adds a cell to what every read by id fetches.
	foldCells, foldPoints = 600, 100_000
	// eraDelays is how many Delays an era stays open. By default an id's row then gets a block every 10 minutes.
	eraDelays = 20
	// idlePollInterval is how often a dataset is looked at while its inbox is empty.
	idlePollInterval = 3 * time.Second
)

// Fold folds the inboxes that are due, in the datasets that the last Step found. Only one call may run at a time.
func (p *Packer) Fold(ctx context.Context) error {
	datasets, now := p.datasets.Load(), p.tracks.now()
	if datasets == nil {
		return nil
	}
	var failures []error
	nextFolds := map[datasetID]time.Time{}
	for _, ds := range *datasets {
		next := p.nextFolds[idOf(ds)]
		if wait := next.Sub(now); wait <= 0 || wait > idlePollInterval {
			idle, err := p.foldDue(ctx, ds)
			if idle {
				next = now.Add(idlePollInterval)
			}
			if !errors.Is(err, kv.ErrNoTable) {
				failures = append(failures, err)
			}
		}
		nextFolds[idOf(ds)] = next
	}
	p.nextFolds = nextFolds
	return errors.Join(failures...)
}

func (p *Packer) foldDue(ctx context.Context, ds catalog.Dataset) (idle bool, err error) {
	r := p.recentOf(ds)
	head, views, err := r.listInboxes(ctx, r.unfoldedViews)
	if errors.Is(err, errOvertaken) {
		return false, nil
	}
	if err != nil || len(views) == 0 {
		return true, err
	}
	held := views[0].load()
	waited := (held.cells > 0 || openInbox(head).Owner != "") && p.age(openInbox(head).Opened) >= p.config.Delay
	if len(views) == 1 && !waited && held.cells < foldCells && held.points < foldPoints {
		return held.cells == 0, nil
	}
	return false, p.leases.Do(ctx, leaseKey(ds, "fold"), func(ctx context.Context) error {
		r.tending.Lock()
		defer r.tending.Unlock()
		_, err := r.fold(ctx, r.nextOwner)
		return err
	})
}

// moveDue moves the eras that are due by the head that Fold last saw, and deletes the rows that have served.
func (p *Packer) moveDue(ctx context.Context, ds catalog.Dataset) error {
	r := p.recentOf(ds)
	isOld := func(era format.Era) bool { return p.age(era.Opened) >= eraDelays*p.config.Delay }
	head := r.lastHead().Head
	due := len(head.Inboxes) > 0 && head.Inboxes[0].Folded != 0 && p.age(head.Inboxes[0].Folded) >= feedLife
	for _, era := range head.Eras {
		due = due || era.State != format.EraOpen || isOld(era)
	}
	if !due {
		return nil
	}
	err := p.leases.Do(ctx, leaseKey(ds, "move"), func(ctx context.Context) error {
		head, err := r.closeEra(ctx, isOld)
		if err != nil {
			return err
		}
		for _, era := range erasIn(head, format.EraClosed) {
			var report PackReport
			if err := r.move(ctx, era, &report); err != nil {
				return err
			}
			p.metrics.blocks.Add(float64(report.Blocks))
		}
		return r.sweep(ctx, feedLife)
	})
	if errors.Is(err, kv.ErrNoTable) {
		return nil // The dataset has just been dropped.
	}
	return err
}

func (p *Packer) recentOf(ds catalog.Dataset) recent {
	r := p.tracks.recentOf(ds)
	r.onDamage = p.skipDamaged
	return r
}

// age counts a time far ahead, which a wrong clock has written, as long ago.
func (p *Packer) age(millis int64) time.Duration {
	return p.tracks.now().Sub(time.UnixMilli(millis)).Abs()
}

func leaseKey(ds catalog.Dataset, work string) []byte {
	return format.CatalogKey("pack-lease", ds.TableName(ds.Tables().Work).String(), work)
}

func (p *Packer) measureRecent(datasets []catalog.Dataset) {
	points, oldest := 0, time.Duration(0)
	for _, ds := range datasets {
		for _, era := range erasIn(p.tracks.recentOf(ds).lastHead().Head, format.EraOpen, format.EraClosed) {
			points, oldest = points+era.Points, max(oldest, p.age(era.Opened))
		}
	}
	p.metrics.recentPoints.Set(float64(points))
	p.metrics.recentAge.Set(oldest.Truncate(time.Second).Seconds())
}
