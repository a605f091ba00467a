package schema

import (
	"iter"
	"time"

	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/epoch"
)

// Sample is a point inside a Batch. It holds no pointers, so millions cost the collector nothing.
type Sample = struct {
	Time     int64 // milliseconds since 1970
	Lon, Lat int32 // units of 1e-7 degrees
	ID       uint32
	Attrs    uint32
}

// Batch holds many points compactly: each distinct id and set of attributes is stored once,
// and its field Samples, a []Sample, refers to them by index.
// The zero value is empty and ready for use.
type Batch codec.Batch

func (b *Batch) raw() *codec.Batch { return (*codec.Batch)(b) }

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
	b.raw().Append(p.ID, epoch.Millis(p.Time), Units(p.Lon), Units(p.Lat), p.Attrs.members)
}

// Len returns the number of points.
func (b *Batch) Len() int { return len(b.Samples) }

// Size estimates the bytes of memory that the batch holds.
func (b *Batch) Size() int { return b.raw().Size() }

// IDs returns the ids that samples refer to by index. Some may no longer be in use.
func (b *Batch) IDs() []string { return b.raw().IDs() }

// Point returns a sample of this batch as a point.
func (b *Batch) Point(s Sample) Point {
	return Point{
		ID: b.raw().IDs()[s.ID], Time: time.UnixMilli(s.Time).UTC(),
		Lon: Degrees(s.Lon), Lat: Degrees(s.Lat), Attrs: b.AttrsOf(s),
	}
}

// AttrsOf returns the attributes of a sample of this batch.
func (b *Batch) AttrsOf(s Sample) Attrs { return Attrs{b.raw().AttrSet(s.Attrs)} }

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
func (b *Batch) Head(n, maxBytes int) *Batch { return (*Batch)(b.raw().Head(n, maxBytes)) }

// Compare orders two of the batch's samples as ComparePoints does.
func (b *Batch) Compare(x, y Sample) int { return b.raw().Compare(x, y) }

// Normalize sorts the points in place as ComparePoints does, and drops repeats.
func (b *Batch) Normalize() { b.raw().Normalize() }

// CheckText refuses a batch decoded from outside bytes unless its ids are valid and its
// attributes are in canonical form.
func (b *Batch) CheckText() error {
	for _, id := range b.raw().IDs() {
		if err := CheckID("id", id); err != nil {
			return err
		}
	}
	for members := range b.raw().SetsToCheck() {
		if plainlyCanonical(members) {
			continue
		}
		attrs, err := ParseAttrs([]byte("{" + members + "}"))
		if err != nil {
			return err
		}
		if attrs.members != members {
			return fieldErrorf("attrs", "{%s} is not in canonical form", clip(members))
		}
	}
	if !b.raw().HoldsWholeValues() {
		return fieldErrorf("attrs", "has a key or a value that is not one whole JSON value")
	}
	return nil
}
