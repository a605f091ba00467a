package geo

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// ParseArea reads an area as the API and the command line spell it: bbox as W,S,E,N, or near as
// LON,LAT with a radius in metres, or polygon as GeoJSON. It returns nil if all are empty.
func ParseArea(bbox, near, radius, polygon string) (Shape, error) {
	isCircle := near != "" || radius != ""
	switch {
	case bbox != "" && isCircle || polygon != "" && (bbox != "" || isCircle):
		return nil, errors.New("give only one of bbox, near with radius, and polygon")
	case bbox != "":
		edges, err := parseNumbers(bbox, "W,S,E,N")
		if err != nil {
			return nil, fmt.Errorf("bbox: %w", err)
		}
		box, err := NewBox(edges[0], edges[1], edges[2], edges[3])
		return named("bbox", box, err)
	case isCircle:
		lon, lat, err := ParsePosition(near)
		if err != nil {
			return nil, fmt.Errorf("near: %w", err)
		}
		metres, err := parseNumbers(radius, "METRES")
		if err != nil {
			return nil, fmt.Errorf("radius: %w", err)
		}
		circle, err := NewCircle(lon, lat, metres[0])
		return named("radius", circle, err)
	case polygon != "":
		shape, err := ParsePolygon([]byte(polygon))
		return named("polygon", shape, err)
	}
	return nil, nil
}

func named(field string, shape Shape, err error) (Shape, error) {
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	return shape, nil
}

// ParsePosition reads LON,LAT in degrees.
func ParsePosition(text string) (lon, lat float64, err error) {
	numbers, err := parseNumbers(text, "LON,LAT")
	if err != nil {
		return 0, 0, err
	}
	return numbers[0], numbers[1], checkPosition(numbers[0], numbers[1])
}

func parseNumbers(text, form string) ([]float64, error) {
	if text == "" {
		return nil, fmt.Errorf("is missing; give %s", form)
	}
	var numbers []float64
	if strings.Count(text, ",") == strings.Count(form, ",") {
		for field := range strings.SplitSeq(text, ",") {
			if number, err := strconv.ParseFloat(strings.TrimSpace(field), 64); err == nil {
				numbers = append(numbers, number)
			}
		}
	}
	if len(numbers) <= strings.Count(form, ",") {
		return nil, fmt.Errorf("%.80q is not of the form %s", text, form)
	}
	return numbers, nil
}
