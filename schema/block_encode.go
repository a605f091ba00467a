package schema

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"
)

// BlockMediaType names the block codec in Content-Type and Accept.
const BlockMediaType = "application/vnd.odograph.block"

// NextHeader carries the cursor of a reply whose body is a block.
const NextHeader = "Odograph-Next"

// codecColumns is the first byte of a block in the one codec so far.
const codecColumns = 1

// Bounds on one block, which keep a few hostile bytes from becoming gigabytes.
const (
	MaxBlockPoints = 1_000_000
	// MaxBlockTextBytes bounds the ids, and again the distinct attribute sets, once decoded.
	MaxBlockTextBytes = 64 << 20
)

// EncodeBlock returns all of a batch as one block, in the batch's order.
func EncodeBlock(b *Batch) []byte {
	const usualPointBytes, usualWordBytes = 8, 8
	encoder := encoders.Get().(*BlockEncoder)
	defer encoders.Put(encoder)
	return encoder.Append(make([]byte, 0, 64+usualPointBytes*b.Len()+usualWordBytes*len(b.ids.words)), b, b.Samples)
}

var encoders = sync.Pool{New: func() any { return new(BlockEncoder) }}

// BlockEncoder writes blocks, and keeps its working memory from one to the next.
// The zero value is ready for use.
type BlockEncoder struct {
	// places writes times and positions, and columns the rest, which for a large block it does meanwhile.
	places, columns columnEncoder
	rest            []byte
	sorter          wordSorter
	ids, attrs      renumbering
	words           []string
	keyNumbers      map[string]int
	keys            []attrColumn
}

// attrColumn gathers one key's values across the distinct attribute sets of a block.
type attrColumn struct {
	key     string
	values  dictionary
	sets    []int64
	choices []int64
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

// Append appends a block of some of a batch's samples, in their order.
// The same points in the same order always give the same bytes.
func (e *BlockEncoder) Append(dst []byte, b *Batch, samples []Sample) []byte {
	dst = binary.AppendUvarint(append(dst, codecColumns), uint64(len(samples)))
	if len(samples) == 0 {
		return dst
	}
	if len(samples) < parallelPoints {
		return e.appendRest(e.appendPlaces(dst, samples), b, samples)
	}
	var rest sync.WaitGroup
	rest.Go(func() { e.rest = e.appendRest(e.rest[:0], b, samples) })
	withPlaces := e.appendPlaces(dst, samples)
	rest.Wait()
	return append(withPlaces, e.rest...)
}

// appendPlaces writes the columns of time, longitude and latitude.
func (e *BlockEncoder) appendPlaces(dst []byte, samples []Sample) []byte {
	var low, high Sample
	if len(samples) > piecePoints {
		low, high = bounds(samples)
	}
	dst = e.places.append(dst, samples, columnSource{low.Time, high.Time, func(values []int64, samples []Sample) {
		for i := range values[:len(samples)] {
			values[i] = samples[i].Time
		}
	}})
	dst = e.places.append(dst, samples, columnSource{int64(low.Lon), int64(high.Lon), func(values []int64, samples []Sample) {
		for i := range values[:len(samples)] {
			values[i] = int64(samples[i].Lon)
		}
	}})
	return e.places.append(dst, samples, columnSource{int64(low.Lat), int64(high.Lat), func(values []int64, samples []Sample) {
		for i := range values[:len(samples)] {
			values[i] = int64(samples[i].Lat)
		}
	}})
}

func bounds(samples []Sample) (low, high Sample) {
	first := samples[0]
	earliest, latest, west, east, south, north := first.Time, first.Time, first.Lon, first.Lon, first.Lat, first.Lat
	for i := range samples {
		s := &samples[i]
		earliest, west, south = min(earliest, s.Time), min(west, s.Lon), min(south, s.Lat)
		latest, east, north = max(latest, s.Time), max(east, s.Lon), max(north, s.Lat)
	}
	return Sample{Time: earliest, Lon: west, Lat: south}, Sample{Time: latest, Lon: east, Lat: north}
}

// appendRest writes the ids and the attributes.
func (e *BlockEncoder) appendRest(dst []byte, b *Batch, samples []Sample) []byte {
	e.ids.reset(len(b.ids.words))
	e.attrs.reset(len(b.attrs.words))
	ids, attrs := e.ids.local, e.attrs.local
	for i := range samples {
		if s := &samples[i]; ids[s.ID] == 0 || attrs[s.Attrs] == 0 {
			e.ids.use(s.ID)
			e.attrs.use(s.Attrs)
		}
	}
	e.sortIDs(&b.ids)
	dst = e.columns.append(dst, samples, columnSource{0, int64(len(e.ids.used) - 1), func(values []int64, samples []Sample) {
		for i := range values[:len(samples)] {
			values[i] = int64(ids[samples[i].ID] - 1)
		}
	}})
	dst = e.columns.append(dst, samples, columnSource{0, int64(len(e.attrs.used) - 1), func(values []int64, samples []Sample) {
		for i := range values[:len(samples)] {
			values[i] = int64(attrs[samples[i].Attrs] - 1)
		}
	}})
	return e.appendAttrSets(e.appendWords(dst, e.words), b)
}

// sortIDs numbers the ids in use by their text. Sorted ids repeat from block to block, which the store's compression makes use of.
func (e *BlockEncoder) sortIDs(ids *dictionary) {
	if len(ids.order) == len(ids.words) && len(ids.order) <= 8*len(e.ids.used) {
		e.ids.used = e.ids.used[:0]
		for _, number := range ids.order {
			if e.ids.local[number] != 0 {
				e.ids.used = append(e.ids.used, number)
			}
		}
	} else {
		e.sorter.sort(e.ids.used, ids.words)
	}
	e.words = e.words[:0]
	for i, number := range e.ids.used {
		e.ids.local[number], e.words = uint32(i+1), append(e.words, ids.words[number])
	}
}

// appendWords writes one or more strings: their common prefix, the lengths of the rest, and the rest.
func (e *BlockEncoder) appendWords(dst []byte, words []string) []byte {
	prefix := words[0]
	for _, word := range words[1:] {
		prefix = commonPrefix(prefix, word)
	}
	dst = append(binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(words))), uint64(len(prefix))), prefix...)
	lengths := e.columns.scratch(len(words))
	for i, word := range words {
		lengths[i] = int64(len(word) - len(prefix))
	}
	dst = appendColumn(dst, lengths)
	for _, word := range words {
		dst = append(dst, word[len(prefix):]...)
	}
	return dst
}

