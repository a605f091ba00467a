package server

import "context"

// FunnelsConfig sets up funnels.
type FunnelsConfig struct{}

type funnelsPart struct{}

func (s *Server) addFunnels(context.Context) error { return nil }
