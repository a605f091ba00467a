package schema

import "slices"

// columnSource is a column of a block's points that need not be in memory whole.
type columnSource struct {
	// low and high bound the values. They are needed only for a long column.
	low, high int64
	// fill sets values to those of some samples.
	fill func(values []int64, samples []Sample)
}

// columnEncoder keeps its working memory from one column to the next. The zero value is ready for use.
type columnEncoder struct{ values []int64 }

func (e *columnEncoder) scratch(n int) []int64 {
	e.values = slices.Grow(e.values[:0], n)[:n]
	return e.values
}

// append writes a column of samples. One longer than a stored block's is planned from its first piece and
// written piece by piece, within the processor's cache, unless a later piece does not fit the plan.
func (e *columnEncoder) append(dst []byte, samples []Sample, source columnSource) []byte {
	if len(samples) > piecePoints {
		if whole, fits := e.appendPieces(dst, samples, source); fits {
			return whole
		}
	}
	values := e.scratch(len(samples))
	source.fill(values, samples)
	return appendColumn(dst, values)
}

func (e *columnEncoder) appendPieces(dst []byte, samples []Sample, source columnSource) (_ []byte, fits bool) {
	const plannedPoints = 512
	values := e.scratch(plannedPoints)
	source.fill(values, samples[:plannedPoints])
	_, _, rising := extent(values)
	plan := planColumn(values, source.low, source.high, rising)
	if dst = plan.appendHeader(dst); plan.mode == 0 {
		return dst, true
	}
	by, previous := newExactDivisor(plan.step), values[0]
	for piece := range slices.Chunk(samples, piecePoints/2) {
		values = e.scratch(len(piece))
		source.fill(values, piece)
		if !toSteps(values, source.low, by) || plan.mode == risingDeltas && (values[0] < previous || !slices.IsSorted(values)) {
			return nil, false
		}
		last := values[len(values)-1]
		dst, previous = plan.appendSteps(dst, values, previous), last
	}
	return dst, true
}

// toSteps turns values into steps above low, and says whether all were whole steps.
func toSteps(values []int64, low int64, step exactDivisor) bool {
	if low == 0 && step.inverse == 1 && step.twos == 0 {
		return true
	}
	var most uint64
	for i, value := range values {
		steps := step.divide(value - low)
		values[i], most = int64(steps), max(most, steps)
	}
	return most <= step.maxQuotient
}