// appendAttrSets writes the distinct attribute sets key by key, so that a ship's name is
// stored once although its speed changes with every point.
func (e *BlockEncoder) appendAttrSets(dst []byte, b *Batch) []byte {
	if e.keyNumbers == nil {
		e.keyNumbers = map[string]int{}
	}
	clear(e.keyNumbers)
	e.keys = e.keys[:0]
	for set, number := range e.attrs.used {
		for rest := b.attrs.words[number]; rest != ""; {
			var key, value string
			key, value, rest = cutMember(rest)
			column := e.columnOf(key)
			column.sets = append(column.sets, int64(set))
			column.choices = append(column.choices, int64(column.values.intern(value)))
		}
	}
	slices.SortFunc(e.keys, func(x, y attrColumn) int { return strings.Compare(unquoteCanonical(x.key), unquoteCanonical(y.key)) })
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(e.attrs.used))), uint64(len(e.keys)))
	for _, column := range e.keys {
		dst = append(binary.AppendUvarint(dst, uint64(len(column.key))), column.key...)
		dst = binary.AppendUvarint(e.appendWords(dst, column.values.words), uint64(len(column.sets)))
		if len(column.sets) < len(e.attrs.used) {
			dst = appendColumn(dst, column.sets)
		}
		dst = appendColumn(dst, column.choices)
	}
	return dst
}

func (e *BlockEncoder) columnOf(key string) *attrColumn {
	number, known := e.keyNumbers[key]
	if !known {
		number = len(e.keys)
		e.keyNumbers[key], e.keys = number, slices.Grow(e.keys, 1)[:number+1]
		column := &e.keys[number]
		column.key, column.sets, column.choices = key, column.sets[:0], column.choices[:0]
		column.values.reset()
	}
	return &e.keys[number]
}
