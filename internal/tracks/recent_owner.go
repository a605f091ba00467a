package tracks

import (
	"context"
	"time"

	"github.com/odograph/odograph/internal/background"
	"github.com/odograph/odograph/internal/format"
)

// A server that alone writes a busy dataset makes itself the owner of the next inbox. Each write that it gets in then
// proves that the inbox was not sealed, and so for a moment it knows of all writes without asking the store. Any other
// server seals the inbox, waits that moment out, and opens one that has no owner. Each measures only a length of time,
// by its own clock.
const (
	// ownedCells is how many writes to an inbox, all its own, earn a server the next.
	ownedCells = 200
	// ownerTrust is how long a write vouches for the inbox, from before it was sent.
	ownerTrust = 100 * time.Millisecond
	// ownerPatience is how long the others wait.
	ownerPatience = ownerTrust * 3 / 2
)

// nextOwner returns the owner for the inbox after one that has just been listed.
func (r recent) nextOwner(last *inboxView) string {
	if _, written := last.pen.state(); written.cells >= max(ownedCells, last.load().cells) {
		return r.self
	}
	return ""
}

func (r recent) mayWrite(inbox format.Inbox) bool { return inbox.Owner == "" || inbox.Owner == r.self }

// disown returns once no server trusts an inbox to hold every write.
func (r recent) disown(ctx context.Context, inbox format.Inbox) error {
	if inbox.Owner == r.self {
		r.viewOf(inbox).pen.retire()
		return nil
	}
	// The owner may turn a page meanwhile.
	if err := persist(func() error { return r.seal(ctx, inbox) }); err != nil {
		return err
	}
	return background.Sleep(ctx, ownerPatience)
}

func (p *pen) vouch(sent time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sent.After(p.vouched) {
		p.vouched = sent
	}
}

func (p *pen) retire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retired = true
}

// isTrusted says that the inbox is still the open one, and that its view has every write to it. It asks the wall clock
// too, since the monotonic one stands still while a machine is suspended.
func (p *pen) isTrusted() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	return !p.retired && now.Sub(p.vouched) < ownerTrust && now.Round(0).Sub(p.vouched) < ownerTrust
}
