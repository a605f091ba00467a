package orders

import (
	"context"
	"iter"
	"slices"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/schema"
)

// EventsOf is Events for some orders only, however many events they have. With no ids it yields those of all.
func (s *Service) EventsOf(ctx context.Context, tenant catalog.Tenant, ids []string, span schema.Interval) iter.Seq2[schema.OrderEvent, error] {
	if len(ids) == 0 {
		return s.Events(ctx, tenant, span)
	}
	return func(yield func(schema.OrderEvent, error) bool) {
		status, _, err := s.tables(ctx, tenant)
		if err != nil {
			yield(schema.OrderEvent{}, err)
			return
		}
		for event, err := range eventsOf(ctx, status, distinct(slices.Clone(ids)), span.Intersect(kept(tenant))) {
			if !yield(event.OrderEvent, err) {
				return
			}
		}
	}
}
