package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/odograph/odograph/internal/trackfmt"
	"github.com/odograph/odograph/schema"
)

// formatFlag is --format: one of some words.
type formatFlag struct {
	name    string
	allowed []string
}

func (f *formatFlag) Type() string   { return "FORMAT" }
func (f *formatFlag) String() string { return f.name }

func (f *formatFlag) Set(name string) error {
	if f.name = strings.ToLower(name); !slices.Contains(f.allowed, f.name) {
		return fmt.Errorf("give one of %s", strings.Join(f.allowed, ", "))
	}
	return nil
}

// addFormatFlag adds --format with table, csv, ndjson and any more.
func addFormatFlag(cmd *cobra.Command, more ...string) *formatFlag {
	f := &formatFlag{name: trackfmt.Table, allowed: append([]string{trackfmt.Table, trackfmt.CSV, trackfmt.NDJSON}, more...)}
	cmd.Flags().Var(f, "format", "the output: "+strings.Join(f.allowed, ", "))
	return f
}

// addPointFormatFlag adds --format with every format of points.
func addPointFormatFlag(cmd *cobra.Command) *formatFlag {
	return addFormatFlag(cmd, trackfmt.GeoJSON, trackfmt.GPX, trackfmt.MFJSON)
}

// printPoints writes pages of points through trackfmt.NewPointWriter or NewTrackWriter.
func printPoints(cmd *cobra.Command, format *formatFlag, newWriter func(string, io.Writer) (trackfmt.PointWriter, error), pages iter.Seq2[*schema.Batch, error]) error {
	writer, err := newWriter(format.name, cmd.OutOrStdout())
	if err != nil {
		return err
	}
	count := 0
	for page, err := range pages {
		if err == nil {
			err = writer.Write(page)
		}
		if err != nil {
			return err
		}
		count += page.Len()
	}
	if count == 0 && format.name == trackfmt.Table {
		cmd.PrintErrln("No points match.")
	}
	return writer.Close()
}

// printRows writes records as a table or as CSV, by their cells, or as NDJSON, by their JSON.
func printRows[T any](cmd *cobra.Command, format *formatFlag, header []string, cells func(T) []string, records iter.Seq2[T, error]) error {
	const alignedRows = 1000
	if !slices.Contains([]string{trackfmt.Table, trackfmt.CSV, trackfmt.NDJSON}, format.name) {
		return usageErrorf("--format: %s is for points; give table, csv or ndjson", format.name)
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	table, encoder := trackfmt.NewTableWriter(out, header...), json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	var rows [][]string
	if format.name == trackfmt.CSV {
		_, _ = out.Write(trackfmt.AppendCSVRow(nil, header...)) // Flush reports the error.
	}
	for record, err := range records {
		switch {
		case err != nil:
		case format.name == trackfmt.NDJSON:
			err = encoder.Encode(record)
		case format.name == trackfmt.CSV:
			_, err = out.Write(trackfmt.AppendCSVRow(nil, cells(record)...))
		default:
			if rows = append(rows, cells(record)); len(rows) == alignedRows {
				rows, err = nil, table.WriteRows(rows)
			}
		}
		if err != nil {
			return err
		}
	}
	if format.name == trackfmt.Table {
		if err := errors.Join(table.WriteRows(rows), table.Close()); err != nil {
			return err
		}
	}
	return out.Flush()
}

// listed adapts the result of a call that returns a whole list to printRows.
func listed[T any](records []T, err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err != nil {
			var none T
			yield(none, err)
			return
		}
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}
}
