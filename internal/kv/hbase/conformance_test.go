//go:build integration

package hbase_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/internal/kv/hbase"
	"github.com/odograph/odograph/internal/kv/kvtest"
	"github.com/odograph/odograph/internal/kv/storetest"
)

func TestConformance(t *testing.T) {
	store, namespace := storetest.OpenWithAllSplits(t)
	cluster := store.(*hbase.Store)
	kvtest.Run(t, kvtest.Subject{Store: store, Namespace: namespace,
		Disturb: func(ctx context.Context, table kv.TableName, key []byte) error {
			// The move comes first: a new region compacts at once, and closing it would wait for that.
			return errors.Join(cluster.MoveRegion(ctx, table, key), cluster.SplitRegion(ctx, table, key))
		}})
}

func TestATableCanStartWithOneRegionForEachServer(t *testing.T) {
	store, namespace := storetest.OpenWithAllSplits(t)
	cluster, name := store.(*hbase.Store), kv.TableName{Namespace: namespace, Name: "t"}
	groups, groupsErr := cluster.ServerGroups(t.Context())
	err := store.CreateTable(t.Context(), kv.TableSpec{TableName: name, Splits: format.SaltSplits(8), OnePerServer: true})
	regions, regionsErr := cluster.Regions(t.Context(), name)
	if err := errors.Join(groupsErr, err, regionsErr); err != nil {
		t.Fatal(err)
	}
	if servers := len(slices.Concat(slices.Collect(maps.Values(groups))...)); regions != servers {
		t.Errorf("%d regions on %d servers", regions, servers)
	}
}
