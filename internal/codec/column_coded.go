package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// The modes of a coded column, which only a stored block may have. Each value is predicted, and what is written is the
// residual: how far off the prediction was.
const (
	// codedDeltas predicts the value before plus a usual delta, which suits times and slow readings.
	codedDeltas = 66
	// codedTrend predicts the value before plus the delta before, which suits a vehicle that reports often.
	codedTrend = 67
)

const (
	// minCodedValues is about where a code's table starts to repay its bytes.
	minCodedValues = 24
	// trialValues is how many of a column's values choose its mode.
	trialValues = 64
)

// columnCoder writes coded columns, and keeps its working memory from one to the next.
type columnCoder struct {
	// items holds the residuals and the runs of zeros: each one's symbol, and above that its plain bits.
	items  []uint64
	counts [symbols]int32
}

// appendColumn codes values, which it overwrites, if that saves enough over a plain form to be worth slower reading.
func (c *columnCoder) appendColumn(dst []byte, values []int64) []byte {
	first := values[0]
	low, high, rising := extent(values)
	plan, plainBytes := planColumn(values, low, high, rising)
	if plan.mode != 0 && len(values) >= minCodedValues && !isNoise(values, plan) {
		mode, delta := choosePrediction(values)
		if c.gather(values, mode, delta) {
			lengths := newCodeLengths(&c.counts)
			header := columnPlan{mode, first, plan.step}.appendHeader(dst)
			table := lengths.appendTo(binary.AppendVarint(header, delta))
			if size := c.streamBytes(&lengths); len(table)-len(header)+size < plainBytes-plainBytes/16 {
				return c.appendStream(binary.AppendUvarint(table, uint64(size)), &lengths, size)
			}
		}
	}
	return plan.appendSteps(plan.appendHeader(dst), values, values[0])
}

// isNoise says that a column's values are as far from their neighbours as from any others, so that no code could help.
func isNoise(values []int64, plan columnPlan) bool {
	// A narrower column may gain by its runs. A code takes about codeBits.
	const leastWidth, codeBits = 6, 2
	if plan.mode < leastWidth || plan.mode > maxWidth {
		return false
	}
	spared := 0
	for i, stride := 1, len(values)/trialValues+1; i < len(values); i += stride {
		spared += int(plan.mode) - codeBits - bits.Len64(zigzag(values[i]-values[i-1]))
	}
	return spared < 0
}

// choosePrediction tries both modes on values spread over the column, and returns the better with its first delta.
func choosePrediction(values []int64) (mode byte, delta int64) {
	trendBits := 0
	for i, stride := 2, len(values)/trialValues+1; i < len(values); i += stride {
		trendBits += bits.Len64(zigzag(values[i] - values[i-1] - (values[i-1] - values[i-2])))
	}
	if median, deltaBits := usualDelta(values); deltaBits <= trendBits {
		return codedDeltas, median
	}
	return codedTrend, 0
}

// usualDelta returns the median of some deltas of three or more values, and the bits of their residuals from it.
func usualDelta(values []int64) (median int64, residualBits int) {
	var buffer [trialValues]int64
	deltas := buffer[:0]
	for i, stride := 2, len(values)/trialValues+1; i < len(values); i += stride {
		deltas = append(deltas, values[i]-values[i-1])
	}
	slices.Sort(deltas)
	median = deltas[len(deltas)/2]
	for _, delta := range deltas {
		residualBits += bits.Len64(zigzag(delta - median))
	}
	return median, residualBits
}

// gather turns all values but the first into items, and says whether every residual is small enough.
func (c *columnCoder) gather(values []int64, mode byte, delta int64) bool {
	clear(c.counts[:])
	items, zeros := slices.Grow(c.items[:0], len(values)), uint64(0)
	add := func(number uint64, firstSymbol int) {
		plain := bits.Len64(number) - 1
		c.counts[firstSymbol+plain]++
		items = append(items, (number&^(1<<(plain&63)))<<8|uint64(firstSymbol+plain))
	}
	for i, value := range values[1:] {
		residual := zigzag(value - values[i] - delta)
		if mode == codedTrend {
			delta = value - values[i]
		}
		if residual == 0 {
			zeros++
			continue
		}
		if residual>>maxResidualBits != 0 {
			return false
		}
		if zeros > 0 {
			add(zeros, firstRunSymbol)
			zeros = 0
		}
		add(residual, 0)
	}
	if zeros > 0 {
		add(zeros, firstRunSymbol)
	}
	c.items = items
	return true
}

