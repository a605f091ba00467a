package tracks

import (
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/schema"
)

// pagePatience is how long a page may search before it is returned short, with a cursor.
const pagePatience = 10 * time.Second

// collector keeps the first points of an answer as blocks arrive in any order, in memory
// that depends on the page's limit alone. Several goroutines may add to it.
type collector struct {
	page Page
	// whole asks for ErrTooMany rather than for a first page.
	whole bool
	pools *readPools
	began time.Time

	mu    sync.Mutex
	batch *schema.Batch
	// span narrows once the page is full, since nothing past its last point is wanted.
	span      epoch.Interval
	selection codec.Selection
	next      *Position
	sorted    bool
	// blurred says that two points could be told apart, or found to be one, only by attributes that the page's Keys
	// leave out. The page must then be read again without Keys.
	blurred bool
	// recent holds the wanted ids' recent points, which join the page as it reaches their time.
	recent  *schema.Batch
	pending []schema.Sample
	// A read with a surplus has had its page's limit raised, and still ends with the window that gives it enough.
	surplus *surplus
	enough  int
}

// readPools keeps working memory from one read to the next, since growing it costs more than decoding into it.
type readPools struct {
	decoders, samples sync.Pool
	// bucketBytes is what a salt has lately given for a bucket. It is the guess for the next read's first window.
	bucketBytes atomic.Int64
}

func newReadPools() *readPools {
	const firstGuess = 15 << 10
	pools := &readPools{
		decoders: sync.Pool{New: func() any { return new(codec.Decoder) }},
		samples:  sync.Pool{New: func() any { return new([]schema.Sample) }},
	}
	pools.bucketBytes.Store(firstGuess)
	return pools
}

func (s *Service) newCollector(ds catalog.Dataset, q Query, page Page) *collector {
	c := &collector{
		page: page, pools: s.pools, began: time.Now(),
		batch: &schema.Batch{Samples: *s.pools.samples.Get().(*[]schema.Sample)},
	}
	c.span = ds.Visible(q.Span)
	c.selection.Area = areaOf(q.Shape)
	if q.Where != nil {
		c.selection.Attrs = q.Where.MatchSet
	}
	if page.Keys != nil && (page.After == nil || !page.After.Tied) {
		c.selection.Keys = spelt(page.Keys)
	}
	if after := page.After; after != nil && page.Descending {
		c.span.To = min(c.span.To, after.Time+1)
	} else if after != nil {
		c.span.From = max(c.span.From, after.Time)
	}
	return c
}

// wanted returns the part of a span that can still add to the page.
func (c *collector) wanted(span epoch.Interval) epoch.Interval {
	c.mu.Lock()
	defer c.mu.Unlock()
	return span.Intersect(c.span)
}

