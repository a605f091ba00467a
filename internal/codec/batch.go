// Package codec holds points compactly in memory, sorts them, and turns them into blocks and back.
//
// A block is some points as bit-packed columns; docs/format.md gives its bytes. Blocks are sent over HTTP in a quick
// codec, and stored in a smaller one that extends it. A Batch is the form in memory: a slice of samples, which refer by
// number to the ids and the attribute sets in two dictionaries. An attribute set is a canonical JSON object without its
// braces. A batch holds it as that text, or else is typed; the two kinds differ only in speed.
//
// The package knows nothing of storage or HTTP. Package schema presents it to users.
package codec

import "slices"

// Sample is a point inside a Batch. The struct has no name, so that schema.Sample can be the very same type.
type Sample = struct {
	Time     int64
	Lon, Lat int32
	ID       uint32
	Attrs    uint32
}

// Batch is what a schema.Batch is made of: a pointer to one converts to a pointer to the other.
type Batch struct {
	Samples []Sample

	ids   dictionary
	attrs dictionary
	// typed is nil if attrs holds text.
	typed *vocabulary
}

// Append adds a point.
func (b *Batch) Append(id string, millis int64, lon, lat int32, attrs string) {
	sample := Sample{Time: millis, Lon: lon, Lat: lat, ID: b.ids.intern(id)}
	if b.typed != nil {
		sample.Attrs = b.attrs.addBytes(b.typed.appendParsed(nil, attrs))
	} else {
		sample.Attrs = b.attrs.intern(attrs)
	}
	b.Samples = append(b.Samples, sample)
}

// Grow makes room for so many more points, each with attributes of its own.
func (b *Batch) Grow(points int) {
	b.Samples, b.attrs.words = slices.Grow(b.Samples, points), slices.Grow(b.attrs.words, points)
}

// Len returns the number of points.
func (b *Batch) Len() int { return len(b.Samples) }

// IDs returns the ids by their numbers.
func (b *Batch) IDs() []string { return b.ids.words }

// AttrSet returns an attribute set by its number.
func (b *Batch) AttrSet(number uint32) string {
	if b.typed != nil {
		return b.typed.spell(b.attrs.words[number])
	}
	return b.attrs.words[number]
}

// Size estimates the bytes of memory that the batch holds.
func (b *Batch) Size() int {
	const sampleBytes = 24
	size := sampleBytes*len(b.Samples) + b.ids.size() + b.attrs.size()
	if b.typed != nil {
		size += b.typed.keys.size() + b.typed.words.size()
	}
	return size
}

// SizeAsText estimates the Size of the same points in a batch that is not typed.
func (b *Batch) SizeAsText() int {
	const usualNumberBytes = 6
	size := b.Size()
	if b.typed != nil {
		size -= b.attrs.bytes + b.typed.keys.size() + b.typed.words.size()
		for _, set := range b.attrs.words {
			size += b.typed.textBytes(set, usualNumberBytes)
		}
	}
	return size
}

// Head returns a batch of at most the first n points that keeps nothing of the others. It stops
// sooner rather than grow past maxBytes, but always takes the first point.
func (b *Batch) Head(n, maxBytes int) *Batch {
	n = min(n, len(b.Samples))
	head := &Batch{Samples: make([]Sample, 0, n)}
	ids, attrs := allUnseen(nil, len(b.ids.words)), allUnseen(nil, len(b.attrs.words))
	for _, s := range b.Samples[:n] {
		if ids[s.ID] == unseen {
			ids[s.ID] = head.ids.intern(b.ids.words[s.ID])
		}
		if attrs[s.Attrs] == unseen {
			attrs[s.Attrs] = head.attrs.intern(b.AttrSet(s.Attrs))
		}
		if head.Size() > maxBytes && len(head.Samples) > 0 {
			break
		}
		s.ID, s.Attrs = ids[s.ID], attrs[s.Attrs]
		head.Samples = append(head.Samples, s)
	}
	return head
}
