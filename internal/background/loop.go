// Package background holds what all background work shares: a loop that repeats a step, a lease that keeps servers
// from doing the same work, and a scan that deletes the rows it finds.
//
// A lease only saves double work. Clocks differ and processes pause, so every step must be safe to run on two servers
// at once. The package knows nothing of what the work does, or of how it is queued.
package background

import (
	"context"
	"log/slog"
	"time"
)

// logInterval keeps an outage from filling the log.
const logInterval = time.Minute

// Loop repeats a step until its context ends. A step that fails is logged and tried again.
type Loop struct {
	// Name says in the log what failed, such as "pack points".
	Name string
	Log  *slog.Logger
	// Wake, if set, cuts a pause short, except the pause after a failure.
	Wake Signal
	// Failures, if set, counts the steps that failed. A Prometheus counter fits.
	Failures interface{ Inc() }
}

// Run calls step at once, and again after each pause.
func (l Loop) Run(ctx context.Context, pause time.Duration, step func(context.Context) error) {
	l.RunPaced(ctx, func(ctx context.Context) (time.Duration, error) { return pause, step(ctx) })
}

// RunPaced is Run for a step that chooses the pause after it, also when it fails. With a pause of zero,
// the next step follows at once.
func (l Loop) RunPaced(ctx context.Context, step func(context.Context) (pause time.Duration, err error)) {
	var logged time.Time
	for ctx.Err() == nil {
		pause, err := step(ctx)
		wake := l.Wake
		if err != nil && ctx.Err() == nil {
			wake = nil
			if l.Failures != nil {
				l.Failures.Inc()
			}
			if time.Since(logged) >= logInterval {
				l.Log.Warn("background work failed, and will be tried again", "work", l.Name, "error", err)
				logged = time.Now()
			}
		}
		select {
		case <-time.After(onBeat(pause)):
		case <-wake:
		case <-ctx.Done():
		}
	}
}

// onBeat lets a pause of whole beats end on the nearest beat of the clock. A server has a dozen loops that poll the
// store, and waking a sleeping core costs more than a poll does.
func onBeat(pause time.Duration) time.Duration {
	const beat = 250 * time.Millisecond
	if pause == 0 || pause%beat != 0 {
		return pause
	}
	now := time.Now()
	return now.Add(pause).Round(min(pause, time.Second)).Sub(now)
}

// Signal wakes a Loop. One that is sent during a step ends the pause after that step.
type Signal chan struct{}

// NewSignal returns a Signal for one Loop.
func NewSignal() Signal { return make(Signal, 1) }

// Send never blocks. Signals that the loop has not yet seen count as one.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Sleep waits for a duration, or returns the context's error if that ends first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
