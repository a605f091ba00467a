package server

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/odograph/odograph/internal/api"
	"github.com/odograph/odograph/internal/funnel"
)

// FunnelsConfig sets up funnels.
type FunnelsConfig struct {
	// SkipOrders leaves the order events that this server takes out of the orders funnel.
	SkipOrders bool
}

type funnelsPart struct{ funnels *funnel.Service }

func (s *Server) addFunnels(context.Context) error {
	s.funnels = funnel.New(s.catalog, s.config.Now)
	if !s.config.Funnels.SkipOrders {
		s.Orders.Observe(s.funnels.Observe)
	}
	s.routes = append(s.routes, api.FunnelRoutes(s.funnels)...)
	s.workers = append(s.workers, func(ctx context.Context) { s.funnels.Run(ctx, s.config.Log) })
	return s.registry.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "odograph_funnel_lag_seconds", Help: "How long the oldest report of any funnel has waited to be counted.",
	}, func() float64 { return s.funnels.Lag().Seconds() }))
}
