package model

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/odograph/odograph/internal/geo"
	"github.com/odograph/odograph/schema"
)

const (
	levels = 7
	// minGroupTrips keeps any one trip from being read back out of a model.
	minGroupTrips = 3
	// doubt is the size of the group that moves a prediction half of the way to its own median.
	doubt = 6
	// maxGroups, in each level, keeps a model within one cell of the store.
	maxGroups = 50_000
)

// Nearby predicts from earlier trips like the one asked about. It starts from a power of the distance.
// Each level then groups the trips more narrowly, and corrects by the median of what is still unexplained
// in the group, so a place that has seen few trips falls back on the levels before. It holds no single trip.
type Nearby struct {
	Intercept   float64              `json:"intercept"`
	Slope       float64              `json:"slope"`
	Corrections []map[uint64]float32 `json:"corrections"`
}

// groupsOf returns a trip's group in each level. Stored models depend on it.
func groupsOf(in *Inputs) [levels]uint64 {
	cell := func(p Position) uint64 { return geo.CellOf(schema.Units(p.Lon), schema.Units(p.Lat), 6).Bits }
	from, to := cell(in.Origin()), cell(in.Destination())
	districts := from>>5<<25 | to>>5
	hour := uint64(in.DayKind())*24 + uint64(in[Hour])
	return [levels]uint64{uint64(4 * logMetres(in)), hour, districts, from, to, from<<30 | to, districts<<6 | hour}
}

// logMetres has a floor, since no trip that a model learns from is much shorter.
func logMetres(in *Inputs) float64 { return math.Log(max(in[Metres], 100)) }

func (n Nearby) logSeconds(in *Inputs) float64 {
	sum := n.Intercept + n.Slope*logMetres(in)
	for level, group := range groupsOf(in) {
		sum += float64(n.Corrections[level][group])
	}
	return sum
}

func (n Nearby) check() error {
	if len(n.Corrections) != levels {
		return errors.New("the model is damaged: it has neither trees nor every level")
	}
	return nil
}

// FitNearby learns from at least one trip.
func FitNearby(examples []Example) Nearby {
	n := fitDistance(examples)
	unexplained, groups := make([]float64, len(examples)), make([][levels]uint64, len(examples))
	for i := range examples {
		in := &examples[i].Inputs
		unexplained[i], groups[i] = math.Log(examples[i].Seconds)-n.Intercept-n.Slope*logMetres(in), groupsOf(in)
	}
	for level := range levels {
		members := map[uint64][]float64{}
		for i, rest := range unexplained {
			members[groups[i][level]] = append(members[groups[i][level]], rest)
		}
		corrections := correctionsOf(members)
		for i := range unexplained {
			unexplained[i] -= float64(corrections[groups[i][level]])
		}
		n.Corrections = append(n.Corrections, corrections)
	}
	return n
}

// fitDistance is least squares, of the logarithm of the duration on that of the distance.
func fitDistance(examples []Example) Nearby {
	var x, y, xx, xy float64
	count := float64(len(examples))
	for i := range examples {
		metres, seconds := logMetres(&examples[i].Inputs), math.Log(examples[i].Seconds)
		x, y, xx, xy = x+metres/count, y+seconds/count, xx+metres*metres/count, xy+metres*seconds/count
	}
	// The small term gives a level line, not a wild one, if all trips are of one length.
	slope := (xy - x*y) / (xx - x*x + 1e-4)
	return Nearby{Intercept: y - slope*x, Slope: slope}
}

func correctionsOf(members map[uint64][]float64) map[uint64]float32 {
	maps.DeleteFunc(members, func(_ uint64, values []float64) bool { return len(values) < minGroupTrips })
	largest := slices.SortedFunc(maps.Keys(members), func(a, b uint64) int {
		return cmp.Or(len(members[b])-len(members[a]), cmp.Compare(a, b))
	})
	corrections := map[uint64]float32{}
	for _, group := range largest[:min(len(largest), maxGroups)] {
		values := members[group]
		slices.Sort(values)
		size := len(values)
		median := (values[(size-1)/2] + values[size/2]) / 2
		corrections[group] = float32(median * float64(size) / float64(size+doubt))
	}
	return corrections
}
