package server

import (
	"cmp"
	"context"

	"github.com/odograph/odograph/internal/api"
	"github.com/odograph/odograph/internal/export"
	"github.com/odograph/odograph/internal/export/output"
	"github.com/odograph/odograph/internal/objects"
)

// ExportsConfig sets up exports.
type ExportsConfig struct {
	// Spark is the job's jar, and HBase as the job reaches it: by default, as the server does.
	Spark export.Spark
}

type exportsPart struct {
	publisher *output.Publisher
	exports   *export.Service
}

func (s *Server) addExports(context.Context) error {
	spark := s.config.Exports.Spark
	spark.Jar = cmp.Or(spark.Jar, export.JarName)
	if cluster, ok := s.backend.(interface{ Quorum() (hosts, znode string) }); ok && spark.Store == "" {
		hosts, znode := cluster.Quorum()
		spark.Store = "hbase://" + hosts + znode
	}
	s.publisher = output.NewPublisher(new(objects.Store), s.catalog.Entries(), s.config.Now)
	s.exports = export.NewService(&export.Job{Catalog: s.catalog, Tracks: s.tracks, Orders: s.Orders, Publisher: s.publisher, Spark: spark}, s.jobs)
	s.routes = append(s.routes, api.ExportRoutes(s.exports)...)
	return nil
}