func (c *columnCoder) streamBytes(lengths *codeLengths) int {
	total := 0
	for symbol, count := range c.counts {
		total += int(count) * (int(lengths[symbol]) + int(plainBits(symbol)))
	}
	return packedBytes(total, 1)
}

func (c *columnCoder) appendStream(dst []byte, lengths *codeLengths, size int) []byte {
	codes, _ := lengths.codes()
	at, end := len(dst), len(dst)+size
	dst = slices.Grow(dst, size+8)[:end+8]
	out, bit := dst[at:], uint(0)
	var pending uint64 // The bits so far of the last byte.
	for _, item := range c.items {
		symbol := int(item & 0xFF)
		length := uint(lengths[symbol])
		pending |= (item>>8<<(length&63) | uint64(codes[symbol])) << (bit & 7)
		binary.LittleEndian.PutUint64(out[bit/8:], pending)
		length += plainBits(symbol)
		pending, bit = pending>>((bit&7+length)&56), bit+length
	}
	return dst[:end]
}

// codedState is where the reading of a coded column stands.
type codedState struct {
	lengths codeLengths
	bit     uint
	// delta is the predicted one, in the column's own units. zeros is what is left of a run.
	delta int64
	zeros int
}

// openCoded reads what follows a coded column's step.
func (r *reader) openCoded(c *columnReader) {
	c.coded.delta = unzigzag(r.Uvarint()) * c.step
	c.coded.lengths.read(r)
	c.data = r.Bytes()
	if _, valid := c.coded.lengths.codes(); !valid || r.codec != codecStored {
		r.Fail()
	}
	// The first value is the base: as if it came, right on the prediction, after an earlier one.
	c.base, c.coded.zeros = c.base-c.coded.delta, 1
}

func (c *columnReader) sumCoded(values []int64) {
	c.readResiduals(values)
	sum, step, delta := c.base, c.step, c.coded.delta
	if c.mode == codedTrend {
		for i, folded := range values {
			delta += step * unzigzag(uint64(folded))
			sum += delta
			values[i] = sum
		}
	} else {
		for i, folded := range values {
			sum += delta + step*unzigzag(uint64(folded))
			values[i] = sum
		}
	}
	c.base, c.coded.delta = sum, delta
}

// readResiduals steps over runs of zeros without a branch, which the processor could not predict.
func (c *columnReader) readResiduals(zigzags []int64) {
	var table codeTable
	table.fill(&c.coded.lengths)
	clear(zigzags)
	data, bit, i := c.data, c.coded.bit, uint(c.coded.zeros)
	for i < uint(len(zigzags)) {
		var word uint64
		if at := bit / 8; at+8 <= uint(len(data)) {
			word = binary.LittleEndian.Uint64(data[at:at+8:len(data)]) >> (bit % 8)
		} else {
			word = bitsAt(data, min(bit, 8*uint(len(data))))
		}
		// A load takes as long as a symbol, so each serves several. The first always fits.
		for end, left := bit+maxWidth, 4; left > 0 && i < uint(len(zigzags)); left-- {
			entry := &table[byte(word)]
			if bit+uint(entry.allBits) > end {
				break
			}
			highest, run := uint64(1)<<(entry.plainBits&63), uint64(entry.runMask)
			number := highest | word>>(entry.codeBits&63)&(highest-1)
			zigzags[i] = int64(number &^ run)
			i, bit, word = i+1+uint((number-1)&run), bit+uint(entry.allBits), word>>(entry.allBits&63)
		}
	}
	c.coded.bit, c.coded.zeros = bit, int(i)-len(zigzags)
}

func zigzag(n int64) uint64 { return uint64(n<<1 ^ n>>63) }
