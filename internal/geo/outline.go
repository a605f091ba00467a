package geo

// Outline is a shape as this package has worked it out, rounded and unwrapped, so that the
// Spark job can give the same answers without parsing anything again.
type Outline struct {
	// Bounds are W,S,E,N in stored units. Without a circle or parts, they are the shape.
	Bounds [][4]int64     `json:"bounds"`
	Circle *CircleOutline `json:"circle,omitempty"`
	// Parts are a polygon's: each an outer ring, and then its holes.
	Parts [][]RingOutline `json:"parts,omitempty"`
}

// CircleOutline is in degrees and metres.
type CircleOutline struct {
	Lon    float64 `json:"lon"`
	Lat    float64 `json:"lat"`
	Radius float64 `json:"radius"`
}

// RingOutline is in stored units, and its longitudes may run on past ±180.
type RingOutline struct {
	Extent [4]int64 `json:"extent"`
	// Turns is what may be added to a longitude to find it in the extent.
	Turns []int64 `json:"turns"`
	// Edges are lon,lat,lon,lat with the southern end first, in no order.
	Edges [][4]int64 `json:"edges"`
}

// OutlineOf returns the outline of a Box, a Circle or a Polygon.
func OutlineOf(shape Shape) *Outline {
	outline := &Outline{Bounds: [][4]int64{}}
	for _, r := range shape.Bounds() {
		outline.Bounds = append(outline.Bounds, r.sides())
	}
	switch shape := shape.(type) {
	case *Circle:
		outline.Circle = &CircleOutline{Lon: shape.lon, Lat: shape.lat, Radius: shape.radius}
	case *Polygon:
		for _, part := range shape.parts {
			rings := []RingOutline{part.outer.outline()}
			for _, hole := range part.holes {
				rings = append(rings, hole.outline())
			}
			outline.Parts = append(outline.Parts, rings)
		}
	}
	return outline
}

func (r Rect) sides() [4]int64 { return [4]int64{r.West, r.South, r.East, r.North} }

func (r *ring) outline() RingOutline {
	outline := RingOutline{Extent: r.extent.sides(), Turns: r.turns}
	for band, edges := range r.bands {
		for _, e := range edges {
			if startsHere := r.band(e.lat1) == band; startsHere {
				outline.Edges = append(outline.Edges, [4]int64{e.lon1, e.lat1, e.lon2, e.lat2})
			}
		}
	}
	return outline
}
