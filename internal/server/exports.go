package server

import "context"

// ExportsConfig sets up exports.
type ExportsConfig struct{}

type exportsPart struct{}

func (s *Server) addExports(context.Context) error { return nil }
