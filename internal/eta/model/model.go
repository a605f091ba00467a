package model

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/odograph/odograph/schema"
)

// The algorithms.
const (
	BoostedTrees = "boosted_trees"
	NearbyTrips  = "nearby_trips"
)

const (
	format = 1
	// rangeTail is the share of held-out trips below the range, and the share above it.
	rangeTail = 0.1
	// marginMetres is how far beyond its farthest trip a model still answers.
	marginMetres = 20_000
)

// Model has either Trees or Nearby. It is not changed once it is calibrated.
type Model struct {
	Format int    `json:"format"`
	Trees  Trees  `json:"trees,omitempty"`
	Nearby Nearby `json:"nearby,omitzero"`
	// TZ is the zone of the hours and weekdays that it learnt.
	TZ string `json:"tz"`
	// Low and High multiply a prediction to give its range.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// The model knows nothing of places more than ReachMetres from Centre.
	Centre      Position `json:"centre"`
	ReachMetres float64  `json:"reach_metres"`
}

// Algorithm returns BoostedTrees or NearbyTrips.
func (m *Model) Algorithm() string {
	if m.Trees != nil {
		return BoostedTrees
	}
	return NearbyTrips
}

// Seconds predicts a trip's duration.
func (m *Model) Seconds(in *Inputs) float64 {
	if m.Trees != nil {
		return math.Exp(m.Trees.LogSeconds(in))
	}
	return math.Exp(m.Nearby.logSeconds(in))
}

// Covers says whether a place is in or near the area of the model's trips.
func (m *Model) Covers(p Position) bool { return m.Centre.metresTo(p) <= m.ReachMetres }

// Calibrate sets the range and the area from trips that the model has not learnt from. There is at least one.
func (m *Model) Calibrate(heldOut []Example) {
	quantile := func(share float64, of func(*Example) float64) float64 {
		values := make([]float64, len(heldOut))
		for i := range heldOut {
			values[i] = of(&heldOut[i])
		}
		slices.Sort(values)
		return values[int(math.Round(share*float64(len(values)-1)))]
	}
	ratio := func(e *Example) float64 { return e.Seconds / m.Seconds(&e.Inputs) }
	m.Low, m.High = min(quantile(rangeTail, ratio), 1), max(quantile(1-rangeTail, ratio), 1)
	m.Centre = Position{
		Lon: quantile(0.5, func(e *Example) float64 { return e.Inputs[OriginLon] }),
		Lat: quantile(0.5, func(e *Example) float64 { return e.Inputs[OriginLat] }),
	}
	m.ReachMetres = marginMetres + quantile(1, func(e *Example) float64 {
		return max(m.Centre.metresTo(e.Inputs.Origin()), m.Centre.metresTo(e.Inputs.Destination()))
	})
}

// Score measures the model on some trips.
func (m *Model) Score(examples []Example) schema.ETAScore {
	var seconds, shares float64
	for i := range examples {
		miss := math.Abs(m.Seconds(&examples[i].Inputs) - examples[i].Seconds)
		seconds, shares = seconds+miss, shares+miss/examples[i].Seconds
	}
	return schema.ETAScore{MAESeconds: seconds / float64(len(examples)), MAPE: shares / float64(len(examples))}
}

// Encode returns the model as gzipped JSON.
func (m Model) Encode() ([]byte, error) {
	m.Format = format
	var encoded bytes.Buffer
	zipper := gzip.NewWriter(&encoded)
	err := errors.Join(json.NewEncoder(zipper).Encode(m), zipper.Close())
	return encoded.Bytes(), err
}

// Decode is the inverse of Encode.
func Decode(encoded []byte) (*Model, error) {
	m := new(Model)
	if err := Unzip(encoded, m); err != nil {
		return nil, err
	}
	switch {
	case m.Format != format:
		return nil, fmt.Errorf("the model is in format %d, and this binary knows only %d: upgrade it", m.Format, format)
	case m.Trees != nil:
		return m, m.Trees.Check()
	}
	return m, m.Nearby.check()
}

// Unzip reads gzipped JSON, the form of a stored model and of what Spark stages.
func Unzip(encoded []byte, into any) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(encoded))
	if err == nil {
		err = json.NewDecoder(unzipped).Decode(into)
	}
	if err != nil {
		return fmt.Errorf("the model is damaged: %w", err)
	}
	return nil
}
