package movement

import (
	"math"

	"github.com/odograph/odograph/internal/geo"
	"github.com/odograph/odograph/schema"
)

const radiansPerDegree = math.Pi / 180

// vector is a position on the unit sphere, where the antimeridian and the poles are nothing special.
type vector struct{ x, y, z float64 }

func vectorOf(p schema.Point) vector {
	sinLon, cosLon := math.Sincos(p.Lon * radiansPerDegree)
	sinLat, cosLat := math.Sincos(p.Lat * radiansPerDegree)
	return vector{cosLat * cosLon, cosLat * sinLon, sinLat}
}

// place returns where the vector points, rounded as stored positions are. Its length does not matter.
func (v vector) place() schema.Place {
	rounded := func(radians float64) float64 { return schema.Degrees(schema.Units(radians / radiansPerDegree)) }
	return schema.Place{Lon: rounded(math.Atan2(v.y, v.x)), Lat: rounded(math.Atan2(v.z, math.Hypot(v.x, v.y)))}
}

func (v vector) plus(w vector) vector   { return vector{v.x + w.x, v.y + w.y, v.z + w.z} }
func (v vector) minus(w vector) vector  { return vector{v.x - w.x, v.y - w.y, v.z - w.z} }
func (v vector) times(f float64) vector { return vector{v.x * f, v.y * f, v.z * f} }
func (v vector) dot(w vector) float64   { return v.x*w.x + v.y*w.y + v.z*w.z }
func (v vector) length() float64        { return math.Sqrt(v.dot(v)) }

func (v vector) cross(w vector) vector {
	return vector{v.y*w.z - v.z*w.y, v.z*w.x - v.x*w.z, v.x*w.y - v.y*w.x}
}

func (v vector) angleTo(w vector) float64 { return math.Atan2(v.cross(w).length(), v.dot(w)) }

// arc is the shorter way along the great circle through two positions.
type arc struct {
	from, to vector
	// pole is the unit normal of the great circle; zero if the ends are the same or opposite.
	pole vector
}

func newArc(from, to vector) arc {
	a := arc{from: from, to: to}
	// Taking the difference first keeps the digits of ends that are centimetres apart.
	if normal := from.cross(to.minus(from)); normal.length() > 1e-12 {
		a.pole = normal.times(1 / normal.length())
	}
	return a
}

// at returns the position a fraction of the way along.
func (a arc) at(fraction float64) vector {
	if a.pole == (vector{}) {
		return a.from
	}
	sin, cos := math.Sincos(fraction * a.from.angleTo(a.to))
	return a.from.times(cos).plus(a.pole.cross(a.from).times(sin))
}

// metresTo returns the distance from v to the nearest position on the arc.
func (a arc) metresTo(v vector) float64 {
	if abreast := a.pole.cross(a.from).dot(v) > 0 && a.to.cross(a.pole).dot(v) > 0; abreast {
		return geo.EarthRadius * math.Asin(min(math.Abs(a.pole.dot(v)), 1))
	}
	return geo.EarthRadius * min(v.angleTo(a.from), v.angleTo(a.to))
}

func metresBetween(a, b schema.Point) float64 { return geo.Distance(a.Lon, a.Lat, b.Lon, b.Lat) }

func placeOf(p schema.Point) schema.Place { return schema.Place{Lon: p.Lon, Lat: p.Lat} }

// kmh returns a speed. It counts at least a second, because most devices report whole seconds,
// so that two points of one second may be nearly a second apart.
func kmh(metres, seconds float64) float64 { return 3.6 * metres / max(seconds, 1) }

func tenths(value float64) float64 { return math.Round(value*10) / 10 }
