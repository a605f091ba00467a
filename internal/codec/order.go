package codec

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"sync"
)

const (
	// comparedItems is the most that are sorted by comparing them, rather than by their digits.
	comparedItems = 32
	// partedPoints is about where the keys outgrow a core's own cache.
	partedPoints = 30_000
)

// Compare orders two of the batch's samples as schema.ComparePoints does.
func (b *Batch) Compare(x, y Sample) int {
	switch {
	case x.Time != y.Time:
		return cmp.Compare(x.Time, y.Time)
	case x.ID != y.ID:
		return strings.Compare(b.ids.words[x.ID], b.ids.words[y.ID])
	case x.Lon != y.Lon || x.Lat != y.Lat || b.same(x, y):
		return cmp.Or(cmp.Compare(x.Lon, y.Lon), cmp.Compare(x.Lat, y.Lat))
	}
	return strings.Compare(b.AttrSet(x.Attrs), b.AttrSet(y.Attrs))
}

func (b *Batch) same(x, y Sample) bool {
	return x.Time == y.Time && x.ID == y.ID && x.Lon == y.Lon && x.Lat == y.Lat &&
		(x.Attrs == y.Attrs || b.attrs.words[x.Attrs] == b.attrs.words[y.Attrs])
}

// Normalize sorts the points in place as schema.ComparePoints does, and drops repeats. It is the one
// merge function: writes, reads and the packer all use it.
func (b *Batch) Normalize() {
	if b.isNormal() {
		return
	}
	if b.Len() <= comparedItems {
		slices.SortFunc(b.Samples, b.Compare)
		b.Samples = slices.CompactFunc(b.Samples, b.same)
		return
	}
	s := sorters.Get().(*sorter)
	defer sorters.Put(s)
	s.rankIDs(&b.ids)
	if repeats := s.sort(b); repeats {
		b.Samples = slices.CompactFunc(b.Samples, b.same)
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

// sorter gives each sample a number made of its time, its id's rank and its place, and sorts those by radix.
type sorter struct {
	words wordSorter
	// rank gives each of the batch's ids its place among them.
	rank  []uint32
	keys  []uint64
	spare []Sample
	// partKeys is where each half sorts one part.
	partKeys [2][]uint64
}

func (s *sorter) rankIDs(ids *dictionary) {
	n := len(ids.words)
	if len(ids.order) != n {
		ids.order = make([]uint32, n)
		for i := range ids.order {
			ids.order[i] = uint32(i)
		}
		s.words.sort(ids.order, ids.words)
	}
	s.rank = slices.Grow(s.rank[:0], n)[:n]
	for i, id := range ids.order {
		s.rank[id] = uint32(i)
	}
}

// sort says whether some samples are repeats.
func (s *sorter) sort(b *Batch) (repeats bool) {
	samples, n := b.Samples, b.Len()
	s.spare, s.keys = slices.Grow(s.spare[:0], n), slices.Grow(s.keys[:0], 2*n)
	spare, memory, scale := s.spare[:n], s.keys[:2*n], newTimeScale(samples)
	placeBits, rank := bits.Len(uint(n)), s.rank
	rankBits := bits.Len(uint(len(rank) - 1))
	// Times that are years apart leave no room for ranks, and may lose their own lowest bits. More keys then tie.
	lost := max(scale.bits+placeBits-64, 0)
	if scale.bits+rankBits+placeBits > 64 {
		rankBits = 0
	}
	makeKeys := func(from, to int) {
		part, keys := samples[from:to], memory[from:to]
		timeUnit, rankUnit := uint64(1)<<(rankBits+placeBits), uint64(min(rankBits, 1))<<placeBits
		for i := range part {
			keys[i] = scale.of(part[i].Time)>>(lost&63)*timeUnit + uint64(rank[part[i].ID])*rankUnit + uint64(from+i)
			spare[from+i] = part[i]
		}
	}
	width := scale.bits - lost + rankBits
	if n < partedPoints {
		makeKeys(0, n)
		return s.arrange(b, samples, radixSort(memory[:n], memory[n:], placeBits, width), placeBits)
	}
	// A first pass on the highest bits leaves parts that each fit in a core's own cache.
	const leastPartBits = 5
	partBits := min(max(width-2*maxDigitBits, leastPartBits), maxDigitBits, width)
	var ends [2]digitPlaces
	var parted [2][]uint64
	inHalves(n, func(half, from, to int) {
		makeKeys(from, to)
		parted[half] = memory[n+from : n+to]
		radixPass(memory[from:to], parted[half], uint(placeBits+width-partBits), 1<<partBits-1, &ends[half])
	})
	var found [2]bool
	inHalves(n, func(half, from, to int) {
		var starts [2]uint32
		for part := range 1 << partBits {
			start, end := int(starts[0]+starts[1]), int(ends[0][part]+ends[1][part])
			middle := (start + end) / 2
			size := end - start
			if size > 0 && from <= middle && middle < to {
				keys := slices.Grow(s.partKeys[half][:0], 2*size)
				keys = append(keys, parted[0][starts[0]:ends[0][part]]...)
				keys = append(keys, parted[1][starts[1]:ends[1][part]]...)
				s.partKeys[half] = keys
				keys = radixSort(keys, keys[size:2*size], placeBits, width-partBits)
				found[half] = s.arrange(b, samples[start:end], keys, placeBits) || found[half]
			}
			starts = [2]uint32{ends[0][part], ends[1][part]}
		}
	})
	return found[0] || found[1]
}

// arrange fills samples with those that some sorted keys stand for, and says whether some are repeats.
func (s *sorter) arrange(b *Batch, samples []Sample, keys []uint64, placeBits int) (repeats bool) {
	spare, mask := s.spare[:b.Len()], uint64(1)<<placeBits-1
	for i, key := range keys[:len(samples)] {
		samples[i] = spare[key&mask]
	}
	eachTie(keys, placeBits, func(from, to int) {
		tied := samples[from:to]
		slices.SortFunc(tied, b.Compare)
		for i := 1; i < len(tied) && !repeats; i++ {
			repeats = b.same(tied[i], tied[i-1])
		}
	})
	return repeats
}

// timeScale turns some samples' times into the smallest numbers that it cheaply can.
type timeScale struct {
	earliest int64
	unit     exactDivisor
	bits     int
}

func newTimeScale(samples []Sample) timeScale {
	type survey struct {
		earliest, latest int64
		mostSeconds      uint64
	}
	second, first := newExactDivisor(1000), survey{earliest: samples[0].Time, latest: samples[0].Time}
	halves := [2]survey{first, first}
	inHalves(len(samples), func(half, from, to int) {
		s, part := first, samples[from:to]
		for i := range part {
			time := part[i].Time
			s.earliest = min(s.earliest, time)
			s.latest = max(s.latest, time)
			s.mostSeconds = max(s.mostSeconds, second.divide(time))
		}
		halves[half] = s
	})
	earliest, latest := min(halves[0].earliest, halves[1].earliest), max(halves[0].latest, halves[1].latest)
	mostSeconds := max(halves[0].mostSeconds, halves[1].mostSeconds)
	scale := timeScale{earliest: earliest, unit: newExactDivisor(1)}
	if allWholeSeconds := mostSeconds <= second.maxQuotient && earliest >= 0; allWholeSeconds {
		scale.unit = second
	}
	scale.bits = bits.Len64(scale.of(latest))
	return scale
}

func (s timeScale) of(time int64) uint64 { return s.unit.divide(time - s.earliest) }
