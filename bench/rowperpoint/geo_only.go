package rowperpoint

import (
	"context"

	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/schema"
)

// WriteGeo is Write for a scenario that reads only the geo table, in half the time.
func (t Tables) WriteGeo(ctx context.Context, batch *schema.Batch) error {
	t.store = skippingStore{t.store, t.Track}
	return t.Write(ctx, batch)
}

// skippingStore drops the puts to one table.
type skippingStore struct {
	kv.Store
	skipped kv.TableName
}

func (s skippingStore) Table(name kv.TableName) kv.Table {
	if name == s.skipped {
		return skippedTable{s.Store.Table(name)}
	}
	return s.Store.Table(name)
}

type skippedTable struct{ kv.Table }

func (skippedTable) Put(context.Context, ...kv.Row) error { return nil }
