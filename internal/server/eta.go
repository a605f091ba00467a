package server

import "context"

// ETAConfig sets up ETA models.
type ETAConfig struct{}

type etaPart struct{}

func (s *Server) addETA(context.Context) error { return nil }
