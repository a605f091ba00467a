package server

import "context"

// TasksConfig sets up the trigger.
type TasksConfig struct{}

type tasksPart struct{}

func (s *Server) addTasks(context.Context) error { return nil }
