package movement_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/odograph/odograph/client"
	"github.com/odograph/odograph/schema"
)

func possible(a, b schema.Point) bool {
	return 3.6*metres(a, b)/max(b.Time.Sub(a.Time).Seconds(), 1) <= 200
}

// withoutJumps returns the runs of a track between relocations, and how many points it left out.
func withoutJumps(track []schema.Point) (runs [][]schema.Point, jumps int) {
	run := track[:1:1]
	for i := 1; i < len(track); i++ {
		last := run[len(run)-1]
		switch next := track[i:min(i+3, len(track))]; {
		case possible(last, track[i]):
			run = append(run, track[i])
		case len(next) == 3 && !possible(last, next[1]) && !possible(last, next[2]) && possible(next[0], next[1]) && possible(next[1], next[2]):
			runs, run = append(runs, run), []schema.Point{track[i]}
		default:
			jumps++
		}
	}
	return append(runs, run), jumps
}

// stretch is a trip or a stop, in the terms that the model and the server must agree on exactly.
type stretch struct {
	start, end time.Time
	points     int
	metres     float64
}

func stretchOf(points []schema.Point, measured bool) stretch {
	s := stretch{start: points[0].Time, end: points[len(points)-1].Time, points: len(points)}
	for i := 1; measured && i < len(points); i++ {
		s.metres += metres(points[i-1], points[i])
	}
	s.metres = math.Round(s.metres*10) / 10
	return s
}

// cutRun finds the trips and stops of points that are all possible and all pass the filter.
func cutRun(run []schema.Point, minStop time.Duration) (trips, stops []stretch) {
	silent := func(i int) bool { return run[i].Time.Sub(run[i-1].Time) > 10*time.Minute }
	for first, tripStart := 0, 0; first < len(run); {
		end := first + 1
		for end < len(run) && metres(run[first], run[end]) <= 50 && (!silent(end) || run[end].Time.Sub(run[first].Time) >= minStop) {
			end++
		}
		moved := first > tripStart
		if run[end-1].Time.Sub(run[first].Time) >= minStop {
			if stops = append(stops, stretchOf(run[first:end], false)); moved {
				trips = append(trips, stretchOf(run[tripStart:first+1], true))
			}
			tripStart, moved = end-1, false
		}
		if end == len(run) || silent(end) {
			if moved {
				trips = append(trips, stretchOf(run[tripStart:end], true))
			}
			tripStart = end
		}
		first = end
	}
	return trips, stops
}

func (w *world) checkTrips(t *testing.T) {
	track := pick(w.random, tracksOf(w.points)...)
	where, passes := w.where()
	minStop := pick(w.random, time.Minute, 5*time.Minute, 20*time.Minute)
	runs, jumps := withoutJumps(track)
	var wantTrips, wantStops, gotTrips, gotStops []stretch
	for _, run := range runs {
		for len(run) > 0 {
			end := slices.IndexFunc(run, func(p schema.Point) bool { return !passes(p) })
			if end < 0 {
				end = len(run)
			}
			trips, stops := cutRun(run[:end], minStop)
			wantTrips, wantStops, run = append(wantTrips, trips...), append(wantStops, stops...), run[min(end+1, len(run)):]
		}
	}
	got, err := w.Client.Trips(t.Context(), track[0].ID, client.Query{Where: where}, client.TripRules{MinStop: minStop})
	for _, trip := range got.Trips {
		gotTrips = append(gotTrips, stretch{trip.Start, trip.End, trip.Points, trip.Metres})
	}
	for _, stop := range got.Stops {
		gotStops = append(gotStops, stretch{stop.Start, stop.End, stop.Points, 0})
	}
	question := []any{track[0].ID, where, minStop}
	same(t, question, gotTrips, wantTrips, err)
	same(t, question, gotStops, wantStops, err)
	same(t, question, []int{got.Jumps}, []int{jumps}, err)
}
