// Package tenanttest gives the tests of the tenant packages a catalog and a clock that they can move.
// It must never be imported outside tests.
package tenanttest

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/kv/kvtest"
	"github.com/odograph/odograph/internal/kv/storetest"
)

// Site is a store with one tenant, "acme", at noon UTC on 10 April 2030.
type Site struct {
	Store   *kvtest.Faulty
	Catalog *catalog.Catalog
	Acme    catalog.Tenant
	millis  atomic.Int64
}

// New opens a site that ends with the test.
func New(t testing.TB) *Site {
	t.Helper()
	store, prefix := storetest.Open(t)
	s := &Site{Store: kvtest.NewFaulty(store)}
	s.millis.Store(time.Date(2030, 4, 10, 12, 0, 0, 0, time.UTC).UnixMilli())
	var err error
	s.Catalog, err = catalog.Open(t.Context(), s.Store, prefix, s.Now)
	Check(t, err)
	s.Acme = s.AddTenant(t, "acme")
	return s
}

// AddTenant creates a tenant.
func (s *Site) AddTenant(t testing.TB, name string) catalog.Tenant {
	t.Helper()
	tenant, _, err := s.Catalog.CreateTenant(t.Context(), name)
	Check(t, err)
	return tenant
}

// Now reads the site's clock.
func (s *Site) Now() time.Time { return time.UnixMilli(s.millis.Load()).UTC() }

// Pass moves the clock.
func (s *Site) Pass(d time.Duration) { s.millis.Add(d.Milliseconds()) }

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
