package server

import "context"

// ConsoleConfig sets up the web console.
type ConsoleConfig struct{}

func (s *Server) addConsole(context.Context) error { return nil }
