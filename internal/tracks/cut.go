package tracks

import (
	"bytes"
	"iter"
	"slices"
	"sync"

	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/geo"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/schema"
)

const (
	// blockPoints is where a row is cut. A block of this size takes about 20 KB,
	// and decodes in a tenth of the time of a round trip; smaller ones repeat their ids too often.
	blockPoints = 4096
	// blockBytes caps a block whose points have large attributes.
	blockBytes = 256 << 10
	// A written block of so few points and so short a time is of live traffic. It will be merged, or saves little anyway.
	briefPoints, briefMillis = 512, 30_000
)

// cutter turns the sorted points of a row into blocks.
type cutter struct {
	table   pointTable
	batch   *schema.Batch
	kind    format.BlockKind
	encoder *codec.Encoder
}

// cut keeps a quiet row whole, and cuts a crowded one by the next geohash character,
// then by time slice, then by count.
func (c *cutter) cut(cells []kv.Cell, samples []schema.Sample) []kv.Cell {
	if len(samples) <= blockPoints {
		return c.appendBlock(cells, samples)
	}
	if c.table.index == format.GeoIndex && c.subcell(samples) == format.Any {
		for group := range groupBy(samples, func(s schema.Sample) uint64 { return uint64(c.subcellOf(s)) }) {
			cells = c.cut(cells, group)
		}
		return cells
	}
	for slice := range periods(samples, c.table.buckets.SliceMillis) {
		for chunk := range slices.Chunk(slice, blockPoints) {
			cells = c.appendBlock(cells, chunk)
		}
	}
	return cells
}

func (c *cutter) appendBlock(cells []kv.Cell, samples []schema.Sample) []kv.Cell {
	form := stored
	live := c.kind == format.Loose && len(samples) <= briefPoints && spanOf(samples).To-samples[0].Time <= briefMillis
	if live {
		form = brief
	}
	encodeBounded(c.encoder, form, c.batch, samples, func(block []byte, some []schema.Sample) {
		label := format.BlockLabel{Kind: c.kind, Points: len(some)}
		if first := c.table.buckets.Slice(some[0].Time); first == c.table.buckets.Slice(some[len(some)-1].Time) {
			label.Slice = first
		}
		if c.table.index == format.GeoIndex {
			label.Subcell = c.subcell(some)
		}
		if live {
			cells = append(cells, kv.Cell{Qualifier: label.LiveName(block, some[0].Time), Value: block})
		} else {
			cells = append(cells, kv.Cell{Qualifier: label.Name(block), Value: block})
		}
	})
	return cells
}

// These spare each block the growth of its memory, since a point takes from 3 bytes to hundreds.
var (
	blockBuffers = sync.Pool{New: func() any { return new([]byte) }}
	encoders     = sync.Pool{New: func() any { return new(codec.Encoder) }}
)

// blockForm is a way to encode a block.
type blockForm func(*codec.Encoder, []byte, *codec.Batch, []schema.Sample) []byte

var stored, brief blockForm = (*codec.Encoder).AppendStored, (*codec.Encoder).AppendBrief

// encodeBounded emits some samples as one block, or as several if that would be too large, as it is or once decoded.
func encodeBounded(
	encoder *codec.Encoder, form blockForm, batch *schema.Batch, samples []schema.Sample,
	emit func(block []byte, some []schema.Sample),
) {
	scratch := blockBuffers.Get().(*[]byte)
	*scratch = form(encoder, (*scratch)[:0], raw(batch), samples)
	block := bytes.Clone(*scratch)
	blockBuffers.Put(scratch)
	if half := len(samples) / 2; half > 0 && (len(block) > blockBytes || encoder.TextBytes() > codec.MaxTextBytes/8) {
		encodeBounded(encoder, form, batch, samples[:half], emit)
		encodeBounded(encoder, form, batch, samples[half:], emit)
		return
	}
	emit(block, samples)
}

// subcell returns the subcell that holds all the samples, or Any.
func (c *cutter) subcell(samples []schema.Sample) byte {
	first := c.subcellOf(samples[0])
	for _, s := range samples[1:] {
		if c.subcellOf(s) != first {
			return format.Any
		}
	}
	return first
}

func (c *cutter) subcellOf(s schema.Sample) byte {
	return format.Subcell(geo.CellOf(s.Lon, s.Lat, c.table.layout.Precision+1))
}

// periods cuts samples that are sorted by time at every multiple of millis.
func periods(samples []schema.Sample, millis int64) iter.Seq[[]schema.Sample] {
	return func(yield func([]schema.Sample) bool) {
		for len(samples) > 0 {
			end := samples[0].Time - samples[0].Time%millis + millis
			n, _ := slices.BinarySearchFunc(samples, end, func(s schema.Sample, end int64) int {
				if s.Time < end {
					return -1
				}
				return 1
			})
			if !yield(samples[:n]) {
				return
			}
			samples = samples[n:]
		}
	}
}

// groupBy yields the samples that share a key, each group in its original order.
func groupBy(samples []schema.Sample, key func(schema.Sample) uint64) iter.Seq[[]schema.Sample] {
	return func(yield func([]schema.Sample) bool) {
		numbers := map[uint64]int32{}
		groupOf := make([]int32, len(samples))
		var ends []int
		for i, s := range samples {
			k := key(s)
			number, known := numbers[k]
			if !known {
				number = int32(len(ends))
				numbers[k], ends = number, append(ends, 0)
			}
			groupOf[i] = number
			ends[number]++
		}
		start := 0
		for number, size := range ends {
			ends[number], start = start, start+size
		}
		grouped := make([]schema.Sample, len(samples))
		for i, number := range groupOf {
			grouped[ends[number]] = samples[i]
			ends[number]++
		}
		start = 0
		for _, end := range ends {
			if !yield(grouped[start:end]) {
				return
			}
			start = end
		}
	}
}
