package schema

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"sync"
)

const (
	// insertionPoints is the most samples that are sorted by insertion rather than spread over bins.
	insertionPoints = 24
	// parallelPoints is the size from which work repays waking a second core.
	parallelPoints = 16_000
)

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
	s.sort(b, b.Samples, s.spare, &s.bins)
	b.Samples = slices.Compact(b.Samples)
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
		slices.SortFunc(samples, b.Compare)
		return
	}
	if len(samples) < parallelPoints {
		s.gather(b, samples, spare, 0, ends)
		return
	}
	half, _ := slices.BinarySearch(ends, uint32(len(samples)/2))
	var second sync.WaitGroup
	second.Go(func() { s.gather(b, samples, spare, ends[half], ends[half+1:]) })
	s.gather(b, samples, spare, 0, ends[:half+1])
	second.Wait()
}

// spread copies samples into bins in spare, and returns where each ends; nil if all have one time and id.
func (s *sorter) spread(samples, spare []Sample, bins *[]uint32) []uint32 {
	low, high := samples[0].Time, samples[0].Time
	for i := range samples {
		low, high = min(low, samples[i].Time), max(high, samples[i].Time)
	}
	byID := low == high
	key := func(sample *Sample) int64 {
		if byID {
			return int64(s.rank[sample.ID])
		}
		return sample.Time
	}
	if byID {
		low, high = key(&samples[0]), key(&samples[0])
		for i := range samples {
			low, high = min(low, key(&samples[i])), max(high, key(&samples[i]))
		}
		if low == high {
			return nil
		}
	}
	shift := uint(max(bits.Len64(uint64(high-low))-bits.Len(uint(len(samples))), 0)) & 63
	count := int(uint64(high-low)>>shift) + 1
	ends := slices.Grow((*bins)[:0], count)[:count]
	*bins = ends
	clear(ends)
	for i := range samples {
		ends[uint64(key(&samples[i])-low)>>shift]++
	}
	var start uint32
	for bin, size := range ends {
		ends[bin], start = start, start+size
	}
	for i := range samples {
		end := &ends[uint64(key(&samples[i])-low)>>shift]
		spare[*end] = samples[i]
		*end++
	}
	return ends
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
			if last.Time < next.Time || last.Time == next.Time && (s.rank[last.ID] < s.rank[next.ID] || last.ID == next.ID && b.Compare(*last, next) <= 0) {
				break
			}
			to[at] = *last
		}
		to[at] = next
	}
}
