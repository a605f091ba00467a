package document

import (
	"context"
	"time"

	"github.com/odograph/odograph/internal/kv"
)

// LeaseTerm is short so that background work goes on within 5 s of its holder's death.
const LeaseTerm = 3 * time.Second

type lease struct {
	Holder string    `json:"holder"`
	Until  time.Time `json:"until"`
}

// Lease takes or renews the lease at key for LeaseTerm, and says whether holder has it.
// Clocks differ and processes pause, so a lease saves double work and never guards data.
func Lease(ctx context.Context, table kv.Table, key []byte, holder string, now time.Time) (bool, error) {
	current, err := Update(ctx, table, key, func(l *lease, _ bool) error {
		left := l.Until.Sub(now)
		heldByOther := l.Holder != holder && left > 0 && left <= 2*LeaseTerm
		if heldByOther || l.Holder == holder && left > LeaseTerm*2/3 {
			return ErrUnchanged
		}
		*l = lease{Holder: holder, Until: now.Add(LeaseTerm)}
		return nil
	})
	return err == nil && current.Holder == holder, err
}
