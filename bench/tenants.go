package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/odograph/odograph/bench/rig"
	"github.com/odograph/odograph/client"
	"github.com/odograph/odograph/internal/sim"
	"github.com/odograph/odograph/schema"
)

const (
	floodConnections = 64
	// Calm and flood take turns, so that a slow spell of the machine falls on both.
	neighbourRounds = 3
	neighbourPause  = 2 * time.Millisecond
	neighbourCabs   = 200
	// The flooder's limits are those of a city of 20,000 cabs and a few analysts.
	floodWriteRate, floodReadRate, floodRequestRate = 2000, 200_000, 100
)

func tenantsScenarios(r *rig.Rig) []*cobra.Command {
	cmd := &cobra.Command{Use: "neighbour", Short: "Measure what a tenant that floods the service does to a quiet one, on both stores", Args: cobra.NoArgs}
	turn := cmd.Flags().Duration("turn", 3*time.Second, "how long each spell of calm or flood lasts")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return onBothStores(cmd.Context(), r, func(name string, newStore func() string) error {
			return measureNeighbour(cmd.Context(), r, name, newStore(), *turn)
		})
	}
	return []*cobra.Command{cmd}
}

func measureNeighbour(ctx context.Context, r *rig.Rig, name, store string, turn time.Duration) error {
	operatorKey := rand.Text()
	server, err := r.StartServer(ctx, store, "--operator-key", operatorKey)
	if err != nil {
		return err
	}
	defer server.Stop()
	operator := server.Client.With(client.WithKey(operatorKey))
	quietKey, quietErr := loadedTenant(ctx, operator, "quiet")
	noisyKey, noisyErr := loadedTenant(ctx, operator, "noisy")
	if err := cmp.Or(quietErr, noisyErr); err != nil {
		return err
	}
	quiet, noisy := operator.With(client.WithKey(quietKey)), newFlood(server.URL, noisyKey)
	if err := lookUpTracks(ctx, quiet, turn, new(rig.Timings)); err != nil { // to warm up
		return err
	}

	table := rig.NewTable(fmt.Sprintf("A quiet tenant's track lookups while another floods from %d connections and ignores Retry-After, on %s.", floodConnections, name),
		"the flooder", "served", "refused", "p50 calm, ms", "p50 flood, ms", "p99 calm, ms", "p99 flood, ms", "p99 ratio")
	measure := func(label string, rounds int, ratio func(float64) string) error {
		var calm, flooded rig.Timings
		noisy.served.Store(0)
		noisy.refused.Store(0)
		for range rounds {
			err := lookUpTracks(ctx, quiet, turn, &calm)
			if err := cmp.Or(err, noisy.during(ctx, func() error { return lookUpTracks(ctx, quiet, turn, &flooded) })); err != nil {
				return err
			}
		}
		table.Add(label, noisy.served.Load(), noisy.refused.Load(), calm.Median(), flooded.Median(),
			calm.Percentile(99), flooded.Percentile(99), ratio(flooded.Percentile(99)/calm.Percentile(99)))
		return nil
	}
	limit := func(writes, reads, requests, atOnce int64) error {
		_, err := operator.ChangeTenant(ctx, "noisy", schema.TenantChange{Limits: schema.LimitsChange{
			WriteRecordsPerSecond: &writes, ReadBytesPerSecond: &reads, RequestsPerSecond: &requests, ConcurrentRequests: &atOnce,
		}})
		return err
	}
	atOnce := int64(max(runtime.NumCPU()/2, 1))
	if err := limit(floodWriteRate, floodReadRate, floodRequestRate, atOnce); err != nil {
		return err
	}
	label := fmt.Sprintf("limited to %d records, %d kB and %d requests a second, %d at once", floodWriteRate, floodReadRate/1000, floodRequestRate, atOnce)
	if err := cmp.Or(measure(label, neighbourRounds, func(ratio float64) string { return rig.AtMost(ratio, 2) }), limit(0, 0, 0, 0)); err != nil {
		return err
	}
	if err := measure("without limits", 1, rig.Number); err != nil {
		return err
	}
	table.Print()
	return nil
}

// loadedTenant creates a tenant with some hours of a city, and returns its key.
func loadedTenant(ctx context.Context, operator *client.Client, name string) (string, error) {
	if _, err := operator.CreateTenant(ctx, name, schema.TenantChange{}); err != nil {
		return "", err
	}
	key, err := operator.IssueKey(ctx, name, "admin", "")
	if err != nil {
		return "", err
	}
	c := operator.With(client.WithKey(key.Secret))
	return key.Secret, cmp.Or(simulated(sim.Options{Vehicles: neighbourCabs}, 3*time.Hour)(ctx, c.WriteBatch), pack(ctx, c))
}

func lookUpTracks(ctx context.Context, c *client.Client, length time.Duration, timings *rig.Timings) error {
	for i, end := 0, time.Now().Add(length); time.Now().Before(end); i++ {
		err := timings.Time(func() error {
			pages, err := allPages(c.TrackBatches(ctx, fmt.Sprint("cab-", 1+i%(neighbourCabs-1)), client.Query{}))
			if err == nil && pages[0].Len() == 0 {
				return errors.New("the quiet tenant's track is empty")
			}
			return err
		})
		if err != nil {
			return err
		}
		time.Sleep(neighbourPause)
	}
	return nil
}

// flood sends writes and city-wide scans as fast as they are answered. Its requests are made beforehand
// and its replies not parsed, so that the flooder's own work does not take the processors that it shares with the server.
type flood struct {
	url, key, points string
	http             *http.Client
	served, refused  atomic.Int64
}

func newFlood(url, key string) *flood {
	var lines strings.Builder
	batch := new(schema.Batch)
	sim.New(sim.Options{Vehicles: neighbourCabs, Name: "flood"}).Step(batch)
	for _, sample := range batch.Samples {
		p := batch.Point(sample)
		fmt.Fprintf(&lines, `{"id":%q,"time":%d,"lon":%v,"lat":%v}`+"\n", p.ID, sample.Time, p.Lon, p.Lat)
	}
	return &flood{url: url, key: key, points: lines.String(), http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: floodConnections}}}
}

func (f *flood) during(ctx context.Context, work func() error) error {
	var over atomic.Bool
	var senders errgroup.Group
	for i := range floodConnections {
		senders.Go(func() (err error) {
			for err == nil && !over.Load() {
				if i%2 == 0 {
					err = f.send(ctx, http.MethodPost, "/v1/points", f.points)
				} else {
					err = f.send(ctx, http.MethodGet, "/v1/points/scan?bbox=-180,-90,180,90&limit=2000", "")
				}
			}
			return err
		})
	}
	err := work()
	over.Store(true)
	return cmp.Or(err, senders.Wait())
}

func (f *flood) send(ctx context.Context, method, path, body string) error {
	request, err := http.NewRequestWithContext(ctx, method, f.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+f.key)
	request.Header.Set("Content-Type", "application/x-ndjson")
	response, err := f.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		f.served.Add(1)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		f.refused.Add(1)
	default:
		return fmt.Errorf("the flood's %s %s got %s", method, path, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
