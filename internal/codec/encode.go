package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sync"
)

// The first byte of a block names its codec.
const (
	// codecWire is the quickest to write and read. Stores of format 1 hold it too.
	codecWire = 1
	// codecStored is smaller: it adds coded columns, and keeps numbers as numbers.
	codecStored = 2
)

// Bounds on one block, which keep a few hostile bytes from becoming gigabytes.
const (
	MaxPoints = 1_000_000
	// MaxTextBytes bounds the ids, and again the distinct attribute sets, once decoded.
	MaxTextBytes = 64 << 20
	// MaxWordBytes bounds one id or attribute value.
	MaxWordBytes = 32 << 10
)

// Encode returns all of a batch as one block, in the batch's order.
func Encode(b *Batch) []byte {
	encoder := encoders.Get().(*Encoder)
	defer encoders.Put(encoder)
	encoder.block = encoder.Append(encoder.block[:0], b, b.Samples)
	return bytes.Clone(encoder.block)
}

var encoders = sync.Pool{New: func() any { return new(Encoder) }}

// Encoder writes blocks, and keeps its working memory from one to the next.
// The zero value is ready for use.
type Encoder struct {
	codec byte
	// coded allows the next column to be a coded one.
	coded  bool
	halves [2]halfEncoder
	sorter wordSorter
	words  []string
	attrs  attrEncoder
	coder  columnCoder
	moves  moveCoder
	byID   []Sample
	// excerpt is the part of a typed batch that a block holds, and sets the numbers that it had there.
	excerpt Batch
	sets    renumbering
	touched byte
	// block spares Encode the growth of its result.
	block []byte
}

// renumbering maps the batch's numbers that a block uses to the block's own.
type renumbering struct {
	used  []uint32
	local []uint32 // By batch number: 1 + the block's number, or 0.
}

func (r *renumbering) reset(words int) {
	for _, number := range r.used {
		r.local[number] = 0
	}
	r.used = r.used[:0]
	if len(r.local) < words {
		r.local = make([]uint32, words)
	}
}

func (r *renumbering) use(number uint32) {
	if r.local[number] == 0 {
		r.used = append(r.used, number)
		r.local[number] = uint32(len(r.used))
	}
}

// Append appends a block for the wire, of some of a batch's samples, in their order.
// The same points in the same order always give the same bytes.
func (e *Encoder) Append(dst []byte, b *Batch, samples []Sample) []byte {
	return e.appendQuick(dst, codecWire, b, samples)
}

// AppendBrief is AppendStored for a block that will soon be rewritten, of samples in any order. Its columns are plain,
// which makes it larger, and quicker to write and to read.
func (e *Encoder) AppendBrief(dst []byte, b *Batch, samples []Sample) []byte {
	return e.appendQuick(dst, codecStored, Typed(b), samples)
}

func (e *Encoder) appendQuick(dst []byte, codec byte, b *Batch, samples []Sample) []byte {
	if e.codec, e.coded = codec, false; b.typed != nil {
		b, samples = e.takeExcerpt(b, samples, codec == codecStored)
	}
	dst = binary.AppendUvarint(append(dst, e.codec), uint64(len(samples)))
	if len(samples) == 0 {
		return dst
	}
	first, long := &e.halves[0], len(samples) > piecePoints
	inHalves(len(samples), func(half, from, to int) { e.halves[half].survey(b, samples[from:to], long) })
	if len(samples) >= parallelPoints {
		first.absorb(&e.halves[1])
	}
	e.sortIDs(&first.ids, &b.ids)
	if long {
		dst = e.appendLongColumns(dst, samples)
	} else {
		for column := range pointColumns {
			dst = e.appendWholeColumn(dst, column, samples)
		}
	}
	return e.appendAttrSets(e.appendWords(dst, e.words), b, first.attrs.used)
}

// AppendStored appends a block for the store, of one or more samples that are in the order of time.
// The same points always give the same bytes. A batch that is not typed is converted first, all of it.
func (e *Encoder) AppendStored(dst []byte, b *Batch, samples []Sample) []byte {
	e.codec = codecStored
	b, samples = e.takeExcerpt(Typed(b), samples, false)
	dst = binary.AppendUvarint(append(dst, e.codec), uint64(len(samples)))
	h := &e.halves[0]
	h.survey(b, samples, false)
	e.sortIDs(&h.ids, &b.ids)
	ids := len(h.ids.used)
	e.coded = ids == 1 || repaysCoding(len(samples), ids, len(h.attrs.used))
	sized := !e.coded && repaysSizing(samples, ids)
	if (e.coded || sized) && ids > 1 {
		byID := e.orderByID(samples)
		if sized && !reportOften(byID) {
			// Their points predict nothing. From west to east they are about as small, and far quicker to search.
			slices.SortStableFunc(samples, func(x, y Sample) int { return cmp.Compare(x.Lon, y.Lon) })
			sized = false
		} else {
			samples = byID
		}
		h.attrs.reset(len(b.attrs.words))
		for _, s := range samples {
			h.attrs.use(s.Attrs)
		}
	}
	column := timeColumn
	if sized {
		if dst, sized = e.appendMoves(dst, samples); sized {
			column = idColumn
		}
	}
	for ; column < pointColumns; column++ {
		dst = e.appendWholeColumn(dst, column, samples)
	}
	e.coded = e.coded || sized
	dst, e.coded = e.appendWords(dst, e.words), true
	return e.appendAttrSets(dst, b, h.attrs.used)
}

