package tracks_test

import (
	"slices"
	"testing"

	"github.com/odograph/odograph/internal/geo"
	"github.com/odograph/odograph/internal/tracks"
	"github.com/odograph/odograph/schema"
)

func TestABusyPlaceIsReadInPartsThatLeaveNoGap(t *testing.T) {
	f := newFixture(t)
	var points []schema.Point
	for second := 0; second < 86_400; second += 30 {
		points = append(points, slices.DeleteFunc(f.tick(80, second), func(p schema.Point) bool { return p.Lon > 11 })...)
	}
	f.write(points)
	q := tracks.Query{Span: schema.Interval{From: f.day.From + 61_000, To: f.day.To - 61_000}}
	q.Shape, _ = geo.NewBox(10.03, 50.01, 10.04, 50.02)
	want := slices.DeleteFunc(sorted(points), func(p schema.Point) bool {
		return !q.Span.Contains(schema.Millis(p.Time)) || !q.Shape.Contains(schema.Units(p.Lon), schema.Units(p.Lat))
	})
	for _, limit := range []int{tracks.MaxPagePoints, len(want) * 3 / 4} {
		f.store.Reset()
		var got []schema.Point
		for page := (tracks.Page{Limit: limit, Borrow: true}); len(got) == 0 || page.After != nil; {
			result, err := f.tracks.Scan(f.ctx, f.ds, q, page)
			f.check(err)
			got, page.After = append(got, result.Points.Points()...), result.Next
			result.Release()
		}
		if !slices.Equal(got, want) {
			t.Errorf("pages of %d gave %d points, not the %d that match", limit, len(got), len(want))
		}
		if calls := f.store.Calls(); calls < 3 {
			t.Errorf("one get and one scan would be 2 calls, and pages of %d made %d", limit, calls)
		}
	}
}
