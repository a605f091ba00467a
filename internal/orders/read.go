package orders

import (
	"context"
	"iter"
	"slices"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/fault"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/schema"
)

// MaxOrderBytes bounds the JSON of one order's events in a lookup: some 100,000 ordinary events.
// A write reads nothing, so it cannot enforce this.
const MaxOrderBytes = 16 << 20

// Order returns an order with its events.
func (s *Service) Order(ctx context.Context, tenant catalog.Tenant, id string) (schema.Order, error) {
	if err := checkID("order_id", id); err != nil {
		return schema.Order{}, err
	}
	events, err := s.cache.Events(ctx, tenant, id, func() ([]schema.OrderEvent, error) { return s.load(ctx, tenant, id) })
	if err != nil {
		return schema.Order{}, err
	}
	// The floor may have risen since the cache was filled.
	if old := slices.IndexFunc(events, func(e schema.OrderEvent) bool { return schema.Millis(e.Time) < tenant.OrdersFloor }); old >= 0 {
		events = events[:old]
	}
	if len(events) == 0 {
		return schema.Order{}, fault.New(fault.NotFound, "there is no order %q", id)
	}
	return schema.NewOrder(events), nil
}

func (s *Service) load(ctx context.Context, tenant catalog.Tenant, id string) ([]schema.OrderEvent, error) {
	status, _, err := s.tables(ctx, tenant)
	if err != nil {
		return nil, err
	}
	var events []schema.OrderEvent
	size := 0
	for event, err := range eventsOf(ctx, status, []string{id}, kept(tenant)) {
		if err != nil {
			return nil, err
		}
		if size += event.size; size > MaxOrderBytes {
			return nil, fault.New(fault.Unanswerable, "order %q has more than %d MB of events, which only an export can return", id, MaxOrderBytes>>20)
		}
		events = append(events, event.OrderEvent)
	}
	return events, nil
}

// Orders returns those of many orders that exist, by id, from the store and never from the cache.
// An order past MaxOrderBytes has its full state, but only its newest events.
func (s *Service) Orders(ctx context.Context, tenant catalog.Tenant, ids []string) (map[string]schema.Order, error) {
	for _, id := range ids {
		if err := checkID("order_id", id); err != nil {
			return nil, err
		}
	}
	status, _, err := s.tables(ctx, tenant)
	if err != nil {
		return nil, err
	}
	found := make(map[string]schema.Order, len(ids))
	size := 0
	for event, err := range eventsOf(ctx, status, distinct(slices.Clone(ids)), kept(tenant)) {
		if err != nil {
			return nil, err
		}
		order, begun := found[event.OrderID]
		if !begun {
			size = 0
		}
		order.AddOlder(event.OrderEvent)
		if size += event.size; size <= MaxOrderBytes {
			order.Events = append(order.Events, event.OrderEvent)
		}
		found[event.OrderID] = order
	}
	return found, nil
}

// Events yields all of a tenant's events in a span. An order's events come together, newest first,
// and the orders in no useful order. It reads the whole table, whatever the span.
func (s *Service) Events(ctx context.Context, tenant catalog.Tenant, span schema.Interval) iter.Seq2[schema.OrderEvent, error] {
	return func(yield func(schema.OrderEvent, error) bool) {
		status, _, err := s.tables(ctx, tenant)
		if err != nil {
			yield(schema.OrderEvent{}, err)
			return
		}
		for event, err := range scanEvents(ctx, status, []kv.Range{{}}, span.Intersect(kept(tenant))) {
			if !yield(event.OrderEvent, err) {
				return
			}
		}
	}
}