// takeExcerpt returns some samples of a typed batch in one where equal attribute sets have one number.
func (e *Encoder) takeExcerpt(b *Batch, samples []Sample, brief bool) (*Batch, []Sample) {
	const trialSets = 16
	e.sets.reset(len(b.attrs.words))
	for i := range samples {
		e.sets.use(samples[i].Attrs)
	}
	// The rows lie all over a large batch's memory. In a loop this short, the processor fetches many at once.
	for _, number := range e.sets.used {
		if row := b.attrs.words[number]; row != "" {
			e.touched += row[0] + row[len(row)-1]
		}
	}
	x := &e.excerpt
	x.Samples, x.ids, x.typed = append(x.Samples[:0], samples...), b.ids, b.typed
	x.attrs.reset(len(e.sets.used))
	for i, number := range e.sets.used {
		// Once the first sets of a brief block have all differed, looking for repeats among the rest is not worth it.
		if row := b.attrs.words[number]; brief && i >= trialSets && len(x.attrs.words) == i {
			e.sets.local[number] = 1 + x.attrs.add(row)
		} else {
			e.sets.local[number] = 1 + x.attrs.intern(row)
		}
	}
	for i := range x.Samples {
		x.Samples[i].Attrs = e.sets.local[x.Samples[i].Attrs] - 1
	}
	return x, x.Samples
}

// TextBytes returns the most that the attribute sets of the last stored or brief block take as text.
func (e *Encoder) TextBytes() int { return e.attrs.textBytes }

// repaysCoding says whether to keep each id's points together, where they predict one another, and to code their
// columns. Searching such a block by time and place takes five times as long. That is chosen only where it saves most:
// for long runs of one id, and for readings that change from point to point.
func repaysCoding(points, ids, attrSets int) bool {
	const longRun = 64
	return points >= longRun*ids || points >= 2*ids && attrSets > ids
}

// repaysSizing says whether to keep each id's points together in sized columns, which saves a seventh, and makes a
// search take half as long again. That is spared the largest blocks, on which searches spend their time, and those of
// a few minutes: they are live and soon rewritten, or part of a crowded row.
func repaysSizing(samples []Sample, ids int) bool {
	const leastPoints, mostPoints, leastMillis = 32, 3072, 10 * 60 * 1000
	n := len(samples)
	return max(2*ids, leastPoints) <= n && n <= mostPoints && samples[n-1].Time-samples[0].Time > leastMillis
}

// reportOften says whether many points follow their id's last so soon that it predicts them.
func reportOften(byID []Sample) bool {
	const soonMillis = 150_000
	soon := 0
	for i, s := range byID[1:] {
		if s.ID == byID[i].ID && s.Time-byID[i].Time <= soonMillis {
			soon++
		}
	}
	return 4*soon >= len(byID)
}

// orderByID returns the samples by the rank of their ids, and otherwise in their order.
func (e *Encoder) orderByID(samples []Sample) []Sample {
	h := &e.halves[0]
	starts := h.scratch(len(h.ids.used) + 1)
	clear(starts)
	for _, s := range samples {
		starts[h.ids.local[s.ID]]++
	}
	for rank := 1; rank < len(starts); rank++ {
		starts[rank] += starts[rank-1]
	}
	e.byID = slices.Grow(e.byID[:0], len(samples))[:len(samples)]
	for _, s := range samples {
		start := &starts[h.ids.local[s.ID]-1]
		e.byID[*start] = s
		*start++
	}
	return e.byID
}

// appendColumn encodes values, which it overwrites, in a mode that the block's codec has.
func (e *Encoder) appendColumn(dst []byte, values []int64) []byte {
	if e.coded {
		return e.coder.appendColumn(dst, values)
	}
	low, high, rising := extent(values)
	plan, _ := planColumn(values, low, high, rising)
	return plan.appendSteps(plan.appendHeader(dst), values, values[0])
}

// sortIDs numbers the ids in use by their text.
// Sorted ids repeat from block to block, which the store's compression makes use of.
func (e *Encoder) sortIDs(numbers *renumbering, ids *dictionary) {
	if len(ids.order) == len(ids.words) && len(ids.order) <= 8*len(numbers.used) {
		numbers.used = numbers.used[:0]
		for _, number := range ids.order {
			if numbers.local[number] != 0 {
				numbers.used = append(numbers.used, number)
			}
		}
	} else {
		e.sorter.sort(numbers.used, ids.words)
	}
	e.words = e.words[:0]
	for i, number := range numbers.used {
		numbers.local[number], e.words = uint32(i+1), append(e.words, ids.words[number])
	}
}

// appendWords writes one or more strings: their common prefix, the lengths of the rest, and the rest.
func (e *Encoder) appendWords(dst []byte, words []string) []byte {
	prefix := words[0]
	for _, word := range words[1:] {
		prefix = commonPrefix(prefix, word)
	}
	dst = append(binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(words))), uint64(len(prefix))), prefix...)
	lengths := e.halves[0].scratch(len(words))
	for i, word := range words {
		lengths[i] = int64(len(word) - len(prefix))
	}
	dst = e.appendColumn(dst, lengths)
	for _, word := range words {
		dst = append(dst, word[len(prefix):]...)
	}
	return dst
}
