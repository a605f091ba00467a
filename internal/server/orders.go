package server

import (
	"context"

	"github.com/odograph/odograph/internal/api"
	"github.com/odograph/odograph/internal/ordercache"
	"github.com/odograph/odograph/internal/orders"
)

// OrdersConfig sets up orders.
type OrdersConfig struct {
	// ClosingStatuses is as in orders.Config.
	ClosingStatuses []string
	// Redis turns the cache on if it has a URL.
	Redis ordercache.Config
}

type ordersPart struct {
	Orders *orders.Service
}

func (s *Server) addOrders(context.Context) error {
	config := orders.Config{ClosingStatuses: s.config.Orders.ClosingStatuses}
	if s.config.Orders.Redis.URL != "" {
		cache, err := ordercache.Open(s.config.Orders.Redis, s.config.Now, s.config.Log, s.registry)
		if err != nil {
			return err
		}
		config.Cache, s.closers = cache, append(s.closers, cache.Close)
	}
	s.Orders = orders.New(s.catalog, s.config.Now, config)
	s.routes = append(s.routes, api.OrderRoutes(s.Orders, s.tracks)...)
	return nil
}
