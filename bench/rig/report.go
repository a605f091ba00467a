package rig

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// Progress tells what is going on, on standard error.
func Progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s %s\n", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// Timings are the durations of one kind of call.
type Timings []time.Duration

// Time runs a call and adds its duration.
func (t *Timings) Time(call func() error) error {
	began := time.Now()
	err := call()
	*t = append(*t, time.Since(began))
	return err
}

// Percentile returns in milliseconds the duration that p percent do not exceed.
func (t Timings) Percentile(p int) float64 {
	if len(t) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(t))
	return sorted[max((len(sorted)*p+99)/100-1, 0)].Seconds() * 1000
}

// Median is Percentile(50).
func (t Timings) Median() float64 { return t.Percentile(50) }

// Table is a result, printed as Markdown so that it can go into the docs as it is.
type Table struct {
	title string
	rows  [][]string
}

// NewTable returns a table with a title and column names.
func NewTable(title string, columns ...string) *Table {
	return &Table{title: title, rows: [][]string{columns, slices.Repeat([]string{"---"}, len(columns))}}
}

// Add adds a row. A float64 is shown to three digits.
func (t *Table) Add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		if number, ok := cell.(float64); ok {
			cell = Number(number)
		}
		row[i] = fmt.Sprint(cell)
	}
	t.rows = append(t.rows, row)
}

// Print writes the table to standard output.
func (t *Table) Print() {
	fmt.Printf("\n%s\n\n", t.title)
	for _, row := range t.rows {
		fmt.Printf("| %s |\n", strings.Join(row, " | "))
	}
}

// Number formats a measurement to about three digits.
func Number(value float64) string {
	switch {
	case value >= 1e6:
		return fmt.Sprintf("%.2fM", value/1e6)
	case value >= 1e4:
		return fmt.Sprintf("%.0fK", value/1e3)
	case value >= 100:
		return fmt.Sprintf("%.0f", value)
	case value >= 10:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

// Megabytes formats a size.
func Megabytes(bytes int64) string { return fmt.Sprintf("%d MB", bytes>>20) }

// AtLeast formats a measurement beside the least that it should be.
func AtLeast(value, goal float64) string { return verdict(value, "at least", goal, value >= goal) }

// AtMost formats a measurement beside the most that it should be.
func AtMost(value, goal float64) string { return verdict(value, "at most", goal, value <= goal) }

func verdict(value float64, bound string, goal float64, met bool) string {
	if met {
		return fmt.Sprintf("%s (%s %g)", Number(value), bound, goal)
	}
	return fmt.Sprintf("**%s, missed** (%s %g)", Number(value), bound, goal)
}
