package movement

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/clean"
	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/tracks"
	"github.com/odograph/odograph/schema"
)

// lookAhead is how far past the present an id's next point is looked for, once it is known to have one there.
const lookAhead = 24 * time.Hour

var errBoardsFull = errors.New("the latest positions do not fit in memory")

// board holds the latest position of every id of a dataset. It is read from the tracks once, and then follows the
// feed of writes. Each use reads the feed first, so it shows all that any server has acknowledged.
type board struct {
	service *Service
	ds      catalog.Dataset
	// turn is held by the one goroutine that reads or changes the rest.
	turn chan struct{}
	// updates counts those that have begun. updated is the number of the last that has succeeded.
	updates atomic.Int64
	updated int64
	// warm says that an update will be quick.
	warm atomic.Bool

	feed *tracks.Feed
	// until is the end of the present. Later points are left out until their time comes.
	until int64
	byID  map[string]*vehicle
	// vehicles are in the order of their ids as far as sorted.
	vehicles []*vehicle
	sorted   int
	// spots has each vehicle's position, close together in memory. reach is the furthest of theirs so far.
	spots []spot
	reach int64
	// unsure are the vehicles whose sighting must be worked out from the store. early have points from the future.
	unsure, early map[*vehicle]bool
	// built names this reading of the tracks, and changes counts the sightings that have changed since.
	built, changes int64
	// lastLoss is the last change that left a vehicle without a fix.
	lastLoss int64
	bytes    int64
	// forgotten keeps a late caller from filling a board that nothing would empty.
	forgotten bool
}

type spot struct {
	lon, lat float64
	vehicle  *vehicle
}

type vehicle struct {
	// sighting has a zero fix if the id has none.
	sighting
	// reach is the end of the time that the sighting rests on.
	reach int64
	id    string
	// newest are its last few points with none left out between, oldest first. stale says that there may be others.
	newest []schema.Point
	room   [clean.Witnesses]schema.Point // Holds newest, which spares each report a miss of the cache.
	stale  bool
	// wakes, for an early vehicle, is a time before which it has no point that is not yet in newest.
	wakes   int64
	changed int64
	spot    int
}

func (v *vehicle) size() int64 {
	const fixedBytes = 500
	size := fixedBytes + len(v.id)
	for _, p := range v.newest {
		size += p.Attrs.Size()
	}
	return int64(size)
}

// use calls read once the board shows every write that was acknowledged before the call. Unless it may build the
// board, it says that it has not been used if that is needed. So it does if the board is too large.
// With ids, only their vehicles need be up to date.
func (b *board) use(ctx context.Context, until int64, build bool, ids []string, read func()) (used bool, err error) {
	begun := b.updates.Load()
	if !build && !b.warm.Load() {
		return false, nil
	}
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if b.forgotten {
		return false, nil
	}
	// Those who have waited together share an update.
	if b.updated <= begun || b.feed == nil {
		err = b.update(ctx, until, build, ids)
	}
	if errors.Is(err, errBoardsFull) {
		b.service.boards.refuse(b)
		b.clear()
	}
	if errors.Is(err, errBoardsFull) || errors.Is(err, tracks.ErrFeedBroken) {
		return false, nil
	}
	if err == nil {
		read()
	}
	return err == nil, err
}

func (b *board) update(ctx context.Context, until int64, build bool, ids []string) error {
	number, before := b.updates.Add(1), b.bytes
	b.until = max(b.until, until)
	err := tracks.ErrFeedBroken
	if b.feed != nil {
		err = b.feed.Read(ctx, ids, b.take)
	}
	if errors.Is(err, tracks.ErrFeedBroken) {
		if b.clear(); build {
			err = b.build(ctx)
		}
	}
	if err == nil {
		err = b.settle(ctx)
	}
	if b.service.boards.full() && b.bytes > before {
		return errBoardsFull
	}
	if err == nil && ids == nil {
		b.updated = number
		b.warm.Store(true)
	}
	return err
}

func (b *board) clear() {
	b.warm.Store(false)
	b.grow(-b.bytes)
	b.feed, b.vehicles, b.sorted, b.spots, b.reach = nil, nil, 0, nil, 0
	b.byID, b.unsure, b.early = map[string]*vehicle{}, map[*vehicle]bool{}, map[*vehicle]bool{}
}

func (b *board) grow(bytes int64) {
	b.bytes += bytes
	b.service.boards.bytes.Add(bytes)
}

// build starts the feed before it reads the tracks, so that no write falls between the two.
func (b *board) build(ctx context.Context) error {
	feed, err := b.service.tracks.NewFeed(ctx, b.ds)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	b.built = b.service.boards.builds.Add(1)
	err = b.service.roster.Newest(ctx, b.ds, epoch.AllTime(), nil, clean.Witnesses, func(points []schema.Point) {
		if b.service.boards.full() {
			stop()
			return
		}
		v := b.vehicle(points[0].ID)
		if points[len(points)-1].Time.UnixMilli() < b.until {
			b.setNewest(v, points)
		} else {
			b.early[v], v.wakes = true, 0
		}
	})
	if err != nil {
		return err
	}
	b.feed = feed
	return feed.Read(ctx, nil, b.take)
}

func (b *board) vehicle(id string) *vehicle {
	v := b.byID[id]
	if v == nil {
		v = &vehicle{id: id, spot: len(b.spots)}
		v.newest = v.room[:0]
		b.byID[id], b.vehicles, b.spots = v, append(b.vehicles, v), append(b.spots, spot{vehicle: v})
		b.grow(v.size())
	}
	return v
}

