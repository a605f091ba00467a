package server

import "context"

// HadoopConfig sets up Hadoop usage reports.
type HadoopConfig struct{}

type hadoopPart struct{}

func (s *Server) addHadoop(context.Context) error { return nil }
