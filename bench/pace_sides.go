package main

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/odograph/odograph/bench/postgis"
	"github.com/odograph/odograph/bench/rig"
	"github.com/odograph/odograph/client"
	"github.com/odograph/odograph/internal/background"
	"github.com/odograph/odograph/internal/localservice"
	"github.com/odograph/odograph/internal/sim"
	"github.com/odograph/odograph/schema"
)

// onOdograph also returns the packer's backlog in each third of the run.
func (p pace) onOdograph(ctx context.Context, r *rig.Rig) (paceResult, *rig.Table, error) {
	hbase, err := r.HBase(ctx)
	if err != nil {
		return paceResult{}, nil, err
	}
	server, err := r.StartServer(ctx, hbase.URL)
	if err != nil {
		return paceResult{}, nil, err
	}
	defer server.Stop()
	c, err := newDataset(ctx, server, "pace")
	warm, warmErr := newDataset(ctx, server, "warm")
	if err := cmp.Or(err, warmErr, p.warmUp(ctx, warm)); err != nil {
		return paceResult{}, nil, err
	}
	backlog := rig.NewTable("The packer's backlog, at its highest.", "", "oldest entry, s", "recent points")
	watched := make(chan error, 1)
	go func() { watched <- p.watchBacklog(ctx, server, backlog) }()
	result, err := p.run(ctx, paceSide{
		write: c.WriteBatch, questions: paceQuestions(c),
		processes: []string{server.Namespace, "-Dodograph.hbase=" + hbase.Dir},
		finish:    func(ctx context.Context) error { return cmp.Or(<-watched, pack(ctx, c)) },
	})
	return result, backlog, err
}

// warmUp does the run's work without its pauses, so that HBase's JVM compiles it, as one in service long has.
func (p pace) warmUp(ctx context.Context, c *client.Client) error {
	ticks := min(int(p.length/paceInterval), 100)
	start := time.Now().Add(-time.Duration(ticks) * paceInterval)
	options := sim.Options{Vehicles: p.vehicles, SizeMetres: 20_000, Interval: paceInterval, Start: start}
	askTrack := paceQuestions(c)[0]
	for _, batch := range liveBatches(options, ticks) {
		if err := c.WriteBatch(ctx, batch); err != nil {
			return err
		}
		if _, err := askTrack(ctx, batch.Point(batch.Samples[0])); err != nil {
			return err
		}
	}
	return pack(ctx, c)
}

func paceQuestions(c *client.Client) []paceQuestion {
	free := client.Snapshot{MaxAge: time.Minute, Where: []string{"occupied=0"}}
	return []paceQuestion{
		func(ctx context.Context, of schema.Point) (int, error) {
			now := time.Now()
			pages, err := overHTTP(c)(ctx, question{id: of.ID, from: now.Add(-lastMinutes), to: now})
			if len(pages) == 0 {
				return 0, err
			}
			return pages[0].Len(), err
		},
		func(ctx context.Context, of schema.Point) (int, error) {
			_, err := c.Latest(ctx, of.ID)
			return 1, err
		},
		func(ctx context.Context, of schema.Point) (int, error) {
			found, err := c.Nearest(ctx, schema.Place{Lon: of.Lon, Lat: of.Lat}, 10, 0, free)
			return len(found), err
		},
	}
}

func (p pace) watchBacklog(ctx context.Context, server *rig.Server, table *rig.Table) error {
	for _, third := range []string{"first third", "second third", "last third"} {
		var highest [2]float64
		for end := time.Now().Add(p.length / 3); time.Now().Before(end); {
			for i, name := range []string{"odograph_pack_backlog_age_seconds", "odograph_pack_recent_points"} {
				value, err := server.Metric(ctx, name)
				if err := cmp.Or(err, background.Sleep(ctx, time.Second/2)); err != nil {
					return err
				}
				highest[i] = max(highest[i], value)
			}
		}
		table.Add(third, highest[0], highest[1])
	}
	return nil
}

// onBaselines writes to PostGIS's points and its latest positions, and keeps the free vehicles in Redis.
func (p pace) onBaselines(ctx context.Context, r *rig.Rig) (paceResult, error) {
	db, err := postgis.Start(ctx, r)
	if err != nil {
		return paceResult{}, err
	}
	points, pointsErr := db.Create(ctx, "pace", 0)
	latest, latestErr := db.CreateLatest(ctx)
	dir, dirErr := os.MkdirTemp(r.Scratch, "redis")
	if err := cmp.Or(pointsErr, latestErr, dirErr, points.IndexLeast(ctx)); err != nil {
		return paceResult{}, err
	}
	server, err := localservice.StartRedis(ctx, dir)
	if err != nil {
		return paceResult{}, err
	}
	defer server.Kill()
	cache := redis.NewClient(&redis.Options{Addr: server.Address})
	defer cache.Close()
	count := func(batch *schema.Batch, err error) (int, error) {
		if err != nil {
			return 0, err
		}
		return batch.Len(), nil
	}
	return p.run(ctx, paceSide{
		processes: []string{db.Home},
		write: func(ctx context.Context, batch *schema.Batch) error {
			return cmp.Or(points.Write(ctx, batch), latest.Write(ctx, batch), keepFree(ctx, cache, batch))
		},
		questions: []paceQuestion{
			func(ctx context.Context, of schema.Point) (int, error) {
				return count(points.ReadTrack(ctx, of.ID, time.Now().Add(-lastMinutes), time.Now()))
			},
			func(ctx context.Context, of schema.Point) (int, error) { return count(latest.Read(ctx, of.ID)) },
			func(ctx context.Context, of schema.Point) (int, error) {
				return count(latest.NearestFree(ctx, schema.Place{Lon: of.Lon, Lat: of.Lat}))
			},
			func(ctx context.Context, of schema.Point) (int, error) { return nearestInRedis(ctx, cache, of) },
		},
	})
}

func keepFree(ctx context.Context, cache *redis.Client, batch *schema.Batch) error {
	pipe := cache.Pipeline()
	for p := range batch.All() {
		if occupied, _ := p.Attrs.Get("occupied"); occupied.String() == "1" {
			pipe.ZRem(ctx, "free", p.ID)
		} else {
			pipe.GeoAdd(ctx, "free", &redis.GeoLocation{Name: p.ID, Longitude: p.Lon, Latitude: p.Lat})
		}
	}
	_, err := pipe.Exec(ctx)
	return err
}

// nearestInRedis widens its circle until that holds ten, since GEOSEARCH sorts all that is inside.
func nearestInRedis(ctx context.Context, cache *redis.Client, to schema.Point) (int, error) {
	query := redis.GeoSearchQuery{
		Longitude: to.Lon, Latitude: to.Lat, Radius: 500, RadiusUnit: "m", Sort: "ASC", Count: 10,
	}
	for ; ; query.Radius *= 4 {
		ids, err := cache.GeoSearch(ctx, "free", &query).Result()
		if err != nil || len(ids) == query.Count || query.Radius > 30_000 {
			return len(ids), err
		}
	}
}
