package geo

import (
	"encoding/json"
	"errors"
	"fmt"
)

// MaxPolygonVertices bounds a polygon, all rings together. A detailed city boundary has some 10,000.
const MaxPolygonVertices = 100_000

// Polygon is one or more outer rings, each with its holes. Edges are straight in longitude
// and latitude, and go the short way round, so that a ring may cross the antimeridian.
type Polygon struct {
	parts  []polygonPart
	bounds Box
}

type polygonPart struct {
	outer ring
	holes []ring
}

// ParsePolygon reads a GeoJSON Polygon or MultiPolygon, or a Feature or FeatureCollection of them.
func ParsePolygon(geoJSON []byte) (*Polygon, error) {
	var object geoJSONObject
	if err := json.Unmarshal(geoJSON, &object); err != nil {
		return nil, fmt.Errorf("is not GeoJSON: %w", err)
	}
	polygons, err := object.polygons()
	if err != nil {
		return nil, err
	}
	return NewPolygon(polygons)
}

type geoJSONObject struct {
	Type        string
	Coordinates json.RawMessage
	Geometry    *geoJSONObject
	Features    []geoJSONObject
}

func (o geoJSONObject) polygons() (polygons [][][][]float64, err error) {
	switch {
	case o.Type == "Polygon":
		polygons = make([][][][]float64, 1)
		err = json.Unmarshal(o.Coordinates, &polygons[0])
	case o.Type == "MultiPolygon":
		err = json.Unmarshal(o.Coordinates, &polygons)
	case o.Type == "Feature" && o.Geometry != nil:
		return o.Geometry.polygons()
	case o.Type == "FeatureCollection":
		for _, feature := range o.Features {
			more, err := feature.polygons()
			if err != nil {
				return nil, err
			}
			polygons = append(polygons, more...)
		}
	default:
		return nil, fmt.Errorf("has type %.40q, where a Polygon or MultiPolygon is needed", o.Type)
	}
	if err != nil {
		return nil, fmt.Errorf("has coordinates that are not those of a %s", o.Type)
	}
	return polygons, nil
}

// NewPolygon builds a polygon from the coordinates of a GeoJSON MultiPolygon, rounded as points are.
func NewPolygon(polygons [][][][]float64) (*Polygon, error) {
	p, vertices := &Polygon{}, 0
	for _, rings := range polygons {
		var part polygonPart
		for i, positions := range rings {
			if vertices += len(positions); vertices > MaxPolygonVertices {
				return nil, fmt.Errorf("has more than %d vertices", MaxPolygonVertices)
			}
			r, err := newRing(positions)
			if err != nil {
				return nil, err
			}
			if i == 0 {
				part.outer = r
			} else {
				part.holes = append(part.holes, r)
			}
		}
		if len(rings) > 0 {
			p.parts, p.bounds = append(p.parts, part), append(p.bounds, part.outer.extent.wrapped()...)
		}
	}
	if len(p.parts) == 0 {
		return nil, errors.New("has no ring")
	}
	return p, nil
}

// Contains implements Shape.
func (p *Polygon) Contains(lon, lat int32) bool {
	for i := range p.parts {
		if p.parts[i].contains(int64(lon), int64(lat)) {
			return true
		}
	}
	return false
}

func (p *polygonPart) contains(lon, lat int64) bool {
	if side := p.outer.locate(lon, lat); side != inside {
		return side == onEdge
	}
	for i := range p.holes {
		if p.holes[i].locate(lon, lat) == inside {
			return false
		}
	}
	return true
}

// Touches implements Shape.
func (p *Polygon) Touches(r Rect) bool {
	for i := range p.parts {
		if p.parts[i].outer.touches(r) {
			return true
		}
	}
	return false
}

// Bounds implements Shape.
func (p *Polygon) Bounds() []Rect { return p.bounds }
