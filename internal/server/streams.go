package server

import "context"

// StreamsConfig sets up Kafka and device protocols.
type StreamsConfig struct{}

type streamsPart struct{}

func (s *Server) addStreams(context.Context) error { return nil }
