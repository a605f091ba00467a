package pebble

import (
	"context"
	"testing"

	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/internal/kv/kvtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	store, err := Open(t.TempDir())
	must(t, err)
	defer func() { must(t, store.Close()) }()
	kvtest.Run(t, kvtest.Subject{Store: store, Namespace: "ns", Disturb: func(ctx context.Context, table kv.TableName, _ []byte) error {
		return store.Compact(ctx, table)
	}})
}
