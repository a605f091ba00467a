package chores_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/odograph/odograph/internal/document"
	"github.com/odograph/odograph/internal/tenant/chores"
	"github.com/odograph/odograph/internal/tenant/tenanttest"
)

func TestEachIsDoneOnceAPeriodByOneServer(t *testing.T) {
	site := tenanttest.New(t)
	first, second := chores.NewRota(site.Catalog.Entries(), site.Now), chores.NewRota(site.Catalog.Entries(), site.Now)
	expect := func(when string, rota *chores.Rota, outcome error, want bool) {
		t.Helper()
		ran := false
		err := rota.Each(t.Context(), "chore", time.Hour, func(context.Context) error { ran = true; return outcome })
		if ran != want || !errors.Is(err, outcome) {
			t.Errorf("%s: ran %v, %v", when, ran, err)
		}
	}
	expect("at first", first, errors.New("cut short"), true)
	expect("under the other's lease", second, nil, false)
	site.Pass(document.LeaseTerm)
	expect("once that has ended", second, nil, true)
	site.Pass(time.Minute)
	expect("in the same period", first, nil, false)
	site.Pass(time.Hour)
	expect("in the next", first, nil, true)
}
