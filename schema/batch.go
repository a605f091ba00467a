package schema

import (
	"iter"
	"time"
)

// Sample is a point inside a Batch. It holds no pointers, so millions cost the collector nothing.
type Sample struct {
	Time     int64 // milliseconds since 1970
	Lon, Lat int32 // units of 1e-7 degrees
	ID       uint32
	Attrs    uint32
}

// Batch holds many points compactly: each distinct id and set of attributes is stored once,
// and samples refer to them by index. The zero value is empty and ready for use.
type Batch struct {
	Samples []Sample

	ids   dictionary
	attrs dictionary
}

// BatchOf returns a batch of points that have passed Check.
func BatchOf(points ...Point) *Batch {
	b := &Batch{Samples: make([]Sample, 0, len(points))}
	for _, p := range points {
		b.Append(p)
	}
	return b
}

// Append adds a point that has passed Check, rounding its time and coordinates.
func (b *Batch) Append(p Point) {
	b.Samples = append(b.Samples, Sample{
		Time: Millis(p.Time), Lon: Units(p.Lon), Lat: Units(p.Lat),
		ID: b.ids.intern(p.ID), Attrs: b.attrs.intern(p.Attrs.members),
	})
}

// Len returns the number of points.
func (b *Batch) Len() int { return len(b.Samples) }

// Size estimates the bytes of memory that the batch holds.
func (b *Batch) Size() int {
	const sampleBytes, wordOverhead = 24, 48
	return sampleBytes*len(b.Samples) + b.ids.bytes + b.attrs.bytes + wordOverhead*(len(b.ids.words)+len(b.attrs.words))
}

// IDs returns the ids that samples refer to by index. Some may no longer be in use.
func (b *Batch) IDs() []string { return b.ids.words }

// Point returns a sample of this batch as a point.
func (b *Batch) Point(s Sample) Point {
	return Point{
		ID: b.ids.words[s.ID], Time: time.UnixMilli(s.Time).UTC(),
		Lon: Degrees(s.Lon), Lat: Degrees(s.Lat), Attrs: Attrs{b.attrs.words[s.Attrs]},
	}
}

// AttrsOf returns the attributes of a sample of this batch.
func (b *Batch) AttrsOf(s Sample) Attrs { return Attrs{b.attrs.words[s.Attrs]} }

// All yields the points in the batch's order.
func (b *Batch) All() iter.Seq[Point] {
	return func(yield func(Point) bool) {
		for _, s := range b.Samples {
			if !yield(b.Point(s)) {
				return
			}
		}
	}
}

// Points returns the points in the batch's order.
func (b *Batch) Points() []Point {
	points := make([]Point, len(b.Samples))
	for i, s := range b.Samples {
		points[i] = b.Point(s)
	}
	return points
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
			attrs[s.Attrs] = head.attrs.intern(b.attrs.words[s.Attrs])
		}
		if head.Size() > maxBytes && len(head.Samples) > 0 {
			break
		}
		s.ID, s.Attrs = ids[s.ID], attrs[s.Attrs]
		head.Samples = append(head.Samples, s)
	}
	return head
}

// CheckText refuses a batch decoded from outside bytes unless its ids are valid and its
// attributes are in canonical form.
func (b *Batch) CheckText() error {
	for _, id := range b.ids.words {
		if err := CheckID("id", id); err != nil {
			return err
		}
	}
	for _, members := range b.attrs.words {
		attrs, err := ParseAttrs([]byte("{" + members + "}"))
		if err != nil {
			return err
		}
		if attrs.members != members {
			return fieldErrorf("attrs", "{%s} is not in canonical form", clip(members))
		}
	}
	return nil
}

// InRange says whether the sample's coordinates are on the globe.
func (s Sample) InRange() bool {
	const maxLon, maxLat = 180 * UnitsPerDegree, 90 * UnitsPerDegree
	return -maxLon <= s.Lon && s.Lon <= maxLon && -maxLat <= s.Lat && s.Lat <= maxLat
}
