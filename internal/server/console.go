package server

import (
	"context"

	"github.com/odograph/odograph/internal/api"
	"github.com/odograph/odograph/internal/console"
)

// ConsoleConfig sets up the web console.
type ConsoleConfig = console.Config

func (s *Server) addConsole(context.Context) error {
	pages, err := console.New(console.Files(), s.config.Console)
	if err != nil {
		return err
	}
	s.routes = append(s.routes, api.PageRoutes(pages, "/", console.Prefix+"{file...}")...)
	return nil
}
