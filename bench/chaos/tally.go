package chaos

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/odograph/odograph/client"
)

// examples is how many findings of each offence are shown.
const examples = 3

// counts is what the traffic has done so far.
type counts struct {
	// writes counts attempts by outcome; pointWrites and orderWrites count the acknowledged ones.
	writes                   [3]int
	pointWrites, orderWrites int
	// reads counts the answers that were judged.
	reads, areaReads, failedReads int
}

// tally is safe for concurrent use.
type tally struct {
	mu       sync.Mutex
	counts   counts
	offences map[offence]int
	details  []string
}

func (t *tally) update(change func(*counts)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.counts)
}

func (t *tally) now() (c counts) {
	t.update(func(current *counts) { c = *current })
	return c
}

func (t *tally) add(findings ...finding) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.offences == nil {
		t.offences = map[offence]int{}
	}
	for _, f := range findings {
		if t.offences[f.offence]++; t.offences[f.offence] <= examples {
			t.details = append(t.details, fmt.Sprintf("  %s: %s", f.offence, f.detail))
		}
	}
}

// judgeError holds a server to telling its callers that a fault will pass.
func (t *tally) judgeError(err error) {
	if reply, ok := errors.AsType[*client.Error](err); ok && reply.RetryAfter == 0 {
		t.add(finding{unexplained, err.Error()})
	}
}

// verdict is nil if no promise was broken.
func (t *tally) verdict() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.offences) == 0 {
		return nil
	}
	var summary []string
	for _, o := range slices.Sorted(maps.Keys(t.offences)) {
		summary = append(summary, fmt.Sprintf("%d %s", t.offences[o], o))
	}
	return fmt.Errorf("promises were broken: %s\n%s", strings.Join(summary, ", "), strings.Join(t.details, "\n"))
}
