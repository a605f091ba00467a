package tracks

import (
	"testing"
	"time"
)

func TestAWindowGrowsToFillItsPageWithinThePatience(t *testing.T) {
	for _, c := range []struct {
		name         string
		got, missing int64
		took         time.Duration
		want         float64
	}{
		{"a fifth of the page", 200, 800, time.Millisecond, 5},
		{"nothing, for a small page", 0, 1000, 0, 32},
		{"nothing, for a large page", 0, 100_000, time.Millisecond, 100},
		{"nothing, from a crowd that a filter turned away", 0, 100_000, 5 * time.Second, 2},
		{"nothing, in twice the patience", 0, 100_000, 20 * time.Second, 0.5},
	} {
		if growth := growthAfter(c.got, c.missing, c.took); growth != c.want {
			t.Errorf("after %s, the window grew %v times, not %v", c.name, growth, c.want)
		}
	}
}
