package server

import "context"

// MovementConfig sets up questions about movement.
type MovementConfig struct{}

func (s *Server) addMovement(context.Context) error { return nil }
