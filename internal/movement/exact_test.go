package movement_test

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/odograph/odograph/client"
	"github.com/odograph/odograph/internal/geo"
	"github.com/odograph/odograph/internal/server/servertest"
	"github.com/odograph/odograph/internal/tracks"
	"github.com/odograph/odograph/schema"
)

// TestAnswersMatchBruteForce asks every question after each change that could leave a shortcut stale.
func TestAnswersMatchBruteForce(t *testing.T) {
	w := &world{Server: servertest.Start(t, atPresent), random: rand.New(rand.NewPCG(9, 9))}
	for _, phase := range []struct {
		name   string
		change func(*testing.T)
	}{
		{"first load", func(t *testing.T) { w.write(t, w.drives(240, 500)) }},
		{"late points and new ids", func(t *testing.T) { w.write(t, w.drives(330, 200)) }},
		{"a ragged row", w.writeRaggedRow},
		{"packed", func(t *testing.T) {
			if _, err := w.Client.Pack(t.Context()); err != nil {
				t.Fatal(err)
			}
		}},
		{"newest points erased", w.eraseNewest},
	} {
		t.Run(phase.name, func(t *testing.T) {
			phase.change(t)
			for range 12 {
				w.checkPositions(t)
				w.checkNearest(t)
				w.checkWhereabouts(t)
				w.checkTrips(t)
			}
			for range 3 {
				w.checkVisits(t)
				w.checkDensity(t)
			}
		})
	}
}

// writeRaggedRow leaves one id's newest row with more blocks than a listing takes.
func (w *world) writeRaggedRow(t *testing.T) {
	for i := range 70 {
		w.write(t, []schema.Point{{ID: "ragged", Time: present.Add(time.Duration(i*15-71*60) * time.Minute), Lon: towns[0].Lon, Lat: towns[0].Lat}})
	}
}

func (w *world) eraseNewest(t *testing.T) {
	tenant, err := w.Catalog().Tenant(t.Context(), schema.DefaultName)
	if err != nil {
		t.Fatal(err)
	}
	ds, err := w.Catalog().Dataset(t.Context(), tenant, schema.DefaultName)
	if err != nil {
		t.Fatal(err)
	}
	for range 12 {
		id, from := pick(w.random, w.points...).ID, present.Add(-pick(w.random, 100*time.Hour, 100*time.Hour, 9000*time.Hour))
		if _, err := tracks.New(w.Store, time.Now).Erase(t.Context(), ds, id, schema.Between(from, time.Time{})); err != nil {
			t.Fatal(err)
		}
		w.points = keep(w.points, func(p schema.Point) bool { return p.ID != id || p.Time.Before(from) })
	}
}

// snapshot returns a random one, and the positions that it selects in id order.
func (w *world) snapshot() (client.Snapshot, []schema.Point) {
	where, passes := w.where()
	s := client.Snapshot{Where: where, MaxAge: pick(w.random, 0, 0, 3*time.Minute, time.Hour, 300*time.Hour)}
	if w.random.IntN(2) == 0 {
		s.At = pick(w.random, w.points...).Time.Add(-pick(w.random, 0, time.Millisecond))
	}
	for range pick(w.random, 0, 0, 0, 0, 3, 400) {
		s.IDs = append(s.IDs, pick(w.random, w.points...).ID)
	}
	var latest []schema.Point
	for _, track := range tracksOf(keep(w.points, func(p schema.Point) bool { return s.At.IsZero() || !p.Time.After(s.At) })) {
		p := track[len(track)-1]
		if fresh := s.MaxAge == 0 || cmp.Or(s.At, present).Sub(p.Time) <= s.MaxAge; fresh && passes(p) && (s.IDs == nil || slices.Contains(s.IDs, p.ID)) {
			latest = append(latest, p)
		}
	}
	return s, latest
}

func (w *world) checkPositions(t *testing.T) {
	snapshot, want := w.snapshot()
	area, inside := w.area()
	if w.random.IntN(2) == 0 {
		area = client.Area{}
	} else {
		want = keep(want, inside)
	}
	var got []schema.Point
	var err error
	for p, failure := range w.Client.Positions(t.Context(), area, snapshot) {
		got, err = append(got, p), failure
	}
	same(t, []any{area, snapshot}, got, want, err)
}

func (w *world) checkNearest(t *testing.T) {
	snapshot, want := w.snapshot()
	from, k, radius := pick(w.random, w.points...), pick(w.random, 1, 5, 40, 1000), pick(w.random, 0, 0, 700.0, 1e5)
	want = keep(want, func(p schema.Point) bool { return radius == 0 || metres(from, p) <= radius })
	slices.SortStableFunc(want, func(a, b schema.Point) int { return cmp.Compare(metres(from, a), metres(from, b)) })
	got, err := w.Client.Nearest(t.Context(), schema.Place{Lon: from.Lon, Lat: from.Lat}, k, radius, snapshot)
	same(t, []any{from, k, radius, snapshot}, got, want[:min(k, len(want))], err)
}