// add takes the points of a block that lie in a window of time.
func (c *collector) add(block []byte, window epoch.Interval) error {
	c.mu.Lock()
	span := c.span.Intersect(window)
	selection := c.selection
	c.mu.Unlock()
	selection.From, selection.To = span.From, span.To
	if span.Empty() {
		return nil
	}
	decoder := c.pools.decoders.Get().(*codec.Decoder)
	defer c.pools.decoders.Put(decoder)
	if some, err := decoder.Open(block, &selection); !some {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.batch.Len()
	if err := decoder.AppendOpened(raw(c.batch)); err != nil {
		return err
	}
	if c.page.After != nil && span.Contains(c.page.After.Time) {
		c.batch.Samples = c.batch.Samples[:before+len(slices.DeleteFunc(c.batch.Samples[before:], c.returnedBefore))]
	}
	c.sorted = c.sorted && c.batch.Len() == before
	if c.batch.Len() > 2*c.page.Limit+blockPoints || c.batch.Size() > 2*MaxPageBytes {
		c.trim()
	}
	if c.whole && c.next != nil {
		return ErrTooMany
	}
	return nil
}

// expect takes the sorted samples of a batch of recent points.
func (c *collector) expect(recent *schema.Batch, samples []schema.Sample) {
	c.recent, c.pending = recent, samples
}

// admit adds the recent points up to the end of a window, in the page's order. Those beyond must wait: they could
// fill the page while rows before them are unread.
func (c *collector) admit(window epoch.Interval) {
	edge := window.To
	if c.page.Descending {
		edge = window.From
	}
	at := sort.Search(len(c.pending), func(i int) bool { return c.pending[i].Time >= edge })
	due, later := c.pending[:at], c.pending[at:]
	if c.page.Descending {
		due, later = later, due
	}
	c.pending = later
	for _, s := range due {
		attrs := raw(c.recent).AttrSet(s.Attrs)
		if !c.span.Contains(s.Time) || !c.selection.Keeps(s.Lon, s.Lat, attrs) {
			continue
		}
		raw(c.batch).Append(c.recent.IDs()[s.ID], s.Time, s.Lon, s.Lat, attrs)
		c.sorted = false
		if last := c.batch.Len() - 1; c.page.After != nil && c.returnedBefore(c.batch.Samples[last]) {
			c.batch.Samples = c.batch.Samples[:last]
		}
	}
}

func (c *collector) returnedBefore(s schema.Sample) bool {
	after := c.page.After
	if s.Time != after.Time {
		return false
	}
	point := c.batch.Point(s)
	if !after.Tied {
		point.Attrs = schema.Attrs{}
	}
	order := schema.ComparePoints(point, schema.Point{
		ID: after.ID, Time: point.Time, Lon: schema.Degrees(after.Lon), Lat: schema.Degrees(after.Lat), Attrs: after.Attrs,
	})
	return order == 0 || order < 0 != c.page.Descending
}

// trim puts the points in the page's order, and drops those that do not fit.
func (c *collector) trim() {
	if c.sorted {
		return
	}
	c.sorted = true
	before := c.batch.Len()
	if c.batch.Normalize(); c.page.Descending {
		slices.Reverse(c.batch.Samples)
	}
	if c.selection.Keys != nil {
		c.blurred = c.blurred || c.batch.Len() < before || hasTwins(c.batch.Samples)
	}
	if c.batch.Len() <= c.page.Limit && c.batch.Size() <= MaxPageBytes && c.next == nil {
		return
	}
	all := c.batch
	if c.batch = all.Head(c.page.Limit, MaxPageBytes); c.batch.Len() == all.Len() {
		return
	}
	c.page.Limit = c.batch.Len()
	// The record that the last is tied with may have been dropped by an earlier trim.
	last := all.Samples[c.page.Limit-1]
	c.next = positionAfter(all, c.page.Limit, c.next != nil && c.next.Tied && c.next.Time == last.Time)
	if c.page.Descending {
		c.span.From = last.Time
	} else {
		c.span.To = last.Time + 1
	}
}

// positionAfter returns the place after the first n of some sorted points, which are more than n.
// A cursor carries attributes, which may be long, only when they are needed to tell two records apart.
func positionAfter(all *schema.Batch, n int, tied bool) *Position {
	first, last, dropped := all.Samples[0], all.Samples[n-1], all.Samples[n]
	next := &Position{
		Time: last.Time, ID: all.IDs()[last.ID], Lon: last.Lon, Lat: last.Lat, Window: max(last.Time-first.Time, 1),
	}
	if dropped.Attrs = last.Attrs; dropped == last || tied {
		next.Tied, next.Attrs = true, all.AttrsOf(last)
	}
	return next
}

// hasTwins says whether two sorted samples differ only in their attributes.
func hasTwins(samples []schema.Sample) bool {
	for i := 1; i < len(samples); i++ {
		if a, b := &samples[i-1], &samples[i]; a.Time == b.Time && a.ID == b.ID && a.Lon == b.Lon && a.Lat == b.Lat {
			return true
		}
	}
	return false
}

// done is called when everything up to the end of a window, in the page's order, has been added.
// It says whether to stop there.
func (c *collector) done(window epoch.Interval) bool {
	if c.admit(window); c.batch.Len() > c.page.Limit {
		c.trim()
	}
	hasEnough := c.surplus != nil && c.batch.Len() > c.enough && window.To < c.span.To
	if c.next != nil || c.whole || !hasEnough && time.Since(c.began) < pagePatience {
		return c.next != nil
	}
	if c.trim(); c.next == nil {
		// With no id, a position comes before every record of its time.
		c.next = &Position{Time: window.To, Window: window.To - window.From}
		if c.page.Descending {
			c.next.Time = window.From
		}
	}
	return true
}

func (c *collector) result() Result {
	c.trim()
	borrowed := Result{Points: c.batch, Next: c.next, lender: &c.pools.samples}
	// A slow reader of a small page must not hold on to memory that a large one has grown.
	if c.page.Borrow && cap(c.batch.Samples) <= 4*c.page.Limit {
		return borrowed
	}
	own := slices.Clone(c.batch.Samples)
	borrowed.Release()
	c.batch.Samples = own
	return Result{Points: c.batch, Next: c.next}
}
