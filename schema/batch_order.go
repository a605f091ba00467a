package schema

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
)

// radixFrom is the size from which counting beats comparing.
const radixFrom = 256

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

// Normalize sorts the points as ComparePoints does and drops repeats. It is the one merge
// function: writes, reads and the packer all use it.
func (b *Batch) Normalize() {
	switch {
	case slices.IsSortedFunc(b.Samples, b.Compare):
	case len(b.Samples) < radixFrom:
		slices.SortFunc(b.Samples, b.Compare)
	default:
		b.radixSort()
	}
	b.Samples = slices.Compact(b.Samples)
}

func (b *Batch) radixSort() {
	byRank := make([]uint32, len(b.ids.words))
	for i := range byRank {
		byRank[i] = uint32(i)
	}
	slices.SortFunc(byRank, func(x, y uint32) int { return strings.Compare(b.ids.words[x], b.ids.words[y]) })
	rank := make([]uint32, len(byRank))
	for i, id := range byRank {
		rank[id] = uint32(i)
	}
	earliest, latest := b.Samples[0].Time, b.Samples[0].Time
	for _, s := range b.Samples {
		earliest, latest = min(earliest, s.Time), max(latest, s.Time)
	}

	from, to := b.Samples, make([]Sample, len(b.Samples))
	from, to = radixPasses(from, to, uint64(len(rank)-1), func(s *Sample) uint64 { return uint64(rank[s.ID]) })
	from, _ = radixPasses(from, to, uint64(latest-earliest), func(s *Sample) uint64 { return uint64(s.Time - earliest) })
	for start := 0; start < len(from); {
		end := start + 1
		for end < len(from) && from[end].Time == from[start].Time && from[end].ID == from[start].ID {
			end++
		}
		if end-start > 1 {
			slices.SortFunc(from[start:end], b.Compare)
		}
		start = end
	}
	b.Samples = from
}

// radixPasses sorts stably by a key of at most maxKey, and returns the sorted slice and the spare one.
func radixPasses(from, to []Sample, maxKey uint64, key func(*Sample) uint64) (sorted, spare []Sample) {
	const maxDigitBits = 12
	keyBits := bits.Len64(maxKey)
	if keyBits == 0 {
		return from, to
	}
	passes := (keyBits + maxDigitBits - 1) / maxDigitBits
	digitBits := (keyBits + passes - 1) / passes
	digits, starts := make([]uint16, len(from)), make([]uint32, 1<<digitBits)
	for shift := 0; shift < keyBits; shift += digitBits {
		clear(starts)
		for i := range from {
			digits[i] = uint16(key(&from[i]) >> shift & uint64(len(starts)-1))
			starts[digits[i]]++
		}
		var start uint32
		for digit, count := range starts {
			starts[digit], start = start, start+count
		}
		for i, digit := range digits {
			to[starts[digit]] = from[i]
			starts[digit]++
		}
		from, to = to, from
	}
	return from, to
}
