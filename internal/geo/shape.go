// Package geo holds shapes, distances and geohash cells.
//
// Positions are whole units of 1e-7 degrees, as they are stored, so that an edge or a
// cell boundary falls in the same place on every platform. Contains is exact, and edges
// are inside; Touches only prunes, and may say yes in error but never no.
//
// The package knows nothing of time, records or storage.
package geo

import (
	"fmt"
	"math"
)

const (
	unitsPerDegree = 1e7
	maxLon         = 180 * unitsPerDegree
	maxLat         = 90 * unitsPerDegree
	fullTurn       = 2 * maxLon
)

// Shape is an area of the globe.
type Shape interface {
	// Contains says whether a stored position lies in the shape or on its edge.
	Contains(lon, lat int32) bool
	// Touches returns false only if no position in r is in the shape.
	Touches(r Rect) bool
	// Bounds returns rectangles that together hold the shape.
	Bounds() []Rect
}

// Rect is the positions from West to East and from South to North, edges included.
// It does not cross the antimeridian.
type Rect struct {
	West, South, East, North int64
}

func (r Rect) holds(lon, lat int64) bool {
	return r.West <= lon && lon <= r.East && r.South <= lat && lat <= r.North
}

func (r Rect) meets(other Rect) bool {
	return r.West <= other.East && other.West <= r.East && r.South <= other.North && other.South <= r.North
}

// Union returns the least rectangle that holds both.
func (r Rect) Union(other Rect) Rect {
	return Rect{min(r.West, other.West), min(r.South, other.South), max(r.East, other.East), max(r.North, other.North)}
}

func (r Rect) shifted(lon int64) Rect {
	r.West, r.East = r.West+lon, r.East+lon
	return r
}

// wrapped cuts a rectangle that reaches past ±180 into ones that do not.
func (r Rect) wrapped() Box {
	var parts Box
	for _, shift := range r.turns() {
		part := r.shifted(-shift)
		part.West, part.East = max(part.West, -maxLon), min(part.East, maxLon)
		parts = append(parts, part)
	}
	return parts
}

// turns returns what must be added to a longitude to find it in a rectangle that may reach past ±180.
func (r Rect) turns() []int64 {
	if r.West >= -maxLon && r.East <= maxLon {
		return []int64{0}
	}
	var turns []int64
	for shift := int64(-2 * fullTurn); shift <= 2*fullTurn; shift += fullTurn {
		if r.West <= shift+maxLon && r.East >= shift-maxLon {
			turns = append(turns, shift)
		}
	}
	return turns
}

// Overlap estimates the share of a rectangle that a shape covers, by the shape's bounds.
func Overlap(shape Shape, r Rect) float64 {
	if !shape.Touches(r) {
		return 0
	}
	var covered float64
	for _, bound := range shape.Bounds() {
		if bound.meets(r) {
			covered += Rect{max(r.West, bound.West), max(r.South, bound.South), min(r.East, bound.East), min(r.North, bound.North)}.area()
		}
	}
	return min(covered/r.area(), 1)
}

func (r Rect) area() float64 { return float64(r.East-r.West+1) * float64(r.North-r.South+1) }

// Box is one rectangle, or two where it crosses the antimeridian.
type Box []Rect

// World returns the shape that holds everything.
func World() Box { return Box{{-maxLon, -maxLat, maxLon, maxLat}} }

// NewBox returns a box given in degrees. It crosses the antimeridian if west > east.
func NewBox(west, south, east, north float64) (Box, error) {
	if err := checkPosition(west, south); err != nil {
		return nil, err
	}
	if err := checkPosition(east, north); err != nil {
		return nil, err
	}
	if south > north {
		return nil, fmt.Errorf("south %v is above north %v; the order is W,S,E,N", south, north)
	}
	r := Rect{West: unitsAtOrAbove(west), South: unitsAtOrAbove(south), East: -unitsAtOrAbove(-east), North: -unitsAtOrAbove(-north)}
	if west > east {
		return Box{{r.West, r.South, maxLon, r.North}, {-maxLon, r.South, r.East, r.North}}, nil
	}
	return Box{r}, nil
}

// Contains implements Shape.
func (b Box) Contains(lon, lat int32) bool {
	for _, r := range b {
		if r.holds(int64(lon), int64(lat)) {
			return true
		}
	}
	return false
}

// Touches implements Shape.
func (b Box) Touches(other Rect) bool {
	for _, r := range b {
		if r.meets(other) {
			return true
		}
	}
	return false
}

// Bounds implements Shape.
func (b Box) Bounds() []Rect { return b }

func units(degrees float64) int64 { return int64(math.Round(degrees * unitsPerDegree)) }
func degrees(units int64) float64 { return float64(units) / unitsPerDegree }

// unitsAtOrAbove returns the least stored coordinate that does not compare below edge.
func unitsAtOrAbove(edge float64) int64 {
	nearest := units(edge)
	if degrees(nearest) < edge {
		return nearest + 1
	}
	return nearest
}

func checkPosition(lon, lat float64) error {
	if inRange := math.Abs(lon) <= 180; !inRange {
		return fmt.Errorf("longitude %v is outside -180 to 180", lon)
	}
	if inRange := math.Abs(lat) <= 90; !inRange {
		return fmt.Errorf("latitude %v is outside -90 to 90; longitude comes first", lat)
	}
	return nil
}
