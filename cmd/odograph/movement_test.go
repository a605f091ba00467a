package main

import (
	"strings"
	"testing"
	"time"

	"github.com/odograph/odograph/internal/server/servertest"
	"github.com/odograph/odograph/schema"
)

func TestMovementCommands(t *testing.T) {
	s := servertest.Start(t)
	// A van drives 2,224 m east along the equator in two minutes, and waits there for six.
	var points []schema.Point
	for minute, lon := range map[int64]float64{0: 0, 1: 0.01, 2: 0.02, 8: 0.02} {
		points = append(points, schema.Point{ID: "van", Time: time.Unix(60*minute, 0), Lon: lon})
	}
	if err := s.Client.WritePoints(t.Context(), append(points, schema.Point{ID: "bike", Time: time.Unix(0, 0), Lon: 0.015})); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"trips van":                            "1970-01-01T00:00:00Z,1970-01-01T00:02:00Z,120,2223.9,66.7,66.7,POINT(0 0),POINT(0.02 0),3\n",
		"stops van":                            "1970-01-01T00:02:00Z,1970-01-01T00:08:00Z,360,0.02,0,2\n",
		"stops van --min-stop 7m":              "",
		"position van --at 30":                 "van,1970-01-01T00:00:30Z,0.005,0,\n",
		"simplify van":                         "van,1970-01-01T00:00:00Z,0,0,\nvan,1970-01-01T00:08:00Z,0.02,0,\n",
		"positions --at 90 --max-age 1m":       "van,1970-01-01T00:01:00Z,0.01,0,\n",
		"nearest --near 0,0 -k 1":              "bike,1970-01-01T00:00:00Z,0.015,0,\n",
		"visits --near 0.01,0 --radius 100":    "van,1970-01-01T00:01:00Z,1970-01-01T00:01:00Z,1970-01-01T00:02:00Z,0,1\n",
		"density --bbox 0,0,1,1 --precision 1": "s,5,2,16.7,0,0,44.9999999,44.9999999\n",
	} {
		out, _, err := runWithInput(t, "", append(strings.Fields(line), "--format", "csv", "--server", s.URL)...)
		if _, rows, _ := strings.Cut(out, "\n"); err != nil || rows != want {
			t.Errorf("%s: got %q, %v; want %q", line, rows, err, want)
		}
	}
}
