package background_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/odograph/odograph/internal/background"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/internal/kv/storetest"
)

type counter int

func (c *counter) Inc() { *c++ }

func TestALoopPausesWakesAndLogsAnOutageOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		var failures counter
		loop := background.Loop{
			Name:     "count",
			Log:      slog.New(slog.NewTextHandler(&log, nil)),
			Wake:     background.NewSignal(),
			Failures: &failures,
		}
		ctx, stop := context.WithCancel(t.Context())
		start := time.Now()
		var seconds []int
		loop.Run(ctx, 25*time.Second, func(context.Context) error {
			seconds = append(seconds, int(time.Since(start).Seconds()))
			switch len(seconds) {
			case 1:
				return nil
			case 2:
				loop.Wake.Send()
				return nil
			case 7:
				stop()
			}
			loop.Wake.Send() // It must not shorten the pause after a failure.
			return errors.New("away")
		})
		if want := []int{0, 25, 25, 50, 75, 100, 125}; !slices.Equal(seconds, want) {
			t.Errorf("steps at %v s, want %v", seconds, want)
		}
		if logged := strings.Count(log.String(), "work=count error=away"); failures != 4 || logged != 2 {
			t.Errorf("%d failures were counted and %d logged, want 4 and 2", failures, logged)
		}
	})
}

func newTable(t *testing.T) kv.Table {
	store, prefix := storetest.Open(t)
	name := kv.TableName{Namespace: prefix, Name: "rows"}
	if err := store.CreateTable(t.Context(), kv.TableSpec{TableName: name}); err != nil {
		t.Fatal(err)
	}
	return store.Table(name)
}

func TestALeasePassesOnOnlyWhenItLapses(t *testing.T) {
	var now time.Time
	table, clock := newTable(t), func() time.Time { return now }
	a, b := background.NewLeases(table, clock), background.NewLeases(table, clock)
	for _, step := range []struct {
		holder *background.Leases
		second int64
		want   bool
	}{{a, 0, true}, {b, 1, false}, {a, 2, true}, {b, 4, false}, {b, 5, true}, {a, 6, false}} {
		now = time.Unix(step.second, 0)
		if held, err := step.holder.Hold(t.Context(), []byte("lease")); held != step.want || err != nil {
			t.Errorf("at %d s: %v, %v", step.second, held, err)
		}
	}
}

func TestWorkIsDoneOnceAPeriodByOneServer(t *testing.T) {
	now := time.Date(2024, 5, 1, 10, 0, 0, 0, time.UTC)
	table, clock := newTable(t), func() time.Time { return now }
	a, b := background.NewLeases(table, clock), background.NewLeases(table, clock)
	for _, step := range []struct {
		when    string
		after   time.Duration
		holder  *background.Leases
		outcome error
		want    bool
	}{
		{"at first", 0, a, errors.New("cut short"), true},
		{"under the other's lease", 0, b, nil, false},
		{"once that has ended", background.LeaseTerm, b, nil, true},
		{"in the same period", time.Minute, a, nil, false},
		{"in the next", time.Hour, a, nil, true},
	} {
		now = now.Add(step.after)
		ran := false
		err := step.holder.OncePer(t.Context(), "chore", time.Hour, func(context.Context) error {
			ran = true
			return step.outcome
		})
		if ran != step.want || !errors.Is(err, step.outcome) {
			t.Errorf("%s: ran %v, %v", step.when, ran, err)
		}
	}
}

func TestDeleteRowsTakesOnlyWhatMatchesInItsRange(t *testing.T) {
	table := newTable(t)
	var rows []kv.Row
	var want []string
	for i := range 3000 {
		key := fmt.Sprintf("%04d", i)
		rows = append(rows, kv.Row{Key: []byte(key), Cells: []kv.Cell{
			{Qualifier: []byte("a"), Value: []byte("1")}, {Qualifier: []byte("b"), Value: []byte("2")},
		}})
		if i < 10 || i%10 == 0 {
			want = append(want, key)
		}
	}
	if err := table.Put(t.Context(), rows...); err != nil {
		t.Fatal(err)
	}
	scan := background.Keys(kv.Range{Start: []byte("0010")})
	match := func(row kv.Row) (bool, error) { return row.Key[3] != '0', nil }
	if err := background.DeleteRows(t.Context(), table, scan, match); err != nil {
		t.Fatal(err)
	}
	var left []string
	for row, err := range table.Scan(t.Context(), background.Keys(kv.Range{})) {
		if err != nil {
			t.Fatal(err)
		}
		left = append(left, string(row.Key))
	}
	if !slices.Equal(left, want) {
		t.Errorf("%d rows are left, want %d", len(left), len(want))
	}
}

func TestLoopsThatStartApartComeToWakeTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), 2900*time.Millisecond)
		defer stop()
		start := time.Now()
		var woken [2][]int64
		for i := range woken {
			go background.Loop{}.Run(ctx, time.Second, func(context.Context) error {
				woken[i] = append(woken[i], time.Since(start).Milliseconds())
				time.Sleep(30 * time.Millisecond)
				return nil
			})
			time.Sleep(300 * time.Millisecond)
		}
		<-ctx.Done()
		if synctest.Wait(); fmt.Sprint(woken) != "[[0 1000 2000] [300 1000 2000]]" {
			t.Errorf("the steps began at %v ms", woken)
		}
	})
}
