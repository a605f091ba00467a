package schema

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// insertionPoints is the most samples that are sorted by insertion rather than spread over bins.
const insertionPoints = 24

// Compare orders two of the batch's samples as ComparePoints does.
func (b *Batch) Compare(x, y Sample) int {
	switch {
	case x.Time != y.Time:
		return cmp.Compare(x.Time, y.Time)
	case x.ID != y.ID:
		return strings.Compare(b.ids.words[x.ID], b.ids.words[y.ID])
	}
	return cmp.Or(cmp.Compare(x.Lon, y.Lon), cmp.Compare(x.Lat, y.Lat), strings.Compare(b.attrs.words[x.Attrs], b.attrs.words[y.Attrs]))
}

// Normalize sorts the points in place as ComparePoints does, and drops repeats. It is the one
// merge function: writes, reads and the packer all use it.
func (b *Batch) Normalize() {
	if b.isNormal() {
		return
	}
	s := sorters.Get().(*sorter)
	defer sorters.Put(s)
	s.rankIDs(b)
	s.spare = slices.Grow(s.spare[:0], len(b.Samples))[:len(b.Samples)]
	if s.sort(b, b.Samples, s.spare, &s.bins); s.sawTie.Swap(false) {
		b.Samples = slices.Compact(b.Samples)
	}
}

func (b *Batch) isNormal() bool {
	for i := 1; i < len(b.Samples); i++ {
		if x, y := &b.Samples[i-1], &b.Samples[i]; x.Time >= y.Time && b.Compare(*x, *y) >= 0 {
			return false
		}
	}
	return true
}

var sorters = sync.Pool{New: func() any { return new(sorter) }}

// sorter spreads samples over about as many bins as there are samples, by time or, where that is
// the same, by id. Most bins are then all but sorted, and a crowded one is spread again.
type sorter struct {
	// rank gives each of the batch's ids its place among them.
	rank, byRank, bins []uint32
	spare              []Sample
	// sawTie says that two samples had one time and id, and so may be repeats.
	sawTie atomic.Bool
}

func (s *sorter) rankIDs(b *Batch) {
	n := len(b.ids.words)
	s.rank, s.byRank = slices.Grow(s.rank[:0], n)[:n], slices.Grow(s.byRank[:0], n)[:n]
	for i := range s.byRank {
		s.byRank[i] = uint32(i)
	}
	slices.SortFunc(s.byRank, func(x, y uint32) int { return strings.Compare(b.ids.words[x], b.ids.words[y]) })
	for i, id := range s.byRank {
		s.rank[id] = uint32(i)
	}
}

// sort uses spare, which is as long as samples, and bins as working memory.
func (s *sorter) sort(b *Batch, samples, spare []Sample, bins *[]uint32) {
	if len(samples) <= insertionPoints {
		s.insert(b, samples, samples)
		return
	}
	ends := s.spread(samples, spare, bins)
	if ends == nil {
		s.sawTie.Store(true)
		slices.SortFunc(samples, b.Compare)
		return
	}
	inHalves(len(samples), func(_, from, to int) {
		// A half takes the bins that end in it.
		first, _ := slices.BinarySearch(ends, uint32(from+1))
		last, _ := slices.BinarySearch(ends, uint32(to+1))
		var start uint32
		if first > 0 {
			start = ends[first-1]
		}
		s.gather(b, samples, spare, start, ends[first:last])
	})
}

// binning says which bin a sample goes to: by its time, or by its id if there are ranks.
type binning struct {
	rank  []uint32
	low   int64
	shift uint
}

func (b *binning) key(sample *Sample) int64 {
	if b.rank != nil {
		return int64(b.rank[sample.ID])
	}
	return sample.Time
}

func (b *binning) of(sample *Sample) uint64 { return uint64(b.key(sample)-b.low) >> (b.shift & 63) }

// fit scales the bins to some samples, and returns how many there are.
func (b *binning) fit(samples []Sample) int {
	first := b.key(&samples[0])
	lows, highs := [2]int64{first, first}, [2]int64{first, first}
	inHalves(len(samples), func(half, from, to int) {
		low, high, part, b := first, first, samples[from:to], *b
		for i := range part {
			low, high = min(low, b.key(&part[i])), max(high, b.key(&part[i]))
		}
		lows[half], highs[half] = low, high
	})
	b.low = min(lows[0], lows[1])
	width := uint64(max(highs[0], highs[1]) - b.low)
	b.shift = uint(max(bits.Len64(width)-bits.Len(uint(len(samples)/2)), 0))
	return int(width>>b.shift) + 1
}

// spread copies samples into bins in spare, and returns where each ends; nil if all have one time and id.
func (s *sorter) spread(samples, spare []Sample, memory *[]uint32) []uint32 {
	var bins binning
	count := bins.fit(samples)
	if count == 1 {
		bins.rank = s.rank
		if count = bins.fit(samples); count == 1 {
			return nil
		}
	}
	*memory = slices.Grow((*memory)[:0], 2*count)[:2*count]
	clear(*memory)
	places := [2][]uint32{(*memory)[:count], (*memory)[count:]}
	inHalves(len(samples), func(half, from, to int) {
		sizes, part, bins := places[half], samples[from:to], bins
		for i := range part {
			sizes[bins.of(&part[i])]++
		}
	})
	var end uint32
	for bin, size := range places[0] {
		places[0][bin], places[1][bin], end = end, end+size, end+size+places[1][bin]
	}
	inHalves(len(samples), func(half, from, to int) {
		next, part, bins := places[half], samples[from:to], bins
		for i := range part {
			place := &next[bins.of(&part[i])]
			spare[*place] = part[i]
			*place++
		}
	})
	return places[1]
}

// gather sorts back into samples the bins of spare from start on. A run of small bins takes one pass.
func (s *sorter) gather(b *Batch, samples, spare []Sample, start uint32, ends []uint32) {
	var bins []uint32
	run := start
	for _, end := range ends {
		if end-start > insertionPoints {
			s.insert(b, samples[run:start], spare[run:start])
			copy(samples[start:end], spare[start:end])
			s.sort(b, samples[start:end], spare[start:end], &bins)
			run = end
		}
		start = end
	}
	s.insert(b, samples[run:start], spare[run:start])
}

// insert is an insertion sort from one slice to another, or to itself.
func (s *sorter) insert(b *Batch, to, from []Sample) {
	for i := range from {
		next, at := from[i], i
		for ; at > 0; at-- {
			last := &to[at-1]
			if last.Time < next.Time || last.Time == next.Time && (s.rank[last.ID] < s.rank[next.ID] || last.ID == next.ID && s.tiedInOrder(b, *last, next)) {
				break
			}
			to[at] = *last
		}
		to[at] = next
	}
}

func (s *sorter) tiedInOrder(b *Batch, x, y Sample) bool {
	if !s.sawTie.Load() {
		s.sawTie.Store(true)
	}
	return b.Compare(x, y) <= 0
}
