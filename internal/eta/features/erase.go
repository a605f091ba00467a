package features

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/kv"
)

// eraseRejoinWait is long enough for the orders themselves to have been erased.
const eraseRejoinWait = 5 * time.Second

// Erase deletes the trips of orders that are about to be erased. After an error, call it again.
func (s *Store) Erase(ctx context.Context, tenant catalog.Tenant, orderIDs []string) error {
	if _, found, err := s.settings(ctx, tenant); !found || err != nil {
		return err
	}
	t, err := s.tables(ctx, tenant)
	if err != nil {
		return err
	}
	// A join that is under way may write a trip back. The next one finds no order, and removes it.
	if err := enqueue(ctx, t.queue, s.now().Add(eraseRejoinWait), entriesOf(orderIDs, len(rejoinWaits()))...); err != nil {
		return err
	}
	for some := range slices.Chunk(orderIDs, batchOrders) {
		standing, err := t.readClaims(ctx, some)
		if err == nil {
			err = t.retract(ctx, slices.Concat(slices.Collect(maps.Values(standing))...))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Expire deletes the trips that departed below the floor of the tenant's orders. Readers pass over them already.
func (s *Store) Expire(ctx context.Context, tenant catalog.Tenant) error {
	if _, found, err := s.settings(ctx, tenant); !found || err != nil || tenant.OrdersFloor == 0 {
		return err
	}
	t, err := s.tables(ctx, tenant)
	if err != nil {
		return err
	}
	var old []claim
	for row, err := range t.claims.Scan(ctx, kv.Scan{Ranges: []kv.Range{{}}}) {
		var claims []claim
		if err == nil {
			claims, err = claimsIn(row)
		}
		old = append(old, slices.DeleteFunc(claims, func(c claim) bool { return c.depart >= tenant.OrdersFloor })...)
		if err == nil && len(old) >= batchOrders {
			old, err = nil, t.retract(ctx, old)
		}
		if err != nil {
			return err
		}
	}
	return t.retract(ctx, old)
}
