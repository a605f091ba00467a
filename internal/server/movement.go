package server

import (
	"context"

	"github.com/odograph/odograph/internal/api"
	"github.com/odograph/odograph/internal/movement"
)

func (s *Server) addMovement(context.Context) error {
	s.routes = append(s.routes, api.MovementRoutes(movement.New(s.tracks, s.config.Now))...)
	return nil
}
