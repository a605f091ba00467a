package funnel

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/odograph/odograph/internal/fault"
	"github.com/odograph/odograph/schema"
)

// MaxRankedItems bounds the items that one ranking holds in memory.
const MaxRankedItems = 1_000_000

// Covered is the time that an answer counts: the span that was asked for, widened to whole
// hours or days. An end that was left open is absent.
type Covered struct {
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

func covered(span schema.Interval) (c Covered) {
	if span.From > 0 {
		c.From = schema.TimeOf(span.From)
	}
	if span.To < schema.EndOfTime {
		c.To = schema.TimeOf(span.To)
	}
	return c
}

// Series is the counts of each hour or day that has any, oldest first.
type Series struct {
	Covered
	Stages []string `json:"stages"`
	Series []Period `json:"series"`
}

// Period is one hour or day of a series.
type Period struct {
	Start time.Time `json:"start"`
	// Day is the date in the funnel's time zone.
	Day    string           `json:"day"`
	Counts map[string]int64 `json:"counts"`
}

// Series sums the selected counters by hour or by day.
func (f Funnel) Series(ctx context.Context, selection Selection, by schema.FunnelPeriod) (Series, error) {
	selection.Span = f.calendar.widen(by, selection.Span)
	series := Series{Covered: covered(selection.Span), Stages: f.Stages, Series: []Period{}}
	last := int64(-1)
	err := f.read(ctx, by, selection, f.columns(), func(counter schema.FunnelCounter, numbers counts) error {
		if counter.Start != last {
			last = counter.Start
			series.Series = append(series.Series, Period{schema.TimeOf(last), f.calendar.date(last), map[string]int64{}})
		}
		for stage, name := range f.Stages {
			series.Series[len(series.Series)-1].Counts[name] += numbers[stage]
		}
		return nil
	})
	return series, err
}

// Conversion is how many subjects reached each stage in a span of time.
type Conversion struct {
	Covered
	Stages []StageCount `json:"stages"`
}

// StageCount is a stage's count, and its ratio to those of the stage before and of the first. A ratio to nothing is nil.
type StageCount struct {
	Stage      string   `json:"stage"`
	Count      int64    `json:"count"`
	OfPrevious *float64 `json:"of_previous"`
	OfFirst    *float64 `json:"of_first"`
}

// Conversion sums the selected counters by stage.
func (f Funnel) Conversion(ctx context.Context, selection Selection) (Conversion, error) {
	selection.Span = f.calendar.widen(schema.FunnelHour, selection.Span)
	sums := make([]int64, len(f.Stages))
	err := f.readCoarsest(ctx, selection, f.columns(), func(_ schema.FunnelCounter, numbers counts) error {
		for stage := range sums {
			sums[stage] += numbers[stage]
		}
		return nil
	})
	ratio := func(stage, base int) *float64 {
		if base < 0 || sums[base] == 0 {
			return nil
		}
		return new(float64(sums[stage]) / float64(sums[base]))
	}
	conversion := Conversion{Covered: covered(selection.Span)}
	for stage, name := range f.Stages {
		conversion.Stages = append(conversion.Stages, StageCount{name, sums[stage], ratio(stage, stage-1), ratio(stage, 0)})
	}
	return conversion, err
}

// Ranking is the items that were active in a span of time, in the order of one stage's count.
type Ranking struct {
	Covered
	Stage string       `json:"stage"`
	Items []RankedItem `json:"items"`
}

// RankedItem is an item of a group. Its count is 0 if it had only other stages.
type RankedItem struct {
	Group string `json:"group"`
	Item  string `json:"item"`
	Count int64  `json:"count"`
}

// Order says how to rank. The zero value ranks all items by the first stage, largest first.
type Order struct {
	Stage     string
	Ascending bool
	Limit     int
}

// Ranking sums the selected counters by item. Equal counts come in the order of group and item.
func (f Funnel) Ranking(ctx context.Context, selection Selection, order Order) (Ranking, error) {
	selection.Span = f.calendar.widen(schema.FunnelHour, selection.Span)
	ranking := Ranking{Covered: covered(selection.Span), Stage: cmp.Or(order.Stage, f.Stages[0]), Items: []RankedItem{}}
	if _, err := f.stage("stage", ranking.Stage); err != nil {
		return Ranking{}, err
	}
	index := map[[2]string]int{}
	columns := [][]byte{[]byte(ranking.Stage), []byte(schema.FunnelTotalColumn)}
	err := f.readCoarsest(ctx, selection, columns, func(counter schema.FunnelCounter, numbers counts) error {
		name := [2]string{counter.Group, counter.Item}
		i, seen := index[name]
		if !seen {
			if i = len(index); i == MaxRankedItems {
				return fault.New(fault.Unanswerable, "more than %d items were active; name some groups or a shorter time", MaxRankedItems)
			}
			index[name], ranking.Items = i, append(ranking.Items, RankedItem{Group: counter.Group, Item: counter.Item})
		}
		ranking.Items[i].Count += numbers[0]
		return nil
	})
	if err != nil {
		return Ranking{}, err
	}
	slices.SortFunc(ranking.Items, func(a, b RankedItem) int {
		byCount := cmp.Compare(b.Count, a.Count)
		if order.Ascending {
			byCount = -byCount
		}
		return cmp.Or(byCount, strings.Compare(a.Group, b.Group), strings.Compare(a.Item, b.Item))
	})
	if order.Limit > 0 {
		ranking.Items = ranking.Items[:min(order.Limit, len(ranking.Items))]
	}
	return ranking, nil
}
