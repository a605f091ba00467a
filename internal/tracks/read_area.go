package tracks

import (
	"bytes"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/geo"
	"github.com/odograph/odograph/internal/kv"
)

const (
	// fewRows is how many rows are cheaper to get in one call than to scan salt by salt.
	fewRows = 16
	// A salt's share of a window is cut into up to maxParts scans, of about partBytes or more.
	maxParts, partBytes = 4, 150 << 10
	// Until a window has been read, a row is taken to add so many points to the page.
	guessedRowPoints = 256
	// windowGrowth bounds how much longer a window is than the one before.
	windowGrowth = 32
	// A page with much room left grows its window faster: once for each boldPagePoints of room.
	boldPagePoints = 1000
	// wastedBytes is how much a scan may read past a full page before its ranges are cut back.
	wastedBytes = 1 << 20
)

// readArea fills a page from the geo table. Nothing says how dense the points are, so it reads
// a window of time, and sizes the next by what that one gave.
func (s *Service) readArea(ctx context.Context, ds catalog.Dataset, shape geo.Shape, c *collector) error {
	table := s.points(ds, format.GeoIndex)
	longest := (exactBuckets - 2) * table.buckets.BucketMillis
	var width int64
	if c.whole {
		width = longest
	} else if c.page.After != nil && c.page.After.Window > 0 {
		width = min(c.page.After.Window+c.page.After.Window/8, epoch.EndOfTime)
	}
	if c.page.isCrowded(table.buckets) {
		if err := s.readAhead(ctx, ds, c); err != nil {
			return err
		}
	}
	for stretch, err := range s.stretches(ctx, ds, shape, c.span) {
		if err != nil {
			return err
		}
		plan := newGeoPlan(ds.Layout, shape, stretch.Cells)
		if plan.wide {
			if err := s.readAhead(ctx, ds, c); err != nil {
				return err
			}
			if width, err = table.sampleWidth(ctx, stretch, c.page.Limit+1-c.batch.Len()); err != nil {
				return err
			}
		} else if width == 0 {
			buckets := max(c.page.Limit/guessedRowPoints/max(plan.cells, 1), 1)
			width = min(int64(buckets)*table.buckets.BucketMillis, longest)
		}
		for rest := stretch.Span; !rest.Empty(); {
			window, had, began := firstWindow(table.buckets, rest, width), c.batch.Len(), time.Now()
			if err := table.collectWindow(ctx, plan, window, c); err != nil || c.done(window) {
				return err
			}
			got, missing := int64(c.batch.Len()-had), int64(c.page.Limit+1-c.batch.Len())
			width = max(width, window.To-window.From)
			width = min(int64(float64(width)*growthAfter(got, missing, time.Since(began))), epoch.EndOfTime)
			if got > blockPoints {
				width = min(width, longest)
			}
			rest.From = window.To
		}
	}
	return nil
}

// growthAfter says how many times as long the next window is as one that gave so many points, in so much time.
// A page can end only between windows, so a slow one must not grow, however little it gave.
func growthAfter(got, missing int64, took time.Duration) float64 {
	toFill := 1.25 * float64(missing) / float64(max(got, 0))
	return min(toFill, max(windowGrowth, float64(missing)/boldPagePoints), pagePatience.Seconds()/took.Seconds())
}

// firstWindow returns at least width of the start of a span, up to the end of a bucket or slice,
// so that the next window need not read the same blocks.
func firstWindow(buckets format.Buckets, span epoch.Interval, width int64) epoch.Interval {
	unit := buckets.SliceMillis
	if width >= buckets.BucketMillis {
		unit = buckets.BucketMillis
	}
	span.To = min(span.To, (span.From+max(width, 1)+unit-1)/unit*unit)
	return span
}

func (t pointTable) collectWindow(ctx context.Context, plan *geoPlan, window epoch.Interval, c *collector) error {
	buckets := t.buckets.Count(window)
	expected := plan.nextWindow(buckets, c.pools.bucketBytes.Load())
	if int64(plan.cells)*buckets <= fewRows {
		gets := plan.gets(window)
		rows, err := t.fetch(ctx, gets)
		for i := 0; err == nil && i < len(rows); i++ {
			cell, _, _ := t.layout.ParseGeoKey(gets[i].Key) // We have just built it.
			plan.noteFetched(int(t.layout.Salt(cell)), rows[i])
			err = t.collectRow(ctx, rows[i], gets[i].Prefixes, window, c)
		}
		return err
	}
	// A salt that may be busy is read in parts, so that the store and the decoders all have work.
	const leastBuckets = 4
	group, ctx := errgroup.WithContext(ctx)
	for salt, cells := range plan.bySalt {
		parts := max(min(expected[salt]/partBytes, buckets/leastBuckets, maxParts), 1)
		if plan.wide {
			parts = 1
		}
		for rest := window; len(cells) > 0 && !rest.Empty(); {
			part := rest
			part.To = min(rest.To, t.buckets.Bucket(rest.From).From+(buckets+parts-1)/parts*t.buckets.BucketMillis)
			group.Go(func() error { return t.collectSalt(ctx, plan, salt, part, c) })
			rest.From = part.To
		}
	}
	err := group.Wait()
	c.pools.bucketBytes.Store((3*c.pools.bucketBytes.Load() + plan.busiest()) / 4)
	return err
}

func (t pointTable) collectSalt(
	ctx context.Context, plan *geoPlan, salt int, window epoch.Interval, c *collector,
) error {
	var resume []byte
	for again := true; again; {
		again, window = false, c.wanted(window)
		ranges := rangesFrom(plan.ranges(salt, window), resume)
		if len(ranges) == 0 {
			return nil
		}
		scan := kv.Scan{Ranges: ranges, Columns: kv.Columns{Prefixes: plan.prefixes(salt, window), MaxCells: rowCells}}
		wasted := 0
		for row, err := range t.Scan(ctx, scan) {
			if err != nil {
				return err
			}
			cell, bucket, err := t.layout.ParseGeoKey(row.Key)
			if err != nil {
				return err
			}
			if c.wanted(bucket).Empty() {
				for _, skipped := range row.Cells {
					wasted += len(skipped.Value)
				}
				if again = wasted > wastedBytes; again {
					resume = kv.After(row.Key)
					break
				}
			} else if plan.shape.Touches(cell.Rect()) {
				plan.noteFetched(salt, row)
				if err := t.collectRow(ctx, row, scan.Prefixes, window, c); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// rangesFrom drops the keys before start from sorted ranges.
func rangesFrom(ranges []kv.Range, start []byte) []kv.Range {
	ranges = slices.DeleteFunc(ranges, func(r kv.Range) bool { return bytes.Compare(r.Stop, start) <= 0 })
	if len(ranges) > 0 && bytes.Compare(ranges[0].Start, start) < 0 {
		ranges[0].Start = start
	}
	return ranges
}
