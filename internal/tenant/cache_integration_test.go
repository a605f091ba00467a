//go:build integration

package tenant_test

import (
	"testing"

	"github.com/odograph/odograph/internal/localservice"
	"github.com/odograph/odograph/internal/server"
	"github.com/odograph/odograph/internal/tenant/tenanttest"
)

// withOrderCache puts a real Redis in front of the orders.
func withOrderCache(t *testing.T) func(*server.Config) {
	redis, err := localservice.StartRedis(t.Context(), t.TempDir())
	tenanttest.Check(t, err)
	t.Cleanup(redis.Kill)
	return func(config *server.Config) { config.Orders.Redis.URL = "redis://" + redis.Address }
}