func (w *world) checkWhereabouts(t *testing.T) {
	track := pick(w.random, tracksOf(w.points)...)
	at := pick(w.random, track...).Time.Add(pick(w.random, 0, -2*time.Second, 11*time.Second))
	got, err := w.Client.Position(t.Context(), track[0].ID, at, 0)
	until := len(keep(track, func(p schema.Point) bool { return !p.Time.After(at) }))
	switch {
	case until > 0 && track[until-1].Time.Equal(at):
		same(t, at, []schema.Point{got.Point, got.Before, got.After}, slices.Repeat(track[until-1:until], 3), err)
	case until == 0 || until == len(track) || track[until].Time.Sub(track[until-1].Time) > 10*time.Minute:
		if !errors.Is(err, client.ErrNotFound) {
			t.Fatalf("%s at %s: got %v, %v; want it unknown", track[0].ID, at, got, err)
		}
	default:
		same(t, at, []schema.Point{got.Before, got.After}, track[until-1:until+1], err)
		share, whole := float64(at.Sub(got.Before.Time))/float64(got.After.Time.Sub(got.Before.Time)), metres(got.Before, got.After)
		if math.Abs(metres(got.Before, got.Point)-share*whole) > 0.02 || math.Abs(metres(got.Point, got.After)-(1-share)*whole) > 0.02 {
			t.Fatalf("%+v is not %v of the way", got, share)
		}
	}
}

func (w *world) checkVisits(t *testing.T) {
	q, during, matches := w.query()
	rules := client.VisitRules{MinStay: pick(w.random, 0, time.Minute), MaxGap: pick(w.random, 0, 10*time.Minute)}
	var want []schema.Visit
	for _, track := range tracksOf(during) {
		joined := func(i int) bool {
			return i < len(track) && (rules.MaxGap == 0 || track[i].Time.Sub(track[i-1].Time) <= rules.MaxGap)
		}
		for first := 0; first < len(track); first++ {
			if !matches(track[first]) {
				continue
			}
			end := first + 1
			for joined(end) && matches(track[end]) {
				end++
			}
			stay := track[end-1].Time.Sub(track[first].Time)
			visit := schema.Visit{ID: track[0].ID, Entered: track[first].Time, LastSeen: track[end-1].Time, Seconds: stay.Seconds(), Points: end - first}
			if joined(end) {
				visit.Left = track[end].Time
			}
			if first = end - 1; stay >= rules.MinStay {
				want = append(want, visit)
			}
		}
	}
	got, err := w.Client.Visits(t.Context(), q, rules)
	same(t, []any{q, rules}, got, want, err)
}

func (w *world) checkDensity(t *testing.T) {
	q, during, matches := w.query()
	precision := pick(w.random, 3, 6, 7, 9)
	type traffic struct {
		points, ids     int
		metres, seconds float64
	}
	want := map[string]traffic{}
	for _, track := range tracksOf(keep(during, matches)) {
		visited := map[string]bool{}
		for i, p := range track {
			hash := geo.CellOf(schema.Units(p.Lon), schema.Units(p.Lat), precision).String()
			cell := want[hash]
			if cell.points++; !visited[hash] {
				cell.ids, visited[hash] = cell.ids+1, true
			}
			if before := track[max(i-1, 0)]; p.Time.After(before.Time) && p.Time.Sub(before.Time) <= 10*time.Minute && possible(before, p) {
				cell.metres, cell.seconds = cell.metres+metres(before, p), cell.seconds+p.Time.Sub(before.Time).Seconds()
			}
			want[hash] = cell
		}
	}
	got, err := w.Client.Density(t.Context(), q, client.DensityRules{Precision: precision})
	var hashes []string
	for _, cell := range got {
		hashes = append(hashes, cell.Geohash)
		model := want[cell.Geohash]
		middle := geo.CellOf(schema.Units((cell.BBox[0]+cell.BBox[2])/2), schema.Units((cell.BBox[1]+cell.BBox[3])/2), precision)
		if cell.Points != model.points || cell.IDs != model.ids || middle.String() != cell.Geohash || (cell.MeanSpeed == nil) != (model.seconds == 0) ||
			cell.MeanSpeed != nil && math.Abs(*cell.MeanSpeed-3.6*model.metres/model.seconds) > 0.051 {
			t.Fatalf("%+v: got %+v, want %+v", q, cell, model)
		}
	}
	same(t, q, hashes, slices.Sorted(maps.Keys(want)), err)
}
