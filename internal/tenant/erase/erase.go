// Package erase removes one vehicle's or person's records from everywhere in a tenant.
//
// Each capability knows how to remove its own so that they stay gone; this package knows which to ask.
// What is derived from orders goes with them, through orders.Service.BeforeErase.
package erase

import (
	"context"
	"errors"
	"slices"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/fault"
	"github.com/odograph/odograph/internal/orders"
	"github.com/odograph/odograph/internal/tracks"
	"github.com/odograph/odograph/schema"
)

// What an id can be taken for.
const (
	asTrack     = "track"
	asPassenger = "passenger"
	asDriver    = "driver"
	asOrder     = "order"
)

// Service is safe for concurrent use.
type Service struct {
	Catalog *catalog.Catalog
	Tracks  *tracks.Service
	Orders  *orders.Service
}

// Check refuses a bad erasure, and returns a good one with its defaults filled in.
// An order is erased by its own id only when that is asked for, as order 7 is seldom driver 7's.
func Check(e schema.Erasure) (schema.Erasure, error) {
	if err := schema.CheckID("id", e.ID); err != nil {
		return e, err
	}
	if len(e.As) == 0 && e.Dataset != "" {
		e.As = []string{asTrack} // Orders are in no dataset, so naming one must not reach them unasked.
	} else if len(e.As) == 0 {
		e.As = []string{asTrack, asPassenger, asDriver}
	}
	for _, as := range e.As {
		if !slices.Contains([]string{asTrack, asPassenger, asDriver, asOrder}, as) {
			return e, fault.New(fault.Invalid, "as: %.40q must be track, passenger, driver or order", as)
		}
	}
	e.As = slices.Compact(slices.Sorted(slices.Values(e.As)))
	if schema.Between(e.From, e.To).Empty() {
		return e, fault.New(fault.Invalid, "to: must be after from, or nothing would be erased")
	}
	return e, nil
}

// Erase carries out an erasure that Check returned. After an error, call it again.
func (s Service) Erase(ctx context.Context, tenant catalog.Tenant, e schema.Erasure) ([]schema.Erased, error) {
	span, erased := schema.Between(e.From, e.To), []schema.Erased{}
	if slices.Contains(e.As, asTrack) {
		names, err := s.datasetNames(ctx, tenant, e.Dataset)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			err := s.Catalog.WithDataset(ctx, tenant, name, false, func(dataset catalog.Dataset) error {
				points, err := s.Tracks.Erase(ctx, dataset, e.ID, span)
				if err == nil {
					erased = append(erased, schema.Erased{As: asTrack, Dataset: name, Records: points})
				}
				return err
			})
			if droppedMeanwhile := errors.Is(err, catalog.ErrNoDataset) && e.Dataset == ""; err != nil && !droppedMeanwhile {
				return nil, err
			}
		}
	}
	for _, as := range e.As {
		var removed []string
		var err error
		switch as {
		case asTrack:
			continue
		case asOrder:
			removed, err = s.Orders.EraseOrder(ctx, tenant, e.ID, span)
		case asPassenger:
			removed, err = s.Orders.ErasePerson(ctx, tenant, orders.Person{Role: schema.Passenger, ID: e.ID}, span)
		case asDriver:
			removed, err = s.Orders.ErasePerson(ctx, tenant, orders.Person{Role: schema.Driver, ID: e.ID}, span)
		}
		if err != nil {
			return nil, err
		}
		erased = append(erased, schema.Erased{As: as, Records: len(removed)})
	}
	return erased, nil
}

func (s Service) datasetNames(ctx context.Context, tenant catalog.Tenant, only string) (names []string, err error) {
	if only != "" {
		return []string{only}, nil
	}
	datasets, err := s.Catalog.Datasets(ctx, tenant)
	for _, dataset := range datasets {
		names = append(names, dataset.Name)
	}
	return names, err
}
