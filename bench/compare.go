package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/odograph/odograph/bench/postgis"
	"github.com/odograph/odograph/bench/rig"
	"github.com/odograph/odograph/bench/rowperpoint"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/internal/kv/hbase"
	"github.com/odograph/odograph/schema"
)

// comparison sets Odograph on HBase beside row per point and PostGIS.
type comparison struct {
	rig   *rig.Rig
	hbase *rig.HBase
	store kv.Store
	// The Odograph servers pack only when told to, so that each step can be timed.
	odograph, embedded, rowPerPoint *rig.Server
	postgis                         *postgis.Database
	ratios, details                 *rig.Table
	writesOnly                      bool
}

func newCompareCommand(r *rig.Rig) *cobra.Command {
	cmd := &cobra.Command{
		Use: "bench", Short: "Compare Odograph on HBase with a row per point and with PostGIS", Args: cobra.NoArgs,
	}
	all := []string{"city", "crowded", "live", "fleet", "telemetry", "sparse"}
	parts := cmd.Flags().StringSlice("parts", all, "the parts to run")
	reports := cmd.Flags().Int("reports", 100, "how many points each vehicle sends in the fleet and telemetry parts")
	interval := cmd.Flags().Duration("sparse-interval", 3*time.Minute, "how often the sparse city's taxis report")
	writesOnly := cmd.Flags().Bool("writes-only", false, "in the live parts, leave out sizes and queries")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// Or this process's own garbage collections would be timed, on every side.
		defer debug.SetGCPercent(debug.SetGCPercent(300))
		ctx := cmd.Context()
		c, err := startComparison(ctx, r, *reports)
		if err != nil {
			return err
		}
		c.writesOnly = *writesOnly
		city, name := citySource(r)
		const title = "Odograph on HBase beside the baselines: %s, %d cores. Queries are warm medians in ms."
		c.ratios = rig.NewTable(fmt.Sprintf(title, name, runtime.NumCPU()),
			"", "Odograph", "row per point", "PostGIS", "advantage over row per point", "advantage over PostGIS")
		c.details = rig.NewTable("The same queries in more detail, in ms.",
			"", "points (median)", "p99", "p99, row per point", "p99, PostGIS", "as JSON", "not yet packed",
			"embedded store", "time stolen by the host")
		for _, part := range *parts {
			switch part {
			case "city":
				err = c.compareOn(ctx, "city", city, cityQuestions())
			case "crowded":
				err = c.compareOn(ctx, "crowded", crowdedSource(), crowdedQuestions())
			case "live":
				var traffic liveTraffic
				if traffic, err = cityTraffic(ctx, city); err == nil {
					err = c.compareLiveWrites(ctx, traffic)
				}
			case "fleet":
				err = c.compareLiveWrites(ctx, fleetTraffic("fleet", 20_000, 0, *reports))
			case "telemetry":
				err = c.compareLiveWrites(ctx, fleetTraffic("telemetry", 100_000, 6, *reports))
			case "sparse":
				err = c.compareSparse(ctx, *interval)
			default:
				err = fmt.Errorf("--parts: %q is not one of %s", part, strings.Join(all, ", "))
			}
			if err != nil {
				return err
			}
		}
		c.ratios.Print()
		c.details.Print()
		return nil
	}
	return cmd
}

func startComparison(ctx context.Context, r *rig.Rig, reports int) (_ *comparison, err error) {
	c := &comparison{rig: r}
	if c.postgis, err = postgis.Start(ctx, r); err != nil {
		return nil, err
	}
	if c.hbase, err = r.HBase(ctx); err != nil {
		return nil, err
	}
	if c.store, err = hbase.Open(ctx, c.hbase.URL); err != nil {
		return nil, err
	}
	r.Defer(c.store.Close)
	var errs [3]error
	c.odograph, errs[0] = r.StartServer(ctx, c.hbase.URL, "--pack=false")
	c.embedded, errs[1] = r.StartServer(ctx, r.EmbeddedStore(), "--pack=false")
	c.rowPerPoint, errs[2] = startBaselineServer(ctx, r, c.hbase.URL)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return c, c.warmUp(ctx, reports)
}

// pointTables names the two tables of points of a server's dataset.
func pointTables(server *rig.Server, dataset string) []kv.TableName {
	namespace := format.TenantNamespace(server.Namespace, schema.DefaultName, 1)
	tables := format.DefaultLayout().Tables(dataset, 1)
	return []kv.TableName{{Namespace: namespace, Name: tables.Track.Name}, {Namespace: namespace, Name: tables.Geo.Name}}
}

func (c *comparison) baselineTables(dataset string) rowperpoint.Tables {
	return rowperpoint.Open(c.store, c.rowPerPoint.Namespace, dataset)
}

// addRatios adds a row of measurements in the order Odograph, row per point, PostGIS.
func (c *comparison) addRatios(name string, measured [3]float64, moreIsBetter bool, goals [2]float64) {
	cells := []any{name, measured[0], measured[1], measured[2]}
	for i, goal := range goals {
		ratio := measured[i+1] / measured[0]
		if moreIsBetter {
			ratio = 1 / ratio
		}
		if goal == 0 {
			cells = append(cells, ratio)
		} else {
			cells = append(cells, rig.AtLeast(ratio, goal))
		}
	}
	c.ratios.Add(cells...)
	rig.Progress("%s: %.4g", name, measured)
}
