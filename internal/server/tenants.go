package server

import "context"

// TenantsConfig sets up keys, limits and bills.
type TenantsConfig struct{}

type tenantsPart struct{}

func (s *Server) addTenants(context.Context) error { return nil }