// take applies a write.
func (b *board) take(news tracks.News) {
	samples := slices.DeleteFunc(news.Points.Samples, func(s schema.Sample) bool { return s.Time < b.ds.Floor })
	// In loops of their own, the waits for memory overlap. Since the points are sorted, none makes the next one late.
	vehicles, late := make([]*vehicle, len(samples)), make([]bool, len(samples))
	for i, s := range samples {
		vehicles[i] = b.vehicle(news.Points.IDs()[s.ID])
	}
	for i, v := range vehicles {
		late[i] = len(v.newest) > 0 && samples[i].Time < v.newest[0].Time.UnixMilli()
	}
	for i, v := range vehicles {
		p, millis := news.Points.Point(samples[i]), samples[i].Time
		switch {
		case millis >= b.until:
			if news.Partial {
				millis = 0 // Its other points may be of any earlier time.
			}
			if !b.early[v] || millis < v.wakes {
				b.early[v], v.wakes = true, millis
			}
		case late[i]:
			// A late point bears only on a sighting that its newest points did not settle.
			if !clean.Settled(v.newest) {
				b.unsure[v] = true
			}
		case news.Partial || len(v.newest) > 0 && schema.ComparePoints(p, v.newest[0]) < 0:
			b.unsure[v], v.stale = true, true
		default:
			b.add(v, p)
		}
	}
}

func (b *board) add(v *vehicle, p schema.Point) {
	at, known := slices.BinarySearchFunc(v.newest, p, schema.ComparePoints)
	if known {
		return
	}
	p.ID = v.id
	// A vehicle in a garage reports no position for hours, and its track must not be searched for each report.
	unmoved := !b.unsure[v] && len(v.newest) > 0 && at == len(v.newest) && clean.Ignored(p, v.newest, v.fix)
	var room [clean.Witnesses + 1]schema.Point
	points := slices.Insert(append(room[:0], v.newest...), at, p)
	if b.setNewest(v, points[max(len(points)-clean.Witnesses, 0):]); unmoved {
		delete(b.unsure, v)
		b.setSighting(v, v.fix)
	}
}

func (b *board) setNewest(v *vehicle, points []schema.Point) {
	before := v.size()
	v.newest, v.reach = append(v.newest[:0], points...), points[len(points)-1].Time.UnixMilli()+1
	b.grow(v.size() - before)
	b.reach = max(b.reach, v.reach)
	if v.stale || !clean.Settled(points) {
		b.unsure[v] = true
		return
	}
	delete(b.unsure, v)
	b.setSighting(v, points[len(points)-1])
}

func (b *board) setSighting(v *vehicle, fix schema.Point) {
	if fix != v.fix {
		b.changes++
		if v.changed = b.changes; fix.ID == "" {
			b.lastLoss = b.changes
		}
	}
	b.spots[v.spot].lon, b.spots[v.spot].lat = fix.Lon, fix.Lat
	v.sighting = sighting{fix, v.newest[len(v.newest)-1].Attrs}
}

// settle reads from the store what the feed has left open, for all such vehicles together.
func (b *board) settle(ctx context.Context) error {
	if err := b.wake(ctx); err != nil || len(b.unsure) == 0 {
		return err
	}
	r := newReader(b.service.tracks, b.ds, clean.Rules{})
	r.until = b.until
	present := epoch.Interval{To: b.until}
	stale := []string{}
	for v := range b.unsure {
		if v.stale {
			stale = append(stale, v.id)
		}
	}
	err := b.service.roster.Newest(ctx, b.ds, present, stale, clean.Witnesses, func(points []schema.Point) {
		v := b.byID[points[0].ID]
		v.stale = false
		b.setNewest(v, points)
	})
	if err != nil {
		return err
	}
	var doubtful [][]schema.Point
	for v := range b.unsure {
		if v.stale = false; len(v.newest) > 0 {
			doubtful = append(doubtful, v.newest)
		}
	}
	err = r.eachDoubtful(ctx, doubtful, present, func(id string, s sighting) { b.setSighting(b.byID[id], s.fix) })
	if err == nil {
		clear(b.unsure)
	}
	return err
}

// wake marks the early vehicles whose time has come as stale, and finds when it comes next.
func (b *board) wake(ctx context.Context) error {
	var parts []tracks.Part
	ahead := epoch.Interval{From: b.until, To: b.until + lookAhead.Milliseconds()}
	for v := range b.early {
		if v.wakes < b.until {
			b.unsure[v], v.stale = true, true
			parts = append(parts, tracks.Part{ID: v.id, Span: ahead})
		}
	}
	return b.service.tracks.ScanEach(ctx, b.ds, parts, tracks.Page{Limit: 1}, func(i int, next tracks.Result) error {
		v := b.byID[parts[i].ID]
		if v.wakes = ahead.To; next.Points.Len() > 0 {
			v.wakes = next.Points.Samples[0].Time
		}
		return nil
	})
}

// inOrder returns the vehicles whose ids come after one, in the order of their ids.
func (b *board) inOrder(after string) []*vehicle {
	if b.sorted < len(b.vehicles) {
		slices.SortFunc(b.vehicles, func(x, y *vehicle) int { return strings.Compare(x.id, y.id) })
		b.sorted = len(b.vehicles)
	}
	at, found := slices.BinarySearchFunc(b.vehicles, after, func(v *vehicle, id string) int {
		return strings.Compare(v.id, id)
	})
	if found {
		at++
	}
	return b.vehicles[at:]
}

// among returns the vehicles with some ids, or all for nil.
func (b *board) among(ids []string) []*vehicle {
	if ids == nil {
		return b.vehicles
	}
	var vehicles []*vehicle
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if v := b.byID[id]; v != nil {
			vehicles = append(vehicles, v)
		}
	}
	return vehicles
}
