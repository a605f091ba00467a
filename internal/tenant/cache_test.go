//go:build !integration

package tenant_test

import (
	"testing"

	"github.com/odograph/odograph/internal/server"
)

// withOrderCache needs Redis, so it does nothing outside the integration tests.
func withOrderCache(*testing.T) func(*server.Config) { return func(*server.Config) {} }
