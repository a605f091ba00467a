package schema

import "sync"

// parallelPoints is the size from which work repays waking a second core.
const parallelPoints = 16_000

// inHalves does work on the points from 0 to n: whole if they are few, and else as halves 0 and 1, side by side.
func inHalves(n int, work func(half, from, to int)) {
	if n < parallelPoints {
		work(0, 0, n)
		return
	}
	var second sync.WaitGroup
	second.Go(func() { work(1, n/2, n) })
	work(0, 0, n/2)
	second.Wait()
}
