package server

import "context"

// OrdersConfig sets up orders.
type OrdersConfig struct{}

type ordersPart struct{}

func (s *Server) addOrders(context.Context) error { return nil }
